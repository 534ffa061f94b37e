"""Small probabilities, outliers, constant columns and twins must not erase a graph's structure."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition

from lacunet import Blend, embed, load_model
from lacunet.core.rows import normalize_rows
from lacunet.embedding.names import METHODS
from lacunet.embedding.registry import make_method
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.proximity.probability_scale import rescale_small_probabilities

NODE_COUNT = 240
EDGES, GROUPS = make_planted_partition(NODE_COUNT, degree=10, inside=0.95)


def compute_vectors(graph, name="blend", dim=16):
    short_walks = {"length": 20} if "length" in make_method(name).get_constraints() else {}
    return embed(graph, name, dim=dim, **short_walks).vectors


def make_measurements(column_count=60):
    rng = np.random.default_rng(0)
    return (
        50
        + rng.normal(size=(4, column_count))[GROUPS] * np.sqrt(45 / column_count)
        + rng.normal(size=(NODE_COUNT, column_count))
    )


def make_graph(values, container):
    if container == "features":
        return build_graph(NODE_COUNT, EDGES[::20], features=values)
    return build_graph(NODE_COUNT, EDGES[::20], table={f"x{index}": column for index, column in enumerate(values.T)})


def encode_graph(graph):
    return AttributeEncoder.fit(graph).transform(graph)


@pytest.mark.parametrize("name", [name for name in METHODS if "probabilities" in make_method(name).uses])
def test_small_probabilities_keep_the_groups(name):
    probabilities = 0.003 * np.random.default_rng(0).uniform(0.1, 1, len(EDGES))
    probabilities[:3] = 1
    vectors = compute_vectors(build_graph(NODE_COUNT, EDGES, probabilities=probabilities), name)
    assert compute_nearest_neighbor_accuracy(vectors, GROUPS) > 0.8


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("probability", [0.05, 1e-3, 1e-200])
def test_equal_small_probabilities_give_the_certain_graph(probability, directed):
    graph = build_graph(NODE_COUNT, EDGES, probabilities=np.full(len(EDGES), probability), directed=directed)
    model = Blend(dim=16).fit(graph)
    actual = model.embedding_.vectors
    expected = compute_vectors(replace(graph, probabilities=None))
    # Tuning draws other held-out edges from an uncertain graph, so the match is not exact.
    assert np.abs(actual @ actual.T - expected @ expected.T).mean() < 0.02
    assert model.learned_.probability_scale == probability
    assert "read as relative" in model.embedding_.summary()


def test_ordinary_probabilities_are_used_as_given():
    graph = build_graph(4, [(0, 1), (1, 2), (2, 3)], probabilities=[0.4, 0.3, 1e-6])
    notes = []
    assert rescale_small_probabilities(graph, notes) is graph
    assert not notes


def test_rescaling_keeps_probable_edges_ahead():
    graph = build_graph(7, [(node, node + 1) for node in range(6)], probabilities=[0.81, *[1e-4] * 5])
    actual = rescale_small_probabilities(graph, []).probabilities.toarray()
    np.testing.assert_allclose(actual.diagonal(1), [1, 1 / 90, 1, 1, 1, 1])
    np.testing.assert_array_equal(actual, actual.T)


@pytest.mark.parametrize("scale", [1e-60, 1e30])
def test_the_unit_of_the_weights_does_not_matter(scale):
    weights = np.random.default_rng(0).uniform(0.1, 1, len(EDGES))
    expected, actual = (compute_vectors(build_graph(NODE_COUNT, EDGES, weights=weights * unit)) for unit in (1, scale))
    np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize(
    ("container", "column_count"), [("table", 60), ("features", 60), ("table", 12), ("features", 12)]
)
@pytest.mark.parametrize("fault", ["row", "distinct values", "codes"])
def test_outliers_keep_the_groups(fault, container, column_count):
    rng = np.random.default_rng(1)
    values = make_measurements(column_count)
    clean_accuracy = compute_nearest_neighbor_accuracy(compute_vectors(make_graph(values, container)), GROUPS)
    if fault == "row":
        values[7] = 999_999
    elif fault == "distinct values":
        values[rng.integers(NODE_COUNT, size=column_count), np.arange(column_count)] = rng.uniform(
            1e4, 1e8, column_count
        )
    else:
        values[rng.random(values.shape) < 0.05] = -999
    actual = compute_nearest_neighbor_accuracy(compute_vectors(make_graph(values, container)), GROUPS)
    assert actual > max(0.85, clean_accuracy - 0.05)


@pytest.mark.parametrize("container", ["table", "features"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("codes", "fraction"), [([-999], 0.02), ([-999], 0.6), ([-999, 9999], 0.2)])
def test_codes_are_encoded_as_missing_values(codes, fraction, sparse, container):
    rng = np.random.default_rng(1)
    values = make_group_features(GROUPS, 60) * rng.integers(1, 5, (NODE_COUNT, 60)) if sparse else make_measurements()
    missing = rng.random(values.shape) < fraction
    fills = np.nan, rng.choice(codes, values.shape)
    expected, actual = (encode_graph(make_graph(np.where(missing, fill, values), container)) for fill in fills)
    np.testing.assert_allclose(actual.matrix.toarray(), expected.matrix.toarray(), atol=1e-6)
    np.testing.assert_array_equal(actual.missing_mask.toarray(), expected.missing_mask.toarray())


def test_heavy_tails_and_detection_limits_are_not_codes():
    rng = np.random.default_rng(0)
    censored = np.where(rng.random((NODE_COUNT, 60)) < 0.3, -20, rng.normal(8, 1, (NODE_COUNT, 60)))
    for values in (censored, np.floor(rng.lognormal(2, 2, censored.shape)), rng.zipf(2, censored.shape) - 1):
        assert not encode_graph(make_graph(values, "features")).missing_mask.nnz


CONSTANT_COLUMNS = {
    "zero": [0] * NODE_COUNT,
    "ratio": [2.5, None, float("nan")] * (NODE_COUNT // 3),
    "member": [True, None] * (NODE_COUNT // 2),
    "country": ["Norway", None] * (NODE_COUNT // 2),
    "notes": ["This row was exported from the customer database"] * NODE_COUNT,
    "tags": [["a", "b"], []] * (NODE_COUNT // 2),
} | {f"flag{index}": [index] * NODE_COUNT for index in range(50)}


@pytest.mark.parametrize("name", [name for name in METHODS if "attributes" in make_method(name).uses])
@pytest.mark.parametrize("table", [{}, {"size": GROUPS + np.random.default_rng(0).random(NODE_COUNT)}])
def test_constant_columns_change_nothing(name, table):
    graph = build_graph(NODE_COUNT, EDGES[::4], table=table or None)
    padded = build_graph(NODE_COUNT, EDGES[::4], table=CONSTANT_COLUMNS | table, features=np.full((NODE_COUNT, 3), 7))
    np.testing.assert_array_equal(compute_vectors(padded, name), compute_vectors(graph, name))


@pytest.mark.parametrize("sparse", [False, True])
def test_constant_feature_columns_change_nothing_in_a_saved_model(sparse, tmp_path):
    values = make_group_features(GROUPS) if sparse else make_measurements()
    constants = np.tile([0.0, 5000.0, 1.0], (NODE_COUNT, 30))
    constants[::3, 1] = np.nan
    graph, padded = (make_graph(matrix, "features") for matrix in (values, np.hstack([constants, values])))
    model = Blend(dim=16).fit(padded)
    np.testing.assert_array_equal(model.embedding_.vectors, compute_vectors(graph))
    model.save(tmp_path / "model.npz")
    actual = load_model(tmp_path / "model.npz").encoder_.transform(padded).matrix
    np.testing.assert_array_equal(actual.toarray(), encode_graph(graph).matrix.toarray())


def test_version_1_rules_encode_every_column_and_value():
    rules = {"columns": [], "width": 2, "means": [1.0, 0.0], "spreads": [1.0, 333.0]}
    encoder = AttributeEncoder.from_json({"coders": [], "wide_table": None, "features": rules})
    actual = encoder.transform(build_graph(1, [], features=[[5, -999]])).matrix
    np.testing.assert_allclose(actual.toarray(), [[0.8, -0.6]], atol=1e-6)


def make_star(hub, leaves):
    return [(hub, leaf) for leaf in leaves]


# The edges, and the classes of twins.
TWIN_GRAPHS = {
    "star": (make_star(0, range(1, 500)), [range(1, 500)]),
    "small star": (make_star(0, range(1, 15)), [range(1, 15)]),
    "two stars": (make_star(0, range(2, 300)) + make_star(1, range(300, 400)), [range(2, 300), range(300, 400)]),
    "star in a graph": ([*EDGES, *make_star(0, range(240, 700))], [range(240, 700)]),
    "complete bipartite": (list(product(range(30), range(30, 330))), [range(30), range(30, 330)]),
}


@pytest.mark.parametrize("variant", ["plain", "outward", "inward", "weights", "probabilities"])
@pytest.mark.parametrize("name", TWIN_GRAPHS)
def test_twins_are_similar(name, variant):
    edges, classes = TWIN_GRAPHS[name]
    edges = np.array(edges)[:, ::-1] if variant == "inward" else np.array(edges)
    values = np.random.default_rng(0).uniform(0.3, 1, len(edges))
    options = {variant: values} if variant in ("weights", "probabilities") else {"directed": variant != "plain"}
    vectors = normalize_rows(compute_vectors(build_graph(edges.max() + 1, edges, **options), dim=128))
    for rows in classes:
        assert np.median(vectors[rows] @ vectors[rows].T) > 0.9
    if len(classes) == 2:
        max_cosine = 0.75 if name == "complete bipartite" else 0.2  # the two sides are linked
        assert np.median(vectors[classes[0]] @ vectors[classes[1]].T) < max_cosine

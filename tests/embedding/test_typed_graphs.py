"""Blend, `extend` and ABRW on graphs with node types and edge types."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fixtures import build_typed_graph, compute_nearest_neighbor_accuracy, make_planted_partition

import lacunet
from lacunet.linalg.projection import compute_observed_fraction
from lacunet.preprocessing.attribute_encoder import AttributeEncoder


def make_noisy_multiplex(**options):
    signal, group = make_planted_partition(400, degree=8, inside=0.95)
    noise, _ = make_planted_partition(400, degree=30, inside=0, seed=1)
    edge_types = ["signal"] * len(signal) + ["noise"] * len(noise)
    return build_typed_graph(400, np.vstack([signal, noise]), edge_types=edge_types, **options), group


def make_ratings(inside=0.9, seed=0):
    """Return ratings by 300 users of 100 movies. A user mostly rates movies whose number is equal modulo 4."""
    rng = np.random.default_rng(seed)
    users = rng.integers(300, size=2400)
    preferred = rng.integers(25, size=len(users)) * 4 + users % 4
    movies = np.where(rng.random(len(users)) < inside, preferred, rng.integers(100, size=len(users)))
    return pl.DataFrame({"userId": users, "movieId": movies}).unique(maintain_order=True)


def compute_reference_mixture(n_nodes, edges, edge_types, edge_weights, relation_weights):
    mixture = np.zeros((n_nodes, n_nodes))
    for name, relation_weight in relation_weights.items():
        adjacency = np.zeros((n_nodes, n_nodes))
        np.add.at(adjacency, tuple(edges[edge_types == name].T), edge_weights[edge_types == name])
        adjacency += adjacency.T
        mixture += relation_weight * adjacency / adjacency.sum(axis=1, keepdims=True).clip(1e-300)
    return mixture / mixture.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def multiplex_model():
    return lacunet.Blend(dim=16).fit(make_noisy_multiplex()[0])


@pytest.fixture(scope="module")
def ratings_model():
    return lacunet.Blend(dim=16).fit(lacunet.read_graph(make_ratings()))


@pytest.mark.parametrize("directed", [False, True])
def test_random_relation_gets_small_weight(directed):
    graph, group = make_noisy_multiplex(directed=directed)
    model = lacunet.Blend(dim=16).fit(graph)
    relations = model.learned_.relations
    assert relations["noise"].weight < 0.2
    assert relations["noise"].weight + relations["signal"].weight == pytest.approx(1)
    assert f"signal ({relations['signal'].weight:.2g})" in model.embedding_.summary()
    merged = lacunet.embed(replace(graph, records=None), dim=16)
    accuracy = compute_nearest_neighbor_accuracy(model.embedding_.vectors, group)
    assert accuracy > max(0.9, compute_nearest_neighbor_accuracy(merged.vectors, group) + 0.1)


def test_transitions_match_dense_reference(multiplex_model):
    graph, _ = make_noisy_multiplex()
    records = graph.records
    edge_weights = np.random.default_rng(0).uniform(0.1, 5, len(records))
    edge_types = np.array(records.type_names)[records.types]
    graph = build_typed_graph(400, records.pairs, edge_types=edge_types, weights=edge_weights)
    weights = {name: relation.weight for name, relation in multiplex_model.learned_.relations.items()}
    expected = compute_reference_mixture(400, records.pairs, edge_types, edge_weights, weights)
    np.testing.assert_allclose(multiplex_model.compute_transitions(graph).toarray(), expected, atol=1e-6)
    expected = compute_reference_mixture(400, records.pairs, edge_types, edge_weights, dict.fromkeys(weights, 1))
    np.testing.assert_allclose(lacunet.ABRW().transitions(graph).toarray(), expected, atol=1e-6)


def test_result_is_independent_of_record_order_and_threads(multiplex_model):
    graph, _ = make_noisy_multiplex()
    shuffled = replace(graph, records=graph.records.select(np.random.default_rng(0).permutation(len(graph.records))))
    np.testing.assert_array_equal(lacunet.embed(shuffled, dim=16, threads=1), multiplex_model.embedding_.vectors)


def test_single_relation_equals_untyped_graph():
    edges, _ = make_planted_partition()
    typed = build_typed_graph(240, edges, edge_types=["knows"] * len(edges), node_types=["person"] * 240)
    np.testing.assert_array_equal(lacunet.embed(typed, dim=8), lacunet.embed(build_typed_graph(240, edges), dim=8))


def test_users_are_near_their_movies(ratings_model):
    embedding = ratings_model.embedding_
    assert list(ratings_model.learned_.relations) == ["movie–user"]
    users = embedding.vectors[embedding.rows([f"user:{index}" for index in range(300)])]
    movies = embedding.vectors[embedding.rows([f"movie:{index}" for index in range(100)])]
    assert np.mean((users @ movies.T).argmax(axis=1) % 4 == np.arange(300) % 4) > 0.95


def test_direction_between_two_types_changes_nothing(ratings_model):
    model = lacunet.Blend(dim=16).fit(lacunet.read_graph(make_ratings(), directed=True))
    similarities = [
        (vectors @ vectors.T).ravel() for vectors in (model.embedding_.vectors, ratings_model.embedding_.vectors)
    ]
    assert np.corrcoef(similarities)[0, 1] > 0.98


@pytest.mark.parametrize("is_typed", [False, True])
def test_auc_on_random_two_sided_graph_is_chance(is_typed):
    graph = lacunet.read_graph(make_ratings(inside=0))
    if not is_typed:
        graph = replace(graph, node_types=None, endpoint_types=None)
    assert lacunet.Blend(dim=16).fit(graph).learned_.auc == pytest.approx(0.5, abs=0.07)


def test_improbable_edges_have_little_influence():
    signal, group = make_planted_partition(400, degree=8, inside=0.95)
    noise, _ = make_planted_partition(400, degree=16, inside=0, seed=1)
    edges = np.vstack([signal, noise])
    probabilities = np.r_[np.full(len(signal), 0.9), np.full(len(noise), 0.02)]
    graph = build_typed_graph(400, edges, edge_types=np.arange(len(edges)) % 3, probabilities=probabilities)
    assert compute_nearest_neighbor_accuracy(lacunet.embed(graph, dim=16).vectors, group) > 0.95


@pytest.mark.parametrize("tuning_nodes", [200, 30_000])
def test_hundreds_of_relations(tuning_nodes):
    edges, group = make_planted_partition(600, degree=10)
    graph = build_typed_graph(600, edges, edge_types=np.arange(len(edges)) % 500, directed=True)
    model = lacunet.Blend(dim=16, tuning_nodes=tuning_nodes).fit(graph)
    assert len(model.learned_.relations) == 500
    assert len(model.embedding_.summary()) < 600
    assert compute_nearest_neighbor_accuracy(model.embedding_.vectors, group) > 0.9


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("method", ["blend", "abrw"])
def test_tiny_graph(method, directed):
    graph = build_typed_graph(
        5, [(0, 1), (0, 1), (1, 2), (2, 3)], edge_types=list("abab"), node_types=list("xyyxx"), directed=directed,
        probabilities=[0.5, 1, 1e-9, 0.2], table={"color": ["red", None, None, "blue", None]},
    )  # fmt: skip
    embedding = lacunet.embed(graph, method, dim=4)
    assert embedding.vectors.any(axis=1).tolist() == [True] * 4 + [False]
    assert ("2 relations have equal weights" in embedding.summary()) == (method == "blend")


def test_abrw_reverses_acyclic_edges_within_their_relation():
    options = {"edge_types": list("aab"), "node_types": list("xyyz")}
    directed, undirected = (
        lacunet.embed(build_typed_graph(4, [(1, 0), (2, 0), (3, 0)], directed=flag, **options), "abrw", dim=4)
        for flag in (True, False)
    )
    np.testing.assert_array_equal(directed, undirected)


def test_other_methods_report_merging():
    graph = build_typed_graph(3, [(0, 1), (1, 2)], edge_types=["a", "b"])
    assert (
        "deepwalk embeds the merged graph, without its edge types" in lacunet.embed(graph, "deepwalk", dim=4).summary()
    )


def test_column_of_another_type_is_not_missing():
    table = {"age": [20.5, 30.5, None, None], "city": ["a", None, None, None], "genre": [None, None, "x", "y"]}
    table = {name: [*values, value] for (name, values), value in zip(table.items(), [41.5, "b", None], strict=True)}
    graph = build_typed_graph(5, [(0, 2), (1, 3)], node_types=["user", "user", "movie", "movie", "user"], table=table)
    scopes = {"age": frozenset({"user"}), "city": frozenset({"user"}), "genre": frozenset({"movie"})}
    encoder = AttributeEncoder.from_json(AttributeEncoder.fit(replace(graph, column_scopes=scopes)).to_json())
    encoded = encoder.transform(graph)
    assert compute_observed_fraction(encoded.matrix, encoded.missing_mask).tolist() == [1, 0.5, 1, 1, 1]


def test_homophily_is_measured_between_nodes_of_one_type():
    users = np.arange(300)
    table = pl.DataFrame(
        {"userId": users, "taste": np.array(list("abcd"))[users % 4], "shoe": np.array(list("abc"))[users % 3]}
    )
    model = lacunet.Blend(dim=8).fit(lacunet.read_graph(make_ratings(), nodes={"user": table}))
    assert model.learned_.agreement["taste"] > 0.6
    assert model.learned_.agreement["shoe"] < 0.05


def test_extend_uses_stored_weights(multiplex_model, tmp_path):
    multiplex_model.save(tmp_path / "model.npz")
    model = lacunet.load_model(tmp_path / "model.npz")
    assert model.learned_ == multiplex_model.learned_
    # Two signal edges lead to group 0, and six noise edges to group 1.
    edges = {"source": [400] * 8, "relation": ["signal"] * 2 + ["noise"] * 6, "target": [0, 4, 1, 5, 9, 13, 17, 21]}
    vector = model.transform(lacunet.read_graph(edges)).vectors[-1]
    assert (model.embedding_.vectors @ vector).reshape(-1, 4).mean(axis=0).argmax() == 0


def test_extend_qualifies_ids_as_the_model_does(ratings_model):
    batch = ratings_model.transform(lacunet.read_graph({"userId": [900] * 3, "movieId": [2, 6, 10]}))
    assert set(batch.ids) == {"user:900", "movie:2", "movie:6", "movie:10"}
    embedding = ratings_model.embedding_
    nearest = embedding.ids[(embedding.vectors @ batch.vectors[batch.rows(["user:900"])[0]]).argsort()[-10:]]
    assert {int(node.partition(":")[2]) % 4 for node in nearest} == {2}


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ({"source": [400], "relation": ["signl"], "target": [0]}, "no edge type 'signl'.*noise.*signal"),
        ({"source": [400], "target": [0]}, "The edges have no types.*edge_type="),
    ],
)
def test_extend_rejects_unknown_edge_types(multiplex_model, edges, message):
    with pytest.raises(lacunet.InputError, match=message):
        multiplex_model.transform(lacunet.read_graph(edges))


@pytest.mark.parametrize(
    ("types", "message"),
    [
        (None, "The new node 9 has no type"),
        (["actor", "y"], "no node type 'actor'"),
        (["y", "y"], "no relation 'y–y'"),
        (["x", "z"], "The node 1 has the type 'z', but 'y' in the model"),
    ],
)
def test_extend_rejects_unknown_node_types(types, message):
    model = lacunet.Blend(dim=4).fit(build_typed_graph(3, [(0, 1), (1, 2)], node_types=list("xyz")))
    options = {} if types is None else {"nodes": {"id": [9, 1], "type": types}, "node_type": "type"}
    with pytest.raises(lacunet.InputError, match=message):
        model.transform(lacunet.read_graph([(9, 1)], **options))


@pytest.mark.parametrize("user_count", [1, 30])
def test_extend_infers_side_of_new_nodes(ratings_model, user_count):
    edges = [(f"movie:{movie}", f"new{user}") for user in range(user_count) for movie in (2, 6, 10)]
    batch = ratings_model.transform(lacunet.read_graph(edges))
    assert batch.node_types.tolist() == ["movie"] * 3 + ["user"] * user_count

import json
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition
from sklearn.linear_model import LogisticRegression

from lacunet import Blend, Graph, InputError, embed, load_model
from lacunet.embedding.blend.tuning import PairData, compute_cosines
from lacunet.io.archive import read_archive, write_archive
from lacunet.linalg.cpu_backend import CPU_BACKEND
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines
from lacunet.model_selection.splitters import hold_out_edges
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.propagation.transitions import Transitions

STORED_SUMMARY_KEYS = {
    "link_share",
    "own_share",
    "agreement",
    "agreement_noise",
    "hidden_links",
    "auc",
    "piece_nodes",
    "probability_scale",
    "relations",
    "relations_are_type_pairs",
}


def make_student_graph(n=600, degree=6, seed=0):
    """Return a graph whose links and whose columns `dorm` and `score` follow six groups, and the groups."""
    edges, group = make_planted_partition(n, groups=6, degree=degree, seed=seed)
    rng = np.random.default_rng(seed)
    table = {
        "dorm": [f"d{index}" for index in np.where(rng.random(n) < 0.7, group, rng.integers(6, size=n))],
        "score": 100 + 10 * group + rng.normal(0, 8, n),
        "shoe": rng.choice(["s", "m", "l"], n),
    }
    return build_graph(n, edges, table=table), group


def select_first_nodes(graph, count):
    attributes = None if graph.attributes is None else graph.attributes.head(count)
    return Graph(graph.ids[:count], graph.adjacency[:count, :count], attributes=attributes)


def compute_accuracy(vectors, group, train_count):
    return (
        LogisticRegression(alpha=0.1)
        .fit(vectors[:train_count], group[:train_count])
        .score(vectors[train_count:], group[train_count:])
    )


def test_cosine_jacobians_match_finite_differences():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 5, 3, 8))
    pairs = PairData(first @ second.mT, first @ first.mT, second @ second.mT, None, None, None)
    weights = rng.random((2, 5, 3)) + 0.1
    cosines, jacobians = compute_cosines(pairs, *weights)
    u, v = (np.einsum("pk,pkd->pd", *endpoint) for endpoint in zip(weights, (first, second), strict=True))
    np.testing.assert_allclose(cosines, (u * v).sum(axis=1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1))
    perturbation = 1e-6 * rng.normal(size=weights.shape)
    perturbed_cosines = compute_cosines(pairs, *(weights * np.exp(perturbation)))[0]
    np.testing.assert_allclose(perturbed_cosines - cosines, (jacobians * perturbation).sum(axis=(0, 2)), atol=1e-10)


def test_transitions_follow_possible_worlds_with_self_loop():
    graph = build_graph(4, [(0, 1), (0, 2)], probabilities=[0.5, 0.2])
    partitioned = PartitionedGraph(CPU_BACKEND, graph.adjacency, graph.probabilities, False, None, None)
    to_1 = 0.5 * (0.8 / 2 + 0.2 / 3)
    to_2 = 0.2 * (0.5 / 2 + 0.5 / 3)
    expected = [[1 - to_1 - to_2, to_1, to_2, 0], [0.25, 0.75, 0, 0], [0.1, 0, 0.9, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(Transitions.from_graph(partitioned).build_matrix().toarray(), expected, atol=1e-6)


def test_attribute_weight_follows_homophily():
    edges, group = make_planted_partition(900, groups=30, degree=4)
    informative = Blend().fit(build_graph(900, edges, features=make_group_features(group, 300)))
    unrelated = Blend().fit(build_graph(900, edges, features=np.random.default_rng(0).random((900, 300)) < 0.05))
    assert unrelated.learned_.link_share > informative.learned_.link_share + 0.1
    assert informative.learned_.auc > unrelated.learned_.auc > 0.7


def test_summary_reports_homophily_per_column():
    model = Blend().fit(make_student_graph()[0])
    agreement = model.learned_.agreement
    assert agreement["dorm"] == pytest.approx(0.9 * 0.7**2, abs=0.06)
    assert agreement["score"] > model.learned_.agreement_noise > agreement["shoe"]
    assert "(linked nodes always agree): dorm" in model.embedding_.summary()
    assert "No significant homophily on shoe" in model.embedding_.summary()


def test_tuning_is_skipped_with_too_few_edges():
    graph, group = make_student_graph()
    model = Blend().fit(replace(graph, adjacency=build_graph(600, graph.edges()[:5]).adjacency))
    assert model.learned_.auc is None
    assert "too few links" in model.embedding_.summary()
    assert compute_nearest_neighbor_accuracy(model.embedding_.vectors, group) > 0.55


def test_subgraph_tuning_matches_full_tuning():
    edges, group = make_planted_partition(6000, groups=60)
    train, positives, negatives = hold_out_edges(
        build_graph(6000, edges, features=make_group_features(group, 240)), 0.1, 0
    )
    full_vectors, subgraph_vectors = (embed(train, tuning_nodes=nodes, dim=64).vectors for nodes in (6000, 1000))
    scores = [
        compute_auc(compute_pair_cosines(vectors, positives), compute_pair_cosines(vectors, negatives))
        for vectors in (full_vectors, subgraph_vectors)
    ]
    assert scores[1] > scores[0] - 0.01 > 0.9


def test_summary_omits_subgraph_auc():
    summary = embed(make_student_graph()[0], tuning_nodes=200).summary()
    assert "subgraph of 200 nodes" in summary
    assert "AUC" not in summary


def test_missing_values_outperform_constant_imputation():
    graph, group = make_student_graph(1500, degree=2)
    rng = np.random.default_rng(1)
    incomplete = pl.DataFrame(
        [column.scatter(np.flatnonzero(rng.random(1500) < 0.5), None) for column in graph.attributes.clone()]
    )
    zero_imputed = incomplete.fill_null(0).fill_null("0")
    mean_imputed = incomplete.with_columns(pl.col("score").fill_null(strategy="mean")).fill_null("d0")
    same_group = group[:, None] == group
    scores = []
    for table in (incomplete, zero_imputed, mean_imputed):
        vectors = embed(replace(graph, attributes=table)).vectors
        cosines = (vectors @ vectors.T)[::5]
        scores.append(compute_auc(cosines[same_group[::5]], cosines[~same_group[::5]]))
    assert scores[0] > max(scores[1:])


def test_shared_missing_values_do_not_make_nodes_similar():
    rng = np.random.default_rng(0)
    table = {f"c{i}": rng.choice(["a", "a", "a", "b", "c"], 600).tolist() for i in range(8)}
    for name in list(table)[:4]:
        table[name][:300] = [None] * 300
    vectors = embed(build_graph(600, [], table=table)).vectors
    assert abs((vectors[:150] @ vectors[150:300].T).mean() - (vectors[:300] @ vectors[300:].T).mean()) < 0.08


def test_small_components_are_dissimilar():
    corners = 3 * np.arange(400)[:, None, None] + [(0, 1), (1, 2), (0, 2)]
    vectors = embed(build_graph(1200, corners)).vectors
    cosines = vectors @ vectors.T
    same = np.arange(1200)[:, None] // 3 == np.arange(1200) // 3
    assert cosines[same].min() > 0.99
    assert cosines[~same].max() < 0.6


def test_direction_separates_sources_from_targets():
    rng = np.random.default_rng(0)
    edges = np.argwhere(rng.random((200, 40)) < 0.2) + np.array([0, 200])
    flipped = edges[:, 0] % 2 == 1
    edges[flipped] = edges[flipped, ::-1]
    vectors = embed(build_graph(240, edges, directed=True)).vectors
    assert compute_accuracy(vectors[:200], np.arange(200) % 2, 100) > 0.9


@pytest.mark.parametrize("with_attributes", [True, False])
def test_transform_embeds_new_nodes_and_keeps_old_vectors(with_attributes):
    graph, group = make_student_graph(1200)
    graph = graph if with_attributes else replace(graph, attributes=None)
    model = Blend().fit(select_first_nodes(graph, 1000))
    result = model.transform(graph)
    is_unchanged = model.embedding_.evidence == result.evidence[:1000]
    assert is_unchanged.sum() > 990
    np.testing.assert_array_equal(result.vectors[:1000][is_unchanged], model.embedding_.vectors[is_unchanged])
    assert compute_accuracy(result.vectors, group, 1000) > compute_accuracy(embed(graph).vectors, group, 1000) - 0.03


def test_transform_handles_every_evidence_type():
    graph, group = make_student_graph()
    model = Blend().fit(graph)
    edges = [(0, 1), (0, 2), (3, 1), (3, 2), (5, 0), (7, 8)]
    table = {"dorm": [None, None, None, "never seen", "d0", None, "never seen", None, None]}
    table["score"] = [None, None, None, 100.0, 99.0, None, None, None, None]
    ids = np.array(["links", "0", 6, "both", "attributes", "second hand", "nothing", "pair a", "pair b"], object)
    result = model.transform(replace(build_graph(9, edges, table=table), ids=ids))
    assert result.evidence.tolist() == [
        "links",
        "both",
        "both",
        "both",
        "attributes",
        "links",
        "nothing",
        "links",
        "links",
    ]
    np.testing.assert_array_equal(result.vectors[1:3], model.embedding_.vectors[[0, 6]])
    classes = LogisticRegression(alpha=0.1).fit(model.embedding_.vectors, group).predict(result.vectors[:6])
    assert classes.tolist() == [0] * 6
    assert not result.vectors[6].any()
    assert result.vectors[7] @ result.vectors[8] > 0.99
    assert "The model also uses shoe" in result.summary()


def test_isolated_node_is_embedded_on_its_first_edge():
    model = Blend(dim=4).fit(build_graph(4, [(0, 1), (1, 2)]))
    result = model.transform(build_graph(4, [(0, 1), (1, 2), (2, 3)]))
    assert result.evidence[3] == "links"
    assert result.vectors[3] @ result.vectors[2] > result.vectors[3] @ result.vectors[0]


def test_unfitted_model_raises():
    with pytest.raises(InputError, match="not fitted"):
        Blend().transform(build_graph(2, [(0, 1)]))


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    model = Blend(dim=16, seed=2).fit(select_first_nodes(make_student_graph()[0], 500))
    model.save(path)
    return model, path


def test_loaded_model_matches_fitted_model(saved_model):
    model, path = saved_model
    loaded = load_model(path)
    assert (loaded.get_params(), loaded.learned_) == (model.get_params(), model.learned_)
    assert loaded.embedding_.ids.tolist() == list(range(500))
    np.testing.assert_array_equal(
        loaded.transform(make_student_graph()[0]).vectors, model.transform(make_student_graph()[0]).vectors
    )
    with np.load(path, allow_pickle=False) as arrays:
        assert json.loads(arrays["lacunet"].item())["version"] == 2
        assert set(json.loads(arrays["lacunet"].item())["header"]["learned"]) == STORED_SUMMARY_KEYS
        assert all(arrays[name].dtype != object for name in arrays)


def test_load_rejects_newer_version_and_vector_file(saved_model, tmp_path):
    write_archive(tmp_path / "newer.npz", "model", 3, *read_archive(saved_model[1], "model", 2))
    with pytest.raises(InputError, match="newer Lacunet"):
        load_model(tmp_path / "newer.npz")
    saved_model[0].embedding_.save(tmp_path / "vectors.npz")
    with pytest.raises(InputError, match="a model file is needed"):
        load_model(tmp_path / "vectors.npz")


def test_load_rejects_corrupt_model(saved_model, tmp_path):
    original = saved_model[1].read_bytes()
    corrupt = tmp_path / "corrupt.npz"
    middle = zipfile.ZipFile(saved_model[1]).getinfo("vectors.npy").header_offset + 1000
    for content in (b"", original[: len(original) // 2], original[:middle] + b"oops" + original[middle + 4 :]):
        corrupt.write_bytes(content)
        with pytest.raises(InputError, match=r"corrupt\.npz"):
            load_model(corrupt)
    header, arrays = read_archive(saved_model[1], "model", 2)
    for name in ("placing", "directions", "centre", "landmark_bases", "vectors"):
        for invalid_arrays in (arrays | {name: arrays[name][1:]}, {key: arrays[key] for key in arrays if key != name}):
            write_archive(corrupt, "model", 2, header, invalid_arrays)
            with pytest.raises(InputError, match=r"corrupt\.npz"):
                load_model(corrupt)
    for degrees in (arrays["degrees"][1:], -1 - arrays["degrees"]):
        write_archive(corrupt, "model", 2, header, arrays | {"degrees": degrees})
        with pytest.raises(InputError, match="'degrees'"):
            load_model(corrupt)

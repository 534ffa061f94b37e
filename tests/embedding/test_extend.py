"""Blend on later batches: first edges, first attributes, growing a model, and unrelated components."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fixtures import build_graph, make_group_features, make_planted_partition

from lacunet import Blend, load_model, read_graph

NODE_COUNT = 600
LATE_COUNT = 60
EDGES, GROUPS = make_planted_partition(NODE_COUNT, degree=12, inside=0.95)
IS_LATE_EDGE = (EDGES < LATE_COUNT).any(axis=1)
RANDOM_COLORS = np.random.default_rng(0).choice(["red", "blue"], NODE_COUNT).tolist()
WORDS = make_group_features(GROUPS, 80)


def compute_late_accuracy(vectors, late_count=LATE_COUNT):
    """Return the fraction of the first `late_count` rows whose nearest other row is in their planted group."""
    nearest = late_count + (vectors[:late_count] @ vectors[late_count:].T).argmax(axis=1)
    return np.mean(GROUPS[nearest] == GROUPS[:late_count])


def get_vectors(embedding, ids):
    return embedding.vectors[embedding.rows(ids)]


def select_late_rows(values):
    return np.where(np.arange(NODE_COUNT)[:, None] < LATE_COUNT, values, 0)


@pytest.mark.parametrize("is_whole_graph", [True, False])
def test_first_edges_recompute_an_attribute_only_vector(is_whole_graph):
    table = {"color": RANDOM_COLORS}
    model = Blend(dim=32).fit(build_graph(NODE_COUNT, EDGES[~IS_LATE_EDGE], table=table))
    old_vectors = model.embedding_.vectors.copy()
    assert compute_late_accuracy(old_vectors) < 0.5
    batch = (
        build_graph(NODE_COUNT, EDGES, table=table) if is_whole_graph else build_graph(NODE_COUNT, EDGES[IS_LATE_EDGE])
    )
    result = model.transform(batch)
    assert compute_late_accuracy(result.vectors) > 0.9
    assert set(result.evidence) == {"both"}
    assert "Kept 540 vectors and embedded 0 new nodes. Recomputed 60 vectors" in result.summary()
    np.testing.assert_array_equal(result.vectors[LATE_COUNT:], old_vectors[LATE_COUNT:])
    np.testing.assert_array_equal(model.embedding_.vectors, old_vectors)


def test_first_edges_without_the_row_keep_the_attribute_signal():
    model = Blend(dim=32).fit(build_graph(NODE_COUNT, EDGES[~IS_LATE_EDGE], features=WORDS))
    ids = np.array([*range(LATE_COUNT), *(f"leaf {index}" for index in range(LATE_COUNT))], object)
    leaf_edges = [(index, LATE_COUNT + index) for index in range(LATE_COUNT)]
    result = model.transform(replace(build_graph(len(ids), leaf_edges), ids=ids))
    for vectors in np.split(result.vectors, 2):
        assert compute_late_accuracy(np.vstack([vectors, model.embedding_.vectors[LATE_COUNT:]])) > 0.9


@pytest.mark.parametrize("batch_edges", [EDGES[:0], EDGES, [(index, 301 + index) for index in range(LATE_COUNT)]])
def test_first_attributes_keep_the_link_signal(batch_edges):
    """The late rows are misleading, and so is the last batch's single edge: both belong to the next group."""
    model = Blend(dim=32).fit(build_graph(NODE_COUNT, EDGES, features=WORDS - select_late_rows(WORDS)))
    old = model.embedding_
    assert set(old.evidence[:LATE_COUNT]) == {"links"}
    features = select_late_rows(np.roll(WORDS, -1, axis=0))
    result = model.transform(build_graph(NODE_COUNT, batch_edges, features=features))
    assert set(result.evidence[:LATE_COUNT]) == {"both"}
    assert compute_late_accuracy(result.vectors) > 0.9
    assert (result.vectors[:LATE_COUNT] != old.vectors[:LATE_COUNT]).any(axis=1).all()
    np.testing.assert_array_equal(result.vectors[LATE_COUNT:], old.vectors[LATE_COUNT:])


def test_first_attributes_correct_a_vector_from_one_random_edge():
    random_targets = np.random.default_rng(0).integers(LATE_COUNT, NODE_COUNT, LATE_COUNT)
    edges = np.vstack([EDGES[~IS_LATE_EDGE], np.column_stack([np.arange(LATE_COUNT), random_targets])])
    model = Blend(dim=32).fit(build_graph(NODE_COUNT, edges, features=WORDS - select_late_rows(WORDS)))
    result = model.transform(build_graph(NODE_COUNT, [], features=select_late_rows(WORDS)))
    centroids = np.array([model.embedding_.vectors[group == GROUPS].mean(axis=0) for group in range(4)])
    before, after = (
        np.mean(np.sum(embedding.vectors * centroids[GROUPS], axis=1)[:LATE_COUNT])
        for embedding in (model.embedding_, result)
    )
    assert after > before + 0.15


def test_more_edges_or_changed_attributes_leave_a_vector_unchanged():
    model = Blend(dim=16).fit(build_graph(NODE_COUNT, EDGES[::2], features=WORDS))
    is_linked = model.embedding_.evidence == "both"
    result = model.transform(build_graph(NODE_COUNT, EDGES, features=WORDS[::-1]))
    np.testing.assert_array_equal(result.vectors[is_linked], model.embedding_.vectors[is_linked])


@pytest.mark.parametrize("with_attributes", [True, False])
def test_a_chain_of_saved_models_stays_accurate(with_attributes, tmp_path):
    """Each day's nodes link only to the previous day's, which only a grown model contains."""
    rng = np.random.default_rng(0)
    table = {"color": RANDOM_COLORS} if with_attributes else None
    model = Blend(dim=32).fit(build_graph(NODE_COUNT, EDGES, table=table))
    fitted_vectors = model.embedding_.vectors.copy()
    previous_ids = np.arange(NODE_COUNT - 100, NODE_COUNT)
    for _ in range(8):
        ids = previous_ids + 100
        sources = np.repeat(ids, 5)
        groups = np.where(rng.random(500) < 0.95, sources % 4, rng.integers(4, size=500))
        targets = previous_ids[rng.integers(25, size=500) * 4 + groups]
        nodes = {"id": ids.tolist(), "color": RANDOM_COLORS[:100]} if with_attributes else None
        batch = read_graph(list(zip(sources.tolist(), targets.tolist(), strict=True)), nodes=nodes)
        result = model.extend(batch)
        model.save(tmp_path / "model.npz")
        model = load_model(tmp_path / "model.npz")
        vectors = get_vectors(result, ids.tolist())
        assert np.mean(GROUPS[(vectors @ fitted_vectors.T).argmax(axis=1)] == ids % 4) > 0.95
        np.testing.assert_array_equal(model.transform(batch).vectors, result.vectors)
        previous_ids = ids
    assert model.embedding_.ids.tolist() == list(range(NODE_COUNT + 800))
    np.testing.assert_array_equal(model.embedding_.vectors[:NODE_COUNT], fitted_vectors)


def test_extend_returns_what_transform_does_and_stores_recomputed_vectors():
    model = Blend(dim=16).fit(build_graph(NODE_COUNT, EDGES[~IS_LATE_EDGE], features=WORDS))
    batch = build_graph(NODE_COUNT, EDGES[IS_LATE_EDGE])
    expected = model.transform(batch)
    np.testing.assert_array_equal(model.extend(batch).vectors, expected.vectors)
    np.testing.assert_array_equal(model.embedding_.vectors, expected.vectors)
    np.testing.assert_array_equal(model.embedding_.evidence, expected.evidence)
    assert "Kept 600 vectors" in model.transform(build_graph(NODE_COUNT, EDGES)).summary()


def test_extend_merges_display_names():
    model = Blend(dim=4).fit(replace(build_graph(3, [(0, 1), (1, 2)]), names=np.array(["a", "b", None])))
    model.extend(replace(build_graph(5, [(2, 3), (3, 4)]), names=np.array([None, "B", "c", "d", None])))
    model.extend(build_graph(6, [(4, 5)]))
    assert model.embedding_.names.tolist() == ["a", "B", "c", "d", None, None]


def test_a_version_1_model_can_grow(tmp_path):
    model = load_model(Path(__file__).parents[1] / "stored" / "version-1" / "model.npz")
    old = model.embedding_
    model.extend(read_graph([("x", "a"), ("e", "d")]))
    model.save(tmp_path / "grown.npz")
    grown = load_model(tmp_path / "grown.npz").embedding_
    assert grown.ids.tolist() == [*old.ids, "x"]
    assert old.ids[(grown.vectors[:-1] != old.vectors).any(axis=1)].tolist() == ["e"]


def test_unrelated_components_of_separate_batches_are_dissimilar():
    model = Blend().fit(build_graph(NODE_COUNT, EDGES))
    pairs = [(f"a{index}", f"b{index}") for index in range(10)]
    vectors = np.array([get_vectors(model.transform(read_graph([pair])), pair) for pair in pairs])
    assert np.abs(vectors[:, 0] @ vectors[:, 1].T - np.eye(10)).max() < 0.4
    in_one_batch = model.transform(read_graph(pairs[::-1]))
    np.testing.assert_allclose(get_vectors(in_one_batch, [pair[0] for pair in pairs]), vectors[:, 0], atol=1e-6)


def test_a_detached_component_is_recomputed_on_its_first_path_to_the_model(tmp_path):
    model = Blend().fit(build_graph(NODE_COUNT, EDGES))
    first_result = model.extend(read_graph([("a", "b")]))
    model.save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    second_result = model.extend(read_graph([("a", "b"), ("b", "c")]))
    np.testing.assert_array_equal(get_vectors(second_result, "ab"), get_vectors(first_result, "ab"))
    assert np.prod(get_vectors(second_result, "bc"), axis=0).sum() > 0.8
    third_result = model.extend(read_graph([("a", "b"), ("b", "c"), ("a", "1"), ("a", "5")]))
    cosines = get_vectors(third_result, "abc") @ model.embedding_.vectors[:NODE_COUNT].T
    assert GROUPS[cosines.argmax(axis=1)].tolist() == [1, 1, 1]
    assert cosines.max(axis=1).min() > 0.6

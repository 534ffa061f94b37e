import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.core.edges import remove_edges
from lacunet.core.graph import Graph
from lacunet.model_selection.negative_sampling import (
    NegativeCounts,
    NegativeRatios,
    compute_candidate_rates,
    sample_negative_candidates,
    sample_negative_pairs,
)
from lacunet.model_selection.splitters import (
    EdgeFolds,
    hold_out_edges,
    hold_out_pairs,
    sample_edges_by_probability,
    split_row_folds,
    split_rows,
)


def make_random_graph(n=40, density=0.2, directed=False, uncertain=False, seed=0):
    rng = np.random.default_rng(seed)
    weights = (rng.random((n, n)) < density) * rng.uniform(0.1, 1, (n, n)) * (1 - np.eye(n))
    weights = weights if directed else np.triu(weights) + np.triu(weights).T
    return Graph(
        np.arange(n).astype(object), csr_array(weights * 3), csr_array(weights) if uncertain else None, directed
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("uncertain", [False, True])
@pytest.mark.parametrize("density", [0.05, 0.4])
def test_hold_out_removes_exactly_the_positives_in_both_directions(directed, uncertain, density):
    graph = make_random_graph(density=density, directed=directed, uncertain=uncertain)
    dense = graph.adjacency.toarray()
    train, positives, negatives = hold_out_edges(graph, 0.25, seed=1)
    assert len(positives) == len(negatives) == np.count_nonzero(dense + dense.T) // 2 // 4
    assert dense[*positives.T].all()
    assert not (dense + dense.T + np.eye(40))[*negatives.T].any()
    for pairs in positives, negatives:
        assert len(set(map(frozenset, pairs.tolist()))) == len(pairs)
    dense[*positives.T] = dense.T[*positives.T] = 0
    assert np.array_equal(train.adjacency.toarray(), dense)
    assert train.adjacency.nnz == np.count_nonzero(dense)
    if uncertain:
        assert np.allclose(train.probabilities.toarray() * 3, dense)


def test_pair_order_does_not_reveal_the_label():
    _, positives, negatives = hold_out_edges(make_random_graph(200), 0.5, seed=0)
    for pairs in positives, negatives:
        assert (pairs[:, 0] < pairs[:, 1]).mean() == pytest.approx(0.5, abs=0.04)


def test_hold_out_is_proportional_to_probability():
    graph = make_random_graph(400, uncertain=True)
    _, positives, _ = hold_out_edges(graph, 0.05, seed=0)
    p = graph.probabilities.data
    assert graph.probabilities[*positives.T].mean() == pytest.approx((p * p).sum() / p.sum(), abs=0.03)


def test_max_edges_and_empty_graph():
    assert len(hold_out_edges(make_random_graph(), 0.5, 0, max_edges=3)[1]) == 3
    train, positives, negatives = hold_out_edges(make_random_graph(density=0), 0.5, 0)
    assert (train.n_edges, positives.shape, negatives.shape) == (0, (0, 2), (0, 2))


def test_negative_sampling_exhausts_nearly_complete_graph():
    graph = remove_edges(make_random_graph(density=1), [[3, 1], [1, 3], [5, 9]])
    assert sorted(np.sort(sample_negative_pairs(graph, 10, np.random.default_rng(0))).tolist()) == [[1, 3], [5, 9]]


def test_label_splits_are_disjoint_and_nested():
    rows = np.arange(10, 110)
    small_train, test = split_rows(rows, 0.1, 0)
    large_train, _ = split_rows(rows, 0.7, 0)
    assert (len(small_train), len(large_train)) == (10, 70)
    assert sorted([*small_train, *test]) == list(rows)
    assert set(small_train) < set(large_train)


@pytest.mark.parametrize("directed", [False, True])
def test_edge_folds_partition_the_edges(directed):
    graph = make_random_graph(directed=directed)
    folds = EdgeFolds(graph, 4, seed=7)
    edges = sorted(graph.edges().tolist())
    held_out = []
    for fold in range(4):
        train, positives = folds.hold_out_fold(fold)
        assert sorted(train.edges().tolist() + positives.tolist()) == edges
        assert set(folds.assign_edges(positives)) == {fold}
        held_out += positives.tolist()
    assert sorted(held_out) == edges
    np.testing.assert_array_equal(folds.assign_pairs(graph.edges()), folds.assign_pairs(graph.edges()[:, ::-1]))


def test_given_positives_are_never_negatives():
    graph = remove_edges(make_random_graph(density=1), [[1, 3], [5, 9]])
    assert np.sort(hold_out_pairs(graph, np.array([[3, 1]]), 0).negatives).tolist() == [[5, 9]]


def test_edge_sampling_is_proportional_to_probability():
    graph = make_random_graph(200, uncertain=True)
    sample = sample_edges_by_probability(graph, graph.edges(), np.random.default_rng(0))
    p = graph.probabilities.data
    assert graph.probabilities[*sample.T].mean() == pytest.approx((p * p).sum() / p.sum(), abs=0.02)


def test_candidate_rates_match_empirical_frequencies():
    graph = make_random_graph(8, density=0.5, directed=True)
    weights = csr_array(graph.adjacency + graph.adjacency.T)
    degrees = weights.sum(axis=1)
    ratios = NegativeRatios()
    counts = NegativeCounts(*(int(50_000 * ratio) for ratio in ratios))
    arrays = (weights.indptr, weights.indices, weights.data)
    draws = np.concatenate(sample_negative_candidates(graph, arrays, degrees, counts, np.random.default_rng(0)))
    pairs = np.argwhere(np.ones((8, 8)))
    resource_allocation = (weights.toarray() / degrees.clip(1)) @ weights.toarray()
    expected = compute_candidate_rates(graph, degrees, pairs, resource_allocation.ravel(), ratios)
    np.testing.assert_allclose(np.bincount(draws @ [8, 1], minlength=64) / 50_000, expected, rtol=0.1)


def test_row_folds_are_balanced_and_disjoint():
    rows, folds = split_row_folds(100, 5, max_rows=20, seed=0)
    assert len(set(rows)) == 20
    assert np.bincount(folds).tolist() == [4] * 5

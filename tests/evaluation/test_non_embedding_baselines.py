"""The baselines that are not embeddings, against plain references."""

import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import adjusted_rand_score

from lacunet.core.rows import replace_data
from lacunet.evaluation.baselines.bayes import UBayes
from lacunet.evaluation.baselines.clustering import MCL, PKwikCluster
from lacunet.evaluation.baselines.most_probable_path import MostProbPath

EDGES, GROUP = make_planted_partition(n=120, groups=6)
UNCERTAIN = build_graph(121, EDGES, probabilities=np.random.default_rng(0).uniform(0.05, 1, len(EDGES)))


@pytest.mark.parametrize("inflation", [1.5, 2, 4])
def test_mcl_matches_dense_reference(inflation):
    flow = UNCERTAIN.probabilities.toarray()
    np.fill_diagonal(flow, np.where(flow.any(axis=1), flow.max(axis=1), 1))
    for _ in range(100):
        flow /= flow.sum(axis=1, keepdims=True)
        flow = (flow @ flow) ** inflation
    assert adjusted_rand_score(flow.argmax(axis=1), MCL(inflation=inflation).predict_clusters(UNCERTAIN, 0)) == 1


def test_mcl_assigns_tied_node_to_one_attractor():
    clusters = MCL().predict_clusters(
        build_graph(7, [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (4, 6), (5, 6)]), 0
    )
    assert len(set(clusters[:3])) == len(set(clusters[4:])) == 1
    assert len(set(clusters)) == 2


def test_mcl_keeps_large_star_sparse():
    assert len(set(MCL().predict_clusters(build_graph(5001, [(0, leaf) for leaf in range(1, 5001)]), 0))) == 1


def test_pkwik_pivots_are_an_independent_set_adjacent_to_their_members():
    pivot = PKwikCluster().predict_clusters(UNCERTAIN, 0)
    is_probable = UNCERTAIN.probabilities.toarray() >= 0.5
    pivots = np.unique(pivot)
    assert (is_probable | np.eye(121, dtype=bool))[np.arange(121), pivot].all()
    assert not is_probable[np.ix_(pivots, pivots)].any()


def test_most_probable_paths_match_scipy_dijkstra():
    distances = dijkstra(replace_data(UNCERTAIN.probabilities, -np.log(UNCERTAIN.probabilities.data)))
    np.fill_diagonal(distances, np.inf)
    candidates = np.arange(0, 121, 3)
    order = np.argsort(distances[:, candidates], axis=1)[:, :5]
    expected = np.where(np.isfinite(np.take_along_axis(distances[:, candidates], order, 1)), candidates[order], -1)
    np.testing.assert_array_equal(
        MostProbPath().find_neighbors(UNCERTAIN, np.arange(121), candidates, 5, seed=0), expected
    )


def test_equal_probability_paths_rank_by_hop_count():
    path = build_graph(6, [(0, 5), (5, 4), (4, 3), (0, 1), (1, 2)])
    neighbors = MostProbPath().find_neighbors(path, np.array([0]), np.arange(6), 5, seed=0)[0]
    assert [set(neighbors[:2]), set(neighbors[2:4]), neighbors[4]] == [{1, 5}, {2, 4}, 3]


def compute_accuracy(graph, group):
    train, test = np.array_split(np.random.default_rng(0).permutation(len(group)), 2)
    scores = UBayes().predict_class_scores(graph, train, csr_array(np.eye(group.max() + 1)[group[train]]), test, seed=0)
    return np.mean(scores.argmax(axis=1) == group[test])


def test_ubayes_learns_heterophily():
    edges, _ = make_planted_partition(n=400, inside=0, degree=12)
    assert compute_accuracy(build_graph(400, edges[edges.sum(axis=1) % 2 == 1]), np.arange(400) % 2) > 0.95


def test_ubayes_uses_edge_probabilities():
    true_edges, group = make_planted_partition(n=400, inside=1)
    false_edges, _ = make_planted_partition(n=400, inside=0, degree=20, seed=1)
    edges = np.r_[true_edges, false_edges[group[false_edges[:, 0]] != group[false_edges[:, 1]]]]
    probabilities = np.where(np.arange(len(edges)) < len(true_edges), 0.6, 0.4)
    assert (
        compute_accuracy(build_graph(400, edges, probabilities=probabilities), group)
        > compute_accuracy(build_graph(400, edges), group) + 0.2
    )

import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import csr_array
from scipy.special import log_expit

from lacunet.core.parallel import limit_threads
from lacunet.optim.scheduler import allocate_tiled
from lacunet.optim.skipgram import (
    SHARED_NEGATIVES,
    compute_block_updates,
    compute_window_weights,
    deduplicate_block,
    train_skipgram,
)
from lacunet.proximity.walks import RandomWalker


def train_on_walks(matrix, threads=None, **overrides):
    settings = {"dim": 32, "window": 10, "negatives": 5, "learning_rate": 0.025, "seed": 0} | overrides
    with limit_threads(threads):
        walker = RandomWalker(csr_array(matrix), 40, 0)
        return train_skipgram(
            walker.generate_batches(10), 10 * len(walker.start_nodes), walker.count_visits(), **settings
        )


@pytest.mark.parametrize("n", [1, 6, 14, 1000])
@pytest.mark.parametrize(("dim", "window"), [(7, 3), (128, 10), (70, 20)])
def test_updates_match_objective_gradient(dim, window, n):
    rng = np.random.default_rng(0)
    weights = compute_window_weights(window)
    negatives = 5
    size = len(weights)
    slots = 2 * size + SHARED_NEGATIVES
    vectors = allocate_tiled(2 * n, dim)
    updates = allocate_tiled(slots, dim)
    vectors[:, :dim] = rng.normal(0, 1.2 / dim**0.25, (2 * n, dim))
    nodes = rng.integers(n, size=size, dtype=np.int32)
    negative_rows = n + rng.integers(n, size=SHARED_NEGATIVES)
    walk_ids = (np.arange(size) >= 5).astype(np.int32)

    def compute_objective(point):
        pairs = log_expit(point[nodes] @ point[n + nodes].T)
        pairs += negatives * log_expit(-point[nodes] @ point[negative_rows].T).mean(axis=1)[:, None]
        return (weights * pairs)[walk_ids[:, None] == walk_ids].sum()

    rows = np.r_[nodes, nodes, negative_rows].astype(np.int32)
    multiplicities = np.ones(slots, np.int32)
    inverse = np.empty_like(nodes)
    start = deduplicate_block(nodes, n, rows[: 2 * size], multiplicities[: 2 * size], inverse)
    assert sorted(np.repeat(rows, multiplicities)) == sorted([*nodes, *(n + nodes), *negative_rows])
    scratch = np.zeros((3, size * (size + SHARED_NEGATIVES)), np.float32)
    compute_block_updates(
        vectors, rows[start:], inverse, walk_ids, weights, negatives, 1.0, scratch, updates[start:], rows[:0]
    )
    for row in np.unique(rows):
        perturbation = np.zeros(vectors.shape)
        perturbation[row] = 1e-5 * rng.normal(size=vectors.shape[1]) / dim**0.5
        derivative = (compute_objective(vectors + perturbation) - compute_objective(vectors - perturbation)) / 2e-5
        update = updates[(rows == row) & (multiplicities > 0)].sum(axis=0)
        assert update @ perturbation[row] / 1e-5 == pytest.approx(derivative, rel=2e-3, abs=2e-3)


@pytest.mark.parametrize("window", [1, 5, 10, 11, 40])
def test_context_count_matches_dynamic_window(window):
    weights = compute_window_weights(window)
    window_sizes = np.arange(1, window + 1)
    assert weights.sum(axis=1).mean() == pytest.approx(2 * window_sizes.mean())
    probability_in_window = [0] + [np.mean(window_sizes >= distance) for distance in range(1, len(weights))]
    np.testing.assert_allclose(weights[0] / weights[0, 1], probability_in_window, atol=1e-6)


def test_result_is_identical_at_any_thread_count():
    adjacency = build_graph(600, make_planted_partition(600)[0]).adjacency
    expected = train_on_walks(adjacency, 1)
    for threads in (2, 3):
        np.testing.assert_array_equal(train_on_walks(adjacency, threads), expected)


def test_vectors_stay_bounded_on_two_node_components_and_hubs():
    edges = [(2 * i, 2 * i + 1) for i in range(20)] + [(40, leaf) for leaf in range(41, 600)]
    assert np.linalg.norm(train_on_walks(build_graph(600, edges).adjacency), axis=1).max() < 30

import numpy as np
import pytest
import torch
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition
from scipy.special import log_expit

import lacunet
from lacunet.gpu.skipgram import FIXED_POINT_SCALE, RoundTrainer
from lacunet.gpu.transfer import upload_array
from lacunet.gpu.walks import DeviceWalker
from lacunet.optim.skipgram import compute_rate_multipliers, compute_window_weights
from lacunet.proximity.walks import RandomWalker


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 2), (4, 0.5)])
@pytest.mark.parametrize("directed", [False, True])
def test_walks_match_cpu_walks(device, directed, p, q):
    edges, _ = make_planted_partition(72, degree=8)
    weights = np.random.default_rng(0).uniform(0.1, 1, len(edges))
    arguments = build_graph(75, edges, weights=weights, directed=directed).adjacency, 6, 3, p, q
    expected = RandomWalker(*arguments)
    actual = DeviceWalker(device, *arguments)
    np.testing.assert_array_equal(next(actual.generate_batches(1)).cpu(), next(expected.generate_batches(1)))
    if p == q:
        np.testing.assert_array_equal(actual.count_visits(), expected.count_visits())


@pytest.mark.parametrize("node_count", [1, 14, 200])
@pytest.mark.parametrize(("dim", "window"), [(7, 3), (128, 10), (70, 30)])
def test_round_applies_mean_gradient_of_objective(device, dim, window, node_count):
    rng = np.random.default_rng(0)
    weights = compute_window_weights(window)
    size = len(weights)
    frequencies = rng.uniform(1, 9, node_count)
    initial = (rng.normal(0, 1.2 / dim**0.25, (2 * node_count, dim)) * FIXED_POINT_SCALE).astype(np.int32)
    walks = rng.integers(node_count, size=(2, 2 * size - 8), dtype=np.int32)
    walks[0, 5:] = -1
    walk_ids = np.r_[[0] * 5, [1] * walks.shape[1], 2, 3, 4].reshape(2, size)
    vectors = upload_array(initial, device)
    trainer = RoundTrainer(vectors, frequencies, window, 5)
    trainer.train_batch(upload_array(walks, device), 0, 0.5, 0.5)
    rows = trainer.rows.cpu().numpy()
    np.testing.assert_array_equal(rows[:, :size].ravel()[:-3], walks[walks >= 0])
    assert (rows[:, size:] >= node_count).all()

    def compute_objective(point):
        centers = point[rows[:, :size]]
        pairs = log_expit(centers @ point[node_count + rows[:, :size]].mT)
        pairs += 5 * log_expit(-centers @ point[rows[:, 2 * size :]].mT).mean(axis=2, keepdims=True)
        return (weights * pairs)[walk_ids[:, :, None] == walk_ids[:, None]].sum()

    point = initial / FIXED_POINT_SCALE
    steps = vectors.cpu().numpy() / FIXED_POINT_SCALE - point
    counts = np.bincount(rows.ravel(), minlength=len(point))
    gradients = steps * (counts / (0.5 * np.tile(compute_rate_multipliers(frequencies), 2)))[:, None]
    assert not steps[counts == 0].any()
    for row in np.flatnonzero(counts):
        direction = np.zeros(point.shape)
        direction[row] = rng.normal(size=dim) / dim**0.5
        expected = (compute_objective(point + 1e-5 * direction) - compute_objective(point - 1e-5 * direction)) / 2e-5
        assert gradients[row] @ direction[row] == pytest.approx(
            expected, abs=0.003 * np.linalg.norm(gradients[row]) + 1e-4
        )


def test_negative_samples_follow_noise_distribution(device):
    frequencies = np.r_[np.ones(4000), np.zeros(500), np.full(500, 16.0)]
    trainer = RoundTrainer(torch.zeros((10_000, 4), dtype=torch.int32, device=device), frequencies, 10, 5)
    trainer.train_batch(torch.zeros((len(trainer.rows), 16), dtype=torch.int32, device=device), 0, 0.1, 0.1)
    sampled = frequencies[trainer.rows[:, 32:].cpu().numpy() - 5000]
    assert sampled.min() > 0
    assert np.mean(sampled == 16) == pytest.approx(0.5, abs=0.05)  # 500 × 16^0.75 = 4000


@pytest.mark.parametrize("method", ["deepwalk", "node2vec", "abrw"])
def test_method_recovers_planted_groups(device, method):
    edges, groups = make_planted_partition(32, groups=2, degree=10, inside=0.95)
    graph = build_graph(32, edges, features=make_group_features(groups))
    embedding = lacunet.embed(graph, method, dim=8, walks=3, length=16, learning_rate=0.05, device="cuda")
    assert compute_nearest_neighbor_accuracy(embedding.vectors, groups) > 0.9


def test_seed_fixes_result(device):
    graph = build_graph(20, make_planted_partition(20)[0])
    first, second, other = (
        lacunet.embed(graph, "deepwalk", dim=8, walks=1, length=8, seed=seed, device="cuda").vectors
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, other)


def test_graph_without_edges_gets_zero_vectors(device):
    assert not lacunet.embed(build_graph(3, []), "deepwalk", dim=4, device="cuda").vectors.any()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes the overflowing values in NumPy
def test_divergence_is_reported(device):
    star = build_graph(30, [(0, leaf) for leaf in range(1, 30)])
    with pytest.raises(lacunet.InputError, match="diverged"):
        lacunet.embed(star, "deepwalk", dim=8, walks=1, length=32, learning_rate=1, negatives=100, device="cuda")

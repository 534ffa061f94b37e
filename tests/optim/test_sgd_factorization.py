import numpy as np
from scipy.sparse import csr_array

from lacunet.core.parallel import limit_threads
from lacunet.optim.scheduler import allocate_tiled
from lacunet.optim.sgd_factorization import compute_block_updates, factorize_sgd


def test_updates_match_objective_gradient():
    rng = np.random.default_rng(0)
    vectors = allocate_tiled(32, 64)
    updates = allocate_tiled(32, 64)
    vectors[:] = rng.normal(0, 0.1, vectors.shape)
    targets = rng.random(16, np.float32)
    weight_decay = rng.random(32, np.float32)

    def compute_objective(point):
        scores = point[:16] @ point[16:].T
        negatives = 5 / 15 * (np.square(scores).sum() - np.square(scores.diagonal()).sum())
        return np.square(targets - scores.diagonal()).sum() + negatives + weight_decay @ np.square(point).sum(axis=1)

    compute_block_updates(
        vectors, np.arange(32, dtype=np.int32), targets, weight_decay, 5, 0.1, np.empty((16, 16), np.float32), updates
    )
    for direction in rng.normal(0, 1e-5, (5, *vectors.shape)):
        derivative = (compute_objective(vectors + direction) - compute_objective(vectors - direction)) / 2
        np.testing.assert_allclose((updates * direction).sum(), -0.1 / 2 * derivative, rtol=1e-3)


def test_block_matrix_converges_to_sampled_optimum_at_any_thread_count():
    group = np.arange(800) % 20
    same_group = group[:, None] == group
    results = []
    for threads in (1, 2):
        with limit_threads(threads):
            settings = {"regularization": 0.0, "negatives": 5, "epochs": 20, "learning_rate": 0.2}
            results.append(factorize_sgd(csr_array(np.where(same_group, 0.5, 0)), 32, 0, **settings))
    np.testing.assert_array_equal(*results)
    fitted = results[0][0] @ results[0][1].T
    # One negative in 20 is a stored entry too, which biases it toward zero.
    np.testing.assert_allclose(fitted[same_group].mean(), 0.5 / (1 + 5 / 20), atol=0.01)
    assert abs(fitted[~same_group]).max() < 0.05

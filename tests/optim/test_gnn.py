import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.linalg.svd import to_operator
from lacunet.optim.gnn import GraphNetwork, compute_contrastive_gradient


@pytest.mark.parametrize("concatenate_self", [True, False])
def test_gradients_match_finite_differences(concatenate_self):
    rng = np.random.default_rng(0)
    mean = rng.random((12, 12))
    mean[rng.random((12, 12)) >= 0.5] = 0
    features = rng.normal(size=(12, 4))
    input_count = 2 if concatenate_self else 1
    weights = [rng.normal(size=(4 * input_count, 6)), rng.normal(size=(6 * input_count, 3))]
    edges = rng.integers(12, size=(20, 2))
    negative_rows = np.array([1, 4, 7])

    def aggregate(features):
        return np.hstack([features, mean @ features]) if concatenate_self else mean @ features

    def compute_loss():
        z = aggregate(np.maximum(aggregate(features) @ weights[0], 0)) @ weights[1]
        z /= np.linalg.norm(z, axis=1, keepdims=True)
        losses = [
            np.logaddexp(0, -3 * z[u] @ z[v]) + 2 * np.logaddexp(0, 3 * z[negative_rows] @ z[u]).mean()
            for u, v in edges
        ]
        return np.mean(losses)

    network = GraphNetwork(to_operator(csr_array(mean)), concatenate_self)
    vectors, cache = network.forward(network.aggregate(features.astype(np.float32)), weights)
    gradients = network.backward(cache, weights, compute_contrastive_gradient(vectors, edges, negative_rows, 2, 3))
    for matrix, gradient in zip(weights, gradients, strict=True):
        for index in np.ndindex(matrix.shape):
            initial_loss = compute_loss()
            matrix[index] += 1e-7
            assert (compute_loss() - initial_loss) / 1e-7 == pytest.approx(gradient[index], abs=2e-5, rel=1e-3)

import numpy as np
from scipy.sparse import csr_array

from lacunet.optim.edge_sampler import EdgeSampler


def test_edges_are_sampled_in_proportion_to_weight():
    weights = np.array([[0, 1, 3], [0, 0, 0], [6, 0, 0.0]])
    counts = np.zeros((3, 3))
    np.add.at(counts, tuple(EdgeSampler(csr_array(weights)).sample(50_000, 0).T), 1)
    np.testing.assert_allclose(counts / 50_000, weights / 10, atol=0.01)

import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.linalg.svd import compute_randomized_svd


@pytest.mark.parametrize("wrap", [np.asarray, csr_array])
def test_svd_matches_lapack(wrap):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(200, 60)) * 0.85 ** np.arange(60)) @ rng.normal(size=(60, 90))
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    actual = compute_randomized_svd(wrap(matrix), 10, 0)
    np.testing.assert_allclose(actual.values, values[:10], rtol=1e-4)
    expected = left[:, :10] * values[:10] @ right[:10]
    np.testing.assert_allclose(actual.left * actual.values @ actual.right.T, expected, atol=1e-2)


@pytest.mark.parametrize("rank", [0, 1, 3])
def test_svd_is_truncated_at_matrix_rank(rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(50, rank)) @ rng.normal(size=(rank, 40))
    actual = compute_randomized_svd(csr_array(matrix), 10, 0)
    assert len(actual.values) == rank
    np.testing.assert_allclose(actual.left * actual.values @ actual.right.T, matrix, atol=1e-4)

import numpy as np
import pytest
from scipy.sparse import random_array

from lacunet.linalg.products import compute_pair_dot_products, multiply_matrices, multiply_transposed


@pytest.mark.parametrize("column_count", [0, 1, 15, 16, 17, 64, 79, 144])
def test_products_match_scipy_at_any_column_count(column_count):
    matrix = random_array((300, 200), density=0.02, format="csr", rng=0)
    dense = np.random.default_rng(0).normal(size=(200, column_count))
    np.testing.assert_allclose(multiply_matrices(matrix, dense), matrix @ dense, atol=1e-5)
    np.testing.assert_allclose(multiply_matrices(matrix.toarray(), dense), matrix @ dense, atol=1e-5)
    np.testing.assert_allclose(multiply_transposed(dense, dense), dense.T @ dense, atol=1e-9)


def test_multi_chunk_product_matches_scipy():
    matrix = random_array((40_000, 40_000), density=2e-4, format="csr", rng=0)
    dense = np.random.default_rng(0).normal(size=(40_000, 80))
    np.testing.assert_allclose(multiply_matrices(matrix, dense), matrix @ dense, atol=1e-4)


@pytest.mark.parametrize("pair_count", [0, 20_000])
def test_pair_dot_products_match_full_product(pair_count):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(2, 50, 7))
    left_rows, right_rows = rng.integers(50, size=(2, pair_count))
    actual = compute_pair_dot_products(left, right, left_rows, right_rows)
    np.testing.assert_allclose(actual, (left @ right.T)[left_rows, right_rows], atol=1e-12)

import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array

from lacunet.core.parallel import limit_threads
from lacunet.core.rows import normalize_rows
from lacunet.optim.spectral_factorization import factorize_components


def compute_closed_form(matrix, dim, regularization):
    left, values, right = np.linalg.svd(matrix)
    return left[:, :dim] * np.maximum(values[:dim] - regularization / 2, 0) @ right[:dim]


def make_shuffled_blocks(sizes, diagonal_shift=0.0):
    rng = np.random.default_rng(0)
    factors = [rng.random((size, 3)) for size in sizes]
    blocks = [factor @ factor.T / len(factor) + diagonal_shift * np.eye(len(factor)) for factor in factors]
    order = rng.permutation(sum(sizes))
    return block_diag([csr_array(block) for block in blocks], "csr")[order][:, order], np.repeat(
        np.arange(len(sizes)), sizes
    )[order]


@pytest.mark.parametrize(("regularization", "diagonal_shift"), [(0, 0), (0.1, 0), (0.4, 0.2)])
def test_each_component_matches_closed_form(regularization, diagonal_shift):
    matrix, component = make_shuffled_blocks([1, 2, 2, 2, 7, 7, 40, 250, 300], diagonal_shift)
    left, right = factorize_components(matrix, 8, 0, regularization=regularization, diagonal_shift=diagonal_shift)
    for rows in (np.flatnonzero(component == label) for label in range(9)):
        expected = compute_closed_form(matrix[rows][:, rows].toarray(), 8, regularization)
        np.testing.assert_allclose(left[rows] @ right[rows].T, expected, atol=2e-5)
        assert np.linalg.norm(left[rows]) == pytest.approx(np.linalg.norm(right[rows]), rel=1e-3)


def test_full_rank_factorization_is_exact():
    matrix = csr_array(np.triu(make_shuffled_blocks([2, 3, 4])[0].toarray()))
    left, right = factorize_components(matrix, 16, 0)
    np.testing.assert_allclose(left @ right.T, matrix.toarray(), atol=1e-6)


def test_equal_components_are_nearly_orthogonal_at_any_thread_count():
    matrix = block_diag([csr_array(np.ones((2, 2)))] * 1500, "csr")
    with limit_threads(1):
        vectors = factorize_components(matrix, 128, 0)[0]
    with limit_threads(2):
        np.testing.assert_array_equal(factorize_components(matrix, 128, 0)[0], vectors)
    cosines = normalize_rows(vectors[::2]) @ normalize_rows(vectors[1::2]).T
    np.testing.assert_allclose(cosines.diagonal(), 1, atol=1e-5)
    between_components = cosines[np.triu_indices(1500, 1)]
    assert abs(between_components.mean()) < 0.002
    assert abs(between_components).max() < 0.5

import numpy as np
import pytest

from lacunet.core.parallel import limit_threads
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.dense import search_approximate, search_neighbors


def make_unit_blobs(n, dim=24, groups=40, noise=0.8):
    rng = np.random.default_rng(n)
    centroids = rng.standard_normal((groups, dim), np.float32)
    return normalize_rows(centroids[rng.integers(groups, size=n)] + noise * rng.standard_normal((n, dim), np.float32))


@pytest.mark.parametrize(("n", "k"), [(3, 2), (70, 1), (1500, 12)])
def test_exact_search_matches_full_sort(n, k):
    points = make_unit_blobs(n)
    scores = points.astype(float) @ points.T - 3 * np.eye(n)
    result = search_neighbors(points, points, k, exclude=np.arange(n))
    assert result.recall is None
    np.testing.assert_allclose(result.scores, -np.sort(-scores)[:, :k], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(scores, result.rows, 1), result.scores, atol=1e-6)


def test_ties_prefer_lower_rows_and_results_are_padded():
    result = search_neighbors(np.ones((1, 2)), np.ones((4, 2)), 5, exclude=np.array([1]))
    assert result.rows.tolist() == [[0, 2, 3, -1, -1]]
    assert result.scores.tolist() == [[2, 2, 2, -np.inf, -np.inf]]


@pytest.mark.parametrize("noise", [0.8, 100])
def test_ivf_search_reaches_and_reports_target_recall(noise):
    points = make_unit_blobs(5000, noise=noise)
    exclude = np.arange(5000)
    expected = search_neighbors(points, points, 10, exclude=exclude).rows
    result = search_approximate(points, points, 10, exclude, 0, 0.9)
    recall = (expected[:, :, None] == result.rows[:, None]).any(axis=2).mean()
    assert 0.88 <= recall < 1
    assert result.recall == pytest.approx(recall, abs=0.02)
    assert (result.rows != exclude[:, None]).all()


def test_ivf_search_is_identical_at_any_thread_count():
    points = make_unit_blobs(9000)
    with limit_threads(1):
        single_threaded = search_approximate(points[::-1], points, 5, None, 3, 0.9)
    with limit_threads(3):
        multithreaded = search_approximate(points[::-1], points, 5, None, 3, 0.9)
    np.testing.assert_array_equal(single_threaded.rows, multithreaded.rows)
    np.testing.assert_array_equal(single_threaded.rows[:, 0], np.arange(9000)[::-1])

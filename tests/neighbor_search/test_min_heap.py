import numpy as np
import pytest

from lacunet.neighbor_search.min_heap import partition_top_k


@pytest.mark.parametrize("k", [1, 2, 7, 50, 60])
def test_partition_matches_full_sort(k):
    original = np.random.default_rng(k).integers(20, size=50).astype(float)
    items = np.arange(50, dtype=np.int32)
    scores = original.copy()
    size = partition_top_k(items, scores, 50, k)
    np.testing.assert_array_equal(np.sort(scores[:size]), np.sort(original)[-k:])
    np.testing.assert_array_equal(original[items[:size]], scores[:size])
    assert len(set(items[:size])) == size

"""Top-k selection with a binary min-heap, stored as parallel arrays of items and keys."""

import numpy as np

from lacunet.core.jit import kernel


@kernel
def sift_down(items: np.ndarray, keys: np.ndarray, offset: int, size: int, index: int, item: int, key: float) -> None:
    """Replace element `index` of the heap in [offset, offset + size) with `item`, and restore the order below it."""
    child = 2 * index + 1
    while child < size:
        sibling = min(child + 1, size - 1)
        child += int(keys[offset + sibling] < keys[offset + child])  # branchless: the comparison is unpredictable
        if keys[offset + child] >= key:
            break
        items[offset + index] = items[offset + child]
        keys[offset + index] = keys[offset + child]
        index = child
        child = 2 * index + 1
    items[offset + index] = item
    keys[offset + index] = key


@kernel
def partition_top_k(items: np.ndarray, scores: np.ndarray, size: int, k: int) -> int:
    """Move the k highest of the first `size` scores, with their items, to the front, unsorted. Return min(size, k)."""
    if size <= k:
        return size
    for i in range(k // 2 - 1, -1, -1):
        sift_down(items, scores, 0, k, i, items[i], scores[i])
    for i in range(k, size):
        if scores[i] > scores[0]:
            sift_down(items, scores, 0, k, 0, items[i], scores[i])
    return k

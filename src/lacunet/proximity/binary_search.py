"""Binary search in a sorted CSR row, for kernels."""

import numpy as np

from lacunet.core.jit import kernel


@kernel
def bisect_sorted(indices: np.ndarray, start: int, stop: int, target: int) -> int:
    """Return the last offset in [start, stop) at which the sorted `indices` are at most `target`, or else `start`."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * int(indices[start + half] <= target)  # branchless: half of all branches would be mispredicted
        size -= half
    return start

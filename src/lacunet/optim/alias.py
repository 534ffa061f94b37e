"""The alias method (Walker, 1977): after linear setup, a weighted draw costs one random number and one lookup."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.linalg.products import get_csr_arrays

_ENTRIES_PER_CHUNK = 1_000_000
_MAX_THRESHOLD = 2**31 - 1
# The columns of a table. A slot yields its outcome with probability threshold / 2³¹, and otherwise its alias.
_OUTCOME, _ALIAS, _THRESHOLD = range(3)


def build_alias_tables(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return `indptr`, and a table from which `draw_alias` samples a row's columns in proportion to their values."""
    indptr, indices, weights = get_csr_arrays(matrix)
    table = np.empty((matrix.nnz, 3), np.int32)
    row_count = matrix.shape[0]
    chunk_size = max(1, _ENTRIES_PER_CHUNK * row_count // max(1, matrix.nnz))
    run_chunks(lambda start, stop: _fill_tables(indptr, indices, weights, table, start, stop), row_count, chunk_size)
    return indptr, table


def build_alias_table(weights: np.ndarray) -> np.ndarray:
    """Return a table from which `draw_alias(table, 0, len(table), bits)` samples an index by its weight."""
    return build_alias_tables(csr_array(weights[None, :] / weights.max()))[1]


@kernel
def select_slot(start: int, stop: int, bits: np.uint64) -> np.int64:
    """Return the slot in [start, stop) that the upper 32 of `bits` select."""
    return start + np.int64(((bits >> np.uint64(32)) * np.uint64(stop - start)) >> np.uint64(32))


@kernel
def draw_alias(table: np.ndarray, start: int, stop: int, bits: np.uint64) -> np.int32:
    """Turn 64 random bits into a sample from the distribution in table[start:stop]."""
    slot = select_slot(start, stop, bits)
    uses_alias = np.int64(bits & np.uint64(_MAX_THRESHOLD)) > table[slot, _THRESHOLD]
    return table[slot, np.int64(uses_alias)]  # _OUTCOME or _ALIAS; a branch here would be unpredictable


@kernel
def _fill_tables(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, table: np.ndarray, first_row: int, stop_row: int
) -> None:
    for row in range(first_row, stop_row):
        start = indptr[row]
        stop = indptr[row + 1]
        total = 0.0
        for slot in range(start, stop):
            total += weights[slot]
            table[slot, _OUTCOME] = indices[slot]
            table[slot, _ALIAS] = indices[slot]
            table[slot, _THRESHOLD] = _MAX_THRESHOLD
        mean = total / (stop - start)
        # One sweep without work lists: the current large slot is the alias of small slots until its residual weight
        # falls below the mean. Then the next large slot becomes its alias.
        small = start
        large = start - 1
        residual = 0.0
        while large < stop:
            if large < start or residual < mean:
                exhausted = large
                large += 1
                while large < stop and weights[large] < mean:
                    large += 1
                if large == stop:
                    break
                deficit = 0.0
                if exhausted >= start:
                    table[exhausted, _ALIAS] = indices[large]
                    table[exhausted, _THRESHOLD] = residual / mean * _MAX_THRESHOLD
                    deficit = mean - residual
                residual = weights[large] - deficit
                continue
            while small < stop and weights[small] >= mean:
                small += 1
            if small == stop:
                break
            table[small, _ALIAS] = indices[large]
            table[small, _THRESHOLD] = weights[small] / mean * _MAX_THRESHOLD
            residual -= mean - weights[small]
            small += 1

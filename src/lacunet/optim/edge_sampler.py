"""Sampling edges in proportion to their weights."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.random import hash_integers
from lacunet.core.rows import expand_row_indices
from lacunet.optim.alias import build_alias_table, draw_alias


class EdgeSampler:
    """Samples, with replacement, the stored entries of a matrix that has at least one."""

    def __init__(self, weights: csr_array) -> None:
        self._endpoints = np.column_stack([expand_row_indices(weights), weights.indices]).astype(np.int32)
        self._alias_table = build_alias_table(weights.data)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """Return the row and column of each of `count` samples, as an int32 array."""
        return self._endpoints.take(_sample_entries(self._alias_table, count, seed), axis=0)


@kernel
def _sample_entries(alias_table: np.ndarray, count: int, seed: int) -> np.ndarray:
    entries = np.empty(count, np.int64)
    for i in range(count):
        entries[i] = draw_alias(alias_table, 0, len(alias_table), hash_integers(seed, i))
    return entries

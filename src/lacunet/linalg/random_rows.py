"""Counter-based random matrices, whose rows don't depend on how the matrix is partitioned."""

import numpy as np

from lacunet.core.random import hash_integers


def generate_random_rows(keys: np.ndarray, column_count: int, seed: int) -> np.ndarray:
    """Return zero-mean float32 noise in which a row depends only on `seed` and its integer key."""
    words_per_row = -(-column_count // 8)
    words = hash_integers.py_func(seed, keys[:, None] * words_per_row + np.arange(words_per_row))
    return words.view(np.int8)[:, :column_count] + np.float32(0.5)

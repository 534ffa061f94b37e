"""Random vectors that are seeded by node id, so that they don't depend on row order or on the other nodes."""

from hashlib import blake2b

import numpy as np

from lacunet.linalg.random_rows import generate_random_rows

_DIGEST_SIZE = 6  # bytes; `generate_random_rows` multiplies the key by up to 2,048 in 64 bits


def generate_id_noise(ids: np.ndarray, dim: int, seed: int) -> np.ndarray:
    """Return one row of zero-mean float32 noise for each id. As in `NodeLookup.find`, 7 and "7" are the same id."""
    digests = (blake2b(ascii(str(node)).encode(), digest_size=_DIGEST_SIZE).digest() for node in ids)
    return generate_random_rows(np.fromiter(map(int.from_bytes, digests), np.int64, len(ids)), dim, seed)

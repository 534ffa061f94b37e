"""Top-k selection of similarities with random tie-breaking, in one min-heap per query.

Sparse attributes produce many ties. `top_k.TopK` would give them all to the first candidates, which would become hubs.
Here a seeded hash of the pair breaks them, so the result is also independent of the order of the candidates.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from lacunet.core.jit import kernel
from lacunet.core.random import hash_integers
from lacunet.neighbor_search.min_heap import sift_down

QUANTIZATION_LEVELS = 2**20  # similarities on one level are tied, whatever their rounding errors
SIMD_BATCH_SIZE = 64
MAX_ZERO_KEY = 2**32 - 1  # the highest key of a similarity of 0


class SimilarityHeaps(NamedTuple):
    """One heap per row. A key is the quantized similarity followed by 32 bits of hash, or 0 in an empty slot."""

    nodes: np.ndarray
    keys: np.ndarray

    @classmethod
    def allocate(cls, query_count: int, k: int) -> Self:
        """Return empty heaps."""
        return cls(np.zeros((query_count, k), np.int32), np.zeros((query_count, k), np.int64))

    @property
    def levels(self) -> np.ndarray:
        """The similarities, multiplied by `QUANTIZATION_LEVELS` and rounded."""
        return self.keys >> 32

    def select_queries(self, index: slice | np.ndarray) -> Self:
        """Return the heaps of some queries. With a slice, they share this object's memory."""
        return type(self)(self.nodes[index], self.keys[index])


@kernel
def push_candidates(
    heap_nodes: np.ndarray,
    heap_keys: np.ndarray,
    k: int,
    heap: int,
    query: int,
    candidates: np.ndarray,
    scores: np.ndarray,
    seed: int,
) -> None:
    """Push `candidates`, padded to a multiple of `SIMD_BATCH_SIZE`, to heap number `heap` of the flattened arrays."""
    root = heap * k
    threshold = compute_threshold(heap_keys[root])
    for start in range(0, len(scores), SIMD_BATCH_SIZE):
        any_above = np.int32(0)
        for j in range(SIMD_BATCH_SIZE):
            any_above |= np.int32(scores[np.uint64(start + j)] >= threshold)
        if not any_above:
            continue
        # All 64 keys at once: with few distinct rows most candidates tie, and only the hash rejects them.
        min_key = max(heap_keys[root], MAX_ZERO_KEY)
        accepted_bits = np.int64(0)
        for j in range(SIMD_BATCH_SIZE):
            unsigned = np.uint64(start + j)
            accepted_bits |= np.int64(_compute_key(query, candidates[unsigned], scores[unsigned], seed) > min_key) << j
        while accepted_bits:
            index = start + _count_trailing_zeros(accepted_bits)
            accepted_bits &= accepted_bits - 1
            key = _compute_key(query, candidates[index], scores[index], seed)
            if candidates[index] != query and key > heap_keys[root]:
                sift_down(heap_nodes, heap_keys, root, k, 0, candidates[index], key)
        threshold = compute_threshold(heap_keys[root])


@kernel
def push_query(
    heap_nodes: np.ndarray,
    heap_keys: np.ndarray,
    k: int,
    heaps: np.ndarray,
    query: int,
    candidates: np.ndarray,
    min_keys: np.ndarray,
    thresholds: np.ndarray,
    scores: np.ndarray,
    seed: int,
) -> None:
    """Push `query` to the `heaps` of `candidates`. `min_keys` and `thresholds` cache the roots of those heaps."""
    for start in range(0, len(scores), SIMD_BATCH_SIZE):
        any_above = np.int32(0)
        for j in range(SIMD_BATCH_SIZE):
            any_above |= np.int32(scores[np.uint64(start + j)] >= thresholds[np.uint64(start + j)])
        if not any_above:
            continue
        accepted_bits = np.int64(0)
        for j in range(SIMD_BATCH_SIZE):
            unsigned = np.uint64(start + j)
            is_accepted = _compute_key(candidates[unsigned], query, scores[unsigned], seed) > min_keys[unsigned]
            accepted_bits |= np.int64(is_accepted) << j
        while accepted_bits:
            index = start + _count_trailing_zeros(accepted_bits)
            accepted_bits &= accepted_bits - 1
            root = heaps[index] * k
            key = _compute_key(candidates[index], query, scores[index], seed)
            sift_down(heap_nodes, heap_keys, root, k, 0, query, key)
            min_keys[index] = max(heap_keys[root], MAX_ZERO_KEY)
            thresholds[index] = compute_threshold(heap_keys[root])


@kernel
def compute_threshold(key: int) -> np.float32:
    """Return a similarity below which no candidate has a key above `key`."""
    return np.float32(max(0.25, (key >> 32) - 1) / QUANTIZATION_LEVELS)


@kernel
def _compute_key(query: int, candidate: int, similarity: float, seed: int) -> np.int64:
    level = np.int64(np.int32(similarity * np.float32(QUANTIZATION_LEVELS) + np.float32(0.5)))
    return level << 32 | np.int64(hash_integers(seed, query << 32 | candidate) >> np.uint64(32))


def _define_trailing_zero_count(typing_context: object, bits: types.Integer) -> tuple[Signature, object]:
    def emit_code(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: tuple[ir.Value, ...]
    ) -> ir.Value:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return bits(bits), emit_code


_count_trailing_zeros = cast(Callable[[np.int64], int], intrinsic(_define_trailing_zero_count))

"""Exact maximum inner product search, with streaming top-k selection over blocks of scores.

Results are kept by insertion sort, not in a `min_heap`: callers need them sorted, with ties in the order of arrival,
which a heap does not preserve. Insertions are rare, so the threshold test dominates the cost.
"""

from typing import NamedTuple, Self

import numpy as np

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks

_QUERIES_PER_BLOCK = 256
_CANDIDATES_PER_BLOCK = 1024  # a block of scores stays in the L2 cache
_PRODUCTS_PER_CHUNK = 5_000_000_000
_SIMD_BATCH_SIZE = 64


class TopK(NamedTuple):
    """The k best candidates so far of each query, best first. A tie goes to the candidate that was scored first.

    Attributes:
        rows: The candidates' rows, padded with −1.
        scores: Their dot products, padded with −inf.
        excluded_rows: For each query, a row that is never selected, or −1.
    """

    rows: np.ndarray
    scores: np.ndarray
    excluded_rows: np.ndarray

    @classmethod
    def allocate(cls, query_count: int, k: int, exclude: np.ndarray | None = None) -> Self:
        """Return empty results."""
        excluded_rows = np.full(query_count, -1, np.int32) if exclude is None else exclude.astype(np.int32)
        return cls(
            np.full((query_count, k), -1, np.int32), np.full((query_count, k), -np.inf, np.float32), excluded_rows
        )

    def select_queries(self, index: slice | np.ndarray) -> Self:
        """Return the results of some queries. With a slice, they share this object's memory."""
        return type(self)(self.rows[index], self.scores[index], self.excluded_rows[index])

    def score_candidates(
        self, queries: np.ndarray, query_indices: np.ndarray, candidates: np.ndarray, candidate_rows: np.ndarray
    ) -> None:
        """Update the results at `query_indices` with `candidates`. This is thread-safe for disjoint queries."""
        query_indices = query_indices.astype(np.int32, copy=False)
        candidate_rows = candidate_rows.astype(np.int32, copy=False)
        for query_start in range(0, len(queries), _QUERIES_PER_BLOCK):
            query_block = slice(query_start, query_start + _QUERIES_PER_BLOCK)
            for candidate_start in range(0, len(candidates), _CANDIDATES_PER_BLOCK):
                candidate_block = slice(candidate_start, candidate_start + _CANDIDATES_PER_BLOCK)
                scores = queries[query_block] @ candidates[candidate_block].T
                _insert_scores(scores, query_indices[query_block], candidate_rows[candidate_block], *self)


def search_exact(
    queries: np.ndarray, candidates: np.ndarray, k: int, exclude: np.ndarray | None = None, title: str | None = None
) -> TopK:
    """Score every pair of rows of two float32 matrices. Query i never gets the candidate exclude[i]."""
    results = TopK.allocate(len(queries), k, exclude)
    candidate_rows = np.arange(len(candidates), dtype=np.int32)

    def search_chunk(start: int, stop: int) -> None:
        results.score_candidates(queries[start:stop], np.arange(start, stop), candidates, candidate_rows)

    if k:
        chunk_size = int(np.clip(_PRODUCTS_PER_CHUNK // max(1, candidates.size), 64, 4 * _QUERIES_PER_BLOCK))
        run_chunks(search_chunk, len(queries), chunk_size, title)
    return results


@kernel
def _insert_scores(
    scores: np.ndarray,
    query_indices: np.ndarray,
    candidate_rows: np.ndarray,
    best_rows: np.ndarray,
    best_scores: np.ndarray,
    excluded_rows: np.ndarray,
) -> None:
    last = best_rows.shape[1] - 1
    for i in range(len(query_indices)):
        query = query_indices[i]
        for start in range(0, len(candidate_rows), _SIMD_BATCH_SIZE):
            # Nearly every batch is below the threshold, which this branchless count detects with SIMD instructions.
            batch_size = min(_SIMD_BATCH_SIZE, len(candidate_rows) - start)
            threshold = best_scores[query, last]
            above_count = np.int32(0)
            for j in range(batch_size):
                above_count = np.int32(above_count + (scores[i, np.uint64(start + j)] > threshold))
            if above_count == 0:
                continue
            for j in range(start, start + batch_size):
                score = scores[i, j]
                if score > best_scores[query, last] and candidate_rows[j] != excluded_rows[query]:
                    rank = last
                    while rank > 0 and score > best_scores[query, rank - 1]:
                        best_scores[query, rank] = best_scores[query, rank - 1]
                        best_rows[query, rank] = best_rows[query, rank - 1]
                        rank -= 1
                    best_scores[query, rank] = score
                    best_rows[query, rank] = candidate_rows[j]

"""Nearest neighbors of dense vectors by dot product: exact up to a few seconds of work, and by IVF beyond that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lacunet.neighbor_search.ivf import MIN_PROBE_COUNT, Probe, TuningSample, group_rows, search_ivf
from lacunet.neighbor_search.kmeans import assign_centroids, fit_coarse_centroids
from lacunet.neighbor_search.top_k import TopK, search_exact

_MAX_EXACT_PAIRS = 4_000_000_000
_MIN_INDEXED_ROWS = 10_000
_MAX_SCANNED_PAIRS = 30_000_000_000  # vectors without cluster structure would need every list
_PAIRS_PER_CHUNK = 40_000_000
_SAMPLE_SIZE = 500
_TITLE = "Finding neighbors"


class SearchResult(NamedTuple):
    """Each query's best candidates, best first.

    Attributes:
        rows: The candidates' rows, padded with −1 if there are fewer than k.
        scores: Their dot products, padded with −inf.
        recall: The recall on a sample of queries, or None if the search was exact.
    """

    rows: np.ndarray
    scores: np.ndarray
    recall: float | None


def search_neighbors(
    queries: np.ndarray,
    candidates: np.ndarray,
    k: int,
    *,
    exclude: np.ndarray | None = None,
    seed: int = 0,
    exact: bool = False,
    recall: float = 0.95,
) -> SearchResult:
    """Return the k candidates with the largest dot product for each query. For unit rows, that is the cosine.

    Args:
        queries: One vector per row.
        candidates: One vector per row.
        k: The number of neighbors.
        exclude: For each query, a candidate to omit, such as the query itself, or −1.
        seed: The random seed of an approximate search.
        exact: Score every pair, however many there are.
        recall: The target recall of an approximate search.
    """
    queries = np.ascontiguousarray(queries, np.float32)
    candidates = np.ascontiguousarray(candidates, np.float32)
    has_few_pairs = len(queries) * len(candidates) <= _MAX_EXACT_PAIRS
    if exact or not k or has_few_pairs or min(len(queries), len(candidates)) < _MIN_INDEXED_ROWS:
        results = search_exact(queries, candidates, k, exclude, _TITLE)
        return SearchResult(results.rows, results.scores, None)
    return search_approximate(queries, candidates, k, exclude, seed, recall)


def search_approximate(
    queries: np.ndarray, candidates: np.ndarray, k: int, exclude: np.ndarray | None, seed: int, target_recall: float
) -> SearchResult:
    """Search an IVF index of the candidates, probing as many lists as `target_recall` requires."""
    index = _DenseIndex(queries, candidates, seed)

    def tune_probe_count(sample: TuningSample[TopK]) -> int:
        # A true neighbor is found exactly if its list is probed, so no trial searches are needed.
        required_counts = np.take_along_axis(sample.list_ranks, index.labels[sample.ground_truth.rows], axis=1) + 1
        required_count = np.quantile(required_counts, target_recall, method="higher")
        max_count = np.searchsorted(sample.scanned_counts, _MAX_SCANNED_PAIRS / len(queries))
        return int(np.clip(min(required_count, max_count), MIN_PROBE_COUNT, len(index.lists)))

    search = search_ivf(index, _DenseScorer(queries, candidates, k, exclude), tune_probe_count, _SAMPLE_SIZE, seed)
    assert search is not None  # tune_probe_count always returns a count
    return SearchResult(search.results.rows, search.results.scores, search.recall)


class _DenseIndex:
    """The `InvertedIndex` of dense vectors. labels[i] is the list of candidate i."""

    def __init__(self, queries: np.ndarray, candidates: np.ndarray, seed: int) -> None:
        self._queries = queries
        self._centroids = fit_coarse_centroids(candidates, int(1.5 * len(candidates) ** 0.5), seed)
        self.labels = assign_centroids(candidates, self._centroids, "Indexing vectors")
        self.lists = group_rows(np.arange(len(candidates)), self.labels, len(self._centroids))
        self._query_labels = self.labels if queries is candidates else assign_centroids(queries, self._centroids)

    def order_queries(self) -> np.ndarray:
        return np.argsort(self._query_labels, kind="stable")

    def sort_lists(self, queries: np.ndarray) -> np.ndarray:
        return np.argsort(-(self._queries[queries] @ self._centroids.T), axis=1, kind="stable")

    def plan_probes(self, queries: np.ndarray, probe_count: int) -> Iterator[Probe]:
        probed_lists = search_exact(self._queries[queries], self._centroids, probe_count).rows
        for label in dict.fromkeys(probed_lists.T.ravel().tolist()):
            yield self.lists[label], np.flatnonzero(probed_lists == label) // probe_count


@dataclass(frozen=True)
class _DenseScorer:
    """The `Scorer` of dense vectors, by BLAS matrix products."""

    query_vectors: np.ndarray
    candidate_vectors: np.ndarray
    k: int
    exclude: np.ndarray | None
    title: str = _TITLE

    def allocate_results(self, queries: np.ndarray) -> TopK:
        return TopK.allocate(len(queries), self.k, self._select_exclusions(queries))

    def create_scanner(self, queries: np.ndarray, results: TopK) -> Callable[[np.ndarray, np.ndarray], None]:
        vectors = self.query_vectors[queries]

        def scan_list(list_rows: np.ndarray, offsets: np.ndarray) -> None:
            results.score_candidates(vectors[offsets], offsets, self.candidate_vectors[list_rows], list_rows)

        return scan_list

    def get_chunk_size(self, query_count: int, scanned_count: float) -> int:
        return int(np.clip(_PAIRS_PER_CHUNK // scanned_count, 256, 4096))

    def search_exhaustively(self, queries: np.ndarray) -> TopK:
        return search_exact(
            self.query_vectors[queries], self.candidate_vectors, self.k, self._select_exclusions(queries)
        )

    def measure_recall(self, results: TopK, ground_truth: TopK) -> float:
        return float((results.scores >= ground_truth.scores[:, -1:] - 1e-6).mean())

    def _select_exclusions(self, queries: np.ndarray) -> np.ndarray | None:
        return None if self.exclude is None else self.exclude[queries]

"""Approximate search in an inverted file (IVF) index, for any scoring function.

The candidates are partitioned by k-means into inverted lists, and a query scans only the lists with the nearest
centroids (Jégou, Douze and Schmid, "Product Quantization for Nearest Neighbor Search", 2011). The number of probed
lists is tuned to a target recall on a sample of queries. dense.py and sparse.py provide the scorers.
"""

from collections.abc import Callable, Iterable
from threading import Event
from typing import NamedTuple, Protocol, Self

import numpy as np

from lacunet.core.parallel import run_chunks
from lacunet.core.random import create_rng

MIN_PROBE_COUNT = 4  # with fewer, a large group of equal rows would be disconnected in the neighbor graph

# The rows of one inverted list, and the offsets of the queries that probe it.
type Probe = tuple[np.ndarray, np.ndarray]


class QueryResults(Protocol):
    """The best candidates so far of some queries."""

    def select_queries(self, index: slice | np.ndarray) -> Self:
        """Return the results of some queries. With a slice, they share this object's memory."""


class Scorer[Results: QueryResults](Protocol):
    """Scores queries against candidates. Both are identified by their row indices."""

    @property
    def title(self) -> str:
        """The progress title of a search."""

    def allocate_results(self, queries: np.ndarray) -> Results:
        """Return empty results."""

    def create_scanner(self, queries: np.ndarray, results: Results) -> Callable[[np.ndarray, np.ndarray], None]:
        """Return a function, for one thread, that scans a `Probe` and updates `results`."""

    def get_chunk_size(self, query_count: int, scanned_count: float) -> int:
        """Return the number of queries per task, if each query scans about `scanned_count` candidates."""

    def search_exhaustively(self, queries: np.ndarray) -> Results:
        """Return the exact results."""

    def measure_recall(self, results: Results, ground_truth: Results) -> float:
        """Return the fraction of `ground_truth` that `results` contain."""


class TuningSample[Results](NamedTuple):
    """The queries on which the probe count is tuned.

    Attributes:
        queries: Their row indices.
        ground_truth: Their exact results.
        list_ranks: The rank of each inverted list for each query; 0 is the nearest.
        scanned_counts: Element i is the mean number of candidates in a query's i + 1 nearest lists.
    """

    queries: np.ndarray
    ground_truth: Results
    list_ranks: np.ndarray
    scanned_counts: np.ndarray


class InvertedIndex(Protocol):
    """The inverted lists, and the coarse quantizer that maps queries to them."""

    @property
    def lists(self) -> list[np.ndarray]:
        """The candidate rows in each list."""

    def order_queries(self) -> np.ndarray:
        """Return all queries, grouped by their nearest list. Adjacent queries then probe mostly the same lists."""

    def sort_lists(self, queries: np.ndarray) -> np.ndarray:
        """Return the indices of all lists for each query, nearest first."""

    def plan_probes(self, queries: np.ndarray, probe_count: int) -> Iterable[Probe]:
        """Yield the probes of these queries, near lists first, so that later ones seldom change the results."""


class ApproximateResults[Results](NamedTuple):
    """The results of all queries, their recall on the sample, and the mean number of candidates that one scanned."""

    results: Results
    recall: float
    scanned_count: float


def search_ivf[Results: QueryResults](
    index: InvertedIndex,
    scorer: Scorer[Results],
    tune_probe_count: Callable[[TuningSample[Results]], int | None],
    sample_size: int,
    seed: int,
) -> ApproximateResults[Results] | None:
    """Search for all queries. Return None if `tune_probe_count` does, which means that an exact search is cheaper."""
    ordered_queries = index.order_queries()
    sampled_queries = create_rng(seed, "recall").permutation(len(ordered_queries))[:sample_size]
    ground_truth = scorer.search_exhaustively(sampled_queries)
    list_order = index.sort_lists(sampled_queries)
    scanned_counts = np.array([len(rows) for rows in index.lists])[list_order].mean(axis=0).cumsum()
    sample = TuningSample(sampled_queries, ground_truth, np.argsort(list_order, axis=1), scanned_counts)
    probe_count = tune_probe_count(sample)
    if probe_count is None:
        return None
    scanned_count = float(scanned_counts[probe_count - 1])
    results = scan_lists(scorer, ordered_queries, lambda chunk: index.plan_probes(chunk, probe_count), scanned_count)
    results = results.select_queries(np.argsort(ordered_queries))
    recall = scorer.measure_recall(results.select_queries(sampled_queries), ground_truth)
    return ApproximateResults(results, recall, scanned_count)


def scan_lists[Results: QueryResults](
    scorer: Scorer[Results],
    queries: np.ndarray,
    plan_probes: Callable[[np.ndarray], Iterable[Probe]],
    scanned_count: float,
) -> Results:
    """Scan the probes that `plan_probes` yields for each chunk of `queries`, on the thread pool."""
    results = scorer.allocate_results(queries)
    cancelled = Event()

    def scan_chunk(start: int, stop: int) -> None:
        scan_list = scorer.create_scanner(queries[start:stop], results.select_queries(slice(start, stop)))
        for list_rows, query_offsets in plan_probes(queries[start:stop]):
            if cancelled.is_set():  # a chunk may take seconds, which Ctrl-C must not wait for
                return
            scan_list(list_rows, query_offsets)

    try:
        run_chunks(scan_chunk, len(queries), scorer.get_chunk_size(len(queries), scanned_count), scorer.title)
    finally:
        cancelled.set()
    return results


def group_rows(rows: np.ndarray, labels: np.ndarray, group_count: int) -> list[np.ndarray]:
    """Split `rows` into one array per label, preserving their order."""
    boundaries = np.cumsum(np.bincount(labels, minlength=group_count))[:-1]
    return np.split(rows[np.argsort(labels, kind="stable")], boundaries)

"""The k-nearest-neighbor graph of sparse attribute rows: equations 2 and 3 of the ABRW paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.parallel import map_ordered
from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed
from lacunet.core.rows import normalize_rows, replace_data
from lacunet.neighbor_search.ivf import MIN_PROBE_COUNT, TuningSample, scan_lists, search_ivf
from lacunet.neighbor_search.similarity_heaps import QUANTIZATION_LEVELS, SimilarityHeaps
from lacunet.neighbor_search.sparse_index import SparseIndex
from lacunet.neighbor_search.sparse_scan import SparseRows, SparseScanner

_TARGET_RECALL = 0.93  # on a sample, whose standard error of under 0.01 leaves the true recall above 0.9
_SAMPLE_SIZE = 1024
_MAX_UNINDEXED_COST = 4e9  # nanoseconds
_SYMMETRIC_COST_FACTOR = 0.65  # the relative cost when each score serves both of its nodes
_MAX_QUERIES_PER_CHUNK = 8192
_TITLE = "Finding similar nodes"


def build_similarity_graph(
    attributes: csr_array,
    k: int,
    seed: int,
    similarity: str = "cosine",
    search: str = "auto",
    on_diagnostic: Callable[[Diagnostic], object] = lambda diagnostic: None,
) -> csr_array:
    """Return the similarity of each node to its k nearest neighbors, omitting similarities of zero or less.

    Args:
        attributes: One row per node.
        k: The number of neighbors.
        seed: The random seed. Ties at rank k are broken by a hash of the pair, so that no node becomes a hub.
        similarity: "cosine", or "jaccard" for the sets of positive attributes.
        search: "exact", "approximate" for an IVF search, whose values are still exact, or "auto" for the cheaper.
        on_diagnostic: Receives the recall of an approximate search.
    """
    shape = (attributes.shape[0], attributes.shape[0])
    is_jaccard = similarity == "jaccard"
    if is_jaccard:
        matrix = replace_data(attributes, (attributes.data > 0).astype(np.float32))
    else:
        matrix = normalize_rows(attributes)
    rows = SparseRows.from_matrix(matrix, is_jaccard, derive_seed(seed, "ties"))
    row_count = len(rows.nodes)
    if row_count < 2:
        return csr_array(shape)
    k = min(k, row_count - 1)
    list_cost = rows.estimate_scan_cost(rows.max_list_size)
    exact_query_cost = _SYMMETRIC_COST_FACTOR * list_cost * row_count / rows.max_list_size
    heaps = None
    if search == "approximate":
        heaps = _search_approximate(rows, k, np.inf, on_diagnostic)
    elif search == "auto" and exact_query_cost * row_count > _MAX_UNINDEXED_COST:
        heaps = _search_approximate(rows, k, exact_query_cost, on_diagnostic)
    if heaps is None:
        heaps = _search_all_pairs(rows, k)
    is_occupied = heaps.keys > 0
    sources = np.repeat(rows.nodes, is_occupied.sum(axis=1))
    return csr_array((heaps.levels[is_occupied] / QUANTIZATION_LEVELS, (sources, heaps.nodes[is_occupied])), shape)


@dataclass(frozen=True)
class _SparseScorer:
    """The `Scorer` of sparse rows against each other."""

    rows: SparseRows
    k: int
    title: str = _TITLE

    def allocate_results(self, queries: np.ndarray) -> SimilarityHeaps:
        return SimilarityHeaps.allocate(len(queries), self.k)

    def create_scanner(self, queries: np.ndarray, results: SimilarityHeaps) -> Callable[[np.ndarray, np.ndarray], None]:
        return SparseScanner(self.rows, queries, results).scan_list

    def get_chunk_size(self, query_count: int, scanned_count: float) -> int:
        return int(np.clip(query_count // 24, 512, _MAX_QUERIES_PER_CHUNK))

    def search_exhaustively(self, queries: np.ndarray) -> SimilarityHeaps:
        row_count = len(self.rows.nodes)
        blocks = _split_range(row_count, self.rows.max_list_size)
        return scan_lists(self, queries, lambda chunk: zip(blocks, repeat(np.arange(len(chunk)))), row_count)

    def measure_recall(self, results: SimilarityHeaps, ground_truth: SimilarityHeaps) -> float:
        is_neighbor = ground_truth.keys > 0
        if not is_neighbor.any():
            return 1.0
        min_levels = np.where(is_neighbor, ground_truth.levels, 2 * QUANTIZATION_LEVELS).min(axis=1, keepdims=True)

        def count_matches(levels: np.ndarray) -> np.ndarray:
            # A node that ties with the last true neighbor may replace it, but not a more similar one.
            is_above = levels > min_levels + 1
            is_tied = (abs(levels - min_levels) <= 1) & (levels > 0)
            return np.array([is_above.sum(axis=1), is_tied.sum(axis=1)])

        hit_count = np.minimum(count_matches(results.levels), count_matches(ground_truth.levels)).sum()
        return float(hit_count / is_neighbor.sum())


def _search_all_pairs(rows: SparseRows, k: int) -> SimilarityHeaps:
    """Score each pair of blocks once, on a round-robin schedule in which no two threads use the same block."""
    row_count = len(rows.nodes)
    queries = np.arange(row_count)
    heaps = SimilarityHeaps.allocate(row_count, k)
    block_size = int(np.clip(row_count // 16, min(512, rows.max_list_size), rows.max_list_size))
    blocks = _split_range(row_count, block_size)

    def scan_pair(pair: tuple[int, int]) -> None:
        first, second = pair
        SparseScanner(rows, queries, heaps).scan_list(blocks[first], blocks[second], symmetric=first != second)

    with track_stage(_TITLE, len(blocks)) as advance:
        for round_index in range(len(blocks)):
            pairs = [(block, (round_index - block) % len(blocks)) for block in range(len(blocks))]
            list(map_ordered(scan_pair, [(first, second) for first, second in pairs if first <= second]))
            advance(1)
    return heaps


def _search_approximate(
    rows: SparseRows, k: int, max_query_cost: float, on_diagnostic: Callable[[Diagnostic], object]
) -> SimilarityHeaps | None:
    """Search an IVF index, or return None if the target recall costs more than `max_query_cost` per query."""
    index = SparseIndex(rows)
    scorer = _SparseScorer(rows, k)
    search = search_ivf(
        index, scorer, partial(_tune_probe_count, index, scorer, max_query_cost), _SAMPLE_SIZE, rows.seed
    )
    if search is None:
        return None
    on_diagnostic(
        Diagnostic(
            "approximate_search",
            "The approximate search for similar nodes scanned {scanned_fraction:.1%} of all nodes, with a recall of "
            "{recall:.1%} on a sample. {option} scans them all.",
            scanned_fraction=min(1, search.scanned_count / len(rows.nodes)),
            recall=search.recall,
            option=Option("search", "exact", flag="--set search=exact"),
        )
    )
    return search.results


def _tune_probe_count(
    index: SparseIndex, scorer: _SparseScorer, max_query_cost: float, sample: TuningSample[SimilarityHeaps]
) -> int | None:
    """Probe 25% more lists at a time until the sample reaches the target recall.

    Unlike for dense vectors, the lists of the true neighbors would overestimate the count: any tied node will do.
    """
    heaps = scorer.allocate_results(sample.queries)
    scan_list = scorer.create_scanner(sample.queries, heaps)
    ranks_by_list = sample.list_ranks.T.copy()
    probe_count = 0
    while probe_count < len(index.lists):
        previous_count = probe_count
        probe_count = min(len(index.lists), max(MIN_PROBE_COUNT, -(-probe_count * 5 // 4)))
        mean_list_size = float(sample.scanned_counts[probe_count - 1]) / probe_count
        if probe_count * scorer.rows.estimate_scan_cost(mean_list_size) > max_query_cost:
            return None
        for list_rows, ranks in zip(index.lists, ranks_by_list, strict=True):
            scan_list(list_rows, np.flatnonzero((previous_count <= ranks) & (ranks < probe_count)))
        if scorer.measure_recall(heaps, sample.ground_truth) >= _TARGET_RECALL:
            break
    return probe_count


def _split_range(count: int, block_size: int) -> list[np.ndarray]:
    return np.split(np.arange(count), range(block_size, count, block_size))

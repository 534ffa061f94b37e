"""The expected Jaccard similarity of all pairs with a common neighbor, by enumerating two-hop paths u → w ← v."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.jit import kernel
from lacunet.core.memory import require_memory
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import replace_data
from lacunet.proximity.jaccard_formulas import (
    EdgeArrays,
    NodeTables,
    compute_similarities,
    compute_taylor_terms,
    evaluate_taylor,
    extract_edge_arrays,
)

_PATHS_PER_CHUNK = 2**22
_LISTED_FLAG = 2**31

type _CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def compute_all_pairs(
    probabilities: csr_array, transposed: csr_array, tables: NodeTables, diagonal: np.ndarray
) -> csr_array:
    """Return the similarity matrix. Raise `TooLargeError` before allocating one that does not fit in memory."""
    outgoing = extract_edge_arrays(probabilities)
    incoming = extract_edge_arrays(transposed)
    paths_per_edge = replace_data(probabilities, np.diff(transposed.indptr)[probabilities.indices].astype(np.int64))
    path_counts = paths_per_edge.sum(axis=1)
    # A lower bound rejects a star graph immediately; the exact count may take seconds.
    _require_pair_memory(paths_per_edge.max(axis=1).sum() if probabilities.nnz else 0)
    indptr = np.zeros(probabilities.shape[0] + 1, np.int64)
    count_pairs = partial(_count_pairs, outgoing, incoming, indptr[1:])
    run_balanced_chunks(count_pairs, path_counts, 4 * _PATHS_PER_CHUNK, "Counting pairs")
    np.cumsum(indptr, out=indptr)
    pair_count = indptr[-1]
    _require_pair_memory(pair_count)

    indices = np.empty(pair_count, np.int32)
    data = np.empty(pair_count)
    fill_rows = partial(_fill_exact_rows, path_counts) if len(tables.points) else _fill_taylor_rows
    fill_rows = partial(fill_rows, outgoing, incoming, tables, diagonal, (indptr, indices, data))
    run_balanced_chunks(fill_rows, path_counts, _PATHS_PER_CHUNK, "Expected Jaccard")
    return csr_array((data, indices, indptr.astype(np.int32) if pair_count < 2**31 else indptr), probabilities.shape)


def _require_pair_memory(pair_count: int) -> None:
    task = f"Expected Jaccard for {pair_count:,} or more pairs with a common neighbor"
    option = Option("top", 100, flag="--set top=100")
    remedy = Diagnostic("limit_top", "Keep only each row's largest entries, with {option}.", option=option)
    require_memory(12.0 * pair_count, task, remedy)


@kernel
def _count_pairs(outgoing: EdgeArrays, incoming: EdgeArrays, row_sizes: np.ndarray, start: int, stop: int) -> None:
    last_visitor = np.full(len(row_sizes), -1, np.int32)
    for u in range(start, stop):
        size = 0
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            w = outgoing.indices[entry]
            # Here and below, unsigned indices skip Numba's wraparound check.
            for v in incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]].view(np.uint32):
                size += int(last_visitor[v] != u)
                last_visitor[v] = u
        row_sizes[u] = size


@kernel
def _fill_taylor_rows(
    outgoing: EdgeArrays,
    incoming: EdgeArrays,
    tables: NodeTables,
    diagonal: np.ndarray,
    result: _CsrArrays,
    start: int,
    stop: int,
) -> None:
    """Accumulate the moments of every pair in a row along the row's paths."""
    indptr, indices, data = result
    means = tables.degree_means
    variances = tables.degree_variances
    sums = np.zeros((len(diagonal), 4))  # three terms, padded for alignment
    row_probabilities = np.zeros(len(diagonal))
    is_reached = np.zeros(len(diagonal), np.uint32)
    for u in range(start, stop):
        candidates = indices[indptr[u] : indptr[u + 1]]
        similarities = data[indptr[u] :]
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            w = outgoing.indices[entry]
            p_uw = outgoing.probabilities[entry]
            row_probabilities[w] = 0 if tables.directed else p_uw
            sources = incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]].view(np.uint32)
            source_probabilities = incoming.probabilities[incoming.indptr[w] :]
            for i in range(len(sources)):
                v = sources[i]
                terms = compute_taylor_terms(p_uw, source_probabilities[i])
                sums[v, 0] += terms[0]
                sums[v, 1] += terms[1]
                sums[v, 2] += terms[2]
                is_reached[v] = 1
        _list_reached_nodes(outgoing, incoming, u, is_reached, candidates)
        for i in range(len(candidates)):
            v = np.uint32(candidates[i])
            similarity = evaluate_taylor(
                means[u] + means[v],
                variances[u] + variances[v],
                row_probabilities[v],
                sums[v, 0],
                sums[v, 1],
                sums[v, 2],
            )
            similarities[i] = diagonal[u] if v == u else similarity
            sums[v, 0] = 0
            sums[v, 1] = 0
            sums[v, 2] = 0
            is_reached[v] = 0
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            row_probabilities[outgoing.indices[entry]] = 0


@kernel
def _fill_exact_rows(
    path_counts: np.ndarray,
    outgoing: EdgeArrays,
    incoming: EdgeArrays,
    tables: NodeTables,
    diagonal: np.ndarray,
    result: _CsrArrays,
    start: int,
    stop: int,
) -> None:
    """Group each row's paths by v with a counting sort, which lists the common neighbors of every pair in the row."""
    indptr, indices, data = result
    cursors = np.zeros(len(diagonal), np.uint32)  # first the number of paths to each v, then its write offset
    row_probabilities = np.zeros(len(diagonal))
    stop_offsets = np.empty(len(diagonal), np.int64)
    for u in range(start, stop):
        candidates = indices[indptr[u] : indptr[u + 1]]
        similarities = data[indptr[u] :]
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            w = outgoing.indices[entry]
            row_probabilities[w] = outgoing.probabilities[entry]
            for v in incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]].view(np.uint32):
                cursors[v] += 1
        _list_reached_nodes(outgoing, incoming, u, cursors, candidates)
        next_offset = 0
        for i in range(len(candidates)):
            stop_offsets[i] = next_offset + cursors[candidates[i]]
            cursors[candidates[i]] = next_offset
            next_offset = stop_offsets[i]
        common_probabilities = np.empty((path_counts[u], 2))
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            w = outgoing.indices[entry]
            p_uw = outgoing.probabilities[entry]
            sources = incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]].view(np.uint32)
            source_probabilities = incoming.probabilities[incoming.indptr[w] :]
            for i in range(len(sources)):
                source = sources[i]
                offset = cursors[source]
                common_probabilities[offset, 0] = p_uw
                common_probabilities[offset, 1] = source_probabilities[i]
                cursors[source] = offset + 1
        compute_similarities(tables, u, candidates, stop_offsets, common_probabilities, row_probabilities, similarities)
        for i in range(len(candidates)):
            cursors[candidates[i]] = 0
            if candidates[i] == u:
                similarities[i] = diagonal[u]
        for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
            row_probabilities[outgoing.indices[entry]] = 0


@kernel
def _list_reached_nodes(
    outgoing: EdgeArrays, incoming: EdgeArrays, u: int, counts: np.ndarray, candidates: np.ndarray
) -> None:
    """Fill `candidates` with the sorted endpoints of u's paths, which are the nodes with positive `counts`."""
    size = 0
    if 64 * len(candidates) > len(counts):  # a scan of all nodes is then faster than sorting
        node = 0
        while size < len(candidates):
            candidates[size] = node
            size += int(counts[node] > 0)  # branchless append
            node += 1
        return
    for entry in range(outgoing.indptr[u], outgoing.indptr[u + 1]):
        w = outgoing.indices[entry]
        for v in incoming.indices[incoming.indptr[w] : incoming.indptr[w + 1]]:
            if counts[v] < _LISTED_FLAG:
                counts[v] += _LISTED_FLAG
                candidates[size] = v
                size += 1
    for v in candidates:
        counts[v] -= _LISTED_FLAG
    candidates.sort()

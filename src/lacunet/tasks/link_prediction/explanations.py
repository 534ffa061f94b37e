"""The `reasons` column: the common neighbors and shared attribute values of each pair, as text.

The phrases are result values that programs match, so they keep their released spelling.

A column of phrases is a NumPy array of Python strings, with "" for no phrase. Each Polars call has a fixed cost, which
would dominate the latency of a small query.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.edges import are_linked, find_entries
from lacunet.core.graph import Graph
from lacunet.core.lookup import format_nodes
from lacunet.core.parallel import run_balanced_chunks
from lacunet.core.rows import expand_row_indices, normalize_rows
from lacunet.preprocessing.column_encoders import CategoryEncoder, QuantileEncoder
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.paths import PATH_INDICES, PathCounter

_MAX_LISTED_VALUES = 3
_MAX_LISTED_COLUMNS = 4
_MIN_NUMERIC_SIMILARITY = 0.85
_MIN_FEATURE_COSINE = 0.15
_ENTRIES_PER_CHUNK = 2_000_000


def explain_pairs(graph: Graph, attributes: NodeAttributes, paths: PathCounter, pairs: np.ndarray) -> pl.Series:
    """List each pair's common neighbors by ascending degree, and its shared values in the homophilous columns."""
    costs = (paths.neighbor_counts + np.diff(attributes.encoded.matrix.indptr))[pairs].sum(axis=1) + 20

    def explain_chunk(start: int, stop: int) -> pl.Series:
        chunk = pairs[start:stop]
        phrases = []
        if graph.directed:
            phrases.append(_select_phrase(find_entries(graph, chunk[:, ::-1]) >= 0, "the target links to the source"))
        common_neighbors = _describe_common_neighbors(graph, paths, chunk)
        is_distant = (common_neighbors == "") & ~are_linked(graph, chunk)
        path_indices = paths.compute_indices(paths.orient_by_degree(chunk[is_distant]))
        has_three_hop_path = np.zeros(len(chunk), bool)
        has_three_hop_path[is_distant] = path_indices[:, PATH_INDICES.index("two_hop_overlap")] > 0
        phrases += [common_neighbors, _select_phrase(has_three_hop_path, "some of their neighbours are linked")]
        phrases.append(_join_phrases(_describe_shared_attributes(attributes, chunk), len(chunk), _MAX_LISTED_COLUMNS))
        reasons = _join_phrases(phrases, len(chunk), len(phrases))
        reasons[reasons == ""] = "nothing direct"
        return pl.Series(reasons.tolist(), dtype=pl.String)

    chunks = run_balanced_chunks(explain_chunk, costs, _ENTRIES_PER_CHUNK, "Explaining pairs")
    return pl.concat([pl.Series(dtype=pl.String), *chunks]).rename("reasons")


def _describe_common_neighbors(graph: Graph, paths: PathCounter, pairs: np.ndarray) -> np.ndarray:
    common = _multiply_elementwise(paths.adjacency[pairs[:, 0]], paths.adjacency[pairs[:, 1]])
    counts, inverse = np.unique(np.diff(common.indptr), return_inverse=True)
    prefixes = np.array([f"{count} shared neighbour{'s' if count > 1 else ''}" for count in counts], object)
    return _format_entries(
        prefixes[inverse], common, paths.neighbor_counts[common.indices], partial(format_nodes, graph)
    )


def _describe_shared_attributes(attributes: NodeAttributes, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a phrase per pair for each source, by descending homophily."""
    encoder = attributes.model.encoder
    homophily = attributes.model.homophily
    first = attributes.encoded.matrix[pairs[:, 0]]
    second = attributes.encoded.matrix[pairs[:, 1]]
    products = _multiply_elementwise(first, second)
    offsets = np.cumsum([0, *(column_encoder.n_features_out for column_encoder in encoder.column_encoders)])
    feature_to_source = encoder.feature_to_source
    for source in np.argsort(-homophily, kind="stable"):
        if homophily[source] < 1 <= homophily.max():  # below the noise level, while another source is above it
            break
        name = encoder.source_names[source]
        phrases = []
        for column_encoder, start, stop in zip(encoder.column_encoders, offsets[:-1], offsets[1:], strict=True):
            if column_encoder.column != name:
                continue
            shared = products[:, start:stop]
            if isinstance(column_encoder, QuantileEncoder):
                is_similar = shared.sum(axis=1) > _MIN_NUMERIC_SIMILARITY * column_encoder.weight**2
                phrases.append(_select_phrase(is_similar, f"similar {name}"))
                continue
            if isinstance(column_encoder, CategoryEncoder):
                prefix = f"same {name}"
                vocabulary = column_encoder.values
            else:
                prefix = f"shared {name}"
                vocabulary = column_encoder.terms
            prefixes = np.full(len(pairs), prefix, object)
            phrases.append(_format_entries(prefixes, shared, -shared.indices, partial(_select_values, vocabulary)))
        if not phrases:
            columns = np.flatnonzero(feature_to_source == source)
            left, right = (normalize_rows(rows[:, columns]) for rows in (first, second))
            cosines = _multiply_elementwise(left, right).sum(axis=1)
            is_alike = cosines > _MIN_FEATURE_COSINE
            alike = np.full(len(pairs), "", object)
            rounded = cosines[is_alike].astype(float).round(2).tolist()
            alike[is_alike] = [f"alike in {name} (cosine {cosine})" for cosine in rounded]
            phrases.append(alike)
        yield _join_phrases(phrases, len(pairs), 1)


def _select_values(vocabulary: Sequence[str], indices: np.ndarray) -> list[str]:
    return [vocabulary[index] for index in indices.tolist()]


def _multiply_elementwise(first: csr_array, second: csr_array) -> csr_array:
    return csr_array(first.multiply(second))


def _format_entries(
    prefixes: np.ndarray, matrix: csr_array, entry_keys: np.ndarray, get_labels: Callable[[np.ndarray], list[str]]
) -> np.ndarray:
    """Return "prefix (a, b, c, ...)" with the column labels of each row's entries by ascending `entry_keys`."""
    counts = np.diff(matrix.indptr)
    sorted_columns = matrix.indices[np.lexsort((entry_keys, expand_row_indices(matrix)))]
    phrases = np.where(counts > 0, prefixes, "")
    for rank in range(min(_MAX_LISTED_VALUES, counts.max(initial=0))):
        rows = np.flatnonzero(counts > rank)
        columns, inverse = np.unique(sorted_columns[matrix.indptr[rows] + rank], return_inverse=True)
        separator = ", " if rank else " ("
        phrases[rows] += np.array([separator + label for label in get_labels(columns)], object)[inverse]
    return phrases + _select_phrase(counts > _MAX_LISTED_VALUES, ", ...") + _select_phrase(counts > 0, ")")


def _select_phrase(condition: np.ndarray, phrase: str) -> np.ndarray:
    return np.array(["", phrase], object)[condition.astype(np.intp)]


def _join_phrases(columns: Iterable[np.ndarray], row_count: int, max_count: int) -> np.ndarray:
    """Join the first `max_count` phrases of each row with semicolons."""
    joined = np.full(row_count, "", object)
    counts = np.zeros(row_count, int)
    for column in columns:
        is_added = (column != "") & (counts < max_count)
        joined[is_added & (counts > 0)] += "; "
        joined[is_added] += column[is_added]
        counts += is_added
    return joined

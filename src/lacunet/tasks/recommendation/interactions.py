"""One relation of a graph as a user × item matrix. A "user" is a node of the queried type, whichever that is."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from lacunet.core.graph import Graph, find_type_code
from lacunet.core.rows import find_csr_entries, normalize_rows, replace_data
from lacunet.io.graph.type_codes import UNKNOWN_TYPE
from lacunet.model_selection.temporal import get_times, has_times
from lacunet.neighbor_search.sparse import build_similarity_graph
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.idf import compute_column_idf
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

_MIN_WEIGHT = 1e-3  # products of weights must not underflow
_SIMILAR_USER_COUNT = 100
_SIMILAR_ITEM_COUNT = 20
_MIN_NEIGHBOR_COUNT = 20
_MAX_NEIGHBOR_ENTRIES = 16_000_000
_NEGATIVE_EDGE_TYPE = "negative"


class Relation(NamedTuple):
    """The edges between two node types. An `edge_type` of None selects those of every type."""

    user_type: str
    item_type: str
    edge_type: str | None


def assign_unknown_types(graph: Graph) -> Graph:
    """In a graph with two other types, give the type of the edges' sources to the isolated nodes of unknown type."""
    names = graph.node_type_names
    if len(names) != 3 or UNKNOWN_TYPE not in names or not graph.n_edges:
        return graph
    codes = graph.node_type_codes
    is_unknown = codes == names.index(UNKNOWN_TYPE)
    if graph.degrees[is_unknown].any():
        return graph
    if graph.endpoint_types is None:
        source_code = int(np.bincount(codes[graph.get_records().sources]).argmax())
    else:
        source_code = names.index(graph.endpoint_types[0])
    return replace(graph, node_types=np.array(names, object)[np.where(is_unknown, source_code, codes)])


def find_relations(graph: Graph, edge_type: str | None) -> dict[int, Relation]:
    """Return the relation of each node type code whose edges of `edge_type` all lead to one other node type."""
    names = graph.node_type_names
    if len(names) < 2 or (edge_type is None and _NEGATIVE_EDGE_TYPE in graph.edge_type_names):
        return {}
    records = graph.get_records()
    if edge_type is not None:
        type_code = find_type_code(edge_type, graph.edge_type_names, "edge")
        records = records.select(np.flatnonzero(records.types == type_code))
    codes = graph.node_type_codes
    counts = csr_array((np.ones(len(records)), (codes[records.sources], codes[records.targets])), (len(names),) * 2)
    counts = counts + counts.T
    linked_codes = {
        int(code): counts.indices[counts.indptr[code]] for code in np.flatnonzero(np.diff(counts.indptr) == 1)
    }
    return {
        code: Relation(names[code], names[other], edge_type) for code, other in linked_codes.items() if other != code
    }


def select_neighbor_count(max_count: int, row_count: int) -> int:
    """Return the number of nearest neighbors to store for each row. It falls on a large graph, to bound memory."""
    return min(max_count, max(_MIN_NEIGHBOR_COUNT, _MAX_NEIGHBOR_ENTRIES // max(1, row_count)))


@dataclass(frozen=True)
class Interactions:
    """The edges of a relation, and the content similarity of its nodes.

    A node's content is its attributes and its neighbors outside the relation, such as a movie's genres.

    Attributes:
        user_rows: The graph row of each user, ascending.
        item_rows: The graph row of each item, ascending.
        matrix: Float32 edge weights, users × items, with sorted indices.
        times: The time of the first event of each entry of `matrix`, or None.
        similar_users: Each user's nearest users by content.
        similar_items: Each item's nearest items by content.
    """

    user_rows: np.ndarray
    item_rows: np.ndarray
    matrix: csr_array
    times: np.ndarray | None
    similar_users: csr_array
    similar_items: csr_array

    @classmethod
    def from_graph(cls, graph: Graph, relation: Relation, seed: int) -> Self:
        user_code = graph.node_type_names.index(relation.user_type)
        item_code = graph.node_type_names.index(relation.item_type)
        codes = graph.node_type_codes
        user_rows = np.flatnonzero(codes == user_code)
        item_rows = np.flatnonzero(codes == item_code)
        selected = select_relation(graph, relation)
        matrix = compute_neighbor_weights(selected)[user_rows][:, item_rows]
        matrix.sort_indices()
        matrix.data = matrix.data.clip(_MIN_WEIGHT)
        times = _find_first_times(selected, matrix, user_rows, item_rows) if has_times(graph) else None

        attributes = AttributeEncoder.fit(graph).transform(graph).matrix
        weights = compute_neighbor_weights(graph)

        def find_similar_nodes(rows: np.ndarray, excluded_code: int, max_count: int) -> csr_array:
            blocks = attributes[rows], weights[rows][:, np.flatnonzero(codes != excluded_code)]
            content = hstack([_apply_idf(block) for block in blocks], format="csr")
            if not content.nnz:
                return csr_array((len(rows), len(rows)), dtype=np.float32)
            return build_similarity_graph(content, select_neighbor_count(max_count, len(rows)), seed)

        similar_users = find_similar_nodes(user_rows, item_code, _SIMILAR_USER_COUNT)
        similar_items = find_similar_nodes(item_rows, user_code, _SIMILAR_ITEM_COUNT)
        return cls(user_rows, item_rows, matrix, times, similar_users, similar_items)

    def select_entries(self, mask: np.ndarray) -> Self:
        """Return the interactions with the entries of `matrix` where the boolean `mask` is true."""
        matrix = replace_data(self.matrix, np.where(mask, self.matrix.data, 0)).copy()
        matrix.eliminate_zeros()
        times = None if self.times is None else self.times[mask]
        return replace(self, matrix=matrix, times=times)


def select_relation(graph: Graph, relation: Relation) -> Graph:
    """Return the graph with only the edges of `relation`, and with every node."""
    if relation.edge_type is not None:
        graph = graph.select_edge_type(relation.edge_type)
    is_user = graph.node_type_codes == graph.node_type_names.index(relation.user_type)
    mask = is_user[graph.get_records().pairs].any(axis=1)
    return graph if mask.all() else graph.select_records(mask)


def _find_first_times(graph: Graph, matrix: csr_array, user_rows: np.ndarray, item_rows: np.ndarray) -> np.ndarray:
    """Return the time of the first event of each entry of `matrix`, in either direction."""
    pairs = graph.get_records().pairs
    is_user = np.isin(pairs, user_rows)
    users = np.searchsorted(user_rows, pairs[is_user])
    items = np.searchsorted(item_rows, pairs[is_user[:, ::-1]])
    times = np.full(matrix.nnz, np.inf)
    np.minimum.at(times, find_csr_entries(matrix, np.column_stack([users, items])), get_times(graph))
    return times


def _apply_idf(matrix: csr_array) -> csr_array:
    idf = compute_column_idf(matrix, matrix.shape[0]).astype(np.float32)
    return normalize_rows(replace_data(matrix, matrix.data * idf[matrix.indices]))

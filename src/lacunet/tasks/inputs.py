"""Validation and resolution of the arguments that the tasks share: an embedding and query nodes."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.lookup import resolve_nodes
from lacunet.core.rows import normalize_rows

type NodeQuery = Hashable | Iterable[Hashable] | None


def resolve_query_rows(nodes: Graph | Embedding, query: NodeQuery, notes: list[str] | None = None) -> np.ndarray:
    """Return the row indices of one node, of several, or of all for None. A tuple that is an id is one node.

    With `notes`, names are matched and reported by `resolve_nodes`. Without, each must match exactly.
    """
    if query is None:
        return np.arange(len(nodes))
    is_id = isinstance(query, str) or (isinstance(query, tuple) and nodes.find([query])[0] >= 0)
    queries: Iterable[Any] = query if isinstance(query, Iterable) and not is_id else [query]
    return nodes.rows(queries) if notes is None else resolve_nodes(nodes, queries, notes)


def remove_negative_edges(graph: Graph, diagnostics: list[str]) -> Graph:
    """Return a signed graph without its negative edges, for a task that takes an edge to mean "belongs with"."""
    codes = [code for code, name in enumerate(graph.edge_type_names) if name.rpartition(":")[2] == "negative"]
    if not codes:
        return graph
    is_negative = np.isin(np.asarray(graph.get_records().types), codes)
    count = format_count(int(is_negative.sum()), "negative edge")
    diagnostics.append(Diagnostic("negative_edges_removed", "Left out {count}.", count=count))
    return graph.select_records(~is_negative)


def select_unit_vectors(embedding: Embedding) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of the nonzero vectors, and those vectors with unit L2 norm."""
    check_is_embedding(embedding)
    rows = np.flatnonzero(embedding.vectors.any(axis=1))
    return rows, normalize_rows(embedding.vectors if len(rows) == len(embedding) else embedding.vectors[rows])


def check_is_embedding(embedding: object) -> None:
    """Raise `InputError` unless `embedding` is an `Embedding`."""
    if not isinstance(embedding, Embedding):
        remedy = "lacunet.embed computes one, and lacunet.read_vectors reads one from a file"
        raise InputError(f"Expected a lacunet.Embedding, not {type(embedding).__name__}. {remedy}.")

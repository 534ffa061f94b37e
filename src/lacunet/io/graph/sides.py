"""Deciding whether an edge table's two endpoint columns are two types of node, each with its own id space."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.graph.entity_names import extract_noun, find_entity_type, has_id_suffix, is_role_name
from lacunet.io.graph.neo4j import find_id_space
from lacunet.io.graph.node_index import NodeIndex

type TypePair = tuple[str, str]

DEFAULT_SIDES = ("left", "right")
# In a tree or a star, disjoint columns are no evidence. In a graph of one kind, each cycle is odd about half the time.
MIN_CYCLES = 20
_MIN_EXPECTED_SELF_LOOPS = 10
_PROBE_ROWS = 10_000


class Endpoints(NamedTuple):
    """The node codes of an edge table's rows, and the names of their columns if the table has a header."""

    name: str
    sources: np.ndarray
    targets: np.ndarray
    columns: tuple[str, str] | None


def choose_sides(endpoints: Endpoints, index: NodeIndex, bipartite: bool | None) -> TypePair | None:
    """Return the types of the sources and the targets that `bipartite` or the header gives, or None.

    Raise InputError if integer ids occur in both columns, and nothing shows whether they are the same nodes.
    """
    if bipartite is False:
        return None
    if endpoints.columns is None:
        return DEFAULT_SIDES if bipartite else None
    source, target = endpoints.columns
    if (source_space := find_id_space(source)) and (target_space := find_id_space(target)):
        return source_space, target_space
    if bipartite:
        return name_sides(endpoints.columns)
    nouns = (extract_noun(source), extract_noun(target))
    if is_role_name(source) or is_role_name(target) or nouns[0] in nouns[1] or nouns[1] in nouns[0]:
        return None
    entity_types = (find_entity_type(source), find_entity_type(target))
    if all(entity_types) and entity_types[0] != entity_types[1]:
        return nouns
    if not (any(entity_types) or (has_id_suffix(source) and has_id_suffix(target))):
        return None
    source_counts = np.bincount(endpoints.sources, minlength=len(index))
    target_counts = np.bincount(endpoints.targets, minlength=len(index))
    shared_ids = index.texts.filter((source_counts > 0) & (target_counts > 0))
    if shared_ids.is_empty():
        return None if all(entity_types) else nouns
    # Two independent id spaces would give equal ids in some rows.
    expected_self_loops = source_counts @ target_counts / len(endpoints.sources)
    avoids_self_loops = (
        expected_self_loops >= _MIN_EXPECTED_SELF_LOOPS and not (endpoints.sources == endpoints.targets).any()
    )
    if avoids_self_loops or not are_integers(shared_ids):
        return None
    diagnostic = Diagnostic(
        "ambiguous_id_spaces",
        "{name}: the id {node} is in both {source!r} and {target!r}. Pass {separate} if those are two nodes, "
        "or {shared} if they are one.",
        name=endpoints.name,
        node=shared_ids.min(),
        source=source,
        target=target,
        separate=Option("bipartite", True),
        shared=Option("bipartite", False),
    )
    raise InputError(diagnostic)


def name_sides(columns: tuple[str, str] | None) -> TypePair:
    """Return the nouns in the names of two columns, or `DEFAULT_SIDES` if neither names an entity."""
    if columns is None or all(map(is_role_name, columns)):
        return DEFAULT_SIDES
    source, target = map(extract_noun, columns)
    return (source, target) if source and target and source != target else DEFAULT_SIDES


def is_plainly_two_sided(sources: np.ndarray, targets: np.ndarray, node_count: int) -> bool:
    """Return whether no node is both a source and a target, in a graph with too many cycles for that to be chance."""
    for rows in (slice(_PROBE_ROWS), slice(None)):
        is_source = build_mask(sources[rows], node_count)
        if is_source[targets[rows]].any():
            return False
    keys = np.sort(sources.astype(np.int64) * node_count + targets)
    edge_count = np.count_nonzero(keys[1:] != keys[:-1]) + 1
    if edge_count - node_count >= MIN_CYCLES:
        return True
    matrix = coo_array((np.ones(len(sources), bool), (sources, targets)), shape=(node_count, node_count))
    return bool(edge_count - node_count + connected_components(matrix, directed=False)[0] >= MIN_CYCLES)


def build_mask(codes: np.ndarray, node_count: int) -> np.ndarray:
    """Return whether each node is in `codes`."""
    mask = np.zeros(node_count, bool)
    mask[codes] = True
    return mask


def are_integers(ids: pl.Series) -> bool:
    """Return whether all ids are digits, which two id spaces share by coincidence."""
    return bool(ids.str.contains(r"^[0-9]+$").all())

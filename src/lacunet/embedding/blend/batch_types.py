"""Matching a later batch's node types and relations to those of a model."""

from dataclasses import replace

import numpy as np
lazy from scipy.sparse.csgraph import dijkstra

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.lookup import to_object_array
from lacunet.embedding.blend.summary import FitSummary
from lacunet.io.graph.sides import DEFAULT_SIDES
from lacunet.io.graph.type_codes import UNKNOWN_TYPE
from lacunet.propagation.relations import Relations, assign_relations, format_type_pairs

_SIDE_PREFIXES = tuple(f"{side}:" for side in DEFAULT_SIDES)


def align_node_types(graph: Graph, embedding: Embedding, summary: FitSummary) -> Graph:
    """Return `graph` with the node types and the id spelling of the model's `embedding`, or raise `InputError`."""
    # Edges from new nodes to old ones look two-sided, so the reader's default sides say nothing about a batch.
    has_default_sides = set(graph.node_type_names) - {UNKNOWN_TYPE} == set(DEFAULT_SIDES)
    if embedding.node_types is None or (has_default_sides and not str(graph.ids[0]).startswith(_SIDE_PREFIXES)):
        graph = replace(graph, node_types=None, endpoint_types=None, column_scopes={})
    if embedding.node_types is None:
        return graph
    type_names = sorted(set(embedding.node_types.tolist()))
    for name in graph.node_type_names:
        if name not in (*type_names, UNKNOWN_TYPE):
            raise _build_unknown_type_error("node type", name, type_names)
    graph = _respell_ids(graph, embedding)
    rows = embedding.find(graph.ids, by_name=False)
    model_types = np.where(rows >= 0, embedding.node_types[rows], UNKNOWN_TYPE)
    types = model_types
    if graph.node_types is not None:
        types = np.where(graph.node_types == UNKNOWN_TYPE, model_types, graph.node_types)
    if len(conflicts := np.flatnonzero((model_types != UNKNOWN_TYPE) & (model_types != types))):
        row = conflicts[0]
        raise InputError(
            f"The node {graph.ids[row]!r} has the type {str(types[row])!r}, but "
            f"{str(model_types[row])!r} in the model. Correct its type, or give it another id."
        )
    sides = [name for name in type_names if name != UNKNOWN_TYPE]
    if len(sides) == 2 and list(summary.relations) == list(format_type_pairs(np.array([1]), tuple(sides))):
        types = _infer_sides(graph, types, sides)
    is_untyped = (types == UNKNOWN_TYPE) & (rows < 0) & (graph.degrees > 0)
    if is_untyped.any() and len(sides) > 1 and UNKNOWN_TYPE not in type_names and tuple(sides) != DEFAULT_SIDES:
        template = "The new node {node!r} has no type, but the model's nodes have: {types}. Give it with {option}."
        fields = {"node": graph.ids[is_untyped][0], "types": format_list(type_names, 20)}
        raise InputError(Diagnostic("untyped_batch_node", template, **fields, option=Option("node_type")))
    return replace(graph, node_types=types)


def _infer_sides(graph: Graph, types: np.ndarray, sides: list[str]) -> np.ndarray:
    """Type the untyped nodes of a two-sided graph by the parity of their distance from the nearest typed node."""
    is_typed = types != UNKNOWN_TYPE
    if is_typed.all() or not is_typed.any():
        return types
    distances, _, nearest = dijkstra(
        graph.adjacency,
        directed=False,
        indices=np.flatnonzero(is_typed),
        return_predecessors=True,
        unweighted=True,
        min_only=True,
    )
    rows = np.flatnonzero(nearest >= 0)
    inferred = types.copy()
    inferred[rows] = np.array(sides, object)[
        (distances[rows].astype(np.int64) + (types[nearest[rows]] == sides[1])) % 2
    ]
    return inferred


def build_weighted_relations(graph: Graph, summary: FitSummary) -> Relations | None:
    """Return the relations of `graph` with a model's weights, or None if the model has none or `graph` no edges."""
    names = list(summary.relations)
    if not names or not graph.n_edges:
        return None
    records = graph.get_records()
    if len(names) == 1 and (summary.relations_are_type_pairs or records.types is None):
        records = replace(records, types=np.zeros(len(records), np.int32), type_names=tuple(names))
    elif summary.relations_are_type_pairs:
        records = assign_relations(replace(graph, records=replace(records, types=None)))
    elif records.types is None:
        template = "The edges have no types, but the model's have: {types}. Give them with {option}."
        types = format_list(names, 20)
        raise InputError(Diagnostic("untyped_batch_edges", template, types=types, option=Option("edge_type")))
    weights = np.zeros(len(records.type_names))
    for code in np.unique(np.asarray(records.types)):
        name = records.type_names[code]
        if name not in summary.relations:
            role = "relation" if summary.relations_are_type_pairs else "edge type"
            raise _build_unknown_type_error(role, name, names)
        weights[code] = summary.relations[name].weight
    return Relations.from_records(records, graph.node_type_codes, graph.directed).replace_weights(weights)


def _respell_ids(graph: Graph, embedding: Embedding) -> Graph:
    """Spell each id as the model does, bare or as TYPE:ID. The reader qualifies only ids that collide in one input."""
    if graph.node_types is None or embedding.node_types is None:
        return graph
    ids = graph.ids.copy()
    for name in set(graph.node_type_names) - {UNKNOWN_TYPE}:
        prefix = f"{name}:"
        rows = np.flatnonzero(graph.node_types == name)
        bare_ids = [str(node).removeprefix(prefix) for node in ids[rows]]
        qualified_ids = to_object_array(prefix + node for node in bare_ids)
        if all(str(node).startswith(prefix) for node in embedding.ids[embedding.node_types == name]):
            ids[rows] = qualified_ids
            continue
        bare_rows = embedding.find(bare_ids, by_name=False)
        has_same_type = (bare_rows >= 0) & (embedding.node_types[bare_rows] == name)
        ids[rows[has_same_type]] = embedding.ids[bare_rows[has_same_type]]
        is_qualified = embedding.find(qualified_ids, by_name=False) >= 0
        if graph.endpoint_types:  # separate id spaces, so the model's node of another type is another node
            is_qualified |= (bare_rows >= 0) & (embedding.node_types[bare_rows] != UNKNOWN_TYPE)
        is_qualified &= ~has_same_type
        ids[rows[is_qualified]] = qualified_ids[is_qualified]
    return graph if np.array_equal(ids, graph.ids) else replace(graph, ids=ids)


def _build_unknown_type_error(role: str, name: str, model_names: list[str]) -> InputError:
    return InputError(
        f"The model has no {role} {name!r}.{suggest_closest(name, model_names)} It was fitted on "
        f"{format_list(model_names, 20)}. Correct the type, or fit a new model on the whole graph."
    )

"""Giving each node its type, and qualifying ids as TYPE:ID where two id spaces collide.

Every input is first indexed by its raw ids. If two types then share an id, the index is rebuilt.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.formatting import format_count, format_list
from lacunet.io.graph.edge_inputs import EdgeInput
from lacunet.io.graph.edges import EdgeRows
from lacunet.io.graph.entity_names import extract_noun, find_entity_type, find_named_type, is_same_noun
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.node_table import NodeTable
from lacunet.io.graph.sides import (
    DEFAULT_SIDES,
    Endpoints,
    TypePair,
    are_integers,
    build_mask,
    choose_sides,
    is_plainly_two_sided,
    name_sides,
)
from lacunet.io.graph.type_codes import UNKNOWN_TYPE, TypeCodes
from lacunet.io.options import ReadOptions


@dataclass
class NodeTyping:
    """The final index, the type of each of its codes, and the types of the sources and targets if they have one."""

    index: NodeIndex
    types: TypeCodes | None
    endpoint_types: TypePair | None
    diagnostics: list[str]


def resolve_node_types(
    index: NodeIndex, inputs: list[EdgeInput], tables: list[NodeTable], options: ReadOptions
) -> NodeTyping:
    """Type the nodes. If ids are qualified, this replaces the codes in `inputs` and `tables` by the new index's."""
    tables = [*tables, *(_list_typed_endpoints(part.rows) for part in inputs if part.rows.node_types)]
    sides = _choose_all_sides(index, inputs, tables, options)
    if not any(sides) and not any(nodes.types for nodes in tables):
        return NodeTyping(index, None, None, [])
    sides = _rename_sides(sides, inputs, tables, len(index))
    spaces: dict[str, np.ndarray] = {}
    for part, pair in zip(inputs, sides, strict=True):
        for name, codes in zip(pair or (), (part.rows.sources, part.rows.targets), strict=False):
            spaces.setdefault(name, np.zeros(len(index), bool))[codes] = True
    for nodes in tables:
        if nodes.types is None and (table_type := _infer_table_type(nodes, spaces, index)):
            nodes.types = TypeCodes.from_name(table_type, len(nodes.codes))
        if nodes.types and len(nodes.types.names) == 1 and nodes.types.names[0] in spaces:
            spaces[nodes.types.names[0]][nodes.codes[nodes.types.codes == 0]] = True

    diagnostics: list[str] = []
    if options.bipartite or np.any(np.sum(list(spaces.values()), axis=0) > 1):
        index, types = _qualify_ids(
            index, spaces, inputs, sides, tables, diagnostics, is_forced=bool(options.bipartite)
        )
    else:
        types = _assign_types(index, inputs, sides, tables)
    if missing_count := int((types.codes < 0).sum()):
        template = "No input gives a type to {nodes}, such as {example!r}; the type is {type_name!r}."
        example = index.texts.filter(types.codes < 0).min()
        fields = {"nodes": format_count(missing_count, "node"), "example": example, "type_name": UNKNOWN_TYPE}
        diagnostics.append(Diagnostic("untyped_nodes", template, **fields))
    types = types.fill_missing().drop_unused()
    pairs = {pair for pair in sides if pair and set(pair) <= set(types.names)}
    return NodeTyping(index, types, pairs.pop() if len(pairs) == 1 else None, diagnostics)


def _list_typed_endpoints(rows: EdgeRows) -> NodeTable:
    """Return the endpoints and their types as a node table without attributes."""
    codes = np.append(rows.sources, rows.targets)
    lines = pl.Series(np.tile(rows.lines, 2))
    empty = pl.DataFrame()
    return NodeTable(rows.table, codes, lines, empty, "", empty, 0, False, types=rows.node_types, has_type_column=True)


def _choose_all_sides(
    index: NodeIndex, inputs: list[EdgeInput], tables: list[NodeTable], options: ReadOptions
) -> list[TypePair | None]:
    sides: list[TypePair | None] = []
    for part in inputs:
        rows = part.rows
        endpoints = Endpoints(rows.table.name, rows.sources, rows.targets, rows.endpoint_names)
        if part.source.endpoint_types and options.bipartite is not False:
            sides.append(part.source.endpoint_types)
        else:
            sides.append(choose_sides(endpoints, index, options.bipartite))
    if any(sides):  # beside "user,movie", the ids in "user,friend" are users
        return [pair or _find_common_type(part.rows.endpoint_names) for part, pair in zip(inputs, sides, strict=True)]
    if options.bipartite is None and not any(nodes.has_type_column for nodes in tables):
        sources = _concatenate([part.rows.sources for part in inputs])
        targets = _concatenate([part.rows.targets for part in inputs])
        if is_plainly_two_sided(sources, targets, len(index)):
            return [name_sides(inputs[0].rows.endpoint_names)] * len(inputs)
    return sides


def _concatenate(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _find_common_type(columns: tuple[str, str] | None) -> TypePair | None:
    """Return the one entity in the names of two columns, such as "user" for "user1" and "user2", as a pair."""
    words = {word for column in columns or () for word in extract_noun(column).split("_") if find_entity_type(word)}
    return (min(words), min(words)) if len(words) == 1 else None


def _rename_sides(
    sides: list[TypePair | None], inputs: list[EdgeInput], tables: list[NodeTable], node_count: int
) -> list[TypePair | None]:
    """Replace the types that headers gave by the node tables' names for them."""
    masks: dict[str, np.ndarray] = {}
    aliases: list[tuple[str, str]] = []
    for nodes in tables:
        if nodes.types:
            for code, name in enumerate(nodes.types.names):
                masks.setdefault(name, np.zeros(node_count, bool))[nodes.codes[nodes.types.codes == code]] = True
                aliases.append((name, name))
            if not nodes.has_type_column:
                aliases.append((nodes.id_column, nodes.types.names[0]))

    def rename_side(side: str) -> str:
        return side if side in masks else next((name for alias, name in aliases if is_same_noun(alias, side)), side)

    renamed: list[TypePair | None] = []
    for part, pair in zip(inputs, sides, strict=True):
        if pair == DEFAULT_SIDES and len(masks) == 1:
            [(name, mask)] = masks.items()
            columns = (part.rows.sources, part.rows.targets)
            is_source, is_target = (np.array_equal(mask, build_mask(codes, node_count)) for codes in columns)
            if is_source != is_target:
                renamed.append((name, pair[1]) if is_source else (pair[0], name))
                continue
        if pair == DEFAULT_SIDES and len(masks) == 2:
            first, second = masks
            forward, backward = (
                int(masks[source][part.rows.sources].sum() + masks[target][part.rows.targets].sum())
                for source, target in ((first, second), (second, first))
            )
            if forward != backward:
                renamed.append((first, second) if forward > backward else (second, first))
                continue
        renamed.append(pair and (rename_side(pair[0]), rename_side(pair[1])))
    return renamed


def _infer_table_type(nodes: NodeTable, spaces: dict[str, np.ndarray], index: NodeIndex) -> str | None:
    """Return the type that a table's id column or file is named for, or whose ids are exactly the table's."""
    mask = build_mask(nodes.codes, len(index))
    if named_type := find_named_type(nodes.id_column, nodes.table.name, list(spaces)):
        other_masks = [space for name, space in spaces.items() if name != named_type]
        foreign_ids = index.texts.filter(mask & ~spaces[named_type] & np.any(other_masks, axis=0))
        if are_integers(foreign_ids):  # otherwise the table lists several types
            return named_type
    equal = [name for name, space in spaces.items() if np.array_equal(space, mask)]
    return equal[0] if len(equal) == 1 else None


def _assign_types(
    index: NodeIndex, inputs: list[EdgeInput], sides: list[TypePair | None], tables: list[NodeTable]
) -> TypeCodes:
    """Type the nodes of one id space. The node tables take precedence over the endpoint columns."""
    table_names = {name for nodes in tables if nodes.types for name in nodes.types.names}
    names = tuple(sorted(table_names | {name for pair in sides for name in pair or ()}))
    codes = np.full(len(index), -1, np.int32)
    typed_tables = [(nodes, nodes.types.recode(names)) for nodes in tables if nodes.types]
    for nodes, row_types in typed_tables:
        codes[nodes.codes[row_types >= 0]] = row_types[row_types >= 0]
    for nodes, row_types in typed_tables:
        if (is_conflict := (row_types >= 0) & (codes[nodes.codes] != row_types)).any():
            raise _build_two_types_error(int(nodes.codes[np.argmax(is_conflict)]), typed_tables, names, index)

    for part, pair in sorted(zip(inputs, sides, strict=True), key=lambda item: item[1] is None):
        masks = [build_mask(column, len(index)) for column in (part.rows.sources, part.rows.targets)]
        are_disjoint = not (masks[0] & masks[1]).any()
        for side, mask in enumerate(masks):
            # A gene network beside "gene,disease" is all genes, but users may be linked to users and to untyped items.
            if pair or are_disjoint or (any(sides) and not table_names):
                _fill_uniform_type(codes, mask)
            if pair:
                codes[mask & (codes < 0)] = names.index(pair[side])
    for nodes in tables:
        if nodes.types is None:
            _fill_uniform_type(codes, build_mask(nodes.codes, len(index)))
    return TypeCodes(codes, names)


def _fill_uniform_type(codes: np.ndarray, mask: np.ndarray) -> None:
    """If the typed nodes in `mask` have one type, give it to the others."""
    known = codes[mask & (codes >= 0)]
    if len(known) and (known == known[0]).all():
        codes[mask] = known[0]


def _qualify_ids(
    index: NodeIndex,
    spaces: dict[str, np.ndarray],
    inputs: list[EdgeInput],
    sides: list[TypePair | None],
    tables: list[NodeTable],
    diagnostics: list[str],
    *,
    is_forced: bool,
) -> tuple[NodeIndex, TypeCodes]:
    """Build an index with one node for each type and id, and recode `inputs` and `tables`.

    Unless `is_forced`, a type that shares no id with another keeps its ids.
    """
    names = tuple(sorted(spaces))
    table_types = [_recode_table_types(nodes, names) for nodes in tables]
    membership = np.array([spaces[name] for name in names])
    for nodes, row_types in zip(tables, table_types, strict=True):
        membership[row_types[row_types >= 0], nodes.codes[row_types >= 0]] = True
    type_counts = membership.sum(axis=0)
    qualified_index = NodeIndex()
    # Row t maps a raw code to the node of type t. The last row is for a mention without a type; −1 is ambiguous.
    new_codes = np.full((len(names) + 1, len(index)), -1, np.int32)
    qualified_names = []
    for code, (name, mask) in enumerate(zip(names, membership, strict=True)):
        ids = index.texts.filter(mask)
        if is_forced or (type_counts[mask] > 1).any():
            ids = f"{name}:" + ids.str.strip_prefix(f"{name}:")
            qualified_names.append(name)
        new_codes[code, mask] = qualified_index.add(ids)
        new_codes[-1, mask & (type_counts == 1)] = new_codes[code, mask & (type_counts == 1)]
    new_codes[-1, type_counts == 0] = qualified_index.add(index.texts.filter(type_counts == 0))  # such as "user:1"
    types = np.full(len(qualified_index), -1, np.int32)
    for code, mask in enumerate(membership):
        types[new_codes[code, mask]] = code

    def describe_ambiguity(raw_code: int) -> str:
        node = index.texts[raw_code]
        spellings = [f"{names[code]}:{node}" for code in np.flatnonzero(membership[:, raw_code])]
        return f"the id {node!r} may be {' or '.join(spellings)}"

    for part, pair in zip(inputs, sides, strict=True):
        rows = part.rows
        columns = []
        for side, raw_codes in enumerate((rows.sources, rows.targets)):
            columns.append(new_codes[names.index(pair[side]) if pair else -1].take(raw_codes))
            if not pair and (columns[-1] < 0).any():
                row_index = int(np.argmin(columns[-1]))
                remedy = f"Name each column for its type, such as {names[0]}_id, or write the ids in full."
                problem = f"{describe_ambiguity(int(raw_codes[row_index]))}. {remedy}"
                raise rows.table.create_error(rows.lines[row_index], problem)
        rows.sources, rows.targets = columns
    for nodes, row_types in zip(tables, table_types, strict=True):
        codes = new_codes[row_types, nodes.codes]
        if (codes < 0).any():
            row_index = int(np.argmin(codes))
            raw_code = int(nodes.codes[row_index])
            mask = build_mask(nodes.codes, len(index))
            jaccard = (membership & mask).sum(axis=1) / (membership | mask).sum(axis=1)
            type_name = names[int(np.argmax(jaccard))]
            path = nodes.table.name
            option = Option("nodes", {type_name: path}, flag=f"--nodes {type_name}={path}")
            template = "{ambiguity}. Give the table its type, as in {option}, or name a column of types with {column}."
            fields = {"ambiguity": describe_ambiguity(raw_code), "option": option, "column": Option("node_type")}
            raise nodes.table.create_error(nodes.lines[row_index], Diagnostic("ambiguous_id", template, **fields))
        nodes.codes = codes
    if not is_forced:
        template = "{types} share ids, such as {example}, so these are written TYPE:ID. {option} makes them one node."
        fields = {"types": format_list(qualified_names), "example": index.texts.filter(type_counts > 1).min()}
        diagnostics.append(Diagnostic("qualified_ids", template, option=Option("bipartite", False), **fields))
    return qualified_index, TypeCodes(types, names)


def _recode_table_types(nodes: NodeTable, names: tuple[str, ...]) -> np.ndarray:
    """Return each row's index in `names`, or −1 without a type. Raise InputError for a type that is not in it."""
    if nodes.types is None:
        return np.full(len(nodes.codes), -1, np.int32)
    row_types = nodes.types.recode(names)
    if (is_unknown := (row_types < 0) & (nodes.types.codes >= 0)).any():
        row_index = int(np.argmax(is_unknown))
        name = nodes.types.names[nodes.types.codes[row_index]]
        problem = (
            f"the type {name!r} is unknown.{suggest_closest(name, names)} The edges' id spaces are "
            f"{format_list(names)}. Use one of these, or name the edges' columns for the types."
        )
        raise nodes.table.create_error(nodes.lines[row_index], problem)
    return row_types


def _build_two_types_error(
    code: int, typed_tables: list[tuple[NodeTable, np.ndarray]], names: tuple[str, ...], index: NodeIndex
) -> InputError:
    rows_by_type: dict[str, tuple[NodeTable, int]] = {}
    for nodes, row_types in typed_tables:
        for row_index in np.flatnonzero((nodes.codes == code) & (row_types >= 0)).tolist():
            rows_by_type.setdefault(names[row_types[row_index]], (nodes, nodes.lines[row_index]))
    (first_type, (first, first_line)), (second_type, (second, second_line)), *_ = rows_by_type.items()
    problem = Diagnostic(
        "two_node_types",
        "the node {node!r} has the type {second_type!r}, but {first_type!r} in {name}, {location}. Correct one, or "
        "if the edges' two columns are separate id spaces, pass {option}.",
        node=index.texts[code],
        second_type=second_type,
        first_type=first_type,
        name=first.table.name,
        location=first.table.format_location(first_line),
        option=Option("bipartite", True),
    )
    return second.table.create_error(second_line, problem)

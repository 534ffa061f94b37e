"""Choosing the columns of an edge table that hold the endpoints, and each of an edge's values."""

from dataclasses import dataclass

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.io.graph.endpoint_columns import ENDPOINT_NAMES, find_named_endpoints, infer_endpoints, is_mostly_numeric
from lacunet.io.graph.entity_names import extract_noun
from lacunet.io.graph.formats.gephi import is_direction_column
from lacunet.io.graph.formats.string_db import COMBINED_SCORE, find_score_column, score_by_channels
from lacunet.io.graph.neo4j import find_field_columns
from lacunet.io.options import Column, ReadOptions
from lacunet.io.tabular.table import HeaderHints, Table, normalize_name

# Normalized column names, in order of precedence.
_WEIGHT_NAMES = ("weight", "weights")
_PROBABILITY_NAMES = ("probability", "probabilities", COMBINED_SCORE)
_RELATION_NAMES = ("edgetype", "predicate", "relationtype", "relationshiptype", "relation")
_INFIX_RELATION_NAMES = ("relationship", "interaction", "rel", "r", "p", "type")  # only between the endpoints
_CYTOSCAPE_NAME = r"^(?<source>.+?) \((?<relation>[^()]+)\) (?<target>.+)$"
_ENDPOINT_OPTIONS = {"source_option": Option("source"), "target_option": Option("target")}


@dataclass(frozen=True)
class EdgeColumns:
    """The names of the columns in use. `direction` holds "directed" or "undirected" for each edge, as Gephi's does."""

    source: str
    target: str
    weight: str | None
    probability: str | None
    direction: str | None
    is_weight_inferred: bool
    edge_type: str | None = None
    time: str | None = None
    node_types: tuple[str, ...] = ()  # the columns of the source's type and the target's, or none


def build_edge_hints(options: ReadOptions) -> HeaderHints:
    """Return the hints for detecting an edge table's header."""
    requested_names = frozenset(
        normalize_name(name)
        for name in (
            options.source,
            options.target,
            options.weight,
            options.probability,
            options.edge_type,
            options.time,
        )
        if isinstance(name, str) and not name.isdigit() and name != "none"
    )
    endpoint_names = {name for pair in ENDPOINT_NAMES for name in pair}
    names = frozenset({*requested_names, *_WEIGHT_NAMES, *_PROBABILITY_NAMES, *endpoint_names} - {""})
    return HeaderHints(names, "header", options.header, options.separator, requested_names=requested_names)


def split_edge_names(table: Table, options: ReadOptions) -> None:
    """Add the endpoints and the relation to Cytoscape's edge table, which has them only in names like "A (pp) B"."""
    column = table.find_first_column("sharedname", "name")
    if column is None or options.source is not None or find_named_endpoints(table, table.columns):
        return
    names = table.sample[column]
    if names.dtype == pl.String and len(names) and names.str.contains(_CYTOSCAPE_NAME).all():
        parts = pl.col(column).str.extract_groups(_CYTOSCAPE_NAME).struct.unnest()
        table.sample = table.sample.with_columns(parts)
        table.batches = (batch.with_columns(parts) for batch in table.batches)


def choose_edge_columns(table: Table, options: ReadOptions, default_type_column: str | None = None) -> EdgeColumns:
    """Choose the columns by `options`, else by name, else by their values, and report the unused ones."""
    weight, probability = _choose_value_columns(table, options)
    time = resolve_optional_column(table, options.time, Option("time"))
    edge_type = resolve_optional_column(table, options.edge_type or default_type_column, Option("edge_type"))
    reserved = {weight, probability, time, edge_type}
    source, target = choose_endpoint_columns(table, options, reserved)
    ignored = find_field_columns(table.columns, "IGNORE")
    remaining = [name for name in table.columns if name not in (source, target, *reserved, *ignored)]
    may_infer_weight = not table.has_header and options.weight is None and probability is None
    is_weight_inferred = bool(
        may_infer_weight
        and remaining
        and table.columns[2:3] == remaining[:1]
        and is_mostly_numeric(table.sample[remaining[0]])
    )
    if is_weight_inferred:
        weight = remaining.pop(0)
        template = "Column 3 was read as weights. If it holds probabilities, pass {option}."
        table.diagnostics.append(Diagnostic("inferred_weights", template, option=Option("probability", 3)))
    direction = next((name for name in reversed(remaining) if is_direction_column(table.sample[name])), None)
    remaining = [name for name in remaining if name != direction]
    if edge_type is None and options.edge_type is None:
        edge_type = _find_relation_column(table, source, target, remaining)
    node_types = _find_node_type_columns(source, target, remaining) if options.node_type is None else ()
    if unused := [name for name in remaining if name not in (edge_type, *node_types)]:
        template = (
            "Unused edge columns: {columns}. {weight} or {probability} would use one, as would {edge_type} or {time}."
        )
        fields = {keyword: Option(keyword) for keyword in ("weight", "probability", "edge_type", "time")}
        table.diagnostics.append(Diagnostic("unused_edge_columns", template, columns=format_list(unused, 12), **fields))
    return EdgeColumns(source, target, weight, probability, direction, is_weight_inferred, edge_type, time, node_types)


def choose_endpoint_columns(table: Table, options: ReadOptions, excluded: set[str | None]) -> tuple[str, str]:
    """Return the source column and the target column, neither of which may be in `excluded`."""
    source = None if options.source is None else table.resolve_column(options.source, Option("source"))
    target = None if options.target is None else table.resolve_column(options.target, Option("target"))
    candidates = [name for name in table.columns if name not in excluded and name not in (source, target)]
    by_name = {normalize_name(name): name for name in reversed(candidates)} if table.has_header else {}
    preferred: tuple[str, ...] | None = None
    if source and not target:
        target = next((by_name[name] for _, name in ENDPOINT_NAMES if name in by_name), None)
    elif target and not source:
        source = next((by_name[name] for name, _ in ENDPOINT_NAMES if name in by_name), None)
    elif not source:
        preferred = find_named_endpoints(table, candidates)
    if not (preferred or (source and target)) and len(candidates) > [source, target].count(None):
        preferred = _infer_missing_endpoints(table, candidates, source or target)
    defaults = iter(preferred or candidates)
    source = source or next(defaults, None)
    target = target or next(defaults, None)
    if source is None or target is None:
        subject = f"{table.name} starts with {str(table.sample[0, 0])[:60]!r}, and" if len(table.sample) else table.name
        template = "{subject} has too few columns: an edge needs two nodes. Check the file, or {option}."
        raise InputError(Diagnostic("too_few_columns", template, subject=subject, option=Option("separator")))
    if source == target or {source, target} & excluded:
        raise InputError(f"One column of {table.name} has two roles. Each endpoint and value needs its own column.")
    has_default_names = (normalize_name(source), normalize_name(target)) == ENDPOINT_NAMES[0]
    if len(table.columns) > 2 and table.has_header and not has_default_names:
        template = (
            "Edges join the columns {source!r} and {target!r}. {source_option} and {target_option} choose others."
        )
        diagnostic = Diagnostic("endpoint_columns", template, source=source, target=target, **_ENDPOINT_OPTIONS)
        table.diagnostics.append(diagnostic)
    return source, target


def resolve_optional_column(table: Table, column: Column | None, option: Option) -> str | None:
    """Return the column that the value of `option` selects, or None if that is None or "none"."""
    return None if column is None or column == "none" else table.resolve_column(column, option)


def _infer_missing_endpoints(table: Table, candidates: list[str], given: str | None) -> tuple[str, ...]:
    """Return the endpoint columns other than `given`, or raise InputError if the table does not show which they are."""
    columns = [name for name in table.columns if name in candidates or name == given]
    pair = infer_endpoints(table, columns)
    if pair is None or (given and given not in pair):
        diagnostic = Diagnostic(
            "unclear_endpoints",
            "{name}: it is not clear which columns hold an edge's two nodes. Pass {source_option} and {target_option}, "
            "each a name or a number from 1. {details}.",
            name=table.name,
            details=f"The columns are {format_list(table.columns, 20)}"
            if table.has_header
            else f"The first row is {format_list(table.sample.row(0))[:200]}",
            **_ENDPOINT_OPTIONS,
        )
        raise InputError(diagnostic)
    if not table.has_header and list(pair) != columns[:2]:
        is_triple = list(pair) == columns[:3:2]
        template = "Rows read as {layout}. {source_option} and {target_option} choose other columns."
        layout = "a node, a relation and a node" if is_triple else f"edges from {pair[0]} to {pair[1]}"
        table.diagnostics.append(Diagnostic("edge_triples", template, layout=layout, **_ENDPOINT_OPTIONS))
    return tuple(name for name in pair if name != given)


def _find_node_type_columns(source: str, target: str, remaining: list[str]) -> tuple[str, ...]:
    """Return "source_type" and "target_type", or their like for other endpoint names, if there are both."""
    by_name = {normalize_name(name): name for name in remaining}
    keys = [normalize_name(extract_noun(endpoint)) + "type" for endpoint in (source, target)]
    return tuple(by_name[key] for key in keys) if set(keys) <= by_name.keys() else ()


def _find_relation_column(table: Table, source: str, target: str, remaining: list[str]) -> str | None:
    """Return Neo4j's `:TYPE`, a column named like "relation", or the middle column of a triple."""
    first, last = sorted(map(table.columns.index, (source, target)))
    middle = [name for name in table.columns[first + 1 : last] if name in remaining]
    if not table.has_header:
        return middle[0] if last - first == 2 and middle and not is_mostly_numeric(table.sample[middle[0]]) else None
    named = [name for relation in _RELATION_NAMES for name in remaining if normalize_name(name) == relation]
    infixed = [name for name in middle if normalize_name(name) in _INFIX_RELATION_NAMES]
    infixed = [name for name in infixed if not is_mostly_numeric(table.sample[name])]
    return next(iter([*find_field_columns(remaining, "TYPE"), *named, *infixed]), None)


def _choose_value_columns(table: Table, options: ReadOptions) -> tuple[str | None, str | None]:
    """Return the weight column and the probability column, by `options` or by name."""
    weight = resolve_optional_column(table, options.weight, Option("weight"))
    probability = resolve_optional_column(table, options.probability, Option("probability"))
    if options.channels:
        if options.probability is not None:
            template = "{channels} and {probability} both define the probability. Pass one of them."
            fields = {"channels": Option("channels"), "probability": Option("probability")}
            raise InputError(Diagnostic("conflicting_options", template, **fields))
        probability = score_by_channels(table, options.channels)
    named_probability = table.find_first_column(*_PROBABILITY_NAMES) or find_score_column(table)
    if options.probability is None and probability is None and named_probability != weight:
        probability = named_probability
    if options.weight is None and table.find_first_column(*_WEIGHT_NAMES) != probability:
        weight = table.find_first_column(*_WEIGHT_NAMES)
    if options.signed and options.weight is None and weight is None:
        weight = table.find_first_column("sign")
    return weight, probability

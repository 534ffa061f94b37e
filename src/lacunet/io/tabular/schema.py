"""Applying a fitted schema to the node table of a later graph."""

from dataclasses import replace

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.schema import ColumnSchema, Schema
from lacunet.core.source_table import SourceTable
from lacunet.io.tabular.column_types import normalize_dtype
from lacunet.io.tabular.dates import parse_dates
from lacunet.io.tabular.values import is_missing_marker, parse_booleans, parse_numbers


def apply_schema(graph: Graph, schema: Schema) -> tuple[Graph, list[str]]:
    """Return `graph` with its columns parsed by `schema` instead of by inference, and diagnostics on the changes."""
    if graph.attributes is None:
        return graph, []
    columns = graph.attributes.to_dict()
    rules = {name: schema[name] for name in columns if name in schema and graph.schema.get(name) != schema[name]}
    if not rules:
        return graph, []
    unparsed = {name: columns[name] for name in rules}
    for source in graph.source_tables:
        if names := {name: raw for name, raw in source.match_attributes(graph.attributes).items() if name in rules}:
            rows = source.load_rows()
            row_indices = source.compute_row_indices()
            for name, raw_name in names.items():
                unparsed[name] = rows[raw_name].gather(row_indices).rename(name)
                rules[name] = _override_rules(rules[name], graph.schema.get(name), source)
    changed = []
    diagnostics: list[str] = []
    for name, rule in rules.items():
        parsed, invalid = parse_column(unparsed[name], rule)
        if len(invalid):
            diagnostics.append(
                Diagnostic(
                    "schema_violation",
                    "{column} has the type {value_type} in the model, so {count} such as {value!r} counted as missing.",
                    column=name,
                    value_type=rule.value_type,
                    count=format_count(len(invalid), "value"),
                    value=invalid[0][:40],
                )
            )
        if not parsed.equals(columns[name]):
            changed.append(name)
        columns[name] = parsed
    if changed:
        template = "Parsed again by the model's schema: {columns}."
        diagnostics.insert(0, Diagnostic("schema_applied", template, columns=format_list(changed, 20)))
    return replace(graph, attributes=pl.DataFrame(columns), schema={**graph.schema, **rules}), diagnostics


def parse_column(column: pl.Series, rule: ColumnSchema) -> tuple[pl.Series, pl.Series]:
    """Return the values of `column` parsed by `rule`, and the text of those that are invalid for its type."""
    text = normalize_dtype(column)
    if text.dtype != pl.String:
        return text, pl.Series(dtype=pl.String)
    text = text.set((is_missing_marker(text) & ~text.is_in(list(rule.literal_values))).fill_null(False), None)
    if rule.value_type == "string" or not text.count():
        parsed = text
    elif rule.value_type == "boolean":
        parsed = parse_booleans(text.replace(["1", "0"], ["true", "false"]))
    elif rule.value_type == "date":
        parsed = parse_dates(text, rule.day_first).values
    elif (parsed := text.cast(pl.Int64, strict=False)).count() < text.count():
        parsed = normalize_dtype(parse_numbers(text, rule.decimal).values)
    return parsed.rename(column.name), text.filter(parsed.is_null() & text.is_not_null())


def _override_rules(rule: ColumnSchema, inferred: ColumnSchema | None, source: SourceTable) -> ColumnSchema:
    """Return `rule` with the user's options for this batch, and the `inferred` decimal separator as a default."""
    decimal = source.decimal or rule.decimal or (inferred.decimal if inferred else None)
    day_first = rule.day_first if source.day_first is None else source.day_first
    return replace(rule, decimal=decimal, day_first=day_first)

"""Parsing an edge table's rows into node codes and validated weights, probabilities, types and times."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.memory import require_memory
from lacunet.io.graph.edge_columns import choose_edge_columns
from lacunet.io.graph.edge_times import EdgeTimes, parse_times
from lacunet.io.graph.formats.gephi import parse_undirected_mask
from lacunet.io.graph.formats.string_db import are_thousandths, is_score_column
from lacunet.io.graph.id_checks import check_ids
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.null_endpoints import iterate_edge_batches
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import LINE, Table

_BYTES_PER_ROW = 64
_UNIX_TIME_RANGE = (3e8, 4.2e9)  # seconds; 1979 to 2103


@dataclass
class EdgeRows:
    """Parallel arrays with an element for each row of an edge table.

    Attributes:
        values: The arrays "weight" and "probability", if the table has them.
        is_undirected: Whether each row declares its edge undirected; None without a direction column.
        endpoint_names: The names of the source column and the target column, if the table has a header.
        node_types: The type of each source followed by that of each target, if the table has columns of those.
        tables_by_offset: For the rows of several tables, each table by the offset that was added to its lines.
    """

    table: Table
    sources: np.ndarray
    targets: np.ndarray
    lines: np.ndarray
    values: dict[str, np.ndarray]
    is_undirected: np.ndarray | None
    types: TypeCodes | None = None
    times: EdgeTimes | None = None
    endpoint_names: tuple[str, str] | None = None
    node_types: TypeCodes | None = None
    tables_by_offset: dict[int, Table] = field(default_factory=dict)

    def locate_line(self, line: int) -> tuple[Table, int]:
        """Return the table that an element of `lines` refers to, and the line in that table."""
        offset = max((offset for offset in self.tables_by_offset if offset <= line), default=0)
        return self.tables_by_offset.get(offset, self.table), line - offset


def read_edge_rows(
    table: Table,
    options: ReadOptions,
    index: NodeIndex,
    node_codes: np.ndarray | None,
    default_type_column: str | None = None,
) -> EdgeRows:
    """Read and validate every row. With `node_codes`, the endpoints are indices into it instead of ids."""
    columns = choose_edge_columns(table, options, default_type_column)
    if options.signed and columns.weight is None:
        template = "{option} needs weights, and {name} has none. Pass {remedy}."
        raise InputError(
            Diagnostic("no_weights", template, option=Option("signed"), name=table.name, remedy=Option("weight"))
        )
    if options.min_probability is not None and columns.probability is None:
        template = "{option} needs probabilities, and {name} has none. Pass {remedy}."
        fields = {"option": Option("min_probability"), "name": table.name, "remedy": Option("probability")}
        raise InputError(Diagnostic("no_probabilities", template, **fields))
    used_columns = (columns.weight, columns.probability, columns.direction, columns.edge_type, columns.time)
    value_columns = [LINE, *dict.fromkeys(filter(None, (*used_columns, *columns.node_types)))]
    source_chunks = [np.empty(0, np.int32)]
    target_chunks = [np.empty(0, np.int32)]
    value_batches = []
    for batch in iterate_edge_batches(table, columns.source, columns.target, index):
        for chunks, name in ((source_chunks, columns.source), (target_chunks, columns.target)):
            check_ids(table, batch, name)
            chunks.append(index.add(batch[name]) if node_codes is None else node_codes[batch[name].to_numpy()])
        value_batches.append(batch[value_columns])
    rows = pl.concat(value_batches) if value_batches else table.sample.clear().with_row_index(LINE)
    task = f"Building a graph from the {len(rows):,} rows of {table.name}"
    require_memory(len(rows) * _BYTES_PER_ROW, task, "Filter the rows, or use a machine with more memory.")
    roles = {"weight": columns.weight, "probability": columns.probability}
    values = {role: _parse_values(table, rows, role, name, options) for role, name in roles.items() if name}
    if columns.weight and columns.is_weight_inferred:
        _check_not_timestamps(table, rows, columns.weight, values["weight"])
    types = None
    if columns.edge_type:
        types = _parse_types(table, rows, columns.edge_type, is_requested=options.edge_type is not None)
    if options.signed:
        types = _append_signs(types, values["weight"] < 0)
        values["weight"] = np.abs(values["weight"])
    return EdgeRows(
        table,
        np.concatenate(source_chunks),
        np.concatenate(target_chunks),
        rows[LINE].to_numpy(),
        values,
        parse_undirected_mask(rows[columns.direction]) if columns.direction else None,
        types,
        parse_times(table, rows, columns.time, options) if columns.time else None,
        (columns.source, columns.target) if table.has_header else None,
        _parse_node_types(rows, columns.node_types),
    )


def describe_directed_input(name: str) -> Diagnostic:
    """Return the diagnostic for an input that declares directed edges."""
    option = Option("directed", False, flag="--undirected")
    return Diagnostic("directed_input", "{name} is directed. {option} overrides that.", name=name, option=option)


def _parse_types(table: Table, rows: pl.DataFrame, column: str, *, is_requested: bool) -> TypeCodes:
    types = TypeCodes.from_column(rows[column])
    if is_requested and (types.codes < 0).any():
        problem = f"the edge type in {column!r} is empty. Add it, or remove the row."
        raise table.create_error(rows[LINE][int(np.argmin(types.codes))], problem)
    return types.fill_missing()


def _parse_node_types(rows: pl.DataFrame, columns: tuple[str, ...]) -> TypeCodes | None:
    if not columns:
        return None
    parts = [TypeCodes.from_column(rows[name]) for name in columns]
    names = tuple(sorted({name for part in parts for name in part.names}))
    return TypeCodes(np.concatenate([part.recode(names) for part in parts]), names) if names else None


def _append_signs(types: TypeCodes | None, is_negative: np.ndarray) -> TypeCodes:
    """Return the types "positive" and "negative", or "TYPE:positive" and "TYPE:negative" for each of `types`."""
    prefixes = [""] if types is None else [f"{name}:" for name in types.names]
    names = tuple(prefix + sign for prefix in prefixes for sign in ("positive", "negative"))
    codes = is_negative.astype(np.int32) if types is None else 2 * types.codes + is_negative
    sorted_names = tuple(sorted(names))
    return TypeCodes(TypeCodes(codes, names).recode(sorted_names), sorted_names)


def _parse_values(table: Table, rows: pl.DataFrame, role: str, column: str, options: ReadOptions) -> np.ndarray:
    numbers, ambiguous_value = table.parse_numbers(rows[column], options.decimal)
    if ambiguous_value:
        problem = Diagnostic(
            "ambiguous_decimal",
            "the {role} {value!r} may have a decimal mark or a thousands mark. "
            "Name the decimal mark: {comma} or {point}",
            role=role,
            value=ambiguous_value,
            comma=Option("decimal", ","),
            point=Option("decimal", "."),
        )
        raise table.create_error(rows[LINE].filter(rows[column].cast(pl.String) == ambiguous_value)[0], problem)
    scale = 1
    if role == "probability" and is_score_column(table, column) and are_thousandths(numbers):
        scale = 1000
        template = "STRING's {column} was divided by 1000 and read as a probability."
        table.diagnostics.append(Diagnostic("string_score_scaled", template, column=column))
    values = numbers.to_numpy() / scale
    max_value = 1 if role == "probability" else np.finfo(np.float32).max
    min_value = -max_value if role == "weight" and options.signed else 0
    is_valid = (values >= min_value) & (values <= max_value)
    if not is_valid.all():
        row_index = int(np.argmin(is_valid))
        problem = _describe_invalid_value(role, rows[column][row_index], values[row_index], scale)
        raise table.create_error(rows[LINE][row_index], problem)
    return values


def _describe_invalid_value(role: str, raw_value: object, value: float, scale: int) -> Diagnostic:
    option = Option(role, "none")
    if raw_value is None:
        template = "the {role} is empty. Add it, remove the row, or pass {option} to ignore the column."
    elif np.isnan(value):
        raw_value = str(raw_value)[:80]
        template = "the {role} {value!r} is not a number. Correct it, or pass {option} to ignore the column."
    elif role == "probability":
        option = Option("weight")
        template = "the probability {value} is outside 0 to {scale}. Correct it, or if it is a strength, use {option}."
    elif value < 0:
        template = "the weight {value} is negative. Pass {signed} for signed edges, or {option} to ignore the column."
    else:
        template = "the weight {value} is too large. Correct it, remove the row, or pass {option} to ignore the column."
    return Diagnostic(
        "invalid_edge_value",
        template,
        role=role,
        value=raw_value,
        scale=scale,
        option=option,
        signed=Option("signed", True),
    )


def _check_not_timestamps(table: Table, rows: pl.DataFrame, column: str, values: np.ndarray) -> None:
    low, high = _UNIX_TIME_RANGE
    median = np.median(values[:: max(1, len(values) // 1000)]) if len(values) else 0
    if any(low * ticks_per_second <= median <= high * ticks_per_second for ticks_per_second in (1, 1e3, 1e6, 1e9)):
        problem = Diagnostic(
            "timestamp_weights",
            "column 3 holds values such as {example}, which look like Unix times. "
            "Pass {time} to read them as times, {ignore} to ignore them, or {use} to use them as weights.",
            time=Option("time", 3),
            example=rows[column][0],
            ignore=Option("weight", "none"),
            use=Option("weight", 3),
        )
        raise table.create_error(rows[LINE][0], problem)

"""Type inference for the columns of a node table, with missing values converted to null."""

from datetime import date, datetime
from itertools import batched

import numpy as np
import polars as pl

from lacunet.core.columns import ColumnType
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.formatting import format_count, format_list
from lacunet.core.parallel import map_ordered
from lacunet.core.schema import ColumnSchema
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.dates import has_date_majority, parse_dates
from lacunet.io.tabular.table import Table
from lacunet.io.tabular.values import (
    find_missing_markers,
    infer_decimal_separator,
    parse_booleans,
    parse_numbers,
    select_marker_candidates,
)

# Postal codes, telephone numbers, diagnosis codes such as 038.9, and digit strings too long to be measurements.
_NUMERIC_CODE = r"^([+0][0-9]+|0[0-9]{2,}\.[0-9]+|[0-9]{19,})$"
_CENSORED_VALUE = r"^[<>≤≥]=? ?-?[0-9.,]+$|^[0-9.,]+\+$"  # "<0.5" and "90+"
_SAMPLE_SIZE = 200
_VALUES_PER_BATCH = 1_000_000
_MAX_INTEGER_CATEGORIES = 30
_MAX_INVALID_FRACTION = 0.1
_MAX_EXACT_INTEGER = 2**53  # in a float64


def parse_columns(
    table: Table, frame: pl.DataFrame, lines: pl.Series, declared_types: dict[str, ColumnType], options: ReadOptions
) -> tuple[list[pl.Series], dict[str, ColumnSchema]]:
    """Return each column of `frame` as numbers, booleans, dates, lists or text, and the rules that parsed it.

    `lines` has the line number of each row. Diagnostics are appended to those of `table`.
    """
    parsed = {}
    may_group_digits = table.separator == ";" or table.has_decimal_commas or options.decimal == ","
    if not may_group_digits:
        parsed = _parse_plain_numbers([column for column in frame if column.name not in declared_types], frame.height)
    parsers = [
        _ColumnParser(column, table, lines, declared_types.get(column.name), options)
        for column in frame
        if column.name not in parsed
    ]
    parsed |= {column.name: column for column in map_ordered(_ColumnParser.parse_column, parsers)}
    schema = {name: _derive_schema(parsed[name].dtype) for name in frame.columns if parsed[name].count()}
    for parser in parsers:
        table.diagnostics += parser.diagnostics
        if parser.schema:
            schema[parser.column.name] = parser.schema
    return [parsed[name] for name in frame.columns], schema


def normalize_dtype(column: pl.Series) -> pl.Series:
    """Cast a data frame's column to one of the dtypes that node tables use."""
    dtype = column.dtype
    if dtype in (pl.Object, pl.Struct, pl.Binary):
        return normalize_dtype(_convert_objects(column.name, column.to_list()))
    if dtype.is_float() or dtype.is_decimal():
        numbers = column.cast(pl.Float64)
        return numbers.set(~numbers.is_finite().fill_null(True), None)
    if dtype.is_integer():
        numbers = column.cast(pl.Int64, strict=False)
        return numbers if numbers.null_count() == column.null_count() else column.cast(pl.String)
    if isinstance(dtype, pl.List | pl.Array):
        if dtype.inner.is_nested():
            return _convert_objects(column.name, column.to_list())
        return column.cast(pl.List(pl.Float64 if dtype.inner.is_float() else pl.String))
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (pl.Duration, pl.Time):
        return column.to_physical()
    return column.cast(pl.String) if dtype in (pl.Categorical, pl.Enum, pl.Null) else column


def _convert_objects(name: str, values: list[object]) -> pl.Series:
    """Return Python objects as floats if they are all numbers, and otherwise as text."""
    observed = [value for value in values if value is not None]
    if all(
        isinstance(value, float) or (isinstance(value, int) and abs(value) < _MAX_EXACT_INTEGER) for value in observed
    ):
        return pl.Series(name, np.array(values, np.float64))
    if all(isinstance(value, date) for value in observed):
        values = [value.isoformat() if isinstance(value, datetime) else value for value in values]
    values = [
        ";".join(map(str, value)) if isinstance(value, list | tuple | set | frozenset) else value for value in values
    ]
    return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)


def _derive_schema(dtype: pl.DataType) -> ColumnSchema:
    """Return the schema of a column that needed no parsing rule other than its type."""
    if dtype.is_numeric():
        return ColumnSchema("number", decimal="." if dtype.is_float() else None)
    if dtype.is_temporal():
        return ColumnSchema("date")
    return ColumnSchema("boolean" if dtype == pl.Boolean else "string")


def _parse_plain_numbers(columns: list[pl.Series], row_count: int) -> dict[str, pl.Series]:
    """Parse the text columns that contain only numeric literals, in batches, since a table may have thousands."""
    parsed = {}
    text_columns = [column for column in columns if column.dtype == pl.String]
    for batch in batched(text_columns, max(1, _VALUES_PER_BATCH // max(1, row_count)), strict=False):
        text = pl.concat(batch)
        numbers = text.cast(pl.Float64, strict=False)
        is_literal = ((numbers.abs() < _MAX_EXACT_INTEGER) & ~text.str.contains(_NUMERIC_CODE)).fill_null(False)
        shape = (len(batch), row_count)
        is_numeric = (is_literal | text.is_null()).to_numpy().reshape(shape).all(axis=1)
        is_integer = np.asarray((numbers == numbers.floor()).fill_null(True).to_numpy().reshape(shape).all(axis=1))
        for index in np.flatnonzero(is_numeric).tolist():
            values = numbers.slice(index * row_count, row_count).rename(batch[index].name)
            parsed[values.name] = values.cast(pl.Int64) if is_integer[index] else values
    return parsed


def _sample_values(text: pl.Series) -> pl.Series:
    """Return a systematic sample of the observed values, which is independent of the row order."""
    observed = text.drop_nulls()
    return observed if len(observed) <= _SAMPLE_SIZE else observed.sort().gather_every(len(observed) // _SAMPLE_SIZE)


class _ColumnParser:
    """Infers the type of one column. `parse_column` sets `schema` and `diagnostics`."""

    def __init__(
        self, column: pl.Series, table: Table, lines: pl.Series, declared_type: ColumnType | None, options: ReadOptions
    ) -> None:
        self.column = column
        self.table = table
        self.lines = lines
        self.declared_type = declared_type
        self.options = options
        self.diagnostics: list[str] = []
        self.schema: ColumnSchema | None = None

    def parse_column(self) -> pl.Series:
        """Return the column as the first of numbers, booleans, dates and text that represents its values."""
        if self.column.dtype in (pl.Categorical, pl.Enum) and not self.declared_type:  # its numbers are nominal
            return self._keep_text(self._replace_missing_markers(self.column.cast(pl.String)))
        column = normalize_dtype(self.column)
        if column.dtype != pl.String:
            return column
        text = self._replace_missing_markers(column)
        if self.declared_type not in (None, ColumnType.NUMBER) or not text.count():
            return self._keep_text(text)
        for parse in (self._parse_numbers, self._parse_booleans, self._parse_dates):
            if (values := parse(text)) is not None:
                return values.rename(column.name)
        if self.declared_type:
            is_invalid = parse_numbers(text, self.options.decimal).values.is_null() & text.is_not_null()
            problem = Diagnostic(
                "invalid_number",
                "{value!r} in the column {column!r} is not a number ({option}). Correct it, or leave the field empty.",
                value=text.filter(is_invalid)[0],
                column=column.name,
                option=Option("numeric"),
            )
            raise self.table.create_error(self.lines.filter(is_invalid)[0], problem)
        return self._keep_text(text)

    def _add_diagnostic(self, code: str, template: str, **fields: object) -> None:
        self.diagnostics.append(Diagnostic(code, template, column=self.column.name, **fields))

    def _keep_text(self, text: pl.Series) -> pl.Series:
        self.schema = ColumnSchema("string", literal_values=tuple(select_marker_candidates(text).sort()))
        return text

    def _replace_missing_markers(self, text: pl.Series) -> pl.Series:
        markers = find_missing_markers(text.drop_nulls().unique(), has_nulls=text.has_nulls())
        if markers.is_empty():
            return text
        if nonblank := sorted(filter(str.strip, markers)):
            listed = format_list(list(map(repr, nonblank)))
            self._add_diagnostic("missing_markers", "{column}: {markers} read as missing.", markers=listed)
        return text.set(text.is_in(markers.implode()).fill_null(False), None)

    def _parse_numbers(self, text: pl.Series) -> pl.Series | None:
        is_inferred = not self.declared_type
        sample = _sample_values(text)
        if is_inferred and (
            text.str.contains(_NUMERIC_CODE).any() or sample.str.contains(r"\d").sum() < len(sample) / 2
        ):
            return None
        integers = text.cast(pl.Int64, strict=False)
        if integers.null_count() == text.null_count():
            return integers
        sample = sample.filter(~sample.str.contains(_CENSORED_VALUE))
        if is_inferred and parse_numbers(sample).values.count() < max(1, len(sample) / 2):
            return None
        numbers, ambiguous_value = self.table.parse_numbers(text, self.options.decimal)
        # Among few distinct integers, a word is one more category: the chromosomes are 1 to 22, X and Y.
        may_be_nominal = (numbers == numbers.floor()).all() and numbers.n_unique() <= _MAX_INTEGER_CATEGORIES
        if not self._accept_values(text, numbers, "numbers", allow_invalid=is_inferred and not may_be_nominal):
            return None
        if ambiguous_value:
            template = "{column}: {value!r} was read with '.' as the decimal separator. If it is not, pass {option}."
            option = Option("decimal", ",", flag="--decimal ','")
            self._add_diagnostic("ambiguous_decimal", template, value=ambiguous_value, option=option)
        self.schema = ColumnSchema("number", decimal=infer_decimal_separator(text, numbers) or self.options.decimal)
        numbers = normalize_dtype(numbers)
        is_integer = (numbers == numbers.floor()).all() and (numbers.abs() < _MAX_EXACT_INTEGER).all()
        return numbers.cast(pl.Int64) if is_integer else numbers

    def _parse_booleans(self, text: pl.Series) -> pl.Series | None:
        if parse_booleans(_sample_values(text)).has_nulls():
            return None
        booleans = parse_booleans(text)
        spellings = text.drop_nulls().unique().str.to_lowercase()
        is_single_letter = spellings.n_unique() == 1 and len(spellings[0]) == 1
        return booleans if booleans.count() == text.count() and not is_single_letter else None

    def _parse_dates(self, text: pl.Series) -> pl.Series | None:
        if not has_date_majority(_sample_values(text)):
            return None
        dates, ambiguous_value, day_first = parse_dates(text, self.options.day_first)
        if not self._accept_values(text, dates, "dates", allow_invalid=not self.declared_type):
            return None
        if ambiguous_value:
            template = "{column}: dates such as {value!r} were read day first. If they are not, pass {option}."
            option = Option("day_first", False, flag="--month-first")
            self._add_diagnostic("ambiguous_date", template, value=ambiguous_value, option=option)
        self.schema = ColumnSchema("date", day_first=day_first)
        return dates

    def _accept_values(self, text: pl.Series, values: pl.Series, type_name: str, *, allow_invalid: bool) -> bool:
        """Return whether enough of `text` was parsed to `values`. If so, report the values that became missing."""
        is_invalid = values.is_null() & text.is_not_null()
        if not is_invalid.any():
            return True
        invalid = text.filter(is_invalid)
        if not allow_invalid or (~invalid.str.contains(_CENSORED_VALUE)).sum() > _MAX_INVALID_FRACTION * text.count():
            return False
        self._add_diagnostic(
            "invalid_values",
            "{column} contains {type_name}, except for {count} read as missing ({value!r} in {location}). "
            "To keep them, declare the column categorical ({option}).",
            type_name=type_name,
            count=format_count(len(invalid), "value"),
            value=invalid[0][:40],
            location=self.table.format_location(self.lines.filter(is_invalid)[0]),
            option=Option("categorical"),
        )
        return True

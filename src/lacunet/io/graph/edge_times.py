"""Parsing an edge table's column of times."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.dates import has_date_majority, parse_dates
from lacunet.io.tabular.table import LINE, SAMPLE_ROWS, Table

_ISO_DATE = r"^\d{4}-\d\d-\d\d"


class EdgeTimes(NamedTuple):
    """Float64 times, which are seconds since 1970 UTC if `are_dates`."""

    values: np.ndarray
    are_dates: bool


def parse_times(table: Table, rows: pl.DataFrame, column: str, options: ReadOptions) -> EdgeTimes:
    """Parse a column of numbers or of dates, or raise InputError for the first value that is not one."""
    raw_values = rows[column]
    if raw_values.dtype == pl.Object:
        raw_values = pl.Series([None if value is None else str(value) for value in raw_values], dtype=pl.String)
    elif raw_values.dtype in (pl.Categorical, pl.Enum):
        raw_values = raw_values.cast(pl.String)
    if raw_values.dtype == pl.String and has_date_majority(raw_values.head(SAMPLE_ROWS)):
        times = _parse_date_text(table, rows[LINE], raw_values, options.day_first)
    elif raw_values.dtype == pl.Duration:
        times = raw_values.dt.total_microseconds() / 1e6
    elif raw_values.dtype in (pl.Date, pl.Datetime):
        times = raw_values
    else:
        times = table.parse_numbers(raw_values, options.decimal).values
    are_dates = times.dtype.is_temporal()
    values = (times.dt.epoch("us").cast(pl.Float64) / 1e6 if are_dates else times).to_numpy()
    if not (is_valid := np.isfinite(values)).all():
        row_index = int(np.argmin(is_valid))
        value = raw_values[row_index]
        expected = "a date, as the other times are" if are_dates else "a number or a date such as 2024-01-31"
        problem = "the time is empty" if value is None else f"the time {str(value)[:80]!r} is not {expected}"
        raise table.create_error(rows[LINE][row_index], f"{problem}. Correct it, or remove the row.")
    return EdgeTimes(values, are_dates)


def _parse_date_text(table: Table, lines: pl.Series, text: pl.Series, day_first: bool | None) -> pl.Series:
    if text.head(1).str.contains(_ISO_DATE).all():
        # Polars parses one ISO 8601 format many times as fast as `parse_dates` parses any mixture.
        try:
            return text.str.to_datetime(time_unit="us", time_zone="UTC")
        except pl.exceptions.PolarsError:
            pass
    dates = parse_dates(text, day_first)
    if dates.ambiguous_value:
        problem = Diagnostic(
            "ambiguous_time",
            "the time {value!r} may have the day or the month first. Pass {day_first} or {month_first}.",
            value=dates.ambiguous_value,
            day_first=Option("day_first", True),
            month_first=Option("day_first", False, flag="--month-first"),
        )
        raise table.create_error(lines.filter(text == dates.ambiguous_value)[0], problem)
    return dates.values

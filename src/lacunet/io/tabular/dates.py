"""Parsing dates and times in their common formats."""

from datetime import date
from typing import NamedTuple

import polars as pl

_TIME = (
    r"(?i)[ T,]+(?<hour>\d{1,2}):(?<minute>\d\d)(:(?<second>\d\d(\.\d+)?))? ?(?<meridiem>[ap]m)?"
    r" ?(Z|UTC|GMT|(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    r"|\d\d?[- ][a-z]{3,9}\.?[- ,]+\d\d(\d\d)?|[a-z]{3,9}\.? \d\d?,? \d{4})($|[ T,]+\d)"
)
_DAY_SERIAL = r"^[1-6][0-9]{4}$"  # days since _SERIAL_EPOCH, as a spreadsheet writes an unformatted date
_SERIAL_EPOCH = date(1899, 12, 30)


class Dates(NamedTuple):
    """A parsed date column.

    Attributes:
        values: The dates, null where a value is not a date.
        ambiguous_value: A value such as "01/02/2024", if both orders parse equally many values.
        day_first: The order that was used, or None if no value depends on it.
    """

    values: pl.Series
    ambiguous_value: str | None
    day_first: bool | None


def has_date_majority(text: pl.Series) -> bool:
    """Return whether more than half of the values in `text` have the form of a date."""
    return text.str.contains(_DATE).sum() > 0.5 * len(text)


def parse_dates(text: pl.Series, day_first: bool | None = None) -> Dates:
    """Parse `text` in the day-month order that parses more values. `day_first`, by default True, breaks a tie."""
    distinct = text.drop_nulls().unique().sort()
    normalized = (
        distinct.str.replace(_TIME, "")
        .str.replace(r"([A-Za-z]{3})[A-Za-z]*", "${1}")
        .str.replace_all(r"[-/., ]+", "-")
        .str.replace(r"^(\d\d?-\w+-)([0-4]\d)$", "${1}20${2}")
        .str.replace(r"^(\d\d?-\w+-)(\d\d)$", "${1}19${2}")
    )
    day_month = _parse_calendar_dates(normalized, "%d-%m-%Y")
    month_day = _parse_calendar_dates(normalized, "%m-%d-%Y")
    is_tie = day_month.count() == month_day.count()
    is_day_first = day_month.count() > month_day.count() or (is_tie and day_first is not False)
    values = day_month if is_day_first else month_day
    seconds = _parse_seconds_of_day(distinct)
    if (seconds != 0).any():
        values = values.cast(pl.Datetime("us")) + (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    # By convention, "01.02.2024" has the day first.
    ambiguous = distinct.filter((day_month != month_day) & ~distinct.str.contains(r"^\d+\."))
    return Dates(
        text.replace_strict(distinct, values, return_dtype=values.dtype),
        ambiguous[0] if day_first is None and is_tie and len(ambiguous) else None,
        day_first if day_month.equals(month_day) else is_day_first,
    )


def _parse_calendar_dates(text: pl.Series, numeric_format: str) -> pl.Series:
    """Parse hyphen-separated dates and day serials. `numeric_format` is for all-digit dates that end in the year."""
    formats = {
        r"^\d{4}-\d+-\d+$": "%Y-%m-%d",
        r"^\d\d?-\d+-\d{4}$": numeric_format,
        r"^\d\d?-\D{3}-\d{4}$": "%d-%b-%Y",
        r"^\D{3}-\d+-\d{4}$": "%b-%d-%Y",
    }
    value = pl.first()
    candidates = [
        pl.when(value.str.contains(pattern)).then(value).str.to_date(date_format, strict=False)
        for pattern, date_format in formats.items()
    ]
    serial = pl.when(value.str.contains(_DAY_SERIAL)).then(value).cast(pl.Int32, strict=False)
    candidates.append(pl.lit(_SERIAL_EPOCH) + pl.duration(days=serial))
    return text.to_frame().select(pl.coalesce(candidates)).to_series()


def _parse_seconds_of_day(text: pl.Series) -> pl.Series:
    """Return the time of day in UTC, in seconds. A time without an offset is in UTC."""
    groups = text.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    meridiem = pl.col("meridiem").str.to_lowercase()
    hour = pl.when(meridiem == "am").then(hour % 12).when(meridiem == "pm").then(hour % 12 + 12).otherwise(hour)
    offset_minutes = (60 * zone_hour + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return groups.select(3600 * hour + 60 * (minute - offset_minutes) + second).to_series()

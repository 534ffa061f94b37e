"""Parsing missing-value markers, booleans and locale-dependent numbers."""

import math
from typing import NamedTuple

import polars as pl

# In lowercase. "none" is excluded, since it is as often an observed value; Python's "None" is matched separately.
MISSING_MARKERS = frozenset(
    ["", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "<na>", "\\n", "(blank)"]
) | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_MAX_MARKER_BYTES = 11
_TRUE_WORDS = ["true", "yes", "y", "t"]
_FALSE_WORDS = ["false", "no", "n", "f"]
_REGION_CODE = "^([A-Z]{2}|EMEA|APAC|APJ|LATAM|MEA|MENA|ANZ|ASIA|USA)$"
# A marker is an observed value if most other values match its pattern: Namibia or North America among region codes,
# sodium among elements, and the minus strand or a negative test beside "+".
_LITERAL_CONTEXTS = {"NA": _REGION_CODE, "Na": "^[A-Z][a-z]?$", "-": "^[-+±/]+$", "--": "^[-+±/]+$"}
# Markers that are also categories, names or codes.
_AMBIGUOUS_WORDS = ["None", "Nan", "Nat", "Null", "Na"]
_STARTS_WITH_NUMBER = r"^\W*[0-9]"
_ORDINAL_LEVEL = "^(Some|Few|Many|All|Low|High|Mild|Moderate|Severe|Light|Heavy|Partial|Full|Basic|Primary|Secondary)$"
_NUMBER_TEMPLATE = (
    r"^[+-]?([1-9][0-9]{{0,2}}(\{grouping}[0-9]{{2,3}})*\{grouping}[0-9]{{3}}|[0-9]*)"
    r"(\{decimal}[0-9]*)?([eE][+-]?[0-9]+)?$"
)
_POINT_GROUPED_INTEGER = r"^-?[1-9].*\.[0-9]{3}$"


class Numbers(NamedTuple):
    """A parsed numeric column.

    Attributes:
        values: The floats, null where a value is not a number.
        ambiguous_value: A value such as "1,234", if both decimal separators parse equally many values.
    """

    values: pl.Series
    ambiguous_value: str | None = None


def is_missing_marker(text: pl.Series) -> pl.Series:
    """Return a mask of the values that denote a missing value, regardless of the rest of the column."""
    return text.str.strip_chars().str.to_lowercase().is_in(list(MISSING_MARKERS)) | (text == "None")


def select_marker_candidates(text: pl.Series) -> pl.Series:
    """Return the values of `text` for which `is_missing_marker` holds. Long values are not examined."""
    short_values = text.filter(text.str.len_bytes() <= _MAX_MARKER_BYTES).unique(maintain_order=True)
    return short_values.filter(is_missing_marker(short_values))


def find_missing_markers(distinct: pl.Series, *, has_nulls: bool = False) -> pl.Series:
    """Return those of a column's `distinct` values that denote a missing value, given its other values."""
    markers = select_marker_candidates(distinct)
    if markers.is_empty():
        return markers
    observed = distinct.filter(~distinct.is_in(markers.implode()))
    if observed.is_empty():
        return markers
    literals = [marker for marker, pattern in _LITERAL_CONTEXTS.items() if _matches_majority(observed, pattern)]
    # "None" is a category beside "Some", and in a column of words whose missing values are empty fields.
    has_words = has_nulls and _matches_majority(observed, r"^\p{L}") and parse_booleans(observed).has_nulls()
    if has_words or observed.str.contains(_ORDINAL_LEVEL).any():
        literals.append("None")
    return markers.filter(~markers.is_in(literals)) if literals else markers


def find_unambiguous_markers(distinct: pl.Series, *, has_nulls: bool = False) -> pl.Series:
    """Return the result of `find_missing_markers` without the words that could be observed values, such as "None".

    Among numbers or dates such a word is a missing value, unless the column denotes those in another way too.
    """
    markers = find_missing_markers(distinct, has_nulls=has_nulls)
    unambiguous = markers.filter(~markers.is_in(_AMBIGUOUS_WORDS))
    if len(unambiguous) == len(markers):
        return markers
    observed = distinct.filter(~distinct.is_in(markers.implode()))
    if not _matches_majority(observed, _STARTS_WITH_NUMBER):
        return unambiguous
    return markers.filter(markers != "None") if has_nulls or len(unambiguous) else markers


def parse_booleans(text: pl.Series) -> pl.Series:
    """Return words such as "yes" and "F" as booleans, and null for any other value."""
    values = dict.fromkeys(_TRUE_WORDS, True) | dict.fromkeys(_FALSE_WORDS, False)
    return text.str.to_lowercase().replace_strict(values, default=None, return_dtype=pl.Boolean)


def infer_decimal_separator(text: pl.Series, numbers: pl.Series) -> str | None:
    """Return the decimal separator with which `text` was parsed to `numbers`, or None if no value has a separator."""
    indices = (text.str.contains("[.,]") & numbers.is_not_null()).arg_true().head(1)
    if indices.is_empty():
        return None
    example = text.gather(indices)
    with_point = _parse_with_separator(_normalize_number_text(example), ".")[0]
    divisor = 100 if example[0].endswith("%") else 1
    return "." if with_point is not None and math.isclose(with_point / divisor, numbers[indices[0]]) else ","


def parse_numbers(column: pl.Series, decimal: str | None = None, *, may_group_digits: bool = False) -> Numbers:
    """Parse `column` with the decimal separator that parses more values. `decimal`, or else ".", breaks a tie.

    The point in "1.234" is considered as a thousands separator only if `decimal` is "," or `may_group_digits` is set.
    """
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return Numbers(column.cast(pl.Float64))
    text = pl.Series(column.name, map(str, column)) if column.dtype in (pl.Object, pl.List, pl.Struct) else column
    text = text.cast(pl.String, strict=False)
    floats = text.cast(pl.Float64, strict=False)
    may_group_digits = decimal == "," or (may_group_digits and decimal is None)
    has_grouped_digits = may_group_digits and text.str.contains(_POINT_GROUPED_INTEGER).any()
    if floats.null_count() == text.null_count() and not has_grouped_digits:
        return Numbers(floats)

    distinct = text.drop_nulls().unique(maintain_order=True)
    normalized = _normalize_number_text(distinct)
    with_point = _parse_with_separator(normalized, ".")
    with_comma = _parse_with_separator(normalized, ",")
    is_tie = with_point.count() == with_comma.count()
    values = with_comma if with_comma.count() > with_point.count() or (is_tie and decimal == ",") else with_point
    divisors = distinct.str.ends_with("%").replace_strict({True: 100.0, False: 1.0}, return_dtype=pl.Float64)
    ambiguous = distinct.filter(with_point != with_comma)
    return Numbers(
        text.replace_strict(distinct, values / divisors, return_dtype=pl.Float64),
        ambiguous[0] if decimal is None and is_tie and len(ambiguous) else None,
    )


def _matches_majority(text: pl.Series, pattern: str) -> bool:
    return text.str.contains(pattern).sum() > len(text) / 2


def _normalize_number_text(text: pl.Series) -> pl.Series:
    """Remove currency and percent signs and spaces between digit groups, and write a negative sign as a leading "-"."""
    return (
        text.str.normalize("NFKC")
        .str.replace_all(r"^\p{Sc} ?| ?[\p{Sc}%]$", "")
        .str.replace_all(r"[ '’]([0-9]{3})\b", "${1}")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )


def _parse_with_separator(text: pl.Series, decimal: str) -> pl.Series:
    """Parse normalized `text` with the separator `decimal`. The other of "." and "," groups the digits."""
    grouping = "," if decimal == "." else "."
    canonical = text.str.replace_all(grouping, "", literal=True).str.replace(decimal, ".", literal=True)
    pattern = _NUMBER_TEMPLATE.format(grouping=grouping, decimal=decimal)
    is_valid = text.str.contains(pattern) | text.str.contains(r"(?i)^[+-]?inf(inity)?$")
    return canonical.cast(pl.Float64, strict=False).set(~is_valid, None)

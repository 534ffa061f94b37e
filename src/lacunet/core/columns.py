"""Inferring the semantic type of each column of a node table, from its values and its name."""

import re
from collections.abc import Mapping
from enum import StrEnum

import numpy as np
import polars as pl

TAG_SEPARATOR = r"\s*[;|,]\s*"
WORD_PATTERN = r"\w+"
_MAX_SAMPLED_VALUES = 20_000
_MIN_ROWS_FOR_STATISTICS = 20

# The words of a column's name decide where its values are ambiguous.
_CODE_NAME = re.compile(r"\b(id|uid|uuid|guid|key|code|no|zip|zipcode|postcode|phone|ssn|isbn)$|^index$")
_NUMERIC_NAME = re.compile(r"\b(age|year|count|size|length|height|weight|income|salary|price|amount|score)\b")
_PERSONAL_NAME = re.compile(r"\b(e?mail|(tele)?phone|user ?name|login|handle|url)\b|^(full ?)?name$|^label$")
_TEXT_NAME = re.compile(r"\b(description|summary|abstract|bio|about|comments?|review|text|notes)\b|^title$")


class ColumnType(StrEnum):
    """The semantic type of a column. The values are stable keys; `description` is the display text."""

    NUMBER = "number"
    INTEGER = "integer"
    DATE = "date"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    TAGS = "tags"
    TEXT = "text"
    IDENTIFIER = "identifier"
    EMPTY = "empty"

    @property
    def description(self) -> str:
        """The phrase that summaries use for this type."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    ColumnType.NUMBER: "numbers",
    ColumnType.INTEGER: "integers (as categories and as numbers)",
    ColumnType.DATE: "dates",
    ColumnType.BOOLEAN: "yes or no",
    ColumnType.CATEGORY: "categories",
    ColumnType.TAGS: "lists of tags",
    ColumnType.TEXT: "free text",
    ColumnType.IDENTIFIER: "identifiers (unused)",
    ColumnType.EMPTY: "empty (unused)",
}


def infer_column_types(table: pl.DataFrame, declared: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    """Return the type of each column: the one in `declared`, or else the one inferred from its values."""
    return {column.name: declared.get(column.name) or _infer_column_type(column) for column in table}


def has_code_name(name: str) -> bool:
    """Return whether a column's name suggests that its integers are codes, as "zip" does."""
    return bool(_CODE_NAME.search(_split_name(name)))


def has_numeric_name(name: str) -> bool:
    """Return whether a column's name suggests that its integers are quantities, as "age" does."""
    return bool(_NUMERIC_NAME.search(_split_name(name))) and not has_code_name(name)


def _infer_column_type(column: pl.Series) -> ColumnType:
    observed = (column.fill_nan(None) if column.dtype.is_float() else column).drop_nulls()
    if observed.is_empty():
        return ColumnType.EMPTY
    if observed.dtype == pl.Boolean:
        return ColumnType.BOOLEAN
    if observed.dtype.is_temporal():
        return ColumnType.DATE
    if observed.dtype == pl.List:
        return ColumnType.TAGS
    if observed.dtype.is_numeric():
        return _infer_numeric_type(observed)
    return _infer_text_type(observed.cast(pl.String))


def _infer_numeric_type(observed: pl.Series) -> ColumnType:
    # pandas stores integers with missing values as floats, so the values decide and not the dtype.
    values = observed.cast(pl.Float64).to_numpy()
    if (values != np.floor(values)).any():
        return ColumnType.NUMBER
    distinct = np.unique(values)
    is_code = has_code_name(observed.name)
    if len(distinct) <= 2 or has_numeric_name(observed.name):
        return ColumnType.INTEGER
    if len(distinct) > 0.95 * len(values):
        has_enough_rows = len(values) >= _MIN_ROWS_FOR_STATISTICS
        if is_code or (has_enough_rows and _are_serial_numbers(distinct)):
            return ColumnType.IDENTIFIER
    return ColumnType.CATEGORY if is_code else ColumnType.INTEGER


def _are_serial_numbers(distinct: np.ndarray) -> bool:
    """Return whether sorted distinct integers are row numbers, or account or telephone numbers of one length."""
    if np.mean(np.diff(distinct) == 1) > 0.8:
        return True
    have_one_length = distinct[0] >= 1e7 and distinct[-1] < 10 * distinct[0]
    # Unix timestamps have one length too, but lie between 1998 and 2039.
    are_timestamps = any(9e8 * unit < distinct[0] and distinct[-1] < 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    return bool(have_one_length and not are_timestamps)


def _infer_text_type(observed: pl.Series) -> ColumnType:
    distinct = observed.unique()
    # A sample by hash doesn't depend on the order of the rows.
    sample = distinct.filter(distinct.hash() % (1 + len(distinct) // _MAX_SAMPLED_VALUES) == 0)
    name = _split_name(observed.name)
    distinct_fraction = len(distinct) / len(observed)
    mean_word_count = sample.str.count_matches(r"\S+").sum() / len(sample)
    is_personal = bool(_PERSONAL_NAME.search(name))
    if not is_personal and _are_tag_lists(sample, distinct_fraction):
        return ColumnType.TAGS
    if _TEXT_NAME.search(name) and mean_word_count > 1.2 and distinct_fraction > 0.2:
        return ColumnType.TEXT
    min_text_word_count = 4 if is_personal else 3
    if mean_word_count >= 6 or (mean_word_count >= min_text_word_count and distinct_fraction > 0.5):
        return ColumnType.TEXT
    if len(observed) >= _MIN_ROWS_FOR_STATISTICS:
        # Personal names and addresses have occasional duplicates.
        min_identifier_fraction = 0.5 if is_personal else 0.95
        return ColumnType.IDENTIFIER if distinct_fraction > min_identifier_fraction else ColumnType.CATEGORY
    # In a few rows any column may be free of duplicates, so the name or the format must suggest an identifier too.
    suggests_identifier = is_personal or _CODE_NAME.search(name) or sample.str.contains(r"@|\d{3}").all()
    if distinct_fraction == 1 and len(observed) > 2 and suggests_identifier:
        return ColumnType.IDENTIFIER
    return ColumnType.CATEGORY


def _are_tag_lists(sample: pl.Series, distinct_fraction: float) -> bool:
    lists = sample.str.replace_all(TAG_SEPARATOR, ";").str.split(";")
    tags = lists.explode().str.strip_chars("[] '\"")
    if len(tags) < 1.15 * len(sample) or tags.str.count_matches(r"\S+").sum() > 3 * len(tags):
        return False
    if sample.str.contains(r"[;|]|^\[.*\]$").sum() > 0.1 * len(sample):
        return True
    # A comma alone may be that of "Austin, TX", which is one category.
    are_name_pairs = (lists.list.len() == 2).all() and sample.str.contains(r"^\p{Lu}.*, \p{Lu}").all()
    return tags.n_unique() <= 0.75 * len(tags) and not (are_name_pairs and distinct_fraction <= 0.5)


def _split_name(name: str) -> str:
    """Return the lowercase words of a column's name: "userID" and "user_id" are both "user id"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).strip().lower()

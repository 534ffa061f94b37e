"""Encoders of one column of a node table: one-hot, quantile spline and TF-IDF.

An observed value becomes a row of unit norm, so that no column dominates. A missing value becomes an empty row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.columns import TAG_SEPARATOR, WORD_PATTERN
from lacunet.core.rows import normalize_rows
from lacunet.preprocessing.idf import compute_idf

MAX_VOCABULARY_SIZE = 50_000
_KNOT_COUNT = 8


@dataclass(frozen=True)
class CategoryEncoder:
    """One-hot encoding. A category that `fit` did not see is treated as missing."""

    column: str
    weight: float
    values: list[str]

    @classmethod
    def fit(cls, column: pl.Series, weight: float = 1.0) -> Self:
        return cls(column.name, weight, _count_vocabulary(to_text(column))["value"].to_list())

    @property
    def n_features_out(self) -> int:
        return len(self.values)

    def transform(self, column: pl.Series) -> csr_array:
        return _encode_one_hot(_find_vocabulary_indices(to_text(column), self.values), self.n_features_out)


@dataclass(frozen=True)
class QuantileEncoder:
    """Interpolation between knots at the column's quantiles, so that near values overlap in any unit.

    A value at the fraction t of the interval between two knots has the weights cos(πt/2) and sin(πt/2) on them.
    """

    column: str
    weight: float
    knots: list[float]

    @classmethod
    def fit(cls, column: pl.Series, weight: float = 1.0) -> Self:
        numbers = to_float_array(column)
        observed = numbers[~np.isnan(numbers)]
        if not len(observed):
            return cls(column.name, weight, [])
        knots = np.unique(np.quantile(observed, np.linspace(0, 1, _KNOT_COUNT), method="nearest"))
        return cls(column.name, weight, knots.tolist())

    @property
    def n_features_out(self) -> int:
        return len(self.knots)

    def transform(self, column: pl.Series) -> csr_array:
        numbers = to_float_array(column)
        is_observed = ~np.isnan(numbers)
        knot_count = len(self.knots)
        if knot_count < 2:
            return _encode_one_hot(np.where(is_observed, knot_count - 1, -1), knot_count)
        positions = np.interp(numbers[is_observed], self.knots, np.arange(knot_count))
        lower_knots = np.minimum(positions.astype(np.int32), knot_count - 2)
        angles = ((positions - lower_knots) * (np.pi / 2)).astype(np.float32)
        data = np.column_stack([np.cos(angles).clip(0), np.sin(angles)]).ravel()
        indices = np.column_stack([lower_knots, lower_knots + 1]).ravel()
        indptr = np.concatenate([[0], 2 * np.cumsum(is_observed)], dtype=np.int32)
        return csr_array((data, indices, indptr), shape=(len(numbers), knot_count))


@dataclass(frozen=True)
class TfidfEncoder:
    """TF-IDF of the tags in a list or the words in a text, with the sublinear term frequency 1 + ln(count)."""

    column: str
    weight: float
    is_text: bool
    terms: list[str]
    idf: list[float]

    @classmethod
    def fit(cls, column: pl.Series, is_text: bool) -> Self:
        vocabulary = _count_vocabulary(_tokenize_column(column, is_text).unique()["term"])
        idf = compute_idf(vocabulary["count"].to_numpy(), len(column) - column.null_count())
        return cls(column.name, 1.0, is_text, vocabulary["value"].to_list(), idf.tolist())

    @property
    def n_features_out(self) -> int:
        return len(self.terms)

    def transform(self, column: pl.Series) -> csr_array:
        tokens = _tokenize_column(column, self.is_text)
        rows = tokens["row"].cast(pl.Int32).to_numpy()
        indices = _find_vocabulary_indices(tokens["term"], self.terms)
        in_vocabulary = indices >= 0
        counts = csr_array(
            (np.ones(in_vocabulary.sum(), np.float32), (rows[in_vocabulary], indices[in_vocabulary])),
            shape=(len(column), self.n_features_out),
        )
        counts.data = (1 + np.log(counts.data)) * np.array(self.idf, np.float32)[counts.indices]
        return normalize_rows(counts)


type ColumnEncoder = CategoryEncoder | QuantileEncoder | TfidfEncoder


def to_float_array(column: pl.Series) -> np.ndarray:
    """Return a column as floats, with NaN for each value that is missing or not a finite number."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("s")
    values = column.to_physical() if column.dtype.is_temporal() else column
    numbers = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def to_text(column: pl.Series) -> pl.Series:
    """Return a column as strings, in which 7 and 7.0 are equal, since a later table may have another dtype."""
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(";")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _encode_one_hot(indices: np.ndarray, n_features: int) -> csr_array:
    """Return a row with a 1 at each index, or an empty row where the index is negative."""
    is_observed = indices >= 0
    indptr = np.concatenate([[0], np.cumsum(is_observed)], dtype=np.int32)
    return csr_array((np.ones(indptr[-1], np.float32), indices[is_observed], indptr), shape=(len(indices), n_features))


def _count_vocabulary(values: pl.Series) -> pl.DataFrame:
    """Return the columns "value" and "count" for the most frequent values, in descending order of count."""
    counts = values.drop_nulls().rename("value").value_counts()
    return counts.sort("count", "value", descending=[True, False]).head(MAX_VOCABULARY_SIZE)


def _find_vocabulary_indices(values: pl.Series, vocabulary: list[str]) -> np.ndarray:
    """Return the index of each value in `vocabulary`, or −1."""
    return values.cast(pl.Enum(vocabulary), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _tokenize_column(column: pl.Series, is_text: bool) -> pl.DataFrame:
    """Return the columns "row" and "term", with one record for each occurrence of a term."""
    if is_text:
        term_lists = to_text(column).str.to_lowercase().str.extract_all(WORD_PATTERN)
    elif column.dtype == pl.List:
        term_lists = column.cast(pl.List(pl.String))
    else:
        term_lists = to_text(column).str.strip_chars("[]").str.replace_all(TAG_SEPARATOR, ";").str.split(";")
    tokens = term_lists.to_frame("term").with_row_index("row").explode("term")
    return tokens.with_columns(pl.col("term").str.strip_chars(" '\"")).filter(pl.col("term") != "")

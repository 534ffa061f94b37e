"""The encoder of many numeric columns at once: a feature matrix, or the numeric columns of a wide table."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import normalize_rows, replace_data, scale_rows
from lacunet.preprocessing.outliers import find_missing_codes, find_outliers

_MAX_SAMPLE_VALUES = 10_000_000  # enough to estimate each column's mean and standard deviation
_MAX_SAMPLE_ENTRIES = 200_000


@dataclass(frozen=True)
class MatrixEncoder:
    """Rows of unit norm. Dense columns are first standardized, which imputes the mean; sparse counts are not.

    Attributes:
        columns: The names of a table's columns; empty for a feature matrix.
        n_features_out: The number of encoded columns.
        means: Each encoded column's mean, or None if the matrix is sparse.
        scales: Each encoded column's standard deviation, or None if the matrix is sparse.
        constant_indices: The input's constant columns, which are dropped.
        missing_codes: Sentinel values such as -999, which are treated as missing.
    """

    columns: list[str]
    n_features_out: int
    means: list[float] | None
    scales: list[float] | None
    constant_indices: list[int] = field(default_factory=list)
    missing_codes: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, matrix: csr_array, columns: list[str]) -> Self | None:
        """Return the encoder of `matrix`, or None if all of its columns are constant."""
        is_constant = _find_constant_columns(matrix)
        if is_constant.all():
            return None
        constant_indices = np.flatnonzero(is_constant).tolist()
        matrix = _drop_columns(matrix, constant_indices)
        codes = find_missing_codes(_sample_rows(matrix) if _is_dense(matrix) else _sample_entries(matrix))
        matrix = _mask_codes(matrix, codes)
        means = scales = None
        if _is_dense(matrix):
            means, scales = estimate_moments(_sample_rows(matrix))
        if columns:  # a table's columns are selected by name
            columns = [name for name, constant in zip(columns, is_constant, strict=True) if not constant]
            constant_indices = []
        return cls(columns, matrix.shape[1], means, scales, constant_indices, codes)

    @property
    def n_features_in(self) -> int:
        return self.n_features_out + len(self.constant_indices)

    def clean_input(self, matrix: csr_array) -> csr_array:
        """Return the input for `transform`: without the constant columns, and with NaN for each missing-value code."""
        return _mask_codes(_drop_columns(matrix, self.constant_indices), self.missing_codes)

    def transform(self, matrix: csr_array) -> csr_array:
        if self.means is not None:
            standardized = ((matrix.toarray() - self.means) / self.scales).clip(-5, 5)
            matrix = scale_rows(csr_array(standardized.astype(np.float32)), np.diff(matrix.indptr) > 0)
        observed = csr_array((np.nan_to_num(matrix.data), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
        observed.eliminate_zeros()
        return normalize_rows(observed)


def _find_constant_columns(matrix: csr_array) -> np.ndarray:
    """Return which columns have at most one distinct observed value. An empty row is missing, not zero."""
    has_zeros = np.bincount(matrix.indices, minlength=matrix.shape[1]) < np.count_nonzero(np.diff(matrix.indptr))
    minima = np.where(has_zeros, 0, np.inf).astype(matrix.dtype)
    maxima = -minima
    np.fmin.at(minima, matrix.indices, matrix.data)
    np.fmax.at(maxima, matrix.indices, matrix.data)
    return minima >= maxima


def _drop_columns(matrix: csr_array, indices: list[int]) -> csr_array:
    return matrix[:, np.delete(np.arange(matrix.shape[1]), indices)] if indices else matrix


def _mask_codes(matrix: csr_array, codes: list[float]) -> csr_array:
    return replace_data(matrix, np.where(np.isin(matrix.data, codes), np.nan, matrix.data)) if codes else matrix


def _is_dense(matrix: csr_array) -> bool:
    """Return whether most observed values are nonzero, and are not all 1."""
    missing = np.isnan(matrix.data)
    observed_count = np.count_nonzero(np.diff(matrix.indptr)) * matrix.shape[1] - missing.sum()
    return matrix.nnz - missing.sum() > 0.5 * observed_count and not (matrix.data[~missing] == 1).all()


def _sample_rows(matrix: csr_array) -> np.ndarray:
    values = matrix[np.flatnonzero(np.diff(matrix.indptr))[:: 1 + matrix.nnz // _MAX_SAMPLE_VALUES]].toarray()
    return np.where(np.isfinite(values), values, np.nan)


def _sample_entries(matrix: csr_array) -> np.ndarray:
    """Return zero and some stored values as one column, since counts share a unit."""
    values = matrix.data[:: 1 + matrix.nnz // _MAX_SAMPLE_ENTRIES]
    return np.insert(values[np.isfinite(values)], 0, 0)[:, None]


def estimate_moments(values: np.ndarray) -> tuple[list[float], list[float]]:
    """Return each column's mean and standard deviation, without its outliers."""
    inliers = np.ma.masked_array(values, np.isnan(values) | find_outliers(values))
    scales = inliers.std(0, np.float64).filled(0)
    return inliers.mean(0, np.float64).filled(0).tolist(), np.where(scales > 0, scales, 1).tolist()

"""Outliers and missing-value codes (such as -999) in a numeric matrix."""

import numpy as np

_MAX_DEVIATIONS = 10  # in median absolute deviations; 6.7 standard deviations of a normal distribution
_SAMPLE_ROWS = 2000
_MIN_CODE_MAGNITUDE = 77  # a repeated outlier nearer to zero is more often a detection limit, which is information
_MIN_CODE_FRACTION = 0.001
_MIN_CODE_FRACTION_OF_OUTLIERS = 0.1


def find_outliers(values: np.ndarray) -> np.ndarray:
    """Return which nonzero values are far from the rest of their column. NaN is a missing value.

    The center and the scale are those of the distinct values, so neither a frequent code nor frequent zeros move them.
    """
    distinct = np.sort(values[:: 1 + len(values) // _SAMPLE_ROWS], axis=0).astype(np.float64)
    distinct[1:][distinct[1:] == distinct[:-1]] = np.nan
    centers = _compute_medians(distinct)
    radii = _MAX_DEVIATIONS * _compute_medians(np.abs(distinct - centers))
    return ((values < centers - radii) | (values > centers + radii)) & (radii > 0) & (values != 0)


def find_missing_codes(values: np.ndarray) -> list[float]:
    """Return the values that stand for a missing value: outliers that recur exactly, or the only negative value."""
    outliers = values[find_outliers(values)]
    candidates, counts = np.unique(outliers, return_counts=True)
    min_count = max(2, _MIN_CODE_FRACTION * values.size, _MIN_CODE_FRACTION_OF_OUTLIERS * len(outliers))
    codes = candidates[counts >= min_count]
    negatives = values[values < 0]
    if len(negatives) and negatives.min() == negatives.max() and (values > 0).any():
        codes = np.union1d(codes, negatives[:1])
    return codes[np.abs(codes) >= _MIN_CODE_MAGNITUDE].tolist()


def _compute_medians(values: np.ndarray) -> np.ndarray:
    """Return each column's median without its NaN values. `np.nanmedian` loops over the columns in Python."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    middle_rows = np.array([(counts - 1) // 2, counts // 2])
    return np.take_along_axis(np.sort(values, axis=0), middle_rows, axis=0).mean(axis=0)

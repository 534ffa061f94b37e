"""Conformal prediction intervals from binned out-of-fold residuals (Boström and Johansson, 2020)."""

import numpy as np

COVERAGE = 0.9
_RESIDUALS_PER_BIN = 300
_MAX_BIN_COUNT = 10


def fit_intervals(predictions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return three rows with a column for each bin of `predictions`: its median, and its lower and upper residual."""
    bin_count = int(np.clip(len(values) // _RESIDUALS_PER_BIN, 1, _MAX_BIN_COUNT))
    columns = []
    for indices in np.array_split(np.argsort(predictions, kind="stable"), bin_count):
        # Weibull's plotting positions, k / (n + 1), give a new residual the nominal coverage.
        bounds = np.quantile(
            values[indices] - predictions[indices], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], method="weibull"
        )
        columns.append([np.median(predictions[indices]), min(0, bounds[0]), max(0, bounds[1])])
    return np.array(columns).T


def apply_intervals(table: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper bound of each prediction, for a `table` from `fit_intervals`."""
    medians, lower, upper = table
    return predictions + np.interp(predictions, medians, lower), predictions + np.interp(predictions, medians, upper)

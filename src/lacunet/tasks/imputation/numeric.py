"""Imputation of numbers: stacked regression (Breiman, 1996) of leave-one-out estimates.

The target is the rank-based inverse normal transform of the column, which is robust to outliers. As in predictive mean
matching, every imputed value is copied from an observed row, the donor.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from lacunet.core.parallel import run_chunks
from lacunet.optim.logistic import fit_logistic
from lacunet.tasks.node_prediction.ensemble import FOLD_COUNT
from lacunet.tasks.node_prediction.leave_one_out import Estimates, LeaveOneOutModels
from lacunet.tasks.node_prediction.local_features import LocalFeatures

_TOLERANCE = 0.5  # in standard deviations; the confidence is the probability of an error up to this
_MIN_STACKING_ROWS = 30  # with fewer observed values, the estimates are averaged
_ROWS_PER_CHUNK = 4096


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Return the rank-based inverse normal transform of `values`. Equal values get equal scores."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((counts.cumsum() - counts / 2) / len(values))[inverse]


class NumericImputer:
    """A model of one column, fitted to the shuffled `observed_rows` of its `values`.

    Attributes:
        score: The mean absolute error on held-out values.
        baseline_score: The same for always predicting the mean.
        exact_match_rate: The fraction of held-out values that were predicted exactly.
    """

    def __init__(self, features: LocalFeatures, values: np.ndarray, observed_rows: np.ndarray) -> None:
        observed = values[observed_rows]
        normal_scores = compute_normal_scores(observed)
        self._donor_scores, first_indices = np.unique(normal_scores, return_index=True)
        self._donors = observed_rows[first_indices]
        self._mean = normal_scores.mean()
        targets = normal_scores - self._mean
        self._models = LeaveOneOutModels(features, observed_rows, targets)
        estimates = self._models.held_out
        y_true = observed[: len(estimates.values)]
        self._weights, predictions = _fit_weights(estimates.values, targets[: len(y_true)])
        errors = np.abs(values[self._find_donors(predictions + self._mean)] - y_true)
        median_errors = np.abs(values[self._find_donors(np.zeros(1))] - y_true)  # the median's normal score is 0
        if median_errors.sum() < errors.sum():  # the features are uninformative
            errors = median_errors
            self._weights = np.zeros_like(self._weights)
            self._mean = 0
        self.score = float(errors.mean())
        self.exact_match_rate = float((errors == 0).mean())
        self.baseline_score = float(np.abs(y_true - observed.mean()).mean())
        is_within_tolerance = errors <= _TOLERANCE * observed.std()
        self._confidence_model = fit_logistic(
            self._build_confidence_features(estimates), is_within_tolerance[:, None], penalty=3.0, tolerance=1e-3
        )

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the donor of each of `rows`, and the probability that its value is within `_TOLERANCE`."""
        chunks = run_chunks(
            lambda start, stop: self._models.compute_estimates(rows[start:stop]), len(rows), _ROWS_PER_CHUNK
        )
        estimates = Estimates(*map(np.concatenate, zip(*chunks, strict=True)))
        confidence = self._confidence_model.predict_proba(self._build_confidence_features(estimates))[:, 0]
        return self._find_donors(self._stack_estimates(estimates)), confidence

    def _stack_estimates(self, estimates: Estimates) -> np.ndarray:
        return estimates.values @ self._weights + self._mean

    def _find_donors(self, predictions: np.ndarray) -> np.ndarray:
        """Return the observed row whose normal score is nearest to each prediction."""
        return self._donors[np.searchsorted((self._donor_scores[1:] + self._donor_scores[:-1]) / 2, predictions)]

    def _build_confidence_features(self, estimates: Estimates) -> np.ndarray:
        predictions = self._stack_estimates(estimates)
        return np.column_stack([predictions, np.abs(predictions), estimates.uncertainties]).astype(np.float32)


def _fit_weights(estimates: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return non-negative weights that are shrunk toward the average, and their cross-validated predictions."""
    row_count, model_count = estimates.shape
    uniform = np.full(model_count, 1 / model_count)
    if row_count < _MIN_STACKING_ROWS:
        return uniform, estimates @ uniform
    inputs = np.vstack([estimates, np.eye(model_count)])
    outputs = np.concatenate([targets, uniform])
    folds = np.concatenate([np.arange(row_count) % FOLD_COUNT, np.full(model_count, -1)])
    weights = np.array([nnls(inputs[folds != fold], outputs[folds != fold])[0] for fold in range(FOLD_COUNT)])
    return weights.mean(axis=0), (estimates * weights[folds[:row_count]]).sum(axis=1)

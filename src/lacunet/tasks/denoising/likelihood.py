"""Posteriors from priors that vary. The priors serve as noisy labels for a logistic model of the edge features.

If the prior p is calibrated, has the mean π, and is independent of the features z given the truth, then

    density(p | z) / density(p) = σ(w·z + logit π) p / π + σ(−w·z − logit π) (1 − p) / (1 − π),

which is maximized over w. Then w·z is the log likelihood ratio of z, and the posterior is σ(logit p + w·z).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from lacunet.core.parallel import map_ordered, run_chunks
from lacunet.core.random import create_rng
from lacunet.tasks.denoising.edge_features import EdgeFeatures

MIN_Z_SCORE = 3.0
_MIN_EDGE_COUNT = 50
_MAX_TRAINING_EDGES = 60_000
_L2_PENALTY = 30.0
_MAX_ITERATIONS = 60
_MAX_STANDARDIZED = 5.0
_ROWS_PER_CHUNK = 32_768
# Tuned on four yeast networks, and on graphs with calibrated priors, whose slope is below the first bound.
_MAX_CALIBRATED_SLOPE = 1.05
_MAX_UNSHRUNK_SLOPE = 1.25
_SIMILARITY_WEIGHT = 5.0
_MIN_SIMILARITY_CORRELATION = 0.5


class Posterior(NamedTuple):
    """Edge probabilities. `model_weight` is below 1 for uncalibrated priors, and 0 if these are the priors."""

    probabilities: np.ndarray
    model_weight: float


def compute_feature_posterior(features: EdgeFeatures, rows: np.ndarray, priors: np.ndarray, seed: int) -> Posterior:
    """Return the posterior of the edges `rows` of `features`, whose `priors` must not all be equal."""
    if len(rows) < _MIN_EDGE_COUNT or np.ptp(features.folds[rows]) == 0:
        return Posterior(priors, 0.0)
    base_rate = priors.mean()
    log_ratios = _cross_fit_log_ratios(features, rows, priors, seed)
    predictions = expit(log_ratios + logit(base_rate))
    gains = np.log(predictions * priors / base_rate + (1 - predictions) * (1 - priors) / (1 - base_rate) + 1e-12)
    if gains.sum() <= MIN_Z_SCORE * gains.std() * np.sqrt(len(gains)):
        return Posterior(priors, 0.0)

    slope = _compute_calibration_slope(predictions, priors)
    if slope <= _MAX_CALIBRATED_SLOPE:
        return Posterior(expit(logit(priors) + log_ratios), 1.0)

    # The model has partly learned the experiment's bias. Neighborhood similarity, which is not fitted, then ranks
    # better, provided that the model agrees with it; on a two-sided graph it does not.
    model_weight = min(0.99, (_MAX_UNSHRUNK_SLOPE / slope) ** 4)
    similarity = _standardize(_standardize(features.similarities[rows]).sum(axis=1))
    agreement = np.clip(np.mean(similarity * _standardize(log_ratios)) / _MIN_SIMILARITY_CORRELATION, 0, 1)
    misfit = min(1, (slope - _MAX_CALIBRATED_SLOPE) / (_MAX_UNSHRUNK_SLOPE - _MAX_CALIBRATED_SLOPE))
    scores = logit(priors) + model_weight * log_ratios + _SIMILARITY_WEIGHT * misfit * agreement * similarity
    # The scores give only the order. The values are quantiles between the priors' and the model's posterior's.
    quantiles = (1 - model_weight) * np.sort(priors) + model_weight * np.sort(expit(logit(priors) + log_ratios))
    _, tie_groups, tie_counts = np.unique(scores, return_inverse=True, return_counts=True)
    probabilities = quantiles[np.cumsum(tie_counts) - (tie_counts + 1) // 2][tie_groups]
    return Posterior(np.where(priors == 1, 1.0, probabilities), model_weight)


def _compute_calibration_slope(predictions: np.ndarray, priors: np.ndarray) -> float:
    """Return a lower confidence bound on the slope of the prior on P(true | z), relative to the model's.

    Under the model that slope is Var(prior) / Var(truth). A steeper one means that the priors are too close to their
    mean, or that they already contain the evidence of the features.
    """
    slope = np.cov(predictions, priors)[0, 1] / predictions.var()
    standard_error = priors.std() / predictions.std() / np.sqrt(len(priors))
    return float((slope - 2 * standard_error) * priors.mean() * (1 - priors.mean()) / priors.var())


def _standardize(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0, dtype=np.float64)) / (values.std(axis=0, dtype=np.float64) + 1e-6)


def _cross_fit_log_ratios(features: EdgeFeatures, rows: np.ndarray, priors: np.ndarray, seed: int) -> np.ndarray:
    """Return each edge's log likelihood ratio, by a model that is fitted on the other folds."""
    sample = create_rng(seed, "denoising sample").choice(len(rows), min(len(rows), _MAX_TRAINING_EDGES), replace=False)
    sampled = features.matrix[rows[sample]].astype(np.float32)
    means = sampled.mean(axis=0)
    scales = 1 / (sampled.std(axis=0) + 1e-3)

    def build_design(matrix: np.ndarray) -> np.ndarray:
        standardized = ((matrix - means) * scales).clip(-_MAX_STANDARDIZED, _MAX_STANDARDIZED)
        return np.column_stack([standardized, np.ones(len(matrix), np.float32)])

    design = build_design(sampled)
    folds = features.folds[rows]
    base_rate = float(priors.mean())

    def fit_fold(fold: int) -> np.ndarray:
        is_training = folds[sample] != fold
        return _fit_weights(design[is_training], priors[sample[is_training]], base_rate)

    weights = np.array(list(map_ordered(fit_fold, range(folds.max() + 1))), np.float32)

    def predict_chunk(start: int, stop: int) -> np.ndarray:
        return np.vecdot(build_design(features.matrix[rows[start:stop]]), weights[folds[start:stop]])

    return np.concatenate(run_chunks(predict_chunk, len(rows), _ROWS_PER_CHUNK, "Scoring edges"), dtype=np.float64)


def _fit_weights(design: np.ndarray, priors: np.ndarray, base_rate: float) -> np.ndarray:
    ratios_if_false = (1 - priors) / (1 - base_rate) + 1e-12
    differences = priors / base_rate - ratios_if_false

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        predictions = expit(design @ weights.astype(np.float32) + logit(base_rate))
        likelihoods = ratios_if_false + predictions * differences
        slopes = (differences * predictions * (1 - predictions) / likelihoods).astype(np.float32)
        loss = _L2_PENALTY / 2 * weights @ weights - np.log(likelihoods).sum()
        return loss, _L2_PENALTY * weights - slopes @ design

    initial = np.zeros(design.shape[1])
    return minimize(
        compute_loss_and_gradient, initial, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_ITERATIONS}
    ).x

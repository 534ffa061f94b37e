"""Stacked generalization (Wolpert, 1992): a non-negative combination of the base models' out-of-fold scores."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lacunet.tasks.node_prediction.losses import TargetType, apply_link, compute_loss

_PRIOR_PENALTY = 50
_PRIOR_MARGIN = 3  # in nats
_INTERCEPT_PENALTY = 10
_SCALE_PENALTY = 0.05  # keeps the weights finite where the labels are separable
_MIN_WEIGHT = 1e-6
_MIN_NOISE_VARIANCE = 1e-3


class Stacker(NamedTuple):
    """One weight for each base model, and one intercept for each output."""

    weights: np.ndarray
    intercept: np.ndarray


def fit_stacker(
    scores: np.ndarray, targets: np.ndarray, target_type: TargetType, priors: np.ndarray, offset: np.ndarray
) -> Stacker:
    """Minimize the loss of `scores @ weights + intercept`.

    Args:
        scores: Shape (nodes, outputs, models), relative to `offset`.
        priors: The fractions that the weights are shrunk toward. Their sum is free, which calibrates the result. Of
            several rows, a later one is chosen only if it fits clearly better than the first.
        offset: The scores of the constant model, which the intercept is shrunk toward.
    """
    fits = [_fit_with_prior(scores, targets, target_type, prior, offset) for prior in np.atleast_2d(priors)]
    return fits[int(np.argmin([loss + _PRIOR_MARGIN * index for index, (_, loss) in enumerate(fits)]))][0]


def _fit_with_prior(
    scores: np.ndarray, targets: np.ndarray, target_type: TargetType, prior: np.ndarray, offset: np.ndarray
) -> tuple[Stacker, float]:
    model_count = len(prior)
    precision = 1.0
    if target_type is TargetType.NUMBERS:  # the squared error is a log-likelihood only relative to the noise
        precision = 1 / max(
            _MIN_NOISE_VARIANCE, np.square(scores - (targets - offset)[..., None]).mean(axis=(0, 1)).min()
        )
    flat_scores = scores.reshape(-1, model_count).astype(np.float64)

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercept = np.split(parameters, [model_count])
        combined = (flat_scores @ weights).reshape(targets.shape) + intercept + offset
        errors = precision * (apply_link(combined, target_type) - targets)
        total = weights.sum()
        fractions = weights / total
        deviations = fractions - prior
        loss = precision * compute_loss(combined, targets, target_type) + _SCALE_PENALTY * (total - 1) ** 2
        loss += _PRIOR_PENALTY * deviations @ deviations + _INTERCEPT_PENALTY * intercept @ intercept
        gradient = errors.ravel() @ flat_scores + 2 * _SCALE_PENALTY * (total - 1)
        gradient += 2 * _PRIOR_PENALTY * (deviations - deviations @ fractions) / total
        return loss, np.concatenate([gradient, errors.sum(axis=0) + 2 * _INTERCEPT_PENALTY * intercept])

    bounds = [(_MIN_WEIGHT, None)] * model_count + [(None, None)] * len(offset)
    result = minimize(compute_objective, np.concatenate([prior, np.zeros(len(offset))]), jac=True, bounds=bounds)
    weights, intercept = np.split(result.x, [model_count])
    return Stacker(np.where(weights > _MIN_WEIGHT, weights, 0), intercept + offset), result.fun

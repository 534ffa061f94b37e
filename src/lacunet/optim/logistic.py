"""L2-regularized logistic regression, multinomial or one-vs-rest, by preconditioned L-BFGS on the thread pool."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from lacunet.core.parallel import iterate_chunks
from lacunet.linalg.products import multiply_matrices, multiply_transposed

_ELEMENTS_PER_CHUNK = 2**18
_MAX_ITERATIONS = 200
_INTERCEPT_PENALTY = 1e-3  # keeps the intercept finite for a class that no row has, or every row
_MIN_EXPONENT = -30  # subnormal numbers would slow the matrix products down


class LogisticModel(NamedTuple):
    """A fitted model. With mutually `exclusive` classes it is multinomial; otherwise each column is independent."""

    weights: np.ndarray
    intercepts: np.ndarray
    exclusive: bool

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        """Return the probability of each class for each row."""
        logits = (features @ self.weights + self.intercepts).astype(np.float32)
        return _compute_probabilities(logits, self.exclusive)[0]


def fit_logistic(
    features: np.ndarray, y_true: np.ndarray, penalty: float, *, exclusive: bool = False, tolerance: float = 1e-5
) -> LogisticModel:
    """Minimize the summed log loss plus `penalty` / 2 · ‖weights‖². `y_true` is a boolean class indicator matrix."""
    row_count, class_count = y_true.shape
    mean = features.mean(axis=0, dtype=np.float64)
    centered = (features - mean.astype(features.dtype)).astype(np.float32, copy=False)
    # In whitened coordinates the Hessian is near the identity, which saves most of the iterations.
    eigenvalues, eigenvectors = np.linalg.eigh(multiply_transposed(centered, centered))
    curvature = 0.25 / max(1, class_count - 1)
    scales = (curvature * eigenvalues.clip(0) + penalty) ** -0.5
    whitening = eigenvectors * scales
    intercept_scale = (curvature * row_count) ** -0.5
    design = np.column_stack([multiply_matrices(centered, whitening), np.full(row_count, intercept_scale, np.float32)])
    penalties = np.append(penalty * scales**2, _INTERCEPT_PENALTY * intercept_scale**2)[:, None]
    shape = (design.shape[1], class_count)
    chunk_size = max(64, _ELEMENTS_PER_CHUNK // max(64, class_count))

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = parameters.reshape(shape)
        float32_weights = weights.astype(np.float32)

        def evaluate_chunk(start: int, stop: int) -> tuple[float, np.ndarray]:
            logits = design[start:stop] @ float32_weights
            targets = y_true[start:stop]
            probabilities, log_partition = _compute_probabilities(logits, exclusive)
            log_loss = log_partition - (logits * targets).sum(dtype=np.float64)
            return log_loss, design[start:stop].T @ (probabilities - targets)

        loss = 0.5 * (penalties * weights**2).sum()
        gradient = penalties * weights
        for chunk_loss, chunk_gradient in iterate_chunks(evaluate_chunk, row_count, chunk_size):
            loss += chunk_loss
            gradient += chunk_gradient
        return loss, gradient.ravel()

    options = {"maxiter": _MAX_ITERATIONS, "ftol": tolerance}
    result = minimize(compute_loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    solution = result.x.reshape(shape)
    weights = whitening @ solution[:-1]
    intercepts = intercept_scale * solution[-1] - mean @ weights
    return LogisticModel(weights.astype(np.float32), intercepts.astype(np.float32), exclusive)


def _compute_probabilities(logits: np.ndarray, exclusive: bool) -> tuple[np.ndarray, float]:
    """Return the softmax or the sigmoid of `logits`, and the sum of the logarithms of its denominators."""
    shifts = logits.max(axis=1, keepdims=True) if exclusive else np.maximum(logits, 0)
    numerators = np.exp(np.maximum(logits - shifts, _MIN_EXPONENT))
    if exclusive:
        denominators = numerators.sum(axis=1, keepdims=True)
    else:
        denominators = numerators + np.exp(np.maximum(-shifts, _MIN_EXPONENT))
    return numerators / denominators, float((np.log(denominators) + shifts).sum(dtype=np.float64))

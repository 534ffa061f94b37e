"""Linear base models. Those of all folds are trained at once, so that a step is two matrix products."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from lacunet.linalg.products import multiply_matrices
from lacunet.optim.adam import Adam
from lacunet.tasks.node_prediction.losses import TargetType, apply_link, invert_link

_STEP_COUNT = 100
_CONSISTENCY_STEP_COUNT = 50  # stopping early keeps the consistency loss from collapsing classes
_CONSISTENCY_WEIGHT = 4
_INITIAL_LEARNING_RATE = 0.3
_FINAL_LEARNING_RATE = 0.02


def fit_linear_models(
    inputs: np.ndarray | csr_array, targets: np.ndarray, masks: np.ndarray, target_type: TargetType, penalty: float
) -> np.ndarray:
    """Fit one model for each row of `masks`, and return weights of shape (models, columns + 1, outputs).

    Args:
        inputs: The rows of the labeled nodes. For classes, rows of unlabeled nodes may follow: they get a consistency
            loss, the squared distance to the model's own sharpened probabilities (Feng et al., 2020).
        targets: The targets of the labeled nodes.
        masks: For each model, which labeled nodes it is trained on.
        penalty: The L2 regularization strength, relative to the summed loss.
    """
    label_count, output_count = targets.shape
    row_count, column_count = inputs.shape
    unlabeled_count = row_count - label_count
    sample_weights = (masks / masks.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)
    offsets = invert_link(sample_weights @ targets, target_type).T[:, :, None]
    weights = np.zeros((output_count, len(masks), column_count), np.float32)
    # One second moment for each model makes the steps independent of the basis of `inputs`.
    optimizer = Adam([weights], beta2=0.99, epsilon=1e-10, pooled_axes=(0, 2))
    step_count = _CONSISTENCY_STEP_COUNT if unlabeled_count else _STEP_COUNT
    for step in range(1, step_count + 1):
        scores = (weights.reshape(-1, column_count) @ inputs.T).reshape(output_count, len(masks), row_count) + offsets
        means = apply_link(scores, target_type, 0)
        errors = np.empty(means.shape, np.float32)
        errors[..., :label_count] = sample_weights * (means[..., :label_count] - targets.T[:, None])
        if unlabeled_count:
            probabilities = means[..., label_count:]
            differences = 2 * (probabilities - softmax(2 * scores[..., label_count:] - offsets, 0))
            scale = _CONSISTENCY_WEIGHT * min(1, 2 * step / step_count) / unlabeled_count
            errors[..., label_count:] = (
                scale * probabilities * (differences - (differences * probabilities).sum(axis=0))
            )
        gradient = (errors.reshape(-1, row_count) @ inputs).reshape(weights.shape) + penalty / label_count * weights
        optimizer.apply_gradients([gradient], _INITIAL_LEARNING_RATE * (1 - step / step_count) + _FINAL_LEARNING_RATE)
    return np.concatenate([weights, offsets], axis=2).transpose(1, 2, 0)


def score_linear_model(inputs: np.ndarray | csr_array, weights: np.ndarray) -> np.ndarray:
    """Return the scores of one model of `fit_linear_models`."""
    return multiply_matrices(inputs, weights[:-1]) + weights[-1]

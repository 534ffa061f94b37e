"""The three types of target, each with its link function and loss.

Targets are a float32 matrix of labeled nodes by outputs. Scores are logits, or values for `NUMBERS`. For every type,
the gradient of the loss is `apply_link(scores) - targets`, so all types share the code that fits models.
"""

from enum import StrEnum

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax

_MIN_PROBABILITY = 1e-4


class TargetType(StrEnum):
    """What is predicted. The values are keys in model files."""

    CLASSES = "classes"  # one-hot rows
    LABELS = "labels"  # multi-hot rows
    NUMBERS = "numbers"  # standardized columns


def apply_link(scores: np.ndarray, target_type: TargetType, axis: int = -1) -> np.ndarray:
    """Map scores to expected targets. `axis` runs over the outputs."""
    if target_type is TargetType.CLASSES:
        return softmax(scores, axis)
    return expit(scores) if target_type is TargetType.LABELS else scores


def invert_link(means: np.ndarray, target_type: TargetType) -> np.ndarray:
    """Map expected targets to finite scores."""
    if target_type is TargetType.NUMBERS:
        return means
    means = means.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return np.log(means) if target_type is TargetType.CLASSES else logit(means)


def compute_loss(scores: np.ndarray, targets: np.ndarray, target_type: TargetType) -> float:
    """Return the summed cross-entropy, or half the summed squared error."""
    if target_type is TargetType.CLASSES:
        return float(-(targets * log_softmax(scores, -1)).sum())
    if target_type is TargetType.LABELS:
        return float((np.logaddexp(0, scores) - targets * scores).sum())
    return float(np.square(scores - targets).sum() / 2)

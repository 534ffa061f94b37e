"""From probabilities to predicted classes, and the precision and recall of each threshold."""

import numpy as np
import polars as pl

from lacunet.model_selection.metrics import compute_f1_scores
from lacunet.tasks.node_prediction.losses import TargetType

LABEL_THRESHOLDS = (0.5, 0.4, 0.3, 0.25, 0.2, 0.15)
_THRESHOLD_GRID = np.concatenate([[0.001, 0.002, 0.005], np.arange(1, 100) / 100])


def find_rarest_class(indicators: np.ndarray) -> int:
    """Return the index of the least frequent class; of equally frequent ones, the last."""
    return indicators.shape[1] - 1 - int(indicators.sum(axis=0)[::-1].argmin())


def select_classes(probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """Return the indicators of each row's most probable class, and of every class at or above `threshold`."""
    selected = np.zeros(probabilities.shape, bool) if threshold is None else probabilities >= threshold
    selected[np.arange(len(probabilities)), probabilities.argmax(axis=1)] = True
    return selected


def choose_threshold(indicators: np.ndarray, probabilities: np.ndarray, target_type: TargetType) -> float | None:
    """Return the threshold with the highest micro-F1 where a node may have several labels, and otherwise None."""
    if target_type is not TargetType.LABELS:
        return None
    return max(
        LABEL_THRESHOLDS, key=lambda value: compute_f1_scores(indicators, select_classes(probabilities, value))[0]
    )


def tabulate_thresholds(classes: tuple[str, ...], indicators: np.ndarray, probabilities: np.ndarray) -> pl.DataFrame:
    """Return `class`, `threshold`, `precision`, `recall` and `f1` for each threshold that some node reaches."""
    rows = []
    for name, is_positive, values in zip(classes, indicators.T, probabilities.T, strict=True):
        selected_counts, hit_counts = (
            len(subset) - np.searchsorted(np.sort(subset), _THRESHOLD_GRID) for subset in (values, values[is_positive])
        )
        positive_count = int(is_positive.sum())
        rows += [
            (name, threshold, hits / selected, hits / positive_count, 2 * hits / (selected + positive_count))
            for threshold, selected, hits in zip(
                _THRESHOLD_GRID.tolist(), selected_counts.tolist(), hit_counts.tolist(), strict=True
            )
            if selected and positive_count
        ]
    schema = {"class": pl.String} | dict.fromkeys(("threshold", "precision", "recall", "f1"), pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")

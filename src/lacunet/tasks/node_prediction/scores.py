"""The cross-validated scores of the ensemble and of its baselines, with confidence intervals."""

import numpy as np
import polars as pl

from lacunet.core.parallel import map_ordered
from lacunet.core.random import create_rng
from lacunet.model_selection.metrics import compute_auc, compute_average_precision, compute_f1_scores
from lacunet.tasks.node_prediction.decisions import choose_threshold, find_rarest_class, select_classes
from lacunet.tasks.node_prediction.losses import TargetType

MODEL_NAME = "predict"
SCORE_SCHEMA = {"model": pl.String, "metric": pl.String, "score": pl.Float64, "lower": pl.Float64, "upper": pl.Float64}
_GROUP_COUNT = 20
_T_QUANTILE = 1.73  # for a 90% interval with 19 degrees of freedom
_RANGES = {"r2": (-np.inf, 1), "mean_absolute_error": (0, np.inf)}  # every other metric is a fraction


def score_predictions(
    values: np.ndarray, predictions: dict[str, np.ndarray], target_type: TargetType, seed: int
) -> pl.DataFrame:
    """Return a row for each of the named `predictions` and each metric. The first metric is the main one.

    The 90% interval comes from a delete-a-group jackknife over the held-out nodes (Kott, 2001).
    """
    group_count = min(_GROUP_COUNT, len(values))
    groups = create_rng(seed, "jackknife").permutation(len(values)) % group_count
    rare_class = find_rarest_class(values)

    def score_model(name: str) -> list[tuple[str, str, float, float | None, float | None]]:
        threshold = choose_threshold(values, predictions[name], target_type)

        def compute_metrics(mask: np.ndarray) -> dict[str, float]:
            return _compute_metrics(values[mask], predictions[name][mask], target_type, threshold, rare_class)

        scores = compute_metrics(groups >= 0)
        if name != MODEL_NAME:
            return [(name, metric, score, None, None) for metric, score in scores.items()]
        replicates = pl.DataFrame([compute_metrics(groups != group) for group in range(group_count)]).fill_nan(None)
        rows: list[tuple[str, str, float, float | None, float | None]] = []
        for metric, score in scores.items():
            radius = _T_QUANTILE * np.sqrt((group_count - 1) * np.var(replicates[metric].drop_nulls().to_numpy()))
            if metric not in _RANGES:  # Wilson's bound: a perfect score on few nodes is still uncertain
                radius = max(radius, _T_QUANTILE**2 / (len(values) + _T_QUANTILE**2))
            lower, upper = np.clip([score - radius, score + radius], *_RANGES.get(metric, (0, 1))).tolist()
            rows.append((name, metric, score, lower, upper))
        return rows

    return pl.DataFrame(
        [row for rows in map_ordered(score_model, predictions) for row in rows], SCORE_SCHEMA, orient="row"
    )


def _compute_metrics(
    values: np.ndarray, predictions: np.ndarray, target_type: TargetType, threshold: float | None, rare_class: int
) -> dict[str, float]:
    if target_type is TargetType.NUMBERS:
        errors = predictions - values
        r2 = 1 - np.square(errors).mean() / values.var() if values.var() else np.nan
        return {"r2": float(r2), "mean_absolute_error": float(np.abs(errors).mean())}
    micro_f1, macro_f1 = compute_f1_scores(values, select_classes(predictions, threshold))
    if target_type is TargetType.LABELS:
        precision = compute_average_precision(predictions[values], predictions[~values])
        return {"micro_f1": micro_f1, "macro_f1": macro_f1, "average_precision": precision}
    if values.shape[1] > 2:
        return {"accuracy": micro_f1, "macro_f1": macro_f1}
    positives = predictions[values[:, rare_class], rare_class]
    negatives = predictions[~values[:, rare_class], rare_class]
    precision = compute_average_precision(positives, negatives)
    return {"auc": compute_auc(positives, negatives), "average_precision": precision, "accuracy": micro_f1}

"""The text that describes a fitted node predictor: its scores, its rare class and its most important inputs."""

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.formatting import format_count
from lacunet.model_selection.metrics import compute_average_precision
from lacunet.tasks.node_prediction.decisions import find_rarest_class
from lacunet.tasks.node_prediction.ensemble import FOLD_COUNT, Validation
from lacunet.tasks.node_prediction.losses import TargetType
from lacunet.tasks.node_prediction.scores import MODEL_NAME
from lacunet.tasks.node_prediction.targets import TargetEncoder

METRIC_NAMES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "macro_f1": "macro-F1",
    "mean_absolute_error": "mean absolute error",
    "micro_f1": "micro-F1",
    "r2": "R²",
}
_MAX_RARE_RATIO = 0.5  # of a class's frequency to that under equal classes
_MIN_RARE_COUNT = 10
_MAX_INPUT_COUNT = 6
_MIN_IMPORTANCE = 0.02


def describe_training_set(target: TargetEncoder, label_count: int) -> str:
    """Return a phrase such as "140 labeled nodes in 7 classes"."""
    nodes = format_count(label_count, "labeled node")
    if target.target_type is TargetType.NUMBERS:
        return f"{nodes} with a numeric target"
    suffix = ", several a node" if target.target_type is TargetType.LABELS else ""
    return f"{nodes} in {format_count(len(target.classes), 'class', 'classes')}{suffix}"


def describe_scores(scores: pl.DataFrame, validation: Validation) -> list[Diagnostic]:
    """Return a heading, and a line for each metric with its interval and its baselines."""
    protocol = f"{FOLD_COUNT}-fold cross-validation"
    if validation.fold_count < FOLD_COUNT:
        protocol = f"On {len(validation.indices):,} held-out labels"
    diagnostics = [Diagnostic("protocol", "{protocol}, with 90% intervals:", protocol=protocol)]
    tables = scores.partition_by("metric", maintain_order=True)
    for table in tables:
        model, *baselines = table.iter_rows(named=True)
        spec = ",.4g" if model["metric"] == "mean_absolute_error" and model["score"] < 1000 else ",.3f"
        diagnostics.append(
            Diagnostic(
                "prediction_score",
                "  {metric} {score:{spec}} ({lower:{spec}} to {upper:{spec}}); {baselines}",
                metric=METRIC_NAMES[model["metric"]],
                score=model["score"],
                lower=model["lower"],
                upper=model["upper"],
                spec=spec,
                baselines=", ".join(f"{row['model']} {row['score']:{spec}}" for row in baselines),
            )
        )
    if not is_better_than_constant(scores):
        template = "That is not clearly better than a constant: these inputs may not predict the labels."
        diagnostics.append(Diagnostic("below_baseline", template))
    return diagnostics


def is_better_than_constant(scores: pl.DataFrame) -> bool:
    """Return whether the main metric's interval lies above the score of the constant prediction."""
    main = scores.filter(metric=scores["metric"][0])
    return bool(main.filter(model=MODEL_NAME)["lower"].item() > main.filter(model="constant")["score"].item())


def describe_rare_class(
    target: TargetEncoder, indicators: np.ndarray, probabilities: np.ndarray, thresholds: pl.DataFrame
) -> list[Diagnostic]:
    """Return the average precision and the best threshold of the rarest class, if it is rare but can be scored."""
    if target.target_type is not TargetType.CLASSES:
        return []
    index = find_rarest_class(indicators)
    is_positive = indicators[:, index]
    curve = thresholds.filter(pl.col("class") == target.classes[index])
    if (
        is_positive.mean() > _MAX_RARE_RATIO / len(target.classes)
        or is_positive.sum() < _MIN_RARE_COUNT
        or curve.is_empty()
    ):
        return []
    best = curve.sort("f1", "threshold").row(-1, named=True)
    template = (
        "The class {best[class]!r} is rare ({frequency:.1%}), with an average precision of {precision:.3f}. Its F1 is "
        "highest at a probability of {best[threshold]:g} or more: precision {best[precision]:.2f}, recall "
        "{best[recall]:.2f}."
    )
    if len(target.classes) == 2:
        template += " To predict by that, pass {option}."
    precision = compute_average_precision(probabilities[is_positive, index], probabilities[~is_positive, index])
    option = Option("threshold", best["threshold"])
    return [
        Diagnostic("rare_class", template, best=best, frequency=is_positive.mean(), precision=precision, option=option)
    ]


def describe_importances(importances: dict[str, float]) -> list[Diagnostic]:
    """Return a line with the most important inputs."""
    parts = [f"{name} {value:.0%}" for name, value in importances.items() if value >= _MIN_IMPORTANCE]
    if not parts:
        return []
    return [Diagnostic("importances", "Most important: {inputs}.", inputs=", ".join(parts[:_MAX_INPUT_COUNT]))]

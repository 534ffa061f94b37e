"""The columns of the table that `predict` returns."""

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.tasks.node_prediction.decisions import select_classes
from lacunet.tasks.node_prediction.intervals import apply_intervals
from lacunet.tasks.node_prediction.losses import TargetType
from lacunet.tasks.node_prediction.targets import TargetEncoder


def build_number_columns(
    predictions: np.ndarray, is_known: np.ndarray, intervals: np.ndarray, is_nonnegative: bool
) -> list[pl.Series]:
    """Return `prediction`, `known`, `lower` and `upper`. A known value is its own interval."""
    bounds = [np.where(is_known, predictions, bound) for bound in apply_intervals(intervals, predictions)]
    values = np.array([predictions, *bounds])
    if is_nonnegative:
        values = values.clip(0)
    return [
        pl.Series("prediction", values[0]),
        pl.Series("known", is_known),
        pl.Series("lower", values[1]),
        pl.Series("upper", values[2]),
    ]


def build_class_columns(
    target: TargetEncoder,
    class_dtype: str,
    probabilities: np.ndarray,
    is_known: np.ndarray,
    threshold: float | None,
    rare_class: int,
) -> list[pl.Series]:
    """Return `prediction`, `known` and `confidence`. With two classes, `threshold` applies to `rare_class`."""
    classes = convert_classes(target.classes, class_dtype)
    if target.target_type is TargetType.LABELS:
        selected = select_classes(probabilities, threshold)
        rows, indices = np.nonzero(selected)
        pairs = pl.DataFrame({"row": rows, "label": classes.cast(pl.String).gather(indices)})
        predictions = pairs.group_by("row", maintain_order=True).agg(pl.col("label").str.join(";"))["label"]
        confidences = np.where(selected, probabilities, 1).min(axis=1)
    else:
        indices = probabilities.argmax(axis=1)
        if threshold is not None:
            indices = np.where(probabilities[:, rare_class] >= threshold, rare_class, 1 - rare_class)
        predictions = classes.gather(indices)
        confidences = probabilities[np.arange(len(indices)), indices]
    return [
        predictions.rename("prediction"),
        pl.Series("known", is_known),
        pl.Series("confidence", confidences, pl.Float32),
    ]


def build_probability_columns(
    classes: tuple[str, ...], probabilities: np.ndarray, counts: np.ndarray, max_classes: int, diagnostics: list[str]
) -> list[pl.Series]:
    """Return `probability_<class>` for the `max_classes` classes with the highest `counts`."""
    if len(classes) > max_classes > 0:
        template = "Probabilities are listed for the {count} most frequent classes. For all, pass {option}."
        diagnostics.append(
            Diagnostic("omitted_probabilities", template, count=max_classes, option=Option("max_classes", len(classes)))
        )
    indices = np.sort(np.argsort(-counts, kind="stable")[:max_classes])
    return [pl.Series(f"probability_{classes[index]}", probabilities[:, index], pl.Float32) for index in indices]


def convert_classes(classes: tuple[str, ...], class_dtype: str) -> pl.Series:
    """Return the class names with the dtype that they were given in."""
    names = pl.Series(classes, dtype=pl.String)
    if class_dtype == "boolean":
        return names == "True"
    return names.cast(pl.Int64) if class_dtype == "integer" else names

"""From the labels as they were read to a target matrix: classes, several labels a node, or numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lacunet.core.columns import has_code_name, has_numeric_name
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.io.tabular.values import parse_numbers
from lacunet.preprocessing.integer_columns import estimate_numeric_weight
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix
from lacunet.tasks.node_prediction.ensemble import FOLD_COUNT
from lacunet.tasks.node_prediction.losses import TargetType

_MAX_CODE_COUNT = 20  # fewer distinct integers are classes, unless the column's name says otherwise
_MAX_CLASSES_PER_LABEL = 0.9


@dataclass(frozen=True)
class TargetEncoder:
    """The meaning of the model's outputs.

    Attributes:
        name: The name of the label column; empty if it had none.
        classes: The class of each output; empty for numbers.
        mean, scale: The standardization of a numeric target.
    """

    target_type: TargetType
    name: str
    classes: tuple[str, ...] = ()
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, labels: pl.Series, graph: Graph, requested_type: str | None, diagnostics: list[str]) -> Self:
        """Choose the target type for `labels`, a list of strings for each node, and check that they can be learned."""
        values = labels.drop_nulls().explode()
        label_count = labels.count()
        if label_count < FOLD_COUNT:
            counted = format_count(label_count, "node has", "nodes have")
            raise InputError(f"Only {counted} a label, and cross-validation needs {FOLD_COUNT}. Label more nodes.")
        is_single = len(values) == label_count
        if requested_type == "numbers" or (
            requested_type is None and is_single and _are_quantities(labels, graph, diagnostics)
        ):
            numbers = _parse_targets(labels)
            if numbers.min() == numbers.max():
                raise InputError(
                    f"Every label is the number {values[0]}, so there is nothing to learn. Add other values."
                )
            return cls(TargetType.NUMBERS, labels.name, mean=float(numbers.mean()), scale=float(numbers.std()))
        classes = tuple(values.unique().sort())
        if len(classes) == 1:
            raise InputError(
                f"Every labeled node has the class {classes[0]!r}, but prediction needs two classes. Label some nodes "
                "of another class or, to find more nodes like these, use `rank`."
            )
        if len(classes) > _MAX_CLASSES_PER_LABEL * len(values):
            template = (
                "The labels have {class_count:,} classes for {label_count:,} nodes, but prediction needs repeated "
                "classes. Select another column with {option}."
            )
            raise InputError(
                Diagnostic(
                    "unique_labels",
                    template,
                    class_count=len(classes),
                    label_count=label_count,
                    option=Option("labels"),
                )
            )
        return cls(TargetType.CLASSES if is_single else TargetType.LABELS, labels.name, classes)

    @property
    def output_count(self) -> int:
        return len(self.classes) or 1

    def parse_labels(self, labels: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the labeled nodes, and their values: boolean class indicators, or one float64 column."""
        rows = np.flatnonzero(labels.is_not_null().to_numpy())
        if self.target_type is TargetType.NUMBERS:
            return rows, _parse_targets(labels)[:, None]
        classes, indicators = build_indicator_matrix(labels.drop_nulls())
        index_by_class = {name: index for index, name in enumerate(self.classes)}
        if unknown := [repr(name) for name in classes if name not in index_by_class]:
            raise InputError(
                f"The labels have classes that the model lacks: {format_list(unknown)}. Its classes are "
                f"{format_list(self.classes)}. Remove those labels, or fit a new model."
            )
        if self.target_type is TargetType.CLASSES and indicators.nnz > len(rows):
            raise InputError("A node has several labels, but the model predicts one class. Fit a new model.")
        values = np.zeros((len(rows), len(self.classes)), bool)
        values[:, [index_by_class[name] for name in classes]] = indicators.astype(bool).toarray()
        return rows, values

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """Return the targets of the ensemble for the `values` of `parse_labels`."""
        return ((values - self.mean) / self.scale).astype(np.float32)

    def restore(self, predictions: np.ndarray) -> np.ndarray:
        """Return the ensemble's predictions in the unit of the labels."""
        return predictions.astype(np.float64) * self.scale + self.mean


def _parse_targets(labels: pl.Series) -> np.ndarray:
    """Return the one finite number of each labeled node."""
    lists = labels.drop_nulls()
    if len(several := lists.filter(lists.list.len() > 1)):
        raise InputError(
            f"A node has the labels {format_list(several[0].to_list())}, but a numeric target has one value a node."
        )
    text = lists.explode()
    numbers = parse_numbers(text)
    if numbers.ambiguous_value is not None:
        raise InputError(
            f"The label {numbers.ambiguous_value!r} may have a decimal or a thousands separator. Write the labels "
            "with a decimal point and without digit groups."
        )
    if len(invalid := text.filter(~numbers.values.is_finite().fill_null(False))):
        template = "The label {value!r} is not a finite number. Correct or remove it, or pass {option}."
        raise InputError(
            Diagnostic("invalid_target", template, value=invalid[0][:40], option=Option("target_type", "classes"))
        )
    return numbers.values.to_numpy()


def _are_quantities(labels: pl.Series, graph: Graph, diagnostics: list[str]) -> bool:
    """Return whether single labels are numbers to regress on. For numerals, a diagnostic states the decision."""
    text = labels.list.first()
    distinct = text.drop_nulls().unique()
    parsed = parse_numbers(distinct).values
    if parsed.null_count():
        # A stray word among many numbers is an error in a numeric column, not one more class.
        return parsed.count() > max(_MAX_CODE_COUNT, 10 * parsed.null_count()) and len(distinct) > labels.count() / 10
    if len(distinct) <= 2:
        return False
    numbers = np.unique(parsed.to_numpy())
    if len(fractions := parsed.filter(parsed != parsed.floor())):
        # Codes such as 038.9, or 1.1 beside 1.10, would change or merge as numbers.
        has_equal_values = len(distinct) <= _MAX_CODE_COUNT and fractions.is_duplicated().any()
        is_numeric = not (has_equal_values or distinct.str.contains(r"^0\d").any())
    elif has_code_name(labels.name) or distinct.str.contains(r"^0\d").any():
        is_numeric = False
    elif has_numeric_name(labels.name) or len(numbers) > labels.count() / 2:
        is_numeric = True
    elif len(numbers) <= _MAX_CODE_COUNT:
        is_numeric = False
    else:
        numeric_weight = estimate_numeric_weight(parse_numbers(text).values.to_numpy(), graph.edges())
        are_indices = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
        is_numeric = numeric_weight > 0.5 or (numeric_weight > 0 and not are_indices)
    diagnostics.append(
        Diagnostic(
            "target_type",
            "The {count:,} distinct labels were read as {reading}. If they are {alternative}, pass {option}.",
            count=len(distinct),
            reading="quantities" if is_numeric else "classes",
            alternative="codes of classes" if is_numeric else "quantities",
            option=Option("target_type", "classes" if is_numeric else "numbers"),
        )
    )
    return is_numeric

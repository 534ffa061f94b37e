"""Aligning the labels of `predict` with a graph, and removing their copies from its attributes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.io.graph.label_copies import drop_columns, drop_label_copies, exclude_copies
from lacunet.io.graph.labels import collect_labels
from lacunet.io.tabular.table import match_column_names
from lacunet.preprocessing.column_encoders import to_float_array
from lacunet.tasks.node_prediction.classification import align_labels

_MIN_LABELED_COUNT = 10
_MIN_UNLABELED_COUNT = 6
_MAX_SAMPLE_COUNT = 2_000
_MAX_FEATURE_COUNT = 2_000
_EXACT_CORRELATION = 0.99
_NEAR_CORRELATION = 0.8
_MAX_RELATIVE_COVERAGE = 0.1
_BAND_COUNT = 3


def resolve_labels(graph: Graph, labels: object, column: str | None, diagnostics: list[str]) -> pl.Series:
    """Return a list of strings, or null, for each node. `labels` may name an attribute; None means `graph.labels`."""
    if labels is None:
        if graph.labels is None:
            template = (
                "There are no labels to learn from. Pass {option} with a table of ids and labels, or a node column."
            )
            raise InputError(Diagnostic("no_labels", template, option=Option("labels")))
        return graph.labels
    if isinstance(labels, str) and graph.attributes is not None and labels in graph.attributes.columns:
        return collect_labels(graph.attributes[labels], np.arange(len(graph)), len(graph))
    return align_labels(labels, graph, column, diagnostics)


def infer_class_dtype(graph: Graph, labels: object, name: str) -> str:
    """Return "integer" or "boolean" if the object `labels` holds such values in the column `name`, else "string"."""
    source = graph.attributes if isinstance(labels, str) else labels
    if hasattr(source, "columns") and name in list(source.columns):
        values = list(source[name])  # type: ignore[index]
    elif isinstance(source, Mapping):
        values = list(source.get(name, source.values()))
    elif hasattr(source, "index") and hasattr(source, "tolist"):  # a pandas series
        values = source.tolist()
    else:
        return "string"
    types = {type(value) for value in values if value is not None and value == value}
    if types <= {bool, np.bool_}:
        return "boolean"
    return (
        "integer"
        if all(issubclass(value_type, int | np.integer) for value_type in types) and bool not in types
        else "string"
    )


def drop_namesakes(graph: Graph, name: str) -> Graph:
    """Return `graph` without the attributes that have the label column's `name`."""
    if graph.attributes is None or not (names := match_column_names(name, graph.attributes.columns)):
        return graph
    template = "The column {columns} holds the labels, so it is no attribute."
    diagnostic = Diagnostic("label_column_excluded", template, columns=format_list(list(map(repr, names))))
    return replace(drop_columns(graph, names, []), notes=(*graph.notes, diagnostic))


def drop_number_copies(graph: Graph, rows: np.ndarray, numbers: np.ndarray, candidates: np.ndarray) -> Graph:
    """Return `graph` without the columns that copy a numeric target, which is `numbers` at `rows`.

    A copy has nearly the target's ranks, while the unlabeled `candidates` lack it or have a placeholder. A category
    that is a band of the target is found by comparing it with the target's terciles.
    """
    step = 1 + len(rows) // _MAX_SAMPLE_COUNT
    unlabeled = np.setdiff1d(candidates, rows)
    sample = np.concatenate([rows[::step], unlabeled[:: 1 + len(unlabeled) // _MAX_SAMPLE_COUNT]])

    def is_copy(values: np.ndarray) -> bool:
        labeled_values, unlabeled_values = np.split(values, [len(rows[::step])])
        return _is_number_copy(labeled_values, unlabeled_values, numbers[::step])

    names = []
    if graph.attributes is not None:
        columns = [column for column in graph.attributes if column.dtype.is_numeric() or column.dtype.is_temporal()]
        names = [column.name for column in columns if is_copy(to_float_array(column.gather(sample)))]
    indices = []
    if graph.features is not None and graph.features.shape[1] <= _MAX_FEATURE_COUNT:
        indices = [index for index, values in enumerate(graph.features[sample].toarray().T) if is_copy(values)]
    bands = np.searchsorted(np.quantile(numbers, np.arange(1, _BAND_COUNT) / _BAND_COUNT), numbers)
    if names or indices:
        graph = exclude_copies(graph, names, indices)
    return (
        drop_label_copies(graph, collect_labels(pl.Series(bands), rows, len(graph)))
        if len(unlabeled) >= _MIN_UNLABELED_COUNT
        else graph
    )


def _is_number_copy(labeled: np.ndarray, unlabeled: np.ndarray, targets: np.ndarray) -> bool:
    is_observed = ~np.isnan(labeled)
    if is_observed.sum() < _MIN_LABELED_COUNT:
        return False
    pairs = pl.DataFrame({"value": labeled[is_observed], "target": targets[is_observed]})
    correlation = abs(pairs.select(pl.corr("value", "target", method="spearman")).item())
    if len(unlabeled) < _MIN_UNLABELED_COUNT:  # nothing shows that the column is known where the target is not
        return correlation >= _EXACT_CORRELATION
    return correlation >= _NEAR_CORRELATION and _measure_coverage(
        unlabeled
    ) <= _MAX_RELATIVE_COVERAGE * _measure_coverage(labeled)


def _measure_coverage(values: np.ndarray) -> float:
    """Return the fraction of `values` that are neither missing nor the most frequent, which may be a placeholder."""
    _, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(counts.sum() - counts.max(initial=0)) / len(values)

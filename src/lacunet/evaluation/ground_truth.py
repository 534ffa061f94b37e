"""The ground truth of an evaluation: node classes, and groups such as protein complexes."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.io.graph.label_copies import drop_label_copies
from lacunet.io.graph.labels import collect_labels, read_labels
from lacunet.io.graph.node_lists import read_groups, read_node_list
from lacunet.io.tabular.table import match_column_names
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix

_MIN_LABELED_NODES = 4
_MIN_ROWS_FOR_EXACT_COPY = 20
_MAX_CLASSES_PER_LABEL = 0.9


class GroundTruth(NamedTuple):
    """The ground truth, separated from the graph.

    Attributes:
        graph: The graph without its labels, and without attributes that leak them.
        labels: Each node's labels, or None if there are none.
        classes: A node × class indicator matrix.
        groups: A node × complex indicator matrix, or else `classes`.
        diagnostics: What was read and what was excluded.
    """

    graph: Graph
    labels: pl.Series | None
    classes: csr_array
    groups: csr_array
    diagnostics: list[str]


def load_ground_truth(graph: Graph, labels_source: Any, complexes_source: Any) -> GroundTruth:
    """Read the `labels` and `complexes` arguments of `evaluate`."""
    diagnostics: list[str] = []
    classes = csr_array((len(graph), 0))
    labels = _resolve_labels(labels_source, graph, diagnostics)
    if labels is not None:
        classes, description = _build_class_matrix(labels)
        graph, exclusions = _drop_labels(graph, labels)
        diagnostics += [description, *exclusions]
    groups = classes
    if complexes_source is not None:
        groups, description = read_complexes(complexes_source, graph)
        diagnostics.append(description)
    return GroundTruth(graph, labels, classes, groups, diagnostics)


def _resolve_labels(source: Any, graph: Graph, diagnostics: list[str]) -> pl.Series | None:
    """Return each node's labels from a file, a frame, a dict or a node column, or else the graph's own."""
    name = source if isinstance(source, str) else None
    if source is None or source is graph.labels or (graph.labels is not None and name == graph.labels.name):
        return graph.labels
    if graph.attributes is not None and name is not None and name in graph.attributes.columns:
        return collect_labels(graph.attributes[name], np.arange(len(graph)), len(graph))
    return read_labels(source, graph, notes=diagnostics)


def _build_class_matrix(labels: pl.Series) -> tuple[csr_array, Diagnostic]:
    classes = build_indicator_matrix(labels)[1]
    n_labeled = int(np.count_nonzero(np.diff(classes.indptr)))
    n_classes = classes.shape[1]
    counts = f"{format_count(n_labeled, 'labeled node')} in {format_count(n_classes, 'class', 'classes')}"
    if n_labeled < _MIN_LABELED_NODES or n_classes < 2:
        raise InputError(f"Scoring needs {_MIN_LABELED_NODES} labeled nodes in 2 classes, and there are {counts}.")
    if n_classes > _MAX_CLASSES_PER_LABEL * classes.nnz:
        template = "There are {counts}; classification needs repeated classes. Check that {option} names classes."
        raise InputError(Diagnostic("too_many_classes", template, counts=counts, option=Option("labels")))
    if classes.nnz > n_labeled:
        template = "Labels: {counts}; each is assigned as many labels as it truly has."
    else:
        template = "Labels: {counts}."
    return classes, Diagnostic("labels_read", template, counts=counts)


def _drop_labels(graph: Graph, labels: pl.Series) -> tuple[Graph, list[str]]:
    """Return the graph without its labels or any attribute that has their name or copies them, and diagnostics."""
    joined = labels.list.join(";").rename("label")

    def is_exact_copy(column: pl.Series) -> bool:
        """An exact copy makes all methods score alike, so it is excluded even if the unlabeled nodes have it."""
        observed = pl.DataFrame([column.rename("column"), joined]).drop_nulls()
        if len(observed) < _MIN_ROWS_FOR_EXACT_COPY:
            return False
        return 1 < observed["label"].n_unique() == observed["column"].n_unique() == observed.n_unique()

    diagnostics: list[str] = []
    if (table := graph.attributes) is not None:
        names = [item.name for item in table if match_column_names(labels.name, [item.name]) or is_exact_copy(item)]
        if names:
            graph = replace(graph, attributes=table.drop(names) if len(names) < table.width else None)
            template = "Left out, as holding the labels: {columns}."
            diagnostics.append(Diagnostic("label_columns_dropped", template, columns=format_list(names)))
    checked = drop_label_copies(graph, labels)
    return replace(checked, labels=None), [*diagnostics, *checked.notes[len(graph.notes) :]]


def read_complexes(source: Any, graph: Graph) -> tuple[csr_array, Diagnostic]:
    """Return a node × group indicator matrix from lists of nodes or a file with one group per line, and a summary."""
    member_lists: Iterable[Iterable[Hashable]] = source
    if isinstance(source, str | os.PathLike):
        member_lists = read_groups(source, lambda nodes: int((graph.match(nodes).rows >= 0).sum()))
    elif isinstance(source, dict):
        member_lists = source.values()
    try:
        groups = [members for group in member_lists if (members := list(group))]
    except TypeError:
        raise InputError("complexes must be a file, or lists of nodes.") from None
    nodes = [node for group in groups for node in group]
    rows = graph.match(nodes).rows
    columns = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    is_present = rows >= 0
    entries = (is_present[is_present], (rows[is_present], columns[is_present]))
    matrix = csr_array(entries, (len(graph), len(groups))).astype(np.float32)
    if not groups or matrix.sum(axis=0).max() < 2:
        examples = f"They list {nodes[:3]}, and the graph's ids look like {graph.ids[:3].tolist()}"
        raise InputError(f"No complex has two nodes of the graph. {examples}. Give one complex per line.")
    n_absent = len({node for node, row in zip(nodes, rows, strict=True) if row < 0})
    return matrix, Diagnostic(
        "complexes_read",
        "Complexes: {n_groups:,}, over {covered}; {absent} not in the graph.",
        n_groups=len(groups),
        covered=format_count(int(np.count_nonzero(np.diff(matrix.indptr))), "node"),
        absent=format_count(n_absent, "member"),
    )


def resolve_node_split(
    truth: GroundTruth, train_source: Any, test_source: Any
) -> tuple[tuple[np.ndarray, np.ndarray], list[str]]:
    """Return the labeled rows of a fixed split, and diagnostics. A source that is None is the other's complement."""
    graph = truth.graph
    labeled_rows = np.flatnonzero(np.diff(truth.classes.indptr))
    diagnostics: list[str] = []
    options = {"train": Option("train_nodes"), "test": Option("test_nodes")}

    def read_rows(source: Any) -> np.ndarray:
        if source is None:
            return np.empty(0, np.int64)
        is_list = isinstance(source, list | tuple | set | range | np.ndarray | pl.Series)
        return graph.rows(source if is_list else read_node_list(source, graph, diagnostics))

    train = read_rows(train_source)
    test = read_rows(test_source)
    if len(overlap := np.intersect1d(train, test)):
        template = "{train} and {test} must be disjoint, but both have {ids}."
        ids = format_list(graph.ids[overlap].tolist(), 3)
        raise InputError(Diagnostic("overlapping_split", template, ids=ids, **options))
    unlabeled_count = len(np.setdiff1d(np.r_[train, test], labeled_rows))
    train = np.setdiff1d(labeled_rows, test) if train_source is None else np.intersect1d(labeled_rows, train)
    test = np.setdiff1d(labeled_rows, train) if test_source is None else np.intersect1d(labeled_rows, test)
    sizes = f"{format_count(len(train), 'training node')} and {format_count(len(test), 'test node')}"
    if not len(train) or not len(test):
        template = "The split has {sizes} with a label, but needs one of each. Check {train} and {test}."
        raise InputError(Diagnostic("empty_split", template, sizes=sizes, **options))
    template = "The classifiers use a fixed split of {sizes}."
    if unlabeled_count:
        template += " Skipped {unlabeled} without a label."
    note = Diagnostic("fixed_node_split", template, sizes=sizes, unlabeled=format_count(unlabeled_count, "listed node"))
    return (train, test), [note, *diagnostics]

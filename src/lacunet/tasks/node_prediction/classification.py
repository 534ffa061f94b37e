"""Node classification: predicting the labels of unlabeled nodes from their vectors."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.lookup import NodeLookup
from lacunet.core.parallel import limit_threads, run_interruptibly
from lacunet.core.validation import check_integer
from lacunet.io.graph.labels import read_labels
from lacunet.tasks.inputs import check_is_embedding, select_unit_vectors
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix
from lacunet.tasks.node_prediction.classifier import CrossValidation, cross_validate, predict_classes
from lacunet.tasks.node_prediction.leakage import (
    LABEL_SHIFT_MESSAGE,
    check_source_columns,
    has_label_shift,
    has_unchecked_attributes,
)
from lacunet.tasks.result import ResultTable, build_node_columns

_MIN_LABELED_COUNT = 4
_MAX_CLASSES_PER_LABEL = 0.9


@dataclass(frozen=True)
class LabeledData:
    """The nodes with a nonzero vector, split into labeled and unlabeled.

    Attributes:
        classes: The sorted class names.
        label_matrix: The indicator matrix of all the embedding's rows by `classes`.
        labeled_rows, unlabeled_rows: Row indices into the embedding.
        labeled_vectors, unlabeled_vectors: The unit vectors of those rows.
    """

    classes: pl.Series
    label_matrix: csr_array
    labeled_rows: np.ndarray
    labeled_vectors: np.ndarray
    unlabeled_rows: np.ndarray
    unlabeled_vectors: np.ndarray


def classify(
    embedding: Embedding, labels: object, *, column: str | None = None, seed: int = 0, threads: int | None = None
) -> ResultTable:
    """Predict the labels of unlabeled nodes, by logistic regression combined with k nearest neighbors.

    Parameters
    ----------
    embedding : Embedding
        The node vectors. An unlabeled node with a zero vector gets no prediction, and a node type without labels
        is omitted.
    labels : path, data frame, dict or polars.Series
        A table of ids and labels, a mapping from id to label, or a graph's `labels`. A node may have several.
    column : str, optional
        The label column, if the table has several.
    seed : int, default=0
        The random seed of the cross-validation folds.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    ResultTable
        The columns `id`, `label`, `confidence` and `known`, with one row per label of each node. The given labels are
        unchanged. `scores` holds the cross-validated micro-F1 and macro-F1, and those of the majority baseline.

    Examples
    --------
    >>> import lacunet
    >>> edges = [(u, v) for u in range(12) for v in range(u) if u % 2 == v % 2]
    >>> embedding = lacunet.embed(lacunet.read_graph(edges), dim=4)
    >>> result = lacunet.classify(embedding, {node: "odd" if node % 2 else "even" for node in range(10)})
    >>> result.filter(known=False).select("id", "label").rows()
    [(10, 'even'), (11, 'odd')]
    """
    check_is_embedding(embedding)
    check_integer("seed", seed, 0)
    diagnostics: list[str] = []
    data = build_labeled_data(embedding, align_labels(labels, embedding, column, diagnostics))
    train_data = data.labeled_vectors, data.label_matrix[data.labeled_rows]
    with limit_threads(threads):
        is_shifted = has_unchecked_attributes(embedding) and has_label_shift(*train_data, data.unlabeled_vectors)
        if is_shifted and np.isin(embedding.evidence, ("attributes", "both")).any():
            template = "{cause} Embed again with {option}, and write .npz or .parquet."
            raise InputError(Diagnostic("label_shift", template, cause=LABEL_SHIFT_MESSAGE, option=Option("labels")))
        validation = cross_validate(*train_data, seed)
        queries, predictions, confidences = predict_classes(*train_data, data.unlabeled_vectors, validation, seed)
    if is_shifted:  # the embedding's inputs are not recorded, so the cause may also be classes without a labeled node
        confidences = np.full(len(confidences), np.nan)
        validation = validation._replace(scores=validation.scores.clear())

    observed_rows, observed_classes = data.label_matrix.nonzero()
    candidate_rows = np.flatnonzero(_has_labeled_type(embedding, data.label_matrix))
    skipped_rows = np.setdiff1d(candidate_rows, np.concatenate([observed_rows, data.unlabeled_rows]))
    rows = np.concatenate([observed_rows, data.unlabeled_rows[queries], skipped_rows])
    confidences = np.concatenate([np.ones(len(observed_rows)), confidences, np.full(len(skipped_rows), np.nan)])
    order = np.lexsort((-confidences, rows))
    class_names = data.classes.gather(np.concatenate([observed_classes, predictions]))
    columns = [
        *build_node_columns("id", embedding, rows[order]),
        class_names.extend_constant(None, len(skipped_rows)).rename("label").gather(order),
        pl.Series("confidence", confidences[order].round(4), nan_to_null=True),
        pl.Series("known", order < len(observed_rows)),
    ]
    diagnostics += _describe_predictions(data, validation, len(skipped_rows))
    if omitted_count := len(embedding) - len(candidate_rows):
        template = "Omitted {count} whose type has no labels."
        diagnostics.append(Diagnostic("unlabeled_types", template, count=format_count(omitted_count, "node")))
    return ResultTable.from_columns(columns, diagnostics, validation.scores)


def align_labels(labels: object, nodes: NodeLookup, column: str | None, diagnostics: list[str]) -> pl.Series:
    """Return a list of labels for each node, joined by id. Only a graph's own `labels` are aligned by position."""
    if isinstance(labels, pl.Series) and labels.dtype == pl.List(pl.String) and len(labels) == len(nodes):
        return labels
    if labels is None or isinstance(labels, pl.Series) or (isinstance(labels, np.ndarray) and labels.ndim == 1):
        raise InputError(
            "Labels need their nodes' ids. Pass a file, a frame or a dict, or the embedded graph's labels."
        )
    return read_labels(labels, nodes, column=column, notes=diagnostics)


def build_labeled_data(embedding: Embedding, labels: pl.Series) -> LabeledData:
    """Split the vectors by the aligned `labels`. Raise `InputError` if the labels leak or are too few to learn."""
    check_source_columns(embedding, labels, "The vectors")
    classes, label_matrix = build_indicator_matrix(labels)
    rows, vectors = select_unit_vectors(embedding)
    is_labeled = np.diff(label_matrix.indptr)[rows] > 0
    labeled_count = int(is_labeled.sum())
    class_count = len(np.unique(label_matrix[rows].indices))
    if labeled_count < _MIN_LABELED_COUNT or class_count < 2:
        counts = _format_label_counts(labeled_count, class_count)
        raise InputError(
            f"Classification needs {_MIN_LABELED_COUNT} labeled nodes in 2 classes, and there are {counts}."
        )
    if class_count > _MAX_CLASSES_PER_LABEL * label_matrix[rows].nnz:
        raise InputError(
            Diagnostic(
                "unique_labels",
                "{name!r} has {class_count:,} classes for {labeled_count:,} nodes; classification needs repeated "
                "classes. Select another column with {option}, or for a numeric one use `impute`.",
                name=labels.name or "labels",
                class_count=class_count,
                labeled_count=labeled_count,
                option=Option("column"),
            )
        )
    is_query = ~is_labeled & _has_labeled_type(embedding, label_matrix)[rows]
    labeled_vectors, unlabeled_vectors = run_interruptibly(lambda: (vectors[is_labeled], vectors[is_query]))
    return LabeledData(classes, label_matrix, rows[is_labeled], labeled_vectors, rows[is_query], unlabeled_vectors)


def _has_labeled_type(embedding: Embedding, label_matrix: csr_array) -> np.ndarray:
    """Return whether each node has the type of a labeled node; all true without node types."""
    if embedding.node_types is None:
        return np.ones(len(embedding), bool)
    types = pl.Series(embedding.node_types.tolist(), dtype=pl.String)
    return types.is_in(types.filter(np.diff(label_matrix.indptr) > 0).unique().implode()).to_numpy()


def _format_label_counts(labeled_count: int, class_count: int) -> str:
    return f"{format_count(labeled_count, 'labeled node')} in {format_count(class_count, 'class', 'classes')}"


def _describe_predictions(data: LabeledData, validation: CrossValidation, skipped_count: int) -> list[Diagnostic]:
    diagnostics = [
        Diagnostic(
            "predicted_labels",
            "Labeled {count} from {training_set}.",
            count=format_count(len(data.unlabeled_rows), "node"),
            training_set=_format_label_counts(len(data.labeled_rows), len(data.classes)),
        ),
        *_describe_scores(validation),
    ]
    if skipped_count:
        template = "No label for {count} with a zero vector."
        diagnostics.append(Diagnostic("zero_vectors", template, count=format_count(skipped_count, "node")))
    return diagnostics


def _describe_scores(validation: CrossValidation) -> list[Diagnostic]:
    if validation.scores.is_empty():
        template = "{cause} Scores and confidences are omitted, and the predicted labels are unreliable."
        return [Diagnostic("label_shift", template, cause=LABEL_SHIFT_MESSAGE)]
    model, baseline = validation.scores.iter_rows(named=True)
    diagnostics = [
        Diagnostic(
            "classification_scores",
            "{protocol}: {metric} {model[micro_f1]:.3f} (majority baseline {baseline[micro_f1]:.3f}), "
            "macro-F1 {model[macro_f1]:.3f} (majority baseline {baseline[macro_f1]:.3f}).",
            protocol=validation.protocol,
            metric="accuracy" if validation.hyperparameters.is_exclusive else "micro-F1",
            model=model,
            baseline=baseline,
        )
    ]
    if model["micro_f1"] <= baseline["micro_f1"]:
        template = "That is no better than the baseline: these vectors do not predict the labels."
        diagnostics.append(Diagnostic("below_baseline", template))
    return diagnostics

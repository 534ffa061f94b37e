"""Detection of label leakage: vectors that were computed from the labels that they are scored on."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.random import create_rng
from lacunet.io.graph.label_copies import LabelMatcher
from lacunet.io.tabular.table import match_column_names
from lacunet.optim.ridge import solve_ridge

LABEL_SHIFT_MESSAGE = (
    "The vectors separate the classes of the labeled nodes, but most unlabeled nodes resemble no class, so a score "
    "would not hold for them. Either an attribute copies the labels, or some classes have no labeled node."
)
_MAX_ROW_COUNT = 4_000
_MAX_CLASS_COUNT = 200
_MIN_LABELED_COUNT = 30
_MIN_UNLABELED_COUNT = 10
_PENALTY = 0.1
_MAX_RELATIVE_ERROR = 0.25
_LABELED_QUANTILE = 0.8
_MIN_OUTLIER_FRACTION = 0.75


def check_source_columns(embedding: Embedding, labels: pl.Series, subject: str) -> None:
    """Raise `InputError` if a source column of `embedding` has the name or the content of the aligned `labels`."""
    if matches := match_column_names(labels.name, embedding.columns):
        template = (
            "{subject} were made from the column {column!r}, so they contain its values and any score would be "
            "invalid. Embed again with {option}, or fill the column with `impute`."
        )
        option = Option("labels", matches[0])
        raise InputError(Diagnostic("label_leakage", template, subject=subject, column=matches[0], option=option))
    if embedding.column_samples and (copies := LabelMatcher(labels).find_copies(embedding.column_samples["columns"])):
        raise InputError(
            Diagnostic(
                "label_leakage",
                "{subject} were made from the column {column!r}, which copies the labels, so any score would be "
                "invalid. Embed again with {labels}, or with {ignore}.",
                subject=subject,
                column=copies[0],
                labels=Option("labels"),
                ignore=Option("ignore", ",".join(copies)),
            )
        )


def has_unchecked_attributes(embedding: Embedding) -> bool:
    """Return whether `embedding` may depend on attributes that `check_source_columns` cannot compare by content."""
    if embedding.column_samples:
        return not embedding.column_samples["is_complete"]
    return not embedding.method or bool(np.isin(embedding.evidence, ("attributes", "both")).any())


def has_label_shift(vectors: np.ndarray, label_matrix: csr_array, queries: np.ndarray) -> bool:
    """Return whether a linear map recovers the classes of `vectors`, but maps most `queries` to no class at all."""
    if (
        len(vectors) < _MIN_LABELED_COUNT
        or len(queries) < _MIN_UNLABELED_COUNT
        or label_matrix.shape[1] > _MAX_CLASS_COUNT
    ):
        return False
    rng = create_rng(0, "label shift")
    rows = rng.permutation(len(vectors))[:_MAX_ROW_COUNT]
    targets = label_matrix[rows].toarray()
    inputs = np.column_stack([vectors[rows], np.ones(len(rows))])
    query_inputs = queries[rng.permutation(len(queries))[:_MAX_ROW_COUNT]]
    query_inputs = np.column_stack([query_inputs, np.ones(len(query_inputs))])

    # Ridge regression, whose leave-one-out predictions have a closed form.
    solution = solve_ridge(inputs.T @ inputs, inputs.T, _PENALTY)
    weights = solution @ targets
    leverages = np.einsum("ij,ji->i", inputs, solution)[:, None]
    held_out = (inputs @ weights - leverages * targets) / (1 - leverages)

    is_exclusive = label_matrix.nnz == len(vectors)
    errors = (_round_to_classes(held_out, is_exclusive) != targets).any(axis=1).mean()
    majority_errors = (_round_to_classes(targets.mean(axis=0, keepdims=True), is_exclusive) != targets).any(axis=1)
    labeled, unlabeled = (
        np.linalg.norm(scores - _round_to_classes(scores, is_exclusive), axis=1)
        for scores in (held_out, query_inputs @ weights)
    )
    outlier_fraction = np.mean(unlabeled > np.quantile(labeled, _LABELED_QUANTILE))
    return bool(errors <= _MAX_RELATIVE_ERROR * majority_errors.mean() and outlier_fraction >= _MIN_OUTLIER_FRACTION)


def _round_to_classes(scores: np.ndarray, is_exclusive: bool) -> np.ndarray:
    """Return the nearest valid row of class indicators."""
    indicators = np.zeros(scores.shape, bool) if is_exclusive else scores > 0.5
    indicators[np.arange(len(scores)), scores.argmax(axis=1)] = True
    return indicators

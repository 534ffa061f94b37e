"""The model of `classify`: a convex combination of logistic regression and a weighted k-nearest-neighbor classifier.

Cross-validation selects the hyperparameters by the Brier score, and Platt scaling (Platt, 1999) calibrates the
out-of-fold probabilities. `label_matrix` is a binary indicator matrix of samples by classes throughout.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows_l1
from lacunet.model_selection.metrics import compute_f1_scores
from lacunet.model_selection.splitters import split_row_folds
from lacunet.neighbor_search.dense import search_neighbors
from lacunet.optim.logistic import LogisticModel, fit_logistic
from lacunet.tasks.node_prediction.aggregation import compute_similarity_weights
from lacunet.tasks.node_prediction.decisions import LABEL_THRESHOLDS, select_classes

_PENALTIES = (1.0, 0.2, 0.04, 0.008)
_KNN_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
_NEIGHBOR_COUNT = 15
_FOLD_COUNT = 5
_MAX_TEST_ROWS = 9_000
_MAX_TRAIN_ROWS = 50_000
_MAX_REGRESSION_CLASSES = 1000
_MAX_MATRIX_ELEMENTS = 10_000_000  # rows times classes, in one dense probability matrix


class Hyperparameters(NamedTuple):
    """The classifier's configuration.

    Attributes:
        is_exclusive: Whether every node has exactly one label.
        penalty: The L2 regularization strength of the logistic regression.
        knn_weight: The weight of the k-nearest-neighbor probabilities in the combination.
        threshold: The probability from which a class is predicted in addition to the most probable one.
    """

    is_exclusive: bool
    penalty: float
    knn_weight: float
    threshold: float


class CrossValidation(NamedTuple):
    """The result of cross-validation. `calibration` maps a prediction's logit to its probability of being correct."""

    hyperparameters: Hyperparameters
    calibration: LogisticModel
    scores: pl.DataFrame
    protocol: str


def cross_validate(vectors: np.ndarray, label_matrix: csr_array, seed: int) -> CrossValidation:
    """Select hyperparameters and score them. Each fold is scored with the selection made on the other folds."""
    is_exclusive = label_matrix.nnz == len(vectors)
    class_count = label_matrix.shape[1]
    max_test_rows = int(np.clip(_MAX_MATRIX_ELEMENTS // class_count, 100, _MAX_TEST_ROWS))
    test_rows, folds = split_row_folds(len(vectors), _FOLD_COUNT, max_test_rows, seed)
    is_single_split = len(vectors) >= 3 * len(test_rows)
    test_masks = [folds >= 0] if is_single_split else [folds == fold for fold in np.unique(folds)]
    regression_outputs = np.empty((len(_PENALTIES), len(test_rows), class_count), np.float32)
    knn_output = np.empty(regression_outputs.shape[1:], np.float32)
    with track_stage("Cross-validating", len(test_masks) * len(_PENALTIES)) as advance:
        for test_mask in test_masks:
            train_rows = np.setdiff1d(np.arange(len(vectors)), test_rows[test_mask])
            train_data = vectors[train_rows], label_matrix[train_rows]
            queries = vectors[test_rows[test_mask]]
            knn_output[test_mask] = _predict_knn(*train_data, queries, seed).toarray()
            for output, penalty in zip(regression_outputs, _PENALTIES, strict=True):
                output[test_mask] = _fit_regression(*train_data, penalty, is_exclusive, seed).predict_proba(queries)
                advance(1)

    y_true = label_matrix[test_rows].astype(bool).toarray()
    grid = list(product(range(len(_PENALTIES)), _KNN_WEIGHTS))
    brier_scores = np.array(
        [
            np.square(_combine_probabilities(regression_outputs[index], knn_output, knn_weight) - y_true).sum(axis=1)
            for index, knn_weight in grid
        ]
    )

    def select_hyperparameters(mask: np.ndarray) -> tuple[Hyperparameters, np.ndarray]:
        """Return the best hyperparameters on the test rows in `mask`, and their probabilities for all test rows."""
        index, knn_weight = grid[brier_scores[:, mask].sum(axis=1).argmin()]
        probabilities = _combine_probabilities(regression_outputs[index], knn_output, knn_weight)

        def compute_micro_f1(threshold: float) -> float:
            return compute_f1_scores(y_true[mask], select_classes(probabilities[mask], threshold))[0]

        threshold = np.inf if is_exclusive else max(LABEL_THRESHOLDS, key=compute_micro_f1)
        return Hyperparameters(is_exclusive, _PENALTIES[index], knn_weight, threshold), probabilities

    y_pred = np.empty_like(y_true)
    out_of_fold = np.empty_like(knn_output)
    for fold in np.unique(folds):
        in_fold = folds == fold
        hyperparameters, probabilities = select_hyperparameters(~in_fold)
        out_of_fold[in_fold] = probabilities[in_fold]
        y_pred[in_fold] = select_classes(probabilities[in_fold], hyperparameters.threshold)
    calibration = fit_logistic(_compute_logits(out_of_fold[y_pred]), y_true[y_pred][:, None], 0.3)
    if is_single_split:
        protocol = f"On {len(test_rows):,} held-out labels"
    else:
        protocol = f"{len(test_masks)}-fold cross-validation"
    scores = _score_predictions(label_matrix, y_true, y_pred)
    return CrossValidation(select_hyperparameters(folds >= 0)[0], calibration, scores, protocol)


def predict_classes(
    vectors: np.ndarray, label_matrix: csr_array, queries: np.ndarray, validation: CrossValidation, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Refit on all labels. Return the query index, the class index and the confidence of each prediction."""
    if not len(queries):
        return np.empty(0, int), np.empty(0, int), np.empty(0)
    is_exclusive, penalty, knn_weight, threshold = validation.hyperparameters
    class_count = label_matrix.shape[1]
    with track_stage("Fitting the classifier"):
        regression = _fit_regression(vectors, label_matrix, penalty, is_exclusive, seed)
    if knn_weight:
        knn_output = _predict_knn(vectors, label_matrix, queries, seed)
    else:
        knn_output = csr_array((len(queries), class_count))

    def predict_chunk(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        regression_output = regression.predict_proba(queries[start:stop])
        probabilities = _combine_probabilities(regression_output, knn_output[start:stop].toarray(), knn_weight)
        rows, classes = np.nonzero(select_classes(probabilities, threshold))
        logits = _compute_logits(probabilities[rows, classes])
        return start + rows, classes, validation.calibration.predict_proba(logits)[:, 0]

    chunks = run_chunks(predict_chunk, len(queries), max(1, 2**20 // class_count), "Predicting labels")
    rows, classes, confidences = map(np.concatenate, zip(*chunks, strict=True))
    return rows, classes, confidences


def _fit_regression(
    vectors: np.ndarray, label_matrix: csr_array, penalty: float, is_exclusive: bool, seed: int
) -> LogisticModel:
    class_count = label_matrix.shape[1]
    if class_count > _MAX_REGRESSION_CLASSES:
        # The sample would have too few rows per class. This model predicts 0, so the kNN classifier decides alone.
        return LogisticModel(np.zeros((vectors.shape[1], 1), np.float32), np.full(1, -30, np.float32), exclusive=False)
    max_rows = np.clip(_MAX_MATRIX_ELEMENTS // class_count, 100, _MAX_TRAIN_ROWS)
    rows = create_rng(seed, "examples").permutation(len(vectors))[:max_rows]
    targets = label_matrix[rows].astype(bool).toarray()
    return fit_logistic(vectors[rows], targets, penalty, exclusive=is_exclusive, tolerance=1e-4)


def _predict_knn(vectors: np.ndarray, label_matrix: csr_array, queries: np.ndarray, seed: int) -> csr_array:
    neighbors = search_neighbors(queries, vectors, _NEIGHBOR_COUNT, seed=seed, recall=0.8)
    return normalize_rows_l1(compute_similarity_weights(neighbors, len(vectors))) @ label_matrix


def _combine_probabilities(regression_output: np.ndarray, knn_output: np.ndarray, knn_weight: float) -> np.ndarray:
    return (1 - knn_weight) * regression_output + knn_weight * knn_output


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    probabilities = probabilities.clip(1e-3, 1 - 1e-3)
    return np.log(probabilities / (1 - probabilities))[:, None]


def _score_predictions(label_matrix: csr_array, y_true: np.ndarray, y_pred: np.ndarray) -> pl.DataFrame:
    """Return the F1 scores of `y_pred` and of always predicting the most frequent classes."""
    labels_per_row = round(label_matrix.nnz / label_matrix.shape[0])
    y_majority = np.zeros_like(y_true)
    y_majority[:, np.argsort(-label_matrix.sum(axis=0), kind="stable")[:labels_per_row]] = True
    rows = [("vectors", *compute_f1_scores(y_true, y_pred)), ("majority", *compute_f1_scores(y_true, y_majority))]
    return pl.DataFrame(rows, ["model", "micro_f1", "macro_f1"], orient="row")

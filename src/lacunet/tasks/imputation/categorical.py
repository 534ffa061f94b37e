"""Imputation of categories and tags: choosing values by the probabilities of the predictor's candidate ranker."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, logit

from lacunet.core.parallel import run_chunks
from lacunet.tasks.node_prediction.base_models import LabeledNodes
from lacunet.tasks.node_prediction.candidate_ranker import fit_ranker, generate_held_out_candidates, rank_candidates
from lacunet.tasks.node_prediction.candidates import CandidateGenerator, choose_candidate_count
from lacunet.tasks.node_prediction.ensemble import assign_folds
from lacunet.tasks.node_prediction.local_features import LocalFeatures
from lacunet.tasks.node_prediction.losses import TargetType

_MIN_RANKER_ROWS = 30  # with fewer observed values, the base estimates are averaged
_SMALL_SAMPLE_SIZE = 200
_ROWS_PER_CHUNK = 4096


class CategoricalPrediction(NamedTuple):
    """The indicator matrix of the predicted values, and the mean probability of each row's values."""

    indicators: csr_array
    confidence: np.ndarray


class CategoricalImputer:
    """A model of one column, fitted to the shuffled `observed_rows` of its indicator matrix.

    Attributes:
        score: The mean F1 per held-out row, which is the accuracy if every row has one value.
        baseline_score: The same for always predicting the most frequent values.
    """

    def __init__(self, features: LocalFeatures, indicators: csr_array, observed_rows: np.ndarray, seed: int) -> None:
        self._features = features
        self._observed_rows = observed_rows
        self._targets = indicators[observed_rows]
        value_counts = np.diff(self._targets.indptr)
        self._max_value_count = int(value_counts.max())
        self._mean_value_count = float(value_counts.mean())
        folds = assign_folds(LabeledNodes(observed_rows, value_counts[:, None], TargetType.NUMBERS), seed)
        held_out = generate_held_out_candidates(features, observed_rows, self._targets, folds)
        y_true = self._targets[held_out.indices]

        # On a small sample, the ranker can be worse than averaging, and both can be worse than the mode.
        is_small_sample = len(observed_rows) < _SMALL_SAMPLE_SIZE
        options: list[tuple[np.ndarray | None, np.ndarray]] = []
        if len(observed_rows) >= _MIN_RANKER_ROWS:
            options.append(fit_ranker(held_out))
        if is_small_sample:
            options.append((None, held_out.candidates.mean_probabilities))
        predictions = [self._select_values(held_out.candidates.classes, probabilities) for _, probabilities in options]
        scores = [_compute_mean_f1(y_true, prediction.indicators) for prediction in predictions]
        best = int(np.argmax(scores))
        self._ranker_weights = options[best][0]
        # An average is not calibrated, so its confidences are shifted to the held-out score, with Laplace smoothing.
        smoothed_score = (scores[best] * y_true.shape[0] + 1) / (y_true.shape[0] + 2)
        self._logit_shift = logit(smoothed_score) - logit(predictions[best].confidence.mean())
        self._modes = np.argsort(-self._targets.sum(axis=0), kind="stable")[: round(self._mean_value_count)]
        self.baseline_score = _compute_mean_f1(y_true, self._predict_modes(y_true.shape[0]))
        standard_error = np.sqrt(self.baseline_score * (1 - self.baseline_score) / len(observed_rows))
        self._use_baseline = max(scores) < self.baseline_score + (standard_error if is_small_sample else 0)
        self.score = self.baseline_score if self._use_baseline else max(scores)

    def predict(self, rows: np.ndarray) -> CategoricalPrediction:
        """Predict the values of `rows` from all observed rows."""
        if self._use_baseline:
            return CategoricalPrediction(self._predict_modes(len(rows)), np.full(len(rows), self.baseline_score))
        candidate_count = choose_candidate_count(self._targets)
        generator = CandidateGenerator(self._features, self._observed_rows, self._targets, candidate_count)

        def predict_chunk(start: int, stop: int) -> CategoricalPrediction:
            candidates = generator.generate_candidates(rows[start:stop])
            if self._ranker_weights is None:
                indicators, confidence = self._select_values(candidates.classes, candidates.mean_probabilities)
                return CategoricalPrediction(indicators, expit(logit(confidence) + self._logit_shift))
            return self._select_values(candidates.classes, rank_candidates(candidates, self._ranker_weights))

        indicators, confidence = zip(*run_chunks(predict_chunk, len(rows), _ROWS_PER_CHUNK), strict=True)
        return CategoricalPrediction(vstack(indicators, format="csr"), np.concatenate(confidence))

    def _predict_modes(self, row_count: int) -> csr_array:
        return _encode_multi_hot(np.tile(self._modes, (row_count, 1)), self._targets.shape[1])

    def _select_values(self, classes: np.ndarray, probabilities: np.ndarray) -> CategoricalPrediction:
        """Select the number of most probable candidates that maximizes each row's approximate expected F1."""
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, : self._max_value_count]
        classes = np.take_along_axis(classes, order, 1)
        probabilities = np.take_along_axis(probabilities, order, 1)
        sizes = np.arange(1, order.shape[1] + 1)
        best_sizes = 1 + (probabilities.cumsum(axis=1) / (sizes + self._mean_value_count)).argmax(axis=1)
        is_selected = sizes <= best_sizes[:, None]
        indicators = _encode_multi_hot(np.where(is_selected, classes, -1), self._targets.shape[1])
        return CategoricalPrediction(indicators, np.where(is_selected, probabilities, 0).sum(axis=1) / best_sizes)


def _encode_multi_hot(columns: np.ndarray, column_count: int) -> csr_array:
    """Return the binary matrix with a 1 at every `(i, columns[i, j])`, skipping columns of −1."""
    indptr = np.concatenate([[0], (columns >= 0).sum(axis=1).cumsum()])
    return csr_array((np.ones(indptr[-1], np.float32), columns[columns >= 0], indptr), (len(columns), column_count))


def _compute_mean_f1(y_true: csr_array, y_pred: csr_array) -> float:
    return float((2 * y_true.multiply(y_pred).sum(axis=1) / (y_true.sum(axis=1) + y_pred.sum(axis=1))).mean())

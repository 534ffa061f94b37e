"""The scoring function: a fixed prior, a logistic model and, with many positives, an MLP that reranks its best."""

from typing import NamedTuple

import numpy as np

from lacunet.optim.logistic import fit_logistic
from lacunet.optim.mlp import MLP, fit_mlp
from lacunet.tasks.ranking.features import COSINE, MUTUAL_INTERACTORS, RANDOM_WALK, gather_features

_PRIOR_WEIGHTS = {RANDOM_WALK: 0.5, MUTUAL_INTERACTORS: 0.5, COSINE: 3.0}
_PRIOR_STRENGTH = 20  # the number of held-out positives at which the fit weighs as much as the prior
_L2_PENALTY = 2.0
_MIN_POSITIVES_FOR_FIT = 3
_MIN_POSITIVES_FOR_MLP = 500
_RERANKED_COUNT = 500


class Ranker(NamedTuple):
    """Linear `weights` that select candidates, and the `networks` whose mean logit reranks them."""

    weights: np.ndarray
    networks: tuple[MLP, ...] = ()

    def select_top(self, features: list[np.ndarray], is_candidate: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's k best candidates and their scores, as rows. Missing candidates score −inf."""
        scores = np.zeros(is_candidate.shape, np.float32)
        for weight, feature in zip(self.weights.astype(np.float32), features, strict=True):
            scores += weight * feature
        if not self.networks:
            return select_top_candidates(scores, is_candidate, k)
        nodes, linear_scores = select_top_candidates(scores, is_candidate, k + _RERANKED_COUNT)
        rows = gather_features(features, nodes.ravel(), np.repeat(np.arange(len(nodes)), nodes.shape[1]))
        logits = np.mean([network.predict_logits(rows) for network in self.networks], axis=0).reshape(nodes.shape)
        order, scores = select_top_candidates(logits.T, np.isfinite(linear_scores).T, k)
        return np.take_along_axis(nodes, order, axis=1), scores


def fit_ranker(features: np.ndarray, y_true: np.ndarray, seed: int) -> Ranker:
    """Fit a ranker that separates held-out positives (`y_true`) from negative samples."""
    weights = np.zeros(features.shape[1])
    weights[list(_PRIOR_WEIGHTS)] = list(_PRIOR_WEIGHTS.values())
    positive_count = int(y_true.sum())
    if positive_count < _MIN_POSITIVES_FOR_FIT or y_true.all():
        return Ranker(weights)
    scales = 1 / (features.std(axis=0) + np.float32(0.1))
    fitted_weights = fit_logistic(features * scales, y_true[:, None], _L2_PENALTY).weights[:, 0] * scales
    weights += positive_count / (positive_count + _PRIOR_STRENGTH) * (fitted_weights - weights)
    return Ranker(weights, (fit_mlp(features, y_true, seed),) if positive_count >= _MIN_POSITIVES_FOR_MLP else ())


def average_rankers(rankers: list[Ranker]) -> Ranker:
    """Return the ensemble of `rankers`."""
    networks = tuple(network for ranker in rankers for network in ranker.networks)
    return Ranker(np.mean([ranker.weights for ranker in rankers], axis=0), networks)


def select_top_candidates(scores: np.ndarray, is_candidate: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of each column's k best candidates, best first, and their scores, one row per column."""
    masked = np.ascontiguousarray(np.where(is_candidate, scores, -np.inf).T)
    k = min(k, masked.shape[1])
    nodes = np.sort(np.argpartition(-masked, k - 1, axis=1)[:, :k], axis=1)
    order = np.argsort(-np.take_along_axis(masked, nodes, axis=1), axis=1, kind="stable")
    nodes = np.take_along_axis(nodes, order, axis=1)
    return nodes, np.take_along_axis(masked, nodes, axis=1)

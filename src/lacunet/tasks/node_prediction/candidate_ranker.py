"""A base model for any number of classes: logistic regression ranks each node's candidates by stacking their estimates.

All classes share its weights, so a class with two labeled nodes can be predicted.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from lacunet.core.parallel import map_ordered, run_chunks
from lacunet.optim.logistic import fit_logistic
from lacunet.tasks.node_prediction.candidates import CandidateGenerator, Candidates, choose_candidate_count
from lacunet.tasks.node_prediction.local_features import LocalFeatures

_MIN_HALVED_COUNT = 1_000  # from this many nodes, half of them suffice to fit the ranker
_TOLERANCE = 1e-4


class HeldOutCandidates(NamedTuple):
    """The candidates of the labeled nodes at `indices`, each generated without the labels of its own fold."""

    indices: np.ndarray
    candidates: Candidates
    is_correct: np.ndarray


def generate_held_out_candidates(
    features: LocalFeatures, rows: np.ndarray, targets: csr_array, folds: np.ndarray
) -> HeldOutCandidates:
    """Cross-validate the generator on the shuffled `rows`. `folds` is −1 for a node that is never held out."""
    candidate_count = choose_candidate_count(targets)

    def generate_fold(fold: int, stop: int) -> Candidates:
        training = np.flatnonzero(folds != fold)
        generator = CandidateGenerator(features, rows[training], targets[training], candidate_count)
        return generator.generate_candidates(rows[folds == fold])

    # Unlike `map_ordered`, this runs a single fold outside the pool, so that its own chunks get all threads.
    parts = run_chunks(generate_fold, int(folds.max()) + 1, 1)
    candidates = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    indices = np.argsort(folds, kind="stable")[np.count_nonzero(folds < 0) :]
    entries = targets[np.repeat(indices, candidate_count), candidates.classes.ravel()]
    return HeldOutCandidates(indices, candidates, entries.reshape(-1, candidate_count) > 0)


def fit_ranker(held_out: HeldOutCandidates) -> tuple[np.ndarray, np.ndarray]:
    """Return the ranker's weights followed by its bias, and cross-validated probabilities of the candidates."""
    _, candidates, is_correct = held_out
    fold_count = 2 if len(is_correct) >= _MIN_HALVED_COUNT else 5
    folds = np.arange(len(is_correct)) % fold_count

    def fit_fold(fold: int) -> np.ndarray:
        mask = folds != fold
        inputs = candidates.features[mask].reshape(-1, candidates.features.shape[2])
        model = fit_logistic(inputs, is_correct[mask].reshape(-1, 1), 1 + 1000 / mask.sum(), tolerance=_TOLERANCE)
        return np.append(model.weights, model.intercepts)

    fold_weights = list(map_ordered(fit_fold, range(fold_count)))
    probabilities = np.empty(is_correct.shape, np.float32)
    for fold, weights in enumerate(fold_weights):
        probabilities[folds == fold] = rank_candidates(candidates.select(folds == fold), weights)
    return np.mean(fold_weights, axis=0), probabilities


def rank_candidates(candidates: Candidates, weights: np.ndarray) -> np.ndarray:
    """Return the probability of each candidate, for the `weights` of `fit_ranker`."""
    return expit(candidates.features @ weights[:-1] + weights[-1])

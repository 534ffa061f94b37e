"""Supervised link prediction: an MLP separates held-out edges from negative samples, in a ten-fold edge split.

As in noise-contrastive estimation (Gutmann and Hyvärinen, 2010), the negative sampling rate q is known, so

    logit P(the pair is a missing edge) = MLP(pair features) + log q(pair).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from lacunet.core.exceptions import InputError
from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed
from lacunet.model_selection.metrics import compute_auc
from lacunet.optim.mlp import MLP, fit_mlp
from lacunet.tasks.link_prediction.dataset import LinkDataset
from lacunet.tasks.link_prediction.target import LinkTarget
from lacunet.tasks.link_prediction.training_data import (
    POSITIVE,
    UNIFORM_NEGATIVE,
    LinkSamples,
    build_training_samples,
    build_validation_samples,
    compute_oversampling_factor,
    is_validation_pair,
)

_MIN_EDGE_COUNT = 50
_MIN_SAMPLES_PER_CLASS = 25
_REPEATED_SPLIT_BUDGET = 100_000  # nodes plus edges, summed over the repeats
_MAX_SPLIT_REPEATS = 3
_PAIRS_PER_BATCH = 250_000
_HEURISTIC_LOGIT_SCALE = 5.0
_L2_PENALTY = 1.5
_TEMPORAL_L2_PENALTY = 30.0  # the future's distribution differs from that of the training windows


class ValidationScores(NamedTuple):
    """The AUC of the model and of two baselines, on the validation edges of `relation` against uniform negatives."""

    relation: str | None
    held_out_count: int
    auc: float
    resource_allocation_auc: float
    popularity_auc: float


@dataclass(frozen=True)
class LinkModel:
    """The probability that a pair is a missing edge. Without enough samples for `mlp`, a heuristic ranks pairs.

    Attributes:
        feature_counts: The number of inputs of `mlp` in each named feature group, in order.
    """

    mlp: MLP | None
    feature_counts: dict[str, int]
    validation_scores: list[ValidationScores]

    @classmethod
    def fit(cls, dataset: LinkDataset, by_type: bool) -> Self:
        """Fit one model for links of any type or, if `by_type`, one that takes the edge type as an input."""
        graph = dataset.graph
        relations: Sequence[str | None] = graph.edge_type_names if by_type else [None]
        if graph.n_edges < _MIN_EDGE_COUNT:
            return cls(None, {}, [])
        with track_stage("Training on held-out edges"):
            sample_set = build_training_samples(dataset, relations)
            samples = sample_set.pop_samples()
            if samples is None or not _has_both_classes(samples):
                return cls(None, {}, [])
            is_positive = samples.sample_types == POSITIVE
            is_validation = is_validation_pair(graph, samples.pairs, dataset.seed)
            l2_penalty = _TEMPORAL_L2_PENALTY if dataset.options.uses_times else _L2_PENALTY
            mlp = fit_mlp(samples.features[~is_validation], is_positive[~is_validation], dataset.seed, l2_penalty)
            mlp = mlp.calibrate(samples.features[is_validation], is_positive[is_validation])
            if dataset.options.uses_times:
                scores = _validate_on_latest_window(samples, relations, dataset.seed)
            elif graph.directed:  # a fold holds out single directions, which leaves a mutual pair linked
                validation = build_validation_samples(dataset, relations)
                scores = [] if validation is None else _score_validation(mlp, validation, relations)
            else:
                scores = _score_validation(mlp, samples.select(is_validation), relations)
        intercept = mlp.intercept + float(np.log(compute_oversampling_factor(graph)))
        return cls(mlp._replace(intercept=intercept), sample_set.feature_counts, scores)

    def score_pairs(self, target: LinkTarget, pairs: np.ndarray) -> np.ndarray:
        """Return the probabilities of `pairs`, which must be in `target.space` and not edges of `target.graph`."""
        extractor = target.extractor
        if self.mlp is None and not extractor.attributes.propagator.graph.adjacency.size:
            return extractor.attributes.compute_cosines(pairs).clip(0, 1).astype(np.float64)
        logits = np.empty(len(pairs))
        order = np.argsort(extractor.paths.orient_by_degree(pairs)[:, 0], kind="stable")
        for start in range(0, len(pairs), _PAIRS_PER_BATCH):
            indices = order[start : start + _PAIRS_PER_BATCH]
            batch = pairs[indices]
            features = target.transform_pairs(batch)
            if self.mlp is None:
                path_similarity = np.tanh(np.sqrt(features.resource_allocation))
                similarity = extractor.attributes.compute_cosines(batch) / 2 + path_similarity
                batch_logits = _HEURISTIC_LOGIT_SCALE * (similarity - 0.5)
            else:
                self._check_features(features.count_columns())
                batch_logits = self.mlp.predict_logits(features.build_matrix())
            logits[indices] = batch_logits + target.compute_log_rates(batch, features.resource_allocation)
        return expit(logits)

    def score_edges(
        self, dataset: LinkDataset, edges: np.ndarray, relations: list[str | None], codes: np.ndarray
    ) -> np.ndarray:
        """Return the probabilities of `edges` of the types `relations[codes]`, each from the graph without its fold.

        An edge may be in the same fold as the edges that predict it, so a small graph averages over repeated splits.
        """
        graph = dataset.graph
        by_type = None not in relations
        type_codes = np.array([graph.edge_type_names.index(name) for name in relations])[codes] if by_type else None
        repeat_count = int(np.clip(_REPEATED_SPLIT_BUDGET // (len(graph) + graph.n_edges), 1, _MAX_SPLIT_REPEATS))

        def iterate_folds() -> Iterator[tuple[int, int, np.ndarray]]:
            for repeat in range(repeat_count):
                seed = derive_seed(dataset.seed, "folds", repeat)
                edge_folds = dataset.assign_folds(edges, type_codes, seed)
                for fold in np.unique(edge_folds):
                    yield seed, fold, np.flatnonzero(edge_folds == fold)

        def score_fold(task: tuple[int, int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            seed, fold, indices = task
            extractor = dataset.build_extractor(dataset.hold_out_fold(fold, by_type, seed))
            scores = np.empty(len(indices))
            for code in np.unique(codes[indices]):
                mask = codes[indices] == code
                target = dataset.build_target(extractor, relations[code], dataset.get_space(relations[code]))
                scores[mask] = self.score_pairs(target, edges[indices[mask]])
            return indices, scores

        totals = np.zeros(len(edges))
        with track_stage("Scoring edges out of fold", repeat_count * len(edges)) as advance:
            for indices, scores in dataset.map_folds(score_fold, iterate_folds()):
                totals[indices] += scores
                advance(len(indices))
        return totals / repeat_count

    def _check_features(self, feature_counts: dict[str, int]) -> None:
        if list(feature_counts.items()) != list(self.feature_counts.items()):
            raise InputError(
                f"The model takes the feature groups {self.feature_counts}, but the graph gives {feature_counts}. "
                "Fit a new model."
            )


def _has_both_classes(samples: LinkSamples) -> bool:
    positive_count = int(np.count_nonzero(samples.sample_types == POSITIVE))
    return min(positive_count, len(samples.pairs) - positive_count) >= _MIN_SAMPLES_PER_CLASS


def _validate_on_latest_window(
    samples: LinkSamples, relations: Sequence[str | None], seed: int
) -> list[ValidationScores]:
    """Score a second MLP that is trained on the earlier windows only."""
    earlier = samples.select(samples.folds > 0)
    if not _has_both_classes(earlier):
        return []
    mlp = fit_mlp(earlier.features, earlier.sample_types == POSITIVE, seed, _TEMPORAL_L2_PENALTY)
    # That a node has no earlier edge would reveal that it gets one in this window.
    return _score_validation(mlp, samples.select((samples.folds == 0) & samples.has_history), relations)


def _score_validation(mlp: MLP, samples: LinkSamples, relations: Sequence[str | None]) -> list[ValidationScores]:
    logits = mlp.predict_logits(samples.features) + samples.log_rates
    results = []
    for index, relation in enumerate(relations):
        is_positive = (samples.relations == index) & (samples.sample_types == POSITIVE)
        is_negative = (samples.relations == index) & (samples.sample_types == UNIFORM_NEGATIVE)
        if is_positive.any() and is_negative.any():
            rankings = (logits, samples.resource_allocation, samples.popularity)
            aucs = (compute_auc(scores[is_positive], scores[is_negative]) for scores in rankings)
            results.append(ValidationScores(relation, int(is_positive.sum()), *aucs))
    return results

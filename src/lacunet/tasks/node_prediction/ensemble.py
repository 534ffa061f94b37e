"""The core of node prediction: base models, cross-validated on shared folds and stacked. It works on plain arrays."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lacunet.core.parallel import map_ordered
from lacunet.core.random import create_rng
from lacunet.tasks.node_prediction.base_models import BaseModel, LabeledNodes, fit_base_models
from lacunet.tasks.node_prediction.features import NodeFeatures
from lacunet.tasks.node_prediction.label_features import vote_neighbors
from lacunet.tasks.node_prediction.losses import TargetType, apply_link, compute_loss
from lacunet.tasks.node_prediction.stacking import fit_stacker

FOLD_COUNT = 5
_HELD_OUT_RANGE = (2_000, 10_000)
_MAX_HELD_OUT_ELEMENTS = 400_000  # held-out nodes times outputs
_PRIOR_WEIGHTS = {
    "smoothed_attributes": 1.5,
    "smoothed_vectors": 1.0,
    "propagation": 1.0,
    "boosting": 3.0,
    "candidates": 3.0,
}
_TABLE_MODELS = ("table", "table_boosting")


@dataclass(frozen=True)
class Ensemble:
    """The weighted base models, by name. The combined score is Σ weight · (score − `offset`) + `intercept`."""

    models: dict[str, BaseModel]
    weights: dict[str, float]
    offset: np.ndarray
    intercept: np.ndarray

    def score(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> np.ndarray:
        """Return the scores of `nodes` without the intercept. Those of labeled nodes depend on their own labels."""
        total = np.zeros((len(nodes), len(self.offset)))
        for name, model in self.models.items():
            total += self.weights[name] * (model.score(features, labeled, nodes) - self.offset)
        return total

    def convert_scores(self, scores: np.ndarray, target_type: TargetType) -> np.ndarray:
        """Return the probabilities or the standardized values for the result of `score`."""
        return apply_link(scores + self.intercept, target_type)

    def correct_label_shift(self, scores: np.ndarray, labeled: LabeledNodes) -> Ensemble:
        """Adapt the intercept to the population that `scores` describes, since the labels may be a stratified sample.

        This is one step of the EM algorithm of Saerens, Latinne and Decaestecker (2002).
        """
        if labeled.target_type is not TargetType.CLASSES:
            return self
        frequencies = self.convert_scores(scores, labeled.target_type).mean(axis=0).clip(1e-12)
        return replace(self, intercept=self.intercept + np.log(frequencies / labeled.targets.mean(axis=0).clip(1e-12)))


class Validation(NamedTuple):
    """Out-of-fold results.

    Attributes:
        indices: The held-out nodes, as indices into the labeled nodes.
        fold_count: The number of evaluated folds. With many labels, one holdout suffices.
        predictions: The ensemble's probabilities or standardized values for those nodes.
        baselines: The same for "table alone" (if there is a table), "neighbors' vote" and "constant".
        contributions: The covariance of each weighted base model's scores with the targets (Pratt, 1987).
    """

    indices: np.ndarray
    fold_count: int
    predictions: np.ndarray
    baselines: dict[str, np.ndarray]
    contributions: dict[str, float]


def fit_ensemble(
    features: NodeFeatures, labeled: LabeledNodes, candidates: np.ndarray, seed: int
) -> tuple[Ensemble, Validation]:
    """Fit and cross-validate the ensemble on at least `FOLD_COUNT` nodes. `candidates` are the rows to be predicted."""
    target_type = labeled.target_type
    folds = assign_folds(labeled, seed)
    indices = np.flatnonzero(folds >= 0)
    held_out = labeled.select(indices)
    offset = labeled.compute_offset()
    models = {}
    scores = {}
    for name, model, out_of_fold_scores in fit_base_models(features, labeled, folds, candidates, seed):
        models[name] = model
        scores[name] = out_of_fold_scores[indices]
    stacked = np.stack(list(scores.values()), axis=-1) - offset[:, None]
    priors = _list_priors(list(models), features, labeled)

    # The stacker is cross-validated too, so that the reported score has no selection bias. The last fit sees all.
    stacker_folds = _partition_nodes(held_out, FOLD_COUNT, create_rng(seed, "stacker folds"))
    *fold_stackers, stacker = map_ordered(
        lambda mask: fit_stacker(stacked[mask], held_out.targets[mask], target_type, priors, offset),
        stacker_folds != np.arange(FOLD_COUNT + 1)[:, None],
    )
    predictions = np.empty(held_out.targets.shape)
    for fold, (fold_weights, intercept) in enumerate(fold_stackers):
        in_fold = stacker_folds == fold
        predictions[in_fold] = apply_link(stacked[in_fold] @ fold_weights + intercept, target_type)

    weights = {name: float(weight) for name, weight in zip(models, stacker.weights, strict=True) if weight}
    ensemble = Ensemble({name: models[name] for name in weights}, weights, offset, stacker.intercept)
    contributions = {
        name: weight * _compute_covariance(scores[name], held_out.targets) for name, weight in weights.items()
    }
    baselines = _predict_baselines(features, labeled, folds, scores)
    return ensemble, Validation(indices, int(folds.max()) + 1, predictions, baselines, contributions)


def assign_folds(labeled: LabeledNodes, seed: int) -> np.ndarray:
    """Return each labeled node's fold, or −1 once enough nodes are held out."""
    label_count, output_count = labeled.targets.shape
    max_held_out = int(np.clip(_MAX_HELD_OUT_ELEMENTS // output_count, *_HELD_OUT_RANGE))
    part_count = max(FOLD_COUNT, label_count // max_held_out)
    folds = _partition_nodes(labeled, part_count, create_rng(seed, "folds"))
    fold_count = np.clip(round(max_held_out * part_count / label_count), 1, FOLD_COUNT)
    return np.where(folds < fold_count, folds, -1)


def compute_importances(
    ensemble: Ensemble, validation: Validation, features: NodeFeatures, labeled: LabeledNodes
) -> dict[str, float]:
    """Return each input's fraction of the ensemble's scores, in descending order."""
    totals: dict[str, float] = defaultdict(float)
    for name, model in ensemble.models.items():
        input_names, values = model.attribute_inputs(features, labeled.rows[validation.indices])
        scale = validation.contributions[name] / max(float(values.sum()), 1e-30)
        for input_name, value in zip(input_names, values.tolist(), strict=True):
            totals[input_name] += scale * value
    total = sum(totals.values())
    return {name: value / total for name, value in sorted(totals.items(), key=lambda item: -item[1]) if value > 0}


def _partition_nodes(labeled: LabeledNodes, part_count: int, rng: np.random.Generator) -> np.ndarray:
    """Assign the nodes to parts at random, stratified by class."""
    order = rng.permutation(len(labeled.rows))
    if labeled.target_type is TargetType.CLASSES:
        order = order[np.argsort(labeled.targets.argmax(axis=1)[order], kind="stable")]
    return np.argsort(order) % part_count


def _list_priors(names: list[str], features: NodeFeatures, labeled: LabeledNodes) -> np.ndarray:
    """Return the usual fractions of the base models, and those for a graph that adds nothing to the table."""
    prior = np.array([_PRIOR_WEIGHTS.get(name, 0.0) for name in names])
    if features.table is not None:
        prior[names.index("smoothed_attributes")] *= features.table.is_observed[labeled.rows].mean()
    priors = [prior / prior.sum()]
    if "table_boosting" in names:
        priors.append(np.eye(len(names))[names.index("table_boosting")])
    return np.array(priors)


def _compute_covariance(scores: np.ndarray, targets: np.ndarray) -> float:
    """Return the covariance summed over the outputs, or 0 if it is negative. A model of noise has none."""
    return max(0.0, float(((scores - scores.mean(axis=0)) * targets).mean(axis=0).sum()))


def _predict_baselines(
    features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray, scores: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    held_out = labeled.select(folds >= 0)
    baselines = {}
    if table_scores := [scores[name] for name in _TABLE_MODELS if name in scores]:
        best = min(table_scores, key=lambda values: compute_loss(values, held_out.targets, labeled.target_type))
        baselines["table alone"] = apply_link(best, labeled.target_type)
    prior = labeled.targets.mean(axis=0)
    votes = np.zeros_like(labeled.targets)
    for fold in range(folds.max() + 1):
        rows, targets, _ = labeled.select(folds != fold)
        votes[folds == fold] = vote_neighbors(features.operators, rows, targets, prior)[labeled.rows[folds == fold]]
    return baselines | {"neighbors' vote": votes[folds >= 0], "constant": np.tile(prior, (len(held_out.rows), 1))}

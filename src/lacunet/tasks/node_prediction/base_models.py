"""The base models of the ensemble. Each is fitted on every fold, and scores nodes given the labels that it may see."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from lacunet.core.parallel import map_ordered, run_chunks
from lacunet.core.random import create_rng, derive_seed
from lacunet.tasks.node_prediction.boosting import (
    choose_graph_parameters,
    choose_table_parameters,
    compute_gains,
    compute_margins,
    expand_margins,
    fit_boosters,
    select_boosted_outputs,
)
from lacunet.tasks.node_prediction.candidate_ranker import fit_ranker, generate_held_out_candidates, rank_candidates
from lacunet.tasks.node_prediction.candidates import CandidateGenerator, choose_candidate_count
from lacunet.tasks.node_prediction.constraints import has_tight_constraints, solve_constraints
from lacunet.tasks.node_prediction.design import Design, concatenate_designs
from lacunet.tasks.node_prediction.features import NodeFeatures
from lacunet.tasks.node_prediction.label_features import compute_label_features, propagate_labels
from lacunet.tasks.node_prediction.linear_models import fit_linear_models, score_linear_model
from lacunet.tasks.node_prediction.local_features import LocalFeatures
from lacunet.tasks.node_prediction.losses import TargetType, invert_link

_LABEL_INPUT_NAME = "labels of neighbors"
_SMOOTHED_PENALTY = 0.07
_PENALTY = 0.3
_MAX_CONSISTENCY_LABELS_PER_CLASS = 100
_MAX_UNLABELED_COUNT = 20_000
_MIN_LINEAR_ROW_LIMIT = 2_000
_MAX_LINEAR_ELEMENTS = 3_000_000  # rows times outputs times folds, in one training step
_MIN_BOOSTING_LABEL_COUNT = 300
_MIN_DENSE_BOOSTING_LABEL_COUNT = 50
_MAX_BOOSTED_OUTPUT_COUNT = 50
_INNER_FOLD_COUNT = 5
_ROWS_PER_CHUNK = 4096


class LabeledNodes(NamedTuple):
    """The row indices of some nodes, and their targets."""

    rows: np.ndarray
    targets: np.ndarray
    target_type: TargetType

    def select(self, selection: np.ndarray) -> LabeledNodes:
        """Return the nodes that a mask or an index array selects."""
        return LabeledNodes(self.rows[selection], self.targets[selection], self.target_type)

    def compute_offset(self) -> np.ndarray:
        """Return the scores of the constant model."""
        return invert_link(self.targets.mean(axis=0), self.target_type)


@dataclass(frozen=True)
class LinearModel:
    """A linear model on the design `name` of `NodeFeatures.linear_designs`. The last row of `weights` is the bias."""

    name: str
    weights: np.ndarray

    def score(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> np.ndarray:
        return score_linear_model(features.linear_designs[self.name].matrix, self.weights)[nodes]

    def attribute_inputs(self, features: NodeFeatures, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return each column's name, and the variance over `rows` of its contribution to the scores."""
        design = features.linear_designs[self.name]
        inputs = design.matrix[rows]
        variances = ((inputs**2).mean(axis=0) - inputs.mean(axis=0) ** 2).clip(0)
        return design.names, variances * np.square(self.weights[:-1]).sum(axis=1)


@dataclass(frozen=True)
class PropagationModel:
    """Label propagation, which has no fitted parameters."""

    def score(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> np.ndarray:
        return propagate_labels(features.operators, *labeled)[nodes]

    def attribute_inputs(self, features: NodeFeatures, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        return [_LABEL_INPUT_NAME], np.ones(1)


@dataclass(frozen=True)
class BoostedModel:
    """The mean of the folds' boosted trees.

    Attributes:
        boosters: LightGBM text models: for each fold in turn, one for each of `outputs`.
        outputs: The indices of the outputs that have boosters. The others get the constant score `offset`.
        uses_graph: Whether the trees read graph and label features, or else only the node table.
        uses_constraints: Whether the label features include `solve_constraints`.
    """

    boosters: list[str]
    outputs: np.ndarray
    offset: np.ndarray
    uses_graph: bool
    uses_constraints: bool

    def score(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> np.ndarray:
        designs = self._list_designs(features)
        if self.uses_graph:
            designs.append(self._compute_label_design(features, labeled, np.arange(len(features.operators))))
        margins = compute_margins(self.boosters, designs, nodes).reshape(len(nodes), -1, len(self.outputs))
        return expand_margins(margins.mean(axis=1), self.outputs, self.offset, labeled.target_type)

    def attribute_inputs(self, features: NodeFeatures, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return each column's name and gain."""
        gains = compute_gains(self.boosters)
        names = [name for design in self._list_designs(features) for name in design.names]
        return names + [_LABEL_INPUT_NAME] * (len(gains) - len(names)), gains

    def fit_fold(self, features: NodeFeatures, labeled: LabeledNodes, seed: int) -> BoostedModel:
        """Return this configuration, with boosters that are fitted on `labeled`."""
        design = concatenate_designs(self._list_designs(features), labeled.rows)
        if self.uses_graph:
            design = concatenate_designs([design, self._cross_fit_label_design(features, labeled, seed)])
            parameters = choose_graph_parameters(len(self.outputs))
        else:
            parameters = choose_table_parameters(design, len(labeled.rows))
        boosters = fit_boosters(design, labeled.targets[:, self.outputs], labeled.target_type, parameters, seed)
        return replace(self, boosters=boosters)

    def _list_designs(self, features: NodeFeatures) -> list[Design]:
        return list(features.tree_designs) if self.uses_graph or features.table is None else [features.table.raw]

    def _compute_label_design(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> Design:
        targets = labeled.targets[:, self.outputs]
        matrix = compute_label_features(features.operators, labeled.rows, targets, nodes)
        if self.uses_constraints and features.table is not None:
            estimates = solve_constraints(features.operators, features.table.dense.matrix, labeled.rows, targets)
            matrix = np.hstack([matrix, estimates[nodes]])
        return Design(matrix, [_LABEL_INPUT_NAME] * matrix.shape[1])

    def _cross_fit_label_design(self, features: NodeFeatures, labeled: LabeledNodes, seed: int) -> Design:
        """Return the label features of `labeled`, each computed without the labels of its own inner fold."""
        folds = create_rng(seed, "inner folds").permutation(len(labeled.rows)) % _INNER_FOLD_COUNT
        parts = [
            self._compute_label_design(features, labeled.select(folds != fold), labeled.rows[folds == fold])
            for fold in range(_INNER_FOLD_COUNT)
        ]
        order = np.argsort(np.argsort(folds, kind="stable"))
        return Design(np.vstack([part.matrix for part in parts])[order], parts[0].names)


@dataclass(frozen=True)
class CandidateModel:
    """The ranker of each node's candidate classes, for targets with many classes."""

    weights: np.ndarray

    def score(self, features: NodeFeatures, labeled: LabeledNodes, nodes: np.ndarray) -> np.ndarray:
        order = _shuffle_indices(labeled)
        targets = csr_array(labeled.targets)[order]
        local_features = LocalFeatures.from_node_features(features)
        generator = CandidateGenerator(local_features, labeled.rows[order], targets, choose_candidate_count(targets))
        prior = labeled.targets.mean(axis=0)

        def score_chunk(start: int, stop: int) -> np.ndarray:
            candidates = generator.generate_candidates(nodes[start:stop])
            probabilities = rank_candidates(candidates, self.weights)
            return _expand_candidates(candidates.classes, probabilities, prior, labeled.target_type)

        return np.vstack(run_chunks(score_chunk, len(nodes), _ROWS_PER_CHUNK))

    def attribute_inputs(self, features: NodeFeatures, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        return [_LABEL_INPUT_NAME], np.ones(1)


type BaseModel = LinearModel | PropagationModel | BoostedModel | CandidateModel


class FittedBaseModel(NamedTuple):
    """A base model, and its scores for the labeled nodes. Only those of nodes with a fold are set."""

    name: str
    model: BaseModel
    out_of_fold_scores: np.ndarray


def fit_base_models(
    features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray, candidates: np.ndarray, seed: int
) -> Iterator[FittedBaseModel]:
    """Yield each base model that suits the data. `folds` is −1 for a node that is never held out."""
    yield from map_ordered(
        lambda name: _fit_linear_model(name, features, labeled, folds, candidates, seed), features.linear_designs
    )
    _, scores = _cross_validate(lambda fold: PropagationModel(), features, labeled, folds)
    yield FittedBaseModel("propagation", PropagationModel(), scores)

    if labeled.targets.shape[1] > _MAX_BOOSTED_OUTPUT_COUNT:
        yield _fit_candidate_model(features, labeled, folds)
    outputs = select_boosted_outputs(labeled.targets, labeled.target_type)
    if not 0 < len(outputs) <= _MAX_BOOSTED_OUTPUT_COUNT:
        return
    table = features.table
    offset = labeled.compute_offset()
    if len(labeled.rows) >= _MIN_BOOSTING_LABEL_COUNT:
        uses_constraints = (
            table is not None
            and table.is_narrow
            and has_tight_constraints(features.operators, table.dense.matrix, labeled.rows, labeled.targets[:, outputs])
        )
        _ = features.tree_designs  # computed on all threads, before the folds share it
        model = BoostedModel([], outputs, offset, uses_graph=True, uses_constraints=uses_constraints)
        yield _fit_boosted_model("boosting", model, features, labeled, folds, seed)
    if table is not None:
        min_count = _MIN_BOOSTING_LABEL_COUNT if issparse(table.raw.matrix) else _MIN_DENSE_BOOSTING_LABEL_COUNT
        if table.is_observed[labeled.rows].sum() >= min_count:
            model = BoostedModel([], outputs, offset, uses_graph=False, uses_constraints=False)
            yield _fit_boosted_model("table_boosting", model, features, labeled, folds, seed)


def _fit_linear_model(
    name: str, features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray, candidates: np.ndarray, seed: int
) -> FittedBaseModel:
    matrix = features.linear_designs[name].matrix
    label_count, output_count = labeled.targets.shape
    fold_count = folds.max() + 1
    max_rows = max(_MIN_LINEAR_ROW_LIMIT, _MAX_LINEAR_ELEMENTS // (output_count * (fold_count + 1)))
    rng = create_rng(seed, "linear rows")
    training = np.sort(rng.permutation(label_count)[:max_rows])
    rows = labeled.rows[training]
    is_smoothed = name.startswith("smoothed")
    has_few_labels = label_count <= _MAX_CONSISTENCY_LABELS_PER_CLASS * output_count
    if is_smoothed and has_few_labels and labeled.target_type is TargetType.CLASSES:
        rows = np.concatenate([rows, rng.permutation(candidates)[: min(max_rows, _MAX_UNLABELED_COUNT)]])
    masks = folds[training] != np.arange(fold_count + 1)[:, None]  # the last model is trained on every fold
    penalty = _SMOOTHED_PENALTY if is_smoothed else _PENALTY
    weights = fit_linear_models(matrix[rows], labeled.targets[training], masks, labeled.target_type, penalty)
    scores = np.zeros_like(labeled.targets)
    for fold in range(fold_count):
        scores[folds == fold] = score_linear_model(matrix[labeled.rows[folds == fold]], weights[fold])
    return FittedBaseModel(name, LinearModel(name, np.ascontiguousarray(weights[-1])), scores)


def _fit_candidate_model(features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray) -> FittedBaseModel:
    order = _shuffle_indices(labeled)
    held_out = generate_held_out_candidates(
        LocalFeatures.from_node_features(features), labeled.rows[order], csr_array(labeled.targets)[order], folds[order]
    )
    weights, probabilities = fit_ranker(held_out)
    indices = order[held_out.indices]
    scores = np.zeros_like(labeled.targets)
    for fold in range(folds.max() + 1):
        in_fold = folds[indices] == fold
        prior = labeled.targets[folds != fold].mean(axis=0)
        classes = held_out.candidates.classes[in_fold]
        scores[indices[in_fold]] = _expand_candidates(classes, probabilities[in_fold], prior, labeled.target_type)
    return FittedBaseModel("candidates", CandidateModel(weights), scores)


def _shuffle_indices(labeled: LabeledNodes) -> np.ndarray:
    """Return a fixed permutation of the labeled nodes, since `CandidateGenerator` samples the leading ones."""
    return create_rng(0, "candidate rows").permutation(len(labeled.rows))


def _expand_candidates(
    classes: np.ndarray, probabilities: np.ndarray, prior: np.ndarray, target_type: TargetType
) -> np.ndarray:
    """Return the scores of all classes. One that is no candidate has its prior, up to the last candidate's."""
    expanded = np.minimum(prior, probabilities.min(axis=1, keepdims=True))
    np.put_along_axis(expanded, classes, probabilities, 1)
    return invert_link(expanded, target_type)


def _fit_boosted_model(
    name: str, model: BoostedModel, features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray, seed: int
) -> FittedBaseModel:
    def fit_fold(fold: int) -> BoostedModel:
        return model.fit_fold(features, labeled.select(folds != fold), derive_seed(seed, name, fold))

    fold_models, scores = _cross_validate(fit_fold, features, labeled, folds)
    boosters = [text for fold_model in fold_models for text in fold_model.boosters]
    return FittedBaseModel(name, replace(model, boosters=boosters), scores)


def _cross_validate[Model: BaseModel](
    fit_fold: Callable[[int], Model], features: NodeFeatures, labeled: LabeledNodes, folds: np.ndarray
) -> tuple[list[Model], np.ndarray]:
    """Return each fold's model, and the scores of the held-out nodes given only the other labels."""
    scores = np.zeros_like(labeled.targets)

    def evaluate_fold(fold: int, stop: int) -> Model:
        model = fit_fold(fold)
        scores[folds == fold] = model.score(features, labeled.select(folds != fold), labeled.rows[folds == fold])
        return model

    return run_chunks(evaluate_fold, int(folds.max()) + 1, 1, "Cross-validating"), scores

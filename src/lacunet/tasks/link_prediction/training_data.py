"""The link model's samples: held-out edges and negative samples, with features from the graph without those edges."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lacunet.core.edges import find_entries, remove_edges
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng, derive_seed
from lacunet.model_selection.negative_sampling import drop_duplicate_pairs, sample_negative_pairs
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.splitters import EdgeFolds, sample_edges_by_probability
from lacunet.tasks.link_prediction.dataset import Fold, LinkDataset
from lacunet.tasks.link_prediction.target import FOLD_COUNT, NEGATIVE_RATIOS, LinkTarget, select_relation

POSITIVE = -1
UNIFORM_NEGATIVE = 0
_MAX_HELD_OUT_EDGES = 40_000
_HELD_OUT_EDGES_PER_RELATION = 20_000
_SUFFICIENT_QUOTA_FRACTION = 0.85  # the remainder is not worth the features of another fold
_OVERSAMPLING_EDGE_COUNT = 12_000
_MAX_OVERSAMPLING = 3
_MIN_WINDOW_COUNT = 4
_SUFFICIENT_RECENT_EDGES = 4000  # beyond these, older windows add more drift than information


class LinkSamples(NamedTuple):
    """Held-out edges and negative samples.

    Attributes:
        sample_types: `POSITIVE` for a held-out edge, and otherwise the index of the proposal distribution.
        log_rates: The result of `LinkTarget.compute_log_rates`.
        has_history: Whether both endpoints have an edge in the training graph.
        folds: The index of the fold; with times, 0 is the latest window.
        relations: The index of the target among the requested relations.
    """

    features: np.ndarray
    sample_types: np.ndarray
    log_rates: np.ndarray
    resource_allocation: np.ndarray
    popularity: np.ndarray
    has_history: np.ndarray
    pairs: np.ndarray
    folds: np.ndarray
    relations: np.ndarray

    def select(self, mask: np.ndarray) -> LinkSamples:
        return LinkSamples(*(values[mask] for values in self))


class SampleSet:
    """Accumulates samples.

    Attributes:
        feature_counts: The number of columns of each named feature group.
    """

    def __init__(self) -> None:
        self.feature_counts: dict[str, int] = {}
        self._parts: list[LinkSamples] = []

    def add(self, target: LinkTarget, pairs: np.ndarray, sample_types: np.ndarray, fold: int, relation: int) -> None:
        features = target.transform_pairs(pairs)
        self.feature_counts = features.count_columns()
        samples = LinkSamples(
            features.build_matrix(),
            sample_types,
            target.compute_log_rates(pairs, features.resource_allocation),
            features.resource_allocation,
            target.compute_popularity(pairs),
            target.extractor.graph.degrees[pairs].all(axis=1),
            pairs,
            np.full(len(pairs), fold),
            np.full(len(pairs), relation),
        )
        self._parts.append(samples)

    def extend(self, other: SampleSet) -> None:
        self.feature_counts = other.feature_counts or self.feature_counts
        self._parts += other._parts

    def pop_samples(self) -> LinkSamples | None:
        """Remove and return all samples, or None if there are none."""
        parts, self._parts = self._parts, []
        return LinkSamples(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


class _HeldOutEdges(NamedTuple):
    """The positive samples of one relation in one fold. `complete` is that relation's graph, with those edges."""

    relation_index: int
    complete: Graph
    space: PairSpace
    positives: np.ndarray
    negative_count: float


class _FoldPlan(NamedTuple):
    fold_index: int
    train: Graph
    held_out: list[_HeldOutEdges]
    rng: np.random.Generator


def compute_oversampling_factor(graph: Graph) -> float:
    """Return the factor on the negative sampling ratios. More negatives partly compensate for few edges."""
    return float(np.clip(_OVERSAMPLING_EDGE_COUNT / graph.n_edges, 1, _MAX_OVERSAMPLING))


def is_validation_pair(graph: Graph, pairs: np.ndarray, seed: int) -> np.ndarray:
    """Split by unordered pair: (u, v) and (v, u) have nearly equal features, which the MLP could memorize."""
    return EdgeFolds(graph, FOLD_COUNT, derive_seed(seed, "check")).assign_pairs(pairs) == 0


def build_training_samples(dataset: LinkDataset, relations: Sequence[str | None]) -> SampleSet:
    """Return the samples of as many folds as the quota of held-out edges requires."""
    samples = SampleSet()
    for fold_samples in dataset.map_folds(partial(_sample_fold, dataset, relations), _plan_folds(dataset, relations)):
        samples.extend(fold_samples)
    return samples


def build_validation_samples(dataset: LinkDataset, relations: Sequence[str | None]) -> LinkSamples | None:
    """Hold out the validation pairs in both directions, and add uniform negatives that are validation pairs too."""
    graph = dataset.graph
    rng = create_rng(dataset.seed, "check")
    edges = rng.permutation(graph.edges())
    edges = edges[is_validation_pair(graph, edges, dataset.seed)]
    train = remove_edges(graph, edges)
    if not train.n_edges:
        return None
    extractor = dataset.build_extractor(train)
    samples = SampleSet()
    for index, relation in enumerate(relations):
        complete = select_relation(graph, relation)
        positives = sample_edges_by_probability(complete, edges[find_entries(complete, edges) >= 0], rng)
        positives = drop_duplicate_pairs(positives, len(graph))[: _MAX_HELD_OUT_EDGES // FOLD_COUNT]
        if not len(positives):
            continue
        space = dataset.get_space(relation)
        count = round(FOLD_COUNT * NEGATIVE_RATIOS.uniform * compute_oversampling_factor(graph) * len(positives))
        negatives = sample_negative_pairs(graph, count, rng, space)
        pairs = np.concatenate([positives, negatives[is_validation_pair(graph, negatives, dataset.seed)]])
        sample_types = np.where(np.arange(len(pairs)) < len(positives), POSITIVE, UNIFORM_NEGATIVE)
        samples.add(dataset.build_target(extractor, relation, space), pairs, sample_types, 0, index)
    return samples.pop_samples()


def _plan_folds(dataset: LinkDataset, relations: Sequence[str | None]) -> Iterator[_FoldPlan]:
    """Yield the folds that have positive samples. Only this step is sequential, and it needs no features."""
    uses_times = dataset.options.uses_times
    quota = min(_MAX_HELD_OUT_EDGES, _HELD_OUT_EDGES_PER_RELATION * len(relations))
    total_count = 0
    for index, fold in enumerate(dataset.iterate_folds(by_type=relations[0] is not None)):
        # The latest window only validates, so it must leave edges for the earlier ones.
        max_count = quota // 3 if uses_times and not index else quota - total_count
        plan = _plan_fold(dataset, fold, index, relations, max_count)
        total_count += sum(len(edges.positives) for edges in plan.held_out)
        if plan.held_out:
            yield plan
        is_sufficient = uses_times and index + 1 >= _MIN_WINDOW_COUNT and total_count >= _SUFFICIENT_RECENT_EDGES
        if is_sufficient or total_count >= _SUFFICIENT_QUOTA_FRACTION * quota:
            return


def _plan_fold(
    dataset: LinkDataset, fold: Fold, index: int, relations: Sequence[str | None], max_count: int
) -> _FoldPlan:
    """Select up to `max_count` of the fold's held-out edges."""
    rng = create_rng(dataset.seed, "examples", index)
    world_rng = create_rng(dataset.seed, "world", index)
    # Nothing is known about a node before its first edge, unless it has attributes.
    is_known = (fold.train.degrees > 0) | dataset.attributes.encoded.has_attributes
    candidates = []
    for relation_index, relation in enumerate(relations):
        complete = select_relation(fold.complete, relation)
        train = select_relation(fold.train, relation)
        if train.n_edges:
            edges = complete.edges()
            edges = sample_edges_by_probability(complete, edges[find_entries(train, edges) < 0], world_rng)
            candidates.append((relation_index, complete, edges))
    held_out = []
    # In ascending size, so that a rare type leaves its unused quota to the frequent ones.
    for rank, (relation_index, complete, edges) in enumerate(sorted(candidates, key=lambda entry: len(entry[2]))):
        positives = edges[rng.permutation(len(edges))[: max_count // (len(candidates) - rank)]]
        negative_count = len(positives) * compute_oversampling_factor(dataset.graph)
        space = dataset.get_space(relations[relation_index])
        if dataset.options.uses_times:
            positives = positives[is_known[positives].all(axis=1)]
            space = space.select_nodes(is_known)
        if len(positives):
            held_out.append(_HeldOutEdges(relation_index, complete, space, positives, negative_count))
            max_count -= len(positives)
    return _FoldPlan(index, fold.train, held_out, rng)


def _sample_fold(dataset: LinkDataset, relations: Sequence[str | None], plan: _FoldPlan) -> SampleSet:
    """Return the features of a fold's positive samples and of their negative samples."""
    samples = SampleSet()
    extractor = dataset.build_extractor(plan.train)
    for relation_index, complete, space, positives, negative_count in plan.held_out:
        target = dataset.build_target(extractor, relations[relation_index], space)
        negatives = target.sample_negatives(negative_count, plan.rng)
        pairs = np.concatenate([positives, *negatives])
        sample_types = np.repeat([POSITIVE, *range(len(negatives))], [len(positives), *map(len, negatives)])
        is_non_edge = (pairs[:, 0] != pairs[:, 1]) & (find_entries(complete, pairs) < 0) & space.contains(pairs)
        mask = (sample_types == POSITIVE) | is_non_edge
        samples.add(target, pairs[mask], sample_types[mask], plan.fold_index, relation_index)
    return samples

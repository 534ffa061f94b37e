"""Training and validation of a reranker, on candidates from the graph without a held-out set of edges.

The held-out edges are the latest if there are times. Validation users are disjoint from training users.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from lacunet.core.graph import Graph
from lacunet.core.parallel import run_chunks
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices, find_csr_entries
from lacunet.model_selection.temporal import EdgeTimeline, get_times
from lacunet.tasks.recommendation.candidates import USER_DEGREE, Candidates
from lacunet.tasks.recommendation.index import CandidateIndex, select_rank
from lacunet.tasks.recommendation.interactions import Interactions, Relation, select_relation
from lacunet.tasks.recommendation.ranking import USERS_PER_CHUNK, lacks_evidence, rank_candidates
from lacunet.tasks.recommendation.reranker import Reranker

RECALL_CUTOFF = 10
_HELD_OUT_FRACTION = 0.15
_MIN_LATE_FRACTION = 0.01
_ASSUMED_MISSING_FRACTION = 0.1
_COLD_USER_FRACTION = 0.05
_VALIDATION_USER_FRACTION = 0.2
_MAX_TRAINING_LISTS = 8000
_MAX_VALIDATION_LISTS = 3000
_MAX_SPLITS = 4
_MIN_TRAINING_LISTS = 100
_MIN_CALIBRATION_POSITIVES = 10


class Validation(NamedTuple):
    """The mean recall at `RECALL_CUTOFF` of the model and of popularity, over the validation users."""

    held_out_count: int
    user_count: int
    recall: float
    popularity_recall: float
    is_temporal: bool


class RelationModel(NamedTuple):
    """The fitted parameters for one relation. With too few edges for `reranker`, the neighbor scores rank the items."""

    rank: int
    reranker: Reranker | None
    validation: Validation | None


class _Split(NamedTuple):
    """The candidate index without the `held_out` edges, which are all edges of the users with `is_cold`."""

    candidate_index: CandidateIndex
    held_out: csr_array
    is_cold: np.ndarray
    is_temporal: bool


class _Lists(NamedTuple):
    """Users of a split, their candidates, and each candidate's held-out weight, or 0."""

    split: _Split
    users: np.ndarray
    candidates: Candidates
    labels: np.ndarray


def fit_relation(graph: Graph, relation: Relation, interactions: Interactions, seed: int) -> RelationModel:
    """Train, calibrate and validate the reranker for `interactions`, which are those of `relation` in `graph`."""
    rank = select_rank(interactions.matrix)
    is_validation = create_rng(seed, "validation users").random(len(interactions.user_rows)) < _VALIDATION_USER_FRACTION
    training_lists = []
    validation_lists = []
    for number, split in enumerate(_generate_splits(graph, relation, interactions, rank, seed)):
        order = create_rng(seed, "users", number).permutation(len(is_validation))
        has_held_out = np.diff(split.held_out.indptr) > 0
        users = order[(has_held_out & ~is_validation)[order]][:_MAX_TRAINING_LISTS]
        training_lists += _build_lists(split, users)
        if number == 0 or not split.is_temporal:
            # Calibration needs the users without a held-out edge too.
            users = order[(is_validation & ~split.is_cold)[order]][:_MAX_VALIDATION_LISTS]
            validation_lists += _build_lists(split, users)
    reranker = _train_reranker(training_lists, seed)
    if reranker is not None:
        reranker = _calibrate_reranker(reranker, validation_lists)
    return RelationModel(rank, reranker, _measure_recall(reranker, validation_lists))


def _generate_splits(
    graph: Graph, relation: Relation, interactions: Interactions, rank: int, seed: int
) -> Iterator[_Split]:
    """Yield splits by time, the latest first, or else random ones. There are several if there are few users."""
    user_count = len(interactions.user_rows)
    split_count = int(np.clip(_MAX_TRAINING_LISTS // user_count, 1, _MAX_SPLITS))
    cutoffs = _find_cutoffs(graph, relation, interactions, split_count)
    for number in range(len(cutoffs) or split_count):
        rng = create_rng(seed, "held-out interactions", number)
        if cutoffs:
            # Later events must not reach the weights or the content either.
            training = Interactions.from_graph(graph.select_records(get_times(graph) < cutoffs[number]), relation, seed)
            is_held_out = np.asarray(interactions.times) >= cutoffs[number]
        else:
            is_held_out = rng.random(interactions.matrix.nnz) < _HELD_OUT_FRACTION
            training = interactions.select_entries(~is_held_out)
        has_content = np.diff(training.similar_users.indptr) > 0
        is_cold = has_content & (rng.random(user_count) < _COLD_USER_FRACTION)  # stand-ins for new users
        index = CandidateIndex(training.select_entries(~is_cold[expand_row_indices(training.matrix)]), rank, seed)
        held_out = interactions.select_entries(is_held_out | is_cold[expand_row_indices(interactions.matrix)])
        yield _Split(index, held_out.matrix, is_cold, bool(cutoffs))
        if cutoffs:
            interactions = training


def _find_cutoffs(graph: Graph, relation: Relation, interactions: Interactions, max_count: int) -> list[float]:
    """Return descending times, each of which holds out the latest edges before the previous one."""
    if interactions.times is None:
        return []
    timeline = EdgeTimeline(select_relation(graph, relation))
    cutoffs = [np.inf]
    while len(cutoffs) <= max_count and (cutoff := timeline.find_cutoff(_HELD_OUT_FRACTION, cutoffs[-1])) is not None:
        if np.mean(interactions.times[interactions.times < cutoffs[-1]] >= cutoff) < _MIN_LATE_FRACTION:
            break
        cutoffs.append(cutoff)
    return cutoffs[1:]


def _build_lists(split: _Split, users: np.ndarray) -> list[_Lists]:
    def build_chunk(start: int, stop: int) -> _Lists:
        chunk = users[start:stop]
        candidates = split.candidate_index.generate_candidates(chunk)
        return _Lists(split, chunk, candidates, _get_weights(split.held_out, chunk, candidates.items))

    return run_chunks(build_chunk, len(users), USERS_PER_CHUNK, "Generating candidates")


def _get_weights(matrix: csr_array, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the entry of `matrix` for each user and each item in its row of `items`; 0 for padding."""
    entries = find_csr_entries(matrix, np.column_stack([np.repeat(users, items.shape[1]), items.ravel()]))
    weights = np.zeros(len(entries), np.float32)
    weights[entries >= 0] = matrix.data[entries[entries >= 0]]
    return weights.reshape(items.shape)


def _train_reranker(chunks: list[_Lists], seed: int) -> Reranker | None:
    parts = []
    for split, users, candidates, labels in chunks:
        is_usable = labels.any(axis=1) & ~lacks_evidence(candidates)
        # A compromise between equal weight for each edge and for each user.
        targets = labels / np.sqrt(split.held_out[users].sum(axis=1))[:, None]
        parts.append([array[is_usable] for array in (*candidates, targets)])
    if sum(len(part[0]) for part in parts) < _MIN_TRAINING_LISTS:
        return None
    *fields, targets = map(np.concatenate, zip(*parts, strict=True))
    return Reranker.fit(Candidates(*fields), targets, seed)


def _calibrate_reranker(reranker: Reranker, chunks: list[_Lists]) -> Reranker | None:
    inputs = []
    outcomes = []
    for _, _, candidates, labels in chunks:
        mask = (candidates.items >= 0) & (candidates.features[..., USER_DEGREE] > 0)
        inputs.append(reranker.compute_calibration_inputs(candidates)[mask])
        outcomes.append(labels[mask] > 0)
    if sum(map(np.count_nonzero, outcomes)) < _MIN_CALIBRATION_POSITIVES:
        return None
    split = chunks[0].split
    held_out_count = np.diff(split.held_out.indptr)[~split.is_cold].sum()
    held_out_fraction = held_out_count / (held_out_count + split.candidate_index.interactions.matrix.nnz)
    offset = logit(_ASSUMED_MISSING_FRACTION) - logit(held_out_fraction)
    return reranker.calibrate(np.concatenate(inputs), np.concatenate(outcomes), offset)


def _measure_recall(reranker: Reranker | None, chunks: list[_Lists]) -> Validation | None:
    """With times, the baseline is the better of overall and recent popularity."""
    parts = []
    for split, users, candidates, labels in chunks:
        columns, _ = rank_candidates(split.candidate_index, reranker, candidates, RECALL_CUTOFF)
        arrays = split.candidate_index.arrays
        hits = [
            np.take_along_axis(labels, columns, axis=1),
            *(
                _get_weights(split.held_out, users, _list_popular_items(split.candidate_index, degrees, users))
                for degrees in (arrays.item_degrees, arrays.recent_degrees)
            ),
        ]
        counts = np.diff(split.held_out.indptr)[users]
        parts.append(np.column_stack([users, counts, *(np.count_nonzero(array, axis=1) for array in hits)])[counts > 0])
    if not sum(map(len, parts)):
        return None
    users, counts, *hit_counts = np.concatenate(parts).T
    recall, *baselines = (float(np.mean(values / counts)) for values in hit_counts)
    return Validation(int(counts.sum()), len(np.unique(users)), recall, max(baselines), chunks[0].split.is_temporal)


def _list_popular_items(index: CandidateIndex, degrees: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Return, for each user, the `RECALL_CUTOFF` items of the highest degrees that it is not linked to."""
    histories = index.interactions.matrix[users]
    items = np.argsort(-degrees, kind="stable")[: RECALL_CUTOFF + np.diff(histories.indptr).max()]
    is_linked = histories[:, items].astype(bool).toarray()
    return items[np.argsort(is_linked, axis=1, kind="stable")[:, :RECALL_CUTOFF]]

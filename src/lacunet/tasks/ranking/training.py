"""Fitting and validating the ranker on held-out positives.

Each set is split into folds, and a query is a set without one of its folds. The queries form two halves. A ranker is
fitted on each half and validated on the other, and their ensemble ranks the candidates.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.random import create_rng
from lacunet.core.rows import replace_data
from lacunet.tasks.ranking.features import DEGREE, RANDOM_WALK, gather_features
from lacunet.tasks.ranking.model import Ranker, average_rankers, fit_ranker, select_top_candidates
from lacunet.tasks.ranking.queries import QueryBlock, QueryEngine

_FOLD_COUNT = 8
_MAX_TRAINING_QUERIES = 2048
_MAX_VALIDATION_QUERIES = 256  # of each half
_MAX_POSITIVES_PER_QUERY = 256
_MIN_NEGATIVES_PER_POSITIVE = 8
_NEGATIVES_PER_HALF = 50_000  # few uniform samples lie near the seeds, where the order matters most


class Queries(NamedTuple):
    """Binary query × node matrices of the `seeds` and of the `held_out` positives."""

    seeds: csr_array
    held_out: csr_array

    def select(self, rows: slice) -> Queries:
        return Queries(self.seeds[rows], self.held_out[rows])


def train_ranker(engine: QueryEngine, sets: csr_array, top: int, seed: int) -> tuple[Ranker, pl.DataFrame]:
    """Return a ranker for `sets`, and a table of its recall at `top` on held-out positives beside the baselines'."""
    halves = _split_queries(sets, seed)
    if not all(half.seeds.shape[0] for half in halves):
        feature_count = len(engine.graph.compute_features(sets[:1]))
        return fit_ranker(np.empty((0, feature_count)), np.empty(0, bool), seed), pl.DataFrame()
    rankers = [fit_ranker(*_sample_examples(engine, half, seed), seed) for half in halves]
    recalls = pl.concat(
        _measure_recalls(engine, half.select(slice(_MAX_VALIDATION_QUERIES)), ranker, top)
        for half, ranker in zip(halves, reversed(rankers), strict=True)
    )
    scores = recalls.drop("held_out").mean().unpivot(variable_name="method", value_name="recall")
    return average_rankers(rankers), scores.with_columns(top=top, held_out=recalls["held_out"].sum())


def _split_queries(sets: csr_array, seed: int) -> list[Queries]:
    """Return two halves of shuffled queries. Every set gives its first fold before any gives its second."""
    rng = create_rng(seed, "rank", "folds")
    sizes = np.diff(sets.indptr)
    folds = np.concatenate([rng.permutation(size) % _FOLD_COUNT for size in sizes])
    order = rng.permutation(np.flatnonzero(sizes > 1))
    pairs = [(index, fold) for fold in range(_FOLD_COUNT) for index in order if fold < sizes[index]]
    set_indices, held_out_folds = np.array(pairs[:_MAX_TRAINING_QUERIES], int).reshape(-1, 2).T
    query_folds = replace_data(sets, folds + 1)[set_indices]
    is_held_out = query_folds.data == np.repeat(held_out_folds + 1, np.diff(query_folds.indptr))
    matrices = [replace_data(query_folds, mask.astype(np.float32)).copy() for mask in (~is_held_out, is_held_out)]
    for matrix in matrices:
        matrix.eliminate_zeros()
    return [Queries(*matrices).select(slice(start, None, 2)) for start in (0, 1)]


def _sample_examples(engine: QueryEngine, queries: Queries, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of held-out positives and of uniform negative samples, and which rows are positive."""
    negative_ratio = max(_MIN_NEGATIVES_PER_POSITIVE, _NEGATIVES_PER_HALF // queries.held_out.nnz)

    def sample_block(block: QueryBlock) -> tuple[np.ndarray, np.ndarray]:
        rng = create_rng(seed, "rank", "negatives", block.indices.start)
        is_positive = queries.held_out[block.indices].toarray() > 0
        samples = []
        for column, is_candidate in enumerate(block.is_candidate.T):
            positives = rng.permutation(np.flatnonzero(is_positive[column] & is_candidate))[:_MAX_POSITIVES_PER_QUERY]
            others = np.flatnonzero(~is_positive[column] & is_candidate)
            negatives = rng.choice(others, min(len(others), negative_ratio * len(positives)), replace=False)
            samples.append(np.concatenate([positives, negatives]))
        nodes = np.concatenate(samples)
        columns = np.repeat(np.arange(len(samples)), list(map(len, samples)))
        return gather_features(block.features, nodes, columns), is_positive[columns, nodes]

    features, y_true = zip(*engine.map_blocks(sample_block, queries.seeds, "Holding out positives"), strict=True)
    return np.concatenate(features), np.concatenate(y_true)


def _measure_recalls(engine: QueryEngine, queries: Queries, ranker: Ranker, top: int) -> pl.DataFrame:
    """Return each query's recall by each method. A positive without links and attributes counts as missed."""

    def measure_block(block: QueryBlock) -> pl.DataFrame:
        is_positive = queries.held_out[block.indices].toarray() > 0
        positive_counts = is_positive.sum(axis=1)
        rankings = {
            "rank": ranker.select_top(block.features, block.is_candidate, top),
            "random_walk": select_top_candidates(block.features[RANDOM_WALK], block.is_candidate, top),
            "degree": select_top_candidates(block.features[DEGREE], block.is_candidate, top),
        }
        recalls = {
            method: (np.take_along_axis(is_positive, nodes, axis=1) & np.isfinite(scores)).sum(axis=1) / positive_counts
            for method, (nodes, scores) in rankings.items()
        }
        reachable_fractions = (is_positive & block.is_candidate.T).sum(axis=1) / positive_counts
        chance = reachable_fractions * top / block.is_candidate.sum(axis=0).clip(top)
        return pl.DataFrame({**recalls, "chance": chance, "held_out": positive_counts})

    return pl.concat(engine.map_blocks(measure_block, queries.seeds, "Validating"))

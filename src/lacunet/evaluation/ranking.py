"""Per-node ranking: each query node's held-out targets are ranked against its negative targets."""

from typing import NamedTuple

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edges import are_linked
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.model_selection import metrics
from lacunet.model_selection.pair_space import PairSpace

_MAX_DEFAULT_PAIRS = 3_000_000
_MIN_DEFAULT_QUERIES = 10
_BYTES_PER_PAIR = 120


class RankingPairs(NamedTuple):
    """The (query, target) pairs to rank. Both arrays are sorted by query.

    `is_exhaustive` states that the negatives are all of each query's candidates, not given ones.
    """

    positives: np.ndarray
    negatives: np.ndarray
    is_exhaustive: bool

    def compute_metrics(self, positive_scores: np.ndarray, negative_scores: np.ndarray, k: int) -> dict[str, float]:
        """Return MRR and Hits@K as means over the positives, and Recall@K and NDCG@K as means over the queries."""
        queries, counts = np.unique(self.positives[:, 0], return_counts=True)
        positive_groups = np.split(positive_scores, np.cumsum(counts)[:-1])
        negative_groups = np.split(negative_scores, np.searchsorted(self.negatives[:, 0], queries[1:]))
        groups = list(zip(positive_groups, negative_groups, strict=True))
        return {
            "mrr": float(np.average([metrics.compute_mrr(*group) for group in groups], weights=counts)),
            "hits_at_k": float(np.average([metrics.compute_hits_at_k(*group, k) for group in groups], weights=counts)),
            "recall_at_k": float(np.mean([metrics.compute_recall_at_k(*group, k) for group in groups])),
            "ndcg_at_k": float(np.mean([metrics.compute_ndcg_at_k(*group, k) for group in groups])),
        }


def compute_default_query_limit(n_nodes: int) -> int:
    """Return the number of queries that can be ranked against every node in a few seconds."""
    return max(_MIN_DEFAULT_QUERIES, _MAX_DEFAULT_PAIRS // n_nodes)


def select_queries(pairs: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the pairs whose first node is in `queries`, sorted by it."""
    pairs = pairs[np.isin(pairs[:, 0], queries)]
    return pairs[np.argsort(pairs[:, 0], kind="stable")]


def list_negative_targets(graph: Graph, queries: np.ndarray, held_out: np.ndarray, space: PairSpace) -> np.ndarray:
    """Return every pair in `space` that starts at one of the sorted `queries`, and is neither linked nor held out."""
    remedy = Diagnostic("reduce_queries", "Reduce {option}.", option=Option("queries"))
    require_memory(_BYTES_PER_PAIR * len(queries) * len(graph), f"Ranking for {len(queries):,} nodes", remedy)
    is_candidate = (space.weights > 0)[space.groups[queries]][:, space.groups]
    is_candidate[np.arange(len(queries)), queries] = False
    excluded = select_queries(np.r_[held_out, held_out[:, ::-1]], queries)
    is_candidate[np.searchsorted(queries, excluded[:, 0]), excluded[:, 1]] = False
    offsets, targets = np.nonzero(is_candidate)
    pairs = np.column_stack([queries[offsets], targets])
    return pairs[~are_linked(graph, pairs)]

"""Metrics for rankings, classification, clustering and search. A result below chance level is reported as it is."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.linalg.products import compute_pair_dot_products


def compute_pair_cosines(vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the cosine similarity of each pair of rows; 0 where either row is zero."""
    first, second = pairs.T
    squared_norms = np.einsum("ij,ij->i", vectors, vectors)
    norms = np.sqrt(squared_norms[first].astype(float) * squared_norms[second])
    dot_products = compute_pair_dot_products(vectors, vectors, first, second)
    return np.divide(dot_products, norms, out=np.zeros(len(pairs)), where=norms > 0)


def compute_auc(positive_scores: np.ndarray, negative_scores: np.ndarray) -> float:
    """Return the area under the ROC curve, P(positive > negative) + P(tie) / 2; NaN if either array is empty."""
    if not len(positive_scores) or not len(negative_scores):
        return np.nan
    positives = np.sort(positive_scores)
    negatives = np.sort(negative_scores)
    doubled_ranks = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(doubled_ranks.mean() / (2 * len(negatives)))


def compute_average_precision(positive_scores: np.ndarray, negative_scores: np.ndarray) -> float:
    """Return the mean precision with each positive's score as the threshold; NaN if either array is empty."""
    if not len(positive_scores) or not len(negative_scores):
        return np.nan
    positives = np.sort(positive_scores)
    negatives = np.sort(negative_scores)
    true_positives = len(positives) - np.searchsorted(positives, positives)
    false_positives = len(negatives) - np.searchsorted(negatives, positives)
    return float((true_positives / (true_positives + false_positives)).mean())


def compute_f1_scores(y_true: np.ndarray, y_pred: np.ndarray) -> tuple[float, float]:
    """Return micro- and macro-F1 of two boolean node × class matrices.

    The macro average excludes classes that occur in neither.
    """
    true_positives = (y_true & y_pred).sum(axis=0)
    totals = y_true.sum(axis=0) + y_pred.sum(axis=0)
    micro = 2 * true_positives.sum() / totals.sum()
    macro = (2 * true_positives[totals > 0] / totals[totals > 0]).mean()
    return float(micro), float(macro)


def compute_pair_f1(clusters: np.ndarray, groups: csr_array) -> float:
    """Return the pairwise F1 of "same cluster" as a prediction of "common group", over nodes that have a group.

    Args:
        clusters: Each node's cluster index. A negative index is a singleton cluster.
        groups: A node × group indicator matrix, such as of protein complexes. Groups may overlap.
    """
    is_annotated = np.diff(groups.indptr) > 0
    clusters = clusters[is_annotated]
    n_nodes = len(clusters)
    clusters = np.unique(np.where(clusters < 0, -1 - np.arange(n_nodes), clusters), return_inverse=True)[1]
    # Nodes with equal rows of `groups` are counted together, which avoids enumerating all pairs of nodes.
    pattern_indices, patterns = _find_unique_rows(groups[is_annotated])
    contingency = csr_array((np.ones(n_nodes), (pattern_indices, clusters)), (patterns.shape[0], n_nodes))
    overlaps = (patterns @ patterns.T > 0).astype(float)
    pattern_sizes = contingency.sum(axis=1)
    true_pairs = pattern_sizes @ (overlaps @ pattern_sizes) - n_nodes
    predicted_pairs = np.square(contingency.sum(axis=0)).sum() - n_nodes
    true_positives = (overlaps @ contingency).multiply(contingency).sum() - n_nodes
    total = true_pairs + predicted_pairs
    return float(2 * true_positives / total) if total else np.nan


def _find_unique_rows(groups: csr_array) -> tuple[np.ndarray, csr_array]:
    """Return each row's index among the distinct rows, and those rows. Rows are compared by a 64-bit hash."""
    column_hashes = np.random.default_rng(0).integers(2**63, size=groups.shape[1], dtype=np.uint64)
    row_hashes = groups.astype(bool).astype(np.uint64) @ column_hashes
    _, first_rows, inverse = np.unique(row_hashes, return_index=True, return_inverse=True)
    return inverse, groups[first_rows].astype(np.float32)


def compute_search_precision(queries: np.ndarray, neighbors: np.ndarray, groups: csr_array) -> float:
    """Return precision at k: the fraction of `neighbors` that have a group in common with their query.

    `neighbors` has one row per query. Its padding, −1, counts as a miss.
    """
    query_groups = groups[np.repeat(queries, neighbors.shape[1])]
    is_relevant = query_groups.multiply(groups[neighbors.ravel()]).sum(axis=1) > 0
    return float((is_relevant & (neighbors.ravel() >= 0)).mean())


# In the ranking metrics below, a score that ties with others gets the expected value over all orders of the tie.


def compute_mrr(positive_scores: np.ndarray, negative_scores: np.ndarray) -> float:
    """Return the mean reciprocal rank of each positive among the negatives."""
    discounts = 1 / np.arange(1, len(negative_scores) + 2)
    return float(_compute_expected_discounts(positive_scores, negative_scores, 1, discounts).mean())


def compute_hits_at_k(positive_scores: np.ndarray, negative_scores: np.ndarray, k: int) -> float:
    """Return the fraction of the positives whose rank among the negatives is at most `k`."""
    discounts = np.ones(min(k, len(negative_scores) + 1))
    return float(_compute_expected_discounts(positive_scores, negative_scores, 1, discounts).mean())


def compute_recall_at_k(positive_scores: np.ndarray, negative_scores: np.ndarray, k: int) -> float:
    """Return the fraction of the positives that are among the `k` highest of all scores."""
    scores = np.r_[positive_scores, negative_scores]
    return float(_compute_expected_discounts(positive_scores, scores, 0, np.ones(min(k, len(scores)))).mean())


def compute_ndcg_at_k(positive_scores: np.ndarray, negative_scores: np.ndarray, k: int) -> float:
    """Return the normalized discounted cumulative gain of the `k` highest scores, with binary relevance."""
    scores = np.r_[positive_scores, negative_scores]
    discounts = 1 / np.log2(np.arange(min(k, len(scores))) + 2)
    gain = _compute_expected_discounts(positive_scores, scores, 0, discounts).sum()
    return float(gain / discounts[: len(positive_scores)].sum())


def _compute_expected_discounts(
    scores: np.ndarray, ranked_scores: np.ndarray, inserted_count: int, discounts: np.ndarray
) -> np.ndarray:
    """Return the expected element of `discounts` at each score's rank; 0 beyond its end.

    `inserted_count` is 0 if `ranked_scores` contains `scores`, and 1 if each is inserted into it on its own.
    """
    ranked_scores = np.sort(ranked_scores)
    start = len(ranked_scores) - np.searchsorted(ranked_scores, scores, "right")
    stop = len(ranked_scores) - np.searchsorted(ranked_scores, scores, "left") + inserted_count
    cumulative = np.r_[0, np.cumsum(discounts)]
    return (cumulative.take(stop, mode="clip") - cumulative.take(start, mode="clip")) / (stop - start)

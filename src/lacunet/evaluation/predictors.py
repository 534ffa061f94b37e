"""The downstream models that are fitted on an embedding to score it."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.rows import normalize_rows, normalize_rows_l1
from lacunet.neighbor_search.dense import search_neighbors
from lacunet.optim.logistic import fit_logistic
from lacunet.tasks.clustering.linkage import compute_average_linkage

_L2_PENALTY = 0.1  # C = 10 in scikit-learn's terms
_CLUSTERS_PER_NODE = (0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


class VectorPredictor:
    """Predictions from L2-normalized vectors. A zero vector has no neighbors, and is not a neighbor of any other."""

    def __init__(self, vectors: np.ndarray, seed: int) -> None:
        self.vectors = normalize_rows(vectors)
        self._is_nonzero = np.asarray(vectors.any(axis=1))
        self._seed = seed

    def predict_logits(
        self, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, multinomial: bool = False
    ) -> np.ndarray:
        """Return the logits of one-vs-rest or `multinomial` logistic regression for the `test` rows."""
        targets = (normalize_rows_l1(y_train) if multinomial else y_train).toarray()
        model = fit_logistic(self.vectors[train], targets, _L2_PENALTY, exclusive=multinomial)
        return self.vectors[test] @ model.weights + model.intercepts

    def predict_knn_scores(self, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, k: int) -> np.ndarray:
        """Return class counts among the `k` nearest `train` rows. Ties go to nearer rows, then to the larger class."""
        neighbors = self._find_nearest_offsets(test, train, k)
        queries, ranks = np.nonzero(neighbors >= 0)
        weights = csr_array((1 + 0.5**ranks / 4, (queries, neighbors[queries, ranks])), (len(test), len(train)))
        return (weights @ y_train).toarray() + 1e-9 * y_train.mean(axis=0)

    def iterate_clusterings(self, rows: np.ndarray, n_groups: int) -> Iterator[np.ndarray]:
        """Yield cuts of the average-linkage dendrogram of `rows`, with one at `n_groups` clusters if that is small."""
        is_nonzero = self._is_nonzero[rows]
        size = int(is_nonzero.sum())
        clusters = np.full(len(rows), -1)
        if not size:
            yield clusters
            return
        dendrogram = compute_average_linkage(self.vectors[rows[is_nonzero]], np.ones(size))
        cluster_counts = [int(len(rows) * ratio) for ratio in _CLUSTERS_PER_NODE]
        for n_clusters in {*cluster_counts, min(n_groups, cluster_counts[0])}:
            clusters[is_nonzero] = dendrogram.cut(min(max(1, n_clusters), size))
            yield clusters.copy()

    def find_neighbors(self, queries: np.ndarray, candidates: np.ndarray, k: int) -> np.ndarray:
        """Return the `k` nearest of `candidates` for each of `queries`, padded with −1."""
        return np.append(candidates, -1)[self._find_nearest_offsets(queries, candidates, k)]

    def _find_nearest_offsets(self, queries: np.ndarray, candidates: np.ndarray, k: int) -> np.ndarray:
        """Return offsets into `candidates`, padded with −1."""
        neighbors = np.full((len(queries), k), -1)
        is_valid_query = self._is_nonzero[queries]
        valid_offsets = np.flatnonzero(self._is_nonzero[candidates])
        if len(valid_offsets) and is_valid_query.any():
            query_rows = queries[is_valid_query]
            candidate_rows = candidates[valid_offsets]
            offset_by_row = np.full(len(self.vectors), -1)
            offset_by_row[candidate_rows] = np.arange(len(candidate_rows))
            nearest = search_neighbors(
                self.vectors[query_rows],
                self.vectors[candidate_rows],
                k,
                exclude=offset_by_row[query_rows],
                seed=self._seed,
                exact=True,
            ).rows
            neighbors[is_valid_query, : nearest.shape[1]] = np.append(valid_offsets, -1)[nearest]
        return neighbors

"""Average linkage (UPGMA) by cosine similarity, in linear memory.

The mean cosine between two clusters is the dot product of their mean vectors, so no distance matrix is needed.
The merges come from the nearest-neighbor chain algorithm (Murtagh, 1983).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from lacunet.core.progress import track_stage


class Dendrogram(NamedTuple):
    """The merges of a hierarchy, by descending similarity.

    Attributes:
        pairs: One leaf from each of the two clusters.
        similarities: The mean cosine between the two clusters.
    """

    pairs: np.ndarray
    similarities: np.ndarray

    def cut(self, cluster_count: int) -> np.ndarray:
        """Return each leaf's label when merging stops at `cluster_count` clusters."""
        leaf_count = len(self.pairs) + 1
        return label_merged_clusters(self.pairs[: leaf_count - cluster_count], leaf_count)


def label_merged_clusters(pairs: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return the new label of each of `cluster_count` clusters after merging the two in each row of `pairs`."""
    merges = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (cluster_count, cluster_count))
    return connected_components(merges, directed=False)[1]


def compute_average_linkage(means: np.ndarray, sizes: np.ndarray) -> Dendrogram:
    """Merge leaves until one cluster remains. A leaf is the mean of `sizes` unit vectors, or one such vector."""
    means = means.astype(np.float32)
    sizes = sizes.astype(np.float64)
    leaves = np.arange(len(means))  # one representative leaf per cluster
    merges = np.empty((len(means) - 1, 3))
    # Each cluster on the chain is the nearest neighbor of the previous one, so `chain_similarities` increases.
    chain: list[int] = []
    chain_similarities: list[float] = []
    with track_stage("Merging clusters", len(merges)) as advance:
        for last in range(len(merges), 0, -1):
            if not chain:
                chain = [last]
                chain_similarities = [-np.inf]
            while True:
                scores = means[: last + 1] @ means[chain[-1]]
                scores[chain] = -np.inf
                nearest = int(scores.argmax())
                if scores[nearest] <= chain_similarities[-1]:
                    break
                chain.append(nearest)
                chain_similarities.append(float(scores[nearest]))
            kept, removed = sorted(chain[-2:])
            merges[-last] = leaves[kept], leaves[removed], chain_similarities[-1]
            means[kept] += (means[removed] - means[kept]) * (sizes[removed] / (sizes[kept] + sizes[removed]))
            sizes[kept] += sizes[removed]
            # Swap-remove, so that the active clusters stay contiguous.
            means[removed] = means[last]
            sizes[removed] = sizes[last]
            leaves[removed] = leaves[last]
            chain = [removed if index == last else index for index in chain[:-2]]
            chain_similarities = chain_similarities[:-2]
            advance(1)
    merges = merges[np.argsort(-merges[:, 2], kind="stable")]
    return Dendrogram(merges[:, :2].astype(np.int64), merges[:, 2])

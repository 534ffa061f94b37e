"""Silhouette coefficients by cosine distance (Rousseeuw, 1987), from cluster sums instead of pairwise distances."""

import numpy as np

from lacunet.neighbor_search.top_k import search_exact

_MIN_DISTANCE = 1e-4  # smaller distances are rounding error among equal vectors


def compute_silhouettes(points: np.ndarray, labels: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return s = (b − a) / max(a, b) for a sample of unit `points`, and 0 for a singleton.

    a is a point's mean distance to the rest of its cluster, and b that to the nearest other cluster. `sums` and `sizes`
    describe the complete clusters, not the sample.
    """
    if len(sizes) == 1:
        return np.zeros(len(points))
    other_counts = sizes[labels] - 1
    intra = 1 - (np.einsum("ij,ij->i", points, sums[labels]) - 1) / np.maximum(other_counts, 1)
    inter = 1 - search_exact(points, (sums / sizes[:, None]).astype(np.float32), 1, labels).scores[:, 0]
    intra = np.maximum(intra, _MIN_DISTANCE)
    inter = np.maximum(inter, _MIN_DISTANCE)
    return np.where(other_counts > 0, (inter - intra) / np.maximum(intra, inter), 0)

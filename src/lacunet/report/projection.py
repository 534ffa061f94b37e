"""Two-dimensional projections of vectors: PCA, and a force-directed layout of the kNN graph."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, create_stream, derive_seed, draw_integer
from lacunet.linalg.products import get_csr_arrays, multiply_matrices, multiply_transposed
from lacunet.linalg.svd import decompose_gram
from lacunet.neighbor_search.dense import SearchResult

_EDGE_SAMPLES_PER_EPOCH = 4
_NEGATIVES_PER_EDGE = 5
_WEIGHT_DECAY = 0.002
_ASPECT_RATIO = 1.4
_COVERAGE = 0.2  # the fraction of the map's area that the points occupy after overlap removal


def project_pca(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first two principal components of `points`, and their explained variance ratios."""
    centered = points - points.mean(axis=0, dtype=np.float64).astype(np.float32)
    singular_values, components = decompose_gram(multiply_transposed(centered, centered))
    padding = (0, max(0, 2 - len(singular_values)))
    ratios = singular_values[:2] ** 2 / (singular_values**2).sum()
    return np.pad(multiply_matrices(centered, components[:, :2]), ((0, 0), padding)), np.pad(ratios, padding)


def optimize_layout(initial_positions: np.ndarray, neighbors: SearchResult, seed: int) -> np.ndarray:
    """Return 2-D positions in which each point is close to its `neighbors`. Only short distances are meaningful.

    Neighbors attract and negative samples repel under the kernel 1 / (1 + d²), as in LargeVis (Tang et al., 2016).
    Each epoch reads the previous epoch's positions, so the result does not depend on the thread count.
    """
    n_points = len(initial_positions)
    rows, ranks = np.nonzero(neighbors.rows >= 0)
    # The weights decay with similarity, since a node in a small group has fewer than k true neighbors.
    weights = np.exp(6 * (neighbors.scores[rows, ranks] - neighbors.scores.max(axis=1, initial=-1)[rows]))
    affinities = csr_array((weights, (rows, neighbors.rows[rows, ranks])), (n_points, n_points))
    csr_arrays = get_csr_arrays(affinities.maximum(affinities.T))
    jitter = create_rng(seed, "layout").normal(0, 0.05, (n_points, 2))
    positions = (4 * initial_positions / (initial_positions.std(axis=0) + 1e-9) + jitter).astype(np.float32)
    n_epochs = int(np.clip(25_000_000 // max(1, n_points), 300, 1000))
    with track_stage("Drawing the map", n_epochs) as advance:
        for epoch in range(n_epochs):
            learning_rate = 0.5 * (1 - epoch / n_epochs)
            positions = _run_epoch(positions, csr_arrays, learning_rate, derive_seed(seed, "layout", epoch))
            advance(1)
    rotated = project_pca(positions)[0] + jitter / 100
    return _remove_overlap(rotated / (np.ptp(rotated, axis=0) + 1e-9) * [_ASPECT_RATIO, 1])


def _run_epoch(
    positions: np.ndarray, csr_arrays: tuple[np.ndarray, ...], learning_rate: float, seed: int
) -> np.ndarray:
    updated = np.empty_like(positions)

    def update_chunk(start: int, stop: int) -> None:
        _update_positions(positions, *csr_arrays, learning_rate, seed, updated, start, stop)

    run_chunks(update_chunk, len(updated), 8192)
    return updated


def _remove_overlap(positions: np.ndarray) -> np.ndarray:
    """Separate points that would occlude each other, as the members of a clique do."""
    n_points = len(positions)
    if n_points < 2:
        return positions
    min_distance = min(np.sqrt(_COVERAGE * _ASPECT_RATIO / n_points), 0.025)
    with track_stage("Spacing the dots"):
        for _ in range(int(np.clip(600_000 // n_points, 6, 150))):
            distances, rows = KDTree(positions).query(positions, range(2, min(n_points, 7) + 1))
            directions = (positions[:, None] - positions[rows]) / np.maximum(distances, 1e-12)[..., None]
            positions = positions + 0.35 * (directions * (min_distance - distances).clip(0)[..., None]).sum(axis=1)
    return positions


@kernel
def _update_positions(
    positions: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    learning_rate: float,
    seed: int,
    updated: np.ndarray,
    start: int,
    stop: int,
) -> None:
    state = create_stream(seed, start)
    for point in range(start, stop):
        x = float(positions[point, 0])
        y = float(positions[point, 1])
        degree = indptr[point + 1] - indptr[point]
        for _ in range(_EDGE_SAMPLES_PER_EPOCH if degree else 0):
            entry = indptr[point] + draw_integer(state, degree)
            dx = positions[indices[entry], 0] - x
            dy = positions[indices[entry], 1] - y
            attraction = 2 * weights[entry] / (1 + dx * dx + dy * dy)
            force_x = attraction * dx
            force_y = attraction * dy
            for _ in range(_NEGATIVES_PER_EDGE):
                negative = draw_integer(state, len(positions))
                dx = x - positions[negative, 0]
                dy = y - positions[negative, 1]
                squared_distance = dx * dx + dy * dy
                numerator = 1.0 if negative != point else 0.0
                repulsion = numerator / ((0.1 + squared_distance) * (1 + squared_distance))
                force_x += repulsion * dx
                force_y += repulsion * dy
            x += learning_rate * force_x
            y += learning_rate * force_y
        updated[point, 0] = x * (1 - learning_rate * _WEIGHT_DECAY)
        updated[point, 1] = y * (1 - learning_rate * _WEIGHT_DECAY)

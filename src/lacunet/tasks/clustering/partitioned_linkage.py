"""Approximate average linkage by cosine, for more points than the exact algorithm's quadratic time allows.

Each round partitions the current clusters by k-means, runs exact average linkage within every partition, and applies
the merges above one global similarity threshold. The next round partitions anew, so similar clusters that a boundary
separated can still merge. Sharing a partition never merges two points by itself: the tree has one leaf per point.
"""

import numpy as np

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.kmeans import assign_centroids, fit_coarse_centroids, sum_by_group
from lacunet.tasks.clustering.linkage import Dendrogram, compute_average_linkage, label_merged_clusters

_MEAN_PARTITION_SIZE = 768
_MAX_PARTITION_SIZE = 2048
_MIN_MERGED_FRACTION = 0.03
_MAX_MERGED_FRACTION = 0.75
_MAX_SIMILARITY_RANGE = 0.25


def build_partitioned_linkage(points: np.ndarray, max_exact_count: int, seed: int) -> Dendrogram:
    """Return a tree over the unit rows of `points`. The last `max_exact_count` clusters or fewer merge exactly."""
    means = points
    sizes = np.ones(len(points))
    leaves = np.arange(len(points))  # one representative point per cluster
    heights = np.full(len(points), np.inf)  # the similarity of each cluster's last merge
    rounds: list[Dendrogram] = []
    with track_stage("Merging clusters within partitions", len(points) - max_exact_count) as advance:
        while len(means) > max_exact_count:
            partitions = _partition_rows(means, derive_seed(seed, "linkage", len(rounds)))
            pairs, similarities = _link_partitions(means, sizes, partitions)
            merge_count = _select_merge_count(similarities)
            pairs = pairs[:merge_count]
            rounds.append(Dendrogram(leaves[pairs], _clamp_similarities(pairs, similarities, heights)))
            labels = label_merged_clusters(pairs, len(means))
            merged_sizes = np.bincount(labels, sizes)
            means = sum_by_group(means, labels, len(merged_sizes), sizes / merged_sizes[labels])
            sizes = merged_sizes
            first_members = np.unique(labels, return_index=True)[1]  # the members that `heights` is updated for
            leaves = leaves[first_members]
            heights = heights[first_members]
            advance(merge_count)
    pairs, similarities = compute_average_linkage(means, sizes)
    rounds.append(Dendrogram(leaves[pairs], _clamp_similarities(pairs, similarities, heights)))
    pairs, similarities = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(-similarities, kind="stable")
    return Dendrogram(pairs[order], similarities[order])


def _partition_rows(means: np.ndarray, seed: int) -> list[np.ndarray]:
    """Return the sorted row indices of each k-means partition, split to at most `_MAX_PARTITION_SIZE` rows."""
    rng = create_rng(seed, "partitions")
    partition_count = -(-len(means) // _MEAN_PARTITION_SIZE)
    sample = normalize_rows(means[rng.permutation(len(means))[: 16 * partition_count]])
    labels = assign_centroids(means, fit_coarse_centroids(sample, partition_count, seed, max_iterations=2))
    partitions = []
    for rows in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
        if len(rows) > _MAX_PARTITION_SIZE:
            # Ordering by a random projection keeps near-duplicates in the same part.
            projection = np.einsum("ij,j->i", means[rows], rng.standard_normal(means.shape[1], np.float32))
            parts = np.array_split(rows[np.argsort(projection, kind="stable")], len(rows) // _MEAN_PARTITION_SIZE)
            partitions += [np.sort(part) for part in parts]
        elif len(rows) > 1:
            partitions.append(rows)
    return partitions


def _link_partitions(means: np.ndarray, sizes: np.ndarray, partitions: list[np.ndarray]) -> Dendrogram:
    """Return the merges within all partitions, by descending similarity."""

    def link_partition(index: int, _stop: int) -> Dendrogram:
        rows = partitions[index]
        members = means[rows]
        pairs, similarities = _link_gram_matrix(members @ members.T.copy(), sizes[rows])
        return Dendrogram(rows[pairs], similarities)

    pairs, similarities = map(np.concatenate, zip(*run_chunks(link_partition, len(partitions), 1), strict=True))
    order = np.argsort(-similarities, kind="stable")
    return Dendrogram(pairs[order], similarities[order])


def _select_merge_count(similarities: np.ndarray) -> int:
    """Return how many of the merges, sorted by descending similarity, a round applies.

    The similarity range is bounded, so a cluster whose nearest neighbor is in another partition waits for a later
    round instead of merging with an unrelated one. The minimum fraction bounds the number of rounds.
    """
    threshold = similarities[int(_MIN_MERGED_FRACTION * len(similarities))] - _MAX_SIMILARITY_RANGE
    return min(int((similarities >= threshold).sum()), 1 + int(_MAX_MERGED_FRACTION * len(similarities)))


@kernel
def _clamp_similarities(pairs: np.ndarray, similarities: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Limit each merge's similarity to its children's, so that the tree has no inversions. Updates `heights`.

    A pair holds the lowest row index of each of its two clusters.
    """
    clamped = np.empty(len(pairs))
    for merge in range(len(pairs)):
        first, second = pairs[merge]
        clamped[merge] = min(similarities[merge], heights[first], heights[second])
        heights[min(first, second)] = clamped[merge]
    return clamped


@kernel
def _link_gram_matrix(gram: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run the nearest-neighbor chain on a similarity matrix, with Lance-Williams updates. Overwrites both arguments.

    Unlike `compute_average_linkage` it takes quadratic memory, and saves a factor of the dimension in time.
    """
    n = len(gram)
    pairs = np.empty((n - 1, 2), np.int64)
    similarities = np.empty(n - 1)
    active = np.arange(n)
    chain = np.zeros(n, np.int64)
    chain_similarities = np.full(n, -np.inf, np.float32)  # the similarity of each chain entry to the previous one
    on_chain = np.zeros(n, np.bool_)
    last = 0
    for merge in range(n - 1):
        active_count = n - merge
        while True:
            on_chain[chain[last]] = True
            row = gram[chain[last]]
            best = chain_similarities[last]
            nearest = -1
            for index in range(active_count):
                other = np.uint64(active[index])
                if row[other] > best and not on_chain[other]:
                    best = row[other]
                    nearest = active[index]
            if nearest < 0:
                break
            last += 1
            chain[last] = nearest
            chain_similarities[last] = best
        kept = min(chain[last], chain[last - 1])
        removed = max(chain[last], chain[last - 1])
        pairs[merge, 0] = kept
        pairs[merge, 1] = removed
        similarities[merge] = chain_similarities[last]
        sizes[kept] += sizes[removed]
        weight = np.float32(sizes[removed] / sizes[kept])
        for column in range(n):
            gram[kept, column] += (gram[removed, column] - gram[kept, column]) * weight
        for index in range(np.searchsorted(active[:active_count], removed), active_count - 1):
            active[index] = active[index + 1]
        for index in range(active_count - 1):
            gram[np.uint64(active[index]), kept] = gram[kept, np.uint64(active[index])]
        on_chain[kept] = False
        if last == 1:
            chain[0] = kept
        last = max(0, last - 2)
    return pairs, similarities

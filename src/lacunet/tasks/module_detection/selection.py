"""Scoring candidate modules, and selecting distinct ones by soft non-maximum suppression (Bodla et al., 2017)."""

import heapq
from collections import defaultdict

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.linalg.products import get_csr_arrays
from lacunet.tasks.module_detection.growth import Candidates

_RELATIVE_PENALTY = 3.0
_DENSITY_EXPONENT = 0.25
_STABILITY_EXPONENT = 0.2
_MAX_OVERLAP = 0.8
_OVERLAP_DECAY = 0.7
_MODULES_PER_CHUNK = 512


def score_modules(candidates: Candidates, weights: csr_array, affinity: csr_array, mean_weight: float) -> np.ndarray:
    """Return cohesiveness · density^0.25 · stability^0.2, in [0, 1]. Density is relative to the largest weight."""
    members = candidates.members
    sizes = np.diff(members.indptr)
    internal_affinity = _sum_internal_weights(members, affinity)
    penalties = _RELATIVE_PENALTY * mean_weight * sizes
    cohesiveness = internal_affinity / (members @ affinity.sum(axis=1) - internal_affinity + penalties)
    density = _sum_internal_weights(members, weights) / (sizes * (sizes - 1) / 2 * weights.data.max())
    return cohesiveness * density**_DENSITY_EXPONENT * candidates.stability**_STABILITY_EXPONENT


def select_modules(members: csr_array, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the selected rows of `members`, best first, and their scores after suppression.

    A module's score is multiplied by 1 − 0.7 ω, where ω = |A ∩ B|² / (|A| |B|) is its largest overlap with a module
    selected earlier. It is dropped if ω > 0.8. Scores only fall, so they are updated lazily, at the top of a heap.
    """
    heap = [(-score, index) for index, score in enumerate(scores.tolist())]
    heapq.heapify(heap)
    ranks_by_node: defaultdict[int, list[int]] = defaultdict(list)
    selected: list[int] = []
    selected_scores: list[float] = []
    selected_sizes = np.zeros(len(scores))
    while heap:
        _, index = heapq.heappop(heap)
        nodes = members.indices[members.indptr[index] : members.indptr[index + 1]].tolist()
        ranks, intersections = np.unique_counts(np.array([rank for node in nodes for rank in ranks_by_node[node]], int))
        overlap = (intersections**2 / selected_sizes[ranks]).max(initial=0) / len(nodes)
        if overlap > _MAX_OVERLAP:
            continue
        score = float(scores[index] * (1 - _OVERLAP_DECAY * overlap))
        if heap and (-score, index) > heap[0]:
            heapq.heappush(heap, (-score, index))
            continue
        for node in nodes:
            ranks_by_node[node].append(len(selected))
        selected_sizes[len(selected)] = len(nodes)
        selected.append(index)
        selected_scores.append(score)
    return np.array(selected, int), np.array(selected_scores)


def _sum_internal_weights(members: csr_array, weights: csr_array) -> np.ndarray:
    arrays = get_csr_arrays(weights)
    module_indptr, module_nodes, _ = get_csr_arrays(members)
    totals = np.zeros(members.shape[0])

    def sum_chunk(start: int, stop: int) -> None:
        _sum_member_pairs(*arrays, module_indptr, module_nodes, totals, start, stop)

    run_chunks(sum_chunk, len(totals), _MODULES_PER_CHUNK)
    return totals


@kernel
def _sum_member_pairs(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    module_indptr: np.ndarray,
    module_nodes: np.ndarray,
    totals: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Look up each pair of members by binary search, since a member may be a hub."""
    for module in range(start, stop):
        nodes = module_nodes[module_indptr[module] : module_indptr[module + 1]]
        for index, node in enumerate(nodes):
            neighbors = indices[indptr[node] : indptr[node + 1]]
            for other in nodes[:index]:
                offset = np.searchsorted(neighbors, other)
                if offset < len(neighbors) and neighbors[offset] == other:
                    totals[module] += data[indptr[node] + offset]

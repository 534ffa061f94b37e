"""Greedy growth of candidate modules from seed nodes, at several resolutions.

A module V is a local maximum of ClusterONE's cohesiveness (Nepusz, Yu and Paccanaro, 2012):

    f(V) = w_in / (w_in + w_boundary + penalty · |V|)

The penalty stands for the edges that each node is assumed to lack. A larger one gives larger modules.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.core.progress import track_stage
from lacunet.linalg.products import get_csr_arrays

MIN_MODULE_SIZE = 3
_RELATIVE_PENALTIES = (0.75, 1.5, 3.0, 6.0, 12.0, 24.0)  # in units of the mean edge weight
_SEEDS_PER_ROUND = 4096
_SEEDS_PER_CHUNK = 256
_MAX_COVERAGE = 4
_MIN_RELATIVE_GAIN = 1e-9
_UNSEEN = 0
_FRONTIER = 1
_MEMBER = 2


class Candidates(NamedTuple):
    """Distinct modules as rows of a binary matrix, and the fraction of their seeds that grew into exactly them."""

    members: csr_array
    stability: np.ndarray


def grow_modules(affinity: csr_array, mean_weight: float, max_size: int) -> Candidates:
    """Grow a module from each node at each penalty.

    Seeds are taken in rounds, strongest first. A node that `_MAX_COVERAGE` modules of earlier rounds contain is
    skipped, which keeps the work on a large graph proportional to its number of modules.
    """
    arrays = get_csr_arrays(affinity)
    strengths = np.asarray(affinity.astype(np.float32).sum(axis=1, dtype=np.float64))
    seed_order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    counts: Counter[bytes] = Counter()
    seed_counts = np.zeros(len(strengths))
    with track_stage("Growing modules", len(_RELATIVE_PENALTIES) * len(seed_order)) as advance:
        for relative_penalty in _RELATIVE_PENALTIES:
            coverage = np.zeros(len(strengths), np.int32)
            for start in range(0, len(seed_order), _SEEDS_PER_ROUND):
                seeds = seed_order[start : start + _SEEDS_PER_ROUND]
                advance(len(seeds))
                seeds = seeds[coverage[seeds] < _MAX_COVERAGE]
                seed_counts[seeds] += 1
                for module in _grow_round(arrays, strengths, seeds, relative_penalty * mean_weight, max_size):
                    coverage[module] += 1
                    counts[module.tobytes()] += 1
    indices = np.frombuffer(b"".join(counts), np.int32)
    indptr = np.cumsum([0, *map(len, counts)]) // indices.itemsize
    members = csr_array((np.ones(len(indices)), indices, indptr), (len(counts), len(strengths)))
    return Candidates(members, np.minimum(1, np.fromiter(counts.values(), float) / (members @ seed_counts).clip(1)))


def _grow_round(
    arrays: tuple[np.ndarray, ...], strengths: np.ndarray, seeds: np.ndarray, penalty: float, max_size: int
) -> list[np.ndarray]:
    modules = np.empty((len(seeds), max_size), np.int32)
    sizes = np.empty(len(seeds), np.int64)

    def grow_chunk(start: int, stop: int) -> None:
        _grow_from_seeds(*arrays, strengths, seeds[start:stop], penalty, modules[start:stop], sizes[start:stop])

    run_chunks(grow_chunk, len(seeds), _SEEDS_PER_CHUNK)
    return [module[:size] for module, size in zip(modules, sizes.tolist(), strict=True) if size >= MIN_MODULE_SIZE]


@kernel
def _grow_from_seeds(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    strengths: np.ndarray,
    seeds: np.ndarray,
    penalty: float,
    modules: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Add or remove the node that raises the cohesiveness most, until none does. Write each module sorted."""
    states = np.zeros(len(strengths), np.int8)
    weights_to_module = np.zeros(len(strengths))
    visited = np.empty(len(strengths), np.int32)
    for index in range(len(seeds)):
        node = seeds[index]
        visited[0] = node
        visited_count = 1
        size = 0
        internal_weight = 0.0
        denominator = 0.0
        while node >= 0:
            sign = -1 if states[node] == _MEMBER else 1
            states[node] = _MEMBER if sign > 0 else _FRONTIER
            size += sign
            internal_weight += sign * weights_to_module[node]
            denominator += sign * (strengths[node] - weights_to_module[node] + penalty)
            for entry in range(indptr[node], indptr[node + 1]):
                neighbor = indices[entry]
                weights_to_module[neighbor] += sign * data[entry]
                if states[neighbor] == _UNSEEN:
                    states[neighbor] = _FRONTIER
                    visited[visited_count] = neighbor
                    visited_count += 1

            node = -1
            best = internal_weight / denominator * (1 + _MIN_RELATIVE_GAIN)
            for candidate in visited[:visited_count]:
                is_member = states[candidate] == _MEMBER
                if size < MIN_MODULE_SIZE if is_member else size == modules.shape[1]:
                    continue
                sign = -1 if is_member else 1
                new_internal_weight = internal_weight + sign * weights_to_module[candidate]
                new_denominator = denominator + sign * (strengths[candidate] - weights_to_module[candidate] + penalty)
                if new_internal_weight > best * new_denominator:
                    best = new_internal_weight / new_denominator * (1 + _MIN_RELATIVE_GAIN)
                    node = candidate

        sizes[index] = 0
        for candidate in visited[:visited_count]:
            if states[candidate] == _MEMBER:
                modules[index, sizes[index]] = candidate
                sizes[index] += 1
            states[candidate] = _UNSEEN
            weights_to_module[candidate] = 0
        modules[index, :size].sort()

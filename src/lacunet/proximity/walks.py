"""First-order and second-order random walks on a transition matrix, generated in batches."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from lacunet.core.jit import kernel
from lacunet.core.parallel import run_chunks
from lacunet.core.random import create_rng, derive_seed, hash_integers
from lacunet.core.rows import expand_row_indices, normalize_rows_l1
from lacunet.linalg.intrinsics import prefetch_row
from lacunet.optim.alias import build_alias_tables, draw_alias, select_slot
from lacunet.optim.skipgram import WALK_END
from lacunet.proximity.binary_search import bisect_sorted

_VISITS_PER_CHUNK = 2**16
_INTERLEAVED_WALKS = 64  # their cache misses overlap


def find_acyclic_edges(matrix: csr_array) -> np.ndarray:
    """Return a mask of the stored entries that lie on no directed cycle: those between two strong components."""
    components = connected_components(matrix, connection="strong")[1]
    return components[expand_row_indices(matrix)] != components[matrix.indices]


def add_reverse_edges(matrix: csr_array, edge_mask: np.ndarray) -> csr_array:
    """Return `matrix` plus the transpose of the stored entries that `edge_mask` selects, with sorted indices."""
    endpoints = matrix.indices[edge_mask], expand_row_indices(matrix)[edge_mask]
    return (matrix + csr_array((matrix.data[edge_mask], endpoints), matrix.shape)).sorted_indices()


class RandomWalker:
    """Generates walks of `length` nodes from the rows of `transitions`, which need not sum to 1.

    With `p` or `q` other than 1 they are node2vec's (Grover and Leskovec, KDD 2016): a return to the previous node
    has the bias 1/p, a hop to one of its neighbors 1, and any other hop 1/q. Rejection sampling keeps the memory
    linear in the number of edges.

    Attributes:
        start_nodes: The nodes with an outgoing edge.
    """

    _visits_per_batch = 2**19

    def __init__(self, transitions: csr_array, length: int, seed: int, p: float = 1.0, q: float = 1.0) -> None:
        self.n_nodes = transitions.shape[0]
        self.length = length
        self._seed = seed
        self._biases = np.array([1 / p, 1, 1 / q])
        if not transitions.has_sorted_indices:
            transitions = transitions.sorted_indices()
        self._transitions = normalize_rows_l1(transitions)
        self._indptr, self._alias_table = build_alias_tables(self._transitions)
        self.start_nodes = np.flatnonzero(np.diff(self._indptr)).astype(np.int32)

    def generate_batches(self, walks_per_node: int, purpose: str = "walks") -> Iterator[np.ndarray]:
        """Yield arrays with one walk per row, padded with `WALK_END` after a node without outgoing edges."""
        batch_size = max(1, self._visits_per_batch // self.length)
        for epoch in range(walks_per_node):
            start_nodes = create_rng(self._seed, purpose, epoch).permutation(self.start_nodes)
            seed = derive_seed(self._seed, purpose, epoch, "steps")
            for start in range(0, len(start_nodes), batch_size):
                yield self._generate_walks(start_nodes[start : start + batch_size], seed)

    def count_visits(self) -> np.ndarray:
        """Return how often each node is visited by one walk from every start node."""
        visit_counts = np.zeros(self.n_nodes + 1)  # the last element counts the padding
        for walks in self.generate_batches(1, "visits"):
            np.add.at(visit_counts, walks.ravel(), 1.0)
        return visit_counts[:WALK_END]

    def _generate_walks(self, start_nodes: np.ndarray, seed: int) -> np.ndarray:
        walks = np.full((len(start_nodes), self.length), WALK_END, np.int32)
        walks[:, 0] = start_nodes

        def fill_chunk(start: int, stop: int) -> None:
            if (self._biases == 1).all():
                _fill_first_order_walks(self._indptr, self._alias_table, walks[start:stop], seed)
            else:
                csr_arrays = self._indptr, self._transitions.indices, self._transitions.data
                _fill_second_order_walks(*csr_arrays, self._alias_table, self._biases, walks[start:stop], seed)

        run_chunks(fill_chunk, len(walks), max(1, _VISITS_PER_CHUNK // self.length))
        return walks


@kernel
def _fill_first_order_walks(indptr: np.ndarray, alias_table: np.ndarray, walks: np.ndarray, seed: int) -> None:
    bits = np.empty(_INTERLEAVED_WALKS, np.uint64)
    for start in range(0, len(walks), _INTERLEAVED_WALKS):
        walk_count = min(_INTERLEAVED_WALKS, len(walks) - start)
        for hop in range(1, walks.shape[1]):
            for i in range(walk_count):
                node = walks[start + i, hop - 1]
                bits[i] = hash_integers(seed, np.int64(walks[start + i, 0]) * walks.shape[1] + hop)
                if node != WALK_END:
                    prefetch_row(alias_table, select_slot(indptr[node], indptr[node + 1], bits[i]))
            for i in range(walk_count):
                node = walks[start + i, hop - 1]
                if node != WALK_END and indptr[node] < indptr[node + 1]:
                    walks[start + i, hop] = draw_alias(alias_table, indptr[node], indptr[node + 1], bits[i])


@kernel
def _find_entry(indices: np.ndarray, start: int, stop: int, column: int) -> int:
    """Return the offset of `column` in the sorted indices[start:stop], or −1."""
    entry = bisect_sorted(indices, start, stop, column)
    return entry if start < stop and indices[entry] == column else -1


@kernel
def _fill_second_order_walks(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    alias_table: np.ndarray,
    biases: np.ndarray,
    walks: np.ndarray,
    seed: int,
) -> None:
    return_bias = biases[0]
    inward_bias = biases[1]
    outward_bias = biases[2]
    envelope = max(inward_bias, outward_bias)
    for walk in range(len(walks)):
        walk_seed = hash_integers(seed, np.int64(walks[walk, 0]))
        draw_count = 0
        for hop in range(1, walks.shape[1]):
            node = walks[walk, hop - 1]
            previous = walks[walk, max(0, hop - 2)]
            start = indptr[node]
            stop = indptr[node + 1]
            if start == stop:
                break
            # The return bias above the envelope is sampled separately, so a small p causes no more rejections.
            return_mass = 0.0
            if return_bias > envelope and hop > 1:
                entry = _find_entry(indices, start, stop, previous)
                if entry >= 0:
                    return_mass = (return_bias - envelope) * weights[entry]
            while True:
                draw_count += 2
                proposal = draw_alias(alias_table, start, stop, hash_integers(walk_seed, draw_count))
                uniform = np.int64(hash_integers(walk_seed, draw_count + 1) >> np.uint64(11)) * 2.0**-53
                threshold = uniform * (envelope + return_mass)
                if threshold >= envelope:
                    proposal = previous
                    break
                if hop == 1 or stop - start == 1:
                    break
                if proposal == previous:
                    bias = return_bias
                elif threshold < min(inward_bias, outward_bias):  # accepted with either bias, so skip the search
                    break
                elif _find_entry(indices, indptr[previous], indptr[previous + 1], proposal) >= 0:
                    bias = inward_bias
                else:
                    bias = outward_bias
                if threshold < bias:
                    break
            walks[walk, hop] = proposal

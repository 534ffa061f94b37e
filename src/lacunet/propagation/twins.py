"""Large classes of twins: nodes with the same neighbors, such as the leaves of a star."""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.random import hash_integers
from lacunet.core.rows import scale_rows
from lacunet.linalg.backend import Backend, RowMatrix

_MIN_CLASS_SIZE = 24
_MIN_CLASS_SIZE_IN_SMALL_GRAPH = 8


def find_twins[Dense: RowMatrix, Host: RowMatrix](backend: Backend[Dense, Host], transitions: list[Host]) -> Host:
    """Return whether each node is in a large class of twins, given each direction's transitions with self-loops.

    Nodes are hashed into n buckets, so each class captures one unrelated node on average.
    """
    node_count = transitions[0].shape[0]
    min_size = np.clip(node_count // 2, _MIN_CLASS_SIZE_IN_SMALL_GRAPH, _MIN_CLASS_SIZE)

    def assign_buckets(nodes: np.ndarray, *chunks: csr_array) -> csr_array:
        has_edges = np.diff(chunks[0].indptr) > 0
        hashes = np.zeros(has_edges.sum(), np.uint64)
        for seed, rows in enumerate(chunks):
            hashes += np.add.reduceat(hash_integers.py_func(seed, rows.indices), rows.indptr[:-1][has_edges])
            hashes -= hash_integers.py_func(seed, nodes[has_edges])
        buckets = (hashes % np.uint64(node_count)).astype(np.int32)
        indptr = np.r_[0, np.cumsum(has_edges)].astype(np.int32)
        return csr_array((np.ones(len(buckets), np.float32), buckets, indptr), (len(nodes), node_count))

    row_indices = backend.create_row_indices(node_count)
    members = backend.transpose(backend.map_host_rows(assign_buckets, row_indices, *transitions))
    class_sizes = backend.transpose(backend.map_host_rows(lambda rows: scale_rows(rows, np.diff(rows.indptr)), members))
    return backend.map_host_rows(lambda rows: rows.sum(axis=1) >= min_size, class_sizes)

"""Running many seed sets through the features, a block of sets at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.parallel import run_chunks
from lacunet.tasks.ranking.features import RankingGraph

_MAX_NODES_FOR_WIDE_BLOCKS = 100_000


class QueryBlock(NamedTuple):
    """Some seed sets' `indices`, with `features` and `is_candidate` as node × set arrays."""

    indices: slice
    features: list[np.ndarray]
    is_candidate: np.ndarray


class QueryEngine(NamedTuple):
    """A prepared graph and its node types. A set's candidates are the other nodes of its seeds' types."""

    graph: RankingGraph
    node_type_codes: np.ndarray

    def map_blocks[Result](
        self, function: Callable[[QueryBlock], Result], seeds: csr_array, title: str
    ) -> list[Result]:
        """Apply `function` to each block of the rows of `seeds`, and return the results in order."""
        has_evidence = (self.graph.degrees > 0) | self.graph.vectors.any(axis=1)

        def run_block(start: int, stop: int) -> Result:
            block = seeds[start:stop]
            set_indices, nodes = block.nonzero()
            has_type = np.zeros((self.node_type_codes.max() + 1, stop - start), bool)
            has_type[self.node_type_codes[nodes], set_indices] = True
            is_candidate = has_type[self.node_type_codes] & has_evidence[:, None]
            is_candidate[nodes, set_indices] = False
            return function(QueryBlock(slice(start, stop), self.graph.compute_features(block), is_candidate))

        return run_chunks(run_block, seeds.shape[0], choose_block_size(seeds.shape[1]), title)


def choose_block_size(n_nodes: int) -> int:
    """Return the number of sets in a block: one of the sparse product's two tile widths."""
    return 64 if n_nodes <= _MAX_NODES_FOR_WIDE_BLOCKS else 16

"""The base class of the methods that train skip-gram with negative sampling on random walks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.embedding.device_method import DeviceMethod
from lacunet.embedding.parameters import declare_parameter
from lacunet.gpu.devices import select_walk_functions
from lacunet.proximity.walks import add_reverse_edges, find_acyclic_edges


@dataclass(kw_only=True, eq=False)
class RandomWalkMethod(DeviceMethod):
    """A method in which nodes that co-occur in random walks get similar vectors."""

    walks: int = declare_parameter(10, "Walks per node.", low=1)
    length: int = declare_parameter(80, "Nodes per walk.", low=2, high=100_000)
    window: int = declare_parameter(10, "Maximum distance in a walk between a node and its context.", low=1, high=200)
    negatives: int = declare_parameter(5, "Negative samples per pair.", low=1, high=100)
    learning_rate: float = declare_parameter(0.018, "Initial learning rate; it decays to zero.", open_low=True, high=1)

    def estimate_memory(self, graph: Graph) -> float:
        return 3 * 4.0 * len(graph) * (self.dim + 64) + 96.0 * graph.n_edges

    def _estimate_device_memory(self, graph: Graph) -> float:
        return 4 * 4.0 * len(graph) * (self.dim + 4) + 48.0 * graph.n_edges

    def _build_walk_graph(self, graph: Graph) -> Graph:
        """Return `graph` plus the reverse of each edge that lies on no directed cycle.

        Such edges lead walks into sinks or small closed components, so skip-gram sees most nodes only at the start
        of a walk. With the reverse edges, every weakly connected component is strongly connected.
        """
        if not graph.directed:
            return graph
        is_acyclic = find_acyclic_edges(graph.adjacency)
        if not is_acyclic.any():
            return graph
        template = "Walks go both ways along {edges} on no directed cycle."
        self.notes_.append(Diagnostic("reversed_edges", template, edges=format_count(int(is_acyclic.sum()), "edge")))
        probabilities = None if graph.probabilities is None else add_reverse_edges(graph.probabilities, is_acyclic)
        return replace(graph, adjacency=add_reverse_edges(graph.adjacency, is_acyclic), probabilities=probabilities)

    def _train_on_walks(self, transitions: csr_array, p: float = 1.0, q: float = 1.0) -> np.ndarray:
        create_walker, train_skipgram = select_walk_functions(self.device)
        walker = create_walker(transitions, self.length, self.seed, p, q)
        return train_skipgram(
            walker.generate_batches(self.walks),
            self.walks * len(walker.start_nodes),
            walker.count_visits(),
            dim=self.dim,
            window=self.window,
            negatives=self.negatives,
            learning_rate=self.learning_rate,
            seed=self.seed,
        )

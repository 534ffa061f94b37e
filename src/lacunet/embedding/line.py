"""LINE: large-scale information network embedding (Tang, Qu, Wang, Zhang, Yan and Mei, 2015)."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.graph import Graph
from lacunet.core.random import derive_seed
from lacunet.core.rows import normalize_rows
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.inputs import compute_expected_weights
from lacunet.embedding.parameters import declare_parameter
from lacunet.optim.edge_sampler import EdgeSampler
from lacunet.optim.skipgram import train_skipgram
from lacunet.preprocessing.attribute_encoder import EncodedAttributes

_EDGES_PER_BATCH = 2**17


@dataclass(kw_only=True, eq=False)
class LINE(EmbeddingMethod):
    """Skip-gram on single edges, sampled in proportion to their weights.

    First-order proximity makes linked nodes similar, and second-order proximity nodes with common neighbors. With
    both, each order gives half of the columns, as unit rows.

    Parameters
    ----------
    order : {"first", "second", "both"}, default "both"
        The proximity to preserve.
    samples : int, default 200
        The number of edge samples per linked node, for each order.
    negatives : int, default 5
        The number of negative samples per edge.
    learning_rate : float, default 0.2
        The initial learning rate, which decays to zero.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Tang, Qu, Wang, Zhang, Yan and Mei (2015), "LINE: Large-scale Information Network Embedding", WWW.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> lacunet.LINE(dim=8).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses = frozenset({"links", "weights", "probabilities"})

    order: str = declare_parameter("both", "Proximity to preserve.", choices=("first", "second", "both"))
    samples: int = declare_parameter(200, "Edge samples per linked node, for each order.", low=1)
    negatives: int = declare_parameter(5, "Negative samples per edge.", low=1, high=100)
    learning_rate: float = declare_parameter(0.2, "Initial learning rate; it decays to zero.", open_low=True, high=1)

    def estimate_memory(self, graph: Graph) -> float:
        return 4 * 4.0 * len(graph) * (self.dim + 64) + 64.0 * graph.adjacency.nnz

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        if not graph.n_edges:
            return np.zeros((len(graph), self.dim))
        weights = compute_expected_weights(graph)
        sampler = EdgeSampler(weights)
        weighted_degrees = weights.sum(axis=1)
        first_order_dim = {"first": self.dim, "second": 0, "both": (self.dim + 1) // 2}[self.order]
        dim_by_order = {1: first_order_dim, 2: self.dim - first_order_dim}
        return np.hstack(
            [self._train_order(sampler, weighted_degrees, order, dim) for order, dim in dim_by_order.items() if dim]
        )

    def _train_order(self, sampler: EdgeSampler, weighted_degrees: np.ndarray, order: int, dim: int) -> np.ndarray:
        sample_count = self.samples * int(np.count_nonzero(weighted_degrees))
        batches = (
            sampler.sample(min(_EDGES_PER_BATCH, sample_count - offset), derive_seed(self.seed, "edges", order, offset))
            for offset in range(0, sample_count, _EDGES_PER_BATCH)
        )
        vectors = train_skipgram(
            batches,
            sample_count,
            weighted_degrees,
            dim=dim,
            window=1,
            tied=order == 1,
            negatives=self.negatives,
            learning_rate=self.learning_rate,
            seed=self.seed,
        )
        return normalize_rows(vectors)

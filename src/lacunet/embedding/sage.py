"""Unsupervised GraphSAGE (Hamilton, Ying and Leskovec, 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from lacunet.core.graph import Graph
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed
from lacunet.core.rows import normalize_rows, scale_rows
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.inputs import build_node_features, compute_expected_degrees, reduce_dimension
from lacunet.embedding.parameters import declare_parameter
from lacunet.linalg.svd import to_operator
from lacunet.optim.adam import Adam
from lacunet.optim.edge_sampler import EdgeSampler
from lacunet.optim.gnn import GraphNetwork, compute_contrastive_gradient
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.probability_scale import rescale_small_probabilities
from lacunet.proximity.transition import transition_matrix

_NEGATIVE_POOL_SIZE = 64  # all edges of an epoch share these negative samples
_INVERSE_TEMPERATURE = 5.0


@dataclass(kw_only=True, eq=False)
class SAGE(EmbeddingMethod):
    """Unsupervised GraphSAGE: two layers of neighbor aggregation, trained with a contrastive loss on the edges.

    "mean" concatenates a node's row with the mean of its neighbors' rows; "gcn" takes one mean over the node and its
    neighbors. The means are exact, where the paper samples neighbors, and an epoch is one full-batch update.

    Parameters
    ----------
    aggregator : {"mean", "gcn"}, default "mean"
        The neighbor aggregation.
    features : int, default 128
        The dimension that a truncated SVD first reduces the attributes to.
    hidden : int, default 128
        The dimension of the hidden layer.
    epochs : int, default 40
        The number of Adam updates.
    negatives : int, default 1
        The number of negative samples per edge.
    learning_rate : float, default 0.005
        Adam's learning rate.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Hamilton, Ying and Leskovec (2017), "Inductive Representation Learning on Large Graphs", NeurIPS.

    Examples
    --------
    >>> import lacunet
    >>> nodes = {"id": ["a", "b", "c", "d"], "color": ["red", "red", "blue", "blue"]}
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")], nodes=nodes)
    >>> lacunet.SAGE(dim=8, aggregator="gcn").fit_transform(graph).vectors.shape
    (4, 8)
    """

    aggregator: str = declare_parameter("mean", "Neighbor aggregation.", choices=("mean", "gcn"))
    features: int = declare_parameter(128, "Dimension that the attributes are first reduced to.", low=1, high=16384)
    hidden: int = declare_parameter(128, "Dimension of the hidden layer.", low=1, high=16384)
    epochs: int = declare_parameter(40, "Full-batch Adam updates.", low=0)
    negatives: int = declare_parameter(1, "Negative samples per edge.", low=1, high=100)
    learning_rate: float = declare_parameter(0.005, "Adam's learning rate.", open_low=True, high=1)

    def estimate_memory(self, graph: Graph) -> float:
        return 4.0 * len(graph) * (4 * self.features + 7 * self.hidden + 6 * self.dim) + 96.0 * graph.adjacency.nnz

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        graph = rescale_small_probabilities(graph, self.notes_)
        rng = create_rng(self.seed, "sage")
        concatenate_self = self.aggregator == "mean"
        aggregator = to_operator(transition_matrix(graph) if concatenate_self else _build_gcn_aggregator(graph))
        network = GraphNetwork(aggregator, concatenate_self)
        inputs = network.aggregate(
            normalize_rows(reduce_dimension(build_node_features(graph, attributes), self.features, self.seed))
        )
        output_fan_in = 2 * self.hidden if concatenate_self else self.hidden
        shapes = [(inputs.shape[1], self.hidden), (output_fan_in, self.dim)]
        weights = [rng.normal(0, (2 / sum(shape)) ** 0.5, shape) for shape in shapes]  # Glorot initialization
        if graph.n_edges:
            sampler = EdgeSampler(transition_matrix(graph))
            optimizer = Adam(weights)
            with track_stage("Training", self.epochs) as advance:
                for epoch in range(self.epochs):
                    vectors, activations = network.forward(inputs, weights)
                    positive_pairs = sampler.sample(len(graph), derive_seed(self.seed, "edges", epoch))
                    negative_nodes = rng.choice(len(graph), min(_NEGATIVE_POOL_SIZE, len(graph)), replace=False)
                    gradient = compute_contrastive_gradient(
                        vectors, positive_pairs, negative_nodes, self.negatives, _INVERSE_TEMPERATURE
                    )
                    optimizer.apply_gradients(network.backward(activations, weights, gradient), self.learning_rate)
                    advance(1)
        return network.forward(inputs, weights)[0]


def _build_gcn_aggregator(graph: Graph) -> csr_array:
    """Return the transition matrix with a self-loop of weight 1 / (1 + degree) at each node."""
    self_weights = 1 / (1 + compute_expected_degrees(graph))
    return scale_rows(transition_matrix(graph), 1 - self_weights) + diags_array(self_weights, format="csr")

"""node2vec (Grover and Leskovec, 2016)."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.graph import Graph
from lacunet.embedding.base import ALL_INPUTS
from lacunet.embedding.parameters import declare_parameter
from lacunet.embedding.random_walk import RandomWalkMethod
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.transition import compute_edge_transitions


@dataclass(kw_only=True, eq=False)
class Node2Vec(RandomWalkMethod):
    """Skip-gram on second-order biased random walks.

    A transition to the previous node has the bias 1/p, one to a neighbor of the previous node 1, and any other 1/q.
    With p = q = 1 this is DeepWalk. Transitions are drawn by rejection sampling, so memory is linear in the edges.

    Parameters
    ----------
    p : float, default 0.5
        The return parameter.
    q : float, default 0.5
        The in-out parameter.
    walks, length, window, negatives, learning_rate, device
        See `DeepWalk`.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Grover and Leskovec (2016), "node2vec: Scalable Feature Learning for Networks", KDD.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> lacunet.Node2Vec(dim=8, q=2.0).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses = ALL_INPUTS - {"attributes"}

    p: float = declare_parameter(0.5, "Return parameter; lower values favor backtracking.", low=0.001, high=1000)
    q: float = declare_parameter(0.5, "In-out parameter; lower values favor outward moves.", low=0.001, high=1000)

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        return self._train_on_walks(compute_edge_transitions(self._build_walk_graph(graph)), self.p, self.q)

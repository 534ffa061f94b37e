"""DeepWalk (Perozzi, Al-Rfou and Skiena, 2014)."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.graph import Graph
from lacunet.embedding.base import ALL_INPUTS
from lacunet.embedding.random_walk import RandomWalkMethod
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.transition import compute_edge_transitions


@dataclass(kw_only=True, eq=False)
class DeepWalk(RandomWalkMethod):
    """Skip-gram on random walks over the edges, without attributes.

    On an uncertain graph, the transition matrix is the expectation over the possible worlds.

    Parameters
    ----------
    walks : int, default 10
        The number of walks that start at each node.
    length : int, default 80
        The number of nodes in a walk.
    window : int, default 10
        The maximum distance in a walk between a node and its context.
    negatives : int, default 5
        The number of negative samples per pair.
    learning_rate : float, default 0.018
        The initial learning rate, which decays to zero.
    device : {"cpu", "cuda"}, default "cpu"
        Where to generate the walks and train. "cuda" needs the `gpu` extra.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Perozzi, Al-Rfou and Skiena (2014), "DeepWalk: Online Learning of Social Representations", KDD.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> lacunet.DeepWalk(dim=8).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses = ALL_INPUTS - {"attributes"}

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        return self._train_on_walks(compute_edge_transitions(self._build_walk_graph(graph)))

"""AttrPure (Hou, He and Tang, 2018)."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.graph import Graph
from lacunet.core.rows import normalize_rows
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.inputs import reduce_dimension
from lacunet.preprocessing.attribute_encoder import EncodedAttributes


@dataclass(kw_only=True, eq=False)
class AttrPure(EmbeddingMethod):
    """Truncated SVD of the attributes' cosine similarities, without the edges.

    The similarity matrix is X Xᵀ for unit rows X, so the SVD of X factorizes it without forming it. The rows are
    normalized again, since each node's similarity to itself is 1.

    Parameters
    ----------
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.

    References
    ----------
    Hou, He and Tang (2018), "Attributed Network Embedding for Incomplete Attributed Networks", arXiv:1811.11728.

    Examples
    --------
    >>> import lacunet
    >>> nodes = {"id": ["a", "b", "c", "d"], "color": ["red", "red", "blue", "blue"]}
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")], nodes=nodes)
    >>> lacunet.AttrPure(dim=8).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses = frozenset({"attributes"})

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        return normalize_rows(reduce_dimension(normalize_rows(attributes.matrix), self.dim, self.seed))

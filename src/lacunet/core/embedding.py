"""Node vectors, with the inputs from which each was computed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from lacunet.core.diagnostics import Diagnostic, join_messages
from lacunet.core.formatting import format_count
from lacunet.core.lookup import NodeLookup
from lacunet.core.shortcuts import EmbeddingShortcuts
from lacunet.core.value_samples import ColumnSamples

# Vector files store these strings.
EVIDENCE = ("nothing", "links", "attributes", "both")
_EVIDENCE_DESCRIPTIONS = {
    "both": "links and attributes",
    "links": "links alone",
    "attributes": "attributes alone",
    "nothing": "nothing (zero vectors)",
}


def compute_evidence(has_links: np.ndarray, has_attributes: np.ndarray) -> np.ndarray:
    """Return the element of `EVIDENCE` for each node, from two boolean arrays."""
    return np.array(EVIDENCE)[np.where(has_links, 1, 0) + np.where(has_attributes, 2, 0)]


@dataclass(frozen=True, eq=False, repr=False)
class Embedding(NodeLookup, EmbeddingShortcuts):
    """One vector for each node. `np.asarray(embedding)` returns the vectors.

    Attributes
    ----------
    ids : ndarray of objects
        The node ids.
    vectors : ndarray
        A float32 matrix with one row per node.
    evidence : ndarray of str
        What each row was computed from: "links", "attributes", "both" or "nothing". A "nothing" row is zero.
    names : ndarray of objects or None
        Display names, None for a node without one.
    method : str
        The name of the embedding method; empty for another tool's vectors.
    columns : tuple of str
        The node table's columns that the vectors were computed from.
    notes : tuple of str
        Diagnostics on what the method learned, and on inputs that it could not use.
    column_samples : dict or None
        Which nodes have equal values in `columns`, so that `classify` can detect a copy of its labels.
    node_types : ndarray of str or None
        The type of each node, if the graph's nodes have types.
    aliases : ndarray of tuples or None
        Each node's alternative names. Only an .npz file stores them.

    Examples
    --------
    >>> import lacunet
    >>> embedding = lacunet.embed(lacunet.read_graph([("a", "b"), ("b", "c")]), dim=8)
    >>> embedding.vectors[embedding.rows(["c", "a"])].shape
    (2, 8)
    >>> embedding.evidence.tolist()
    ['links', 'links', 'links']
    """

    ids: np.ndarray
    vectors: np.ndarray
    evidence: np.ndarray
    names: np.ndarray | None = None
    method: str = ""
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    column_samples: ColumnSamples | None = None
    node_types: np.ndarray | None = None
    aliases: np.ndarray | None = None

    @property
    def dim(self) -> int:
        """The number of dimensions."""
        return int(self.vectors.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of `vectors`, from which scikit-learn reads the feature count."""
        return len(self), self.dim

    def summary(self) -> Diagnostic:
        """Describe the vectors and their evidence, as a string of several lines."""
        counts = {evidence: int((self.evidence == evidence).sum()) for evidence in EVIDENCE}
        return join_messages([format_embedding_summary(counts, self.dim, self.method), *self.notes])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Embedding of {_format_shape(len(self), self.dim, self.method)}>"


def format_embedding_summary(counts: dict[str, int], dim: int, method: str) -> str:
    """Return the first line of an embedding's summary. `counts` has the node count of each element of `EVIDENCE`."""
    parts = [
        f"{counts[evidence]:,} on {description}"
        for evidence, description in _EVIDENCE_DESCRIPTIONS.items()
        if counts[evidence]
    ]
    return f"{_format_shape(sum(counts.values()), dim, method)}: {', '.join(parts)}."


def _format_shape(n_nodes: int, dim: int, method: str) -> str:
    shape = f"{format_count(n_nodes, 'vector')} of {format_count(dim, 'dimension')}"
    return f"{shape} by {method}" if method else shape

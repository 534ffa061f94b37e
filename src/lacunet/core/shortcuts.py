"""Methods of `Graph` and `Embedding` that delegate to later packages of the layout.

This is the only module that may import from a later package, and it does so lazily.
"""

from collections.abc import Hashable, Iterable
from os import PathLike
from typing import Any

lazy import networkx
lazy import pandas as pd
lazy import polars as pl
lazy from numpy.typing import ArrayLike

lazy from lacunet.core.embedding import Embedding
lazy from lacunet.core.graph import Graph
lazy from lacunet.io.graph.formats.matrices import read_named_matrix
lazy from lacunet.io.graph.formats.pyg import read_edge_index
lazy from lacunet.io.graph.reader import read_graph
lazy from lacunet.io.vectors.frames import build_vector_frame
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.io.vectors.writer import write_vectors
lazy from lacunet.report.notebook import render_embedding_html, render_graph_html
lazy from lacunet.tasks.export.networkx_graph import convert_to_networkx
lazy from lacunet.tasks.export.pyg_data import convert_to_pyg
lazy from lacunet.tasks.similarity_search import find_neighbors


class GraphShortcuts:
    """Constructors, conversions and the notebook representation of `Graph`."""

    @staticmethod
    def from_frames(edges: object, nodes: object = None, **options: Any) -> Graph:
        """Build a graph from pandas, Polars or Arrow tables, or from dicts of columns. Ids keep their type.

        Parameters
        ----------
        edges : table
            One row per edge.
        nodes : table, optional
            One row per node, with an id column.
        **options
            The keywords of `read_graph`.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.Graph.from_frames({"source": [1], "target": [2]}, {"id": [1, 3], "age": [20, 31]}).ids.tolist()
        [1, 2, 3]
        """
        return read_graph(edges, nodes=nodes, **options)

    @staticmethod
    def from_networkx(graph: object, **options: Any) -> Graph:
        """Build a graph from NetworkX's, with its node attributes and its edges' "weight" and "probability".

        Parameters
        ----------
        graph : networkx.Graph
            A graph of any NetworkX class.
        **options
            The keywords of `read_graph`.

        Examples
        --------
        >>> import lacunet, networkx
        >>> lacunet.Graph.from_networkx(networkx.path_graph(3))
        <Graph of 3 nodes and 2 edges (undirected)>
        """
        return read_graph(graph, **options)

    @staticmethod
    def from_igraph(graph: object, **options: Any) -> Graph:
        """Build a graph from igraph's. The ids are the vertices' names, or else their indices.

        Parameters
        ----------
        graph : igraph.Graph
            A directed or undirected graph.
        **options
            The keywords of `read_graph`.

        Examples
        --------
        >>> import igraph, lacunet
        >>> lacunet.Graph.from_igraph(igraph.Graph.Ring(4))
        <Graph of 4 nodes and 4 edges (undirected)>
        """
        return read_graph(graph, **options)

    @staticmethod
    def from_scipy(
        matrix: object, *, ids: Iterable[Hashable] | None = None, probabilities: bool = False, **options: Any
    ) -> Graph:
        """Build a graph from a sparse or dense adjacency matrix. Nodes keep the matrix's order.

        Parameters
        ----------
        matrix : sparse matrix or ndarray
            Edge weights or probabilities.
        ids : iterable, optional
            The id of each row, followed by that of each column if the matrix is rectangular.
        probabilities : bool, default=False
            Whether the entries are probabilities.
        **options
            The keywords of `read_graph`.

        Examples
        --------
        >>> import lacunet, numpy as np
        >>> lacunet.Graph.from_scipy(np.array([[0, 0.5], [0.5, 0]]), ids=["a", "b"], probabilities=True)
        <Graph of 2 nodes and 1 edge (undirected, uncertain)>
        """
        if probabilities:
            options = {"probability": 3} | options  # the third column of (row, column, value)
        return read_graph(read_named_matrix(matrix, ids), **options)

    @staticmethod
    def from_edge_index(
        edge_index: ArrayLike,
        *,
        n_nodes: int | None = None,
        weights: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
        features: Any = None,
        **options: Any,
    ) -> Graph:
        """Build a graph from a 2 × m array of node indices, as PyTorch Geometric stores its edges.

        Parameters
        ----------
        edge_index : array or tensor of shape (2, m)
            The source and the target of each edge.
        n_nodes : int, optional
            The number of nodes, if the last ones have no edge.
        weights, probabilities : array of shape (m,), optional
            One value per edge.
        features : matrix, optional
            One row per node.
        **options
            The keywords of `read_graph`.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.Graph.from_edge_index([[0, 1, 2], [1, 2, 3]], n_nodes=5, directed=True)
        <Graph of 5 nodes and 3 edges (directed)>
        """
        return read_graph(read_edge_index(edge_index, n_nodes, weights, probabilities, features), **options)

    def to_networkx(self: Any) -> networkx.Graph:
        """Return a NetworkX graph; a multigraph if the edges have types or times.

        Nodes have their attributes and, where given, `type`, `name`, the label column and `features`. Edges have the
        columns of `edge_table`. A missing value is an absent attribute.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.read_graph([("a", "b", 2.5)]).to_networkx().edges["a", "b"]
        {'weight': 2.5}
        """
        return convert_to_networkx(self)

    def to_pyg(self: Any) -> Any:
        """Return PyTorch Geometric's `Data`, or `HeteroData` if there are types. It needs `torch_geometric`.

        Nodes have `ids` and, where given, `x` (the feature matrix, then the encoded attributes) and `y` (indices into
        `classes`, or an indicator matrix; -1 if unlabeled). Edges have `edge_index`, with both directions of an
        undirected edge, and, where given, `edge_weight`, `edge_probability` and `edge_time`.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.read_graph([("a", "b")]).to_pyg().edge_index.tolist()  # doctest: +SKIP
        [[0, 1], [1, 0]]
        """
        return convert_to_pyg(self)

    def _repr_html_(self: Any) -> str:
        return render_graph_html(self)


class EmbeddingShortcuts:
    """Storage, conversion, queries and the notebook representation of `Embedding`."""

    def save(self: Any, path: str | PathLike[str]) -> None:
        """Write the vectors atomically.

        Parameters
        ----------
        path : str or path
            Its extension selects the format: .npz, .parquet, .arrow, .csv, .tsv, word2vec .txt or TensorBoard's .pbtxt.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.embed(lacunet.read_graph([("a", "b")])).save("vectors.npz")
        >>> lacunet.Embedding.load("vectors.npz")
        <Embedding of 2 vectors of 128 dimensions by blend>
        """
        write_vectors(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> Embedding:
        """Read the vectors that Lacunet or another tool wrote at `path`, as `read_vectors` does."""
        return read_vectors(path)

    def to_polars(self: Any) -> pl.DataFrame:
        """Return a table with the columns id, name (if any), evidence, node_type (if any), v0, v1 and so on."""
        return build_vector_frame(self)

    def to_pandas(self: Any) -> pd.DataFrame:
        """Return the vectors as a pandas frame with the columns v0, v1 and so on, indexed by id."""
        index = pd.Index(self.ids.tolist(), name="id", tupleize_cols=False)
        return pd.DataFrame(self.vectors, index, [f"v{column}" for column in range(self.dim)], copy=True)

    def neighbors(
        self: Any, node: Hashable, k: int = 10, neighbor_type: str | None = None
    ) -> list[tuple[Hashable, float]]:
        """Return a node's nearest neighbors by cosine similarity, nearest first, as (id, similarity) pairs.

        Parameters
        ----------
        node : hashable
            An id or a display name.
        k : int, default=10
            The number of neighbors.
        neighbor_type : str, optional
            The node type that the neighbors must have.

        Examples
        --------
        >>> import lacunet
        >>> embedding = lacunet.embed(lacunet.read_graph([("a", "b"), ("x", "y")]))
        >>> [node for node, similarity in embedding.neighbors("a", k=1)]
        ['b']
        """
        return find_neighbors(self, node, k, neighbor_type)

    def _repr_html_(self: Any) -> str:
        return render_embedding_html(self)

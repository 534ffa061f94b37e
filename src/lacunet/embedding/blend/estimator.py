"""The estimator of Blend, the default method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.embedding import Embedding
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.embedding.base import check_is_graph
from lacunet.embedding.blend.batch_types import align_node_types, build_weighted_relations
from lacunet.embedding.blend.extension import embed_batch, merge_batch
from lacunet.embedding.blend.fitting import compute_working_dimension, fit_blend
from lacunet.embedding.blend.inference import InductiveModel
from lacunet.embedding.blend.model_file import StoredModel, deserialize_model, read_model, serialize_model, write_model
from lacunet.embedding.device_method import DeviceMethod
from lacunet.embedding.parameters import declare_parameter
from lacunet.gpu.devices import select_backend
from lacunet.io.archive import Header
from lacunet.io.tabular.schema import apply_schema
from lacunet.io.writers.atomic import PathLike
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.propagation.relations import Relations
from lacunet.propagation.transitions import Transitions


@dataclass(kw_only=True, eq=False)
class Blend(DeviceMethod):
    """Attributes and structure, propagated over the graph and weighted by how well they predict held-out edges.

    An attribute projection and a structural embedding are each propagated for several numbers of hops, and summed:
    z_i = Σ_k w_k(i) x_i⁽ᵏ⁾. The hop weights w depend on a node's degree and its fraction of observed values. PCA
    reduces both sums to `dim` columns. Time and memory are linear, and `transform` embeds new nodes.

    On a typed graph, propagation follows Σ_r w_r D_r⁻¹ A_r over the relations r: the edge types, or else the pairs of
    node types. A relation's weight w_r grows with the AUC of its held-out edges.

    Parameters
    ----------
    dim : int, default=128
        The number of columns in each vector.
    seed : int, default=0
        Fixes the result, at any thread count.
    threads : int, optional
        The number of threads. The default is every usable core.
    device : {"cpu", "cuda"}, default="cpu"
        Where to factorize and propagate. "cuda" needs the `gpu` extra. A saved model does not depend on it.
    tuning_nodes : int, default=30000
        The maximum number of nodes to fit the hop weights on. A larger graph is represented by a dense subgraph.

    Attributes
    ----------
    embedding_ : Embedding
        The vectors of the fitted nodes, and of those that `extend` added.
    learned_ : FitSummary
        The contribution of each source, the attribute homophily, the relation weights, and the held-out AUC.

    References
    ----------
    Frasca et al. (2020). SIGN: Scalable Inception Graph Neural Networks.

    Levy, Goldberg and Dagan (2015). Improving Distributional Similarity with Lessons Learned from Word Embeddings.

    Examples
    --------
    >>> import lacunet
    >>> model = lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")]))
    >>> model.embedding_.vectors.shape
    (3, 4)
    """

    uses_types = True

    tuning_nodes: int = declare_parameter(
        30_000, "Maximum number of nodes to tune on; a larger graph is represented by a dense subgraph.", low=100
    )

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        """Fit the hop weights and the inductive model, and return one row for each node."""
        partitioned = PartitionedGraph.from_graph(graph, attributes, Relations.from_graph(graph))
        if self.device != "cpu":
            partitioned = replace(partitioned, backend=select_backend(self.device))
        backend = partitioned.backend
        fit = fit_blend(partitioned, self.encoder_, self.dim, self.tuning_nodes, self.seed)
        are_type_pairs = partitioned.relations is not None and not graph.edge_type_names
        self.learned_ = replace(fit.summary, relations_are_type_pairs=are_type_pairs)
        self.notes_ += fit.summary.describe()
        vectors = backend.gather_rows(fit.vectors, np.arange(len(graph)))
        self.inductive_model_ = InductiveModel.fit(fit.propagator, attributes, vectors, self.seed)
        self.degrees_ = graph.degrees.astype(np.int64)
        self.schema_ = graph.schema
        return vectors

    def estimate_memory(self, graph: Graph) -> float:
        """Return the bytes that fitting needs beyond the graph itself."""
        matrix_count = 4 if graph.has_attributes else 3
        direction_count = 2 if graph.directed else 1
        dense_bytes = matrix_count * 4.0 * len(graph) * compute_working_dimension(self.dim)
        relation_bytes = 0.0
        if graph.node_types is not None or graph.edge_type_names:
            relation_bytes = 32.0 * (graph.n_edges if graph.records is None else len(graph.records)) * direction_count
        return dense_bytes + 40.0 * graph.adjacency.nnz * direction_count + relation_bytes

    def compute_transitions(self, graph: Graph) -> csr_array:
        """Compute the transition matrix that mixes a graph's relations by the fitted weights.

        Parameters
        ----------
        graph : Graph
            The fitted graph, or another with the same types. A model of an untyped graph uses the merged edges.

        Returns
        -------
        csr_array of shape (n_nodes, n_nodes)
            Float32 transitions along and against the edges, without self-loops. Each row sums to 1, or is empty.

        Examples
        --------
        >>> import lacunet
        >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")])
        >>> lacunet.Blend(dim=4).fit(graph).compute_transitions(graph).toarray()[1].tolist()
        [0.5, 0.0, 0.5]
        """
        check_is_graph(graph)
        self._check_is_fitted()
        graph = align_node_types(graph, self.embedding_, self.learned_)
        relations = build_weighted_relations(graph, self.learned_)
        partitioned = PartitionedGraph.from_graph(graph, AttributeEncoder().transform(graph), relations)
        transitions = Transitions.from_graph(partitioned, self.learned_.probability_scale)
        matrix = transitions.build_rows_without_loops(np.arange(len(graph)))
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix

    def transform(self, graph: Graph) -> Embedding:
        """Embed a later graph by inductive inference, without changing the model.

        Parameters
        ----------
        graph : Graph
            The grown graph, or only its new edges and rows.

        Returns
        -------
        Embedding
            A vector for each node of `graph`. A node of the model keeps its vector, unless `graph` has its first
            edges or its first attributes.

        Examples
        --------
        >>> import lacunet
        >>> model = lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")]))
        >>> model.transform(lacunet.read_graph([("c", "d")])).ids.tolist()
        ['c', 'd']
        """
        return self._embed_batch(graph)[0]

    def extend(self, graph: Graph) -> Embedding:
        """Embed a later graph as `transform` does, and add its nodes to the model for later batches to link to.

        Parameters
        ----------
        graph : Graph
            The grown graph, or only its new edges and rows.

        Returns
        -------
        Embedding
            A vector for each node of `graph`.

        Examples
        --------
        >>> import lacunet
        >>> model = lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")]))
        >>> batch = model.extend(lacunet.read_graph([("c", "d")]))
        >>> len(batch), len(model.embedding_)
        (2, 4)
        """
        embedding, degrees = self._embed_batch(graph)
        self.embedding_, self.degrees_ = merge_batch(self._get_stored_model(), embedding, degrees)
        return embedding

    def save(self, path: PathLike) -> None:
        """Write the fitted model, including its vectors, for `load_model`.

        Parameters
        ----------
        path : str or Path
            The .npz file to write.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")])).save("model.npz")
        """
        write_model(self._get_stored_model(), path)

    def _estimate_device_memory(self, graph: Graph) -> float:
        matrix_count = 7.5 if graph.has_attributes else 3.5
        dense_bytes = matrix_count * 4.0 * len(graph) * compute_working_dimension(self.dim)
        return dense_bytes + (80.0 if graph.directed else 56.0) * (graph.adjacency.nnz + len(graph))

    def _embed_batch(self, graph: Graph) -> tuple[Embedding, np.ndarray]:
        check_is_graph(graph)
        model = self._get_stored_model()
        graph, schema_diagnostics = apply_schema(align_node_types(graph, model.embedding, model.summary), model.schema)
        with limit_threads(self.threads), track_stage("Embedding new nodes"):
            batch = embed_batch(model, graph, self.encoder_.transform(graph), self.seed)
        diagnostics = [batch.summary, *schema_diagnostics, *self._describe_input_mismatches(graph)]
        return self._build_embedding(graph, batch.vectors, batch.evidence, diagnostics), batch.degrees

    def _get_stored_model(self) -> StoredModel:
        self._check_is_fitted()
        return StoredModel(
            dim=self.dim,
            seed=self.seed,
            tuning_nodes=self.tuning_nodes,
            embedding=self.embedding_,
            encoder=self.encoder_,
            summary=self.learned_,
            inductive_model=self.inductive_model_,
            degrees=self.degrees_,
            schema=self.schema_,
        )

    def _describe_input_mismatches(self, graph: Graph) -> list[Diagnostic]:
        graph_inputs = list(graph.column_types)
        if graph.features is not None:
            graph_inputs.append("the feature matrix")
        model_inputs = list(self.encoder_.columns)
        if self.encoder_.feature_encoder is not None:
            model_inputs.append("the feature matrix")
        diagnostics = []
        if not self.learned_.relations and len(graph.edge_type_names) > 1:
            graph_inputs.append("the edge types")
        if unused := [name for name in graph_inputs if name not in model_inputs]:
            template = "The model does not use {names}."
            diagnostics.append(Diagnostic("unused_columns", template, names=format_list(unused)))
        if missing := [name for name in model_inputs if name not in graph_inputs]:
            template = "The model also uses {names}, which this graph lacks."
            diagnostics.append(Diagnostic("missing_columns", template, names=format_list(missing)))
        return diagnostics


def load_model(path: PathLike) -> Blend:
    """Read a model that `Blend.save` or `lacunet embed --model` wrote.

    Parameters
    ----------
    path : str or Path
        The model file. A corrupt file, or one of a newer format version, raises `InputError`.

    Returns
    -------
    Blend
        The fitted model.

    Examples
    --------
    >>> import lacunet
    >>> lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")])).save("model.npz")
    >>> lacunet.load_model("model.npz").embedding_.ids.tolist()
    ['a', 'b', 'c']
    """
    return _restore_blend(read_model(path))


def serialize_blend(model: Blend) -> tuple[Header, dict[str, np.ndarray]]:
    """Return a fitted model as a header and arrays, to be stored within another archive."""
    return serialize_model(model._get_stored_model())


def deserialize_blend(path: PathLike, header: Header, arrays: dict[str, np.ndarray]) -> Blend:
    """Rebuild the result of `serialize_blend`. `path` is for error messages."""
    return _restore_blend(deserialize_model(path, header, arrays))


def _restore_blend(stored: StoredModel) -> Blend:
    model = Blend(dim=stored.dim, seed=stored.seed, tuning_nodes=stored.tuning_nodes)
    model.embedding_ = stored.embedding
    model.encoder_ = stored.encoder
    model.learned_ = stored.summary
    model.inductive_model_ = stored.inductive_model
    model.degrees_ = stored.degrees
    model.schema_ = stored.schema
    return model

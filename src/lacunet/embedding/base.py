"""The base class of the embedding methods: scikit-learn's estimator protocol, and the guarantees on the result."""

import inspect
import re
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
lazy from sklearn.utils import Tags, TransformerTags

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.embedding import Embedding, compute_evidence
from lacunet.core.estimator import Estimator
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.memory import get_available_bytes, require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed
from lacunet.core.value_samples import sample_columns
from lacunet.embedding.id_noise import generate_id_noise
from lacunet.embedding.names import METHODS
from lacunet.embedding.parameters import Constraint, declare_parameter, get_constraints
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes

ALL_INPUTS = frozenset({"links", "attributes", "weights", "direction", "probabilities"})
_DOCSTRING_SECTION = re.compile(r"^[A-Z][A-Za-z ]+\n-{3,}$", re.MULTILINE)


@dataclass(kw_only=True, eq=False)
class EmbeddingMethod(Estimator):
    """The base class of all embedding methods.

    A subclass is a dataclass whose fields are its parameters. It implements `compute_vectors`, and lists the inputs
    that it reads in `uses`. It then works with `embed`, `evaluate` and `NodeEmbeddingTransformer`.

    Parameters
    ----------
    dim : int, default 128
        The dimension of the vectors.
    seed : int, default 0
        The random seed. It determines the result at any thread count.
    threads : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    uses : frozenset of str
        The inputs that the method reads, from "links", "attributes", "weights", "direction" and "probabilities".
    uses_types : bool
        Whether the method reads node types and edge types. If not, it embeds the merged graph.
    embedding_ : Embedding
        The result of `fit`.
    encoder_ : AttributeEncoder
        The fitted encoder of the node attributes.
    notes_ : list of str
        The diagnostics of `fit`, which `compute_vectors` may append to.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import lacunet
    >>> @dataclass(kw_only=True, eq=False)
    ... class DegreePower(lacunet.EmbeddingMethod):
    ...     uses = frozenset({"links"})
    ...     exponent: float = 1.0
    ...     def compute_vectors(self, graph, attributes):
    ...         return graph.degrees[:, None] ** self.exponent
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")])
    >>> lacunet.embed(graph, DegreePower(exponent=2.0), dim=1).vectors.ravel().tolist()
    [1.0, 4.0, 1.0]
    """

    uses: ClassVar[frozenset[str]] = ALL_INPUTS
    uses_types: ClassVar[bool] = False

    dim: int = declare_parameter(128, "Dimension of the vectors.", low=1, high=16384)
    seed: int = declare_parameter(0, "Random seed; it determines the result at any thread count.")
    threads: int | None = declare_parameter(None, "Thread count; none means every usable core.", value_type=int, low=1)

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        """Compute the raw vectors. Every subclass implements this, and `fit` calls it.

        Parameters
        ----------
        graph : Graph
            The graph, which must not be modified.
        attributes : EncodedAttributes
            The node attributes: `matrix` (CSR, one row per node), `has_attributes` and `missing_mask`. The matrix
            has no columns unless `uses` contains "attributes".

        Returns
        -------
        ndarray of shape (n_nodes, k), with k <= dim
            A new array, which `fit` may modify: it pads the rows to `dim` columns, and zeroes those of nodes
            that have none of the inputs in `uses`.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement compute_vectors(graph, attributes).")

    def estimate_memory(self, graph: Graph) -> float:
        """Estimate the peak memory of `fit`, which raises `TooLargeError` if less is available.

        Parameters
        ----------
        graph : Graph
            The graph to embed.

        Returns
        -------
        float
            The number of bytes, without those of `graph`.
        """
        return 4 * 4.0 * len(graph) * self.dim + 24.0 * graph.adjacency.nnz

    def fit(self, graph: Graph, y: object = None) -> Self:
        """Embed a graph, and store the result as `embedding_`.

        Parameters
        ----------
        graph : Graph
            The graph, from `read_graph`.
        y : ignored
            No method reads labels.

        Returns
        -------
        self
        """
        self.check_parameters()
        check_is_graph(graph)
        self._check_memory(graph)
        self.notes_ = [*self._describe_unused_inputs(graph), *self._describe_unused_types(graph)]
        with limit_threads(self.threads), track_stage(f"Embedding with {self.name}"):
            self.encoder_ = AttributeEncoder.fit(graph) if "attributes" in self.uses else AttributeEncoder()
            attributes = self.encoder_.transform(graph)
            vectors = self.compute_vectors(graph, attributes)
            self._check_result_shape(np.shape(vectors), len(graph))
            evidence = self._compute_evidence(graph, attributes)
            self.embedding_ = self._build_embedding(graph, vectors, evidence, self.notes_)
        return self

    def fit_transform(self, graph: Graph, y: object = None) -> Embedding:
        """Call `fit`, and return `embedding_`.

        Parameters
        ----------
        graph : Graph
            The graph, from `read_graph`.
        y : ignored
            No method reads labels.

        Returns
        -------
        Embedding
            One vector per node.
        """
        return self.fit(graph).embedding_

    @property
    def name(self) -> str:
        """The method's name on the command line, or its class name if it is not registered."""
        for name, entry in METHODS.items():
            if entry.class_name != type(self).__name__:
                continue
            if all(getattr(self, parameter) == value for parameter, value in entry.presets):
                return name
        return type(self).__name__

    @classmethod
    def get_description(cls) -> str:
        """Return the class docstring up to its first section heading."""
        return _DOCSTRING_SECTION.split(inspect.getdoc(cls) or "", maxsplit=1)[0].rstrip()

    @classmethod
    def get_constraints(cls) -> dict[str, Constraint]:
        """Return the constraint of each parameter that the command line can set."""
        return get_constraints(cls)

    def check_parameters(self) -> None:
        """Raise `InputError` if a parameter violates its constraint."""
        for name, constraint in self.get_constraints().items():
            constraint.check(name, getattr(self, name))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), transformer_tags=TransformerTags(preserves_dtype=[]))

    def _check_memory(self, graph: Graph) -> None:
        required_bytes = self.estimate_memory(graph)
        smaller_dim = int(self.dim * get_available_bytes() / max(required_bytes, 1) / 2)
        alternatives: list[str | Option] = []
        if smaller_dim > 0:
            alternatives.append(Option("dim", smaller_dim))
        if self.name != "blend":
            alternatives.append(Option("method", "blend"))
        alternatives.append("blend on a cluster (lacunet embed --cluster)")
        remedy = Diagnostic("reduce_memory", "Try {alternatives}.", alternatives=join_messages(alternatives, " or "))
        require_memory(required_bytes, f"{self.name} on {len(graph):,} nodes at {self.dim} dimensions", remedy)

    def _check_result_shape(self, shape: tuple[int, ...], n_nodes: int) -> None:
        if len(shape) != 2 or shape[0] != n_nodes or shape[1] > self.dim:
            raise InputError(
                f"{type(self).__name__}.compute_vectors returned the shape {shape}, but must return {n_nodes:,} rows "
                f"and at most dim={self.dim} columns."
            )

    def _describe_unused_inputs(self, graph: Graph) -> list[str]:
        is_present = {
            "links": graph.n_edges > 0,
            "attributes": graph.has_attributes,
            "weights": graph.weighted,
            "direction": graph.directed,
            "probabilities": graph.probabilities is not None,
        }
        unused = [name for name in is_present if is_present[name] and name not in self.uses]
        if not unused:
            return []
        template = "{method} does not use the graph's {inputs}."
        return [Diagnostic("unused_inputs", template, method=self.name, inputs=" or ".join(unused))]

    def _describe_unused_types(self, graph: Graph) -> list[str]:
        names_by_role = {"node types": graph.node_type_names, "edge types": graph.edge_type_names}
        roles = [role for role, names in names_by_role.items() if len(names) > 1]
        if self.uses_types or "links" not in self.uses or not roles:
            return []
        template = "{method} embeds the merged graph, without its {types}. Blend and ABRW use them."
        return [Diagnostic("unused_types", template, method=self.name, types=" or ".join(roles))]

    def _compute_evidence(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        has_links = graph.degrees > 0 if "links" in self.uses else np.zeros(len(graph), bool)
        return compute_evidence(has_links, attributes.has_attributes)

    def _build_embedding(
        self, graph: Graph, vectors: np.ndarray, evidence: np.ndarray, diagnostics: list[str]
    ) -> Embedding:
        vectors = finalize_vectors(vectors, evidence, graph.ids, self.dim, self.seed, self.name)
        columns = self.encoder_.columns
        samples = sample_columns(graph, columns)
        return Embedding(
            graph.ids,
            vectors,
            evidence,
            graph.names,
            self.name,
            columns,
            tuple(diagnostics),
            samples,
            graph.node_types,
            graph.aliases,
        )


def finalize_vectors(
    vectors: np.ndarray, evidence: np.ndarray, ids: np.ndarray, dim: int, seed: int, name: str
) -> np.ndarray:
    """Return finite float32 rows of `dim` columns, zero exactly where `evidence` is "nothing". May modify `vectors`."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    if vectors.shape[1] < dim:
        vectors = np.pad(vectors, ((0, 0), (0, dim - vectors.shape[1])))
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if not np.isfinite(norms).all():
        raise InputError(f"{name} diverged. Lower its learning rate, or use its default parameters.")
    has_no_evidence = evidence == "nothing"
    vectors[has_no_evidence] = 0
    # A truncated factorization can map a node to zero. A short random vector is similar to no other node's.
    max_norm = float(norms.max(initial=0)) or 1.0
    zero_rows = np.flatnonzero((norms <= 1e-7 * max_norm) & ~has_no_evidence)
    vectors[zero_rows] = 1e-6 * max_norm * generate_id_noise(ids[zero_rows], dim, derive_seed(seed, "missed"))
    return vectors


def check_is_graph(graph: object) -> None:
    """Raise `InputError` unless `graph` is a `Graph`."""
    if isinstance(graph, Graph):
        return
    package = type(graph).__module__.partition(".")[0]
    type_name = f"{package}.{type(graph).__name__}".removeprefix("builtins.")
    message = f"Expected a lacunet.Graph, not {type_name}. lacunet.read_graph builds one."
    if isinstance(graph, list | tuple | range) or hasattr(graph, "__array__"):
        message += " For node ids in a scikit-learn pipeline, use lacunet.NodeEmbeddingTransformer(graph, method)."
    raise InputError(message)

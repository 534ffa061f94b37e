"""Attributed Biased Random Walks (Hou, He and Tang, 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, sparray, spmatrix

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.edges import find_entries
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.rows import expand_row_indices, normalize_rows_l1, scale_rows
from lacunet.embedding.inputs import compute_expected_degrees
from lacunet.embedding.parameters import declare_parameter
from lacunet.embedding.random_walk import RandomWalkMethod
from lacunet.neighbor_search.sparse import build_similarity_graph
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes
from lacunet.propagation.relations import assign_relations, build_relation_rows, mix_relation_rows, reverse_records
from lacunet.proximity.probability_scale import rescale_small_probabilities
from lacunet.proximity.transition import compute_edge_transitions
from lacunet.proximity.walks import add_reverse_edges, find_acyclic_edges


@dataclass(kw_only=True, eq=False)
class ABRW(RandomWalkMethod):
    """Skip-gram on walks that follow an edge with probability α, and otherwise move to a node with similar attributes.

        T = α T_edges + (1 − α) T_attributes

    T_attributes is the transition matrix of the attributes' k-nearest-neighbor graph. A node without edges or without
    attributes uses the other matrix alone. On an uncertain graph, T is the expectation over the possible worlds.
    On a typed graph, T_edges is the mean of the transition matrices of the relations that a node has.

    Parameters
    ----------
    alpha : float, default 0.8
        α, the probability of following an edge.
    k : int, default 30
        The number of nearest neighbors by attributes.
    similarity : {"cosine", "jaccard"}, default "cosine"
        The similarity of attribute rows.
    search : {"auto", "exact", "approximate"}, default "auto"
        The nearest-neighbor search.
    adaptive : float, optional
        The exponent e of a degree-dependent α, which replaces `alpha`: 1 − α = (1 + (2 degree)^e)^(−1/e).
    further : sequence of (matrix, float), default ()
        Additional n × n transition matrices, each with its mixture weight. T gets the remaining weight.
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
    Hou, He and Tang (2018), "Attributed Network Embedding for Incomplete Attributed Networks", arXiv:1811.11728.

    Examples
    --------
    >>> import lacunet
    >>> nodes = {"id": ["a", "b", "c", "d"], "color": ["red", "red", "blue", "blue"]}
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c")], nodes=nodes)
    >>> lacunet.ABRW(dim=8, alpha=0.7).fit_transform(graph).vectors.shape
    (4, 8)
    """

    uses_types = True

    alpha: float = declare_parameter(0.8, "Probability of following an edge rather than attributes.", high=1)
    k: int = declare_parameter(30, "Nearest neighbors by attributes, per node.", low=1)
    similarity: str = declare_parameter("cosine", "Similarity of attribute rows.", choices=("cosine", "jaccard"))
    search: str = declare_parameter("auto", "Nearest-neighbor search.", choices=("auto", "exact", "approximate"))
    adaptive: float | None = declare_parameter(
        None,
        "Exponent e of a degree-dependent α, which replaces alpha: 1 − α = (1 + (2 degree)^e)^(−1/e).",
        value_type=float,
        open_low=True,
    )
    further: Sequence[tuple[np.ndarray | sparray | spmatrix, float]] = ()

    def transitions(self, graph: Graph) -> csr_array:
        """Compute the transition matrix T.

        Parameters
        ----------
        graph : Graph
            The graph, used as given. `fit` first adds the reverse of each edge that lies on no directed cycle.

        Returns
        -------
        csr_array of shape (n_nodes, n_nodes)
            Each row sums to 1, or is empty.
        """
        self.check_parameters()
        return self._compute_transitions(graph, AttributeEncoder.fit(graph).transform(graph), [])

    def estimate_memory(self, graph: Graph) -> float:
        required_bytes = super().estimate_memory(graph)
        if graph.has_attributes:
            required_bytes += 64.0 * len(graph) * min(self.k, len(graph))
        return required_bytes

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        transitions = self._compute_transitions(self._build_walk_graph(graph), attributes, self.notes_)
        is_sink = np.diff(transitions.indptr) == 0
        if self.further and is_sink[transitions.indices].any():
            transitions = add_reverse_edges(transitions, find_acyclic_edges(transitions))
        return self._train_on_walks(transitions)

    def _estimate_device_memory(self, graph: Graph) -> float:
        knn_entry_count = len(graph) * min(self.k, len(graph)) if graph.has_attributes else 0
        further_entry_count = sum(matrix.nnz for matrix, _ in self._validate_further(graph))
        return super()._estimate_device_memory(graph) + 12.0 * (knn_entry_count + further_entry_count)

    def _compute_transitions(self, graph: Graph, attributes: EncodedAttributes, diagnostics: list[str]) -> csr_array:
        graph = rescale_small_probabilities(graph, diagnostics)
        further = self._validate_further(graph)
        # Equation 1. A row sums to the probability that its node has an edge.
        edge_transitions = _mix_relations(graph, compute_edge_transitions(graph), diagnostics)
        # Equations 2 and 3.
        knn_graph = build_similarity_graph(
            attributes.matrix, self.k, self.seed, self.similarity, self.search, diagnostics.append
        )
        attribute_transitions = normalize_rows_l1(knn_graph)
        # Equation 4.
        alpha = np.where(np.diff(knn_graph.indptr), self._compute_alpha(graph), 1)
        attribute_weights = 1 - alpha * edge_transitions.sum(axis=1)
        mixture = scale_rows(edge_transitions, alpha) + scale_rows(attribute_transitions, attribute_weights)
        # Drop the rounding error of 1 − 1. The threshold is relative, since tiny probabilities give a tiny row sum.
        mixture.data[mixture.data < 1e-14 * self.alpha * mixture.sum(axis=1)[expand_row_indices(mixture)]] = 0
        mixture.eliminate_zeros()
        mixture = normalize_rows_l1(mixture)
        if not further:
            return mixture
        mixture = max(1e-9, 1 - sum(weight for _, weight in further)) * mixture
        for matrix, weight in further:
            mixture = mixture + weight * normalize_rows_l1(matrix)
        return normalize_rows_l1(mixture)

    def _compute_alpha(self, graph: Graph) -> np.ndarray | float:
        if self.adaptive is None:
            return self.alpha
        degrees = compute_expected_degrees(graph)
        with np.errstate(divide="ignore"):
            return -np.expm1(-np.logaddexp(0, self.adaptive * np.log(2 * degrees)) / self.adaptive)

    def _validate_further(self, graph: Graph) -> list[tuple[csr_array, float]]:
        """Return `further` with CSR matrices, or raise `InputError`."""
        further = [(csr_array(matrix, dtype=float), weight) for matrix, weight in self.further]
        for matrix, _ in further:
            if matrix.shape != graph.adjacency.shape:
                raise InputError(
                    f"A matrix in further has the shape {matrix.shape}, but the graph has {len(graph):,} nodes."
                )
            if not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
                raise InputError(
                    "A matrix in further has a negative or missing value. Its entries must be transition weights."
                )
        weights = [weight for _, weight in further]
        if not (all(weight > 0 for weight in weights) and sum(weights) <= 1 + 1e-9):
            raise InputError(f"The weights in further are {weights}, but each must be above 0 and their sum at most 1.")
        return further

    def _compute_evidence(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        evidence = super()._compute_evidence(graph, attributes)
        for matrix, _ in self._validate_further(graph):
            evidence[(evidence == "nothing") & (matrix.sum(axis=0) + matrix.sum(axis=1) > 0)] = "links"
        return evidence


def _mix_relations(graph: Graph, merged: csr_array, diagnostics: list[str]) -> csr_array:
    """Return the mean of the relations' transition matrices with the row sums of `merged`, or `merged` if untyped."""
    if max(len(graph.edge_type_names), len(graph.node_type_names)) < 2:
        return merged
    records = assign_relations(graph)
    if len(records.type_names) < 2:
        return merged
    reverse = reverse_records(records)
    if graph.directed:
        # The reverse edges that `_build_walk_graph` added are in the adjacency, but have no records.
        has_record = np.zeros(graph.adjacency.nnz, bool)
        has_record[find_entries(graph, records.pairs)] = True
        entries = find_entries(graph, reverse.pairs)
        reverse = reverse.select((entries >= 0) & ~has_record[entries])
    rows = build_relation_rows([records, reverse], len(graph), len(graph))
    mixture = mix_relation_rows(np.ones(len(records.type_names)), len(graph), rows)
    template = "A walk chooses uniformly among a node's relations: {names}."
    diagnostics.append(Diagnostic("uniform_relations", template, names=format_list(records.type_names, 12)))
    return scale_rows(normalize_rows_l1(mixture), merged.sum(axis=1))

"""URGE, UnceRtain Graph Embedding (Hu, Cheng, Huang, Fang and Luo, 2017)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.embedding.base import ALL_INPUTS, EmbeddingMethod
from lacunet.embedding.parameters import declare_parameter
from lacunet.optim.sgd_factorization import factorize_sgd
from lacunet.optim.spectral_factorization import factorize_components
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.proximity.jaccard import expected_jaccard
from lacunet.proximity.pagerank import build_pagerank_operator, sample_pagerank
from lacunet.proximity.probability_scale import rescale_small_probabilities
from lacunet.proximity.transition import transition_matrix

_SERIES_TOLERANCE = 0.01
_WALKERS_FOR_SGD = 200


@dataclass(kw_only=True, eq=False)
class URGE(EmbeddingMethod):
    """Factorization of a proximity matrix S that is an expectation over the graph's possible worlds.

        min ‖S − U Ũᵀ‖² + λ/2 (‖U‖² + ‖Ũ‖²)

    S is the probabilistic random walk with restart ("prwr"), also called personalized PageRank, or the expected
    Jaccard similarity ("ejs"). The embedding is U.

    Parameters
    ----------
    proximity : {"prwr", "ejs"}, default "prwr"
        The proximity S.
    solver : {"svd", "sgd"}, default "svd"
        The closed-form solution, or stochastic gradient descent with negative sampling.
    regularization : float, optional
        λ. The default is 2 × `restart` for "prwr", and 0 for "ejs".
    restart : float, default 0.15
        The restart probability of "prwr".
    walkers : int, optional
        The number of walks per node that estimate "prwr". By default, "svd" samples none and "sgd" samples 200.
    formula : {"exact", "taylor"}, default "exact"
        The formula for an entry of "ejs".
    top : int, default 100
        The number of entries kept per row of "ejs" or of sampled "prwr". 0 keeps all.
    epochs : int, default 30
        The number of samples per entry, for "sgd".
    negatives : int, default 5
        The number of negative samples per entry, for "sgd".
    learning_rate : float, default 0.5
        The initial learning rate of "sgd", which decays to zero.
    dim, seed, threads
        See `EmbeddingMethod`.

    Attributes
    ----------
    embedding_ : Embedding
        The result of `fit`.
    context_vectors_ : ndarray
        Ũ, with one row per node.

    References
    ----------
    Hu, Cheng, Huang, Fang and Luo (2017), "On Embedding Uncertain Graphs", CIKM.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> lacunet.URGE(dim=8, proximity="ejs").fit_transform(graph).vectors.shape
    (4, 8)
    """

    proximity: str = declare_parameter(
        "prwr", "Random walk with restart, or expected Jaccard.", choices=("prwr", "ejs")
    )
    solver: str = declare_parameter("svd", "Closed form, or SGD with negative sampling.", choices=("svd", "sgd"))
    regularization: float | None = declare_parameter(
        None, "λ; none means 2 × restart for prwr, and 0 for ejs.", value_type=float
    )
    restart: float = declare_parameter(0.15, "prwr: restart probability.", low=0.01, high=0.99)
    walkers: int | None = declare_parameter(
        None,
        f"prwr: walks per node that estimate S; none means no sampling, or {_WALKERS_FOR_SGD} for sgd.",
        value_type=int,
        low=1,
    )
    formula: str = declare_parameter("exact", "ejs: formula for an entry.", choices=("exact", "taylor"))
    top: int = declare_parameter(100, "Entries kept per row of ejs or of sampled prwr; 0 keeps all.")
    epochs: int = declare_parameter(30, "sgd: samples per entry.", low=1)
    negatives: int = declare_parameter(5, "sgd: negative samples per entry.", low=1, high=100)
    learning_rate: float = declare_parameter(
        0.5, "sgd: initial learning rate; it decays to zero.", open_low=True, high=1
    )

    @property
    def uses(self) -> frozenset[str]:  # type: ignore[override]
        """The inputs that the method reads. Jaccard similarity compares neighbor sets, so it ignores weights."""
        return ALL_INPUTS - ({"attributes", "weights"} if self.proximity == "ejs" else {"attributes"})

    def estimate_memory(self, graph: Graph) -> float:
        stored_entry_count = 0
        if self.proximity == "ejs" or self.solver == "sgd" or self.walkers is not None:
            direction_count = 2 if graph.directed else 1
            stored_entry_count = len(graph) * min(self.top, len(graph)) * direction_count
        return 8 * 4.0 * len(graph) * (self.dim + 16) + 48.0 * graph.adjacency.nnz + 36.0 * stored_entry_count

    def compute_vectors(self, graph: Graph, attributes: EncodedAttributes) -> np.ndarray:
        graph = rescale_small_probabilities(graph, self.notes_)
        vectors, self.context_vectors_ = self._factorize_proximity(graph)
        is_isolated = graph.degrees == 0
        self.context_vectors_[is_isolated] = 0
        if self.regularization and graph.n_edges and not vectors[~is_isolated].any():
            raise InputError(f"regularization is {self.regularization}, which shrinks every vector to zero. Lower it.")
        return vectors

    def _factorize_proximity(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        # With restart probability r, S contains the uninformative term r I. λ = 2r subtracts it from the spectrum.
        diagonal_shift = self.restart if self.proximity == "prwr" else 0.0
        regularization = 2 * diagonal_shift if self.regularization is None else self.regularization
        solve_closed_form = partial(
            factorize_components,
            dim=self.dim,
            seed=self.seed,
            regularization=regularization,
            diagonal_shift=diagonal_shift,
        )
        if self.proximity == "ejs":
            proximity = self._compute_jaccard(graph)
        elif self.walkers is None and self.solver == "svd":
            build_operator = partial(build_pagerank_operator, restart=self.restart, tolerance=_SERIES_TOLERANCE)
            return solve_closed_form(transition_matrix(graph), build_operator=build_operator)
        else:
            walkers = self.walkers or _WALKERS_FOR_SGD
            top = self.top or len(graph)
            proximity = sample_pagerank(transition_matrix(graph), self.restart, walkers, top, self.seed)
        if self.solver == "svd":
            return solve_closed_form(proximity)
        return factorize_sgd(
            proximity,
            self.dim,
            self.seed,
            regularization=regularization,
            negatives=self.negatives,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
        )

    def _compute_jaccard(self, graph: Graph) -> csr_array:
        compute_similarity = partial(expected_jaccard, top=self.top or None, formula=self.formula, seed=self.seed)
        if not graph.directed:
            return compute_similarity(graph)
        # In-neighbors count as out-neighbors do. Otherwise a node without outgoing edges would have no vector.
        probabilities = None if graph.probabilities is None else graph.probabilities.T.tocsr()
        transposed = replace(graph, adjacency=graph.adjacency.T.tocsr(), probabilities=probabilities)
        return (compute_similarity(graph) + compute_similarity(transposed)) / 2

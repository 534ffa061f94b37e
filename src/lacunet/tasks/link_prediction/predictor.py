"""The link prediction estimator, which can be saved and applied to a grown graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edges import find_entries
from lacunet.core.estimator import Estimator
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph, find_type_code
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.io.graph.node_lists import read_typed_pairs
from lacunet.io.writers.atomic import PathLike
from lacunet.tasks.inputs import NodeQuery, resolve_query_rows
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.dataset import LinkDataset
from lacunet.tasks.link_prediction.explanations import explain_pairs
from lacunet.tasks.link_prediction.model import LinkModel
from lacunet.tasks.link_prediction.model_file import PredictorState, read_predictor, write_predictor
from lacunet.tasks.link_prediction.queries import (
    check_link_query,
    describe_model,
    find_lowest_scoring_edges,
    propose_links,
    score_query_pairs,
)
from lacunet.tasks.link_prediction.schema import GraphSchema
from lacunet.tasks.link_prediction.target import select_relation
from lacunet.tasks.recommendation.recommender import Recommender
from lacunet.tasks.result import ResultTable, build_node_columns

_DEFAULT_TOP = 100
_DEFAULT_TOP_PER_NODE = 10
_BYTES_PER_NODE = 2000
_BYTES_PER_ENTRY = 60
_BYTES_PER_PROPOSAL = 1000
_SCORE_COLUMNS = ("type", "hidden", "auc", "allocation_auc", "popularity_auc")  # the fields of `ValidationScores`


@dataclass(kw_only=True, eq=False)
class LinkPredictor(Estimator):
    """The model of `links` as an estimator: fit it once, then query the same graph or a grown one.

    Its parameters refer to no node, so new nodes and edges need no fitting. The features of the most recent graph
    are cached, which makes further queries on the same `Graph` object fast.

    Parameters
    ----------
    seed : int, default=0
        The random seed. It determines the result at any thread count.
    threads : int, optional
        The number of threads. The default is every usable core.
    use_times : bool, default=True
        Whether to predict the next links of a graph with times, rather than links that are missing at random.

    Attributes
    ----------
    state_ : PredictorState
        The fitted parameters, and the schema that a graph must fit.

    Examples
    --------
    >>> import lacunet
    >>> edges = [("a", "b"), ("a", "c"), ("b", "c"), ("b", "d"), ("c", "d")]
    >>> lacunet.LinkPredictor().fit(lacunet.read_graph(edges)).save("links.npz")
    >>> grown = lacunet.read_graph([*edges, ("d", "e")])
    >>> lacunet.LinkPredictor.load("links.npz").predict(grown, nodes="a", top=1)["target"].to_list()
    ['d']
    """

    seed: int = 0
    threads: int | None = None
    use_times: bool = True

    def fit(self, graph: Graph, y: object = None) -> Self:
        """Train the models of every query that the graph supports.

        Parameters
        ----------
        graph : Graph
            The graph, from `read_graph`.
        y : ignored
            The graph's own edges are the labels.

        Returns
        -------
        self
        """
        self.fit_lazily(graph)._complete_fit()
        return self

    def fit_lazily(self, graph: Graph) -> Self:
        """Like `fit`, but train each model only when a query first needs it. The results are the same.

        Parameters
        ----------
        graph : Graph
            The graph, from `read_graph`.

        Returns
        -------
        self
        """
        check_integer("seed", self.seed, 0)
        _check_graph(graph)
        with limit_threads(self.threads):
            schema = GraphSchema.from_graph(graph, self.use_times)
            attributes = NodeAttributes.from_graph(graph, self.seed)
        self.state_ = PredictorState(self.seed, self.use_times, schema, attributes.model, {}, Recommender(self.seed))
        self._dataset = LinkDataset(graph, attributes, schema.options, self.seed)
        self._graph: Graph | None = graph
        self._graph_diagnostics: list[str] = []
        self._is_fit_pending = True
        return self

    def predict(
        self,
        graph: Graph,
        pairs: object = None,
        *,
        top: int | None = None,
        nodes: NodeQuery = None,
        doubtful: int | None = None,
        relation: str | None = None,
    ) -> ResultTable:
        """Propose links, score pairs or list the least supported edges, without fitting.

        Parameters
        ----------
        graph : Graph
            The fitted graph, or a grown one with all of its edges. One that lacks an input of the model, or has a
            node or edge type that the model does not know, raises `InputError`.
        pairs, top, nodes, doubtful, relation
            The query, as for `links`.

        Returns
        -------
        ResultTable
            As for `links`. Its `scores` are those measured on the fitted graph.
        """
        check_link_query(pairs, top, nodes, doubtful)
        with limit_threads(self.threads):
            dataset = self._get_dataset(graph)
            if relation is not None:
                find_type_code(relation, graph.edge_type_names, "edge")
            if pairs is not None:
                return self._predict_pairs(dataset, pairs, relation)
            if doubtful is not None:
                return self._predict_doubtful(dataset, doubtful, relation)
            return self._predict_proposals(dataset, nodes, top, relation)

    def score_pairs(self, graph: Graph, pairs: np.ndarray) -> np.ndarray:
        """Return the scores of `predict` alone, for pairs of node indices.

        Parameters
        ----------
        graph : Graph
            As for `predict`.
        pairs : ndarray of shape (n_pairs, 2)
            Row indices of `graph`, such as from `graph.rows`.

        Returns
        -------
        ndarray of shape (n_pairs,)
        """
        with limit_threads(self.threads):
            dataset = self._get_dataset(graph)
            pairs = np.asarray(pairs, np.int64)
            return score_query_pairs(self._get_model(False), dataset, pairs, [None], np.zeros(len(pairs), int)).scores

    def save(self, path: PathLike) -> None:
        """Write the fitted predictor, for `load_model`. The file holds no node ids and no edges.

        Parameters
        ----------
        path : str or Path
            The .npz file to write.
        """
        self._check_is_fitted()
        self._complete_fit()
        write_predictor(self.state_, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` or `lacunet links --model` wrote.

        Parameters
        ----------
        path : str or Path
            The model file. A corrupt file, or one of a newer format version, raises `InputError`.

        Returns
        -------
        LinkPredictor
        """
        state = read_predictor(path)
        predictor = cls(seed=state.seed, use_times=state.use_times)
        predictor.state_ = state
        predictor._graph = None
        predictor._is_fit_pending = False
        return predictor

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "state_")

    def _complete_fit(self) -> None:
        if not self._is_fit_pending:
            return
        graph = self._dataset.graph
        with limit_threads(self.threads):
            for relation in [None, *(graph.edge_type_names if len(graph.edge_type_names) > 1 else ())]:
                self._get_model(relation is not None)
                self.state_.recommender.fit(self._dataset.typed_graph, relation)
        self._is_fit_pending = False

    def _get_model(self, by_type: bool) -> LinkModel:
        models = self.state_.models
        if by_type not in models:
            models[by_type] = LinkModel.fit(self._dataset, by_type)
        return models[by_type]

    def _get_dataset(self, graph: Graph) -> LinkDataset:
        self._check_is_fitted()
        if graph is not self._graph:
            _check_graph(graph)
            state = self.state_
            conformed, diagnostics = state.schema.conform_graph(graph, state.attributes.encoder)
            self._complete_fit()  # on the fitted graph, before it is replaced
            if not graph.n_edges and state.models[False].mlp is not None:
                raise InputError("The graph has no edges. Pass the complete graph, not only its new nodes.")
            attributes = NodeAttributes.from_graph(conformed, state.seed, state.attributes)
            self._dataset = LinkDataset(conformed, attributes, state.schema.options, state.seed)
            self._graph = graph
            self._graph_diagnostics = diagnostics
        return self._dataset

    def _resolve_relation(self, relation: str | None) -> str | None:
        """Return None for the only edge type, which the model of the merged graph predicts."""
        return relation if len(self.state_.schema.options.edge_types) > 1 else None

    def _predict_pairs(self, dataset: LinkDataset, source: object, relation: str | None) -> ResultTable:
        graph = dataset.graph
        notes: list[str] = []
        pairs, codes = read_typed_pairs(source, graph, graph.edge_type_names, notes=notes)
        names: list[str | None] = [relation] if codes is None else list(graph.edge_type_names)
        if codes is None:
            codes = np.zeros(len(pairs), int)
        elif relation is not None and (codes != names.index(relation)).any():
            template = "The pairs have a column of other edge types than {option}. Drop the column or the option."
            raise InputError(Diagnostic("conflicting_types", template, option=Option("relation", relation)))
        relations = list(map(self._resolve_relation, names))
        model = self._get_model(None not in relations)
        _, scores, diagnostics = score_query_pairs(model, dataset, pairs, relations, codes)
        types = [] if None in names else [pl.Series("type", names).gather(codes)]
        queried = [relations[code] for code in np.unique(codes)]
        return self._build_table(model, pairs, scores, [*diagnostics, *notes], queried, types)

    def _predict_doubtful(self, dataset: LinkDataset, count: int, relation: str | None) -> ResultTable:
        target = self._resolve_relation(relation)
        model = self._get_model(target is not None)
        result = find_lowest_scoring_edges(model, dataset, target, count)
        columns = _build_type_columns(relation, len(result.pairs))
        graph = select_relation(dataset.graph, target)
        if graph.probabilities is not None:
            columns.append(pl.Series("probability", graph.probabilities.data[find_entries(graph, result.pairs)]))
        return self._build_table(model, *result, [target], columns)

    def _predict_proposals(
        self, dataset: LinkDataset, nodes: NodeQuery, top: int | None, relation: str | None
    ) -> ResultTable:
        graph = dataset.graph
        target = self._resolve_relation(relation)
        notes: list[str] = []
        rows = None
        if nodes is None:
            top = min(top or _DEFAULT_TOP, len(graph) ** 2)
        else:
            rows = np.array(list(dict.fromkeys(resolve_query_rows(graph, nodes, notes).tolist())), np.int64)
            top = min(top or _DEFAULT_TOP_PER_NODE, len(graph))
        proposal_count = top if rows is None else top * len(rows)
        remedy = Diagnostic("reduce_top", "Reduce {option}.", option=Option("top"))
        require_memory(_BYTES_PER_PROPOSAL * proposal_count, f"Proposing {proposal_count:,} links", remedy)
        recommender = self.state_.recommender
        if rows is not None and recommender.supports(dataset.typed_graph, rows, target):
            pairs, scores, reasons, diagnostics, validation = recommender.recommend(
                dataset.typed_graph, rows, top, target
            )
            columns = [*_build_pair_columns(graph, pairs, scores), *_build_type_columns(relation, len(pairs)), reasons]
            return ResultTable.from_columns(columns, [*diagnostics, *notes, *self._graph_diagnostics], validation)
        model = self._get_model(target is not None)
        pairs, scores, diagnostics = propose_links(model, dataset, target, rows, top)
        types = _build_type_columns(relation, len(pairs))
        return self._build_table(model, pairs, scores, [*diagnostics, *notes], [target], types)

    def _build_table(
        self,
        model: LinkModel,
        pairs: np.ndarray,
        scores: np.ndarray,
        diagnostics: Sequence[str],
        relations: list[str | None],
        extra_columns: list[pl.Series],
    ) -> ResultTable:
        dataset = self._dataset
        reasons = explain_pairs(dataset.graph, dataset.attributes, dataset.paths, pairs)
        columns = [*_build_pair_columns(dataset.graph, pairs, scores), *extra_columns, reasons]
        validation = [row for row in model.validation_scores if row.relation in relations]
        table = pl.DataFrame(validation, _SCORE_COLUMNS, orient="row") if validation else None
        if table is not None and None in relations:
            table = table.drop("type")
        notes = [*describe_model(model, dataset, validation), *diagnostics, *self._graph_diagnostics]
        return ResultTable.from_columns(columns, notes, table)


def _check_graph(graph: Graph) -> None:
    check_is_graph(graph)
    if not graph.n_edges and not graph.has_attributes:
        raise InputError("The graph has neither links nor attributes, so no pair can be scored.")
    required_bytes = _BYTES_PER_NODE * len(graph) + _BYTES_PER_ENTRY * graph.adjacency.nnz
    require_memory(required_bytes, f"Predicting links among {len(graph):,} nodes", "Pass a subgraph.")


def _build_pair_columns(graph: Graph, pairs: np.ndarray, scores: np.ndarray) -> list[pl.Series]:
    source, *source_name = build_node_columns("source", graph, pairs[:, 0])
    target, *target_name = build_node_columns("target", graph, pairs[:, 1])
    return [source, target, pl.Series("score", scores), *source_name, *target_name]


def _build_type_columns(relation: str | None, row_count: int) -> list[pl.Series]:
    return [] if relation is None else [pl.Series("type", [relation] * row_count, pl.String)]

"""`NodePredictor` and `predict`: from a graph, its attributes and some labels to a prediction for every node."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.estimator import Estimator
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.embedding.blend.batch_types import align_node_types
from lacunet.embedding.blend.estimator import Blend
from lacunet.io.graph.label_copies import drop_label_copies, find_labeled_type_rows
from lacunet.io.writers.atomic import PathLike
from lacunet.tasks.node_prediction.base_models import LabeledNodes
from lacunet.tasks.node_prediction.decisions import choose_threshold, find_rarest_class, tabulate_thresholds
from lacunet.tasks.node_prediction.ensemble import Validation, compute_importances, fit_ensemble
from lacunet.tasks.node_prediction.features import GraphFeatures, NodeFeatures, center_vectors
from lacunet.tasks.node_prediction.input_schema import InputSchema
from lacunet.tasks.node_prediction.intervals import fit_intervals
from lacunet.tasks.node_prediction.label_inputs import (
    drop_namesakes,
    drop_number_copies,
    infer_class_dtype,
    resolve_labels,
)
from lacunet.tasks.node_prediction.losses import TargetType
from lacunet.tasks.node_prediction.model_file import StoredPredictor, read_predictor, write_predictor
from lacunet.tasks.node_prediction.operators import GraphOperators
from lacunet.tasks.node_prediction.output import (
    build_class_columns,
    build_number_columns,
    build_probability_columns,
    convert_classes,
)
from lacunet.tasks.node_prediction.scores import MODEL_NAME, score_predictions
from lacunet.tasks.node_prediction.summary import (
    describe_importances,
    describe_rare_class,
    describe_scores,
    describe_training_set,
    is_better_than_constant,
)
from lacunet.tasks.node_prediction.table_features import TableEncoder, TableFeatures
from lacunet.tasks.node_prediction.targets import TargetEncoder
from lacunet.tasks.result import ResultTable, build_node_columns

_MAX_CLASSES = 20
_MIN_SHARED_FRACTION = 0.5
_BYTES_PER_NODE = 3_000
_BYTES_PER_NODE_AND_OUTPUT = 50
_BYTES_PER_ENTRY = 40


class _Predictions(NamedTuple):
    """The probabilities or values of the nodes at `rows`, which are the given ones where `is_known`."""

    rows: np.ndarray
    values: np.ndarray
    is_known: np.ndarray
    diagnostics: list[str]


@dataclass(kw_only=True, eq=False)
class NodePredictor(Estimator):
    """Predicts a class, several labels or a number for each node, by a stacked ensemble that has nothing to tune.

    The base models are linear models on propagated attributes and on Blend's vectors, label propagation, and
    gradient-boosted trees on neighborhood statistics. Their out-of-fold scores are combined with non-negative weights.

    Parameters
    ----------
    target_type : {"classes", "numbers"}, optional
        How to read labels that are numerals. By default, the values and the column's name decide.
    seed : int, default=0
        Fixes the result, at any thread count.
    threads : int, optional
        The number of threads. The default is every usable core.

    Attributes
    ----------
    classes_ : list
        The classes, in the column order of `predict_proba`; empty for numbers.
    schema_ : InputSchema
        The named columns, the feature count, and the edge and type properties that `predict` requires of a graph.
    scores_ : polars.DataFrame
        `model`, `metric`, `score`, `lower` and `upper`: the cross-validated scores, and those of the baselines.
    importances_ : polars.DataFrame
        `input` and `importance`: each input's fraction of the ensemble's scores.
    out_of_fold_ : polars.DataFrame
        The predictions for the held-out labeled nodes, made without their own labels. It is not saved.
    thresholds_ : polars.DataFrame
        The out-of-fold `precision`, `recall` and `f1` of each `class` and `threshold`. It is not saved.

    References
    ----------
    Wolpert (1992). Stacked Generalization.

    Examples
    --------
    >>> import lacunet
    >>> edges = [(u, v) for u in range(12) for v in range(u) if u % 2 == v % 2]
    >>> labels = {node: "odd" if node % 2 else "even" for node in range(10)}
    >>> predictor = lacunet.NodePredictor().fit(lacunet.read_graph(edges), labels)
    >>> grown = lacunet.read_graph([*edges, (12, 0), (12, 2)])
    >>> predictor.predict(grown).filter(id=12)["prediction"].item()
    'even'
    """

    target_type: str | None = None
    seed: int = 0
    threads: int | None = None

    def fit(self, graph: Graph, labels: object = None, *, column: str | None = None) -> Self:
        """Fit and cross-validate the ensemble.

        Parameters
        ----------
        graph : Graph
            The graph, from `read_graph`.
        labels : path, data frame, dict or str, optional
            A table of ids and labels, a mapping from id to label, or the name of a node column. The default is
            `graph.labels`.
        column : str, optional
            The label column, if the table has several.

        Returns
        -------
        self
        """
        self._fit(graph, labels, column, None)
        return self

    def fit_predict(
        self,
        graph: Graph,
        labels: object = None,
        *,
        column: str | None = None,
        threshold: float | None = None,
        max_classes: int = _MAX_CLASSES,
    ) -> ResultTable:
        """Return the result of `fit` followed by `predict`, but compute the features only once.

        Parameters
        ----------
        graph, labels, column
            As for `fit`.
        threshold, max_classes
            As for `predict`.

        Returns
        -------
        ResultTable
        """
        check_integer(Option("max_classes"), max_classes, 0)
        return self._build_table(graph, self._fit(graph, labels, column, threshold), threshold, max_classes)

    def predict(
        self, graph: Graph, labels: object = None, *, threshold: float | None = None, max_classes: int = _MAX_CLASSES
    ) -> ResultTable:
        """Predict the nodes of the fitted graph or of a grown one, without fitting.

        Parameters
        ----------
        graph : Graph
            The whole graph, old nodes included. One that does not fit `schema_` raises `InputError`.
        labels : path, data frame, dict or str, optional
            Later labels, which extend and override the fitted ones as evidence, such as `graph.labels`.
        threshold : float, optional
            The probability from which the rarer of two classes is predicted, or each of several labels.
        max_classes : int, default=20
            The number of classes, most frequent first, that get a probability column.

        Returns
        -------
        ResultTable
            As for `lacunet.predict`.
        """
        check_integer(Option("max_classes"), max_classes, 0)
        _check_threshold(threshold, self._get_stored().target)
        return self._build_table(graph, self._apply(graph, labels), threshold, max_classes)

    def predict_proba(self, graph: Graph, labels: object = None) -> np.ndarray:
        """Return the probability of every class.

        Parameters
        ----------
        graph, labels
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_nodes, n_classes)
            In the order of `graph.ids` and `classes_`. A labeled node has 0 and 1, and one of an unlabeled type NaN.
        """
        if not self.classes_:
            raise InputError("This NodePredictor was fitted on numbers, so it has no probabilities. Call predict.")
        predictions = self._apply(graph, labels)
        probabilities = np.full((len(graph), len(self.classes_)), np.nan)
        probabilities[predictions.rows] = predictions.values
        return probabilities

    def save(self, path: PathLike) -> None:
        """Write the fitted model for `load_model`. It contains the ids, the vectors and the labels of the nodes.

        Parameters
        ----------
        path : str or Path
            The .npz file to write.
        """
        write_predictor(self._get_stored(), path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote.

        Parameters
        ----------
        path : str or Path
            The model file. A corrupt file, or one of a newer format version, raises `InputError`.

        Returns
        -------
        NodePredictor
        """
        stored = read_predictor(path)
        predictor = cls(seed=stored.blend.seed)
        predictor._stored = stored
        return predictor

    @property
    def classes_(self) -> list[object]:
        stored = self._get_stored()
        return convert_classes(stored.target.classes, stored.class_dtype).to_list()

    @property
    def schema_(self) -> InputSchema:
        return self._get_stored().schema

    @property
    def scores_(self) -> pl.DataFrame:
        return self._get_stored().scores

    @property
    def importances_(self) -> pl.DataFrame:
        importances = list(self._get_stored().importances.items())
        return pl.DataFrame(importances, {"input": pl.String, "importance": pl.Float64}, orient="row")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stored")

    def _get_stored(self) -> StoredPredictor:
        self._check_is_fitted()
        return self._stored

    def _fit(
        self, graph: Graph, labels: object, column: str | None, threshold: float | None, blend: Blend | None = None
    ) -> _Predictions:
        check_is_graph(graph)
        check_integer("seed", self.seed, 0)
        if self.target_type not in (None, "classes", "numbers"):
            raise InputError(f"target_type is {self.target_type!r}, but must be 'classes', 'numbers' or None.")
        diagnostics: list[str] = []
        aligned = resolve_labels(graph, labels, column, diagnostics)
        target = TargetEncoder.fit(aligned, graph, self.target_type, diagnostics)
        class_dtype = infer_class_dtype(graph, labels, target.name)
        _check_threshold(threshold, target)
        _check_memory(graph, target)
        rows, values = target.parse_labels(aligned)
        labeled = LabeledNodes(rows, target.standardize(values), target.target_type)
        candidates = find_labeled_type_rows(graph, rows)

        original_graph = graph
        note_count = len(graph.notes)
        graph = drop_namesakes(graph, target.name)
        if target.target_type is TargetType.NUMBERS:
            graph = drop_number_copies(graph, rows, values[:, 0], candidates)
        elif aligned is not graph.labels:  # the reader has checked its own labels
            graph = drop_label_copies(graph, aligned)
        diagnostics += graph.notes[note_count:]

        with limit_threads(self.threads), track_stage("Fitting the predictor"):
            if blend is None or graph is not original_graph:
                blend = Blend(seed=self.seed).fit(graph)
            vector_mean = blend.embedding_.vectors[candidates].mean(axis=0, dtype=np.float64).astype(np.float32)
            table_encoder, table = _fit_table(blend, graph)
            features = _build_features(blend, graph, blend.embedding_.vectors, vector_mean, table)
            ensemble, validation = fit_ensemble(features, labeled, candidates, self.seed)
            scores = ensemble.score(features, labeled, candidates)
            ensemble = ensemble.correct_label_shift(scores, labeled)
            held_out = values[validation.indices]
            out_of_fold = target.restore(validation.predictions)
            baselines = {name: target.restore(baseline) for name, baseline in validation.baselines.items()}
            self._stored: StoredPredictor = StoredPredictor(
                blend=blend,
                schema=InputSchema.from_graph(graph, blend.encoder_, rows),
                target=target,
                class_dtype=class_dtype,
                vector_mean=vector_mean,
                table_encoder=table_encoder,
                ensemble=ensemble,
                labeled_rows=rows,
                labeled_values=values,
                intervals=None if target.classes else fit_intervals(out_of_fold[:, 0], held_out[:, 0]),
                threshold=choose_threshold(held_out, out_of_fold, target.target_type),
                scores=score_predictions(
                    held_out, {MODEL_NAME: out_of_fold} | baselines, target.target_type, self.seed
                ),
                importances=compute_importances(ensemble, validation, features, labeled),
            )
        predictions = self._collect_predictions(graph, features, scores, rows, values, diagnostics)
        diagnostics += self._record_validation(graph, validation)
        return predictions

    def _record_validation(self, graph: Graph, validation: Validation) -> list[Diagnostic]:
        """Set `out_of_fold_` and `thresholds_`, and return the description of the fit."""
        stored = self._stored
        target = stored.target
        rows = stored.labeled_rows[validation.indices]
        held_out = stored.labeled_values[validation.indices]
        predictions = target.restore(validation.predictions)
        names = [f"probability_{name}" for name in target.classes] or ["prediction"]
        self.out_of_fold_ = pl.DataFrame(
            [*build_node_columns("id", graph, rows), *map(pl.Series, names, predictions.T, strict=True)]
        )
        class_count = len(target.classes)
        self.thresholds_ = tabulate_thresholds(target.classes, held_out[:, :class_count], predictions[:, :class_count])
        diagnostics = describe_scores(stored.scores, validation)
        if is_better_than_constant(stored.scores):
            diagnostics += describe_rare_class(target, held_out, predictions, self.thresholds_)
            diagnostics += describe_importances(stored.importances)
        return diagnostics

    def _apply(self, graph: Graph, labels: object) -> _Predictions:
        check_is_graph(graph)
        stored = self._get_stored()
        blend = stored.blend
        diagnostics: list[str] = []
        graph = stored.schema.conform(graph, blend.schema_, stored.target.name, diagnostics)
        rows, values = self._align_labels(graph, labels, diagnostics)
        _check_memory(graph, stored.target)
        labeled = LabeledNodes(rows, stored.target.standardize(values), stored.target.target_type)
        with limit_threads(self.threads), track_stage("Predicting"):
            table = None
            if stored.table_encoder is not None:
                table = stored.table_encoder.transform(graph, blend.encoder_.transform(graph))
            features = _build_features(blend, graph, blend.transform(graph).vectors, stored.vector_mean, table)
            scores = stored.ensemble.score(features, labeled, stored.schema.find_candidates(graph))
        return self._collect_predictions(graph, features, scores, rows, values, diagnostics)

    def _align_labels(self, graph: Graph, labels: object, diagnostics: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted rows and the values of the fitted labels in `graph`, updated by any later labels."""
        stored = self._stored
        embedding = stored.blend.embedding_
        rows = align_node_types(graph, embedding, stored.blend.learned_).find(
            embedding.ids[stored.labeled_rows], by_name=False
        )
        is_present = rows >= 0
        if is_present.mean() < _MIN_SHARED_FRACTION:
            raise InputError(
                f"This graph has {is_present.sum():,} of the model's {len(rows):,} labeled nodes, and predictions "
                "depend on them. Give the whole grown graph with the same ids, or fit a new model."
            )
        if not is_present.all():
            count = format_count(int((~is_present).sum()), "labeled node")
            diagnostics.append(Diagnostic("absent_labels", "This graph lacks {count} of the model.", count=count))
        rows = rows[is_present]
        values = stored.labeled_values[is_present]
        if labels is None and graph.labels is not None and graph.labels.count() > graph.labels.gather(rows).count():
            template = "The graph has labels that the model lacks. To use them as evidence, pass labels=graph.labels."
            diagnostics.append(Diagnostic("unused_labels", template))
        if labels is not None:
            later_rows, later_values = stored.target.parse_labels(resolve_labels(graph, labels, None, diagnostics))
            rows = np.concatenate([later_rows, rows])
            values = np.concatenate([later_values, values])
        rows, first_indices = np.unique(rows, return_index=True)
        return rows, values[first_indices]

    def _collect_predictions(
        self,
        graph: Graph,
        features: NodeFeatures,
        scores: np.ndarray,
        labeled_rows: np.ndarray,
        labeled_values: np.ndarray,
        diagnostics: list[str],
    ) -> _Predictions:
        stored = self._stored
        rows = stored.schema.find_candidates(graph)
        values = stored.target.restore(stored.ensemble.convert_scores(scores, stored.target.target_type))
        is_known = np.isin(rows, labeled_rows)
        if is_known.sum() < len(labeled_rows):
            types = format_list(stored.schema.predicted_types)
            raise InputError(
                f"The model predicts the node types {types}, but other nodes have labels. Fit a new model."
            )
        values[is_known] = labeled_values
        diagnostics.append(
            Diagnostic(
                "predicted_nodes",
                "Predicted {count}{types} from {training_set}.",
                count=format_count(int((~is_known).sum()), "node"),
                types=f" ({format_list(stored.schema.predicted_types)})" if stored.schema.predicted_types else "",
                training_set=describe_training_set(stored.target, len(labeled_rows)),
            )
        )
        if blank_count := int((~features.graph.vectors.any(axis=1)[rows] & ~is_known).sum()):
            template = "There is no evidence for {count} without links or attributes, so the prediction is a base rate."
            diagnostics.append(Diagnostic("no_evidence", template, count=format_count(blank_count, "node")))
        if graph.records is not None and graph.records.times is not None:
            diagnostics.append(Diagnostic("unused_inputs", "predict does not use the edges' times."))
        return _Predictions(rows, values, is_known, diagnostics)

    def _build_table(
        self, graph: Graph, predictions: _Predictions, threshold: float | None, max_classes: int
    ) -> ResultTable:
        stored = self._stored
        rows, values, is_known, diagnostics = predictions
        columns = build_node_columns("id", graph, rows)
        if stored.intervals is not None:
            is_nonnegative = bool(values[is_known].min() >= 0)
            columns += build_number_columns(values[:, 0], is_known, stored.intervals, is_nonnegative)
        else:
            rare_class = find_rarest_class(stored.labeled_values)
            columns += build_class_columns(
                stored.target, stored.class_dtype, values, is_known, threshold or stored.threshold, rare_class
            )
            counts = stored.labeled_values.sum(axis=0)
            columns += build_probability_columns(stored.target.classes, values, counts, max_classes, diagnostics)
        return ResultTable.from_columns(columns, diagnostics, stored.scores)


def predict(
    graph: Graph,
    labels: object = None,
    *,
    column: str | None = None,
    target_type: str | None = None,
    threshold: float | None = None,
    max_classes: int = _MAX_CLASSES,
    seed: int = 0,
    threads: int | None = None,
) -> ResultTable:
    """Predict a class, several labels or a number for each node, from the graph, its attributes and some labels.

    Parameters
    ----------
    graph : Graph
        The graph, from `read_graph`. With node types, only the types that have labels are predicted.
    labels : path, data frame, dict or str, optional
        A table of ids and labels, a mapping from id to label, or the name of a node column. The default is
        `graph.labels`. Attributes that copy the labels are excluded.
    column : str, optional
        The label column, if the table has several.
    target_type : {"classes", "numbers"}, optional
        How to read labels that are numerals. By default, the values and the column's name decide.
    threshold : float, optional
        The probability from which the rarer of two classes is predicted, or each of several labels.
    max_classes : int, default=20
        The number of classes, most frequent first, that get a probability column.
    seed : int, default=0
        Fixes the result, at any thread count.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    ResultTable
        The columns `id`, `prediction` and `known`; for classes `confidence` and `probability_<class>`, and for numbers
        the 90% interval `lower` and `upper`. Given labels are unchanged. `scores` holds the cross-validated scores.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([(u, v) for u in range(12) for v in range(u) if u % 2 == v % 2])
    >>> result = lacunet.predict(graph, {node: "odd" if node % 2 else "even" for node in range(10)})
    >>> result.filter(known=False).select("id", "prediction").rows()
    [(10, 'even'), (11, 'odd')]
    """
    predictor = NodePredictor(target_type=target_type, seed=seed, threads=threads)
    return predictor.fit_predict(graph, labels, column=column, threshold=threshold, max_classes=max_classes)


def predict_with_blend(graph: Graph, blend: Blend | None, seed: int) -> ResultTable:
    """Return the result of `predict`. A `blend` fitted on `graph` is reused unless an attribute copies labels."""
    predictor = NodePredictor(seed=seed)
    return predictor._build_table(graph, predictor._fit(graph, None, None, None, blend), None, _MAX_CLASSES)


def _fit_table(blend: Blend, graph: Graph) -> tuple[TableEncoder | None, TableFeatures | None]:
    if not blend.encoder_.source_names:
        return None, None
    attributes = blend.encoder_.transform(graph)
    encoder = TableEncoder.fit(blend.encoder_, graph, attributes, blend.seed)
    return encoder, encoder.transform(graph, attributes)


def _build_features(
    blend: Blend, graph: Graph, vectors: np.ndarray, vector_mean: np.ndarray, table: TableFeatures | None
) -> NodeFeatures:
    operators = GraphOperators.from_graph(graph, blend.compute_transitions(graph) if blend.learned_.relations else None)
    node_types = None if graph.node_types is None else graph.node_type_codes
    return NodeFeatures(GraphFeatures(operators, center_vectors(vectors, vector_mean), node_types), table)


def _check_threshold(threshold: float | None, target: TargetEncoder) -> None:
    if threshold is None:
        return
    option = Option("threshold")
    if not isinstance(threshold, Real) or not 0 < threshold <= 1:
        template = "{option} is {value!r}, but must be a probability above 0."
        raise InputError(Diagnostic("invalid_threshold", template, option=option, value=threshold))
    if target.target_type is not TargetType.LABELS and len(target.classes) != 2:
        template = "{option} needs two classes or several labels a node, but the labels are {labels}. Omit it."
        labels = f"{len(target.classes):,} exclusive classes" if target.classes else "numbers"
        raise InputError(Diagnostic("invalid_threshold", template, option=option, labels=labels))


def _check_memory(graph: Graph, target: TargetEncoder) -> None:
    node_bytes = _BYTES_PER_NODE + _BYTES_PER_NODE_AND_OUTPUT * target.output_count
    job = f"Predicting {format_count(target.output_count, 'output')} for {format_count(len(graph), 'node')}"
    require_memory(
        node_bytes * len(graph) + _BYTES_PER_ENTRY * graph.adjacency.nnz,
        job,
        "Merge rare classes, or use `embed` and `classify`.",
    )

"""The computations behind a report: one embedding, its held-out scores, and the result of each task."""

from dataclasses import dataclass

import numpy as np

from lacunet.core.diagnostics import Diagnostic, join_messages
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.blend.estimator import Blend
from lacunet.embedding.blend.summary import RelationSummary
from lacunet.embedding.registry import make_method
from lacunet.evaluation.held_out import (
    BaselineComparison,
    compare_classification,
    compare_link_prediction,
    compare_predictions,
    hold_out_test_edges,
)
from lacunet.io.graph.label_copies import drop_label_copies, find_labeled_type_rows
from lacunet.io.graph.node_sets import read_node_sets
from lacunet.tasks.clustering.cluster import cluster
from lacunet.tasks.denoising.denoise import denoise
from lacunet.tasks.link_prediction.links import links
from lacunet.tasks.module_detection.modules import modules
from lacunet.tasks.node_prediction.classification import build_labeled_data
from lacunet.tasks.node_prediction.predictor import predict_with_blend
from lacunet.tasks.ranking.rank import rank_sets
from lacunet.tasks.result import ResultTable

_N_PROPOSALS = 12
_N_CANDIDATES = 100
# Beyond either limit, the tasks that no argument asks for would dominate the run time.
_MAX_OPTIONAL_TASK_NODES = 50_000
_MAX_OPTIONAL_TASK_EDGES = 500_000
_HELD_OUT_FRACTION = 0.1
_MIN_HELD_OUT_EDGES = 10
_MAX_HELD_OUT_EDGES = 10_000
_MAX_REUSE_FRACTION = 0.005  # with at most this fraction of the edges held out, the map reuses the training embedding


@dataclass(frozen=True, repr=False)
class ReportData:
    """The results that a report shows.

    Attributes
    ----------
    embedding : Embedding
        The vectors on the map.
    link_test : BaselineComparison or None
        Scores on held-out edges, unless there are too few edges.
    label_test : BaselineComparison or None
        Scores on held-out labels, unless there are too few labels.
    clusters : ResultTable
        The result of `cluster`.
    proposals : ResultTable
        The result of `links`.
    predictions : ResultTable or None
        The result of `predict`, if some nodes have labels and others lack them.
    candidates : ResultTable or None
        The result of `rank`, if there are positives.
    modules : ResultTable or None
        The result of `modules`.
    denoised : ResultTable or None
        The result of `denoise`, if the edges are uncertain.
    relations : dict of str to RelationSummary
        The weight that Blend learned for each relation, if there are several.
    notes : tuple of str
        What could not be measured, and why.
    """

    embedding: Embedding
    link_test: BaselineComparison | None
    label_test: BaselineComparison | None
    clusters: ResultTable
    proposals: ResultTable
    predictions: ResultTable | None
    candidates: ResultTable | None
    modules: ResultTable | None
    denoised: ResultTable | None
    relations: dict[str, RelationSummary]
    notes: tuple[str, ...]

    def format_test_results(self) -> list[str]:
        """Return one line for each held-out test."""
        tests = {"links": self.link_test, "labels": self.label_test}
        return [f"Held-out {target}: {test.format_result()}." for target, test in tests.items() if test is not None]

    def summary(self) -> str:
        """Return the main metrics as text."""
        return join_messages(
            [self.embedding.summary(), *self.format_test_results(), self.clusters.notes[0], *self.notes]
        )

    def __repr__(self) -> str:
        return str(self.summary())


def compute_report_data(
    graph: Graph, method: EmbeddingMethod, seed: int, positives: object = None, annotations: object = None
) -> ReportData:
    """Run every task that applies to `graph`. The map, `predict` and `rank` share one fit of Blend."""
    note_count = len(graph.notes)
    graph = drop_label_copies(graph, graph.labels)  # the labels may have been attached after reading
    diagnostics = list(graph.notes[note_count:])
    is_large = len(graph) > _MAX_OPTIONAL_TASK_NODES or graph.n_edges > _MAX_OPTIONAL_TASK_EDGES
    is_uncertain = graph.probabilities is not None and bool((graph.probabilities.data < 1).any())
    has_unlabeled_nodes = _has_unlabeled_nodes(graph)
    if is_large:
        diagnostics += _describe_skipped_tasks(annotations is None, has_unlabeled_nodes, is_uncertain)

    # The tasks without vectors come first: their input errors are raised early, and peak memory is lower.
    set_diagnostics: list[str] = []
    sets = None if positives is None else read_node_sets(positives, graph, "positive", set_diagnostics)
    module_table = None if is_large and annotations is None else modules(graph, annotations)
    proposals = links(graph, top=_N_PROPOSALS, seed=seed)
    denoised = denoise(graph, seed=seed) if is_uncertain and not is_large else None

    fitted, link_test = _embed_and_score_links(graph, method, seed, diagnostics)
    embedding = fitted.embedding_
    if not embedding.vectors.any():
        raise InputError(f"{method.name} found neither links nor attributes that vary, so there is nothing to report.")
    blend = fitted if isinstance(fitted, Blend) else None
    should_predict = has_unlabeled_nodes and not is_large
    predictions, label_test = _predict_and_score_labels(graph, embedding, blend, should_predict, seed, diagnostics)
    candidates = None
    if sets is not None:
        vectors = None if blend is None else embedding.vectors
        candidates = rank_sets(graph, sets, set_diagnostics, top=_N_CANDIDATES, seed=seed, vectors=vectors)
    return ReportData(
        embedding=embedding,
        link_test=link_test,
        label_test=label_test,
        clusters=cluster(embedding, seed=seed),
        proposals=proposals,
        predictions=predictions,
        candidates=candidates,
        modules=module_table,
        denoised=denoised,
        relations=blend.learned_.relations if blend is not None and len(blend.learned_.relations) > 1 else {},
        notes=tuple(diagnostics),
    )


def _has_unlabeled_nodes(graph: Graph) -> bool:
    """Return whether a node lacks a label while another of its type has one."""
    if graph.labels is None:
        return False
    labeled_rows = np.flatnonzero(graph.labels.is_not_null().to_numpy())
    return 0 < len(labeled_rows) < len(find_labeled_type_rows(graph, labeled_rows))


def _describe_skipped_tasks(skips_modules: bool, skips_predictions: bool, skips_denoising: bool) -> list[str]:
    is_skipped = {"modules": skips_modules, "predictions": skips_predictions, "denoised links": skips_denoising}
    if not any(is_skipped.values()):
        return []
    template = "To save time above {max_nodes:,} nodes or {max_edges:,} links, the report leaves out: {tasks}."
    tasks = ", ".join(name for name, skipped in is_skipped.items() if skipped)
    return [
        Diagnostic(
            "tasks_skipped",
            template,
            max_nodes=_MAX_OPTIONAL_TASK_NODES,
            max_edges=_MAX_OPTIONAL_TASK_EDGES,
            tasks=tasks,
        )
    ]


def _predict_and_score_labels(
    graph: Graph, embedding: Embedding, blend: Blend | None, should_predict: bool, seed: int, diagnostics: list[str]
) -> tuple[ResultTable | None, BaselineComparison | None]:
    """Score `predict` if it used the report's vectors, and otherwise a classifier on those vectors."""
    if graph.labels is None:
        return None, None
    predictions = None
    try:
        if should_predict:
            predictions = predict_with_blend(graph, blend, seed)
            if blend is not None:
                return predictions, compare_predictions(predictions.scores)
        return predictions, compare_classification(graph, build_labeled_data(embedding, graph.labels), seed)
    except InputError as error:
        diagnostics.append(
            Diagnostic("labels_not_tested", "The labels were not tested. {reason}", reason=error.args[0])
        )
        return predictions, None


def _embed_and_score_links(
    graph: Graph, method: EmbeddingMethod, seed: int, diagnostics: list[str]
) -> tuple[EmbeddingMethod, BaselineComparison | None]:
    split, is_temporal = hold_out_test_edges(graph, _HELD_OUT_FRACTION, seed, _MIN_HELD_OUT_EDGES, _MAX_HELD_OUT_EDGES)
    if min(len(split.positives), len(split.negatives)) < _MIN_HELD_OUT_EDGES:
        template = "There are too few links, or too few unlinked pairs, to hold some out for a test."
        diagnostics.append(Diagnostic("links_not_tested", template))
        return make_method(method).fit(graph), None
    fitted = make_method(method).fit(split.train)
    comparison = compare_link_prediction(split, fitted.embedding_.vectors, is_temporal)
    if is_temporal or len(split.positives) > _MAX_REUSE_FRACTION * graph.n_edges:
        del fitted  # lowers peak memory
        return make_method(method).fit(graph), comparison
    template = "To save a second embedding, the map and the clusters also leave out the {links}."
    diagnostics.append(
        Diagnostic("embedding_reused", template, links=format_count(len(split.positives), "held-out link"))
    )
    return fitted, comparison

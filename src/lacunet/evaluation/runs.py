"""One run: split, perturb, embed and score. A run is self-contained, so any process can execute it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import get_code
from lacunet.core.edges import remove_edges
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads
from lacunet.core.rows import replace_data
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.registry import make_method
from lacunet.evaluation.external_vectors import align_vectors
from lacunet.evaluation.link_protocol import LinkProtocol
from lacunet.evaluation.methods import Baseline, MethodSpec, UserScorer
from lacunet.evaluation.predictors import VectorPredictor
from lacunet.evaluation.profiling import measure_resources
from lacunet.evaluation.scores import Score, Scorer
from lacunet.model_selection.perturbation import Perturbation


@dataclass(frozen=True)
class Experiment:
    """What all runs of an evaluation have in common.

    Attributes:
        protocol: The graph, without its labels, and how its edges are split.
        classes: A node × class indicator matrix.
        groups: A node × complex indicator matrix, or else `classes`.
        train_fractions: The fractions of the labeled nodes that classifiers are trained on.
        node_split: Fixed training and test rows, or None.
        k: The number of neighbors for kNN classification and search, and the K of the ranking scores.
    """

    protocol: LinkProtocol
    classes: csr_array
    groups: csr_array
    train_fractions: tuple[float, ...]
    node_split: tuple[np.ndarray, np.ndarray] | None
    k: int

    def create_split(self, run: Run) -> tuple[Graph, Scorer]:
        """Return the training graph and the scorer of `run`. Neither depends on its method."""
        graph, positives, negatives = self.protocol.create_split(run.seed)
        graph = run.perturbation.transform(graph, run.seed)
        if run.perturbation.obfuscation:  # a false edge may coincide with a test pair
            graph = remove_edges(graph, np.r_[positives, negatives])
        scorer = Scorer(
            positives=positives,
            negatives=negatives,
            ranking=self.protocol.create_ranking(positives, run.seed) if "ranking" in run.tasks else None,
            directed=graph.directed,
            classes=self.classes,
            groups=self.groups,
            train_fractions=self.train_fractions,
            node_split=self.node_split,
            k=self.k,
            seed=run.seed,
        )
        return graph, scorer


@dataclass(frozen=True)
class Run:
    """One method at one perturbation and seed."""

    method: MethodSpec
    perturbation: Perturbation
    seed: int
    tasks: tuple[str, ...]


class RunResult(NamedTuple):
    """The scores of a run, or its error message. External vectors have no time or memory."""

    scores: list[Score]
    seconds: float | None = None
    peak_mb: float | None = None
    diagnostics: tuple[str, ...] = ()
    error: str | None = None


def execute_run(experiment: Experiment, run: Run, threads: int | None) -> RunResult:
    """Execute `run`. An `InputError` is returned as the result's `error`, so that the other runs continue."""
    with limit_threads(threads):
        try:
            return _fit_and_score(experiment, run)
        except InputError as error:
            return RunResult([], error=error.args[0])


def _fit_and_score(experiment: Experiment, run: Run) -> RunResult:
    estimator = run.method.estimator
    graph, scorer = experiment.create_split(run)
    if isinstance(estimator, np.ndarray):
        return RunResult(scorer.score_vectors(VectorPredictor(estimator, run.seed), run.tasks))
    graph = convert_probabilities(graph, run.method.probabilities)
    if isinstance(estimator, Baseline | UserScorer):
        with measure_resources() as usage:
            scores = scorer.score_baseline(estimator, graph, run.tasks)
        return RunResult(scores, usage.seconds, usage.peak_mb)
    diagnostics: tuple[str, ...] = ()
    with measure_resources() as usage:
        if isinstance(estimator, EmbeddingMethod):
            embedding = make_method(estimator, seed=run.seed, threads=None).fit_transform(graph)
            vectors = embedding.vectors
            diagnostics = tuple(note for note in embedding.notes if get_code(note) == "unused_inputs")
        else:
            vectors = align_vectors(graph, estimator(graph, run.seed), run.method.name)
    scores = scorer.score_vectors(VectorPredictor(vectors, run.seed), run.tasks)
    return RunResult(scores, usage.seconds, usage.peak_mb, diagnostics)


def convert_probabilities(graph: Graph, mode: str | float) -> Graph:
    """Apply `mode` ("exact", "weights", "ignore" or a threshold) to the edge probabilities."""
    probabilities = graph.probabilities
    if probabilities is None or mode == "exact":
        return graph
    if (records := graph.records) is not None and records.probabilities is not None:
        if not isinstance(mode, str):
            records = records.select(records.probabilities >= mode)
        elif mode == "weights":
            weights = records.probabilities if records.weights is None else records.weights * records.probabilities
            records = replace(records, weights=weights)
        records = replace(records, probabilities=None)
        adjacency, _ = records.merge(len(graph), graph.directed)
        return replace(graph, adjacency=adjacency, probabilities=None, records=records)
    if mode == "weights":
        graph = replace(graph, adjacency=replace_data(graph.adjacency, graph.adjacency.data * probabilities.data))
    elif mode != "ignore":
        graph = graph.select_edges(probabilities.data >= mode)
    return replace(graph, probabilities=None)

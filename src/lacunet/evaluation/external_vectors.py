"""Vectors that another tool computed: reading, alignment to the graph, and label-leakage checks."""

import os
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.evaluation.methods import MethodSpec
from lacunet.evaluation.names import GROUP_TASKS, LABEL_TASKS, LINK_TASKS
from lacunet.evaluation.plan import convert_to_list
from lacunet.io.vectors.reader import read_vectors
from lacunet.io.writers.atomic import PathLike
from lacunet.tasks.inputs import select_unit_vectors
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix
from lacunet.tasks.node_prediction.leakage import (
    LABEL_SHIFT_MESSAGE,
    check_source_columns,
    has_label_shift,
    has_unchecked_attributes,
)

type VectorSource = PathLike | Embedding | np.ndarray
type VectorSources = VectorSource | Iterable[VectorSource] | Mapping[str, VectorSource]


def load_external_vectors(
    sources: VectorSources | None, graph: Graph, labels: pl.Series | None, score_links: bool
) -> tuple[list[MethodSpec], list[Diagnostic]]:
    """Return a `MethodSpec` for each source, and diagnostics.

    `score_links` states that the vectors were computed without the held-out edges.
    """
    tasks = LABEL_TASKS | GROUP_TASKS
    if score_links:
        tasks |= LINK_TASKS
    specs = []
    diagnostics = []
    for name, source in _name_sources(sources).items():
        loaded = read_vectors(source) if isinstance(source, str | os.PathLike) else source
        vectors = align_vectors(graph, loaded, name)
        if labels is not None and isinstance(loaded, Embedding):
            _check_label_leakage(loaded, labels.gather(pl.Series(graph.find(loaded.ids)).replace(-1, None)), name)
        if n_missing := int(np.count_nonzero(~vectors.any(axis=1))):
            nodes = format_count(n_missing, "node")
            diagnostics.append(
                Diagnostic("missing_vectors", "{name} has no vector for {nodes}.", name=name, nodes=nodes)
            )
        specs.append(MethodSpec(str(name), vectors, tasks))
    if specs and not score_links:
        template = "Given vectors get no link scores, since they may have been trained on every link. See {option}."
        diagnostics.append(Diagnostic("no_link_scores", template, option=Option("hidden_links")))
    return specs, diagnostics


def align_vectors(graph: Graph, source: Embedding | np.ndarray, name: str) -> np.ndarray:
    """Return the vectors of `source` in the graph's node order. A node that it lacks gets a zero vector."""
    if isinstance(source, Embedding):
        rows = source.find(graph.ids)
        if (rows < 0).all():
            examples = f"{source.ids[:3].tolist()} and {graph.ids[:3].tolist()}"
            raise InputError(f"{name} shares no id with the graph: {examples}.")
        source = np.where(rows[:, None] >= 0, source.vectors[rows], 0)
    vectors = np.asarray(source)
    if vectors.ndim != 2 or len(vectors) != len(graph) or not vectors.shape[1] or vectors.dtype.kind not in "fiub":
        raise InputError(f"{name} must give an Embedding or numbers in {len(graph):,} rows, not shape {vectors.shape}.")
    if not np.isfinite(vectors).all():
        raise InputError(f"{name} has a vector that is not finite.")
    return vectors.astype(np.float32)


def _name_sources(sources: VectorSources | None) -> Mapping[str, VectorSource]:
    if isinstance(sources, Mapping):
        return sources
    listed = [sources] if isinstance(sources, Embedding | np.ndarray) else convert_to_list(sources)
    return {
        str(source) if isinstance(source, str | os.PathLike) else f"vectors {number}": source
        for number, source in enumerate(listed, 1)
    }


def _check_label_leakage(embedding: Embedding, labels: pl.Series, name: str) -> None:
    """Raise `InputError` if `embedding` was computed from `labels`, which are aligned to its rows."""
    check_source_columns(embedding, labels, f"The vectors in {name}")
    if has_unchecked_attributes(embedding):
        rows, vectors = select_unit_vectors(embedding)
        classes = build_indicator_matrix(labels)[1][rows]
        is_labeled = np.diff(classes.indptr) > 0
        if has_label_shift(vectors[is_labeled], classes[is_labeled], vectors[~is_labeled]):
            template = "{name}: {reason} Embed again without that attribute, or label every class."
            raise InputError(Diagnostic("label_shift", template, name=name, reason=LABEL_SHIFT_MESSAGE))

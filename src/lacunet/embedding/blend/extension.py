"""Which vectors of a later batch a model keeps, which it computes, and how the batch is merged into the model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.embedding import Embedding, compute_evidence
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.rows import scale_rows
from lacunet.embedding.blend.batch_types import build_weighted_relations
from lacunet.embedding.blend.inference import Targets
from lacunet.embedding.blend.model_file import StoredModel
from lacunet.preprocessing.attribute_encoder import EncodedAttributes
from lacunet.propagation.partitioned_graph import PartitionedGraph
from lacunet.propagation.transitions import Transitions


class Batch(NamedTuple):
    """The result for each node of a later graph. `degrees` is defined as in `StoredModel`."""

    vectors: np.ndarray
    evidence: np.ndarray
    degrees: np.ndarray
    summary: Diagnostic


def embed_batch(model: StoredModel, graph: Graph, attributes: EncodedAttributes, seed: int) -> Batch:
    """Compute the vectors of new nodes and of nodes with their first edges or first attributes; copy the others."""
    model_rows = model.embedding.find(graph.ids, by_name=False)
    is_in_model = model_rows >= 0
    old_evidence = np.where(is_in_model, model.embedding.evidence[model_rows], "nothing")
    had_vector = old_evidence != "nothing"
    old_degrees = np.where(is_in_model, model.degrees[model_rows], 0)
    vectors = model.embedding.vectors[model_rows]
    vectors[~is_in_model] = 0

    had_attributes = np.isin(old_evidence, ("attributes", "both"))
    has_attributes = had_attributes | attributes.has_attributes
    has_links = np.isin(old_evidence, ("links", "both")) | (graph.degrees > 0)
    degrees = _count_anchored_edges(graph, has_attributes | (old_degrees > 0))
    has_first_edges = (degrees > 0) & (old_degrees == 0)
    is_computed = ~had_vector | has_first_edges | (has_attributes & ~had_attributes)
    rows = np.flatnonzero(is_computed)

    # The batch may lack the edges or the attributes behind an old vector, so that vector substitutes for them.
    priors = scale_rows(vectors[rows], np.sqrt(old_degrees[rows] / (1 + degrees[rows])))
    projected_attributes = model.inductive_model.project_attributes(attributes, rows)
    lacks_row = had_attributes[rows] & ~attributes.has_attributes[rows]
    if lacks_row.any():
        projected_attributes[lacks_row] = model.inductive_model.predict_attributes(
            vectors[rows[lacks_row]], model.embedding.vectors
        )

    vectors[rows] = 0
    targets = Targets(rows, graph.ids[rows], np.where(had_vector, model_rows, -1)[rows], projected_attributes, priors)
    partitioned = PartitionedGraph.from_graph(graph, attributes, build_weighted_relations(graph, model.summary))
    transitions = Transitions.from_graph(partitioned, model.summary.probability_scale)
    model.inductive_model.infer_vectors(transitions, targets, model.embedding.vectors, vectors, seed)
    degrees = np.where(is_computed, np.maximum(old_degrees, degrees), old_degrees)
    summary = _describe_batch(is_computed, had_vector)
    return Batch(vectors, compute_evidence(has_links, has_attributes), degrees, summary)


def merge_batch(model: StoredModel, embedding: Embedding, degrees: np.ndarray) -> tuple[Embedding, np.ndarray]:
    """Return the model's embedding and degrees with a batch's. New nodes are appended, so landmark rows stay valid."""
    old = model.embedding
    rows = old.find(embedding.ids, by_name=False)
    is_new = rows < 0

    def merge_rows(old_values: np.ndarray, batch_values: np.ndarray) -> np.ndarray:
        merged = np.concatenate([old_values, batch_values[is_new]])
        merged[rows[~is_new]] = batch_values[~is_new]
        return merged

    def merge_text(
        old_values: np.ndarray | None, batch_values: np.ndarray | None, blank: str | None
    ) -> np.ndarray | None:
        """Merge optional arrays of text. A node keeps its old value if the batch has none."""
        if old_values is None and batch_values is None:
            return None
        old_values = np.full(len(old), blank, object) if old_values is None else old_values
        batch_values = np.full(len(embedding), blank, object) if batch_values is None else batch_values
        return merge_rows(old_values, np.where(is_new | batch_values.astype(bool), batch_values, old_values[rows]))

    aliases = merge_text(old.aliases, embedding.aliases, None)
    if aliases is not None:
        aliases = np.fromiter((value or () for value in aliases), object)
    extended = replace(
        old,
        ids=np.concatenate([old.ids, embedding.ids[is_new]]),
        vectors=merge_rows(old.vectors, embedding.vectors),
        evidence=merge_rows(old.evidence, embedding.evidence),
        names=merge_text(old.names, embedding.names, None),
        node_types=merge_text(old.node_types, embedding.node_types, ""),
        aliases=aliases,
    )
    return extended, merge_rows(model.degrees, degrees)


def _count_anchored_edges(graph: Graph, is_anchor: np.ndarray) -> np.ndarray:
    """Return each node's degree, or 0 in a component without an anchor: there, vectors are only noise."""
    _, components = connected_components(graph.adjacency, directed=False)
    return np.where(np.isin(components, components[is_anchor]), graph.degrees, 0)


def _describe_batch(is_computed: np.ndarray, had_vector: np.ndarray) -> Diagnostic:
    recomputed_count = int((is_computed & had_vector).sum())
    template = "Kept {kept} and embedded {added}."
    if recomputed_count:
        template += " Recomputed {recomputed} from first links or first attributes."
    return Diagnostic(
        "batch_embedded",
        template,
        kept=format_count(int((~is_computed).sum()), "vector"),
        added=format_count(int((~had_vector).sum()), "new node"),
        recomputed=format_count(recomputed_count, "vector"),
    )

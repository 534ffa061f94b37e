"""The three queries of a link model: scoring given pairs, proposing links, and ranking edges by their support."""

from typing import NamedTuple

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.edges import find_entries
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.validation import check_integer
from lacunet.model_selection.temporal import has_times
from lacunet.tasks.inputs import NodeQuery
from lacunet.tasks.link_prediction.candidates import generate_candidates
from lacunet.tasks.link_prediction.dataset import LinkDataset
from lacunet.tasks.link_prediction.model import LinkModel, ValidationScores
from lacunet.tasks.link_prediction.target import select_relation


class ScoredPairs(NamedTuple):
    pairs: np.ndarray
    scores: np.ndarray
    diagnostics: list[Diagnostic]


def check_link_query(pairs: object, top: int | None, nodes: NodeQuery, doubtful: int | None) -> None:
    """Raise `InputError` for mutually exclusive arguments, and for `top` or `doubtful` below 1."""
    arguments = {
        Option("pairs"): pairs,
        Option("top"): top,
        Option("nodes", flag="--for"): nodes if top is None else None,  # with `top`, they form one query
        Option("doubtful"): doubtful,
    }
    options = [option for option, value in arguments.items() if value is not None]
    if len(options) > 1:
        template = "{options} are mutually exclusive. Pass only one of them."
        raise InputError(Diagnostic("conflicting_options", template, options=join_messages(options, " and ")))
    for name, value in (("top", top), ("doubtful", doubtful)):
        if value is not None:
            check_integer(name, value)


def score_query_pairs(
    model: LinkModel, dataset: LinkDataset, pairs: np.ndarray, relations: list[str | None], codes: np.ndarray
) -> ScoredPairs:
    """Score each pair as an edge of the type `relations[code]`."""
    scores = np.zeros(len(pairs))
    is_edge = np.zeros(len(pairs), bool)
    is_excluded = np.zeros(len(pairs), bool)
    is_self_pair = pairs[:, 0] == pairs[:, 1]
    for code in np.unique(codes):
        relation = relations[code]
        is_selected = (codes == code) & ~is_self_pair
        is_edge |= is_selected & (find_entries(select_relation(dataset.graph, relation), pairs) >= 0)
        is_excluded |= is_selected & ~dataset.get_space(relation).contains(pairs)
        is_non_edge = is_selected & ~is_edge & ~is_excluded
        if is_non_edge.any():
            scores[is_non_edge] = model.score_pairs(dataset.get_target(relation), pairs[is_non_edge])
    scores[is_edge] = model.score_edges(dataset, pairs[is_edge], relations, codes[is_edge])
    diagnostics = [
        Diagnostic(code, template, count=format_count(int(mask.sum()), "pair"))
        for code, mask, template in (
            ("existing_edges", is_edge, "Already linked, and scored as if the edge were missing: {count}."),
            ("self_pairs", is_self_pair, "Scored 0 for naming one node twice: {count}."),
            ("excluded_pairs", is_excluded, "Scored 0, since no such edge joins their node types or sides: {count}."),
        )
        if mask.any()
    ]
    return ScoredPairs(pairs, scores, diagnostics)


def find_lowest_scoring_edges(
    model: LinkModel, dataset: LinkDataset, relation: str | None, max_count: int
) -> ScoredPairs:
    """Return the `max_count` edges with the lowest out-of-fold scores."""
    edges = select_relation(dataset.graph, relation).edges()
    scores = model.score_edges(dataset, edges, [relation], np.zeros(len(edges), int))
    if not len(edges):
        return ScoredPairs(edges, scores, [Diagnostic("no_edges", "There are no edges to score.")])
    selected = np.argsort(scores, kind="stable")[:max_count]
    template = "Each edge was scored as if it were missing; the median edge scores {median:.2g}."
    diagnostic = Diagnostic("edge_scores", template, median=float(np.median(scores)))
    return ScoredPairs(edges[selected], scores[selected], [diagnostic])


def propose_links(
    model: LinkModel, dataset: LinkDataset, relation: str | None, query_rows: np.ndarray | None, top: int
) -> ScoredPairs:
    """Return the `top` best non-edges of each of `query_rows`, or of the graph for None."""
    target = dataset.get_target(relation)
    pairs = generate_candidates(target, query_rows, top)
    scores = model.score_pairs(target, pairs)
    diagnostics = [Diagnostic("candidate_count", "Scored {count}.", count=format_count(len(pairs), "unlinked pair"))]
    if query_rows is None:
        selected = np.argsort(-scores, kind="stable")[:top]
    else:
        query_indices = np.argsort(query_rows)[np.searchsorted(np.sort(query_rows), pairs[:, 0])]
        order = np.lexsort((-scores, query_indices))
        ranks = np.arange(len(order)) - np.searchsorted(query_indices[order], query_indices[order])
        selected = order[ranks < top]
        if skipped_ids := dataset.graph.ids[query_rows[~np.isin(query_rows, pairs[:, 0])]].tolist():
            template = (
                "Nothing to propose for {count} with no links and no attributes, or with no possible target: {ids}."
            )
            count = format_count(len(skipped_ids), "node")
            diagnostics.append(Diagnostic("no_candidates", template, count=count, ids=format_list(skipped_ids, 5)))
    if dataset.graph.probabilities is not None:
        template = "{option} lists the existing edges that the rest of the graph least supports."
        diagnostics.append(Diagnostic("doubtful_hint", template, option=Option("doubtful", flag="--doubtful K")))
    return ScoredPairs(pairs[selected], scores[selected], diagnostics)


def describe_model(model: LinkModel, dataset: LinkDataset, validation: list[ValidationScores]) -> list[Diagnostic]:
    """Return the meaning of the score, and the AUCs in `validation`."""
    graph = dataset.graph
    uses_times = dataset.options.uses_times
    if not graph.n_edges:
        template = "The score is the cosine of the two nodes' attributes: there are no links to train on."
        return [Diagnostic("cosine_score", template)]
    if model.mlp is None:
        template = (
            "The score only ranks pairs, by common neighbors, degrees and attributes: there are too few links, or "
            "too few unlinked pairs, to train on."
        )
        return [Diagnostic("heuristic_score", template)]
    template = "The score is the probability that a pair is a link, assuming that a tenth of all links are missing."
    if uses_times:
        template = "The score is the probability that a pair is linked next, while the links grow by a ninth."
    diagnostics = [Diagnostic("calibrated_score", template)]
    for scores in validation:
        noun = "latest" if uses_times else "held-out"
        diagnostics.append(
            Diagnostic(
                "link_validation",
                "On {count} that the model was not trained on, its AUC against random pairs is {auc:.3f}; that of "
                "resource allocation is {baseline_auc:.3f}, and that of popularity {popularity_auc:.3f}.",
                count=format_count(scores.held_out_count, " ".join(filter(None, [noun, scores.relation, "link"]))),
                auc=scores.auc,
                baseline_auc=scores.resource_allocation_auc,
                popularity_auc=scores.popularity_auc,
            )
        )
    if validation and graph.directed and not uses_times:
        template = "Those links were held out in both directions, so reciprocity does not raise the AUC."
        diagnostics.append(Diagnostic("directed_validation", template))
    if not dataset.get_space(None).is_complete:
        template = "Only pairs of the node types that edges join are considered."
        if len(graph.node_type_names) < 2:
            template = "The graph is two-sided, so only pairs across its sides are considered."
        diagnostics.append(Diagnostic("restricted_pairs", template))
    if has_times(graph) and not uses_times:
        diagnostics.append(Diagnostic("unused_times", "The model does not use the times: it holds out random edges."))
    return diagnostics

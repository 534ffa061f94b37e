"""The `denoise` task: the posterior probability of every edge."""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edges import compute_pair_keys
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.tasks.denoising.edge_features import compute_edge_features
from lacunet.tasks.denoising.likelihood import Posterior, compute_feature_posterior
from lacunet.tasks.denoising.link_scores import compute_link_scores, compute_score_posterior
from lacunet.tasks.result import ResultTable, build_node_columns

_MIN_RELATIVE_VARIANCE = 0.01  # of the priors, as a fraction of the variance of the truth
_MIN_PROBABILITY = 1e-9  # the reader drops an edge of probability 0
_BYTES_PER_NODE = 2000
_BYTES_PER_EDGE = 320
_MAX_DESCRIBED_STRATA = 10
_SCORE_COLUMNS = ("type", "edges", "evidence", "model_weight", "mean_prior", "mean_probability")


class _Edges(NamedTuple):
    """The distinct edges of each type. `record_edges` is the edge of each record: repeated events share one."""

    pairs: np.ndarray
    type_codes: np.ndarray
    priors: np.ndarray
    record_edges: np.ndarray | slice


class _Stratum(NamedTuple):
    """The edges of one type between two node types, which get a model of their own."""

    name: str
    rows: np.ndarray
    evidence: str


def denoise(
    graph: Graph, *, false_fraction: float | None = None, seed: int = 0, threads: int | None = None
) -> ResultTable:
    """Compute each edge's posterior probability from its given probability and the rest of the graph, without labels.

    Parameters
    ----------
    graph : Graph
        The graph. Attributes, weights, directions and types are used.
    false_fraction : float, optional
        The expected fraction of false edges among those of probability 1, which otherwise keep it. A certain graph
        needs it.
    seed : int, default=0
        The random seed. It determines the result at any thread count.
    threads : int, optional
        The thread count. The default is every usable core.

    Returns
    -------
    ResultTable
        The rows of `graph.edge_table`, then the input's rows of probability 0, which keep it. The columns are `source`,
        `target`, `probability` (the posterior) and `prior`, then `type`, `time`, `weight` and display names where
        given. `read_graph` reads it. `scores` has each edge type's `model_weight`: 1 if its probabilities appear
        calibrated, less if not, and 0 if they are returned unchanged.

    Examples
    --------
    Two cliques, joined by one edge:

    >>> import itertools, lacunet
    >>> edges = [*itertools.combinations(range(20), 2), *itertools.combinations(range(20, 40), 2), (0, 20)]
    >>> result = lacunet.denoise(lacunet.read_graph(edges), false_fraction=0.01)
    >>> result.sort("probability").select("source", "target").row(0)
    (0, 20)
    """
    check_is_graph(graph)
    check_integer("seed", seed, 0)
    record_priors = _compute_record_priors(graph, false_fraction)
    required_bytes = _BYTES_PER_NODE * len(graph) + _BYTES_PER_EDGE * len(record_priors)
    require_memory(required_bytes, f"Denoising {len(record_priors):,} edges", "Pass a subgraph.")
    edges = _merge_events(graph, record_priors, false_fraction)
    strata = _list_strata(graph, edges)
    with limit_threads(threads):
        posteriors = _compute_posteriors(graph, edges, strata, seed)
    factors = np.empty(len(edges.priors))
    score_rows = []
    for (name, rows, evidence), (probabilities, weight) in zip(strata, posteriors, strict=True):
        priors = edges.priors[rows]
        factors[rows] = probabilities.clip(np.minimum(priors, _MIN_PROBABILITY), 1) / priors
        score_rows.append((name, len(rows), evidence, float(weight), priors.mean(), probabilities.mean()))
    # Given that its edge is real, an event has the probability (its prior) / (the edge's prior).
    probabilities = (record_priors * factors[edges.record_edges]).clip(max=1)
    scores = pl.DataFrame(score_rows, _SCORE_COLUMNS, orient="row")
    diagnostics = _describe_result(scores, record_priors, probabilities)
    table = pl.DataFrame(_build_columns(graph, probabilities, record_priors))
    if (zero_records := graph.zero_probability_records) is not None:
        zeros = np.zeros(len(zero_records))
        zero_table = pl.DataFrame(_build_columns(replace(graph, records=zero_records), zeros, zeros))
        table = pl.concat([table, zero_table.select(table.columns)], how="vertical_relaxed")
    return ResultTable.from_columns(table.get_columns(), diagnostics, scores)


def _compute_record_priors(graph: Graph, false_fraction: float | None) -> np.ndarray:
    if not graph.n_edges:
        raise InputError("The graph has no edges to denoise.")
    records = graph.get_records()
    priors = np.ones(len(records)) if records.probabilities is None else records.probabilities
    is_certain = priors == 1
    option = Option("false_fraction")
    if false_fraction is None:
        if is_certain.all():
            template = "Every edge has the probability 1. Pass the expected fraction of false edges, such as {option}."
            raise InputError(Diagnostic("missing_false_fraction", template, option=Option("false_fraction", 0.1)))
        return priors
    if not isinstance(false_fraction, Real) or not 0 < 1 - float(false_fraction) < 1:
        template = "{option} is {value!r}, but must be a number above 0 and below 1."
        raise InputError(Diagnostic("invalid_false_fraction", template, option=option, value=false_fraction))
    if not is_certain.any():
        template = "{option} applies to edges of probability 1, and the graph has none. Omit it, or pass {remedy}."
        raise InputError(
            Diagnostic("unused_false_fraction", template, option=option, remedy=Option("probability", "none"))
        )
    return np.where(is_certain, 1 - false_fraction, priors)


def _merge_events(graph: Graph, record_priors: np.ndarray, false_fraction: float | None) -> _Edges:
    records = graph.get_records()
    pairs = records.pairs
    type_codes = np.zeros(len(records), np.int8) if records.types is None else records.types
    if records.times is None:
        return _Edges(pairs, type_codes, record_priors, slice(None))
    keys = pairs.astype(np.int64) @ [len(graph), 1] if graph.directed else compute_pair_keys(pairs, len(graph))
    keys = keys * max(1, len(records.type_names)) + type_codes
    _, first_records, record_edges = np.unique(keys, return_index=True, return_inverse=True)
    with np.errstate(divide="ignore"):  # a certain event contributes log(0), which makes its edge certain
        priors = -np.expm1(np.bincount(record_edges, np.log1p(-record_priors)))
    if records.probabilities is None and false_fraction is not None:
        priors[:] = 1 - false_fraction  # the fraction is of edges, however often each is repeated
    return _Edges(pairs[first_records], type_codes[first_records], priors, record_edges)


def _list_strata(graph: Graph, edges: _Edges) -> list[_Stratum]:
    """Separate the types, since a shared model would count a difference between their mean priors twice."""
    node_type_count = max(1, len(graph.node_type_names))
    endpoint_codes = graph.node_type_codes[edges.pairs]
    if not graph.directed:
        endpoint_codes.sort()
    keys = edges.type_codes.astype(np.int64) * node_type_count**2 + endpoint_codes @ [node_type_count, 1]
    order = np.argsort(keys, kind="stable")
    strata = []
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        parts = [graph.edge_type_names[edges.type_codes[rows[0]]]] if graph.edge_type_names else []
        if node_type_count > 1:
            parts.append("–".join(graph.node_type_names[code] for code in endpoint_codes[rows[0]]))
        strata.append(_Stratum(" ".join(parts), rows, _select_evidence(edges.priors[rows])))
    return strata


def _select_evidence(priors: np.ndarray) -> str:
    if (priors == 1).all():
        return "none"
    is_varied = priors.var() > _MIN_RELATIVE_VARIANCE * priors.mean() * (1 - priors).mean()
    return "probabilities" if is_varied else "random pairs"


def _compute_posteriors(graph: Graph, edges: _Edges, strata: list[_Stratum], seed: int) -> list[Posterior]:
    evidence_types = {stratum.evidence for stratum in strata}
    if "probabilities" in evidence_types:
        features = compute_edge_features(graph, edges.pairs, seed)
    if "random pairs" in evidence_types:
        link_scores = compute_link_scores(graph, edges.pairs, edges.type_codes, seed)
    posteriors = []
    for _, rows, evidence in strata:
        priors = edges.priors[rows]
        match evidence:
            case "probabilities":
                posteriors.append(compute_feature_posterior(features, rows, priors, seed))
            case "random pairs":
                posteriors.append(compute_score_posterior(link_scores, rows, priors))
            case _:
                posteriors.append(Posterior(priors, 0.0))
    return posteriors


def _build_columns(graph: Graph, probabilities: np.ndarray, priors: np.ndarray) -> list[pl.Series]:
    records = graph.get_records()
    source, *source_name = build_node_columns("source", graph, records.sources)
    target, *target_name = build_node_columns("target", graph, records.targets)
    columns = [source, target, pl.Series("probability", probabilities), pl.Series("prior", priors)]
    if graph.records is not None or graph.weighted:
        columns += graph.edge_table.drop("source", "target", "probability", strict=False).get_columns()
    return [*columns, *source_name, *target_name]


def _describe_result(scores: pl.DataFrame, priors: np.ndarray, probabilities: np.ndarray) -> list[Diagnostic]:
    diagnostics = [
        Diagnostic(
            "denoised",
            "Of {edges}, {raised:,} rose above the probability 0.5 and {lowered:,} fell below it. The mean went from "
            "{prior:.3g} to {posterior:.3g}.",
            edges=format_count(len(priors), "edge"),
            raised=int(((priors <= 0.5) & (probabilities > 0.5)).sum()),
            lowered=int(((priors >= 0.5) & (probabilities < 0.5)).sum()),
            prior=float(priors.mean()),
            posterior=float(probabilities.mean()),
        )
    ]
    largest = scores.sort("edges", descending=True, maintain_order=True).head(_MAX_DESCRIBED_STRATA)
    for name, _, evidence, weight, *_ in largest.iter_rows():
        if evidence == "none":
            code = "certain_edges"
            template = "The {edges} are certain, and stay so unless you pass {option}."
        elif not weight:
            code = "prior_returned"
            template = "The {edges} keep their priors: the rest of the graph is no significant evidence about them."
        elif evidence == "random pairs":
            code = "random_false_edges"
            template = "The {edges} have about equal priors, so the posterior assumes that false ones are random pairs."
        elif weight < 1:
            code = "uncalibrated_priors"
            template = (
                "The priors of the {edges} are not calibrated, or already reflect the graph. Their posterior is "
                "therefore a ranking, by the prior and neighborhood similarity, with only approximate probabilities."
            )
        else:
            code = "calibrated_priors"
            template = "The posterior assumes that the priors of the {edges} are calibrated; no test contradicts that."
        edges = f"{name} edges".lstrip()
        diagnostics.append(Diagnostic(code, template, edges=edges, option=Option("false_fraction")))
    if len(scores) > len(largest):
        template = "{count:,} smaller types are not described."
        diagnostics.append(Diagnostic("omitted_types", template, count=len(scores) - len(largest)))
    return diagnostics

"""The protocol of the link scores: which edges are held out, and which pairs they are ranked against."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edges import compute_pair_keys, find_entries, list_linked_pairs, remove_edges
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph, find_type_code
from lacunet.core.random import create_rng
from lacunet.evaluation.ranking import RankingPairs, compute_default_query_limit, list_negative_targets, select_queries
from lacunet.io.graph.node_lists import read_pairs
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.splitters import EdgeSplit, hold_out_edges, hold_out_pairs
from lacunet.model_selection.temporal import EdgeTimeline, get_times, has_times, hold_out_latest_edges

type SplitTime = str | float | date | None

_MIN_RELIABLE_HELD_OUT_EDGES = 100


@dataclass(frozen=True)
class LinkProtocol:
    """How a graph is split for every method.

    Attributes:
        graph: The complete graph.
        held_out: The pairs to hold out, or the fraction of the edges to sample for each seed.
        cutoff: The time from which every edge is held out. It replaces a fraction in `held_out`.
        negatives: The given negative pairs, or None to sample them.
        query_type: The node type that the ranking scores are limited to.
        query_limit: The maximum number of query nodes of the ranking scores, or None for the default.
    """

    graph: Graph
    held_out: np.ndarray | float
    cutoff: float | None = None
    negatives: np.ndarray | None = None
    query_type: str | None = None
    query_limit: int | None = None

    @cached_property
    def space(self) -> PairSpace:
        """The distribution of the negatives. With given pairs, it has their type pairs, in their proportions."""
        space = PairSpace.from_graph(self.graph)
        if isinstance(self.held_out, np.ndarray) and not space.is_complete:
            counts = np.zeros(space.weights.shape)
            np.add.at(counts, tuple(space.groups[self.held_out.T]), 1)
            if not self.graph.directed:
                counts += counts.T
            space = PairSpace(space.groups, counts / counts.sum())
        if self.cutoff is None:
            return space
        is_in_training = self._past_graph.degrees > 0
        if isinstance(self.held_out, np.ndarray):
            is_in_training[self.held_out] = True
        return space.select_nodes(is_in_training)

    def create_split(self, seed: int) -> EdgeSplit:
        """Return the training graph, the positives and the negatives for `seed`."""
        if isinstance(self.held_out, np.ndarray):
            split = hold_out_pairs(self.graph, self.held_out, seed, self.space)
            if self.cutoff is not None:
                split = split._replace(train=remove_edges(self._past_graph, self.held_out))
        elif self.cutoff is not None:
            split = hold_out_latest_edges(self.graph, self.held_out, seed, cutoff=self.cutoff)
        else:
            split = hold_out_edges(self.graph, self.held_out, seed)
        return split if self.negatives is None else split._replace(negatives=self.negatives)

    def create_ranking(self, held_out: np.ndarray, seed: int) -> RankingPairs:
        """Sample query nodes, and return their positives among `held_out` and their negatives."""
        positives = self.orient_positives(held_out)
        queries = create_rng(seed, "queries").permutation(np.unique(positives[:, 0]))
        queries = np.sort(queries[: self.get_query_limit()])
        if self.negatives is None:
            negatives = list_negative_targets(self.graph, queries, held_out, self.space)
        else:
            negatives = select_queries(self.negatives, queries)
        return RankingPairs(select_queries(positives, queries), negatives, self.negatives is None)

    def get_query_limit(self) -> int:
        """Return the maximum number of query nodes. With given negatives, the default is every node."""
        default = compute_default_query_limit(len(self.graph)) if self.negatives is None else len(self.graph)
        return self.query_limit or default

    def orient_positives(self, pairs: np.ndarray) -> np.ndarray:
        """Return (query, target) pairs. The query is the source, or either endpoint if the order means nothing."""
        is_given = isinstance(self.held_out, np.ndarray)
        if not self.graph.directed and (self.query_type is not None or not is_given):
            pairs = np.r_[pairs, pairs[:, ::-1]]
        if self.query_type is not None:
            code = find_type_code(self.query_type, self.graph.node_type_names, "node")
            pairs = pairs[self.graph.node_type_codes[pairs[:, 0]] == code]
            if not len(pairs):
                raise InputError(f"No held-out link starts at a node of the type {self.query_type!r}.")
        return pairs

    @cached_property
    def _past_graph(self) -> Graph:
        return self.graph.select_records(get_times(self.graph) < self.cutoff)


def resolve_link_protocol(
    graph: Graph,
    fraction: float,
    *,
    score_links: bool = True,
    pairs_source: Any = None,
    negatives_source: Any = None,
    split_time: SplitTime = None,
    query_type: str | None = None,
    query_limit: int | None = None,
) -> tuple[LinkProtocol, list[Diagnostic]]:
    """Validate the arguments of `evaluate` that define the link split, and return it with its description."""
    cutoff = None
    if split_time is not None and split_time != "none":
        cutoff = _parse_cutoff(graph, split_time)
    elif split_time is None and has_times(graph) and score_links and pairs_source is None:
        cutoff = EdgeTimeline(graph).find_cutoff(fraction)
    diagnostics = []
    if cutoff is not None:
        template = "Every method is trained on the edges before {time}."
        diagnostics.append(Diagnostic("temporal_split", template, time=format_time(graph, cutoff)))
    if not score_links and pairs_source is None:
        if cutoff is None:
            diagnostics.append(Diagnostic("held_out_edges", "No link score was requested, so no link is held out."))
        return LinkProtocol(graph, 0.0, cutoff), diagnostics
    held_out = fraction if pairs_source is None else _read_held_out_pairs(pairs_source, graph)
    negatives = None if negatives_source is None else _read_negatives(negatives_source, graph, held_out, diagnostics)
    protocol = LinkProtocol(graph, held_out, cutoff, negatives, query_type, query_limit)
    return protocol, [*diagnostics, *_describe_held_out_edges(protocol)]


def describe_ranking(protocol: LinkProtocol, seed: int, k: int) -> Diagnostic:
    """Validate and describe the queries of the ranking scores."""
    queries = np.unique(protocol.orient_positives(protocol.create_split(seed).positives)[:, 0])
    if protocol.negatives is not None and len(missing := np.setdiff1d(queries, protocol.negatives[:, 0])):
        raise InputError(
            Diagnostic(
                "no_negatives_for_query",
                "The ranking scores need negatives that start at each held-out link's source, but {option} has none "
                "for {count}, such as {node!r}. For negatives that all links share, use the score link_hits.",
                option=Option("negatives"),
                count=format_count(len(missing), "node"),
                node=protocol.graph.ids[missing[0]],
            )
        )
    template = "The ranking scores (K = {k}) rank each query node's held-out links against {negatives}."
    if len(queries) > protocol.get_query_limit():
        template += " They sample {limit:,} of {query_count:,} query nodes; {option} sets the number."
    return Diagnostic(
        "ranking_queries",
        template,
        k=k,
        negatives="all of its unlinked candidates" if protocol.negatives is None else "its given negatives",
        limit=protocol.get_query_limit(),
        query_count=len(queries),
        option=Option("queries"),
    )


def format_time(graph: Graph, time: float) -> str:
    """Return one of the graph's times as `split_time` accepts it."""
    if graph.get_records().are_dates:
        return datetime.fromtimestamp(time, UTC).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    return np.format_float_positional(time, trim="-")


def _parse_cutoff(graph: Graph, value: str | float | date) -> float:
    option = Option("split_time")
    if not has_times(graph):
        template = "{option} needs edge times. Name their column with {time}."
        raise InputError(Diagnostic("no_times", template, option=option, time=Option("time")))
    times = get_times(graph)
    are_dates = graph.get_records().are_dates
    cutoff = np.nan
    with suppress(ValueError):
        if are_dates:
            parsed = datetime.fromisoformat(str(value))
            cutoff = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
        else:
            cutoff = float(str(value))
    if not times.min() < cutoff <= times.max():
        raise InputError(
            Diagnostic(
                "invalid_split_time",
                "{option} is {value!r}, but must be {expected} after {first} and at most {last}, or 'none'.",
                option=option,
                value=str(value),
                expected="an ISO 8601 date" if are_dates else "a number",
                first=format_time(graph, times.min()),
                last=format_time(graph, times.max()),
            )
        )
    return cutoff


def _describe_held_out_edges(protocol: LinkProtocol) -> list[Diagnostic]:
    graph = protocol.graph
    n_linked = len(list_linked_pairs(graph)[0])
    diagnostics = []
    if isinstance(protocol.held_out, np.ndarray):
        size = len(protocol.held_out)
    elif protocol.cutoff is not None:
        train, positives, _ = protocol.create_split(0)
        size = len(positives)
        if not size:
            template = "No new link joins two earlier nodes from {time} on. Set {option} earlier, or to 'none'."
            time = format_time(graph, protocol.cutoff)
            raise InputError(Diagnostic("no_held_out_edges", template, time=time, option=Option("split_time")))
        if new_node_count := np.count_nonzero((train.degrees == 0) & (graph.degrees > 0)):
            template = "The links of {nodes} without an earlier edge are held out, but not scored."
            diagnostics.append(Diagnostic("later_nodes", template, nodes=format_count(int(new_node_count), "node")))
    elif not (size := int(n_linked * protocol.held_out)):
        template = "{fraction:.0%} of {links} is none to hold out. Raise {option}, or request other scores."
        links = format_count(n_linked, "link")
        raise InputError(
            Diagnostic("no_held_out_edges", template, fraction=protocol.held_out, links=links, option=Option("hide"))
        )
    if n_linked == len(graph) * (len(graph) - 1) // 2 or (
        not protocol.space.is_complete and not len(protocol.create_split(0).negatives)
    ):
        template = "Every pair of nodes is linked, so no link can be predicted. Try {option}."
        raise InputError(Diagnostic("complete_graph", template, option=Option("min_probability")))
    negatives = "unlinked pairs"
    if protocol.negatives is not None:
        negatives = format_count(len(protocol.negatives), "given negative")
    elif not PairSpace.from_graph(graph).is_complete:
        negatives += " of the same node types" if len(graph.node_type_names) > 1 else " across the graph's two sides"
    template = "{links} held out from every method, and ranked against {negatives}."
    if size < _MIN_RELIABLE_HELD_OUT_EDGES:
        template += " With so few, the link scores are noisy."
    return [Diagnostic("held_out_edges", template, links=format_count(size, "link"), negatives=negatives), *diagnostics]


def _read_distinct_pairs(source: Any, graph: Graph, option: Option) -> np.ndarray:
    """Read pairs of distinct nodes."""
    pairs = np.asarray(read_pairs(source, graph), np.int64)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs):
        raise InputError(Diagnostic("no_pairs", "{option} holds no pair of two distinct nodes.", option=option))
    return pairs


def _read_held_out_pairs(source: Any, graph: Graph) -> np.ndarray:
    pairs = _read_distinct_pairs(source, graph, Option("hidden_links"))
    return pairs[np.unique(compute_pair_keys(pairs, len(graph)), return_index=True)[1]]


def _read_negatives(
    source: Any, graph: Graph, held_out: np.ndarray | float, diagnostics: list[Diagnostic]
) -> np.ndarray:
    """Read the negatives as given, so that scores are comparable with published ones. Links among them are reported."""
    option = Option("negatives")
    if not isinstance(held_out, np.ndarray):
        template = "{option} needs the links to rank against them: give {positives}."
        raise InputError(Diagnostic("no_positives", template, option=option, positives=Option("hidden_links")))
    pairs = _read_distinct_pairs(source, graph, option)
    positives = held_out if graph.directed else np.r_[held_out, held_out[:, ::-1]]
    is_link = (find_entries(graph, pairs) >= 0) | np.isin(pairs @ [len(graph), 1], positives @ [len(graph), 1])
    if is_link.any():
        template = "{option} has {links} of the graph or the held-out set, such as {pair}. They count as negatives."
        links = format_count(int(is_link.sum()), "link")
        pair = tuple(graph.ids[pairs[is_link][0]])
        diagnostics.append(Diagnostic("linked_negatives", template, option=option, links=links, pair=pair))
    return pairs

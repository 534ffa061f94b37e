"""Temporal splits: the graph before a cutoff time, and the edges that first appear after it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lacunet.core.edges import are_linked, compute_pair_keys
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.model_selection.negative_sampling import drop_duplicate_pairs, sample_negative_pairs
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.splitters import EdgeSplit, sample_edges_by_probability, shuffle_endpoints


def has_times(graph: Graph) -> bool:
    """Return whether the graph's edges have times."""
    return graph.records is not None and graph.records.times is not None


def get_times(graph: Graph) -> np.ndarray:
    """Return the time of each of the graph's records, or raise `InputError` if they have none."""
    if graph.records is None or graph.records.times is None:
        raise InputError("A temporal split needs edge times, but the graph has none.")
    return graph.records.times


@dataclass(frozen=True)
class EdgeTimeline:
    """The edges of a graph with times, in the order of their first events."""

    graph: Graph

    @cached_property
    def first_records(self) -> np.ndarray:
        """The index of each edge's earliest record, by ascending time."""
        pairs = self.graph.get_records().pairs.astype(np.int64)
        n_nodes = len(self.graph)
        keys = pairs @ [n_nodes, 1] if self.graph.directed else compute_pair_keys(pairs, n_nodes)
        order = np.lexsort((keys, get_times(self.graph)))
        return order[np.sort(np.unique(keys[order], return_index=True)[1])]

    def find_cutoff(self, fraction: float, end: float = np.inf) -> float | None:
        """Return the time from which about `fraction` of the edges before `end` appear. Equal times stay together.

        The result is None if those edges all appear at one time.
        """
        times = get_times(self.graph)[self.first_records]
        times = times[times < end]
        offsets = np.flatnonzero(np.diff(times) > 0) + 1
        if not len(offsets):
            return None
        return float(times[offsets[np.abs(offsets - (1 - fraction) * len(times)).argmin()]])

    def split_at(self, cutoff: float, end: float = np.inf) -> tuple[Graph, np.ndarray]:
        """Return the graph of the events before `cutoff`, and the edges that first appear from then until `end`."""
        times = get_times(self.graph)
        first_times = times[self.first_records]
        new_records = self.first_records[(first_times >= cutoff) & (first_times < end)]
        edges = self.graph.get_records().pairs[new_records].astype(np.int64)
        return self.graph.select_records(times < cutoff), edges if self.graph.directed else np.sort(edges)


def hold_out_latest_edges(
    graph: Graph, fraction: float, seed: int, max_edges: int | None = None, cutoff: float | None = None
) -> EdgeSplit:
    """Hold out every event from `cutoff` on; by default, from the time of the latest `fraction` of the edges.

    The positives are the pairs that are first linked from then on, at most `max_edges`. Positives and negatives are
    among the nodes that have an earlier edge: that a node has none would reveal that it gets one later.
    """
    timeline = EdgeTimeline(graph)
    if cutoff is None:
        cutoff = timeline.find_cutoff(fraction)
    train, edges = timeline.split_at(np.inf if cutoff is None else cutoff)
    rng = create_rng(seed, "latest")
    is_in_training = train.degrees > 0
    edges = sample_edges_by_probability(
        graph, edges[is_in_training[edges].all(axis=1) & ~are_linked(train, edges)], rng
    )
    positives = shuffle_endpoints(graph, rng.permutation(drop_duplicate_pairs(edges, len(graph)))[:max_edges], rng)
    space = PairSpace.from_graph(graph).select_nodes(is_in_training)
    return EdgeSplit(train, positives, sample_negative_pairs(graph, len(positives), rng, space))

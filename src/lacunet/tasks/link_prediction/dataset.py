"""A graph as the link model sees it: its encoded attributes, its targets, and its random or temporal folds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lacunet.core.graph import Graph
from lacunet.core.parallel import map_ordered
from lacunet.core.progress import suppress_progress
from lacunet.core.random import derive_seed, hash_integers
from lacunet.model_selection.pair_space import PairSpace
from lacunet.model_selection.splitters import EdgeFolds
from lacunet.model_selection.temporal import EdgeTimeline, get_times, has_times
from lacunet.model_selection.two_sided import find_sides
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.features import FeatureOptions, PairFeatureExtractor
from lacunet.tasks.link_prediction.paths import PathCounter
from lacunet.tasks.link_prediction.target import FOLD_COUNT, LinkTarget, RelationTarget, select_relation
from lacunet.tasks.node_prediction.aggregation import compute_neighbor_weights

_MIN_WINDOW_EDGES = 25
_MAX_CONCURRENT_GRAPH_SIZE = 80_000  # nodes plus edges; the features of one fold then take under a second


class Fold(NamedTuple):
    """The edges of `complete` that `train` lacks are held out."""

    train: Graph
    complete: Graph


@dataclass(frozen=True, eq=False)
class LinkDataset:
    """A graph with its node attributes. The features of the complete graph are computed once, on first use."""

    graph: Graph
    attributes: NodeAttributes
    options: FeatureOptions
    seed: int
    _spaces: dict[str | None, PairSpace] = field(default_factory=dict)
    _targets: dict[str | None, LinkTarget] = field(default_factory=dict)

    @cached_property
    def extractor(self) -> PairFeatureExtractor:
        return self.build_extractor(self.graph)

    @cached_property
    def paths(self) -> PathCounter:
        return PathCounter(compute_neighbor_weights(self.graph))

    @cached_property
    def typed_graph(self) -> Graph:
        """The graph, with its sides as the node types if it is two-sided and has none."""
        sides = None if len(self.graph.node_type_names) > 1 else find_sides(self.graph)
        if sides is None:
            return self.graph
        return replace(self.graph, node_types=np.array(["left", "right"], object)[sides.clip(0)], column_scopes={})

    def get_space(self, relation: str | None) -> PairSpace:
        """Return the pairs that can be edges of the type `relation`, or of any type for None."""
        if relation not in self._spaces:
            is_typed = relation is not None and len(self.graph.node_type_names) > 1
            # Without node types, every edge type has the sides of the merged graph.
            self._spaces[relation] = PairSpace.from_graph(select_relation(self.graph, relation if is_typed else None))
        return self._spaces[relation]

    def get_target(self, relation: str | None) -> LinkTarget:
        """Return the target of the complete graph."""
        if relation not in self._targets:
            self._targets[relation] = self.build_target(self.extractor, relation, self.get_space(relation))
        return self._targets[relation]

    def build_extractor(self, train: Graph) -> PairFeatureExtractor:
        return PairFeatureExtractor(train, self.attributes, self.options, self.seed)

    def build_target(self, extractor: PairFeatureExtractor, relation: str | None, space: PairSpace) -> LinkTarget:
        if relation is None:
            return LinkTarget(extractor, space)
        return RelationTarget(extractor, space, relation, self.seed)

    def assign_folds(self, edges: np.ndarray, type_codes: np.ndarray | None, seed: int) -> np.ndarray:
        """Return each edge's random fold. With `type_codes`, the types of one pair are assigned independently."""
        if type_codes is None:
            return EdgeFolds(self.graph, FOLD_COUNT, seed).assign_edges(edges)
        n_nodes = len(self.graph)
        pair_keys = (edges if self.graph.directed else np.sort(edges)).astype(np.int64) @ [n_nodes, 1]
        keys = pair_keys * len(self.graph.edge_type_names) + type_codes
        return hash_integers.py_func(seed, keys) % np.uint64(FOLD_COUNT)

    def hold_out_fold(self, fold: int, by_type: bool, seed: int) -> Graph:
        """Return the graph without the edges that `assign_folds` puts in `fold`."""
        if not by_type:
            return EdgeFolds(self.graph, FOLD_COUNT, seed).hold_out_fold(fold)[0]
        records = self.graph.get_records()
        return self.graph.select_records(self.assign_folds(records.pairs, records.types, seed) != fold)

    def map_folds[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` in order. A small graph's folds run concurrently, since each has few chunks."""
        if len(self.graph) + self.graph.n_edges > _MAX_CONCURRENT_GRAPH_SIZE:
            return map(function, items)
        return map_ordered(suppress_progress()(function), items)

    def iterate_folds(self, by_type: bool) -> Iterator[Fold]:
        """Yield the random folds or, with times, the windows from the latest backward."""
        graph = self.graph
        if not self.options.uses_times:
            for fold in range(FOLD_COUNT):
                yield Fold(self.hold_out_fold(fold, by_type, derive_seed(self.seed, "folds")), graph)
            return
        complete = graph
        for cutoff in find_window_cutoffs(graph):
            train = graph.select_records(get_times(graph) < cutoff)
            yield Fold(train, complete)
            complete = train


def find_window_cutoffs(graph: Graph) -> list[float]:
    """Return descending times, each of which is followed by a tenth of the edges that precede the previous one."""
    timeline = EdgeTimeline(graph)
    cutoffs: list[float] = []
    for _ in range(FOLD_COUNT):
        cutoff = timeline.find_cutoff(1 / FOLD_COUNT, cutoffs[-1] if cutoffs else np.inf)
        if cutoff is None or np.count_nonzero(get_times(graph)[timeline.first_records] < cutoff) < _MIN_WINDOW_EDGES:
            break
        cutoffs.append(cutoff)
    return cutoffs


def supports_temporal_split(graph: Graph) -> bool:
    """Return whether there are two windows, one to train on and one to validate on, that link earlier nodes."""
    if not has_times(graph) or len(cutoffs := find_window_cutoffs(graph)) < 2:
        return False
    records = graph.get_records()
    times = get_times(graph)
    arrival_times = np.full(len(graph), np.inf)
    np.minimum.at(arrival_times, records.pairs, times[:, None])
    first_records = EdgeTimeline(graph).first_records
    windows = np.searchsorted(cutoffs[::-1], times[first_records], "right")
    window_starts = np.r_[-np.inf, cutoffs[::-1]][windows]
    links_earlier_nodes = arrival_times[records.pairs[first_records]].max(axis=1) < window_starts
    return int(np.count_nonzero(links_earlier_nodes & (windows < len(cutoffs)))) >= 2 * _MIN_WINDOW_EDGES

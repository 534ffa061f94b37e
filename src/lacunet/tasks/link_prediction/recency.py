"""Recency features: counts of events and of short paths, decayed exponentially with the events' ages.

An age is relative to the history, either in events or in time, so that the features of earlier snapshots are
comparable and the unit of time does not matter.
"""

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.edges import find_entries
from lacunet.core.graph import Graph
from lacunet.core.rows import replace_data
from lacunet.model_selection.temporal import EdgeTimeline, get_times
from lacunet.tasks.link_prediction.paths import PathCounter, compress_path_indices

_EVENT_SCALES = (0.003, 0.02, 0.1, 5.0)  # fractions of the events
_TIME_SCALES = (0.02, 0.15)  # fractions of the time span
_PATH_SCALE = 0.15
_MIN_AGE = 1e-3
_RATE_SCALE = 0.1  # of the mean rate, below which rates are not distinguished


class RecencyFeatures:
    """The recency features of a graph with times and at least one edge."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        records = graph.get_records()
        times = get_times(graph)
        event_ages = 1 - np.searchsorted(np.sort(times), times, "right") / len(times)
        time_ages = (times.max() - times) / (np.ptp(times) or 1.0)
        is_first = np.zeros(len(times), bool)
        is_first[EdgeTimeline(graph).first_records] = True
        probabilities = 1.0 if records.probabilities is None else records.probabilities
        entries = find_entries(graph, records.pairs)
        node_columns = []
        edge_columns = []
        for ages, scales in ((event_ages, _EVENT_SCALES), (time_ages, _TIME_SCALES)):
            for scale in scales:
                weights = probabilities * np.exp(-ages / scale)
                node_columns += [*self._compute_rates(weights), *self._compute_rates(np.where(is_first, weights, 0))]
                if graph.directed:
                    counts = np.bincount(entries, weights, graph.adjacency.nnz + 1)  # the entry −1 is no edge
                    edge_columns.append(np.log1p(counts / _RATE_SCALE).astype(np.float32))
            node_columns += self._compute_age_ranges(ages)
        self._node_features = np.column_stack(node_columns)
        self._edge_features = edge_columns

        weights = probabilities * np.exp(-event_ages / _PATH_SCALE)
        counts = csr_array((weights, (records.sources, records.targets)), graph.adjacency.shape)
        counts = counts + counts.T
        self._paths = PathCounter(replace_data(counts, -np.expm1(-counts.data).astype(np.float32)))

    def transform_pairs(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Return the feature groups of `pairs`, by name."""
        groups = {
            "source_recency": self._node_features[pairs[:, 0]],
            "target_recency": self._node_features[pairs[:, 1]],
            "recent_path_indices": compress_path_indices(
                self._paths.compute_indices(self._paths.orient_by_degree(pairs))
            ),
        }
        if self._edge_features:
            entries = find_entries(self._graph, pairs[:, ::-1])
            groups["reverse_edge_recency"] = np.column_stack([column[entries] for column in self._edge_features])
        return groups

    def _compute_rates(self, weights: np.ndarray) -> list[np.ndarray]:
        """Return each node's log sum of `weights` relative to the mean; if directed, as a source and as a target."""
        graph = self._graph
        sums = [np.bincount(endpoints, weights, len(graph)) for endpoints in graph.get_records().pairs.T]
        mean = (weights.sum() + 1) / np.count_nonzero(graph.degrees)
        roles = sums if graph.directed else [sums[0] + sums[1]]
        return [np.log1p(total / mean / _RATE_SCALE).astype(np.float32) for total in roles]

    def _compute_age_ranges(self, ages: np.ndarray) -> list[np.ndarray]:
        """Return the log ages of each node's latest event and of its first."""
        latest = np.ones(len(self._graph))
        earliest = np.zeros(len(self._graph))
        for endpoints in self._graph.get_records().pairs.T:
            np.minimum.at(latest, endpoints, ages)
            np.maximum.at(earliest, endpoints, ages)
        return [np.log(values + _MIN_AGE).astype(np.float32) for values in (latest, earliest)]

"""Label leakage: finding, by content, the attributes that copy the labels.

A column is a copy in two cases. Its values nearly determine the classes and the unlabeled nodes lack them, so a score
would not transfer. Or its values match the classes one to one, and too few unlabeled nodes show
that they are observed independently of the labels.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array
lazy from scipy.special import rel_entr

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.rows import replace_data
from lacunet.core.value_samples import ValueSample, group_rows

# Precision is corrected for chance: 0 at the class's frequency, and 1 where a value occurs in one class only.
_EXACT_PRECISION = 0.9
_NEAR_PRECISION = 0.8
_EXACT_RECALL = 0.75
_MIN_RECALL = 0.3
_MIN_LOG_LIKELIHOOD_RATIO = 7.0
_MIN_LABELED_COUNT = 20
_MIN_UNLABELED_COUNT = 6
_MIN_EXPLAINED_VARIANCE = 0.4
_MAX_SCREENED_ENTRIES = 5_000_000


def drop_label_copies(graph: Graph, labels: pl.Series | None) -> Graph:
    """Return `graph` without the columns that copy `labels`, and with a diagnostic that names them."""
    if labels is None or (graph.attributes is None and graph.features is None):
        return graph
    table = graph.attributes
    features = graph.features
    if graph.node_types is not None:  # that nodes of another type lack a column says nothing about it
        rows = find_labeled_type_rows(graph, np.flatnonzero(labels.is_not_null().to_numpy()))
        labels = labels.gather(rows)
        table = None if table is None else table[rows]
        features = None if features is None else features[rows]
    matcher = LabelMatcher(labels)
    names = (
        [] if table is None else [column.name for column in table if matcher.is_copy(group_rows(column), table.width)]
    )
    return exclude_copies(graph, names, [] if features is None else list(matcher.find_feature_copies(features)))


def find_labeled_type_rows(graph: Graph, labeled_rows: np.ndarray) -> np.ndarray:
    """Return the rows of the nodes whose type occurs among `labeled_rows`: every row, if the nodes have no types."""
    return np.flatnonzero(np.isin(graph.node_type_codes, graph.node_type_codes[labeled_rows]))


def exclude_copies(graph: Graph, names: list[str], feature_indices: list[int]) -> Graph:
    """Return the result of `drop_columns`, with a diagnostic that names those columns as copies of the labels."""
    if not names and not feature_indices:
        return graph
    columns = format_list([*names, *(f"feature {index + 1}" for index in feature_indices)], 12)
    diagnostic = Diagnostic("label_copies", "Excluded as copies of the labels: {columns}.", columns=columns)
    return replace(drop_columns(graph, names, feature_indices), notes=(*graph.notes, diagnostic))


def drop_columns(graph: Graph, names: list[str], feature_indices: list[int]) -> Graph:
    """Return `graph` without these attributes and features. A feature is zeroed, so that the matrix keeps its shape."""
    table = graph.attributes
    if table is not None and names:
        graph = replace(graph, attributes=table.drop(pl.selectors.by_name(names)) if len(names) < table.width else None)
    if graph.features is not None and feature_indices:
        features = graph.features.copy()
        features.data[np.isin(features.indices, feature_indices)] = 0
        features.eliminate_zeros()
        graph = replace(graph, features=features if features.nnz else None)
    return graph


class LabelMatcher:
    """Compares columns with `labels`, which holds a list of classes, or null, for each node."""

    def __init__(self, labels: pl.Series) -> None:
        pairs = labels.to_frame("label").with_row_index("row").explode("label").drop_nulls()
        indices = pairs["label"].rank("dense").to_numpy().astype(np.int64) - 1
        shape = len(labels), indices.max(initial=0) + 1
        self._classes = csr_array((np.ones(len(pairs)), (pairs["row"].to_numpy(), indices)), shape)
        self._is_labeled = np.diff(self._classes.indptr) > 0
        self._labeled_count = int(self._is_labeled.sum())
        self._frequencies = self._classes.sum(axis=0) / max(1, self._labeled_count)

    def find_copies(self, columns: Mapping[str, list[ValueSample]]) -> list[str]:
        """Return the names of the sampled columns that copy the labels."""
        return [name for name, samples in columns.items() if self.is_copy(samples, len(columns))]

    def find_feature_copies(self, features: csr_array) -> Iterator[int]:
        """Yield the indices of the columns of `features` that copy the labels."""
        candidates = self._screen_features(features)
        columns = features[:, candidates].tocsc()
        is_empty = np.diff(features.indptr) == 0
        for position, index in enumerate(candidates.tolist()):
            values = columns[:, [position]].toarray().ravel()
            values[is_empty & ~self._is_labeled] = np.nan
            if self.is_copy(group_rows(pl.Series(values)), features.shape[1]):
                yield index

    def is_copy(self, samples: list[ValueSample], column_count: int) -> bool:
        """Return whether a column copies the labels. `column_count` corrects for multiple comparisons."""
        if not samples or not self._labeled_count:
            return False
        sizes = np.array([len(sample["rows"]) for sample in samples])
        rows = np.concatenate([sample["rows"] for sample in samples])
        if rows.max() >= len(self._is_labeled):  # the samples describe another set of nodes
            return False
        membership = csr_array(
            (np.ones(len(rows)), rows, np.r_[0, sizes.cumsum()]), (len(sizes), len(self._is_labeled))
        )
        counts = np.array([sample["count"] for sample in samples])
        sampled_counts = membership @ self._is_labeled
        labeled = sampled_counts * counts / sizes
        unlabeled = counts - labeled
        unlabeled_count = len(self._is_labeled) - self._labeled_count
        expected = labeled * unlabeled_count / self._labeled_count

        fractions = (membership @ self._classes).toarray() / sampled_counts.clip(1)[:, None]
        divergences = rel_entr(fractions, self._frequencies) + rel_entr(1 - fractions, 1 - self._frequencies)
        top_classes = np.where(fractions > self._frequencies, divergences, 0).argmax(axis=1)
        fraction = fractions[np.arange(len(top_classes)), top_classes]
        frequency = self._frequencies[top_classes]
        precision = (fraction - frequency) / (1 - frequency).clip(1e-9)
        log_ratios = sampled_counts * divergences[np.arange(len(top_classes)), top_classes].clip(max=50) - np.log(
            len(self._frequencies)
        )
        # Recall counts only the labeled nodes for which the column is observed.
        observed_count = min(labeled.sum(), self._labeled_count) if len(samples) > 1 else self._labeled_count
        recall = labeled * fraction / (frequency * observed_count).clip(1e-9)

        def dominates_column(matches: np.ndarray) -> bool:
            others = np.sort(labeled[~matches])[:-1]  # the most frequent may be a placeholder or zero
            is_significant = log_ratios[matches].sum() >= _MIN_LOG_LIKELIHOOD_RATIO + np.log(column_count)
            return bool(is_significant and labeled[matches].sum() >= others.sum())

        # Shrink the precision of rare values, which often occur in a single class at random.
        is_predictive = precision * sampled_counts / (sampled_counts + 1) >= _NEAR_PRECISION
        if unlabeled.sum() >= 0.5 * expected.sum():  # the unlabeled nodes have values, which may be placeholders
            is_predictive &= unlabeled <= 0.1 * np.minimum(expected, labeled)
        is_absent = expected[is_predictive].sum() >= _MIN_UNLABELED_COUNT and recall[is_predictive].sum() >= _MIN_RECALL
        if is_absent and dominates_column(is_predictive):
            return True
        is_exact = (precision >= _EXACT_PRECISION) & (recall >= _EXACT_RECALL)
        is_unconfirmed = unlabeled[is_exact].sum() < _MIN_UNLABELED_COUNT
        return bool(is_unconfirmed and self._labeled_count >= _MIN_LABELED_COUNT and dominates_column(is_exact))

    def _screen_features(self, features: csr_array) -> np.ndarray:
        """Return the columns whose values, or whose nonzero pattern, vary mostly with the class."""
        rows = np.flatnonzero(self._is_labeled)
        max_rows = max(1000, _MAX_SCREENED_ENTRIES * features.shape[0] // max(1, features.nnz))
        if len(rows) > max_rows:
            rows = np.random.default_rng(0).choice(rows, max_rows, replace=False)
        classes = self._classes[rows]
        sizes = classes.sum(axis=0)
        weights = 1 / (sizes * (1 - sizes / max(1, len(rows)))).clip(0.5)
        sample = features[rows]
        is_candidate = np.zeros(features.shape[1], bool)
        for data in (np.nan_to_num(sample.data).astype(np.float64), np.isfinite(sample.data).astype(np.float64)):
            matrix = replace_data(sample, data)
            means = matrix.sum(axis=0) / max(1, len(rows))
            total = matrix.power(2).sum(axis=0) - len(rows) * means**2
            sums = matrix.T @ classes
            between = sums.power(2) @ weights - 2 * means * (sums @ (weights * sizes)) + means**2 * (weights @ sizes**2)
            is_candidate |= (total > 1e-9 * len(rows) * means**2) & (between >= _MIN_EXPLAINED_VARIANCE * total)
        return np.flatnonzero(is_candidate)

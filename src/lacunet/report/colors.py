"""Color encodings of node columns, shared by the interactive map and the static maps."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.rows import expand_row_indices
from lacunet.preprocessing.column_encoders import to_float_array, to_text
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix

PALETTE = (
    *("#3b6fd4", "#ee8a1f", "#2aa876", "#dc4557", "#8b5cc7", "#22aecb"),
    *("#e377b6", "#96643c", "#93b62b", "#e2bd18", "#1e3f78", "#176b5a"),
)
SEQUENTIAL_PALETTE = ("#f3c63f", "#a5cb4b", "#4db870", "#22988b", "#2d728e", "#3f4a89", "#46196b")
# The legend label and the color of each value of `Embedding.evidence`.
EVIDENCE_STYLES = {
    "both": ("links and attributes", "#3b6fd4"),
    "links": ("links alone", "#2aa876"),
    "attributes": ("attributes alone", "#ee8a1f"),
    "nothing": ("nothing", "#dc4557"),
}
OTHER_COLOR = "#98a1ae"
MISSING_COLOR = "#d5d9e0"
_MAX_VALUE_LENGTH = 80


class Coloring(NamedTuple):
    """Groups of nodes, each with a value and a color.

    Attributes:
        name: The legend's title.
        values: The distinct values, as text.
        colors: The color of each value.
        codes: The index into `values` that colors each node, or −1 where its value is missing.
        legend_size: The number of leading `values` that a static legend lists.
        members: A binary values × nodes matrix if a node may have several values, and else None.
        missing_label: The legend's text for the code −1.
        description: A sentence above the interactive legend.
        confidences: Each node's confidence in a predicted value, from 0 to 1.
        is_ranked: Whether the indices of each row of `members` are in rank order.
        has_named_groups: Whether a value, such as "Cluster 5", identifies its group without `name`.
    """

    name: str
    values: list[str]
    colors: list[str]
    codes: np.ndarray
    legend_size: int
    members: csr_array | None = None
    missing_label: str = "(no value)"
    description: str = ""
    confidences: np.ndarray | None = None
    is_ranked: bool = False
    has_named_groups: bool = False

    def count_members(self, mask: np.ndarray) -> np.ndarray:
        """Return the number of nodes in the boolean `mask` that have each value."""
        if self.members is not None:
            return (self.members @ mask.astype(np.int64)).astype(np.int64)
        return np.bincount(self.codes[mask & (self.codes >= 0)], minlength=len(self.values))


def color_by_category(name: str, column: pl.Series) -> Coloring:
    """Give each of the most frequent values a color. A node with several has that of its most frequent one."""
    values, indicators = build_indicator_matrix(column if column.dtype == pl.List else to_text(column))
    frequency_ranks = np.argsort(np.argsort(-indicators.sum(axis=0), kind="stable"))
    texts = values.cast(pl.String)
    numbers = texts.cast(pl.Float64, strict=False)
    # The legend is in natural order (9 before 10), with the gray values last.
    order = (texts if numbers.null_count() else numbers).arg_sort().to_numpy()
    order = order[np.argsort(frequency_ranks[order] >= len(PALETTE), kind="stable")]
    best_ranks = np.full(len(column), len(values))
    np.minimum.at(best_ranks, expand_row_indices(indicators), frequency_ranks[indicators.indices])
    is_multivalued = np.diff(indicators.indptr).max(initial=0) > 1
    return Coloring(
        name,
        texts.gather(order).str.slice(0, _MAX_VALUE_LENGTH).to_list(),
        [PALETTE[rank] if rank < len(PALETTE) else OTHER_COLOR for rank in frequency_ranks[order]],
        np.append(np.argsort(frequency_ranks[order]), -1)[best_ranks],
        min(len(values), len(PALETTE)),
        members=csr_array(indicators.T)[order] if is_multivalued else None,
        description="A node counts under each of its values, and is colored by the most frequent."
        if is_multivalued
        else "",
    )


def color_by_cluster(name: str, clusters: pl.Series, cluster_count: int) -> Coloring:
    """Color every cluster, cycling through the palette. Clusters are numbered from 1."""
    values = [f"{name.capitalize()} {number}" for number in range(1, cluster_count + 1)]
    codes = clusters.fill_null(0).to_numpy() - 1
    return _build_cyclic_coloring(name, values, codes)._replace(missing_label="(no vector)", has_named_groups=True)


def color_by_sets(name: str, values: list[str], members: csr_array) -> Coloring:
    """Color each node by the first of the overlapping sets, the rows of `members`, that contains it."""
    codes = np.full(members.shape[1], len(values))
    np.minimum.at(codes, members.indices, expand_row_indices(members))
    codes[codes == len(values)] = -1
    return _build_cyclic_coloring(name, values, codes)._replace(members=members, missing_label="(none)")


def color_by_quantile(name: str, column: pl.Series) -> Coloring:
    """Divide numbers or dates into bins of about equal count, colored from light to dark."""
    numbers = to_float_array(column)
    observed = np.flatnonzero(~np.isnan(numbers))
    observed = observed[np.argsort(numbers[observed], kind="stable")]
    _, bins, counts = np.unique(numbers[observed], return_inverse=True, return_counts=True)
    if len(counts) > len(SEQUENTIAL_PALETTE):
        bins = ((counts.cumsum() - counts / 2)[bins] * len(SEQUENTIAL_PALETTE) // len(observed)).astype(int)
    _, bin_offsets, bins = np.unique(bins, return_index=True, return_inverse=True)
    codes = np.full(len(column), -1)
    codes[observed] = bins
    bounds = [
        (column[int(rows[0])], column[int(rows[-1])]) for rows in np.split(observed, bin_offsets[1:]) if len(rows)
    ]
    values = _format_ranges(bounds)
    colors = [SEQUENTIAL_PALETTE[round(index)] for index in np.linspace(0, len(SEQUENTIAL_PALETTE) - 1, len(values))]
    return Coloring(name, values, colors, codes, len(values))


def color_by_evidence(evidence: np.ndarray) -> Coloring:
    """Color by the inputs that each vector was computed from."""
    codes = np.select([evidence == key for key in EVIDENCE_STYLES], range(len(EVIDENCE_STYLES)), -1)
    values, colors = map(list, zip(*EVIDENCE_STYLES.values(), strict=True))
    return Coloring("evidence", values, colors, codes, len(values))


def _build_cyclic_coloring(name: str, values: list[str], codes: np.ndarray) -> Coloring:
    colors = [PALETTE[index % len(PALETTE)] for index in range(len(values))]
    return Coloring(name, values, colors, codes, min(len(values), len(PALETTE)))


def _format_ranges(bounds: list[tuple[object, object]]) -> list[str]:
    """Format the ranges with the lowest precision at which they all differ, and none looks like a single value."""
    for precision in range(4, 18):
        texts = [[_format_bound(value, precision) for value in pair] for pair in bounds]
        ranges = [" to ".join(dict.fromkeys(pair)) for pair in texts]
        is_collapsed = any(low != high and text[0] == text[1] for (low, high), text in zip(bounds, texts, strict=True))
        if len(set(ranges)) == len(ranges) and not is_collapsed:
            break
    return ranges


def _format_bound(value: object, precision: int) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10 ** (precision - 1) <= abs(value) < 1e12 else f"{value:.{precision}g}"
    return str(value)[: 19 if precision == 4 else None]  # a datetime, to the second if that is enough

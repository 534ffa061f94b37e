"""The bar charts of a page and of the notebook displays."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from lacunet.core.columns import ColumnType
from lacunet.core.embedding import Embedding
from lacunet.core.graph import Graph
from lacunet.embedding.blend.summary import RelationSummary
from lacunet.report.colors import EVIDENCE_STYLES, OTHER_COLOR, PALETTE

_MAX_COLUMNS = 14


class Bar(NamedTuple):
    """One bar of a chart: a frequency, and its fraction of some total."""

    name: str
    frequency: int
    fraction: float
    color: str = OTHER_COLOR
    detail: str = ""


class NodeGroup(NamedTuple):
    """The nodes that lack an input, as a boolean mask, and the number of nodes that could have it."""

    name: str
    mask: np.ndarray
    total: int
    detail: str = ""


def find_incomplete_nodes(graph: Graph) -> list[NodeGroup]:
    """Find the nodes that lack each type of input."""
    # A symmetric matrix has the same strong and weak components, and the strong ones need no transposed copy.
    components = connected_components(graph.adjacency, connection="weak" if graph.directed else "strong")[1]
    masks = {
        "No links": graph.degrees == 0,
        "One link only": graph.degrees == 1,
        "Off the main component": components != np.bincount(components, minlength=1).argmax(),
    }
    if not graph.has_attributes:
        masks["No attributes"] = np.ones(len(graph), bool)
    if graph.features is not None:
        masks["No features"] = np.diff(graph.features.indptr) == 0
    groups = [NodeGroup(name, mask, len(graph)) for name, mask in masks.items()]
    if graph.labels is not None:
        is_unlabeled = graph.labels.is_null().to_numpy()
        type_codes = np.unique(graph.node_type_codes[~is_unlabeled])
        has_labeled_type = np.isin(graph.node_type_codes, type_codes) | is_unlabeled.all()
        names = [name for code, name in enumerate(graph.node_type_names) if code in type_codes]
        detail = " or ".join(names) if len(names) < len(graph.node_type_names) else ""
        groups.append(NodeGroup("No label", is_unlabeled & has_labeled_type, int(has_labeled_type.sum()), detail))
    return groups


def find_missing_values(graph: Graph) -> list[NodeGroup]:
    """Find the missing values of each node column, or of the least complete columns if there are many."""
    counts = _count_missing_values(graph)
    names = list(counts)
    if len(names) > _MAX_COLUMNS:
        names = sorted(names, key=lambda name: -counts[name][0])[:_MAX_COLUMNS]
    if graph.attributes is None:
        return []
    return [
        NodeGroup(
            name,
            graph.attributes[name].is_null().to_numpy() & graph.compute_scope_mask(name),
            counts[name][1],
            _format_type(graph.column_types[name]),
        )
        for name in names
    ]


def count_groups(groups: list[NodeGroup]) -> list[Bar]:
    """Return a bar for each group."""
    return [build_bar(name, int(mask.sum()), total, detail=detail) for name, mask, total, detail in groups]


def compute_missing_fraction(graph: Graph) -> float | None:
    """Return the fraction of the node table's values that are missing, if there is a table."""
    counts = _count_missing_values(graph).values()
    total = sum(total for _, total in counts)
    return sum(missing for missing, _ in counts) / total if total else None


def count_node_types(graph: Graph) -> list[Bar]:
    """Count the nodes of each type."""
    counts = np.bincount(graph.node_type_codes, minlength=1).tolist()
    return [build_bar(name, counts[code], len(graph)) for code, name in enumerate(graph.node_type_names)]


def weigh_relations(graph: Graph, relations: dict[str, RelationSummary]) -> list[Bar]:
    """Return each relation's edge count, with its learned weight as the fraction, or else its fraction of the edges."""
    types = None if graph.records is None else graph.records.types
    counts: dict[str, int] = {}
    if types is not None:
        counts = dict(zip(graph.edge_type_names, np.bincount(types).tolist(), strict=False))
    if relations:
        bars = [Bar(name, counts.get(name, 0), relation.weight, PALETTE[0]) for name, relation in relations.items()]
    else:
        bars = [build_bar(name, count, sum(counts.values())) for name, count in counts.items()]
    return sorted(bars, key=lambda bar: -bar.fraction)


def count_evidence(embedding: Embedding) -> list[Bar]:
    """Count the vectors by their `evidence`."""
    return [
        build_bar(label, count, len(embedding), color)
        for key, (label, color) in EVIDENCE_STYLES.items()
        if (count := int((embedding.evidence == key).sum()))
    ]


def build_degree_histogram(graph: Graph) -> list[Bar]:
    """Count the nodes by degree, in power-of-two bins that are named by their lower bound."""
    counts = np.bincount(np.frexp(graph.degrees)[1])
    names = [f"{2**exponent // 2}" if exponent <= 10 else f"{2 ** (exponent - 11)}k" for exponent in range(len(counts))]
    return _build_histogram(names, counts)


def build_probability_histogram(graph: Graph) -> list[Bar]:
    """Count the edges by probability, in ten bins that are named by their lower bound."""
    if graph.probabilities is None or not graph.n_edges:
        return []
    counts = np.histogram(graph.probabilities.data, np.arange(11) / 10)[0] // (1 if graph.directed else 2)
    return _build_histogram([f"{index / 10:g}" for index in range(10)], counts)


def _count_missing_values(graph: Graph) -> dict[str, tuple[int, int]]:
    """Return each column's number of missing values, and the number of nodes whose type has the column."""
    counts = {}
    for column in [] if graph.attributes is None else graph.attributes.get_columns():
        total = int(graph.compute_scope_mask(column.name).sum())
        counts[column.name] = (max(0, total - column.count()), total)
    return counts


def _format_type(column_type: ColumnType) -> str:
    return "integers" if column_type is ColumnType.INTEGER else column_type.description


def build_bar(name: str, count: int, total: int, color: str = OTHER_COLOR, detail: str = "") -> Bar:
    """Return the bar of `count` out of `total`."""
    return Bar(name, count, count / max(1, total), color, detail)


def _build_histogram(names: list[str], counts: np.ndarray) -> list[Bar]:
    return [build_bar(name, int(count), counts.max()) for name, count in zip(names, counts, strict=True)]

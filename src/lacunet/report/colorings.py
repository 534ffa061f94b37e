"""Every way to color and group the nodes of the interactive map, by a key that the URL's fragment uses."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.columns import ColumnType
from lacunet.core.graph import Graph
from lacunet.preprocessing.column_encoders import TfidfEncoder, to_float_array
from lacunet.preprocessing.integer_columns import estimate_numeric_weight
from lacunet.report.colors import (
    Coloring,
    color_by_category,
    color_by_cluster,
    color_by_evidence,
    color_by_quantile,
    color_by_sets,
)
from lacunet.report.data import ReportData
from lacunet.report.sections import NodeGroup
from lacunet.tasks.result import ResultTable

_MAX_COLUMNS = 24
_MAX_SAMPLED_EDGES = 100_000
# Identifiers and free text are never written to the page, and numbers only as bins.
_EXCLUDED_TYPES = (ColumnType.TEXT, ColumnType.IDENTIFIER, ColumnType.EMPTY)
_EXPORT_COLUMNS = ("id", "name", "links", "confidence")


def is_input_key(key: str) -> bool:
    """Return whether the coloring `key` shows the user's data, rather than a result."""
    return key in ("label", "type") or key.startswith("column-")


def build_colorings(
    graph: Graph,
    report: ReportData,
    rows: np.ndarray,
    incomplete_nodes: list[NodeGroup],
    missing_values: list[NodeGroup],
) -> dict[str, Coloring]:
    """Color the nodes `rows` by each input and each result. The names are unique."""
    results = _build_result_colorings(graph, report, rows)
    groups = [*incomplete_nodes, *(group._replace(name=f"No value for {group.name}") for group in missing_values)]
    members = csr_array(np.array([group.mask[rows] for group in groups]))
    results["missing"] = color_by_sets("missing data", [group.name for group in groups], members)._replace(
        missing_label="(nothing missing)", has_named_groups=True
    )
    inputs = _build_input_colorings(graph, report, rows)
    used_names = {*_EXPORT_COLUMNS, *(coloring.name for coloring in results.values())}
    for key, coloring in inputs.items():
        name = coloring.name
        while name in used_names:
            name += " (column)"
        used_names.add(name)
        inputs[key] = coloring._replace(name=name)
    return inputs | results


def _build_input_colorings(graph: Graph, report: ReportData, rows: np.ndarray) -> dict[str, Coloring]:
    colorings = {}
    if graph.labels is not None:
        name = graph.labels.name or "label"
        if report.predictions is not None and "confidence" not in report.predictions.columns:
            numbers = _align_column(graph, report.predictions.filter("known"), "prediction")
            colorings["label"] = color_by_quantile(name, numbers[rows])
        else:
            colorings["label"] = color_by_category(name, graph.labels[rows])
        colorings["label"] = colorings["label"]._replace(missing_label="(no label)")
    if graph.node_types is not None:
        colorings["type"] = color_by_category("node type", pl.Series(graph.node_types[rows].tolist(), dtype=pl.String))
    if graph.attributes is None:
        return colorings
    names = [name for name, column_type in graph.column_types.items() if column_type not in _EXCLUDED_TYPES]
    edges = graph.edges()[:: 1 + graph.n_edges // _MAX_SAMPLED_EDGES]
    for index, name in enumerate(names[:_MAX_COLUMNS]):
        column = graph.attributes[name]
        match graph.column_types[name]:
            case ColumnType.NUMBER | ColumnType.DATE:
                coloring = color_by_quantile(name, column[rows])
            case ColumnType.INTEGER if estimate_numeric_weight(to_float_array(column), edges) > 0:
                coloring = color_by_quantile(name, column[rows])
            case ColumnType.TAGS:
                coloring = color_by_category(name, _split_tags(column[rows]))
            case _:
                coloring = color_by_category(name, column[rows])
        colorings[f"column-{index}"] = coloring
    return colorings


def _build_result_colorings(graph: Graph, report: ReportData, rows: np.ndarray) -> dict[str, Coloring]:
    colorings = {}
    if report.predictions is not None:
        colorings["prediction"] = _color_by_prediction(graph, report.predictions.filter(known=False), rows)
    if report.candidates is not None:
        names = report.candidates["set"].unique(maintain_order=True).to_list()
        members = _build_members(graph, report.candidates, "set", rows)
        colorings["candidates"] = color_by_sets("candidate for", names, members)._replace(is_ranked=True)
    counts = {level: report.clusters[level].drop_nulls().n_unique() for level in ("cluster", "broad_cluster")}
    for level, count in counts.items():
        if level == "cluster" or count < counts["cluster"]:
            colorings[level] = color_by_cluster(level.replace("_", " "), report.clusters[level][rows], count)
    if report.modules is not None and not report.modules.is_empty():
        names = [
            f"Module {module['module']}" + (f": {module['term']}" if module.get("term") else "")
            for module in report.modules.unique("module", maintain_order=True).iter_rows(named=True)
        ]
        members = _build_members(graph, report.modules, "module", rows)
        colorings["module"] = color_by_sets("module", names, members)._replace(
            description="Modules overlap. A node is colored by its best one.", has_named_groups=True
        )
    colorings["evidence"] = color_by_evidence(report.embedding.evidence[rows])._replace(
        description="The inputs that each node's vector was computed from."
    )
    colorings["degree"] = color_by_quantile("number of links", pl.Series(graph.degrees[rows]))
    return colorings


def _color_by_prediction(graph: Graph, predictions: pl.DataFrame, rows: np.ndarray) -> Coloring:
    """Color the predicted nodes. A class has the color that it has as a label."""
    values = _align_column(graph, predictions, "prediction")[rows]
    if "confidence" not in predictions.columns:
        return color_by_quantile("prediction", values)._replace(missing_label="(not predicted)")
    assert graph.labels is not None
    labels = color_by_category("", graph.labels[rows])
    is_multilabel = bool((graph.labels.list.len() > 1).any())
    coloring = color_by_category("prediction", values.str.split(";") if is_multilabel else values)
    label_colors = dict(zip(labels.values, labels.colors, strict=True))
    return coloring._replace(
        colors=[label_colors.get(*pair) for pair in zip(coloring.values, coloring.colors, strict=True)],
        confidences=_align_column(graph, predictions, "confidence")[rows].fill_null(0).to_numpy(),
        missing_label="(not predicted)",
    )


def _align_column(graph: Graph, table: pl.DataFrame, name: str) -> pl.Series:
    """Return a column of `table` in the graph's node order, with null for the nodes that `table` lacks."""
    indices = pl.Series(dtype=pl.Int64).clear(len(graph)).scatter(graph.rows(table["id"]), np.arange(len(table)))
    return table[name].gather(indices)


def _build_members(graph: Graph, table: ResultTable, set_column: str, rows: np.ndarray) -> csr_array:
    """Return the sets × `rows` matrix of a table whose sets are contiguous. Each set's members keep their order."""
    map_indices = np.full(len(graph), -1)
    map_indices[rows] = np.arange(len(rows))
    indices = map_indices[graph.rows(table["id"])]
    set_indices = table[set_column].rle_id().to_numpy()
    counts = np.bincount(set_indices[indices >= 0], minlength=table[set_column].n_unique())
    indptr = np.concatenate([[0], counts.cumsum()])
    return csr_array((np.ones(indptr[-1], bool), indices[indices >= 0], indptr), (len(counts), len(rows)))


def _split_tags(column: pl.Series) -> pl.Series:
    encoder = TfidfEncoder.fit(column, is_text=False)
    matrix = encoder.transform(column)
    tags = [[encoder.terms[index] for index in row] for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    return pl.Series(tags, dtype=pl.List(pl.String))

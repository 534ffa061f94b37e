"""Encoding each partition's node rows. The column types and the encoder are fitted on a bounded sample."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option, get_code
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.distributed.backend import DaskBackend, StoredMatrix, find_partitions
from lacunet.distributed.dataset import ParquetDataset
from lacunet.distributed.nodes import ROW_COLUMN, NodeTable
from lacunet.distributed.scratch_files import load_frame, save_frame, save_matrix
from lacunet.distributed.workspace import ScratchFiles
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.label_copies import drop_label_copies
from lacunet.io.graph.reader import read_graph
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import LINE, Table
from lacunet.preprocessing.attribute_encoder import MAX_SAMPLED_EDGES, AttributeEncoder

_MIN_SAMPLE_ROWS = 5_000
_MAX_SAMPLE_ROWS = 200_000
_SAMPLE_BYTES = 100e6
_SAMPLE_COUNT_CODES = ("merged_node_rows", "untyped_nodes")  # reported elsewhere, for all rows
_TYPE_DESCRIPTIONS: dict[type[pl.DataType], str] = {
    pl.String: "text",
    pl.List: "lists",
    pl.Boolean: "booleans",
    pl.Datetime: "dates",
    pl.Float64: "numbers",
    pl.Array: "vectors of one length",
}


class StoredAttributes(NamedTuple):
    """The encoder, the matrices of `EncodedAttributes`, and the diagnostics of the columns."""

    encoder: AttributeEncoder
    matrix: StoredMatrix
    missing_mask: StoredMatrix
    has_attributes: StoredMatrix
    diagnostics: list[str]

    @classmethod
    def create_empty(cls, backend: DaskBackend) -> Self:
        """Return the attributes of a graph without a node table."""
        sizes = np.diff(backend.bounds).tolist()
        empty = backend.create_matrix(lambda partition: csr_array((sizes[partition], 0), dtype=np.float32))
        has_attributes = backend.create_matrix(lambda partition: np.zeros(sizes[partition], bool))
        return cls(AttributeEncoder(), empty, empty, has_attributes, [])


def encode_attributes(
    backend: DaskBackend,
    nodes: NodeTable,
    row_files: ScratchFiles,
    adjacency: StoredMatrix,
    directed: bool,
    options: ReadOptions,
    seed: int,
) -> StoredAttributes:
    """Fit the encoder on a sample of the rows in `row_files`, and apply it to each partition."""
    workspace = backend.workspace
    dataset = nodes.ids.dataset
    sizes = np.diff(backend.bounds).tolist()
    keywords: dict[str, Any] = {"decimal": options.decimal, "day_first": options.day_first, **nodes.declared_columns}
    keywords["node_type"] = nodes.type_column or "none"
    max_rows = int(np.clip(_SAMPLE_BYTES / dataset.row_bytes, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS))
    rows, sample_adjacency = _sample_nodes(backend, adjacency, max_rows, seed)
    frame = _gather_table_rows(backend, row_files, rows)
    sample = replace(_parse_node_rows(dataset, frame, keywords), adjacency=sample_adjacency, directed=directed)
    screened = drop_label_copies(sample, _parse_labels(nodes, frame))
    copied_features = _find_removed_features(sample, screened)
    encoder = AttributeEncoder.fit(screened)
    columns = [] if sample.attributes is None else sample.attributes.columns
    types = _classify_columns(sample) | {name: pl.Array for name in dataset.columns if name not in columns}

    # Columns that stayed text or tags in the sample do so everywhere.
    text_columns = [name for name in columns if types.get(name) in (pl.String, pl.List)]
    keywords["categorical"] = [
        *keywords["categorical"],
        *(name for name in text_columns if name not in sample.declared_types),
    ]
    # A partition may have too few values for type inference, so each is parsed together with these sampled rows.
    context_files = workspace.allocate_files(1)
    save_frame(context_files[0], frame.gather_every(-(-len(frame) // _MIN_SAMPLE_ROWS)))
    output_files = [workspace.allocate_files(backend.partition_count) for _ in range(3)]

    def encode_partition(partition: int) -> list[tuple[int, ...]]:
        frames = [load_frame(row_files[partition]), load_frame(context_files[0])]
        graph = _parse_node_rows(dataset, pl.concat(frames), keywords)
        del frames
        _check_column_types(dataset.name, graph, types)
        if graph.features is not None and len(copied_features):
            graph.features.data[np.isin(graph.features.indices, copied_features)] = 0
            graph.features.eliminate_zeros()
        encoded = encoder.transform(graph)
        matrices = (encoded.matrix, encoded.missing_mask, encoded.has_attributes)
        for files, matrix in zip(output_files, matrices, strict=True):
            save_matrix(files[partition], matrix[: sizes[partition]])
        return [matrix.shape[1:] for matrix in matrices]

    row_shapes = workspace.run_tasks(encode_partition, backend.partition_count, "Encoding attributes")[0]
    matrix, missing_mask, has_attributes = (
        StoredMatrix(files, (backend.row_count, *row_shape), is_sparse=bool(row_shape))
        for files, row_shape in zip(output_files, row_shapes, strict=True)
    )
    diagnostics = [
        *dataset.diagnostics,
        *(diagnostic for diagnostic in screened.notes if get_code(diagnostic) not in _SAMPLE_COUNT_CODES),
        *screened.describe_columns(),
    ]
    if len(rows) < backend.row_count:
        template = "The columns' types, scales and statistics come from a sample of {nodes}."
        diagnostics.append(Diagnostic("columns_sampled", template, nodes=format_count(len(rows), "node")))
    return StoredAttributes(encoder, matrix, missing_mask, has_attributes, diagnostics)


def _parse_node_rows(dataset: ParquetDataset, frame: pl.DataFrame, keywords: dict[str, Any]) -> Graph:
    """Parse node rows as `read_graph` does, preserving their order."""
    frame = frame.drop(ROW_COLUMN)
    table = replace(dataset.wrap_rows(frame), sample=frame.drop(LINE).head())
    no_edges = Table.from_frame("", pl.DataFrame(schema={"source": pl.String, "target": pl.String}))
    return read_graph(GraphSource(no_edges, nodes=table, preserves_order=True), **keywords)


def _parse_labels(nodes: NodeTable, frame: pl.DataFrame) -> pl.Series | None:
    column = nodes.label_column
    if column is None or not frame[column].count():
        return None
    rows = frame[[*nodes.ids.columns, column, LINE, ROW_COLUMN]]
    return _parse_node_rows(nodes.ids.dataset, rows, {"labels": column}).labels


def _find_removed_features(graph: Graph, screened: Graph) -> np.ndarray:
    if graph.features is None or screened.features is None or screened.features is graph.features:
        return np.empty(0, np.int32)
    return np.setdiff1d(graph.features.indices, screened.features.indices)


def _gather_table_rows(backend: DaskBackend, row_files: ScratchFiles, rows: np.ndarray) -> pl.DataFrame:
    def select_rows(partition: int) -> pl.DataFrame:
        is_selected = pl.col(ROW_COLUMN).is_in(pl.Series(rows, dtype=pl.Int32).implode())
        return load_frame(row_files[partition]).filter(is_selected)

    return pl.concat(backend.workspace.run_tasks(select_rows, backend.partition_count, "Sampling the nodes"))


def _sample_nodes(
    backend: DaskBackend, adjacency: StoredMatrix, max_rows: int, seed: int
) -> tuple[np.ndarray, csr_array]:
    """Return the rows to fit the encoder on, and among them the edges that it would sample from the whole graph."""
    workspace = backend.workspace
    bounds = backend.bounds
    node_count = backend.row_count
    entry_counts = workspace.run_tasks(lambda index: adjacency.load_partition(index).nnz, backend.partition_count)
    entry_offsets = np.r_[0, np.cumsum(entry_counts)]
    stride = max(1, entry_offsets[-1] // (MAX_SAMPLED_EDGES if node_count <= max_rows else max_rows // 16))

    def sample_edges(partition: int) -> np.ndarray:
        matrix = adjacency.load_partition(partition)
        entries = np.arange(-entry_offsets[partition] % stride, matrix.nnz, stride)
        return np.array([bounds[partition] + find_partitions(matrix.indptr, entries), matrix.indices[entries]])

    endpoints = np.hstack(workspace.run_tasks(sample_edges, backend.partition_count))
    random_count = node_count if node_count <= max_rows else max_rows - endpoints.size
    rows = np.union1d(create_rng(seed, "columns").choice(node_count, random_count, replace=False), endpoints)
    coordinates = tuple(np.searchsorted(rows, endpoints))
    return rows, csr_array((np.ones(endpoints.shape[1]), coordinates), (len(rows), len(rows)))


def _classify_columns(graph: Graph) -> dict[str, type[pl.DataType]]:
    """Return a key of `_TYPE_DESCRIPTIONS` for each column that has observed values."""
    if graph.attributes is None:
        return {}
    return {column.name: _classify_dtype(column.dtype) for column in graph.attributes if column.count()}


def _classify_dtype(dtype: pl.DataType) -> type[pl.DataType]:
    if dtype.is_temporal():
        return pl.Datetime
    return type(dtype) if dtype in (pl.String, pl.List, pl.Boolean) else pl.Float64


def _check_column_types(name: str, graph: Graph, sample_types: dict[str, type[pl.DataType]]) -> None:
    for column, actual in _classify_columns(graph).items():
        expected = sample_types.get(column, actual)
        if actual is not expected:
            diagnostic = Diagnostic(
                "column_type_differs_from_sample",
                "{name}: the column {column!r} reads as {expected} in a sample, but elsewhere as {actual}. Correct it, "
                "or name it with {categorical}, {numeric} or {ignore}.",
                name=name,
                column=column,
                expected=_TYPE_DESCRIPTIONS[expected],
                actual=_TYPE_DESCRIPTIONS[actual],
                categorical=Option("categorical"),
                numeric=Option("numeric"),
                ignore=Option("ignore"),
            )
            raise InputError(diagnostic)

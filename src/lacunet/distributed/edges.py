"""From chunks of an edge table to partitioned matrices, by the rules of `io`."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from operator import add
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.edge_records import EdgeRecords
from lacunet.core.exceptions import InputError
from lacunet.core.rows import expand_row_indices
from lacunet.distributed.backend import DaskBackend, StoredMatrix, build_csr_partition, find_partitions
from lacunet.distributed.dataset import ParquetDataset
from lacunet.distributed.numbering import IdSketch, NodeNumbering, TableIds, check_id_column
from lacunet.distributed.scratch_files import (
    load_frame,
    read_shuffle_files,
    save_frame,
    save_matrix,
    write_shuffle_file,
)
from lacunet.distributed.workspace import ScratchFiles, Workspace
from lacunet.io.graph.adjacency import EdgeCounts, build_adjacency, describe_counts
from lacunet.io.graph.edge_columns import choose_edge_columns
from lacunet.io.graph.edges import EdgeRows, describe_directed_input, read_edge_rows
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.sides import Endpoints, TypePair, build_mask, choose_sides
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.options import ReadOptions


class EdgeMatrices(NamedTuple):
    """A graph's weights and probabilities, the diagnostics of merged and dropped rows, and any typed records."""

    adjacency: StoredMatrix
    probabilities: StoredMatrix | None
    n_edges: int
    diagnostics: list[str]
    record_files: ScratchFiles | None


class _ChunkSummary(NamedTuple):
    sketch: IdSketch
    diagnostics: list[str]
    has_directed_rows: bool
    type_names: tuple[str, ...]
    sides: TypePair | None
    has_disjoint_endpoints: bool


@dataclass(frozen=True)
class EdgeTable:
    """A validated edge table. In each of `row_files`, the endpoints are indices into that chunk's ids.

    Attributes:
        value_roles: "weight" and "probability", where the table has them.
        chunk_type_names: For each chunk, the edge types that its column "type" indexes.
        sides: The node types that the header gives the sources and the targets.
        may_be_two_sided: Whether no chunk has an id in both endpoint columns.
    """

    ids: TableIds
    row_files: ScratchFiles
    value_roles: list[str]
    directed: bool
    diagnostics: list[str]
    chunk_type_names: list[tuple[str, ...]]
    sides: TypePair | None
    may_be_two_sided: bool

    @property
    def type_names(self) -> tuple[str, ...]:
        """The edge types, sorted; empty if the edges have none."""
        return tuple(sorted(set().union(*self.chunk_type_names)))

    @classmethod
    def read(cls, workspace: Workspace, dataset: ParquetDataset, options: ReadOptions) -> Self:
        """Read and validate every chunk."""
        columns = choose_edge_columns(dataset.wrap_rows(dataset.sample), options)
        endpoint_columns = [columns.source, columns.target]
        value_columns = {role: name for role in ("weight", "probability") if (name := getattr(columns, role))}
        for name in endpoint_columns:
            check_id_column(dataset, name)
        for role, name in value_columns.items():
            if dataset.sample[name].dtype == pl.String:  # the decimal separator can't be inferred from one chunk
                raise InputError(f"{dataset.name} has the {role} as text in {name!r}. Save that column as numbers.")
        chunk_count = len(dataset.chunk_starts)
        id_files = workspace.allocate_files(chunk_count)
        row_files = workspace.allocate_files(chunk_count)

        def read_chunk(chunk: int) -> _ChunkSummary:
            table = dataset.wrap_rows(dataset.read_chunk(chunk).cast(dict.fromkeys(endpoint_columns, pl.String)))
            index = NodeIndex()
            rows = read_edge_rows(table, options, index, None)
            frame = pl.DataFrame({"source": rows.sources, "target": rows.targets, "line": rows.lines, **rows.values})
            if rows.types:
                frame = frame.with_columns(type=rows.types.codes)
            declares_undirected = False if rows.is_undirected is None else rows.is_undirected
            save_frame(row_files[chunk], frame.with_columns(is_undirected=declares_undirected))
            save_frame(id_files[chunk], index.texts.to_frame("id"))
            has_directed_rows = rows.is_undirected is not None and not rows.is_undirected.all()
            sketch = IdSketch.from_ids(index.texts, np.append(rows.sources, rows.targets))
            endpoints = Endpoints(table.name, rows.sources, rows.targets, rows.endpoint_names)
            return _ChunkSummary(
                sketch,
                table.diagnostics,
                has_directed_rows,
                rows.types.names if rows.types else (),
                choose_sides(endpoints, index, options.bipartite),
                not build_mask(rows.sources, len(index))[rows.targets].any(),
            )

        results = workspace.run_tasks(read_chunk, chunk_count, "Reading the edges")
        sketches, chunk_diagnostics, has_directed_rows, type_names, sides, are_disjoint = zip(*results, strict=True)
        _check_chunks_agree(dataset.name, chunk_diagnostics)
        diagnostics = [*dataset.diagnostics, *chunk_diagnostics[0]]
        directed = any(has_directed_rows) if options.directed is None else bool(options.directed)
        if directed and options.directed is None:
            diagnostics.append(describe_directed_input(dataset.name))
        ids = TableIds(dataset, endpoint_columns, id_files, list(sketches))
        common_sides = sides[0] if all(sides) else None
        may_be_two_sided = options.bipartite is None and all(are_disjoint)
        return cls(
            ids, row_files, list(value_columns), directed, diagnostics, list(type_names), common_sides, may_be_two_sided
        )

    def count_endpoint_ids(self, workspace: Workspace, values: pl.Series) -> int:
        """Return how many of a few values are ids of endpoints."""
        if values.dtype.is_nested():
            return 0
        texts = values.drop_nulls().cast(pl.String)
        id_files = self.ids.id_files
        masks = workspace.run_tasks(
            lambda chunk: texts.is_in(load_frame(id_files[chunk])["id"].implode()).to_numpy(), len(id_files)
        )
        return int(np.any(masks, axis=0).sum())

    def build_matrices(self, backend: DaskBackend, numbering: NodeNumbering, options: ReadOptions) -> EdgeMatrices:
        """Shuffle all rows of each edge to one partition, and merge them there."""
        workspace = backend.workspace
        bounds = backend.bounds
        partition_count = backend.partition_count
        dataset = self.ids.dataset
        row_files = self.row_files
        value_roles = self.value_roles
        directed = self.directed
        shuffle_files = workspace.allocate_files(len(row_files))
        weight_files = workspace.allocate_files(partition_count)
        probability_files = workspace.allocate_files(partition_count)
        chunk_type_names = self.chunk_type_names
        type_names = self.type_names
        record_files = workspace.allocate_files(partition_count) if type_names else None

        def scatter_rows(chunk: int) -> None:
            rows = load_frame(row_files[chunk])
            code_to_row = numbering.load_rows(0, chunk)
            rows = rows.with_columns(
                pl.Series(name, code_to_row[rows[name].to_numpy()]) for name in ("source", "target")
            )
            if type_names:
                rows = rows.with_columns(
                    type=TypeCodes(rows["type"].to_numpy(), chunk_type_names[chunk]).recode(type_names)
                )
            if directed and options.directed is None:
                rows = pl.concat([rows, rows.filter("is_undirected").with_columns(source="target", target="source")])
            keys = rows["source"] if directed else rows.select(pl.min_horizontal("source", "target")).to_series()
            receivers = find_partitions(bounds, keys.to_numpy())
            write_shuffle_file(shuffle_files[chunk], rows.drop("is_undirected"), receivers, partition_count)

        def merge_rows(partition: int) -> tuple[int, EdgeCounts]:
            rows = read_shuffle_files(shuffle_files, partition)
            nodes, codes = np.unique(pl.concat([rows["source"], rows["target"]]).to_numpy(), return_inverse=True)
            source_codes, target_codes = np.split(codes.astype(np.int32), 2)
            values = {role: rows[role].to_numpy() for role in value_roles}
            types = TypeCodes(rows["type"].to_numpy(), type_names) if type_names else None
            edge_rows = EdgeRows(dataset, source_codes, target_codes, rows["line"].to_numpy(), values, None, types)
            del rows, codes
            ids = cast(np.ndarray, _LazyIds(numbering, nodes))
            merged = build_adjacency(edge_rows, ids, np.arange(len(nodes), dtype=np.int32), directed, options)
            sources = nodes[expand_row_indices(merged.adjacency)]
            targets = nodes[merged.adjacency.indices]
            is_local = directed | (sources < targets)
            for files, matrix in ((weight_files, merged.adjacency), (probability_files, merged.probabilities)):
                if matrix is not None:
                    entries = (sources[is_local], targets[is_local], matrix.data[is_local])
                    save_matrix(files[partition], build_csr_partition(*entries, bounds, partition))
            if record_files is not None and merged.records is not None:
                save_frame(record_files[partition], _build_record_frame(merged.records, nodes, type_names))
            return int(is_local.sum()), merged.counts

        def assemble_matrix(files: ScratchFiles) -> StoredMatrix:
            matrix = StoredMatrix(files, (backend.row_count, backend.row_count), is_sparse=True)
            return matrix if directed else backend.map_host_rows(add, matrix, backend.transpose(matrix))

        workspace.run_tasks(scatter_rows, len(row_files), "Sorting the edges")
        edge_counts, event_counts = zip(
            *workspace.run_tasks(merge_rows, partition_count, "Building the graph"), strict=True
        )
        adjacency = assemble_matrix(weight_files)
        probabilities = assemble_matrix(probability_files) if "probability" in value_roles else None
        diagnostics = describe_counts(sum(event_counts, Counter()))
        return EdgeMatrices(adjacency, probabilities, sum(edge_counts), diagnostics, record_files)


@dataclass(frozen=True)
class _LazyIds:
    """The ids of some rows. One is loaded only if an error message names it."""

    numbering: NodeNumbering
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> object:
        return self.numbering[self.rows[index]]


def _build_record_frame(records: EdgeRecords, nodes: np.ndarray, type_names: tuple[str, ...]) -> pl.DataFrame:
    """Return one partition's records, with the whole graph's node indices and type codes."""
    columns = {
        "source": nodes[records.sources],
        "target": nodes[records.targets],
        "type": TypeCodes(np.asarray(records.types), records.type_names).recode(type_names),
        "weight": records.weights,
        "probability": records.probabilities,
    }
    return pl.DataFrame({name: values for name, values in columns.items() if values is not None})


def _check_chunks_agree(name: str, chunk_diagnostics: tuple[list[Diagnostic], ...]) -> None:
    """Raise `InputError` if an inference, such as the scale of a score, was made for only some of the chunks."""
    keys = [[(diagnostic.code, diagnostic.fields) for diagnostic in diagnostics] for diagnostics in chunk_diagnostics]
    for diagnostic in chain.from_iterable(chunk_diagnostics):
        if not all((diagnostic.code, diagnostic.fields) in chunk_keys for chunk_keys in keys):
            template = "Only for some rows of {name}: {inference} Save the probabilities as numbers from 0 to 1."
            raise InputError(Diagnostic("inconsistent_chunks", template, name=name, inference=diagnostic))

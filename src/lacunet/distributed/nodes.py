"""From chunks of a node table to each partition's rows."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.formatting import format_count
from lacunet.distributed.backend import DaskBackend, find_partitions
from lacunet.distributed.dataset import ParquetDataset
from lacunet.distributed.edges import EdgeTable
from lacunet.distributed.numbering import IdSketch, NodeNumbering, TableIds, check_id_column
from lacunet.distributed.scratch_files import read_shuffle_files, save_frame, write_shuffle_file
from lacunet.distributed.workspace import ScratchFiles, Workspace
from lacunet.io.graph.edge_columns import resolve_optional_column
from lacunet.io.graph.id_checks import build_disjoint_ids_error, check_ids
from lacunet.io.graph.node_columns import choose_id_column, resolve_declared_columns
from lacunet.io.options import Column, ReadOptions
from lacunet.io.tabular.table import LINE

ROW_COLUMN = "<row>"


@dataclass(frozen=True)
class NodeTable:
    """A node table whose ids have been validated.

    Attributes:
        declared_columns: The columns that each keyword of `read_graph` names.
        label_column: The column of labels, which is among the ignored ones.
    """

    ids: TableIds
    declared_columns: dict[str, list[str]]
    label_column: str | None
    type_column: str | None

    @classmethod
    def read(
        cls,
        workspace: Workspace,
        dataset: ParquetDataset,
        edges: EdgeTable,
        labels: Column | None,
        options: ReadOptions,
    ) -> Self:
        """Find the id column, and write every chunk's ids."""
        count_nodes = partial(edges.count_endpoint_ids, workspace)
        dataset = dataset.restore_index("node", count_nodes)
        id_column = choose_id_column(dataset, options.node_id, count_nodes)
        declared_columns = resolve_declared_columns([dataset], options)
        check_id_column(dataset, id_column)
        type_column = resolve_optional_column(dataset, options.node_type, Option("node_type"))
        label_column = None
        if labels is not None:
            option = Diagnostic(
                "cluster_labels", "{option}, which on a cluster names a column", option=Option("labels")
            )
            label_column = dataset.resolve_column(labels, option)
            declared_columns["ignore"].append(label_column)
        id_files = workspace.allocate_files(len(dataset.chunk_starts))

        def read_ids(chunk: int) -> IdSketch:
            rows = dataset.read_chunk(chunk)
            check_ids(dataset, rows, id_column)
            texts = rows[id_column].cast(pl.String)
            save_frame(id_files[chunk], texts.to_frame("id"))
            return IdSketch.from_ids(texts.unique(), np.empty(0, np.int32))

        sketches = workspace.run_tasks(read_ids, len(id_files), "Reading the nodes")
        return cls(TableIds(dataset, [id_column], id_files, sketches), declared_columns, label_column, type_column)

    def describe_join(self, edges: EdgeTable, numbering: NodeNumbering) -> Diagnostic:
        """Report how the table's ids and the edges' overlap. Raise `InputError` if they are disjoint."""
        dataset = self.ids.dataset
        (id_column,) = self.ids.columns
        endpoint_count, id_count = numbering.node_counts
        if endpoint_count + id_count == len(numbering):
            examples = edges.ids.dataset.sample[edges.ids.columns[0]].unique(maintain_order=True)[:3].to_list()
            raise build_disjoint_ids_error(dataset, id_column, dataset.sample[id_column], examples, Option("node_id"))
        details = [format_count(len(dataset), "row"), f"ids from {id_column!r}"]
        if isolated_count := len(numbering) - endpoint_count:
            details.append(f"{format_count(isolated_count, 'node')} not among the edges")
        if missing_count := len(numbering) - id_count:
            details.append(f"{format_count(missing_count, 'node')} of the edges without a row")
        if duplicate_count := len(dataset) - id_count:
            details.append(f"{format_count(duplicate_count, 'repeated row')} merged")
        return Diagnostic("node_table_joined", "{name}: {details}.", name=dataset.name, details=", ".join(details))

    def partition_rows(self, backend: DaskBackend, numbering: NodeNumbering) -> ScratchFiles:
        """Write each partition's rows in order, with nulls for a node that has none. `ROW_COLUMN` is the node index."""
        workspace = backend.workspace
        bounds = backend.bounds
        partition_count = backend.partition_count
        dataset = self.ids.dataset
        (id_column,) = self.ids.columns
        shuffle_files = workspace.allocate_files(len(dataset.chunk_starts))
        row_files = workspace.allocate_files(partition_count)

        def scatter_rows(chunk: int) -> None:
            nodes = numbering.load_rows(1, chunk)
            rows = dataset.read_chunk(chunk).drop(pl.selectors.by_name(id_column))
            rows = rows.with_columns(pl.Series(ROW_COLUMN, nodes))
            write_shuffle_file(shuffle_files[chunk], rows, find_partitions(bounds, nodes), partition_count)

        def gather_rows(partition: int) -> None:
            nodes = np.arange(bounds[partition], bounds[partition + 1], dtype=np.int32)
            keys = pl.DataFrame({id_column: numbering.load_ids(partition).cast(pl.String), ROW_COLUMN: nodes})
            rows = read_shuffle_files(shuffle_files, partition)
            rows = keys.join(rows, on=ROW_COLUMN, how="left", maintain_order="left_right")
            save_frame(row_files[partition], rows.with_columns(pl.col(LINE).fill_null(0)))

        workspace.run_tasks(scatter_rows, len(shuffle_files), "Sorting the nodes")
        workspace.run_tasks(gather_rows, partition_count)
        return row_files

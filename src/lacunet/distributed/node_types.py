"""Each node's type on the workers: from a column of the node table, or from the side of the edges that it is on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.distributed.backend import DaskBackend, StoredMatrix, find_partitions
from lacunet.distributed.edges import EdgeTable
from lacunet.distributed.nodes import ROW_COLUMN
from lacunet.distributed.numbering import NodeNumbering
from lacunet.distributed.scratch_files import load_frame, read_shuffle_files, save_frame, write_shuffle_file
from lacunet.distributed.workspace import ScratchFiles
from lacunet.io.graph.sides import MIN_CYCLES, name_sides
from lacunet.io.graph.type_codes import UNKNOWN_TYPE, TypeCodes

TYPE_COLUMN = "<type>"


class StoredNodeTypes(NamedTuple):
    """Each node's index in the sorted `names`, and the number of nodes that no input gave a type."""

    codes: StoredMatrix
    names: tuple[str, ...]
    unknown_count: int

    def load_names(self, partition: int) -> np.ndarray:
        """Return the type of each node of one partition."""
        return np.array(self.names, object)[self.codes.load_partition(partition)]

    def describe(self) -> list[str]:
        """Return the diagnostics of the types."""
        if not self.unknown_count:
            return []
        template = "No input gives a type to {nodes}; the type is {type_name!r}."
        nodes = format_count(self.unknown_count, "node")
        return [Diagnostic("untyped_nodes", template, nodes=nodes, type_name=UNKNOWN_TYPE)]


def read_type_column(backend: DaskBackend, row_files: ScratchFiles, column: str) -> StoredNodeTypes:
    """Take the types from each node's first row. Encoding the attributes reports a node with two types."""

    def load_types(partition: int) -> TypeCodes:
        rows = load_frame(row_files[partition]).unique(ROW_COLUMN, keep="first", maintain_order=True)
        return TypeCodes.from_column(rows[column])

    return _store_types(backend, load_types)


def find_side_types(
    backend: DaskBackend, edges: EdgeTable, numbering: NodeNumbering, edge_count: int
) -> StoredNodeTypes | None:
    """Type the nodes by their endpoint column, if the header names two types or the graph is plainly two-sided."""
    if edges.sides is None and not (edges.may_be_two_sided and edge_count - numbering.node_counts[0] + 1 >= MIN_CYCLES):
        return None
    workspace = backend.workspace
    bounds = backend.bounds
    partition_count = backend.partition_count
    row_files = edges.row_files
    shuffle_files = workspace.allocate_files(len(row_files))
    sides = edges.sides or name_sides((edges.ids.columns[0], edges.ids.columns[1]))
    names = tuple(sorted(set(sides)))

    def scatter_endpoints(chunk: int) -> None:
        rows = load_frame(row_files[chunk])
        code_to_row = numbering.load_rows(0, chunk)
        endpoints = pl.concat(
            pl.DataFrame({"node": code_to_row[rows[column].unique().to_numpy()], "code": names.index(side)})
            for column, side in zip(("source", "target"), sides, strict=True)
        )
        receivers = find_partitions(bounds, endpoints["node"].to_numpy())
        write_shuffle_file(shuffle_files[chunk], endpoints, receivers, partition_count)

    def find_shared_node(partition: int) -> int | None:
        nodes = read_shuffle_files(shuffle_files, partition).unique()["node"].sort()
        return next(iter(nodes.filter(nodes.is_duplicated())), None)

    def load_types(partition: int) -> TypeCodes:
        endpoints = read_shuffle_files(shuffle_files, partition)
        codes = np.full(bounds[partition + 1] - bounds[partition], -1, np.int32)
        codes[endpoints["node"].to_numpy() - bounds[partition]] = endpoints["code"].to_numpy()
        return TypeCodes(codes, names)

    workspace.run_tasks(scatter_endpoints, len(row_files), "Typing the nodes")
    shared = [node for node in workspace.run_tasks(find_shared_node, partition_count) if node is not None]
    if not shared:
        return _store_types(backend, load_types)
    if edges.sides is None:
        return None
    diagnostic = Diagnostic(
        "shared_ids_on_cluster",
        "{name}: the id {node!r} is both a {first} and a {second}, and a cluster has one id space. "
        "Write the ids as TYPE:ID, or pass {option} if they are one node.",
        name=edges.ids.dataset.name,
        node=numbering[shared[0]],
        first=sides[0],
        second=sides[1],
        option=Option("bipartite", False),
    )
    raise InputError(diagnostic)


def append_type_column(backend: DaskBackend, row_files: ScratchFiles, types: StoredNodeTypes) -> ScratchFiles:
    """Return copies of the node rows, with `TYPE_COLUMN`."""
    bounds = backend.bounds
    typed_files = backend.workspace.allocate_files(backend.partition_count)

    def write_rows(partition: int) -> None:
        rows = load_frame(row_files[partition])
        names = types.load_names(partition)[rows[ROW_COLUMN].to_numpy() - bounds[partition]]
        save_frame(typed_files[partition], rows.with_columns(pl.Series(TYPE_COLUMN, names.tolist(), pl.String)))

    backend.workspace.run_tasks(write_rows, backend.partition_count)
    return typed_files


def _store_types(backend: DaskBackend, load_types: Callable[[int], TypeCodes]) -> StoredNodeTypes:
    def list_types(partition: int) -> tuple[tuple[str, ...], int]:
        types = load_types(partition)
        return types.fill_missing().drop_unused().names, int((types.codes < 0).sum())

    partition_names, unknown_counts = zip(
        *backend.workspace.run_tasks(list_types, backend.partition_count), strict=True
    )
    names = tuple(sorted(set().union(*partition_names)))
    codes = backend.create_matrix(lambda partition: load_types(partition).fill_missing().recode(names))
    return StoredNodeTypes(codes, names, sum(unknown_counts))

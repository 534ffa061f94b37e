"""The transition matrices of a typed graph's relations, built on the workers."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.edge_records import EdgeRecords
from lacunet.core.rows import expand_row_indices
from lacunet.distributed.backend import DaskBackend, StoredMatrix, find_partitions
from lacunet.distributed.edges import EdgeMatrices, EdgeTable
from lacunet.distributed.node_types import StoredNodeTypes
from lacunet.distributed.scratch_files import load_frame, read_shuffle_files, save_frame, write_shuffle_file
from lacunet.propagation.relations import Relations, build_relation_rows, compute_type_pair_keys, format_type_pairs


def build_relations(
    backend: DaskBackend, edges: EdgeTable, matrices: EdgeMatrices, node_types: StoredNodeTypes | None
) -> Relations[StoredMatrix, StoredMatrix] | None:
    """Return what `Relations.from_graph` does for the same graph in memory."""
    if node_types is None and matrices.record_files is None:
        return None
    workspace = backend.workspace
    bounds = backend.bounds
    partition_count = backend.partition_count
    directed = edges.directed
    type_names = () if node_types is None else node_types.names
    if node_types is None:
        type_codes = backend.map_host_rows(np.zeros_like, backend.create_row_indices(backend.row_count))
    else:
        type_codes = node_types.codes
    typed_files = workspace.allocate_files(partition_count)

    def assign_relations(partition: int) -> tuple[np.ndarray, bool, bool]:
        records = _load_records(matrices, bounds, partition, directed)
        endpoint_types = _look_up_rows(type_codes, bounds, records.select("source", "target").to_numpy()).T
        if "type" not in records:
            records = records.with_columns(type=compute_type_pair_keys(endpoint_types, len(type_names)))
        is_cross_type = np.not_equal(*endpoint_types)
        save_frame(typed_files[partition], records.with_columns(is_two_way=is_cross_type | (not directed)))
        return records["type"].unique().to_numpy(), bool(is_cross_type.any()), not is_cross_type.all()

    partition_keys, has_cross_type, has_same_type = zip(
        *workspace.run_tasks(assign_relations, partition_count, "Typing the edges"), strict=True
    )
    keys = np.unique(np.concatenate(partition_keys))
    if len(keys) < 2 and not any(has_cross_type):
        return None
    names = tuple(edges.type_names[key] for key in keys) if edges.type_names else format_type_pairs(keys, type_names)

    def build_direction(is_reversed: bool) -> StoredMatrix:
        shuffle_files = workspace.allocate_files(partition_count)

        def scatter_records(partition: int) -> None:
            forward = load_frame(typed_files[partition])
            backward = forward.with_columns(source="target", target="source")
            if is_reversed:
                forward, backward = backward, forward
            entries = pl.concat([forward, backward.filter("is_two_way")]).drop("is_two_way")
            receivers = find_partitions(bounds, entries["source"].to_numpy())
            write_shuffle_file(shuffle_files[partition], entries, receivers, partition_count)

        def gather_records(partition: int) -> csr_array:
            columns = {series.name: series.to_numpy() for series in read_shuffle_files(shuffle_files, partition)}
            start, stop, node_count = bounds[[partition, partition + 1, -1]].tolist()
            records = EdgeRecords(
                columns["source"] - start,
                columns["target"],
                np.searchsorted(keys, columns["type"]),
                names,
                weights=columns.get("weight"),
                probabilities=columns.get("probability"),
            )
            return build_relation_rows([records], stop - start, node_count)

        workspace.run_tasks(scatter_records, partition_count, "Sorting the relations")
        return backend.create_matrix(gather_records)

    by_direction = [build_direction(is_reversed=False)]
    if directed and any(has_same_type):
        by_direction.append(build_direction(is_reversed=True))
    return Relations(backend, names, by_direction, type_codes, any(has_cross_type), np.ones(len(names)))


def _load_records(matrices: EdgeMatrices, bounds: np.ndarray, partition: int, directed: bool) -> pl.DataFrame:
    """Return one partition's typed records or, if the edges have no types, its edges."""
    if matrices.record_files is not None:
        return load_frame(matrices.record_files[partition])
    adjacency = matrices.adjacency.load_partition(partition)
    sources = (expand_row_indices(adjacency) + bounds[partition]).astype(np.int32)
    records = pl.DataFrame({"source": sources, "target": adjacency.indices.astype(np.int32), "weight": adjacency.data})
    if matrices.probabilities is not None:
        records = records.with_columns(probability=matrices.probabilities.load_partition(partition).data)
    return records if directed else records.filter(pl.col("source") < pl.col("target"))


def _look_up_rows(values: StoredMatrix, bounds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `values[rows]`, opening one partition at a time."""
    distinct_rows, inverse = np.unique(rows, return_inverse=True)
    offsets = np.searchsorted(distinct_rows, bounds)
    result = np.empty(len(distinct_rows), np.int32)
    for partition in np.flatnonzero(np.diff(offsets)).tolist():
        entries = slice(offsets[partition], offsets[partition + 1])
        result[entries] = values.load_partition(partition)[distinct_rows[entries] - bounds[partition]]
    return result[inverse]

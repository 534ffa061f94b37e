"""`Backend` on a Dask cluster, where a matrix is one scratch file for each range of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse, vstack

from lacunet.core.jit import kernel
from lacunet.core.rows import expand_row_indices
from lacunet.distributed.scratch_files import (
    load_matrix,
    read_shuffle_files,
    save_matrix,
    sort_by_group,
    write_shuffle_file,
)
from lacunet.distributed.workspace import ScratchFiles, Workspace
from lacunet.linalg.backend import HostArray
from lacunet.linalg.chunked_backend import ChunkedBackend
from lacunet.linalg.cpu_backend import map_row_chunks, sum_row_chunks
from lacunet.linalg.intrinsics import prefetch_row
from lacunet.linalg.products import allocate_aligned, get_csr_arrays
from lacunet.linalg.quantization import quantize_normalized_rows

_PREFETCH_DISTANCE = 8  # entries


@dataclass(frozen=True)
class StoredMatrix:
    """A row-partitioned CSR or dense array in scratch files."""

    files: ScratchFiles
    shape: tuple[int, ...]
    is_sparse: bool

    def load_partition(self, partition: int) -> csr_array:
        """Return one partition's rows."""
        return load_matrix(self.files[partition], self.is_sparse)


class DaskBackend(ChunkedBackend[StoredMatrix, StoredMatrix]):
    """Partition i holds the rows from `bounds[i]` up to `bounds[i + 1]`. No partition is empty."""

    def __init__(self, workspace: Workspace, bounds: np.ndarray) -> None:
        self.workspace = workspace
        self.bounds = bounds
        self.partition_count = len(bounds) - 1
        self.row_count = int(bounds[-1])

    def create_matrix(self, compute_partition: Callable[[int], HostArray]) -> StoredMatrix:
        """Return the matrix whose partitions `compute_partition` computes on the workers."""
        files = self.workspace.allocate_files(self.partition_count)

        def write_partition(partition: int) -> tuple[tuple[int, ...], bool]:
            rows = compute_partition(partition)
            save_matrix(files[partition], rows)
            return rows.shape[1:], issparse(rows)

        row_shape, is_sparse = self.workspace.run_tasks(write_partition, self.partition_count)[0]
        return StoredMatrix(files, (self.row_count, *row_shape), is_sparse)

    def create_row_indices(self, row_count: int) -> StoredMatrix:
        bounds = self.bounds
        return self.create_matrix(lambda partition: np.arange(bounds[partition], bounds[partition + 1]))

    def map_host_rows(self, function: Callable[..., HostArray], *matrices: StoredMatrix) -> StoredMatrix:
        return self.create_matrix(lambda partition: map_row_chunks(function, _load_partitions(matrices, partition)))

    def transpose(self, matrix: StoredMatrix) -> StoredMatrix:
        bounds = self.bounds
        partition_count = self.partition_count
        shuffle_files = self.workspace.allocate_files(partition_count)

        def scatter_entries(partition: int) -> None:
            rows = matrix.load_partition(partition)
            row_indices = expand_row_indices(rows).astype(np.int32) + np.int32(bounds[partition])
            entries = pl.DataFrame({"row": rows.indices.astype(np.int32), "column": row_indices, "value": rows.data})
            receivers = find_partitions(bounds, rows.indices)
            write_shuffle_file(shuffle_files[partition], entries, receivers, partition_count)

        def gather_entries(partition: int) -> csr_array:
            rows, columns, values = (series.to_numpy() for series in read_shuffle_files(shuffle_files, partition))
            return build_csr_partition(rows, columns, values, bounds, partition)

        self.workspace.run_tasks(scatter_entries, partition_count)
        return self.create_matrix(gather_entries)

    def gather_rows(self, matrix: StoredMatrix, rows: np.ndarray) -> HostArray:
        bounds = self.bounds
        offsets = np.searchsorted(rows, bounds)
        partitions = np.flatnonzero(np.diff(offsets)).tolist() or [0]

        def select_rows(index: int) -> HostArray:
            partition = partitions[index]
            local_rows = rows[offsets[partition] : offsets[partition + 1]] - bounds[partition]
            return matrix.load_partition(partition)[local_rows]

        chunks = self.workspace.run_tasks(select_rows, len(partitions))
        return vstack(chunks, format="csr") if matrix.is_sparse else np.concatenate(chunks)

    def multiply_sparse(self, matrix: StoredMatrix, dense: StoredMatrix) -> StoredMatrix:
        bounds = self.bounds
        return self.create_matrix(lambda partition: _multiply_partition(matrix, dense, bounds, partition))

    def propagate(self, transitions: StoredMatrix, features: StoredMatrix) -> StoredMatrix:
        bounds = self.bounds
        return self.create_matrix(
            lambda partition: quantize_normalized_rows(_multiply_partition(transitions, features, bounds, partition))
        )

    def _map_chunks(
        self, function: Callable[..., np.ndarray], *matrices: StoredMatrix, out: StoredMatrix | None = None
    ) -> StoredMatrix:
        # `out` is never overwritten: a retried task must find its input unchanged.
        return self.map_host_rows(function, *matrices)

    def _sum_chunks(self, function: Callable[..., np.ndarray], *matrices: StoredMatrix) -> np.ndarray:
        sums = self.workspace.run_tasks(
            lambda partition: sum_row_chunks(function, _load_partitions(matrices, partition)), self.partition_count
        )
        return sum(sums, np.zeros(()))


def find_partitions(bounds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the partition that holds each row."""
    return np.searchsorted(bounds, rows, "right") - 1


def build_csr_partition(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, bounds: np.ndarray, partition: int
) -> csr_array:
    """Return one partition of an n × n matrix from its COO entries, with sorted indices."""
    start, stop, column_count = bounds[[partition, partition + 1, -1]].tolist()
    return csr_array((values, (rows - start, columns)), (stop - start, column_count))


def _load_partitions(matrices: tuple[StoredMatrix, ...], partition: int) -> list[HostArray]:
    return [matrix.load_partition(partition) for matrix in matrices]


def _multiply_partition(matrix: StoredMatrix, dense: StoredMatrix, bounds: np.ndarray, partition: int) -> np.ndarray:
    """Multiply by one partition of `dense` at a time, and open only those that the sparse rows refer to."""
    sparse = matrix.load_partition(partition)
    _, columns, values = get_csr_arrays(sparse)
    order, offsets = sort_by_group(find_partitions(bounds, columns), len(bounds) - 1)
    rows = expand_row_indices(sparse).astype(np.int32)[order]
    columns = columns[order]
    values = values[order]
    out = allocate_aligned((sparse.shape[0], dense.shape[1]), np.float32)
    for source in np.flatnonzero(np.diff(offsets)).tolist():
        entries = slice(offsets[source], offsets[source + 1])
        local_columns = columns[entries] - np.int32(bounds[source])
        _add_coo_product(rows[entries], local_columns, values[entries], dense.load_partition(source), out)
    return out


@kernel
def _add_coo_product(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    for entry in range(len(rows)):
        prefetch_row(dense, columns[min(entry + _PREFETCH_DISTANCE, len(rows) - 1)])
        row = rows[entry]
        column = columns[entry]
        value = values[entry]
        for k in range(out.shape[1]):
            out[row, k] += value * np.float32(dense[column, k])

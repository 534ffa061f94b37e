"""CSR matrices on a device. Each row of a product is summed by one program, so the result is reproducible."""

from dataclasses import dataclass
from typing import Self

import torch
import triton
import triton.language as tl
from scipy.sparse import csr_array, get_index_dtype

from lacunet.gpu.launch import launch_kernel
from lacunet.gpu.transfer import download_tensor, upload_array

_MAX_SHORT_ROW_LENGTH = 512
_COLUMNS_PER_PROGRAM = 128
# The rows per program, the entries per row and iteration, and the warps per program.
LONG_ROW_TILE = (1, 128, 8)
SHORT_ROW_TILE = (4, 4, 2)


@dataclass(frozen=True)
class DeviceCsr:
    """A CSR matrix with int64 `indptr`, int32 `indices` and float32 `data`.

    Attributes:
        long_rows, short_rows: The row indices by descending length, so that a program's rows have similar lengths.
    """

    indptr: torch.Tensor
    indices: torch.Tensor
    data: torch.Tensor
    long_rows: torch.Tensor
    short_rows: torch.Tensor

    @classmethod
    def from_tensors(cls, indptr: torch.Tensor, indices: torch.Tensor, data: torch.Tensor) -> Self:
        """Group the rows by length."""
        lengths, rows = indptr.diff().sort(descending=True, stable=True)
        long_count = int((lengths > _MAX_SHORT_ROW_LENGTH).sum())
        return cls(indptr, indices, data, rows[:long_count], rows[long_count:].clone())

    @classmethod
    def from_host(cls, matrix: csr_array, device: torch.device) -> Self:
        """Copy `matrix` to `device`."""
        return cls.from_tensors(
            upload_array(matrix.indptr, device).long(),
            upload_array(matrix.indices, device).int(),
            upload_array(matrix.data, device).float(),
        )

    def to_host(self) -> csr_array:
        """Return a square matrix in host memory."""
        row_count = len(self.indptr) - 1
        indptr = download_tensor(self.indptr).astype(get_index_dtype(maxval=len(self.data)))
        return csr_array((download_tensor(self.data), download_tensor(self.indices), indptr), (row_count, row_count))

    def transpose(self) -> Self:
        """Return the transpose of a square matrix, with sorted indices."""
        columns, order = self.indices.sort(stable=True)
        boundaries = torch.arange(len(self.indptr), dtype=torch.int32, device=order.device)
        rows = torch.repeat_interleave(boundaries[:-1], self.indptr.diff(), output_size=len(order))
        return self.from_tensors(torch.searchsorted(columns, boundaries), rows[order], self.data[order])

    def multiply(self, dense: torch.Tensor) -> torch.Tensor:
        """Return the product with a float32 or int16 matrix, in float32."""
        dense = dense.contiguous()
        column_count = dense.shape[1]
        out = dense.new_empty((len(self.indptr) - 1, column_count), dtype=torch.float32)
        for rows, (*tile, warp_count) in (self.long_rows, LONG_ROW_TILE), (self.short_rows, SHORT_ROW_TILE):
            grid = triton.cdiv(len(rows), tile[0]), triton.cdiv(column_count, _COLUMNS_PER_PROGRAM)
            arguments = self.indptr, self.indices, self.data, dense, out, rows, len(rows), column_count
            launch_kernel(_multiply_rows, grid, *arguments, *tile, _COLUMNS_PER_PROGRAM, warp_count=warp_count)
        return out


@triton.jit(do_not_specialize=["row_count"])
def _multiply_rows(
    indptr: tl.tensor,
    indices: tl.tensor,
    data: tl.tensor,
    dense: tl.tensor,
    out: tl.tensor,
    row_indices: tl.tensor,
    row_count: int,
    column_count: int,
    ROWS: tl.constexpr,
    ENTRIES: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    offsets = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    is_row = offsets < row_count
    rows = tl.load(row_indices + offsets, is_row, 0)
    starts = tl.load(indptr + rows, is_row, 0)
    lengths = (tl.load(indptr + rows + 1, is_row, 0) - starts).to(tl.int32)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < column_count
    totals = tl.zeros((ROWS, ENTRIES, COLUMNS), tl.float32)
    for first_entry in range(0, tl.max(lengths), ENTRIES):
        entries = first_entry + tl.arange(0, ENTRIES)[None, :]
        is_entry = entries < lengths[:, None]
        neighbors = tl.load(indices + starts[:, None] + entries, is_entry, 0).to(tl.int64)
        weights = tl.load(data + starts[:, None] + entries, is_entry, 0)
        pointers = dense + neighbors[:, :, None] * column_count + columns[None, None, :]
        elements = tl.load(pointers, is_entry[:, :, None] & is_column[None, None, :], 0)
        totals += weights[:, :, None] * elements.to(tl.float32)
    pointers = out + rows[:, None] * column_count + columns[None, :]
    tl.store(pointers, tl.sum(totals, 1), is_row[:, None] & is_column[None, :])

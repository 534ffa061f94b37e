"""`Backend` with the dense matrices on a PyTorch device."""

import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lacunet.gpu.random import generate_random_rows
from lacunet.gpu.sparse import DeviceCsr
from lacunet.gpu.transfer import download_tensor, upload_array
from lacunet.linalg.backend import Backend, HostArray
from lacunet.linalg.cpu_backend import CPU_BACKEND, map_row_chunks
from lacunet.linalg.projection import MaskedProjection
from lacunet.linalg.quantization import QUANTIZED_NORM

ELEMENTS_PER_CHUNK = 2**25  # bounds the temporary arrays


class TorchBackend(Backend[Tensor, HostArray]):
    """Dense matrices are tensors. Host matrices are those of `CPU_BACKEND`; a CSR matrix is uploaded at most once."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._device_copies: dict[int, DeviceCsr] = {}

    def create_row_indices(self, row_count: int) -> np.ndarray:
        return CPU_BACKEND.create_row_indices(row_count)

    def map_host_rows(self, function: Callable[..., HostArray], *matrices: HostArray) -> HostArray:
        return CPU_BACKEND.map_host_rows(function, *matrices)

    def sum_host_rows(self, function: Callable[..., np.ndarray], *matrices: HostArray) -> np.ndarray:
        return CPU_BACKEND.sum_host_rows(function, *matrices)

    def transpose(self, matrix: csr_array) -> csr_array:
        if matrix.dtype != np.float32:  # the device would round weights and probabilities
            return CPU_BACKEND.transpose(matrix)
        device_copy = self._get_device_copy(matrix).transpose()
        transposed = device_copy.to_host()
        self._store_device_copy(transposed, device_copy)
        return transposed

    def gather_rows(self, matrix: Tensor | HostArray, rows: np.ndarray) -> HostArray:
        if not isinstance(matrix, Tensor):
            return CPU_BACKEND.gather_rows(matrix, rows)
        return download_tensor(matrix if len(rows) == len(matrix) else matrix[self._upload(rows, np.int64)])

    def generate_random_matrix(self, row_count: int, column_count: int, seed: int) -> Tensor:
        return generate_random_rows(row_count, column_count, seed, self._device)

    def multiply_sparse(self, matrix: csr_array, dense: Tensor) -> Tensor:
        return self._get_device_copy(matrix).multiply(dense)

    def multiply_dense(self, dense: Tensor, factor: np.ndarray) -> Tensor:
        device_factor = self._upload(factor)
        return _map_chunks(lambda rows: rows.float() @ device_factor, dense, out=dense)

    def compute_gram(self, dense: Tensor) -> np.ndarray:
        chunks = (rows.double() for (rows,) in _split_rows(dense))
        return download_tensor(sum(rows.T @ rows for rows in chunks))

    def normalize_rows(self, dense: Tensor, column_scales: np.ndarray) -> Tensor:
        scales = self._upload(column_scales)
        return _map_chunks(lambda rows: _normalize(rows * scales), dense, out=dense)

    def quantize_concatenated(self, matrices: Sequence[Tensor]) -> Tensor:
        return _map_chunks(lambda *chunks: _quantize(torch.hstack(chunks)), *matrices)

    def project_attributes(
        self, projection: MaskedProjection, attributes: csr_array, missing_mask: csr_array
    ) -> Tensor:
        return self._upload(CPU_BACKEND.project_attributes(projection, attributes, missing_mask), np.int16)

    def propagate(self, transitions: csr_array, features: Tensor) -> Tensor:
        return _map_chunks(_quantize, self.multiply_sparse(transitions, features))

    def add_quantized_rows(self, first: Tensor, second: Tensor) -> Tensor:
        return _map_chunks(lambda rows, addend: _quantize(rows.float() + addend), first, second)

    def sum_nonzero_rows(self, features: Tensor, is_excluded: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        is_included = features.any(1)
        if is_excluded is not None:
            is_included &= ~self._upload(is_excluded, np.bool)
        total = sum(torch.where(mask[:, None], rows, 0).sum(0) for rows, mask in _split_rows(features, is_included))
        return download_tensor(total).astype(np.float64), float(is_included.sum())

    def add_centered_rows(
        self, total: Tensor | None, features: Tensor, mean: np.ndarray, weights: np.ndarray, column: int
    ) -> Tensor:
        device_mean = self._upload(mean)

        def add_chunk(rows: Tensor, norms: Tensor, addend: Tensor | float = 0.0) -> Tensor:
            return _normalize(rows - device_mean, torch.where(rows.any(1), norms, 0)[:, None]).add_(addend)

        addends = [] if total is None else [total]
        return _map_chunks(add_chunk, features, self._upload(weights[:, column]), *addends, out=total)

    def project_channels(
        self,
        channels: Sequence[Tensor],
        projection: MaskedProjection | None,
        attributes: csr_array,
        missing_mask: csr_array,
        attribute_scale: float,
        components: np.ndarray,
    ) -> Tensor:
        if projection is None:
            projected = channels[0][:, :0]
        else:
            projected = self._upload(map_row_chunks(projection.transform, [attributes, missing_mask]))
        device_components = self._upload(components)

        def project_chunk(attribute_rows: Tensor, *chunks: Tensor) -> Tensor:
            concatenated = torch.hstack([_normalize(torch.hstack(chunks)), attribute_rows * float(attribute_scale)])
            return _normalize(concatenated @ device_components)

        return _map_chunks(project_chunk, projected, *channels, out=channels[0])

    def _upload(self, array: np.ndarray, dtype: type = np.float32) -> Tensor:
        return upload_array(array, self._device, dtype)

    def _get_device_copy(self, matrix: csr_array) -> DeviceCsr:
        if id(matrix) not in self._device_copies:
            self._store_device_copy(matrix, DeviceCsr.from_host(matrix, self._device))
        return self._device_copies[id(matrix)]

    def _store_device_copy(self, matrix: csr_array, device_copy: DeviceCsr) -> None:
        """Keep `device_copy` until `matrix` or this backend is garbage collected."""
        self._device_copies[id(matrix)] = device_copy
        weakref.finalize(matrix, _discard_device_copy, weakref.ref(self), id(matrix))


def _discard_device_copy(reference: weakref.ref[TorchBackend], key: int) -> None:
    if backend := reference():
        del backend._device_copies[key]


def _normalize(rows: Tensor, norms: Tensor | float = 1.0) -> Tensor:
    """Scale the rows to `norms`. A zero row stays zero."""
    row_norms = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    return rows * torch.where(row_norms > 0, norms / row_norms, 0)


def _quantize(rows: Tensor) -> Tensor:
    return _normalize(rows, QUANTIZED_NORM).short()


def _split_rows(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    chunk_size = max(1, ELEMENTS_PER_CHUNK // max(1, sum(tensor[:1].numel() for tensor in tensors)))
    return zip(*(tensor.split(chunk_size) for tensor in tensors), strict=True)


def _map_chunks(function: Callable[..., Tensor], *tensors: Tensor, out: Tensor | None = None) -> Tensor:
    """Stack the results of `function` on chunks of rows. `out` is reused if it has the result's shape and dtype."""
    start = 0
    for chunks in _split_rows(*tensors):
        rows = function(*chunks)
        if out is None or out.shape[1:] != rows.shape[1:] or out.dtype != rows.dtype:
            out = rows.new_empty((len(tensors[0]), *rows.shape[1:]))
        out[start : start + len(rows)] = rows
        start += len(rows)
    assert out is not None
    return out

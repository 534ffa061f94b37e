"""The scratch files that tasks read and write. Each write is atomic, so a task can be retried at any time."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO
from uuid import uuid4

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

_OFFSET_BYTES = 8


class _IoCounters(threading.local):
    """The sizes of the scratch files that this thread's task has opened and written."""

    bytes_read = 0
    bytes_written = 0


io_counters = _IoCounters()


@contextmanager
def open_atomic_stream(path: Path) -> Iterator[IO[bytes]]:
    """Yield a stream that is renamed to `path` on success. A killed task leaves nothing in `path`'s directory."""
    temporary = path.parent.with_name(f"unfinished-{uuid4().hex}")
    with temporary.open("wb") as stream:
        yield stream
    io_counters.bytes_written += temporary.stat().st_size
    temporary.replace(path)


def save_matrix(path: Path, matrix: csr_array) -> None:
    """Write a CSR or a dense array."""
    arrays = [matrix.data, matrix.indices, matrix.indptr, matrix.shape] if issparse(matrix) else [matrix]
    with open_atomic_stream(path) as stream:
        for array in arrays:
            np.save(stream, np.ascontiguousarray(array), allow_pickle=False)


def load_matrix(path: Path, is_sparse: bool) -> csr_array:
    """Read a CSR array, or memory-map a dense one."""
    io_counters.bytes_read += path.stat().st_size
    if not is_sparse:
        return np.asarray(np.load(path, mmap_mode="c"))
    with path.open("rb") as stream:
        *arrays, shape = (np.load(stream) for _ in range(4))
    return csr_array(tuple(arrays), tuple(shape.tolist()))


def save_frame(path: Path, frame: pl.DataFrame) -> None:
    """Write a frame as an Arrow IPC stream."""
    with open_atomic_stream(path) as stream:
        stream.write(_serialize_frame(frame))


def load_frame(path: Path) -> pl.DataFrame:
    """Read what `save_frame` wrote."""
    return _deserialize_frame(path.read_bytes())


def sort_by_group(groups: np.ndarray, group_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the stable order that sorts `groups`, and each group's offset in it."""
    order = np.argsort(groups.astype(np.min_scalar_type(group_count)), kind="stable")  # radix sort, on a small type
    return order, np.r_[0, np.cumsum(np.bincount(groups, minlength=group_count))]


def write_shuffle_file(path: Path, frame: pl.DataFrame, receivers: np.ndarray, receiver_count: int) -> None:
    """Write one segment of rows for each receiver, after a header of the segments' byte offsets."""
    order, row_offsets = sort_by_group(receivers, receiver_count)
    with open_atomic_stream(path) as stream:
        byte_offsets = [stream.seek(_OFFSET_BYTES * (receiver_count + 1))]
        for start, stop in pairwise(row_offsets):
            stream.write(_serialize_frame(frame[order[start:stop]]))
            byte_offsets.append(stream.tell())
        stream.seek(0)
        stream.write(np.array(byte_offsets, np.int64).tobytes())


def read_shuffle_files(paths: Iterable[Path], receiver: int) -> pl.DataFrame:
    """Return one receiver's rows from every shuffle file, in the order of `paths`."""
    segments = []
    for path in paths:
        with path.open("rb") as stream:
            stream.seek(_OFFSET_BYTES * receiver)
            start, stop = np.frombuffer(stream.read(2 * _OFFSET_BYTES), np.int64).tolist()
            stream.seek(start)
            segments.append(_deserialize_frame(stream.read(stop - start)))
    return pl.concat(segments, rechunk=True)


def _serialize_frame(frame: pl.DataFrame) -> memoryview:
    return frame.write_ipc_stream(None).getbuffer()


def _deserialize_frame(data: bytes) -> pl.DataFrame:
    io_counters.bytes_read += len(data)
    return pl.read_ipc_stream(io.BytesIO(data))

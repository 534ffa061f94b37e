"""A cluster with a scratch directory: running one task per partition, and the memory budget of a task."""

import os
import shutil
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypedDict

lazy import cloudpickle
lazy from distributed import Client, Future, KilledWorker

from lacunet import __version__
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, LacunetError, OutputError, TooLargeError
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import suppress_progress, track_stage
from lacunet.distributed.client import ClusterLike, connect_client
from lacunet.distributed.scratch_files import io_counters
from lacunet.io.writers.temporary import create_temporary_directory

_LIBRARY_BYTES = 340e6  # a worker that has loaded Dask, Polars, SciPy and Numba, and compiled the kernels
_PAUSE_FRACTION = 0.8  # of its memory limit, at which Dask pauses a worker
_MIN_TASK_BYTES = 30e6
_MAX_TASK_BYTES = 4e9
_PAUSE_TIMEOUT_SECONDS = 60


class _WorkerInfo(TypedDict):
    memory_limit: int | None
    nthreads: int
    status: str


class ScratchFiles:
    """Numbered scratch files, deleted when the client's object is garbage-collected. A pickled copy owns nothing."""

    def __init__(self, scratch_directory: Path, count: int) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=scratch_directory))
        self._count = count
        weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Path:
        return self.directory / str(index)

    def __iter__(self) -> Iterator[Path]:
        return (self[index] for index in range(self._count))


class Workspace:
    """The client's side of a job. It can't be pickled, so no task may capture it.

    Attributes:
        task_bytes: The memory budget of one task.
        min_partitions: The minimum number of partitions to split work into.
        bytes_read: The total size of the scratch files that tasks have opened.
        bytes_written: The total size of those that they have written.
    """

    def __init__(self, client: Client, scratch_directory: Path, partitions: int | None, threads: int | None) -> None:
        self._client = client
        self._threads = threads or 1
        self.scratch_directory = scratch_directory
        workers = self._fetch_workers()
        self.task_bytes = min(map(_compute_task_bytes, workers), default=_MIN_TASK_BYTES)
        self.min_partitions = partitions or max(1, sum(worker["nthreads"] for worker in workers))
        self.bytes_read = 0
        self.bytes_written = 0

    def allocate_files(self, count: int) -> ScratchFiles:
        """Return the paths of `count` new files."""
        return ScratchFiles(self.scratch_directory, count)

    def run_tasks[Result](self, task: Callable[[int], Result], count: int, title: str | None = None) -> list[Result]:
        """Return `task(index)` for each index below `count`. A task whose worker dies is retried on another."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # such as the attribute projection
            function = partial(_execute_task, cloudpickle.dumps(task), self._threads)
            futures: list[Future[Any]] = self._client.map(function, range(count), pure=False)
        completed: SimpleQueue[int] = SimpleQueue()
        results: dict[int, Result] = {}
        try:
            for index, future in enumerate(futures):
                future.add_done_callback(lambda _, index=index: completed.put(index))
            with track_stage(title, count) as advance:
                for _ in futures:
                    index = self._wait_for_task(completed)
                    results[index] = self._fetch_result(futures[index])
                    advance(1)
        finally:
            for future in futures:
                future.release()
        return [results[index] for index in range(count)]

    def _fetch_workers(self) -> list[_WorkerInfo]:
        assert self._client.scheduler is not None
        return list(self._client.sync(self._client.scheduler.identity)["workers"].values())

    def _wait_for_task(self, completed: SimpleQueue[int]) -> int:
        """Return the index of a completed task. If all workers stay paused, none would ever complete."""
        last_running = time.monotonic()
        while time.monotonic() - last_running < _PAUSE_TIMEOUT_SECONDS:
            with suppress(Empty):
                return completed.get(timeout=5)
            if self._client.status != "running" or {worker["status"] for worker in self._fetch_workers()} != {"paused"}:
                last_running = time.monotonic()
        raise _build_memory_error("Dask has paused every worker because its memory is nearly full")

    def _fetch_result[Result](self, future: Future[tuple[Result | LacunetError, int, int]]) -> Result:
        try:
            result, bytes_read, bytes_written = future.result()
        except (KilledWorker, MemoryError) as error:
            raise _build_memory_error("One task ran out of memory or killed several workers") from error
        except CancelledError as error:
            raise LacunetError("The cluster was closed or restarted. Nothing was written; run it again.") from error
        if isinstance(result, LacunetError):
            raise result
        self.bytes_read += bytes_read
        self.bytes_written += bytes_written
        return result


@contextmanager
def open_workspace(
    cluster: ClusterLike, parent: Path, partitions: int | None, threads: int | None
) -> Iterator[Workspace]:
    """Yield a workspace whose scratch directory is in `parent`, and is deleted afterwards."""
    with connect_client(cluster) as client, create_temporary_directory(parent) as scratch_directory:
        _check_workers(client, scratch_directory)
        yield Workspace(client, scratch_directory, partitions, threads)


def _check_workers(client: Client, scratch_directory: Path) -> None:
    def inspect_worker() -> tuple[str | None, bool]:  # nested, so that a worker without Lacunet can unpickle it
        try:
            from lacunet import __version__ as version
        except ImportError:
            return None, False
        return version, os.access(scratch_directory, os.R_OK | os.W_OK)

    for worker, (version, has_access) in client.run(inspect_worker, on_error="ignore").items():
        if version != __version__:
            installed = f"Lacunet {version}" if version else "no Lacunet"
            raise InputError(f"The worker {worker} has {installed}. Install Lacunet {__version__} on every worker.")
        if not has_access:
            remedy = "Put the inputs and the output on a shared file system, and run the workers as this user."
            raise OutputError(f"The worker {worker} can't write in {scratch_directory.parent}. {remedy}")


def _build_memory_error(problem: str) -> TooLargeError:
    template = "{problem}. Give the workers more memory or fewer threads, or raise {option}."
    return TooLargeError(Diagnostic("workers_out_of_memory", template, problem=problem, option=Option("partitions")))


def _compute_task_bytes(worker: _WorkerInfo) -> float:
    limit = worker["memory_limit"]
    if not limit:
        return _MAX_TASK_BYTES
    task_bytes = (_PAUSE_FRACTION * limit - _LIBRARY_BYTES) / worker["nthreads"]
    if task_bytes < _MIN_TASK_BYTES:
        required = (_LIBRARY_BYTES + _MIN_TASK_BYTES * worker["nthreads"]) / _PAUSE_FRACTION
        problem = f"A worker's memory limit is {limit / 1e6:,.0f} MB, and it needs {required / 1e6 + 1:,.0f} MB"
        raise TooLargeError(f"{problem}. Raise `dask worker --memory-limit`, or lower its --nthreads.")
    return min(task_bytes, _MAX_TASK_BYTES)


def _execute_task(pickled_task: bytes, threads: int, index: int) -> tuple[object, int, int]:
    """Run a task on a worker. An expected error is returned, which keeps tracebacks out of the workers' logs."""
    io_counters.bytes_read = 0
    io_counters.bytes_written = 0
    try:
        with suppress_progress(), limit_threads(threads):
            result = cloudpickle.loads(pickled_task)(index)  # from the client, as all of Dask's tasks are
    except LacunetError as error:
        result = error
    except OSError as error:
        remedy = "Check that the output's file system has free space, and that every worker shares it."
        result = OutputError(f"A worker can't use the scratch directory ({error.strerror or error}). {remedy}")
    return result, io_counters.bytes_read, io_counters.bytes_written

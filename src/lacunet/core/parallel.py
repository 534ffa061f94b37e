"""One thread pool for all work. Running short chunks on it provides progress bars and a prompt Ctrl-C.

Chunk sizes never depend on the thread count, and BLAS is limited to one thread, so neither changes a result.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache

import numpy as np  # also loads its BLAS, which must precede any limit on it
from threadpoolctl import ThreadpoolController

from lacunet.core.cgroups import get_cpu_quota
from lacunet.core.progress import track_stage
from lacunet.core.validation import check_integer

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_thread_state = threading.local()


def count_usable_cores() -> int:
    """Return the number of cores that this process may use, by its CPU affinity and its cgroup's quota."""
    return int(min(os.process_cpu_count() or 1, get_cpu_quota()))


def get_thread_count() -> int:
    """Return the number of threads for work started here: 1 inside the pool, so that nested work runs inline."""
    if getattr(_thread_state, "in_pool", False):
        return 1
    return _thread_limit.get() or count_usable_cores()


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Run this block's work on `threads` threads; None keeps the current limit."""
    if threads is not None:
        check_integer("threads", threads)
    with _thread_limit.set(threads or _thread_limit.get()), _limit_blas_threads():
        yield


def map_ordered[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, computing a bounded number ahead on the pool."""
    thread_count = get_thread_count()
    if thread_count == 1:
        yield from map(function, items)
        return
    pool = _get_pool(os.getpid(), thread_count)
    pending: deque[Future[Result]] = deque()
    with _limit_blas_threads():
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * thread_count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def iterate_chunks[Result](
    function: Callable[[int, int], Result], total: int, size: int, title: str | None = None
) -> Iterator[Result]:
    """Yield `function(start, stop)` for each chunk of `range(total)`, in order. A chunk should take under a second."""
    ranges = [(start, min(start + size, total)) for start in range(0, total, size)]
    map_ranges = map_ordered if len(ranges) > 1 else map
    with track_stage(title, total) as advance:
        for result, (start, stop) in zip(map_ranges(lambda bounds: function(*bounds), ranges), ranges, strict=True):
            advance(stop - start)
            yield result


def run_chunks[Result](
    function: Callable[[int, int], Result], total: int, size: int, title: str | None = None
) -> list[Result]:
    """Run `function(start, stop)` on each chunk of `range(total)`, and return the results in order."""
    return list(iterate_chunks(function, total, size, title))


def run_balanced_chunks[Result](
    function: Callable[[int, int], Result], costs: np.ndarray, size: int, title: str
) -> list[Result]:
    """Run `function(start, stop)` on ranges of rows whose `costs` sum to about `size`; return the results in order."""
    offsets = np.concatenate([[0], np.cumsum(costs + 1, dtype=np.int64)])
    return run_chunks(
        lambda *bounds: function(*np.searchsorted(offsets, bounds).tolist()), int(offsets[-1]), size, title
    )


def run_interruptibly[Result](function: Callable[[], Result], title: str | None = None) -> Result:
    """Run one long library call that releases the GIL on a daemon thread, so that Ctrl-C need not wait for it."""
    future: Future[Result] = Future()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    with track_stage(title):
        threading.Thread(target=resolve_future, daemon=True).start()
        return future.result()


@cache
def _get_pool(process_id: int, thread_count: int) -> ThreadPoolExecutor:
    """Return this process's pool. `process_id` is a cache key: a forked child lacks its parent's threads."""
    return ThreadPoolExecutor(thread_count, "lacunet", initializer=setattr, initargs=(_thread_state, "in_pool", True))


@lru_cache(maxsize=1)
def _get_blas_controller(is_scipy_blas_loaded: bool) -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _limit_blas_threads() -> Iterator[None]:
    with _get_blas_controller("scipy.linalg" in sys.modules).limit(limits=1):
        yield

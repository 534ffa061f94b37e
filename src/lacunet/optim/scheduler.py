"""Synchronous parallel stochastic gradient descent (SGD) whose result is the same at any thread count.

A round has two phases. In the first, threads compute updates against frozen vectors, each into its own slots. In the
second, they add the updates to the vectors in slot order; a row is updated by the thread that computed its first
slot, which has both in its cache. Each phase is split into shards. A thread claims its own shard and then steals any
other, so training progresses however few threads the operating system schedules.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from lacunet.core.jit import kernel
from lacunet.core.parallel import map_ordered
from lacunet.linalg.intrinsics import TILE_WIDTH, advance_counter, prefetch_row, read_counter
from lacunet.linalg.products import allocate_aligned

ALL_DONE = -1
STALLED = -2
# The counters are the number of finished tasks, then each shard's number of claimed phases, on separate cache lines.
_FINISHED_COUNTER = 0
_COUNTER_STRIDE = 16
_BUCKET_COUNT = 2**16
_MAX_SPIN_COUNT = 200_000
_PREFETCH_DISTANCE = 4
_EXPLORATION_INTERVAL = 16  # batches between trials of the slower thread count


def allocate_tiled(row_count: int, dim: int) -> np.ndarray:
    """Return float32 zeros with `dim` rounded up to a multiple of `TILE_WIDTH`, aligned to a cache line."""
    return allocate_aligned((row_count, -(-dim // TILE_WIDTH) * TILE_WIDTH), np.float32)


def run_rounds(worker: Callable[[np.ndarray, int], bool], thread_count: int) -> None:
    """Call `worker(counters, thread)` on each thread until it returns True. `counters` is for `claim_task`."""
    counters = np.zeros((1 + thread_count) * _COUNTER_STRIDE, np.int64)

    def run_until_done(thread: int) -> None:
        while not worker(counters, thread):
            time.sleep(1e-5)  # yield the core to a descheduled thread that holds a task

    list(map_ordered(run_until_done, range(thread_count)))


class ThreadCountTuner:
    """Selects all threads or half of them for each batch, whichever was faster most recently.

    Rounds move many rows between cores. If the cores share no cache, or are busy, fewer threads finish sooner.
    """

    def __init__(self, max_threads: int) -> None:
        self._seconds_per_item = dict.fromkeys([max_threads, max(1, max_threads // 2)], 0.0)
        self._batch_count = 0

    @contextmanager
    def time_batch(self, item_count: int) -> Iterator[int]:
        """Yield the thread count for a batch of `item_count` items, and record its duration."""
        is_exploring = self._batch_count % _EXPLORATION_INTERVAL == _EXPLORATION_INTERVAL - 1
        select = max if is_exploring else min
        thread_count = select(self._seconds_per_item, key=self._seconds_per_item.__getitem__)
        start_time = time.perf_counter()
        yield thread_count
        if self._batch_count:  # the first batch also loads the kernel
            self._seconds_per_item[thread_count] = (time.perf_counter() - start_time) / item_count
        self._batch_count += 1


@kernel
def claim_task(counters: np.ndarray, thread: int, shard_count: int, phase_count: int) -> int:
    """Return phase × shard_count + shard for a task whose earlier phases are finished, or `ALL_DONE` or `STALLED`."""
    for _ in range(_MAX_SPIN_COUNT):
        phase = read_counter(counters, _FINISHED_COUNTER) // shard_count
        if phase >= phase_count:
            return ALL_DONE
        for offset in range(shard_count):
            shard = (thread + offset) % shard_count
            index = (1 + shard) * _COUNTER_STRIDE
            if read_counter(counters, index) == phase and advance_counter(counters, index, phase):
                return phase * shard_count + shard
    return STALLED


@kernel
def finish_task(counters: np.ndarray) -> None:
    """Report a claimed task as finished."""
    while not advance_counter(counters, _FINISHED_COUNTER, read_counter(counters, _FINISHED_COUNTER)):
        pass


@kernel
def apply_updates(
    vectors: np.ndarray,
    rows: np.ndarray,
    multiplicities: np.ndarray,
    updates: np.ndarray,
    rate_multipliers: np.ndarray,
    update_counts: np.ndarray,
    start_slot: int,
    stop_slot: int,
) -> None:
    """Add to each row whose first slot is in [start_slot, stop_slot) its mean update times its rate multiplier.

    updates[slot] is the sum of multiplicities[slot] updates for rows[slot]. All were computed at the same point, so
    their sum would overshoot. `update_counts` is this thread's scratch array: one zero per row of `vectors`.
    """
    # Rows in one hash bucket have one owner: the shard with the first slot of any of them.
    is_owned = np.empty(_BUCKET_COUNT, np.uint8)
    for slot in range(len(rows) - 1, -1, -1):
        is_owned[rows[slot] & (_BUCKET_COUNT - 1)] = start_slot <= slot < stop_slot
    owned_slots = np.empty(len(rows) + 1, np.int32)
    owned_count = 0
    for slot in range(start_slot, len(rows)):
        owned_slots[owned_count] = slot
        owned_count += is_owned[rows[slot] & (_BUCKET_COUNT - 1)] & (multiplicities[slot] > 0)  # branchless append
    for i in range(owned_count):
        update_counts[rows[owned_slots[i]]] += multiplicities[owned_slots[i]]
    for i in range(owned_count):
        prefetched_slot = owned_slots[min(i + _PREFETCH_DISTANCE, owned_count - 1)]
        prefetch_row(updates, prefetched_slot)
        prefetch_row(vectors, rows[prefetched_slot])
        slot = owned_slots[i]
        row = rows[slot]
        scale = rate_multipliers[row] / np.float32(update_counts[row])
        for k in range(vectors.shape[1]):
            vectors[row, k] += scale * updates[slot, k]
    for i in range(owned_count):
        update_counts[rows[owned_slots[i]]] = 0

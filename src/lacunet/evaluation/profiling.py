"""Wall time and peak memory of a block of code."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

_SAMPLING_INTERVAL_SECONDS = 0.02


@dataclass
class ResourceUsage:
    """The elapsed time, and the process's peak resident memory in megabytes."""

    seconds: float = 0.0
    peak_mb: float = 0.0


@contextmanager
def measure_resources() -> Iterator[ResourceUsage]:
    """Yield a `ResourceUsage` that is complete once the block has ended."""
    process = psutil.Process()
    stop_event = threading.Event()
    usage = ResourceUsage()

    def sample_memory() -> None:
        while True:
            usage.peak_mb = max(usage.peak_mb, process.memory_info().rss / 1e6)
            if stop_event.wait(_SAMPLING_INTERVAL_SECONDS):
                return

    sampler = threading.Thread(target=sample_memory, daemon=True)
    start_time = time.perf_counter()
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start_time
        stop_event.set()
        sampler.join()

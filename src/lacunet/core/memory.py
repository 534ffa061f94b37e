"""Memory limits, checked before a job starts."""

import psutil

from lacunet.core.cgroups import get_memory_headroom
from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import TooLargeError

# The field of psutil's `memory_info` that each of `ulimit -v`, `-d` and `-m` bounds. Not every platform has them.
_USAGE_BY_RLIMIT = {"RLIMIT_AS": "vms", "RLIMIT_DATA": "data", "RLIMIT_RSS": "rss"}


def get_available_bytes() -> int:
    """Return the memory that this process can still allocate, within its cgroup limits and resource limits."""
    process = psutil.Process()
    usage = process.memory_info()
    headrooms = [psutil.virtual_memory().available, get_memory_headroom(usage.rss)]
    for name, field in _USAGE_BY_RLIMIT.items():
        if hasattr(psutil, name) and (limit := process.rlimit(getattr(psutil, name))[0]) != psutil.RLIM_INFINITY:
            headrooms.append(limit - getattr(usage, field))
    return max(0, int(min(headrooms)))


def require_memory(required_bytes: float, job: str, remedy: str) -> None:
    """Raise `TooLargeError` if `required_bytes` are not available. `remedy` is a sentence that says what would fit."""
    available_bytes = get_available_bytes()
    if required_bytes > available_bytes:
        raise TooLargeError(
            Diagnostic(
                "insufficient_memory",
                "{job} needs about {required_gb:,.1f} GB, and {available_gb:,.1f} GB is free. {remedy}",
                job=job,
                required_gb=required_bytes / 1e9,
                available_gb=available_bytes / 1e9,
                remedy=remedy,
            )
        )

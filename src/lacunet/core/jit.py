"""The decorator through which every Numba kernel is compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

# Every fast-math flag but the two that would remove checks for NaN and infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that releases the GIL, and keep its machine code on disk where that is possible."""
    # Numba notices edits to the function's own file only. Its cache key includes this name.
    function.__qualname__ += _hash_imported_kernels(function)
    compiled = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    with suppress(RuntimeError):  # no cache directory is writable: compile in each process
        compiled.enable_caching()
    return compiled


def _hash_imported_kernels(function: Callable[..., Any]) -> str:
    parts = []
    for value in function.__globals__.values():
        if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
            original = inspect.unwrap(value)
            if original.__module__ != function.__module__ and original.__module__.startswith("lacunet."):
                parts.append(original.__qualname__ + _hash_file(original.__code__.co_filename))
    return "_" + hashlib.sha256("".join(sorted(parts)).encode()).hexdigest()[:8] if parts else ""


@cache
def _hash_file(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()

"""The implementations that a `device` parameter selects, and the checks that precede work on a GPU."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

lazy import numpy as np
lazy import torch

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, TooLargeError
lazy from lacunet.gpu.backend import TorchBackend
lazy from lacunet.gpu.search import search_on_device
lazy from lacunet.gpu.skipgram import train_on_device
lazy from lacunet.gpu.walks import DeviceWalker
lazy from lacunet.linalg.backend import Backend
lazy from lacunet.linalg.cpu_backend import CPU_BACKEND
lazy from lacunet.neighbor_search.dense import SearchResult, search_neighbors
lazy from lacunet.optim.skipgram import train_skipgram
lazy from lacunet.proximity.walks import RandomWalker

DEVICES = ("cpu", "cuda")
_OPTIONS = {"cuda": Option("device", "cuda"), "cpu": Option("device", "cpu")}
_WORKSPACE_BYTES = 1.5e9  # the temporary arrays of one chunk or batch, and the libraries' own buffers


def check_device(device: str) -> None:
    """Raise `InputError` if `device` is unknown or unavailable."""
    if device not in DEVICES:
        raise InputError(f"device is {device!r}, but must be one of {', '.join(DEVICES)}.")
    if device == "cuda":
        open_gpu()


def open_gpu() -> torch.device:
    """Return PyTorch's current CUDA device, or raise `InputError`."""
    if not (find_spec("torch") and find_spec("triton")):
        template = '{cuda} needs PyTorch and Triton, on Linux. Run pip install "lacunet[gpu]", or use {cpu}.'
        raise InputError(Diagnostic("missing_gpu_extra", template, **_OPTIONS))
    if not torch.cuda.is_available():
        template = "{cuda} needs an NVIDIA GPU, but PyTorch {version} finds none. Check nvidia-smi, or use {cpu}."
        raise InputError(Diagnostic("no_gpu", template, version=str(torch.__version__), **_OPTIONS))
    return torch.device("cuda")


def get_free_gpu_bytes() -> int:
    """Return the GPU memory that is free, or that PyTorch has cached for reuse."""
    return torch.cuda.mem_get_info(open_gpu())[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()


def require_device_memory(device: str, required_bytes: float, job: str) -> None:
    """Raise `TooLargeError` if `device` is a GPU that has less than `required_bytes` and a workspace free."""
    if device == "cpu":
        return
    required_bytes += _WORKSPACE_BYTES
    free_bytes = get_free_gpu_bytes()
    if required_bytes > free_bytes:
        template = (
            "{job} needs about {required_gb:,.1f} GB of GPU memory, and {free_gb:,.1f} GB is free. "
            "Use fewer dimensions, or {cpu}."
        )
        sizes = {"required_gb": required_bytes / 1e9, "free_gb": free_bytes / 1e9}
        raise TooLargeError(Diagnostic("insufficient_gpu_memory", template, job=job, **sizes, **_OPTIONS))


def select_backend(device: str) -> Backend:
    """Return the backend that keeps dense matrices on `device`. Its host matrices are those of `CPU_BACKEND`."""
    return CPU_BACKEND if device == "cpu" else TorchBackend(open_gpu())


def select_walk_functions(device: str) -> tuple[Callable[..., RandomWalker], Callable[..., np.ndarray]]:
    """Return `RandomWalker` and `train_skipgram`, or their equivalents on `device`."""
    if device == "cpu":
        return RandomWalker, train_skipgram
    return partial(DeviceWalker, open_gpu()), partial(train_on_device, open_gpu())


def select_search_function(device: str, *, exact: bool, recall: float, seed: int) -> Callable[..., SearchResult]:
    """Return `search_neighbors` with these settings, or its equivalent on `device`, which is always exact."""
    if device == "cpu":
        return partial(search_neighbors, exact=exact, recall=recall, seed=seed)
    return partial(search_on_device, open_gpu())

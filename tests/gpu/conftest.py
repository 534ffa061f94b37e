"""With the `gpu` extra, these tests run on a GPU, or else on PyTorch's CPU device with Triton's interpreter."""

import os
from importlib.util import find_spec

import pytest

collect_ignore = ["compile_kernels.py"]  # a script
if find_spec("torch") and find_spec("triton"):
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # read when a kernel is defined
else:
    collect_ignore += ["test_gpu_blend.py", "test_gpu_compilation.py", "test_gpu_search.py", "test_gpu_walks.py"]


@pytest.fixture
def device(monkeypatch):
    """Return the device that device="cuda" selects."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    monkeypatch.setattr("lacunet.gpu.devices.open_gpu", lambda: torch.device("cpu"))
    monkeypatch.setattr("lacunet.gpu.devices.get_free_gpu_bytes", lambda: 2**40)
    # The interpreter's time is proportional to the number of programs.
    monkeypatch.setattr("lacunet.gpu.sparse.SHORT_ROW_TILE", (128, 16, 1))
    monkeypatch.setattr("lacunet.gpu.skipgram.ELEMENTS_PER_PROGRAM", 2**13)
    monkeypatch.setattr("lacunet.gpu.walks.WALKS_PER_PROGRAM", 64)
    return torch.device("cpu")

"""Copies between NumPy arrays and device tensors."""

import numpy as np
import torch
from numpy.typing import DTypeLike


def upload_array(array: np.ndarray, device: torch.device, dtype: DTypeLike | None = None) -> torch.Tensor:
    """Return a contiguous copy of `array` on `device`, converted to `dtype`."""
    return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device, copy=True)


def download_tensor(tensor: torch.Tensor) -> np.ndarray:
    """Return a copy of `tensor` in host memory."""
    array = np.empty(tensor.shape, str(tensor.dtype).removeprefix("torch."))  # NumPy requests huge pages
    torch.from_numpy(array).copy_(tensor)
    return array

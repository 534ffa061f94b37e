"""Validation of the arrays that a model file stores."""

from collections.abc import Mapping

import numpy as np


def get_finite_array(arrays: Mapping[str, np.ndarray], name: str, *shape: int | None) -> np.ndarray:
    """Return the array `name`, or raise `ValueError` unless it is finite and has `shape`, where None is any size."""
    array = arrays[name]
    has_shape = array.ndim == len(shape) and all(size in (None, array.shape[axis]) for axis, size in enumerate(shape))
    if not has_shape or not np.isfinite(array).all():
        raise ValueError(f"its array {name!r} must have the shape {shape} and finite values")
    return array

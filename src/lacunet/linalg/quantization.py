"""Unit rows quantized to int16. Propagation is bound by memory bandwidth, so half the bytes take half the time."""

import numpy as np

from lacunet.core.jit import kernel

QUANTIZED_NORM = 32_000


def quantize_normalized_rows(rows: np.ndarray) -> np.ndarray:
    """Normalize float32 rows and quantize them. A zero row stays zero."""
    out = np.empty(rows.shape, np.int16)
    _normalize_and_quantize(np.ascontiguousarray(rows), out)
    return out


def quantize_rows(rows: np.ndarray) -> np.ndarray:
    """Quantize rows whose norms are at most 1, preserving their relative norms."""
    return (rows * np.float32(QUANTIZED_NORM)).astype(np.int16)


def center_quantized_rows(
    rows: np.ndarray, mean: np.ndarray, norms: np.ndarray | float = 1.0, addend: np.ndarray | None = None
) -> np.ndarray:
    """Subtract `mean` from the nonzero quantized rows, scale them to `norms`, and add `addend`, in float32."""
    out = np.zeros(rows.shape, np.float32) if addend is None else addend.copy()
    _add_centered_rows(np.ascontiguousarray(rows), mean, np.full(len(rows), norms, np.float32), out)
    return out


@kernel
def _normalize_and_quantize(rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        squared_norm = np.float32(1e-30)
        for k in range(rows.shape[1]):
            squared_norm += rows[i, k] * rows[i, k]
        scale = np.float32(QUANTIZED_NORM) / np.sqrt(squared_norm)
        for k in range(rows.shape[1]):
            out[i, k] = np.int32(rows[i, k] * scale)


@kernel
def _add_centered_rows(rows: np.ndarray, mean: np.ndarray, norms: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        l1_norm = np.float32(0)
        squared_norm = np.float32(0)
        for k in range(rows.shape[1]):
            element = np.float32(rows[i, k])
            l1_norm += abs(element)
            squared_norm += (element - mean[k]) * (element - mean[k])
        scale = norms[i] / np.sqrt(squared_norm) if l1_norm > 0 else np.float32(0)
        for k in range(rows.shape[1]):
            out[i, k] += scale * (np.float32(rows[i, k]) - mean[k])

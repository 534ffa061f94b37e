"""Rescaling edge probabilities when nearly all are small.

Almost every possible world of such a graph is empty, so the transition matrix is near the identity.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import replace_data
from lacunet.linalg.backend import Backend, RowMatrix
from lacunet.linalg.cpu_backend import CPU_BACKEND

_MAX_SMALL_PROBABILITY = 0.1
_SAMPLE_SIZE = 20_000


def find_probability_scale[Dense: RowMatrix, Host: RowMatrix](
    probabilities: Host | None, backend: Backend[Dense, Host]
) -> float | None:
    """Return the median of the linked nodes' maximum probabilities, or None if it is too high to need rescaling."""
    if probabilities is None:
        return None
    node_count = probabilities.shape[0]
    rows = create_rng(0, "probability scale").choice(node_count, min(node_count, _SAMPLE_SIZE), replace=False)
    maxima = _compute_row_maxima(backend.gather_rows(probabilities, np.sort(rows)))
    if not maxima.any():
        return None
    scale = float(np.median(maxima[maxima > 0]))
    return scale if scale <= _MAX_SMALL_PROBABILITY else None


def rescale_probabilities[Dense: RowMatrix, Host: RowMatrix](
    probabilities: Host, scale: float, backend: Backend[Dense, Host]
) -> Host:
    """Divide each probability by the geometric mean of its endpoints' maximum probabilities, each at least `scale`.

    Unlike a global factor with clipping at 1, this preserves the ratios between a node's edges.
    """

    def compute_divisors(rows: csr_array) -> csr_array:
        return replace_data(rows, np.repeat(np.sqrt(_compute_row_maxima(rows).clip(scale)), np.diff(rows.indptr)))

    def divide_rows(rows: csr_array, target_divisors: csr_array) -> csr_array:
        return replace_data(rows, (rows.data / (compute_divisors(rows).data * target_divisors.data)).clip(max=1))

    target_divisors = backend.transpose(backend.map_host_rows(compute_divisors, backend.transpose(probabilities)))
    return backend.map_host_rows(divide_rows, probabilities, target_divisors)


def describe_probability_scale(scale: float) -> Diagnostic:
    """Return the diagnostic that reports the rescaling."""
    template = "The probabilities are read as relative, since the median of the nodes' maxima is only {scale:.3g}."
    return Diagnostic("probabilities_rescaled", template, scale=scale)


def rescale_small_probabilities(graph: Graph, diagnostics: list[str]) -> Graph:
    """Return `graph`, or a rescaled copy if its probabilities are small. In that case, append to `diagnostics`."""
    scale = find_probability_scale(graph.probabilities, CPU_BACKEND)
    if scale is None or graph.probabilities is None:
        return graph
    diagnostics.append(describe_probability_scale(scale))
    return replace(graph, probabilities=rescale_probabilities(graph.probabilities, scale, CPU_BACKEND))


def _compute_row_maxima(rows: csr_array) -> np.ndarray:
    maxima = np.zeros(rows.shape[0])
    is_nonempty = np.diff(rows.indptr) > 0
    maxima[is_nonempty] = np.maximum.reduceat(rows.data, rows.indptr[:-1][is_nonempty])
    return maxima

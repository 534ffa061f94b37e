"""The basic algorithms that URGE's slides compare with, compiled by the same decorator as Lacunet's own."""

import numpy as np

from lacunet.core.jit import kernel
from lacunet.proximity.jaccard_formulas import EdgeArrays


@kernel
def compute_basic_transitions(edges: EdgeArrays, rows: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Return some entries of the transition matrix. Each takes a dynamic program over its row's other edges."""
    out = np.empty(len(entries))
    for i in range(len(entries)):
        start = edges.indptr[rows[i]]
        stop = edges.indptr[rows[i] + 1]
        # The Poisson binomial distribution: pmf[k + 1] is the probability that k of the edges so far exist.
        pmf = np.zeros(stop - start + 1)
        next_pmf = np.zeros(stop - start + 1)
        edge_count = 0
        pmf[1] = 1
        for other in range(start, stop):
            if other != entries[i]:
                p = edges.probabilities[other]
                edge_count += 1
                shifted = pmf[: edge_count + 1]  # as slices, this vectorizes
                unshifted = pmf[1:]
                updated = next_pmf[1:]
                for k in range(len(shifted)):
                    updated[k] = p * shifted[k] + (1 - p) * unshifted[k] + 1e-250  # denormals are slow
                pmf, next_pmf = next_pmf, pmf
        total = 0.0
        for k in range(1, len(pmf)):
            total += pmf[k] / k
        out[i] = edges.probabilities[entries[i]] * total
    return out


@kernel
def compute_basic_jaccard(edges: EdgeArrays, means: np.ndarray, variances: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return some rows of Taylor's formula. Each node two hops away takes a merge of the two neighbor lists."""
    indptr, indices, p = edges
    out = np.zeros((len(rows), len(means)))
    visited_by = np.full(len(means), -1)
    for i in range(len(rows)):
        u = rows[i]
        visited_by[u] = u
        for entry in range(indptr[u], indptr[u + 1]):
            for v in indices[indptr[indices[entry]] : indptr[indices[entry] + 1]]:
                if visited_by[v] == u:
                    continue
                visited_by[v] = u
                intersection = 0.0
                covariance = 0.0
                variance = variances[u] + variances[v]
                a = np.uint64(indptr[u])
                a_stop = np.uint64(indptr[u + 1])
                b = np.uint64(indptr[v])
                b_stop = np.uint64(indptr[v + 1])
                while a < a_stop and b < b_stop:
                    if indices[a] < indices[b]:
                        a += np.uint64(1)
                    elif indices[a] > indices[b]:
                        b += np.uint64(1)
                    else:
                        p_neither = (1 - p[a]) * (1 - p[b])
                        intersection += p[a] * p[b]
                        covariance += p[a] * p[b] * p_neither
                        variance += p_neither * (1 - p_neither) - p[a] * (1 - p[a]) - p[b] * (1 - p[b])
                        a += np.uint64(1)
                        b += np.uint64(1)
                offset = indptr[u] + np.searchsorted(indices[indptr[u] : indptr[u + 1]], v)
                if offset < indptr[u + 1] and indices[offset] == v:
                    variance += 2 * p[offset] * (1 - p[offset])
                union = means[u] + means[v] - intersection
                out[i, v] = intersection / union - covariance / union**2 + intersection * variance / union**3
    return out

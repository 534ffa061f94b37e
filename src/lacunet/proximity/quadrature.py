"""Quadrature rules on [0, 1], for the integrals that average over possible worlds."""

import numpy as np


def compute_gauss_legendre(point_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and weights of the Gauss–Legendre rule on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(point_count)
    return (points + 1) / 2, weights / 2


def compute_logarithmic_rule(scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the Gauss–Legendre rule in log(1 + scale · s), for an integrand that is concentrated at s < 1 / scale."""
    scale = max(1.0, scale)
    points, weights = compute_gauss_legendre(32 if scale <= 1000 else 64)
    log_range = np.log1p(scale)
    return np.expm1(log_range * points) / scale, weights * log_range * np.exp(log_range * points) / scale

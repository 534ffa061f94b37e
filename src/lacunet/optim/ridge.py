"""Ridge regression (Hoerl and Kennard, 1970), without an intercept and with an optional prior mean W₀.

argmin ‖X W − Y‖² + λ ‖W − W₀‖² = (XᵀX + λ I)⁻¹ (XᵀY + λ W₀)
"""

import numpy as np

from lacunet.linalg.products import multiply_transposed


def fit_ridge(features: np.ndarray, targets: np.ndarray, penalty: float, prior: np.ndarray | None = None) -> np.ndarray:
    """Return the float64 weights W for the matrices X = `features` and Y = `targets`, λ = `penalty`, W₀ = `prior`."""
    return solve_ridge(multiply_transposed(features, features), multiply_transposed(features, targets), penalty, prior)


def solve_ridge(
    gram: np.ndarray, cross_products: np.ndarray, penalty: float, prior: np.ndarray | None = None
) -> np.ndarray:
    """Solve the normal equations for `gram` = XᵀX and `cross_products` = XᵀY, which may be a vector."""
    if prior is not None:
        cross_products = cross_products + penalty * prior
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), cross_products)

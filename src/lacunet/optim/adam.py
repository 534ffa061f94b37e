"""The Adam optimizer (Kingma and Ba, "Adam: A Method for Stochastic Optimization", ICLR 2015)."""

import numpy as np


class Adam:
    """Minimizes a loss by updating `parameters` in place: θ ← θ − α √(1 − β₂ᵗ) / (1 − β₁ᵗ) · m / (√v + ε).

    m and v are exponential moving averages of the gradient and of its square. They have the gradient's dtype.

    Args:
        parameters: The arrays to optimize.
        beta1: The decay rate of m.
        beta2: The decay rate of v.
        epsilon: ε, which bounds the update where v is near zero.
        scale_epsilon: Multiply ε by √(1 − β₂ᵗ), which adds it to the bias-corrected √v as in the paper's
            Algorithm 1. This matters only for a large ε.
        pooled_axes: The axes over which the squared gradient is averaged, so that those elements share one v.
    """

    def __init__(
        self,
        parameters: list[np.ndarray],
        *,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        scale_epsilon: bool = False,
        pooled_axes: tuple[int, ...] = (),
    ) -> None:
        self._parameters = parameters
        self._beta1 = beta1
        self._beta2 = beta2
        self._epsilon = epsilon
        self._scale_epsilon = scale_epsilon
        self._pooled_axes = pooled_axes
        self._moments: list[tuple[np.ndarray, np.ndarray]] = []
        self._update_count = 0

    def apply_gradients(self, gradients: list[np.ndarray], learning_rate: float) -> None:
        """Update each parameter against its gradient, by about `learning_rate` at most."""
        if not self._moments:
            self._moments = [(np.zeros_like(gradient), np.zeros_like(gradient)) for gradient in gradients]
        self._update_count += 1
        second_correction = (1 - self._beta2**self._update_count) ** 0.5
        step_size = learning_rate * (second_correction / (1 - self._beta1**self._update_count))
        epsilon = self._epsilon * second_correction if self._scale_epsilon else self._epsilon
        for parameter, gradient, moments in zip(self._parameters, gradients, self._moments, strict=True):
            first_moment, second_moment = moments
            first_moment += (1 - self._beta1) * (gradient - first_moment)
            squares = gradient**2
            if self._pooled_axes:
                squares = squares.mean(self._pooled_axes, keepdims=True)
            second_moment += (1 - self._beta2) * (squares - second_moment)
            parameter -= step_size * first_moment / (np.sqrt(second_moment) + epsilon)

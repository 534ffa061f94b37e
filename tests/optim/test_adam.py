import numpy as np
import pytest

from lacunet.optim.adam import Adam


def test_adam_minimizes_quadratic():
    point = np.zeros(2)
    optimizer = Adam([point])
    for _ in range(500):
        optimizer.apply_gradients([np.array([100, 0.01]) * (point - [1, -2])], 0.05)
    assert point == pytest.approx([1, -2], abs=1e-3)


def test_scaled_epsilon_matches_algorithm_1_of_the_paper():
    point = np.zeros(3)
    optimizer = Adam([point], beta1=0.8, beta2=0.95, epsilon=0.1, scale_epsilon=True)
    expected, first_moment, second_moment = np.zeros((3, 3))
    for t, gradient in enumerate(np.random.default_rng(0).normal(size=(20, 3)), start=1):
        optimizer.apply_gradients([gradient], 0.2)
        first_moment = 0.8 * first_moment + 0.2 * gradient
        second_moment = 0.95 * second_moment + 0.05 * gradient**2
        expected -= 0.2 * first_moment / (1 - 0.8**t) / (np.sqrt(second_moment / (1 - 0.95**t)) + 0.1)
    np.testing.assert_allclose(point, expected, rtol=1e-12)

import numpy as np

from lacunet.core.random import create_stream, draw_integer, draw_uniform


def test_streams_are_uniform_and_independent_of_each_other():
    states = [create_stream(0, item) for item in range(2)]
    draws = np.array([[draw_uniform(state) for state in states] for _ in range(4000)])
    assert np.abs(np.sort(draws, axis=0) - np.linspace(0, 1, 4000)[:, None]).max() < 0.03
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.06
    assert {draw_integer(states[0], 3) for _ in range(100)} == {0, 1, 2}

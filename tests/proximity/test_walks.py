import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.core.parallel import limit_threads
from lacunet.optim.skipgram import WALK_END
from lacunet.proximity.walks import RandomWalker


def make_random_transitions(seed, n=8, density=0.6):
    rng = np.random.default_rng(seed)
    weights = rng.random((n, n)) ** 3 * (rng.random((n, n)) < density) * (1 - np.eye(n))
    weights[np.arange(n), (np.arange(n) + 1) % n] += 0.1
    return weights / weights.sum(axis=1, keepdims=True)


def generate_walks(matrix, length, walks_per_node, seed=0, **bias):
    return np.concatenate(list(RandomWalker(csr_array(matrix), length, seed, **bias).generate_batches(walks_per_node)))


def test_first_order_frequencies_match_transitions():
    transitions = make_random_transitions(0)
    walks = generate_walks(transitions, 2000, 25)
    counts = np.zeros_like(transitions)
    np.add.at(counts, (walks[:, :-1], walks[:, 1:]), 1)
    visits = counts.sum(axis=1, keepdims=True)
    assert (
        np.abs(counts - visits * transitions) <= 4.5 * np.sqrt(visits * transitions * (1 - transitions)) + 1e-6
    ).all()


@pytest.mark.parametrize(("p", "q"), [(0.25, 0.25), (4, 1), (0.1, 3), (2, 0.5)])
def test_second_order_frequencies_match_node2vec_bias(p, q):
    transitions = make_random_transitions(1, n=6)
    walks = generate_walks(transitions, 4000, 25, p=p, q=q)
    counts = np.zeros((6, 6, 6))
    np.add.at(counts, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    bias = np.where(np.eye(6), 1 / p, np.where(transitions > 0, 1, 1 / q))
    probabilities = bias[:, None, :] * transitions[None, :, :]
    probabilities /= probabilities.sum(axis=2, keepdims=True)
    visits = counts.sum(axis=2, keepdims=True)
    assert (
        np.abs(counts - visits * probabilities) <= 4.5 * np.sqrt(visits * probabilities * (1 - probabilities)) + 2
    ).all()


@pytest.mark.parametrize("bias", [{}, {"p": 0.5, "q": 2}])
def test_walk_stops_at_sink(bias):
    walks = generate_walks(np.eye(3, k=1), 5, 1, **bias)
    assert sorted(walks.tolist()) == [[0, 1, 2, WALK_END, WALK_END], [1, 2, WALK_END, WALK_END, WALK_END]]


def test_visit_counts_exclude_padding():
    assert RandomWalker(csr_array(np.eye(3, k=1)), 5, 0).count_visits().tolist() == [1, 2, 2]


def test_walks_depend_on_seed_but_not_thread_count():
    def generate_with_threads(seed, threads):
        with limit_threads(threads):
            return generate_walks(make_random_transitions(2, n=300), 600, 1, seed)

    np.testing.assert_array_equal(generate_with_threads(0, 1), generate_with_threads(0, 3))
    assert (generate_with_threads(0, 1) != generate_with_threads(1, 1)).any()

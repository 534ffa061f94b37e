"""Reference implementations for uncertain graphs: enumeration of possible worlds, and dynamic programming."""

from itertools import product

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.lookup import to_object_array


def build_uncertain_graph(p, weights=None, directed=False, pattern=None):
    """Build a graph from dense matrices. `pattern` may keep edges of probability 0."""
    rows, columns = np.nonzero(p if pattern is None else pattern)
    weights = np.ones_like(p) if weights is None else weights
    adjacency, probabilities = (
        csr_array((matrix[rows, columns], (rows, columns)), shape=p.shape) for matrix in (weights, p)
    )
    return Graph(to_object_array(range(len(p))), adjacency, probabilities, directed)


def make_small_graph(seed, directed, weighted=False, nodes=6, edges=9):
    """Return a random graph whose probabilities include 0 and 1, and whose weights span 12 orders of magnitude."""
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(~np.eye(nodes, dtype=bool) if directed else np.triu(np.ones((nodes, nodes)), 1))
    u, v = rng.permutation(pairs)[:edges].T
    p, weights = np.zeros((2, nodes, nodes))
    p[u, v] = np.clip(rng.uniform(-0.15, 1.3, edges), 0, 1)
    weights[u, v] = 10 ** (rng.uniform(-6, 6, edges) * rng.choice([0.1, 1])) if weighted else 1
    if not directed:
        p = p + p.T
        weights = weights + weights.T
    return build_uncertain_graph(p, weights, directed, pattern=weights)


def enumerate_worlds(graph):
    """Yield each world's probability and dense matrix of weights."""
    u, v = graph.edges().T
    p = graph.probabilities.toarray()[u, v]
    weights = graph.adjacency.toarray()[u, v]
    for exists in product([False, True], repeat=len(p)):
        world = np.zeros(graph.adjacency.shape)
        world[u, v] = np.where(exists, weights, 0)
        yield np.where(exists, p, 1 - p).prod(), world if graph.directed else world + world.T


def compute_expectation(graph, function):
    return sum(probability * function(world) for probability, world in enumerate_worlds(graph))


def compute_deterministic_transitions(weights):
    strengths = weights.sum(axis=1)
    return weights / np.where(strengths, strengths, 1)[:, None] + np.diag(strengths == 0)


def count_intersection_and_union(weights):
    adjacency = (weights > 0).astype(float)
    intersection = adjacency @ adjacency.T
    degrees = adjacency.sum(axis=1)
    return intersection, degrees[:, None] + degrees - intersection


def compute_deterministic_jaccard(weights):
    intersection, union = count_intersection_and_union(weights)
    return intersection / np.maximum(union, 1)


def compute_poisson_binomial(probabilities):
    """Return the Poisson binomial distribution: that of the number of independent events that occur."""
    distribution = np.ones(1)
    for probability in probabilities:
        distribution = np.convolve(distribution, [1 - probability, probability])
    return distribution

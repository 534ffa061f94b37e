"""Blend on batches whose new nodes link mostly to each other."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from fixtures import build_graph, make_group_features, make_planted_partition

from lacunet import Blend

NODE_COUNT = 600
SUBGRAPH_COUNT = 24
SUBGRAPH_SIZE = 20
EDGES, GROUPS = make_planted_partition(NODE_COUNT, degree=12, inside=0.95)
NEW_GROUPS = np.repeat(GROUPS[:SUBGRAPH_COUNT], SUBGRAPH_SIZE)
COLORS = np.random.default_rng(0).choice(["red", "blue"], NODE_COUNT + len(NEW_GROUPS)).tolist()
SHAPES = {
    "chain": [(index - 1, index) for index in range(1, SUBGRAPH_SIZE)],
    "tree": [((index - 1) // 3, index) for index in range(1, SUBGRAPH_SIZE)],
    "community": [(u, v) for u, v in combinations(range(SUBGRAPH_SIZE), 2) if (v - u) % 4 == 1],
}


def make_graph(edges, groups, attributes):
    table = {"color": COLORS[: len(groups)]}
    options = {"none": {}, "random": {"table": table}, "informative": {"features": make_group_features(groups, 80)}}
    return build_graph(len(groups), edges, **options[attributes])


@cache
def fit_model(attributes):
    return Blend(dim=32).fit(make_graph(EDGES, GROUPS, attributes))


def compute_accuracy(shape, attributes, anchor_offset=0):
    """Link subgraph i to the fitted node i + `anchor_offset`, and score each new node's nearest fitted node."""
    roots = NODE_COUNT + SUBGRAPH_SIZE * np.arange(SUBGRAPH_COUNT)
    anchor_edges = np.column_stack([np.arange(SUBGRAPH_COUNT) + anchor_offset, roots])
    edges = np.vstack([EDGES, anchor_edges, *(root + np.array(SHAPES[shape]) for root in roots)])
    vectors = fit_model(attributes).transform(make_graph(edges, np.r_[GROUPS, NEW_GROUPS], attributes)).vectors
    nearest = (vectors[NODE_COUNT:] @ vectors[:NODE_COUNT].T).argmax(axis=1)
    return np.mean(GROUPS[nearest] == NEW_GROUPS)


@pytest.mark.parametrize("attributes", ["none", "random", "informative"])
@pytest.mark.parametrize("shape", SHAPES)
def test_new_subgraph_stays_in_the_group_of_its_anchor(shape, attributes):
    assert compute_accuracy(shape, attributes) > 0.9


def test_informative_attributes_outweigh_one_edge_to_another_group():
    assert compute_accuracy("community", "informative", anchor_offset=1) > 0.9

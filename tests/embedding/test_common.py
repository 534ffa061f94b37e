"""The invariants of every embedding method."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, compute_nearest_neighbor_accuracy, make_group_features, make_planted_partition
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from lacunet import InputError, TooLargeError, embed
from lacunet.core.diagnostics import format_for_shell, get_code
from lacunet.embedding.names import METHODS
from lacunet.embedding.registry import make_method

pytestmark = pytest.mark.parametrize("name", METHODS)

COLORS = ["red", "red", "blue", None, "blue", None]
DEGENERATE_GRAPHS = {
    "one node": lambda: build_graph(1, []),
    "one edge": lambda: build_graph(2, [(0, 1)]),
    "one edge, with attributes": lambda: build_graph(2, [(0, 1)], features=np.eye(2)),
    "no edges": lambda: build_graph(4, []),
    "no edges, with attributes": lambda: build_graph(6, [], table={"color": COLORS}),
    "isolated nodes": lambda: build_graph(6, [(0, 1), (1, 2), (2, 3)], table={"color": COLORS}),
    "two-node components": lambda: build_graph(400, np.arange(400), features=np.eye(4)[np.arange(400) % 4]),
    "sinks": lambda: build_graph(6, [(0, 1), (0, 2), (2, 3), (4, 3)], directed=True, table={"color": COLORS}),
    "constant attributes": lambda: build_graph(5, [(0, 1), (1, 2)], table={"type": ["a"] * 5, "size": [2.5] * 5}),
    "constant features": lambda: build_graph(5, [(0, 1), (1, 2)], features=np.full((5, 3), 2.0)),
    "all values missing": lambda: build_graph(3, [(0, 1)], table={"size": pl.Series([None] * 3, dtype=pl.Float64)}),
    "extreme weights": lambda: build_graph(
        5, [(0, 1), (1, 2), (3, 4)], weights=[1e-60, 1e60, 1e-60], features=np.eye(5)
    ),
    "tiny probabilities": lambda: build_graph(
        6, [(0, 1), (1, 2), (3, 4)], probabilities=[1e-9, 1, 1e-4], table={"c": COLORS}
    ),
}


@cache
def build_community_graph():
    edges, groups = make_planted_partition()
    return build_graph(240, edges, features=make_group_features(groups)), groups


@cache
def compute_reference_vectors(name):
    return embed(build_community_graph()[0], name, dim=16, threads=1).vectors


def assert_invariants(graph, name, dim, **parameters):
    method = make_method(name, dim=dim, **parameters)
    embedding = method.fit_transform(graph)
    assert embedding.vectors.shape == (len(graph), dim)
    assert embedding.vectors.dtype == np.float32
    assert np.isfinite(embedding.vectors).all()
    assert embedding.ids.tolist() == graph.ids.tolist()
    has_edges = (graph.adjacency + graph.adjacency.T).astype(bool).sum(axis=1) > 0
    has_attributes = np.zeros(len(graph), bool)
    if graph.features is not None and np.ptp(graph.features.toarray(), axis=0).any():
        has_attributes |= graph.features.toarray().any(axis=1)
    if graph.attributes is not None and any(column.drop_nulls().n_unique() > 1 for column in graph.attributes):
        has_attributes |= graph.attributes.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    np.testing.assert_array_equal(np.isin(embedding.evidence, ["links", "both"]), has_edges & ("links" in method.uses))
    uses_attributes = np.isin(embedding.evidence, ["attributes", "both"])
    np.testing.assert_array_equal(uses_attributes, has_attributes & ("attributes" in method.uses))
    np.testing.assert_array_equal(embedding.vectors.any(axis=1), embedding.evidence != "nothing")


@pytest.mark.parametrize("case", DEGENERATE_GRAPHS)
def test_invariants_hold_on_degenerate_graphs(name, case):
    assert_invariants(DEGENERATE_GRAPHS[case](), name, 24)


def test_invariants_hold_on_star_with_50_000_leaves(name):
    short_training = {"walks": 1, "length": 10, "samples": 5, "epochs": 4}
    parameters = {key: value for key, value in short_training.items() if key in make_method(name).get_params()}
    assert_invariants(build_graph(50_001, [(0, leaf) for leaf in range(1, 50_001)]), name, 8, **parameters)


def test_invariants_hold_for_one_dimension(name):
    assert_invariants(build_community_graph()[0], name, 1)


def test_planted_groups_are_recovered(name):
    assert compute_nearest_neighbor_accuracy(compute_reference_vectors(name), build_community_graph()[1]) > 0.6


def test_result_is_independent_of_thread_count(name):
    np.testing.assert_allclose(
        embed(build_community_graph()[0], name, dim=16, threads=2).vectors, compute_reference_vectors(name), atol=1e-5
    )


def test_unit_probabilities_equal_deterministic_graph(name):
    graph = replace(build_community_graph()[0], probabilities=build_community_graph()[0].adjacency.copy())
    np.testing.assert_allclose(embed(graph, name, dim=16).vectors, compute_reference_vectors(name), atol=1e-4)


def test_labels_are_never_used(name):
    graph, groups = build_community_graph()
    labeled = replace(graph, labels=pl.Series([[str(label)] for label in groups]))
    np.testing.assert_allclose(embed(labeled, name, dim=16).vectors, compute_reference_vectors(name), atol=1e-5)


def test_graph_is_not_modified_and_unused_inputs_are_reported(name):
    def build_input():
        values = {"weights": [1, 2, 3], "probabilities": [0.5, 1, 0.2], "features": [[1, 0], [np.nan, 2], [0, 0]]}
        return build_graph(3, [(0, 1), (1, 2), (2, 0)], directed=True, **values)

    graph = build_input()
    method = make_method(name, dim=4)
    embedding = method.fit_transform(graph)
    for input_name in ("adjacency", "probabilities", "features"):
        np.testing.assert_array_equal(
            getattr(graph, input_name).toarray(), getattr(build_input(), input_name).toarray()
        )
    unused = "".join(note for note in embedding.notes if get_code(note) == "unused_inputs")
    assert unused in embedding.summary()
    for input_name in ("links", "attributes", "weights", "direction", "probabilities"):
        assert (input_name in unused) == (input_name not in method.uses)


def test_method_follows_estimator_protocol(name):
    method = make_method(name, dim=5, seed=3).fit(DEGENERATE_GRAPHS["isolated nodes"]())
    copy = clone(method)
    assert (copy.name, copy.get_params()) == (name, method.get_params())
    assert not hasattr(copy, "embedding_")
    check_is_fitted(method)
    with pytest.raises(NotFittedError):
        check_is_fitted(copy)
    assert np.asarray(method.embedding_) is method.embedding_.vectors


def test_invalid_parameters_raise(name):
    with pytest.raises(InputError, match="dim is 0, but must be an integer of at least 1"):
        embed(build_community_graph()[0], name, dim=0)
    with pytest.raises(InputError, match="Did you mean 'dim'"):
        embed(build_community_graph()[0], name, dims=3)


def test_insufficient_memory_raises(name, monkeypatch):
    monkeypatch.setattr("lacunet.core.memory.get_available_bytes", lambda: 1000)
    with pytest.raises(TooLargeError, match="needs about") as error:
        embed(build_community_graph()[0], name)
    assert "dim=" in str(error.value)
    assert "--dim " in format_for_shell(error.value)

from dataclasses import replace

import numpy as np
import pytest
from enumeration import (
    build_uncertain_graph,
    compute_deterministic_jaccard,
    compute_expectation,
    compute_poisson_binomial,
    count_intersection_and_union,
    make_small_graph,
)
from scipy.sparse import block_diag, csr_array

from lacunet import Graph, InputError, TooLargeError, expected_jaccard
from lacunet.core.rows import replace_data


def build_graph_from_sparse(p):
    p = csr_array(p)
    return Graph(np.arange(p.shape[0]).astype(object), replace_data(p, np.ones(p.nnz)), p)


def make_star(leaves):
    p = csr_array((np.full(leaves, 0.5), (np.zeros(leaves, int), np.arange(1, leaves + 1))), (leaves + 1,) * 2)
    return build_graph_from_sparse(p + p.T)


def compute_by_dynamic_programming(p_u, p_v, p_uv):
    """Return Σ_w a_w E[1 / (1 + the rest of the union)], once for each distinct (a, b)."""
    a = p_u * p_v
    b = p_u + p_v - p_u * p_v
    total = 0
    for (p_both, _), first, count in zip(*np.unique(np.c_[a, b], True, False, True, axis=0), strict=True):
        if p_both:
            rest = np.convolve(compute_poisson_binomial(np.delete(b, first)), [1 - p_uv, 0, p_uv])
            total += count * p_both * rest @ (1 / np.arange(1, len(rest) + 1))
    return total


@pytest.mark.parametrize("top", [None, 6])
@pytest.mark.parametrize("directed", [False, True])
def test_matches_expectation_over_all_worlds(directed, top):
    for seed in range(15):
        graph = make_small_graph(seed, directed, weighted=seed % 2)
        result = expected_jaccard(graph, top=top).toarray()
        np.testing.assert_allclose(
            result, compute_expectation(graph, compute_deterministic_jaccard), rtol=0, atol=1e-11
        )


@pytest.mark.parametrize("directed", [False, True])
def test_taylor_formula_matches_enumerated_moments(directed):
    def compute_moments(world):
        intersection, union = count_intersection_and_union(world)
        return np.array([intersection, union, intersection * union, union**2])

    for seed in range(5):
        graph = make_small_graph(seed, directed)
        x, y, xy, yy = compute_expectation(graph, compute_moments)
        pairs = (x > 0) & ~np.eye(len(graph), dtype=bool)
        x, y, xy, yy = x[pairs], y[pairs], xy[pairs], yy[pairs]
        expected = x / y - (xy - x * y) / y**2 + x * (yy - y**2) / y**3
        np.testing.assert_allclose(expected_jaccard(graph, formula="taylor").toarray()[pairs], expected, atol=1e-11)


@pytest.mark.parametrize(
    ("degree", "certain_count", "p_uv"),
    [(2000, 600, 0.0), (2000, 200, 0.7), (2000, 1990, 1.0), (495, 0, 0.3), (495, 490, 1)],
)
def test_hubs_match_dynamic_programming(degree, certain_count, p_uv):
    rng = np.random.default_rng(degree)
    spokes = rng.choice([0.05, 0.6, 1], (2, 2 * degree))
    spokes[:, :certain_count] = 1
    spokes[0, degree:] = spokes[1, certain_count + 5 : degree] = spokes[1, degree + (degree - certain_count - 5) :] = 0
    p = csr_array(np.c_[[[0, p_uv], [0, 0]], spokes])
    p.resize((p.shape[1],) * 2)
    result = expected_jaccard(build_graph_from_sparse(p + p.T))
    assert result[0, 1] == pytest.approx(compute_by_dynamic_programming(*spokes, p_uv), rel=1e-9)
    assert np.isfinite(result.data).all()


@pytest.mark.parametrize("directed", [False, True])
def test_certain_edges_give_deterministic_jaccard(directed):
    graph = make_small_graph(1, directed, nodes=30, edges=60)
    expected = compute_deterministic_jaccard(graph.adjacency.toarray())
    for probabilities in (None, graph.adjacency):
        np.testing.assert_allclose(expected_jaccard(replace(graph, probabilities=probabilities)).toarray(), expected)


@pytest.mark.parametrize("top", [None, 6])
def test_sparse_rows_of_large_graph_are_exact_and_sorted(top):
    component = make_small_graph(4, directed=False)
    order = np.random.default_rng(0).permutation(6 * 200)
    p = csr_array(block_diag([component.probabilities] * 200))[order][:, order].sorted_indices()
    result = expected_jaccard(build_graph_from_sparse(p), top=top)
    expected = csr_array(block_diag([csr_array(compute_expectation(component, compute_deterministic_jaccard))] * 200))[
        order
    ][:, order]
    assert abs(result - expected).max() < 1e-11
    assert csr_array((result.data, result.indices, result.indptr)).has_sorted_indices


def test_top_has_high_recall_with_sampled_paths():
    rng = np.random.default_rng(0)
    positions = rng.random(900)
    p = np.triu(
        (rng.random((900, 900)) < 0.2 + 0.7 * (abs(positions[:, None] - positions) < 0.25))
        * rng.beta(1, 3, (900, 900)),
        1,
    )
    graph = build_uncertain_graph(p + p.T)
    expected = expected_jaccard(graph, formula="taylor").toarray()
    result = expected_jaccard(graph, top=20, formula="taylor", threads=1).toarray()
    np.testing.assert_array_equal(result, expected_jaccard(graph, top=20, formula="taylor", threads=2).toarray())
    np.testing.assert_allclose(result[result > 0], expected[result > 0])
    assert ((result > 0).sum(axis=1) == 21).all()
    assert (result >= np.sort(expected, axis=1)[:, [-21]] - 1e-12).sum() / (900 * 21) > 0.85


def test_hub_in_shortlist_is_exact():
    p = make_star(300).probabilities.toarray()
    p[1, 2] = p[2, 1] = 0.9
    graph = build_uncertain_graph(p)
    assert abs(expected_jaccard(graph, top=301) - expected_jaccard(graph)).max() < 1e-12


def test_top_has_linear_size_on_star():
    result = expected_jaccard(make_star(20_000), top=5)
    assert result.nnz == 20_000 * 6 + 1
    np.testing.assert_allclose(np.sort(result[[19_999]].data), [0.25] * 5 + [0.5])


def test_all_pairs_of_large_star_raise_too_large_error():
    with pytest.raises(TooLargeError, match="top=100"):
        expected_jaccard(make_star(1_000_000), formula="taylor")


@pytest.mark.parametrize("top", [None, 3])
def test_edgeless_graph_gives_empty_matrix(top):
    assert expected_jaccard(build_uncertain_graph(np.zeros((3, 3))), top=top).nnz == 0


@pytest.mark.parametrize("options", [{"top": 0}, {"top": 2.5}, {"formula": "fast"}])
def test_invalid_options_raise_input_error(options):
    with pytest.raises(InputError, match="but must be"):
        expected_jaccard(make_star(3), **options)

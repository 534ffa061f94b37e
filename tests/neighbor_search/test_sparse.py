from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from lacunet.core.parallel import limit_threads
from lacunet.neighbor_search.sparse import build_similarity_graph


@pytest.mark.parametrize("similarity", ["cosine", "jaccard"])
@pytest.mark.parametrize("seed", range(4))
def test_exact_search_keeps_largest_similarities(seed, similarity):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(150, 12)) * (rng.random((150, 12)) < 0.25)
    compared = values > 0 if similarity == "jaccard" else values
    expected = np.nan_to_num(1 - cdist(compared, compared, similarity)) * compared.any(axis=1) * (1 - np.eye(150))
    result = build_similarity_graph(csr_array(values.astype(np.float32)), 7, seed, similarity).toarray()
    np.testing.assert_allclose(result[result > 0], expected[result > 0], atol=2e-6)
    np.testing.assert_allclose(np.sort(result)[:, -7:], np.sort(expected.clip(0))[:, -7:], atol=2e-6)
    assert np.count_nonzero(result, axis=1).max() == 7


def test_tie_breaking_is_seeded_and_creates_no_hubs():
    equal = csr_array(np.ones((500, 2), np.float32))
    first, second = (build_similarity_graph(equal, 10, seed) for seed in (0, 1))
    assert (np.diff(first.indptr) == 10).all()
    assert np.bincount(first.indices).max() < 30
    assert (first != second).nnz > 0


@cache
def make_clustered_rows(attribute_type, n=3000):
    """Return rows in 30 clusters: numbers with missing values, a few categories, or mostly rare words."""
    rng = np.random.default_rng(0)
    group = rng.integers(30, size=n)
    if attribute_type == "numbers":
        values = (rng.normal(size=(30, 20))[group] + rng.normal(size=(n, 20))) * (rng.random((n, 20)) < 0.9)
    else:
        column_count, token_count = (60, 4) if attribute_type == "profiles" else (5000, 25)
        group_tokens = rng.integers(column_count, size=(30, 2 * token_count))[
            group[:, None], rng.integers(2 * token_count, size=(n, token_count))
        ]
        values = np.zeros((n, column_count))
        tokens = np.where(
            rng.random((n, token_count)) < 0.6, group_tokens, rng.zipf(1.3, (n, token_count)) % column_count
        )
        np.put_along_axis(values, tokens, 1, axis=1)
    values[::50] = 0
    return csr_array(values.astype(np.float32))


def select_largest(matrix, k):
    return np.sort(np.partition(matrix, -k)[:, -k:])


def compute_all_similarities(rows, similarity):
    rows = (rows > 0).astype(float) if similarity == "jaccard" else rows.astype(float)
    products = (rows @ rows.T).toarray()
    squared_norms = products.diagonal()
    scale = (
        squared_norms[:, None] + squared_norms - products
        if similarity == "jaccard"
        else np.sqrt(np.outer(squared_norms, squared_norms))
    )
    return products / np.maximum(scale, 1e-30) * (1 - np.eye(len(squared_norms)))


@pytest.mark.parametrize("similarity", ["cosine", "jaccard"])
@pytest.mark.parametrize("attribute_type", ["numbers", "profiles", "words"])
def test_exact_and_approximate_search_match_brute_force(attribute_type, similarity):
    rows = make_clustered_rows(attribute_type)
    diagnostics = []
    expected = compute_all_similarities(rows, similarity)
    largest = select_largest(expected, 10).clip(0)
    exact = build_similarity_graph(rows, 10, 0, similarity, "exact", diagnostics.append).toarray()
    np.testing.assert_allclose(select_largest(exact, 10), largest, atol=2e-6)
    assert not diagnostics

    result = build_similarity_graph(rows, 10, 0, similarity, "approximate", diagnostics.append).toarray()
    np.testing.assert_allclose(result[result > 0], expected[result > 0], atol=2e-6)
    recall = ((result > 0) & (expected >= largest[:, :1] - 2e-6)).sum() / (largest > 0).sum()
    assert 0.9 < diagnostics[0].fields["recall"] < recall + 0.02
    assert diagnostics[0].fields["scanned_fraction"] < 0.7


def test_unclustered_rows_reach_target_recall():
    rows = csr_array(np.random.default_rng(0).normal(size=(2000, 100)).astype(np.float32))
    exact, result = (build_similarity_graph(rows, 10, 0, search=search) for search in ("exact", "approximate"))
    assert exact.multiply(result).nnz > 0.9 * exact.nnz


@pytest.mark.parametrize("attribute_type", ["numbers", "profiles"])
def test_approximate_search_is_identical_at_any_thread_count(attribute_type):
    results = []
    for threads in (1, 2):
        with limit_threads(threads):
            results.append(build_similarity_graph(make_clustered_rows(attribute_type), 10, 0, search="approximate"))
    assert (results[0] != results[1]).nnz == 0


def test_approximate_ties_create_no_hubs_or_extra_components():
    result = build_similarity_graph(
        csr_array(np.eye(2, dtype=np.float32)[np.arange(6000) % 2]), 10, 0, search="approximate"
    )
    np.testing.assert_array_equal(result.sum(axis=1), 10)
    assert np.bincount(result.indices).max() < 35
    assert connected_components(result)[0] == 2


@pytest.mark.parametrize("search", ["exact", "approximate"])
@pytest.mark.parametrize(("values", "pairs"), [(np.zeros((3, 0)), 0), (np.eye(3), 0), ([[1], [0]], 0), ([[1], [2]], 2)])
def test_degenerate_inputs_give_expected_pair_count(values, pairs, search):
    assert build_similarity_graph(csr_array(np.array(values, np.float32)), 30, 0, search=search).nnz == pairs


def test_auto_uses_index_only_if_cheaper(monkeypatch):
    monkeypatch.setattr("lacunet.neighbor_search.sparse._MAX_UNINDEXED_COST", 0)
    diagnostics = []
    noise = csr_array(np.random.default_rng(0).normal(size=(2000, 100)).astype(np.float32))
    assert (
        build_similarity_graph(noise, 10, 0, on_diagnostic=diagnostics.append)
        != build_similarity_graph(noise, 10, 0, search="exact")
    ).nnz == 0
    assert not diagnostics
    build_similarity_graph(make_clustered_rows("numbers", 20_000), 10, 0, on_diagnostic=diagnostics.append)
    assert diagnostics

"""The paths for large graphs, on small inputs: locality order, int16 products, transposition and the short SVD."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

import lacunet
from lacunet.core.parallel import limit_threads
from lacunet.linalg import ordered_backend, transposition
from lacunet.linalg.cpu_backend import CPU_BACKEND
from lacunet.linalg.ordered_backend import OrderedBackend
from lacunet.linalg.row_order import compute_locality_order
from lacunet.linalg.svd import MatrixOperator, compute_left_singular_vectors
from lacunet.propagation import structure


def generate_community_edges(node_count, community_size):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(node_count, size=(2, 8 * node_count))
    inside = sources // community_size * community_size + targets % community_size
    targets = np.where(rng.random(len(sources)) < 0.8, inside, targets)
    return rng.permutation(node_count)[np.column_stack([sources, targets])]


def test_locality_order_is_a_permutation_that_groups_communities():
    adjacency = lacunet.read_graph(generate_community_edges(10_000, 100)).adjacency
    order = compute_locality_order(adjacency)
    np.testing.assert_array_equal(np.sort(order), np.arange(10_000))
    positions = np.argsort(order)[np.array(adjacency.nonzero())]
    assert np.mean(abs(positions[0] - positions[1]) < 200) > 0.7  # 0.04 in a random order


@pytest.mark.parametrize("column_count", [3, 80])
def test_ordered_product_keeps_the_relative_precision_of_each_row(column_count):
    rng = np.random.default_rng(0)
    row_scales = 10.0 ** rng.uniform(-8, 8, (2500, 1))
    matrix = csr_array(random_array((2500, 2500), density=0.001, rng=rng).multiply(row_scales), dtype=np.float32)
    dense = rng.normal(size=(2500, column_count)).astype(np.float32)
    expected = matrix.astype(float) @ dense
    bounds = 2e-4 * matrix @ np.linalg.norm(dense, axis=1)
    result = OrderedBackend(matrix).multiply_sparse(matrix, dense)[:]
    assert (abs(result - expected).max(axis=1) <= bounds).all()


def test_buffer_is_not_reused_while_a_view_of_it_exists():
    matrix = random_array((50, 50), density=0.2, rng=0, format="csr", dtype=np.float32)
    features = np.random.default_rng(0).integers(-999, 999, (50, 16), np.int16)
    backend = OrderedBackend(matrix)
    view = backend.propagate(matrix, features)[10:]
    backend.propagate(matrix, -features)
    np.testing.assert_array_equal(view, CPU_BACKEND.propagate(matrix, features)[10:])


@pytest.mark.parametrize("thread_count", [1, 3])
def test_parallel_transposition_equals_scipy(monkeypatch, thread_count):
    monkeypatch.setattr(transposition, "_MIN_PARALLEL_ENTRIES", 1)
    matrix = random_array((301, 170), density=0.02, rng=0, format="csr", dtype=np.float32)
    with limit_threads(thread_count):
        transposed = transposition.transpose_csr(matrix)
    expected = matrix.T.tocsr()
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(transposed, name), getattr(expected, name))


@pytest.mark.parametrize(
    ("spectrum", "is_ordered"),
    [
        *product([[2, 1.9, 1.8, 1.7, 1.6, 1.5], [30, 9, 4, 3, 2, 1], [5, 2], []], [False, True]),
        ([300, 9, 4, 3, 2, 1], False),  # the square of this range exceeds the precision of int16
    ],
)
def test_left_singular_vectors_recover_a_known_spectrum(spectrum, is_ordered):
    rng = np.random.default_rng(0)
    left, right = np.linalg.qr(rng.normal(size=(2, 200, len(spectrum)))).Q
    matrix = csr_array(left * spectrum @ right.T, dtype=np.float32)
    backend = OrderedBackend(matrix) if is_ordered else CPU_BACKEND
    products = [partial(backend.multiply_sparse, operand) for operand in (matrix, matrix.T.tocsr())]
    vectors, values = compute_left_singular_vectors(backend, MatrixOperator((200, 200), *products), 6, 0, iterations=2)
    np.testing.assert_allclose(values, spectrum, rtol=0.02)
    np.testing.assert_allclose(abs(vectors[:].T @ left), np.eye(len(spectrum)), atol=0.03)


@pytest.mark.parametrize("shape", ["communities", "directed with attributes", "star", "no edges"])
def test_blend_has_the_same_cosines_on_the_ordered_backend(monkeypatch, shape):
    edges = {"star": [(0, leaf) for leaf in range(1, 1200)], "no edges": [(node, node) for node in range(1200)]}
    options = {}
    if shape == "directed with attributes":
        options = {"directed": True, "nodes": {"id": range(1200), "size": np.random.default_rng(0).normal(size=1200)}}
    graph = lacunet.read_graph(edges.get(shape) or generate_community_edges(1200, 30), **options)
    monkeypatch.setattr(structure, "_MIN_ROWS_PER_RANK", 1)
    expected = lacunet.Blend(dim=64).fit_transform(graph).vectors
    monkeypatch.setattr(ordered_backend, "_MIN_ROW_COUNT", 1)
    vectors = lacunet.Blend(dim=64, threads=1).fit_transform(graph).vectors
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=0.002)
    np.testing.assert_array_equal(vectors, lacunet.Blend(dim=64, threads=3).fit_transform(graph).vectors)

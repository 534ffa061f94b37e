import numpy as np
import pytest
from fixtures import build_graph, build_typed_graph, make_group_features, make_planted_partition
from scipy.sparse import random_array

import lacunet
from lacunet.gpu.backend import TorchBackend
from lacunet.gpu.transfer import upload_array
from lacunet.linalg.random_rows import generate_random_rows

EDGES, GROUPS = make_planted_partition(120, degree=16)
VALUES = np.random.default_rng(0).uniform(0.2, 1, len(EDGES))
COLORS = [None if node % 5 == 0 else f"color {group}" for node, group in enumerate(GROUPS)]
GRAPHS = {
    "isolated nodes": lambda: build_graph(125, EDGES),
    "features": lambda: build_graph(120, EDGES, features=make_group_features(GROUPS)),
    "missing values": lambda: build_graph(120, EDGES, probabilities=VALUES, table={"color": COLORS}),
    "directed": lambda: build_graph(120, EDGES, weights=VALUES, directed=True),
    "twins": lambda: build_graph(160, [*EDGES, *((0, leaf) for leaf in range(120, 160))]),
    "edge types": lambda: build_typed_graph(120, EDGES, edge_types=np.where(VALUES > 0.5, "cites", "follows")),
    "node types": lambda: build_typed_graph(120, EDGES, node_types=["user"] * 70 + ["item"] * 50),
    "no edges": lambda: build_graph(120, [], table={"color": COLORS}),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_cosines_match_cpu_backend(device, monkeypatch, name):
    monkeypatch.setattr("lacunet.gpu.backend.ELEMENTS_PER_CHUNK", 5000)
    graph = GRAPHS[name]()
    expected, actual = (lacunet.embed(graph, dim=16, device=option).vectors for option in ("cpu", "cuda"))
    assert np.abs(actual @ actual.T - expected @ expected.T).max() < 0.002


def test_seed_fixes_result_and_saved_model_has_no_device(device, tmp_path):
    graph = build_graph(120, EDGES)
    model = lacunet.Blend(dim=8, device="cuda").fit(graph)
    np.testing.assert_array_equal(model.embedding_.vectors, lacunet.embed(graph, model, threads=1).vectors)
    model.save(tmp_path / "model.npz")
    loaded = lacunet.load_model(tmp_path / "model.npz")
    assert loaded.device == "cpu"
    batch = lacunet.read_graph([(0, 500)])
    np.testing.assert_array_equal(loaded.transform(batch).vectors, model.transform(batch).vectors)


@pytest.mark.parametrize("column_count", [3, 130])
def test_sparse_product_matches_scipy_with_long_and_empty_rows(device, column_count):
    rng = np.random.default_rng(0)
    matrix = random_array((600, 600), density=0.004, rng=rng, dtype=np.float32, format="lil")
    matrix[7] = rng.random(600)
    matrix = matrix.tocsr()
    dense = rng.normal(size=(600, column_count)).astype(np.float32)
    backend = TorchBackend(device)
    transposed = backend.transpose(matrix)
    np.testing.assert_array_equal(transposed.toarray(), matrix.toarray().T)
    for operand in matrix, transposed:
        product = backend.gather_rows(backend.multiply_sparse(operand, upload_array(dense, device)), np.arange(600))
        np.testing.assert_allclose(product, operand @ dense.astype(float), atol=1e-4)


def test_random_matrix_matches_cpu_backend(device):
    matrix = TorchBackend(device).generate_random_matrix(700, 21, 2**61 + 5)
    np.testing.assert_array_equal(matrix.cpu(), generate_random_rows(np.arange(700), 21, 2**61 + 5))

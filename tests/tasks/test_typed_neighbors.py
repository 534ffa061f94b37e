"""Node types in embeddings, in vector files and in similarity search."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_typed_graph

import lacunet
from lacunet.cli.main import lacunet as command

TYPES = np.array(["user", "film", "film"] * 10, object)


@pytest.fixture
def embedding():
    vectors = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    ids = np.array([f"n{row}" for row in range(30)], object)
    return lacunet.Embedding(ids, vectors, np.full(30, "links"), node_types=TYPES)


@pytest.mark.parametrize("neighbor_type", ["user", "film"])
@pytest.mark.parametrize("k", [3, 50])
def test_neighbors_of_one_type_equal_brute_force(embedding, neighbor_type, k):
    unit_vectors = embedding.vectors / np.linalg.norm(embedding.vectors, axis=1, keepdims=True)
    result = lacunet.neighbors(embedding, k=k, neighbor_type=neighbor_type)
    assert set(result["neighbor_type"]) == {neighbor_type}
    for query in range(30):
        order = np.argsort(-unit_vectors @ unit_vectors[query])
        expected = [f"n{row}" for row in order if row != query and TYPES[row] == neighbor_type]
        assert result.filter(node=f"n{query}")["neighbor"].to_list() == expected[:k]


def test_a_type_without_vectors_gives_no_neighbors(embedding):
    embedding.vectors[TYPES == "user"] = 0
    assert lacunet.neighbors(embedding, "n1", neighbor_type="user").is_empty()


def test_an_unknown_type_is_rejected(embedding):
    with pytest.raises(lacunet.InputError, match=r"no node type 'flim'.*film.*user"):
        lacunet.neighbors(embedding, "n0", neighbor_type="flim")
    with pytest.raises(lacunet.InputError, match="have no node types"):
        lacunet.neighbors(replace(embedding, node_types=None), "n0", neighbor_type="film")


@pytest.mark.parametrize("suffix", ["npz", "parquet", "arrow", "csv", "tsv"])
@pytest.mark.parametrize("type_names", [("user", "film"), ("1", "2"), ("007", "0.5"), ("NA", "true")])
def test_vector_files_keep_types(embedding, tmp_path, suffix, type_names):
    node_types = np.where(TYPES == "user", *type_names).astype(object)
    replace(embedding, node_types=node_types).save(tmp_path / f"vectors.{suffix}")
    loaded = lacunet.read_vectors(tmp_path / f"vectors.{suffix}")
    assert loaded.node_types.tolist() == node_types.tolist()
    np.testing.assert_allclose(loaded.vectors, embedding.vectors, rtol=1e-6)


def test_the_command_filters_saved_vectors(embedding, tmp_path):
    embedding.save(tmp_path / "vectors.csv")
    arguments = [tmp_path / "vectors.csv", "n0", "--neighbor-type", "user", "-o", tmp_path / "out.csv"]
    assert CliRunner().invoke(command, ["neighbors", *map(str, arguments)]).exit_code == 0
    assert sorted(pl.read_csv(tmp_path / "out.csv")["neighbor"]) == sorted(f"n{row}" for row in range(3, 30, 3))


def test_an_extended_model_keeps_types(tmp_path):
    edges = [(0, 1), (0, 2), (3, 1), (3, 2)]
    model = lacunet.Blend(dim=4).fit(build_typed_graph(4, edges, node_types=TYPES[:4]))
    batch = model.extend(build_typed_graph(7, [*edges, (3, 4), (6, 4), (6, 5)], node_types=TYPES[:7]))
    model.save(tmp_path / "model.npz")
    assert batch.node_types.tolist() == TYPES[:7].tolist()
    assert lacunet.load_model(tmp_path / "model.npz").embedding_.node_types.tolist() == TYPES[:7].tolist()


def test_embedding_and_sampled_worlds_keep_types():
    edges = [(user, film) for user in range(0, 30, 3) for film in (user + 1, user + 2, (user + 4) % 30)]
    graph = build_typed_graph(30, edges, node_types=TYPES, probabilities=[0.9] * len(edges))
    embedding = lacunet.embed(graph, dim=8)
    assert embedding.node_types.tolist() == TYPES.tolist()
    result = lacunet.neighbors(embedding, 1, k=10, neighbor_type="user", worlds=2, graph=graph)
    assert result["stability"].min() > 0.4  # all ten users are listed in every world in which they have an edge

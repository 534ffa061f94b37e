"""Files that a release wrote must open in every later one. Never regenerate them: add a directory per version."""

from pathlib import Path

import numpy as np
import pytest

import lacunet

VERSION_1_DIRECTORY = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("name", ["vectors.npz", "vectors.parquet", "model.npz"])
def test_version_1_vectors_load_unchanged(name):
    path = VERSION_1_DIRECTORY / name
    text_rows = np.loadtxt(VERSION_1_DIRECTORY / "vectors.txt", str, skiprows=1)
    embedding = lacunet.load_model(path).embedding_ if name == "model.npz" else lacunet.read_vectors(path)
    assert embedding.ids.tolist() == text_rows[:, 0].tolist() == ["007", "a", "b", "c", "d", "e", "f"]
    np.testing.assert_array_equal(embedding.vectors, text_rows[:, 1:].astype(np.float32))
    assert embedding.evidence.tolist() == ["both", "both", "both", "links", "both", "attributes", "nothing"]
    assert (embedding.method, embedding.columns) == ("blend", ("town", "age", "hobbies"))


def test_version_1_model_reproduces_stored_inference():
    graph = lacunet.read_graph(
        VERSION_1_DIRECTORY / "new-edges.csv", nodes=VERSION_1_DIRECTORY / "new-nodes.csv", tags="hobbies"
    )
    actual = lacunet.load_model(VERSION_1_DIRECTORY / "model.npz").transform(graph)
    expected = lacunet.read_vectors(VERSION_1_DIRECTORY / "placed.txt")
    assert actual.ids.tolist() == expected.ids.tolist()
    np.testing.assert_allclose(actual.vectors, expected.vectors, atol=1e-4)

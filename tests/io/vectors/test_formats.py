"""Vector files, as Lacunet and other tools read and write them."""

import gzip
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading import capture_error, write_file

from lacunet import Embedding, OutputError, read_vectors
from lacunet.core.lookup import to_object_array
from lacunet.io.vectors.writer import check_vectors_output

FORMULAS = ["=1+1", "+x", "-x", "@x", "\t=1", " =1", "'=1+1", "''@x", "'-5"]
UNUSUAL_IDS = [*FORMULAS, "007", "7", "NA", "-5", "'a", 'a,"b"', "a\nb", "# a", " a ", "e\u0301", "id", "山"]


def make_embedding(ids, dim=3):
    vectors = np.random.default_rng(0).normal(size=(len(ids), dim)).astype(np.float32) * np.float32([1e-20, 1, 1e9])
    vectors[-1] = 0
    evidence = np.array(["both"] * (len(ids) - 1) + ["nothing"])
    names = to_object_array(["=first"] + [None] * (len(ids) - 1))
    return Embedding(to_object_array(ids), vectors, evidence, names, "blend", ("age", "a,b"), ("a note",))


@pytest.mark.parametrize("suffix", ["npz", "NPZ", "parquet", "arrow", "csv", "tsv", "csv.gz"])
def test_vectors_round_trip_exactly(tmp_path, suffix):
    embedding = make_embedding(UNUSUAL_IDS)
    embedding.save(tmp_path / f"v.{suffix}")
    loaded = Embedding.load(tmp_path / f"v.{suffix}")
    for field in ("ids", "vectors", "evidence", "names", "columns"):
        np.testing.assert_array_equal(getattr(loaded, field), getattr(embedding, field))
    assert [path.name for path in tmp_path.iterdir()] == [f"v.{suffix}"]


@pytest.mark.parametrize("suffix", ["npz", "parquet"])
def test_integer_ids_and_method_round_trip(tmp_path, suffix):
    make_embedding([3, 10]).save(tmp_path / f"v.{suffix}")
    loaded = read_vectors(tmp_path / f"v.{suffix}")
    assert (loaded.ids.tolist(), loaded.method, loaded.notes) == ([3, 10], "blend", ("a note",))


def test_numpy_and_pandas_load_vector_files(tmp_path):
    embedding = make_embedding(["a", (1, 2)])
    for suffix in ("npz", "parquet", "csv"):
        embedding.save(tmp_path / f"v.{suffix}")
    with np.load(tmp_path / "v.npz") as saved:
        assert (saved["ids"].tolist(), saved["evidence"].tolist()) == (["a", "(1, 2)"], ["both", "nothing"])
        assert saved["vectors"].dtype == np.float32
    for frame in (pd.read_parquet(tmp_path / "v.parquet"), pd.read_csv(tmp_path / "v.csv")):
        assert frame["id"].tolist() == ["a", "(1, 2)"]
        np.testing.assert_allclose(frame[["v0", "v1", "v2"]], embedding.vectors, rtol=1e-6)
    assert embedding.to_pandas().index.tolist() == embedding.to_polars()["id"].to_list() == ["a", (1, 2)]


def test_word2vec_round_trips(tmp_path):
    embedding = make_embedding(["#a", '"b', "=c", "7", "é"])
    embedding.save(tmp_path / "v.txt")
    first, *lines = (tmp_path / "v.txt").read_text("utf-8").splitlines()
    assert (first, [line.split(" ")[0] for line in lines]) == ("5 3", embedding.ids.tolist())
    np.testing.assert_array_equal(np.float32([line.split(" ")[1:] for line in lines]), embedding.vectors)
    loaded = read_vectors(tmp_path / "v.txt")
    assert (loaded.ids.tolist(), loaded.evidence[-1]) == (embedding.ids.tolist(), "nothing")
    np.testing.assert_array_equal(loaded.vectors, embedding.vectors)


def test_reference_parser_loads_compressed_word2vec(tmp_path):
    embedding = make_embedding(["#a", '"b', "é"])
    embedding.save(tmp_path / "v.txt.gz")
    with gzip.open(tmp_path / "v.txt.gz", "rt", encoding="utf-8") as stream:
        shape, *rows = (line.removesuffix("\n").split(" ") for line in stream)
    assert tuple(map(int, shape)) == embedding.vectors.shape
    assert [row[0] for row in rows] == embedding.ids.tolist()
    np.testing.assert_array_equal(np.float32([row[1:] for row in rows]), embedding.vectors)


def test_projector_files_hold_vectors_and_metadata(tmp_path):
    embedding = make_embedding(["a", "b c"])
    embedding.save(tmp_path / "projector_config.pbtxt")
    paths = dict(re.findall(r'(\w+)_path: "(.*)"', (tmp_path / "projector_config.pbtxt").read_text()))
    np.testing.assert_array_equal(np.loadtxt(tmp_path / paths["tensor"], np.float32), embedding.vectors)
    assert (tmp_path / paths["metadata"]).read_text() == "id\tname\tevidence\na\t=first\tboth\nb c\t\tnothing\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.emb", "2 2\r\n7 1 2.5 \r\n8  0 -1\r\n"),
        ("glove.txt", "7 1 2.5\n8 0 -1\n"),
        ("v.csv", ",0,1\n7,1,2.5\n8,0,-1\n"),
        ("v.csv", "node;kind;x;y\n7;a;1;2,5\n8;b;0;-1\n"),
        ("v.npz", lambda path: np.savez(path, IDs=["7", "8"], data=[[1, 2.5], [0, -1]])),
        ("v.parquet", pl.DataFrame({"id": ["7", "8"], "embedding": [[1.0, 2.5], [0.0, -1.0]]}).write_parquet),
    ],
)
def test_reads_vectors_of_other_tools(tmp_path, name, content):
    if callable(content):
        content(tmp_path / name)
    else:
        write_file(tmp_path, content, name)
    embedding = read_vectors(tmp_path / name)
    assert (embedding.ids.tolist(), embedding.vectors.tolist()) == (["7", "8"], [[1, 2.5], [0, -1]])


@pytest.mark.parametrize(
    ("content", "fragment"),
    [
        ("3 2\na 1 2\nb 3 4\n", "declares 3"),
        ("2 2\na 1 2\nb 3\n", "line 3"),
        ("id,x,y\na,1,2\nb,3,much\n", "line 3"),
        ("id,x\na,1\na,2\n", "several vectors for 'a'"),
        ("id,x\na,1\nb,nan\n", "'b' is not finite"),
    ],
)
def test_rejects_invalid_vectors(tmp_path, content, fragment):
    assert fragment in capture_error(read_vectors, write_file(tmp_path, content))


@pytest.mark.parametrize(
    ("name", "ids", "fragment"),
    [
        ("v.txt", ["New York"], "'New York'"),
        ("v.pbtxt", ["a\tb"], "can't hold"),
        ("v.npz", [1, "1"], "both be '1'"),
        ("v.xls", None, "extension"),
        ("v.npz.gz", None, "extension"),
        ("nowhere/v.npz", None, "no directory"),
    ],
)
def test_rejects_invalid_output_path_or_ids(tmp_path, name, ids, fragment):
    with pytest.raises(OutputError, match=fragment):
        check_vectors_output(tmp_path / name, ids)

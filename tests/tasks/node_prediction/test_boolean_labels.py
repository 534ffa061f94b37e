"""`classify` returns boolean labels in the spelling of their source."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lacunet import Blend, classify, read_graph

FLAGS = [index < 6 for index in range(12)]
EDGES = [(u, v) for u in range(12) for v in range(u) if FLAGS[u] == FLAGS[v]]


@pytest.fixture(scope="module")
def embedding():
    return Blend(dim=4).fit(read_graph(EDGES)).embedding_


@pytest.mark.parametrize(
    "labels",
    [
        dict(enumerate(FLAGS[:-1])),
        dict(enumerate(np.array(FLAGS[:-1]))),
        pd.Series(FLAGS[:-1]),
        pd.Series([*FLAGS[:-1], None], dtype="boolean"),
        pd.Series(FLAGS[:-1], dtype="category"),
        pl.DataFrame({"id": range(11), "label": FLAGS[:-1]}),
        {"id": np.arange(11), "label": np.array(FLAGS[:-1])},
    ],
)
def test_python_booleans_keep_their_spelling(embedding, labels):
    assert classify(embedding, labels)["label"].to_list() == list(map(str, FLAGS))


@pytest.mark.parametrize("spellings", [("false", "true"), ("FALSE", "TRUE"), ("no", "yes")])
def test_text_keeps_its_spelling(embedding, tmp_path, spellings):
    expected = [spellings[flag] for flag in FLAGS]
    path = tmp_path / "nodes.csv"
    pl.DataFrame({"id": range(12), "member": expected}).write_csv(path)
    for labels in (path, read_graph(EDGES, nodes=path, labels="member").labels):
        assert classify(embedding, labels)["label"].to_list() == expected

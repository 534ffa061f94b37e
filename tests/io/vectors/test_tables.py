"""Tables of vectors with a saved index, extra columns or a row of totals."""

import numpy as np
import pandas as pd
import pytest

from lacunet import read_vectors

VECTORS = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
TEXT_IDS = list("abcdef")
INTEGER_IDS = [50, 7, 31, 4, 12, 9]


def make_frame(id_column="id", ids=TEXT_IDS, prefix="v"):
    frame = pd.DataFrame(VECTORS).add_prefix(prefix)
    frame.insert(0, id_column, ids)
    return frame


def assert_vectors_equal(path, ids=TEXT_IDS):
    actual = read_vectors(path)
    assert list(map(str, actual.ids)) == list(map(str, ids))
    np.testing.assert_allclose(actual.vectors, VECTORS, rtol=1e-6)


@pytest.mark.parametrize("ids", [TEXT_IDS, INTEGER_IDS])
@pytest.mark.parametrize("id_column", ["id", "gene", "user_id", "name"])
@pytest.mark.parametrize("prefix", ["v", ""])
def test_saved_index_is_neither_dimension_nor_id(tmp_path, id_column, ids, prefix):
    frame = make_frame(id_column, ids, prefix)
    frame.set_axis([9, 3, 4, 1, 0, 20]).to_csv(tmp_path / "once.csv")
    pd.read_csv(tmp_path / "once.csv").to_csv(tmp_path / "twice.csv")
    frame.reset_index().to_parquet(tmp_path / "reset.parquet")
    for name in ("once.csv", "twice.csv", "reset.parquet"):
        assert_vectors_equal(tmp_path / name, ids)


@pytest.mark.parametrize("ids", [TEXT_IDS, INTEGER_IDS, range(100, 106)])
@pytest.mark.parametrize("index_name", [None, "id", "gene"])
def test_ids_in_the_index_are_read(tmp_path, ids, index_name):
    frame = pd.DataFrame(VECTORS, index=ids).add_prefix("v").rename_axis(index_name)
    frame.to_csv(tmp_path / "vectors.csv")
    frame.to_parquet(tmp_path / "vectors.parquet")
    for name in ("vectors.csv", "vectors.parquet"):
        assert_vectors_equal(tmp_path / name, ids)


def test_integer_column_beside_numbered_dimensions_is_unused(tmp_path):
    make_frame().assign(cluster=[0, 1] * 3).to_csv(tmp_path / "vectors.csv", index=False)
    assert_vectors_equal(tmp_path / "vectors.csv")
    assert "unused columns: cluster" in read_vectors(tmp_path / "vectors.csv").notes[0]


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize(
    ("label", "values"),
    [("Total", VECTORS.sum(axis=0).round(2)), ("Average", VECTORS.mean(axis=0)), ("Grand total:", [None] * 3 + [1])],
)
def test_total_row_is_skipped(tmp_path, label, values, has_index):
    frame = make_frame()
    frame.loc[6] = [label, *values]
    frame.to_csv(tmp_path / "vectors.csv", index=has_index)
    assert_vectors_equal(tmp_path / "vectors.csv")
    assert "skipped 1 row of totals" in read_vectors(tmp_path / "vectors.csv").notes[-1]


@pytest.mark.parametrize("numeric_only", [False, True])
def test_total_row_labeled_in_the_index_is_skipped(tmp_path, numeric_only):
    frame = make_frame()
    frame.loc["Total"] = frame.sum(numeric_only=numeric_only)
    frame.to_csv(tmp_path / "vectors.csv")
    assert_vectors_equal(tmp_path / "vectors.csv")


def test_node_named_total_is_kept(tmp_path):
    ids = ["sum", "b", "mean", "d", "e", "Total"]
    make_frame(ids=ids).to_csv(tmp_path / "vectors.csv", index=False)
    assert_vectors_equal(tmp_path / "vectors.csv", ids)

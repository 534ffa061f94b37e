import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from lacunet import InputError
from lacunet.core.columns import ColumnType
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.idf import compute_column_idf

MIXED_TABLE = {
    "income": [30_500.5, 31_000.0, 250_000.0, None, 90_000.0, None],
    "member": [True, True, False, None, False, None],
    "town": ["Ely", "Ely", "Rye", "Rye", None, None],
    "joined": [date(2020, 1, 1), date(2020, 1, 1), date(2024, 5, 5), None, date(2010, 1, 1), None],
    "hobbies": [["chess", "golf"], ["chess"], ["yoga"], None, ["golf"], None],
    "bio": ["Bakes rye bread daily", "She bakes bread too", "Sails small wooden boats", None, "Sails big boats", None],
}


def encode_attributes(graph):
    return AttributeEncoder.fit(graph).transform(graph)


def compute_gram_matrix(table=None, edges=(), features=None):
    n_nodes = len(features if table is None else next(iter(table.values())))
    matrix = encode_attributes(build_graph(n_nodes, edges, table=table, features=features)).matrix.toarray()
    return matrix @ matrix.T


@pytest.mark.parametrize("column", MIXED_TABLE)
def test_observed_value_has_unit_norm_and_missing_value_is_empty(column):
    gram = compute_gram_matrix({column: MIXED_TABLE[column]})
    np.testing.assert_allclose(gram.diagonal(), [value is not None for value in MIXED_TABLE[column]], atol=1e-6)
    assert gram[0, 1] >= gram[0, 2] == pytest.approx(0, abs=1e-6)


def test_missing_mask_covers_only_nodes_with_attributes():
    encoded = encode_attributes(build_graph(6, [], table=MIXED_TABLE))
    assert encoded.has_attributes.tolist() == [True] * 5 + [False]
    expected = (
        np.array([[value is None for value in values] for values in MIXED_TABLE.values()]).T
        & encoded.has_attributes[:, None]
    )
    np.testing.assert_array_equal(encoded.missing_mask.toarray(), expected)


def test_zero_is_observed_and_encoding_is_scale_invariant():
    values = np.r_[0, 0, np.random.default_rng(0).random(60)]
    assert compute_gram_matrix({"x": values})[0, 1] == pytest.approx(1)
    np.testing.assert_allclose(
        compute_gram_matrix({"x": values * 1e6 + 0.5}), compute_gram_matrix({"x": values}), atol=1e-5
    )


def test_identifier_columns_are_dropped():
    table = {"row": range(50), "email": [f"u{i}@example.org" for i in range(50)], "town": ["Ely", "Rye"] * 25}
    assert AttributeEncoder.fit(build_graph(50, [], table=table)).columns == ("town",)


def test_edges_identify_categorical_integers():
    edges, groups = make_planted_partition(600, groups=30)
    codes = np.random.default_rng(0).permutation(30)[groups]
    np.testing.assert_allclose(compute_gram_matrix({"dorm": codes}, edges), codes[:, None] == codes, atol=1e-6)


@pytest.mark.parametrize("has_edges", [True, False])
def test_near_integers_are_similar(has_edges):
    ages = np.repeat(np.arange(20, 80), 10)
    edges = [(i, i + offset) for offset in (7, 23) for i in range(600 - offset)] if has_edges else []
    gram = compute_gram_matrix({"age": ages}, edges)[200]
    assert gram[201] > gram[210] > 0.45
    assert gram[590] == 0


def test_declared_type_overrides_inference():
    graph = replace(build_graph(4, [], table={"x": [1.5, 1.6, 1.5, 9.0]}), declared_types={"x": ColumnType.CATEGORY})
    np.testing.assert_array_equal(encode_attributes(graph).matrix.toarray(), np.eye(3)[[0, 1, 0, 2]])


def test_wide_binary_table_equals_feature_matrix():
    words = np.random.default_rng(0).random((40, 100)) < 0.1
    table = {f"w{i}": words[:, i].astype(int) for i in range(100)}
    np.testing.assert_allclose(compute_gram_matrix(table), compute_gram_matrix(features=words), atol=1e-6)


def test_missing_dense_feature_is_imputed_with_mean():
    features = 100 + np.random.default_rng(0).normal(size=(50, 60))
    features[:2, :30] = np.nan
    features[2], features[3] = 0, np.nan
    encoded = encode_attributes(build_graph(50, [], features=features))
    assert abs(compute_gram_matrix(features=features)[0, 1]) < 0.5
    assert encoded.has_attributes[:5].tolist() == [True, True, False, False, True]
    assert np.diff(encoded.matrix.indptr)[:5].tolist() == [30, 30, 0, 0, 60]


def test_deserialized_encoder_encodes_new_nodes_identically():
    graph = build_graph(6, [], table=MIXED_TABLE | {"dorm": [7, 7, 8, 8, 9, None]}, features=np.eye(6))
    encoder = AttributeEncoder.from_json(json.loads(json.dumps(AttributeEncoder.fit(graph).to_json())))
    table = graph.attributes.head(2).with_columns(pl.col("dorm").cast(pl.Float64)).select(pl.all().reverse())
    encoded = encoder.transform(build_graph(2, [], table=table[:, ::-1], features=np.eye(6)[[1, 0]]))
    np.testing.assert_allclose(encoded.matrix.toarray(), encode_attributes(graph).matrix.toarray()[[1, 0]], atol=1e-6)


def test_stored_keys_match_model_format():
    table = {"town": ["Ely", "Rye"], "income": [1.5, 2.5], "tags": [["a"], ["b"]]}
    state = AttributeEncoder.fit(build_graph(2, [], table=table, features=np.eye(2))).to_json()
    idf = pytest.approx([1 + np.log(3 / 2)] * 2)
    assert state == {
        "coders": [
            {"type": "Categories", "column": "town", "weight": 1.0, "values": ["Ely", "Rye"]},
            {"type": "Quantity", "column": "income", "weight": 1.0, "knots": [1.5, 2.5]},
            {"type": "Terms", "column": "tags", "weight": 1.0, "is_text": False, "terms": ["a", "b"], "idf": idf},
        ],
        "wide_table": None,
        "features": {
            "columns": [],
            "width": 2,
            "means": None,
            "spreads": None,
            "constant_indices": [],
            "missing_codes": [],
        },
        "column_scopes": {},
    }


def test_column_idf_matches_scikit_learn():
    counts = csr_array(np.random.default_rng(0).poisson(0.3, (40, 12)))
    np.testing.assert_allclose(compute_column_idf(counts, 40), TfidfTransformer().fit(counts).idf_)


def test_unseen_category_or_absent_column_is_missing():
    encoder = AttributeEncoder.fit(build_graph(6, [], table=MIXED_TABLE))
    encoded = encoder.transform(build_graph(2, [], table={"town": ["Bath", "Rye"]}))
    assert encoded.has_attributes.tolist() == [False, True]
    assert encoded.matrix.nnz == 1


def test_feature_count_mismatch_raises():
    with pytest.raises(InputError, match="3 columns, but the model was fitted on 2"):
        AttributeEncoder.fit(build_graph(2, [], features=np.eye(2))).transform(build_graph(3, [], features=np.eye(3)))

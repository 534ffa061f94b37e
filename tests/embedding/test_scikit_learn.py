"""The methods as scikit-learn estimators, the node transformer, and user-defined methods."""

import inspect
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_planted_partition
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from lacunet import ABRW, URGE, Blend, EmbeddingMethod, InputError, NodeEmbeddingTransformer, embed
from lacunet.embedding.names import METHODS
from lacunet.embedding.registry import make_method

EDGES, GROUPS = make_planted_partition(120, degree=12)


@dataclass(kw_only=True, eq=False)
class DegreeMethod(EmbeddingMethod):
    uses = frozenset({"links"})

    n_columns: int = 1

    def compute_vectors(self, graph, attributes):
        return np.repeat(graph.degrees[:, None], self.n_columns, axis=1)


@pytest.fixture
def graph():
    return replace(build_graph(120, EDGES), ids=np.array([f"node{index}" for index in range(120)], object))


@pytest.fixture
def fitted_dims(monkeypatch):
    """Record the `dim` of each embedding that is computed."""
    dims = []
    fit = EmbeddingMethod.fit

    def record_fit(method, graph, y=None):
        dims.append(method.dim)
        return fit(method, graph)

    monkeypatch.setattr(EmbeddingMethod, "fit", record_fit)
    return dims


def test_cross_validation_embeds_once(graph, fitted_dims):
    pipeline = make_pipeline(NodeEmbeddingTransformer(graph, Blend(dim=16)), LogisticRegression())
    assert cross_val_score(pipeline, graph.ids, GROUPS, cv=4).mean() > 0.9
    assert fitted_dims == [16]


@pytest.mark.parametrize("method", [URGE(), "urge-prwr"], ids=["instance", "name"])
def test_grid_search_embeds_once_per_nested_value(graph, fitted_dims, method):
    pipeline = Pipeline([("nodes", NodeEmbeddingTransformer(graph, method)), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, {"nodes__method__dim": [1, 8], "model__alpha": [0.01, 1]}, cv=3)
    search.fit(graph.ids[:90].tolist(), GROUPS[:90])
    assert search.best_params_["nodes__method__dim"] == 8
    assert search.score(graph.ids[90:].tolist(), GROUPS[90:]) > 0.9
    assert fitted_dims == [1, 8]


def test_cache_distinguishes_graphs_and_matrix_parameters(graph):
    other_graph = replace(graph, adjacency=build_graph(120, EDGES[::2]).adjacency)
    for input_graph, matrix in [(graph, graph.adjacency), (graph, np.ones((120, 120))), (other_graph, graph.adjacency)]:
        method = ABRW(dim=4, walks=1, length=10, further=[(matrix, 0.5)])
        actual = clone(NodeEmbeddingTransformer(input_graph, method)).fit_transform(graph.ids)
        np.testing.assert_array_equal(actual, embed(input_graph, method).vectors)


def test_memory_shares_embedding_between_pickled_copies(graph, fitted_dims, tmp_path):
    graph = replace(graph, attributes=pl.DataFrame({"group": GROUPS.astype(str)}))
    payload = pickle.dumps(NodeEmbeddingTransformer(graph, URGE(dim=4), memory=str(tmp_path)))
    first, second = (pickle.loads(payload).fit_transform(graph.ids) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert fitted_dims == [4]


def test_memory_accepts_method_that_is_not_importable(graph, tmp_path):
    class LocalMethod(DegreeMethod):
        pass

    transformer = NodeEmbeddingTransformer(graph, LocalMethod(dim=1), memory=str(tmp_path))
    np.testing.assert_array_equal(transformer.fit_transform(graph.ids).ravel(), graph.degrees)


@pytest.mark.parametrize(
    "convert", [list, np.array, pl.Series, lambda ids: pl.DataFrame({"id": ids}), lambda ids: [[node] for node in ids]]
)
def test_transform_returns_rows_in_query_order(graph, convert):
    transformer = NodeEmbeddingTransformer(graph, URGE(dim=4)).fit(convert(["node0"]))
    actual = transformer.transform(convert(["node7", "node2", "node7"]))
    np.testing.assert_array_equal(actual, embed(graph, URGE(dim=4)).vectors[[7, 2, 7]])


def test_transformer_combines_with_other_columns(graph):
    table = pl.DataFrame({"id": ["node1", "node0"], "age": [30.0, 40.0]})
    nodes = NodeEmbeddingTransformer(graph, DegreeMethod(dim=1))
    columns = make_column_transformer((nodes, ["id"]), remainder="passthrough", verbose_feature_names_out=False)
    assert columns.fit_transform(table).tolist() == [[graph.degrees[1], 30], [graph.degrees[0], 40]]
    assert columns.get_feature_names_out().tolist() == ["nodeembeddingtransformer0", "age"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [(["nod7"], "no node 'nod7'"), (np.zeros((3, 2)), "2 columns"), ("node7", "list or a column of node ids")],
)
def test_invalid_nodes_raise_before_embedding(graph, fitted_dims, nodes, message):
    with pytest.raises(InputError, match=message):
        NodeEmbeddingTransformer(graph).fit(nodes)
    assert not fitted_dims


def test_clone_of_transformer_is_unfitted(graph):
    transformer = NodeEmbeddingTransformer(graph, DegreeMethod(dim=1)).fit(graph.ids)
    check_is_fitted(transformer)
    with pytest.raises(NotFittedError):
        clone(transformer).transform(graph.ids)


def test_blend_pipeline_predicts_on_graph(graph):
    pipeline = make_pipeline(Blend(dim=16), LogisticRegression()).fit(graph, GROUPS)
    assert np.mean(pipeline.predict(graph) == GROUPS) > 0.9


def test_blend_pipeline_on_node_ids_names_transformer(graph):
    with pytest.raises(InputError, match="NodeEmbeddingTransformer"):
        make_pipeline(Blend(), LogisticRegression()).fit(graph.ids, GROUPS)


def test_user_method_is_padded_and_checked(graph):
    embedding = embed(graph, DegreeMethod(), dim=2)
    np.testing.assert_array_equal(embedding.vectors, np.column_stack([graph.degrees, np.zeros(120)]))
    assert embedding.method == "DegreeMethod"
    with pytest.raises(InputError, match=r"returned the shape \(120, 3\)"):
        embed(graph, DegreeMethod(n_columns=3), dim=2)


@pytest.mark.parametrize("name", METHODS)
def test_docstring_lists_every_parameter(name):
    method = make_method(name)
    section = inspect.getdoc(type(method)).partition("Parameters\n---")[2]
    documented = {word for line in section.splitlines() for word in line.partition(" :")[0].split(", ")}
    assert set(method.get_params()) <= documented
    assert "Parameters\n---" not in method.get_description()


def test_embed_does_not_import_scikit_learn():
    script = "import sys, lacunet; lacunet.embed(lacunet.read_graph([(0, 1), (1, 2)]), dim=2); print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()

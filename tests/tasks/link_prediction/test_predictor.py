from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fixtures import build_typed_graph, make_planted_partition
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import lacunet
from lacunet.io.archive import read_archive, write_archive

EDGES, GROUP = make_planted_partition(220, groups=10, degree=9)
HELD_OUT = EDGES[::8]
OBSERVED = np.delete(EDGES, np.s_[::8], axis=0)


def build_club_graph(node_count, **options):
    table = {"club": [f"club {group // 2}" for group in GROUP[:node_count]]}
    return build_typed_graph(node_count, OBSERVED[OBSERVED.max(axis=1) < node_count], table=table, **options)


@pytest.fixture(scope="module")
def fitted():
    graph = build_club_graph(200)
    return lacunet.LinkPredictor(seed=3).fit(graph), graph


@pytest.fixture(scope="module")
def model_path(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "links.npz"
    fitted[0].save(path)
    return path


@pytest.mark.parametrize("query", [{"top": 20}, {"nodes": [5, 3]}])
def test_loaded_predictor_equals_fitted_one(fitted, model_path, query):
    predictor, graph = fitted
    expected = predictor.predict(graph, **query)
    result = lacunet.LinkPredictor.load(model_path).predict(graph, **query)
    assert_frame_equal(result, expected, check_exact=True)
    assert result.notes == expected.notes


def test_typed_temporal_directed_predictor_survives_saving(tmp_path):
    edges = EDGES[EDGES.max(axis=1) < 120]
    rng = np.random.default_rng(0)
    types = rng.choice(["calls", "texts"], len(edges))
    graph = build_typed_graph(120, edges, edge_types=types, times=rng.random(len(edges)), directed=True)
    predictor = lacunet.LinkPredictor().fit(graph)
    predictor.save(tmp_path / "links.npz")
    loaded = lacunet.LinkPredictor.load(tmp_path / "links.npz")
    for relation in (None, "texts"):
        expected = predictor.predict(graph, top=10, relation=relation)
        assert "latest" in expected.summary()
        assert_frame_equal(loaded.predict(graph, top=10, relation=relation), expected, check_exact=True)
    with pytest.raises(lacunet.InputError, match="uses times, which the graph lacks"):
        loaded.predict(replace(graph, records=replace(graph.records, times=None)))
    with pytest.raises(lacunet.InputError, match="also has writes"):
        loaded.predict(replace(graph, records=replace(graph.records, type_names=("calls", "writes"))))


def test_grown_graph_is_scored_as_well_as_by_a_new_fit(model_path):
    grown = build_club_graph(220)
    negatives = np.random.default_rng(0).integers(220, size=(3000, 2))
    pairs = np.r_[HELD_OUT, negatives[grown.adjacency[*negatives.T] == 0]]
    applied, refitted = (
        roc_auc_score(np.arange(len(pairs)) < len(HELD_OUT), predictor.score_pairs(grown, pairs))
        for predictor in (lacunet.LinkPredictor.load(model_path), lacunet.LinkPredictor().fit(grown))
    )
    assert applied > max(0.8, refitted - 0.01)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (build_club_graph(200, directed=True), "has directions, which the model was fitted without"),
        (build_club_graph(200, node_types=["a", "b"] * 100), "has node types"),
        (replace(build_club_graph(200), attributes=pl.DataFrame({"team": GROUP[:200]})), "uses the columns club"),
        (build_club_graph(1), "has no edges"),
    ],
)
def test_graph_that_does_not_fit_the_schema_raises(model_path, graph, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.LinkPredictor.load(model_path).predict(graph)


def test_corrupt_files_raise(model_path, tmp_path):
    path = tmp_path / "corrupt.npz"
    path.write_bytes(model_path.read_bytes()[:5000])
    with pytest.raises(lacunet.InputError, match="can't be read as a Lacunet link predictor file"):
        lacunet.LinkPredictor.load(path)
    header, arrays = read_archive(model_path, "link predictor", 1)
    write_archive(path, "link predictor", 1, header, arrays | {"any_type.means": np.zeros(3)})
    with pytest.raises(lacunet.InputError, match=r"any_type\.means"):
        lacunet.LinkPredictor.load(path)
    write_archive(path, "link predictor", 2, header, arrays)
    with pytest.raises(lacunet.InputError, match="newer Lacunet"):
        lacunet.LinkPredictor.load(path)


def test_clone_keeps_parameters_and_is_unfitted(fitted):
    predictor, graph = fitted
    unfitted = clone(predictor)
    assert unfitted.get_params() == {"seed": 3, "threads": None, "use_times": True}
    with pytest.raises(lacunet.InputError, match="not fitted"):
        unfitted.predict(graph)


def test_untyped_model_accepts_sides_that_were_detected_in_the_grown_graph():
    edges = [(f"u{user}", f"i{item}") for user in range(12) for item in range(12) if user != item]
    small = lacunet.read_graph([("u0", "i1"), ("u1", "i0"), ("u1", "i1")])
    grown = lacunet.read_graph(edges)
    assert (small.node_type_names, grown.node_type_names) == ((), ("left", "right"))
    predictor = lacunet.LinkPredictor().fit(small)
    untyped = lacunet.read_graph(edges, bipartite=False)
    assert_frame_equal(predictor.predict(grown, [("u0", "i0")]), predictor.predict(untyped, [("u0", "i0")]))
    with pytest.raises(lacunet.InputError, match="bipartite=True"):
        lacunet.LinkPredictor().fit(grown).predict(small, [("u0", "i0")])

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from distributed import Client
from fixtures import build_graph, make_group_features, make_planted_partition
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier

import lacunet
from lacunet import InputError, OutputError, evaluate
from lacunet.core.rows import normalize_rows
from lacunet.embedding.names import METHODS
from lacunet.evaluation import schedule
from lacunet.evaluation.ground_truth import read_complexes
from lacunet.evaluation.names import TASK_BY_SCORE
from lacunet.evaluation.results import list_failures
from lacunet.model_selection.splitters import split_rows

EDGES, GROUP = make_planted_partition()
GRAPH = build_graph(240, EDGES, features=make_group_features(GROUP))
LABELS = {node: f"g{group}" for node, group in enumerate(GROUP.tolist())}
UNCERTAIN = build_graph(240, EDGES, probabilities=np.random.default_rng(0).uniform(0.1, 1, len(EDGES)))
RESOURCE_COLUMNS = ["seconds", "peak_mb"]


def get_mean(table, score, **filters):
    return table.filter(score=score, **filters)["mean"].item()


def create_spy(received):
    def record_graph(graph, seed):
        received.append(graph)
        return np.ones((len(graph), 2))

    return record_graph


@pytest.mark.parametrize("directed", [False, True])
def test_no_method_predicts_random_graph_listed_in_both_directions(directed):
    pairs = make_planted_partition(n=300, inside=0, degree=12)[0]
    rows = pl.DataFrame(np.r_[pairs, pairs[:, ::-1]], ["source", "target"])
    nodes = pl.DataFrame({"id": range(300), "color": [f"c{index}" for index in np.arange(300) % 7]})
    graph = lacunet.read_graph(rows, nodes=nodes, directed=directed)
    table = evaluate(graph, "all", scores="link_auc", parameters={"dim": 32, "walks": 3}, hide=0.3, seeds=1)
    assert table["method"].to_list() == [*METHODS, "links", "popularity", "adamic-adar", "resource-allocation"]
    assert table["mean"].to_numpy() == pytest.approx(0.5, abs=0.06)


def test_auc_below_one_half_is_not_inverted():
    bipartite_edges = EDGES[EDGES.sum(axis=1) % 2 == 1]
    table = evaluate(build_graph(240, bipartite_edges), lambda graph, seed: np.eye(2)[np.arange(240) % 2], hide=0.5)
    assert get_mean(table, "link_auc") == pytest.approx(0.25, abs=0.08)


def test_methods_receive_identical_splits_without_labels():
    first = []
    second = []
    table = evaluate(GRAPH, [create_spy(first), create_spy(second)], labels=LABELS, keep_links=[1, 0.5], seeds=2)
    assert table["method"].n_unique() == 2
    assert [graph.edges().tolist() for graph in first] == [graph.edges().tolist() for graph in second]
    assert len({graph.edges().tobytes() for graph in first}) == 4
    train_size = len(EDGES) - len(EDGES) // 10
    assert [graph.n_edges for graph in first] == [train_size, train_size, round(train_size / 2), round(train_size / 2)]
    assert all(graph.labels is None for graph in first)


def test_label_columns_are_excluded():
    received = []
    table = {"year": 2000 + GROUP, "label": np.arange(240) % 3, "floor": np.arange(240) % 5}
    labels = pl.DataFrame({"id": list(LABELS), "label": list(LABELS.values())})
    result = evaluate(build_graph(240, EDGES, table=table), create_spy(received), labels=labels, seeds=1)
    assert received[0].attributes.columns == ["floor"]
    assert "holding the labels: year, label" in result.summary()
    evaluate(build_graph(240, EDGES, table=table), create_spy(received), labels="floor", seeds=1)
    assert received[1].attributes.columns == ["year", "label"]


def test_obfuscation_never_restores_held_out_edges():
    received = []
    held_out = EDGES[::2]
    evaluate(
        GRAPH, create_spy(received), hidden_links=pl.DataFrame(held_out, ["source", "target"]), obfuscation=0.3, seeds=5
    )
    assert all(graph.probabilities is not None and not graph.adjacency[*held_out.T].any() for graph in received)


def test_classifiers_match_scikit_learn():
    vectors = normalize_rows(np.random.default_rng(0).normal(size=(240, 8)) + 1.5 * np.eye(8)[GROUP])
    options = {"labels": LABELS, "train_share": 0.3, "k": 1, "seeds": 1, "scores": list(TASK_BY_SCORE)}
    table = evaluate(GRAPH, "tadw", vectors={"theirs": vectors}, **options)
    train, test = split_rows(np.arange(240), 0.3, 0)
    models = {"micro_f1": OneVsRestClassifier(LogisticRegression(alpha=0.1)), "knn_micro_f1": KNeighborsClassifier(1)}
    models["softmax_micro_f1"] = LogisticRegression(alpha=0.1)
    for score, model in models.items():
        expected = model.fit(vectors[train], GROUP[train]).score(vectors[test], GROUP[test])
        assert get_mean(table, score, method="theirs") == pytest.approx(expected, abs=0.007)
    assert table.filter(method="theirs", score="link_auc").is_empty()


def test_perfect_vectors_score_one_on_multilabel_and_complexes(tmp_path):
    labels = {node: [f"g{group}", *["extra"] * (group < 2)] for node, group in enumerate(GROUP.tolist())}
    lines = ["\t".join(map(str, np.flatnonzero(group == GROUP))) for group in range(4)]
    (tmp_path / "complexes.txt").write_text("\n".join([*lines, "elsewhere"]))
    scores = ["micro_f1", "macro_f1", "knn_micro_f1", "pair_f1", "pair_ap", "search_precision"]
    options = {"labels": labels, "complexes": tmp_path / "complexes.txt", "scores": scores, "seeds": 1}
    table = evaluate(GRAPH, lambda graph, seed: np.eye(4)[GROUP], **options)
    assert table["mean"].to_list() == [1] * 6
    assert "1 member not in the graph" in table.summary()


@pytest.mark.parametrize(
    "text", ["1 2 3\n3 4\n", '"1";"2";"3"\r\n"3";"4";\r\n', "# a\tb\n1, 2, 3\n\n3, 4", "1\t2\t3\n3\t4\t"]
)
def test_complexes_are_read_in_any_dialect(text, tmp_path):
    (tmp_path / "complexes.txt").write_bytes(text.encode("utf-16"))
    matrix, _ = read_complexes(tmp_path / "complexes.txt", GRAPH)
    assert [np.flatnonzero(column).tolist() for column in matrix.toarray().T] == [[1, 2, 3], [3, 4]]


def test_complexes_match_without_species_prefix():
    graph = replace(UNCERTAIN, ids=np.array([f"4932.Y{node}" for node in range(240)], object))
    table = evaluate(graph, "mcl", complexes=[["Y1", "Y5", "4932.Y9", "Z"]], seeds=1)
    assert "over 3 nodes; 1 member not in the graph" in table.summary()


def test_each_baseline_reports_its_task():
    table = evaluate(
        UNCERTAIN, ["mcl:inflation=1.4", "pkwikcluster", "ubayes+", "mostprobpath"], labels=LABELS, seeds=1
    )
    assert table["score"].to_list() == ["pair_f1", "pair_f1", "micro_f1", "macro_f1", "search_precision"]
    assert get_mean(table, "micro_f1") > 0.8
    assert get_mean(table, "search_precision") > 0.6


def test_parameter_grid_skips_fixed_and_absent_parameters():
    methods = ["tadw", lacunet.TADW(penalty=0.1), "attrpure"]
    table = evaluate(GRAPH, methods, parameters={"penalty": [0.1, "0.9"]}, scores="link_auc", seeds=2)
    expected = [("tadw", 0.1), ("tadw", 0.9), ("tadw:penalty=0.1", None), ("attrpure", None)]
    assert table.select("method", "penalty").rows() == expected
    assert table["mean"][0] == table["mean"][2] != table["mean"][1]
    values = table.scores.filter(method="attrpure")["value"].to_numpy()
    assert table.row(3, named=True)["std"] == pytest.approx(abs(values[0] - values[1]) / 2**0.5, abs=1e-4)


def test_probability_modes():
    received = []
    p = UNCERTAIN.probabilities.data
    modes = {"probabilities": ["exact", "weights", 0.5, "ignore"]}
    evaluate(UNCERTAIN, create_spy(received), parameters=modes, labels=LABELS, scores="micro_f1", seeds=1)
    assert [graph.probabilities is None for graph in received] == [False, True, True, True]
    assert [graph.adjacency.sum() for graph in received] == pytest.approx([len(p), p.sum(), (p >= 0.5).sum(), len(p)])


def test_failed_run_is_reported_and_other_runs_continue():
    table = evaluate(GRAPH, ["attrpure", lambda graph, seed: np.full((240, 2), np.nan)], seeds=1)
    assert set(table["method"]) == {"attrpure"}
    assert "<lambda> failed" in table.summary()
    assert [failure.fields["method"] for failure in list_failures(table)] == ["<lambda>"]


def test_user_text_is_not_mistaken_for_a_failure():
    vectors = {"last failed: run": np.eye(240, 4)}
    table = evaluate(GRAPH, "attrpure", vectors=vectors, labels=LABELS, scores="micro_f1", seeds=1)
    assert "last failed: run has no vector" in table.summary()
    assert list_failures(table) == []


def test_interrupted_sweep_resumes_from_checkpoint(tmp_path, monkeypatch):
    journal = tmp_path / "journal"
    execute_run = schedule.execute_run
    executed = []

    def execute_and_count(experiment, run, threads):
        executed.append(run)
        if len(executed) == 4:
            raise KeyboardInterrupt
        return execute_run(experiment, run, threads)

    options = {"methods": ["tadw", "aane"], "labels": LABELS}
    expected = evaluate(GRAPH, **options)
    monkeypatch.setattr(schedule, "execute_run", execute_and_count)
    with pytest.raises(KeyboardInterrupt):
        evaluate(GRAPH, journal=journal, **options)
    journal.write_bytes(journal.read_bytes()[:-20])
    assert_frame_equal(
        evaluate(GRAPH, journal=journal, **options).drop(RESOURCE_COLUMNS), expected.drop(RESOURCE_COLUMNS)
    )
    assert len(executed) == 4 + 4
    assert json.loads(journal.read_text().splitlines()[-1])["method"] == "aane"
    assert "6 from the journal" in evaluate(GRAPH, journal=journal, **options).summary()
    for graph, changed in [(replace(GRAPH, features=GRAPH.features * 2), {}), (GRAPH, {"parameters": {"dim": 4}})]:
        assert "journal" not in evaluate(graph, journal=journal, **options, **changed).summary()


def test_unrelated_file_is_rejected_as_checkpoint(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(OutputError, match="not an evaluation's journal"):
        evaluate(GRAPH, "tadw", journal=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_cluster_results_equal_local_results():
    options = {"methods": ["tadw", "mcl"], "labels": LABELS, "keep_links": [1, 0.5], "seeds": 2}
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        tables = [evaluate(GRAPH, cluster=cluster, **options) for cluster in (client, client.scheduler.address)]
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(task_counts.values()) == 16
    expected = evaluate(GRAPH, **options).drop(RESOURCE_COLUMNS)
    for table in tables:
        assert_frame_equal(table.drop(RESOURCE_COLUMNS), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "depwalk"}, "Did you mean 'deepwalk'"),
        ({"methods": "abrw:alpa=1"}, "Did you mean 'alpha'"),
        ({"methods": "abrw", "parameters": {"alpha": [0.5, 2]}}, "alpha is 2"),
        ({"methods": "tadw", "parameters": {"alpha": 0.5}}, "None of the methods has a parameter 'alpha'"),
        ({"methods": "mcl"}, "labels= or complexes="),
        ({"methods": "tadw:probabilities=weights"}, "no probabilities"),
        ({"methods": ["tadw", "mcl"], "labels": LABELS, "scores": "link_auc"}, "mcl gives only pair_f1"),
        ({"scores": "micro_f1"}, "needs labels="),
        ({"keep_links": 50}, "keep_links is 50"),
        ({"train_share": 1}, "above 0 and below 1"),
        ({"hide": 0.0001}, "none to hold out"),
        ({"vectors": np.ones((240, 2))}, "nothing to score"),
        ({"vectors": np.ones((3, 2))}, "240 rows"),
        ({"complexes": [["x", "y"]]}, "No complex has two nodes"),
        ({"cluster": "tcp://127.0.0.1:port"}, "No Dask scheduler"),
        ({"cluster": 3}, "must be a distributed.Client"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(GRAPH, **{"methods": "tadw", **options})

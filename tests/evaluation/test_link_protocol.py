"""Node types, times, fixed splits and given negatives in `evaluate` and in the report."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_typed_graph

import lacunet
from lacunet.cli.main import lacunet as command
from lacunet.core.edges import are_linked
from lacunet.evaluation.held_out import compare_link_prediction, hold_out_test_edges
from lacunet.evaluation.runs import convert_probabilities
from lacunet.evaluation.split_files import write_split
from lacunet.model_selection.perturbation import Perturbation

NODE_TYPES = np.array(["user"] * 300 + ["item"] * 100, object)


def build_two_sided_graph(*, has_types=True, has_times=False, directed=False, edge_count=4000):
    rng = np.random.default_rng(0)
    edges = np.column_stack(np.divmod(rng.choice(300 * 100, edge_count, replace=False), 100)) + np.array([0, 300])
    values = {"times": rng.random(edge_count)} if has_times else {}
    return build_typed_graph(400, edges, node_types=NODE_TYPES if has_types else None, directed=directed, **values)


def record_inputs(graph, **options):
    """Return the result of `evaluate`, and the training graph and the pairs that a scorer received."""
    calls = []

    def score_pairs(train, pairs, seed):
        calls.append((train, pairs))
        return np.zeros(len(pairs))

    return lacunet.evaluate(graph, lacunet.PairScorer(score_pairs), seeds=1, **options), *calls[0]


@pytest.mark.parametrize(
    "options",
    [{}, {"has_types": False}, {"has_times": True}, {"has_types": False, "has_times": True, "directed": True}],
)
def test_every_auc_is_at_chance_on_a_two_sided_random_graph(options):
    graph = build_two_sided_graph(**options)
    methods = ["blend:dim=8", "popularity", "resource-allocation"]
    if graph.directed:  # `links` takes seconds, so it runs on the case with the most to leak
        methods.append("links")
    table = lacunet.evaluate(graph, methods, scores="link_auc", hide=0.25, seeds=1)
    assert table["mean"].to_list() == pytest.approx([0.5] * len(methods), abs=0.05)
    split, is_temporal = hold_out_test_edges(graph, 0.25, 0, 10, 10_000)
    assert is_temporal == options.get("has_times", False)
    scores = compare_link_prediction(split, lacunet.embed(split.train, dim=8).vectors).scores
    assert list(scores.values()) == pytest.approx([0.5] * 3, abs=0.05)


def test_negatives_have_the_type_pairs_of_the_given_links():
    edges = [(user, 10 + user % 5) for user in range(10)] + [(user, user + 1) for user in range(9)]
    graph = build_typed_graph(15, edges, node_types=["user"] * 10 + ["item"] * 5)
    _, _, pairs = record_inputs(graph, hidden_links=[(0, 11), (1, 12), (13, 2)], scores=["link_auc", "mrr"])
    assert set(map(tuple, graph.node_types[pairs])) == {("user", "item")}


def test_no_future_event_reaches_training():
    day = 86_400
    events = [(0, 1, 0), (1, 2, 1), (2, 3, 1), (3, 4, 2), (0, 1, 5), (0, 2, 3), (1, 3, 4), (4, 5, 4), (5, 6, 6)]
    times = [event[2] * day for event in events]
    graph = build_typed_graph(7, [event[:2] for event in events], times=times, weights=[2] * 9, are_dates=True)
    for split_time in ("1970-01-04", date(1970, 1, 4), datetime(1970, 1, 4, tzinfo=UTC), "1970-01-04T02:00+02:00"):
        table, train, pairs = record_inputs(graph, split_time=split_time)
        assert train.records.times.max() == 2 * day
        assert train.edges().tolist() == [[0, 1], [1, 2], [2, 3], [3, 4]]
        assert set(train.adjacency.data) == {2}  # the later event of (0, 1) adds no weight
        assert pairs[are_linked(graph, pairs)].tolist() == [[0, 2], [1, 3]]
        assert pairs.max() <= 4
        assert "2 nodes without an earlier edge" in table.summary()
    _, train, pairs = record_inputs(graph, split_time="1970-01-04", hidden_links=[(4, 5)])
    assert train.records.times.max() == 2 * day
    assert [4, 5] in pairs.tolist()
    with pytest.raises(lacunet.InputError, match="ISO 8601 date after 1970-01-01 and at most 1970-01-07"):
        record_inputs(graph, split_time="01/04/1970")


def test_a_graph_with_times_is_split_by_time_unless_declined():
    graph = build_two_sided_graph(has_times=True)
    assert record_inputs(graph)[1].records.times.max() == np.sort(graph.records.times)[3599]
    assert record_inputs(graph, split_time="none")[1].records.times.max() > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_time": 3}, "needs edge times"),
        ({"negatives": [(0, 1)]}, "hidden_links"),
        ({"query_type": "usr", "scores": "mrr"}, "no node type 'usr'"),
        ({"query_type": "user"}, "applies only to these scores"),
        ({"queries": 0, "scores": "mrr"}, "queries is 0"),
        ({"hidden_links": [(0, 300)], "negatives": [(1, 300)], "scores": "mrr"}, "link_hits"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(lacunet.InputError, match=message):
        record_inputs(build_two_sided_graph(), **options)


def test_ranking_scores_equal_a_plain_reference():
    graph = build_two_sided_graph(edge_count=1500)
    held_out = graph.edges()[::7]
    matrix = np.random.default_rng(1).random((400, 400))
    reciprocal_ranks = []
    recalls = []
    for user in np.unique(held_out[:, 0]):
        positives = matrix[user, held_out[held_out[:, 0] == user, 1]]
        negatives = matrix[user, np.setdiff1d(np.arange(300, 400), graph.adjacency[[user]].indices)]
        reciprocal_ranks += [1 / (1 + (negatives > score).sum()) for score in positives]
        recalls.append(np.mean(positives >= np.sort(np.r_[positives, negatives])[-20]))
    scorer = lacunet.PairScorer(lambda _, pairs, seed: matrix[*pairs.T])
    options = {"scores": ["mrr", "hits_at_k", "recall_at_k"], "k": 20, "seeds": 1}
    expected = [np.mean(reciprocal_ranks), np.mean(np.array(reciprocal_ranks) >= 1 / 20), np.mean(recalls)]
    for pairs, query_type in ((held_out, None), (held_out[:, ::-1], "user")):
        table = lacunet.evaluate(graph, scorer, hidden_links=pairs.tolist(), query_type=query_type, **options)
        assert table.scores["value"].to_list() == pytest.approx(expected)


def test_given_negatives_through_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"edges": "a,b a,c a,d b,c x,y", "test": "x,b y,d", "negatives": "x,a x,d y,a y,b"}
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text("source,target\n" + rows.replace(" ", "\n") + "\n")
    arguments = "edges.csv --method popularity --hidden-links test.csv --negatives negatives.csv -k 2 -o out.csv"
    result = CliRunner().invoke(command, ["evaluate", *arguments.split(), "--score", "link_auc,link_hits,mrr"])
    assert result.exit_code == 0, result.output
    # The targets' degrees are 2 against 3 and 1 for x, and 1 against 3 and 2 for y.
    expected = {"link_auc": (1.5 + 0.5) / 8, "link_hits": 0, "mrr": (1 / 2 + 1 / 3) / 2}
    assert dict(pl.read_csv("out.csv").select("score", "mean").rows()) == pytest.approx(expected, abs=1e-4)


def test_checkpoint_keys_distinguish_types_times_and_settings(tmp_path):
    graph = build_two_sided_graph(has_times=True, edge_count=600)
    records = graph.records
    fixed = {"hidden_links": [(0, 300)]}
    variants = [
        (graph, {}),
        (replace(graph, node_types=None), {}),
        (replace(graph, node_types=np.where(np.arange(400) < 50, "admin", NODE_TYPES)), {}),
        (replace(graph, records=replace(records, times=records.times[::-1])), {}),
        (replace(graph, records=replace(records, types=np.arange(600) % 2, type_names=("a", "b"))), {}),
        (graph, {"split_time": 0.5}),
        (graph, {"split_time": "none"}),
        (graph, {"query_type": "user"}),
        (graph, {"queries": 5}),
        (graph, fixed),
        (graph, fixed | {"negatives": [(0, 301)]}),
        (graph, fixed | {"negatives": [(0, 302)]}),
    ]
    for is_resumed in (False, True):
        for variant, options in variants:
            table = lacunet.evaluate(variant, "popularity", scores="mrr", seeds=1, journal=tmp_path / "log", **options)
            assert ("from the journal" in table.summary()) == is_resumed, options


@pytest.mark.parametrize("directed", [False, True])
def test_perturbations_carry_types_and_times(directed):
    rng = np.random.default_rng(0)
    edges = np.r_[rng.integers([0, 20], [20, 60], (90, 2)), rng.integers([20, 60], [60, 80], (90, 2))]
    node_types = ["user"] * 20 + ["film"] * 40 + ["actor"] * 20
    edge_types = ["rates"] * 90 + ["casts"] * 90
    times = np.arange(180)
    graph = build_typed_graph(80, edges, node_types=node_types, edge_types=edge_types, times=times, directed=directed)
    perturbed = Perturbation(keep_links=0.8, obfuscation=0.3).transform(graph, 0)
    records = perturbed.records
    assert perturbed.n_edges == 2 * round(0.8 * graph.n_edges)
    triples = zip(*graph.node_types[records.pairs.T], perturbed.edge_table["type"], records.times < 90, strict=True)
    assert set(triples) == {("user", "film", "rates", True), ("film", "actor", "casts", False)}
    untyped = Perturbation(keep_links=0.8, obfuscation=0.3).transform(replace(graph, records=None), 0)
    np.testing.assert_allclose(perturbed.probabilities.toarray(), untyped.probabilities.toarray())


def test_probability_modes_apply_to_each_record():
    graph = build_typed_graph(3, [(0, 1), (0, 1), (1, 2)], edge_types=["a", "b", "a"], probabilities=[0.4, 0.4, 0.9])
    assert convert_probabilities(graph, 0.5).edge_table.rows() == [(1, 2, "a")]
    assert convert_probabilities(graph, "weights").adjacency[0, 1] == pytest.approx(0.8)
    assert convert_probabilities(graph, "ignore").edge_table.columns == ["source", "target", "type"]


def test_split_files_keep_types_and_times(tmp_path):
    graph = build_two_sided_graph(has_times=True)
    graph = replace(graph, records=replace(graph.records, types=np.arange(4000) % 2, type_names=("buys", "views")))
    write_split(graph, tmp_path / "train.csv", tmp_path / "test.csv", 0.1, 0.8, 0)
    expected = graph.edge_table.with_columns(source_type=pl.lit("user"), target_type=pl.lit("item"))
    assert pl.read_csv(tmp_path / "train.csv").equals(expected.filter(pl.col("time") < 0.8))
    assert pl.read_csv(tmp_path / "test.csv").equals(expected.filter(pl.col("time") >= 0.8))
    _, train, _ = record_inputs(graph, hidden_links=tmp_path / "test.csv", split_time=0.8)
    assert train.edge_table.equals(graph.edge_table.filter(pl.col("time") < 0.8))

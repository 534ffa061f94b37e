"""`denoise` against planted true and false edges."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import lacunet
from lacunet.cli.main import lacunet as command
from lacunet.core.diagnostics import get_code
from lacunet.tasks.denoising import edge_features
from tests.fixtures import build_graph, build_typed_graph

NODE_COUNT = 240
GROUP_COUNT = 12


def sample_edges(false_count=900, two_sided=False, seed=0):
    """Return true edges within groups and false ones between groups, their truth, and priors calibrated for 900."""
    rng = np.random.default_rng(seed)
    pairs = np.column_stack(np.triu_indices(NODE_COUNT, 1))
    if two_sided:
        pairs = pairs[(pairs[:, 0] < NODE_COUNT // 2) & (pairs[:, 1] >= NODE_COUNT // 2)]
    is_within = np.ptp(pairs % GROUP_COUNT, axis=1) == 0
    edges = np.r_[rng.choice(pairs[is_within], 900, False), rng.choice(pairs[~is_within], false_count, False)]
    truth = np.arange(len(edges)) < 900
    return edges, truth, rng.beta(1 + truth, 2 - truth)


def get_truth(result):
    return (result["source"].to_numpy() - result["target"].to_numpy()) % GROUP_COUNT == 0


def compute_brier(probabilities, truth):
    return np.mean((np.asarray(probabilities) - truth) ** 2)


@pytest.mark.parametrize("layout", ["undirected", "directed", "two-sided", "sparsified"])
def test_calibrated_priors_give_a_better_and_calibrated_posterior(layout, monkeypatch):
    if layout == "sparsified":
        monkeypatch.setattr(edge_features, "_MIN_CONTEXT_ENTRIES", 2400)
        monkeypatch.setattr(edge_features, "_CONTEXT_ENTRIES_PER_NODE", 0)
    edges, _, priors = sample_edges(two_sided=layout == "two-sided")
    result = lacunet.denoise(build_graph(NODE_COUNT, edges, probabilities=priors, directed=layout == "directed"))
    truth = get_truth(result)
    posterior = result["probability"].to_numpy()
    assert len(result) == len(edges)
    assert compute_brier(posterior, truth) < 0.65 * compute_brier(result["prior"], truth)
    for mask in (posterior < 0.5, posterior >= 0.5):
        assert truth[mask].mean() == pytest.approx(posterior[mask].mean(), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_graph_keeps_its_priors(seed):
    rng = np.random.default_rng(seed)
    edges = rng.choice(np.column_stack(np.triu_indices(200, 1)), 1200, replace=False)
    result = lacunet.denoise(build_graph(200, edges, probabilities=rng.random(len(edges))), seed=seed)
    assert result["probability"].to_list() == result["prior"].to_list()
    assert "prior_returned" in map(get_code, result.notes)


@pytest.mark.parametrize("two_sided", [False, True])
def test_uncalibrated_priors_are_reported_and_certain_edges_stay_certain(two_sided):
    edges, _, priors = sample_edges(two_sided=two_sided)
    priors = 0.3 + 0.4 * priors
    priors[:10] = 1
    result = lacunet.denoise(build_graph(NODE_COUNT, edges, probabilities=priors))
    truth = get_truth(result)
    assert "uncalibrated_priors" in map(get_code, result.notes)
    assert roc_auc_score(truth, result["probability"]) > roc_auc_score(truth, result["prior"]) + 0.03
    assert compute_brier(result["probability"], truth) < compute_brier(result["prior"], truth)
    assert result.filter(prior=1)["probability"].to_list() == [1] * 10


def test_a_certain_graph_gets_the_order_of_doubtful_and_the_given_false_fraction():
    graph = build_graph(NODE_COUNT, sample_edges(false_count=100)[0])
    result = lacunet.denoise(graph, false_fraction=0.1)
    assert result["probability"].mean() == pytest.approx(0.9)
    assert compute_brier(result["probability"], get_truth(result)) < 0.045  # half of the prior's
    doubtful = lacunet.links(graph, doubtful=20)
    lowest = result.sort("probability").head(20)
    assert lowest.select("source", "target").rows() == doubtful.select("source", "target").rows()


def test_a_difference_between_the_types_priors_is_not_evidence():
    rng = np.random.default_rng(0)
    pairs = rng.choice(np.column_stack(np.triu_indices(200, 1)), 1500, replace=False)
    node_types = np.where(np.arange(200) < 100, "gene", "drug")
    priors = rng.uniform(0.1, 0.4, len(pairs)) + 0.25 * (pairs < 100).sum(axis=1)
    result = lacunet.denoise(build_typed_graph(200, pairs, node_types=node_types, probabilities=priors))
    assert result.scores["type"].to_list() == ["drug–drug", "drug–gene", "gene–gene"]
    assert result["probability"].to_list() == result["prior"].to_list()


def test_the_output_is_an_edge_file_with_types_times_and_weights(tmp_path):
    edges, _, priors = sample_edges()
    table = pl.DataFrame({"source": edges[:, 0], "target": edges[:, 1], "probability": priors})
    table = table.with_columns(type=pl.lit("screen"), time=pl.int_range(pl.len()), weight=2.0 + pl.col("source"))
    curated = table.head(30).with_columns(type=pl.lit("curated"), probability=1.0)
    repeats = table.head(30).with_columns(time=pl.col("time") + 5000)
    pl.concat([table, curated, repeats]).write_csv(tmp_path / "edges.csv")
    arguments = [tmp_path / "edges.csv", "--edge-type", "type", "--time", "time", "-o", tmp_path / "out.csv"]
    assert CliRunner().invoke(command, ["denoise", *map(str, arguments)]).exit_code == 0
    before, after = (
        lacunet.read_graph(tmp_path / name, edge_type="type", time="time").edge_table.sort("type", "time")
        for name in ("edges.csv", "out.csv")
    )
    assert_frame_equal(before.drop("probability"), after.drop("probability"))
    assert after.filter(type="curated")["probability"].to_list() == [1] * 30
    truth = get_truth(after.cast({"source": int, "target": int}))
    assert compute_brier(after["probability"], truth) < 0.65 * compute_brier(before["probability"], truth)


def test_the_result_does_not_depend_on_the_thread_count():
    edges, _, priors = sample_edges()
    graph = build_graph(NODE_COUNT, edges, probabilities=priors)
    assert lacunet.denoise(graph, threads=1).equals(lacunet.denoise(graph, threads=2))


@pytest.mark.parametrize("priors", [[0.3], [1, 0.2, 0.7], [1, 1, 1]])
def test_a_tiny_graph_keeps_its_priors(priors):
    graph = build_graph(3, [(0, 1), (0, 2), (1, 2)][: len(priors)], probabilities=priors)
    result = lacunet.denoise(graph, false_fraction=0.25 if 1 in priors else None)
    assert result["probability"].to_list() == [0.75 if prior == 1 else prior for prior in priors]


@pytest.mark.parametrize(
    ("priors", "false_fraction", "message"),
    [
        (None, None, "false_fraction=0.1"),
        *((None, value, "above 0 and below 1") for value in (0, 1, True, "0.1", float("nan"))),
        ([0.5], 0.1, "the graph has none"),
    ],
)
def test_a_missing_or_invalid_false_fraction_is_an_error(priors, false_fraction, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.denoise(build_graph(2, [(0, 1)], probabilities=priors), false_fraction=false_fraction)


@pytest.mark.parametrize("extra", [{}, {"weight": [2, 3], "relation": ["x", "y"]}])
def test_an_input_edge_of_probability_zero_is_listed(extra):
    table = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "probability": [0.0, 0.4], **extra})
    result = lacunet.denoise(lacunet.read_graph(table))
    assert result.select("source", "target", "probability", "prior").rows() == [("b", "c", 0.4, 0.4), ("a", "b", 0, 0)]
    assert result.null_count().sum_horizontal().item() == 0

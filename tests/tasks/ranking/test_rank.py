from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_graph, build_typed_graph, make_planted_partition

import lacunet
from lacunet.cli.rank import run_rank

EDGES, GROUP = make_planted_partition(600, groups=20, degree=8, inside=0.7)
GRAPH = build_graph(600, EDGES)


def get_recalls(result):
    return dict(result.scores.select("method", "recall").iter_rows())


@pytest.mark.parametrize("set_count", [1, 60])  # the larger one trains the MLP
def test_printed_recall_is_that_of_unseen_members(set_count):
    rng = np.random.default_rng(0)
    members = {f"set {index:02}": rng.permutation(np.flatnonzero(index % 20 == GROUP)) for index in range(set_count)}
    result = lacunet.rank(GRAPH, {name: nodes[:20] for name, nodes in members.items()}, top=20)
    assert result.columns == ["set", "rank", "id", "score", "reasons"]
    assert result["rank"].to_list() == list(range(1, 21)) * set_count
    recalls = []
    for name, nodes in members.items():
        rows = result.filter(set=name)
        assert rows["score"].is_sorted(descending=True)
        assert not set(rows["id"]) & set(nodes[:20].tolist())
        recalls.append(np.isin(nodes[20:], rows["id"]).mean())
    printed = get_recalls(result)
    assert np.mean(recalls) >= 0.8
    assert printed["rank"] == pytest.approx(np.mean(recalls), abs=0.2 if set_count == 1 else 0.04)
    assert printed["rank"] >= printed["random_walk"] > 5 * printed["degree"]


@pytest.mark.parametrize(("set_count", "size"), [(1, 200), (60, 20)])
def test_random_positives_have_a_recall_at_chance(set_count, size):
    rng = np.random.default_rng(0)
    result = lacunet.rank(GRAPH, {f"s{index}": rng.choice(600, size, replace=False) for index in range(set_count)})
    recalls = get_recalls(result)
    assert recalls["chance"] == pytest.approx(100 / (600 - size * 7 / 8), abs=0.01)
    assert recalls["rank"] == pytest.approx(recalls["chance"], abs=3 * np.sqrt(0.18 / result.scores["held_out"][0]))


def test_reasons_are_true_of_the_graph():
    positives = [0, 20, 40]
    adjacency = GRAPH.adjacency.toarray()
    result = lacunet.rank(GRAPH, positives, top=200)
    for node, reasons in result.select("id", "reasons").iter_rows():
        named = {int(word) for word in reasons.replace(",", "").split() if word.isdigit()}
        if linked := {other for other in positives if adjacency[node, other]}:
            assert (reasons.startswith("linked to"), named) == (True, linked)
        elif sharing := {other for other in positives if adjacency[node] @ adjacency[other]}:
            assert (reasons.startswith("shares neighbors with"), named) == (True, sharing)
        else:
            assert named <= set(positives)


def test_probable_edges_outrank_improbable_ones():
    graph = build_graph(5, [(0, 1), (0, 2), (0, 3), (0, 4)], probabilities=[0.1, 0.9, 0.02, 0.5])
    result = lacunet.rank(graph, [0])
    assert result["id"].to_list() == [2, 4, 1, 3]
    assert "untested" in result.summary()


def test_candidates_have_the_types_of_the_positives():
    rng = np.random.default_rng(0)
    genes = np.repeat(np.arange(100), 3)
    edges = np.unique(np.column_stack([genes, 100 + genes % 5 + 5 * rng.integers(6, size=300)]), axis=0)
    graph = build_typed_graph(
        130, edges, node_types=["gene"] * 100 + ["drug"] * 30, edge_types=rng.choice(["binds", "blocks"], len(edges))
    )
    result = lacunet.rank(graph, list(range(0, 50, 5)), top=500)
    assert len(result) == 90
    assert set(result["id"][:10]) == set(range(50, 100, 5))


def test_column_that_flags_the_positives_is_left_out():
    positives = np.random.default_rng(0).choice(600, 60, replace=False)
    flagged = replace(GRAPH, attributes=pl.DataFrame({"hit": np.isin(np.arange(600), positives)}))
    result = lacunet.rank(flagged, positives.tolist())
    assert "copy a set of positives: hit" in result.summary()
    assert result.scores.equals(lacunet.rank(GRAPH, positives.tolist()).scores)


def test_thread_count_changes_nothing():
    sets = {str(group): np.flatnonzero(group == GROUP)[:10] for group in range(20)}
    assert lacunet.rank(GRAPH, sets, threads=1).equals(lacunet.rank(GRAPH, sets, threads=2))


def test_set_without_evidence_is_skipped_and_reported():
    result = lacunet.rank(build_graph(4, [(0, 1)]), {"isolated": [2, 3], "linked": [0]})
    assert result.select("set", "id").rows() == [("linked", 1)]
    assert "no links and no attributes: isolated" in result.summary()


def test_positives_without_evidence_are_refused():
    with pytest.raises(lacunet.InputError, match="None of the positives has a link"):
        lacunet.rank(build_graph(4, [(0, 1)]), [2, 3])


def test_command_reports_all_unknown_positives_and_uses_the_rest(tmp_path):
    GRAPH.edge_table.write_csv(tmp_path / "edges.csv")
    arguments = [str(tmp_path / "edges.csv"), "--top=3", *(f"--for={node}" for node in (0, "nope", 20, "absent"))]
    result = CliRunner().invoke(run_rank, arguments, catch_exceptions=False)
    assert "'nope', 'absent'" in result.stderr
    assert "3 candidates for 1 set of 2 positives" in result.stderr
    assert len(result.stdout.splitlines()) == 4
    assert CliRunner().invoke(run_rank, arguments[:1]).exit_code == 2


def test_negative_edges_support_no_candidate():
    edges = {"source": list("aabx"), "target": list("bxcy"), "weight": [1, -9, 1, 1]}
    result = lacunet.rank(lacunet.read_graph(edges, signed=True), ["a"], top=2)
    assert result["id"].to_list() == ["b", "c"]

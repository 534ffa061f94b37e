from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_graph, make_planted_partition
from scipy import stats

import lacunet
from lacunet.cli.modules import run_modules
from lacunet.tasks.module_detection import affinity, growth

COMPLEXES = [set(range(start, start + 7)) for start in range(0, 72, 6)]  # each shares a node with the next


@pytest.fixture(scope="module")
def graph():
    """Overlapping cliques with high probabilities, among as many random edges with low ones."""
    rng = np.random.default_rng(0)
    probabilities = {tuple(sorted(rng.choice(100, 2, replace=False))): rng.uniform(0.02, 0.2) for _ in range(250)}
    probabilities |= {pair: rng.uniform(0.6, 1) for nodes in COMPLEXES for pair in combinations(sorted(nodes), 2)}
    return build_graph(100, list(probabilities), probabilities=list(probabilities.values()))


def list_modules(result):
    return [set(ids) for ids in result.group_by("module", maintain_order=True).agg("id")["id"]]


def test_overlapping_complexes_come_first(graph):
    result = lacunet.modules(graph)
    assert result.columns == ["module", "id", "score"]
    assert sorted(list_modules(result)[: len(COMPLEXES)], key=min) == COMPLEXES
    assert result["score"].is_sorted(descending=True)
    assert 0 < result["score"].min() <= result["score"].max() <= 1


def test_result_depends_on_relative_expected_weights_alone(graph):
    weighted = replace(graph, adjacency=graph.probabilities * 2.0**-200, probabilities=None)
    assert lacunet.modules(weighted, threads=1).equals(lacunet.modules(graph, threads=2))


def test_affinity_matches_dense_reference(graph):
    weights = graph.probabilities.toarray()
    rows = weights + np.diag(weights.max(axis=1))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)
    reinforced = weights * (rows @ rows.T) ** 0.25
    maxima = reinforced.max(axis=1).clip(1e-30)
    expected = reinforced**2 / np.sqrt(np.outer(maxima, maxima))
    actual = affinity.build_affinity_graph(graph.probabilities).toarray()
    np.testing.assert_allclose(actual, expected * weights.sum() / expected.sum(), rtol=1e-5)


def test_grown_modules_are_local_maxima_of_cohesiveness(graph, monkeypatch):
    monkeypatch.setattr(growth, "_RELATIVE_PENALTIES", (2.0,))
    weights = graph.probabilities.toarray()

    def compute_cohesiveness(mask):
        return (
            weights[mask][:, mask].sum() / 2 / (weights[mask].sum() - weights[mask][:, mask].sum() / 2 + 2 * mask.sum())
        )

    masks = growth.grow_modules(graph.probabilities, 1.0, 100).members.toarray() > 0
    assert len(masks) >= len(COMPLEXES)
    for mask in masks:
        adjacent = np.flatnonzero(weights[mask].any(axis=0))
        best_change = max(compute_cohesiveness(mask ^ (np.arange(100) == node)) for node in adjacent)
        assert best_change <= compute_cohesiveness(mask) * (1 + 1e-5)


def test_skipping_covered_seeds_keeps_the_complexes(graph, monkeypatch):
    monkeypatch.setattr(growth, "_SEEDS_PER_ROUND", 8)
    assert sorted(list_modules(lacunet.modules(graph))[: len(COMPLEXES)], key=min) == COMPLEXES


def test_enrichment_matches_scipy(graph):
    rng = np.random.default_rng(1)
    terms = {f"random {index}": set(rng.choice(100, 15, replace=False).tolist()) for index in range(8)}
    terms |= {"first": COMPLEXES[0] | {99}, "second": COMPLEXES[1]}
    result = lacunet.modules(graph, {**terms, "second": terms["second"] | {500}})  # 500 is no node, so it can't count
    tests = [(index + 1, name, nodes) for index, nodes in enumerate(list_modules(result)) for name in terms]
    p_values = [
        stats.hypergeom.sf(len(nodes & terms[name]) - 1, 100, len(nodes), len(terms[name])) for _, name, nodes in tests
    ]
    q_values = stats.false_discovery_control(p_values)
    expected = sorted(
        (module, name, p, q)
        for (module, name, nodes), p, q in zip(tests, p_values, q_values, strict=True)
        if nodes & terms[name]
    )
    actual = result.scores.select("module", "term", "p_value", "q_value").sort("module", "term").rows()
    assert [row[:2] for row in actual] == [row[:2] for row in expected]
    np.testing.assert_allclose([row[2:] for row in actual], [row[2:] for row in expected], rtol=1e-9)
    assert result.filter(id=0)["term"][0] == "first"
    assert set(result["term"]) == {"first", "second", None}


@pytest.mark.parametrize("edges", [[], [(0, 1)], [(0, 1), (2, 3)]])
def test_graph_without_modules_gives_an_empty_table(edges):
    result = lacunet.modules(build_graph(4, edges), {"term": [0, 1]})
    assert result.shape == (0, 5)
    assert "No 3 or more nodes" in result.summary()


def test_max_size_bounds_modules():
    result = lacunet.modules(build_graph(120, make_planted_partition(120, degree=20)[0]), max_size=10)
    assert max(map(len, list_modules(result))) == 10


def test_command_writes_modules_and_enrichment(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph.edge_table.write_csv("edges.csv")
    (tmp_path / "terms.gmt").write_text("first term\tabout\t" + "\t".join(map(str, COMPLEXES[0])) + "\n")
    arguments = ["edges.csv", "--annotations", "terms.gmt", "--enrichment", "tests.csv", "-o", "modules.csv"]
    assert CliRunner().invoke(run_modules, arguments, catch_exceptions=False).exit_code == 0
    assert list_modules(pl.read_csv("modules.csv").filter(term="first term"))[0] == COMPLEXES[0]
    assert pl.read_csv("tests.csv").sort("p_value").row(0)[1:5] == ("first term", 7, 7, 7)


def test_negative_edges_join_no_module():
    rows = [(u, v, 1 if u // 4 == v // 4 else -1) for u, v in combinations(range(8), 2)]
    graph = lacunet.read_graph(pl.DataFrame(rows, ["source", "target", "weight"], orient="row"), signed=True)
    assert list_modules(lacunet.modules(graph)) == [{0, 1, 2, 3}, {4, 5, 6, 7}]

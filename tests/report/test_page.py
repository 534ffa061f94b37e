from dataclasses import replace
from importlib import import_module

import networkx as nx
import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_planted_partition
from sklearn.metrics import roc_auc_score

import lacunet
from lacunet.evaluation.held_out import compare_link_prediction
from lacunet.model_selection.splitters import hold_out_edges


def test_link_heuristics_match_networkx():
    split = hold_out_edges(build_graph(240, make_planted_partition(degree=14)[0]), 0.1, 0)
    train, positives, negatives = split
    scores = compare_link_prediction(split, np.ones((240, 1))).scores
    reference = nx.from_scipy_sparse_array(train.adjacency)
    pairs = [*positives.tolist(), *negatives.tolist()]
    is_link = np.arange(len(pairs)) < len(positives)
    for name, index in (
        ("Shared neighbours", nx.resource_allocation_index),
        ("Popularity", nx.preferential_attachment),
    ):
        assert scores[name] == pytest.approx(roc_auc_score(is_link, [s for *_, s in index(reference, pairs)]), abs=2e-3)


def test_random_graph_scores_one_half(tmp_path):
    labels = pl.Series("label", [[str(number)] for number in np.random.default_rng(0).integers(2, size=500)])
    graph = replace(build_graph(500, make_planted_partition(500, degree=12, inside=0)[0]), labels=labels)
    report = lacunet.write_report(graph, tmp_path / "report.html", dim=32)
    assert report.link_test.score == pytest.approx(0.5, abs=0.08)
    assert report.label_test.score == pytest.approx(0.5, abs=0.08)
    np.testing.assert_array_equal(report.embedding.vectors, lacunet.embed(graph, dim=32).vectors)


def test_page_excludes_identifiers_free_text_and_exact_numbers(tmp_path):
    edges, group = make_planted_partition(60)
    table = {
        "email": [f"user{row}@example.org" for row in range(60)],
        "diary": [f"dear diary it is day {row}" for row in range(60)],
        "salary": 51234.56 + 1000 * np.arange(60),
        "team": [f"team {number}" for number in group],
    }
    lacunet.write_report(build_graph(60, edges, table=table), tmp_path / "report.html", dim=8)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "team 3" in page
    assert [secret for secret in ("example.org", "dear diary", "54234") if secret in page] == []


def test_large_graph_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(import_module("lacunet.report.map_data"), "MAX_NODES", 200)
    lacunet.write_report(build_graph(240, make_planted_partition()[0]), tmp_path / "report.html", dim=8)
    assert "A sample of 200 nodes" in (tmp_path / "report.html").read_text("utf-8")


def test_page_is_independent_of_thread_count(tmp_path):
    for threads in (1, 3):
        lacunet.write_report(
            build_graph(240, make_planted_partition()[0]), tmp_path / f"{threads}.html", dim=8, threads=threads
        )
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "3.html").read_bytes()


def test_invalid_arguments_raise(tmp_path):
    with pytest.raises(lacunet.OutputError, match=r"end in \.html"):
        lacunet.write_report(build_graph(2, [(0, 1)]), tmp_path / "report.pdf")
    with pytest.raises(lacunet.InputError, match="nothing to report"):
        lacunet.write_report(build_graph(2, []), tmp_path / "report.html")
    with pytest.raises(lacunet.InputError, match="attributes that vary"):
        lacunet.write_report(build_graph(3, [], table={"team": ["a", None, None]}), tmp_path / "report.html")

"""The text, the colorings and the tables of a report, without a browser."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, build_typed_graph, make_planted_partition
from polars.testing import assert_frame_equal

import lacunet
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.evaluation.held_out import BaselineComparison
from lacunet.report.colors import color_by_category, color_by_cluster, color_by_quantile
from lacunet.report.headline import describe_quality
from lacunet.report.notes import format_notes
from lacunet.report.tables import find_enriched_values


def read_section(path, section_id):
    section = re.search(rf'id="{section_id}">(.*?)</section>', path.read_text("utf-8"), re.DOTALL)[1]
    return " ".join(re.sub(r"<[^>]*>", " ", section).split())


def test_every_tag_of_a_node_is_counted():
    tags = pl.Series([["birds", "compost"]] * 3 + [["compost"], None] + [["birds"]] * 5)
    coloring = color_by_category("interests", tags)
    assert dict(zip(coloring.values, coloring.count_members(np.ones(10, bool)), strict=True)) == {
        "birds": 8,
        "compost": 4,
    }
    colorings = {"column-0": coloring, "cluster": color_by_cluster("cluster", pl.Series([1] * 5 + [2] * 5), 2)}
    assert [(bar.name, bar.fraction) for bar in find_enriched_values(colorings, "cluster", 1)] == [("compost", 1)]


@pytest.mark.parametrize("offset", [1.0, 12345.0, 1e13])
def test_ranges_of_close_values_have_distinct_names(offset):
    column = pl.Series(offset * (1 + 1e-7 * np.arange(70)))
    bounds = [float(bound) for value in color_by_quantile("ratio", column).values for bound in value.split(" to ")]
    assert len(bounds) == 14
    np.testing.assert_allclose(bounds, column.to_numpy().reshape(7, 10)[:, [0, -1]].ravel(), rtol=5e-7)


@pytest.mark.parametrize(
    ("link_score", "expected"),
    [
        (0.930, "loses to the best simple baseline at finding links, and beats it at predicting labels."),
        (0.968, "ties with the best simple baseline at finding links, and beats it at predicting labels."),
        (0.980, "ties with the best simple baseline at finding links, and beats it at predicting labels."),
        (0.990, "beats the best simple baseline at finding links and at predicting labels."),
    ],
)
def test_headline_compares_with_the_best_baseline(link_score, expected):
    link_test = BaselineComparison("AUC", {"vectors": link_score, "weak": 0.6, "strong": 0.966}, "", margin=0.02)
    label_test = BaselineComparison("accuracy", {"vectors": 0.9, "vote": 0.8}, "")
    assert describe_quality(SimpleNamespace(link_test=link_test, label_test=label_test)).endswith(expected)


def test_notes_omit_directories_and_options():
    template = "{name}: read 3/4 of the rows; {option} sets another. Use `rank`."
    notes = [
        Diagnostic("read", template, name="/srv/My Data, 2024/a.csv", option=Option("k")),
        r"Names from C:\Users\Ann Lee\b.csv and ~/data/c.csv for a and/or b.",
        Diagnostic("hint", "Pass {option}.", option=Option("k")),
    ]
    assert format_notes(notes) == ["a.csv: read 3/4 of the rows.", "Names from b.csv and c.csv for a and/or b."]


def test_typed_uncertain_report_matches_each_task(tmp_path):
    edges, group = make_planted_partition(120, degree=10)
    rng = np.random.default_rng(0)
    is_within_group = group[edges[:, 0]] == group[edges[:, 1]]
    graph = build_typed_graph(
        120,
        edges,
        edge_types=rng.choice(["binds", "inhibits"], len(edges)),
        probabilities=np.where(is_within_group, rng.beta(4, 2, len(edges)), rng.beta(1, 4, len(edges))),
    )
    graph = replace(graph, labels=pl.Series("label", [[f"g{group[row]}"] if row < 60 else None for row in range(120)]))
    path = tmp_path / "report.html"
    report = lacunet.write_report(graph, path, positives=[0, 4, 8])
    assert_frame_equal(report.predictions, lacunet.predict(graph))
    assert_frame_equal(report.candidates, lacunet.rank(graph, [0, 4, 8]))
    for name, relation in lacunet.Blend().fit(graph).learned_.relations.items():
        assert f"{name} {graph.select_edge_type(name).n_edges} links {relation.weight:.2f}" in read_section(
            path, "types"
        )
    changed = report.denoised.sort(pl.col("probability") - pl.col("prior")).row(-1, named=True)
    expected = "Change {source} – {target} {type} {prior:.2f} {probability:.2f}".format(**changed)
    assert expected in read_section(path, "denoised")
    assert "with an AUC" not in path.read_text("utf-8")


def test_large_graph_runs_only_requested_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr("lacunet.report.data._MAX_OPTIONAL_TASK_NODES", 50)
    edges, group = make_planted_partition(60)
    graph = build_graph(60, edges, probabilities=np.full(len(edges), 0.9))
    graph = replace(graph, labels=pl.Series("label", [None, *([f"g{number}"] for number in group[1:])]))
    report = lacunet.write_report(graph, tmp_path / "report.html", annotations={"first": [0, 4, 8]}, dim=8)
    assert (report.predictions, report.denoised) == (None, None)
    assert "term" in report.modules.columns
    assert report.label_test.score > 0.5
    assert "leaves out: predictions, denoised links." in (tmp_path / "report.html").read_text("utf-8")

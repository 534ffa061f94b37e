"""Edge rows: their columns, duplicates, directions and values."""

import random

import numpy as np
import polars as pl
import pytest
from reading import capture_error, get_edge_values, write_file

from lacunet import InputError, read_graph
from lacunet.core.diagnostics import format_for_shell
from lacunet.io.graph.node_index import NodeIndex


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("merge", ["sum", "mean", "max", "min"])
def test_merging_matches_reference_in_any_row_order(directed, merge):
    rng = random.Random(merge)
    rows = [(f"n{rng.randrange(12)}", f"n{rng.randrange(12)}", rng.randrange(4)) for _ in range(150)]
    directed_weights = {}
    weights_by_edge = {}
    for source, target, weight in rows:
        directed_weights[source, target] = directed_weights.get((source, target), 0) + weight
    for pair, weight in directed_weights.items():
        weights_by_edge.setdefault(pair if directed else tuple(sorted(pair)), []).append(weight)
    expected = {pair: getattr(np, merge)(weights) for pair, weights in weights_by_edge.items() if pair[0] != pair[1]}
    for _ in range(2):
        rng.shuffle(rows)
        graph = read_graph(rows, directed=directed, merge=merge)
        assert get_edge_values(graph) == {pair: weight for pair, weight in expected.items() if weight}
        assert list(graph.ids) == sorted({node for row in rows for node in row[:2]})
        assert graph.adjacency.indices.dtype == graph.adjacency.indptr.dtype == np.int32


def test_summary_counts_merged_and_dropped_rows(tmp_path):
    graph = read_graph(write_file(tmp_path, "a,b,2\nb,a,2\nb,c,1\nb,c,1.5\nd,d,1\nc,e,0\n"))
    assert get_edge_values(graph) == {("a", "b"): 2, ("b", "c"): 2.5}
    assert list(graph.ids) == list("abcde")
    for fragment in ("probability=3", "1 self-loop", "1 repeated row", "directions of 1 edge", "1 edge of weight zero"):
        assert fragment in graph.summary()


def test_diagnostics_name_flags_in_the_shell(tmp_path):
    path = write_file(tmp_path, "# Directed graph\na b 2\nb a 3\n")
    summary = format_for_shell(read_graph(path).summary())
    assert "--probability 3" in summary
    assert "--undirected" in summary
    with pytest.raises(InputError) as error:
        read_graph(path, directed=False)
    assert "Pass --directed to keep the directions apart, or --merge mean" in format_for_shell(error.value)


def test_unweighted_duplicates_merge_into_one_edge():
    assert get_edge_values(read_graph([("a", "b"), ("a", "b"), ("b", "a")])) == {("a", "b"): 1}


def test_reads_weights_and_probabilities_together(tmp_path):
    path = write_file(tmp_path, "probability,to,from,weight,day\n0.5,b,a,2,x\n0.5,b,a,1,y\n0.2,c,b,7,z\n0,d,c,1,z\n")
    graph = read_graph(path, directed=True)
    assert get_edge_values(graph) == {("a", "b"): 3, ("b", "c"): 7}
    assert get_edge_values(graph, "probabilities") == {("a", "b"): 0.5, ("b", "c"): 0.2}
    assert "Unused edge columns: day. weight= or probability=" in graph.summary()
    assert get_edge_values(read_graph(path, min_probability=0.5, weight="none")) == {("a", "b"): 1}
    assert read_graph(path, weight="probability").probabilities is None


def test_conflicting_rows_require_merge_rule(tmp_path):
    path = write_file(tmp_path, "ash,yew,0.5\nyew,oak,0.5\nyew,ash,0.2\n")
    for options in ({}, {"probability": 3}):
        message = capture_error(read_graph, path, **options)
        for fragment in ("'ash' and 'yew'", "0.5 (line 1)", "0.2 (line 3)", "directed=True", "merge="):
            assert fragment in message
    assert read_graph(path, probability=3, merge="sum").probabilities[0, 2] == pytest.approx(1 - 0.5 * 0.8)
    assert "twice" in capture_error(read_graph, [("a", "b", 0.5), ("a", "b", 0.4)], probability=3, directed=True)


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("weight", "-4.5", "negative"),
        ("weight", "", "empty"),
        ("weight", "plenty", "not a number"),
        ("weight", "nan", "not a number"),
        ("weight", "inf", "too large"),
        ("probability", "1.5", "outside 0 to 1"),
        ("probability", "-0.1", "outside 0 to 1"),
        ("combined_score", "1001", "outside 0 to 1000"),
    ],
)
def test_rejects_invalid_values(tmp_path, column, value, problem):
    message = capture_error(read_graph, write_file(tmp_path, f"source,target,{column}\na,b,1\n\nb,c,{value}\n"))
    assert all(fragment in message for fragment in ("edges.csv, line 4", value, problem)), message


@pytest.mark.parametrize("time", [1_500_000_000, 1_500_000_000_000])
def test_timestamps_require_explicit_weight_option(tmp_path, time):
    path = write_file(tmp_path, f"1 2 {time}\n2 3 {time + 60}\n")
    assert "Unix times" in capture_error(read_graph, path)
    assert not read_graph(path, weight="none").weighted
    assert read_graph(path, weight=3).adjacency.max() == time + 60


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"weight": "minute"}, "Did you mean 'minutes'"),
        ({"source": 4}, "1 to 3"),
        ({"source": 1, "target": 1}, "two roles"),
        ({"min_probability": 0.5}, "needs probabilities"),
        ({"min_probability": 700}, "0.7"),
        ({"wieght": 3}, "Did you mean 'weight'"),
        ({"merge": "first"}, "'max'"),
        ({"format": "adjlst"}, "Did you mean 'adjlist'"),
        ({"encoding": "klingon"}, "encoding="),
        ({"ignore": "age"}, "nodes="),
        ({"channels": "database"}, "detailed"),
    ],
)
def test_rejects_invalid_options(tmp_path, options, fragment):
    assert fragment in capture_error(read_graph, write_file(tmp_path, "source,target,minutes\na,b,3\n"), **options)


def test_reads_subject_relation_object_triples(tmp_path):
    assert get_edge_values(read_graph(write_file(tmp_path, "a -> b\nb -> c\n"))) == {("a", "b"): 1, ("b", "c"): 1}


def test_reports_similar_ids():
    assert "'7' and '7.0' are two nodes" in read_graph([("7", "8"), ("8", "7.0")]).summary()


def test_node_index_matches_dict_while_growing():
    rng = np.random.default_rng(0)
    index = NodeIndex()
    codes = {}
    for size in (10, 300, 5000, 40_000):
        ids = [f"a rather long id {number}" for number in rng.integers(size, size=size)]
        assert index.add(pl.Series(ids)).tolist() == [codes.setdefault(node, len(codes)) for node in ids]
    assert index.texts.to_list() == list(codes)

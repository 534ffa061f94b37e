"""The output of impute is the user's table, in which only missing values are replaced."""

import csv
import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import lacunet
from lacunet.cli.main import lacunet as cli
from lacunet.model_selection.perturbation import mask_attribute_values

NODE_COUNT = 60
IDS = [f"n{index}" for index in reversed(range(NODE_COUNT))]
EDGES = [(IDS[index], IDS[(index + 3) % NODE_COUNT]) for index in range(NODE_COUNT)]
MISSING_TEXT = ("", "N/A")


def repeat_values(*values):
    return [values[index % len(values)] for index in range(NODE_COUNT)]


TEXT_TABLE = {
    "memo": repeat_values("kept", "", "007"),
    "Patient": IDS,
    "dose": ["<0.5", ">1000", "", "N/A", *(f"{index}.10" for index in range(NODE_COUNT - 4))],
    "titer": [f"<{index}.5" if index % 4 else f"{index}.25" if index % 8 else "" for index in range(30)]
    + [f"{index}.75" for index in range(30)],
    "age": ["90+", "", *map(str, range(20, NODE_COUNT + 18))],
    "allergy": repeat_values("peanut", "None", "gluten", "N/A"),
    "country": repeat_values("NA", "US", "DE", "USA", ""),
    "nickname": repeat_values("Nan", "Nat", "Bo", ""),
    "test": repeat_values("+", "-", "++", ""),
    "diagnosis": repeat_values("038.9", "250.00", "401.9", ""),
    "version": repeat_values("3.10", "3.9", "3.1", ""),
    "born": repeat_values("15/3/45", "2/11/71", "1/1/80", ""),
    "price": repeat_values("¥5000", "¥120", "¥7", ""),
    "height": repeat_values("1,5", "1,75", "2", ""),
    "smokes": repeat_values("Yes", "No", "No", ""),
    "visit": repeat_values("31/01/2024", "04/03/1999", "05/03/1999", ""),
    "tags": repeat_values("['a', 'b']", "['b', 'c']", "['a', 'c']", ""),
    "grade": repeat_values("2.0", "1.10", "None", "", "2.0", "2.0", "None"),
}


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t").writerows(rows)
    return path


def run_impute(directory, node_rows, *options, edges=EDGES, output="out.tsv"):
    edge_file = write_rows(directory / "edges.tsv", [("source", "target"), *edges])
    node_file = write_rows(directory / "nodes.tsv", node_rows)
    arguments = ["impute", edge_file, "--nodes", node_file, *options, "-o", directory / output]
    CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    if output.endswith(".parquet"):
        return pl.read_parquet(directory / output)
    return pl.read_csv(directory / output, separator="\t", infer_schema=False).fill_null("")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("impute")


@pytest.fixture(scope="module")
def text_output(directory):
    rows = [list(TEXT_TABLE), *zip(*TEXT_TABLE.values(), strict=True)]
    return run_impute(directory, rows, "--ignore", "memo", "--labels", "grade", "--node-id", "Patient")


@pytest.fixture(scope="module")
def text_graph(directory, text_output):
    return lacunet.read_graph(EDGES, nodes=directory / "nodes.tsv", ignore="memo", labels="grade", node_id="Patient")


def test_columns_keep_their_headers_and_order(text_output):
    assert [name for name in text_output.columns if not name.endswith("_confidence")] == list(TEXT_TABLE)


@pytest.mark.parametrize("name", ["memo", "Patient", "grade"])
def test_non_attribute_columns_are_unchanged(text_output, name):
    assert text_output[name].to_list() == TEXT_TABLE[name]


@pytest.mark.parametrize("name", sorted(TEXT_TABLE.keys() - {"memo", "Patient", "grade"}))
def test_only_missing_values_change_and_imputed_values_use_the_column_format(text_output, name):
    observed = set(TEXT_TABLE[name]) - set(MISSING_TEXT)
    for original, actual, confidence in zip(
        TEXT_TABLE[name], text_output[name], text_output[f"{name}_confidence"], strict=True
    ):
        if original not in MISSING_TEXT:
            assert (actual, confidence) == (original, "")
        else:
            assert actual.startswith("['") and actual.endswith("']") if name == "tags" else actual in observed
            assert 0 <= float(confidence) <= 1


def test_python_result_has_parsed_types_unless_they_lose_information(text_graph):
    result = lacunet.impute(pickle.loads(pickle.dumps(text_graph)))
    assert result["id"].to_list() == result["Patient"].to_list() == sorted(IDS)
    result = result[text_graph.rows(IDS)]
    assert result["height", "smokes", "visit"].row(0) == (1.5, True, date(2024, 1, 31))
    for name in ("dose", "age", "allergy", "diagnosis", "version", "born", "price", "grade"):
        assert result[name].gather([0, 1]).drop_nulls()[0] == TEXT_TABLE[name][0]
    assert result["allergy"][1] == "None"


def test_labels_from_a_node_column_keep_their_text(text_graph):
    assert text_graph.labels.gather(text_graph.rows(IDS[:4])).to_list() == [["2.0"], ["1.10"], ["None"], None]


def test_masked_values_are_imputed_and_not_restored_from_the_source(text_graph):
    masked = mask_attribute_values(text_graph, 0.5, 0)
    result = lacunet.impute(masked, "country")
    assert (result["country_confidence"].is_not_null() == masked.attributes["country"].is_null()).all()
    assert result["age"].equals(masked.attributes["age"])


def test_rows_keep_their_order_and_nodes_without_a_row_follow(tmp_path):
    rows = [("id", "x"), ("c", "1.50"), ("a", ""), ("b", "1.50"), ("a", ""), ("Total", "")]
    edges = [("a", "b"), ("b", "c"), ("c", "d")]
    expected = [("c", "1.50"), ("a", "1.50"), ("b", "1.50"), ("a", "1.50"), ("Total", ""), ("d", "1.50")]
    assert run_impute(tmp_path, rows, edges=edges)["id", "x"].rows() == expected
    assert run_impute(tmp_path, rows, edges=edges, output="out.parquet")["x"].to_list() == [1.5] * 4 + [None, 1.5]


def test_frames_and_parquet_keep_their_dtypes(tmp_path):
    times = [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)]
    frame = pl.DataFrame(
        [
            pl.Series("id", range(NODE_COUNT), pl.Int16),
            pl.Series("small", repeat_values(1, 2, 3, None), pl.UInt8),
            pl.Series("single", repeat_values(0.1, 0.2, float("inf"), None), pl.Float32),
            pl.Series("money", repeat_values(Decimal("3.10"), Decimal("2.00"), None), pl.Decimal(5, 2)),
            pl.Series("digits", repeat_values("3.10", "12", "7", None)),
            pl.Series("level", repeat_values("low", "high", "mid", None), pl.Enum(["low", "mid", "high"])),
            pl.Series("room", repeat_values("1", "2", "3", None), pl.Categorical),
            pl.Series("time", repeat_values(*times, None)).dt.convert_time_zone("Asia/Tokyo"),
            pl.Series("delay", repeat_values(timedelta(1), timedelta(2), None)),
            pl.Series("codes", repeat_values([1, 2], [2], [3], None), pl.List(pl.Int32)),
        ]
    )
    frame.write_parquet(tmp_path / "nodes.parquet")
    for nodes in (frame, tmp_path / "nodes.parquet"):
        graph = lacunet.read_graph([(index, (index + 3) % NODE_COUNT) for index in range(NODE_COUNT)], nodes=nodes)
        result = lacunet.impute(graph).sort("id")
        for column in frame:
            assert result[column.name].filter(column.is_not_null()).equals(column.drop_nulls(), check_dtypes=True)
            assert not result[column.name].has_nulls()


def test_object_columns_of_pandas_keep_their_values():
    days = [date(2024, 1, 1), date(2024, 1, 2), None]
    nodes = pd.DataFrame({"id": IDS, "mixed": repeat_values(1, "x", "y", None), "day": repeat_values(*days)})
    graph = lacunet.read_graph(EDGES, nodes=nodes)
    result = lacunet.impute(graph)[graph.rows(IDS)]
    assert result["mixed"].to_list()[:3] == [1, "x", "y"]
    assert set(result["mixed"]) == {1, "x", "y"}
    assert (result["day"].dtype, set(result["day"])) == (pl.Date, set(days[:2]))

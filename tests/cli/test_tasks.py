import csv
import shlex
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import make_planted_partition

from lacunet import InputError, OutputError, read_graph
from lacunet.cli.main import lacunet
from lacunet.core.diagnostics import format_for_shell

IDS = ["=1+1", "@cmd", "007", "7", *(f"n{row}" for row in range(4, 80))]


def run_cli(arguments):
    return CliRunner().invoke(lacunet, shlex.split(arguments), catch_exceptions=False)


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    with chdir(directory):
        write_inputs()
    return directory


@pytest.fixture(autouse=True)
def _copy_inputs(input_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(input_directory.copy(tmp_path / "inputs"))


def write_inputs():
    edges, group = make_planted_partition(80, groups=2, degree=8)
    Path("edges.csv").write_text("source,target,probability\n" + "".join(f"{IDS[a]},{IDS[b]},0.9\n" for a, b in edges))
    teams = [["=SUM(A1)", "plain"][number] if row % 5 else None for row, number in enumerate(group)]
    pl.DataFrame({"id": IDS, "team": teams}).write_csv("people.csv")
    run_cli("embed edges.csv --dim 8 -o vectors.npz")


@pytest.mark.parametrize(
    "command",
    [
        "neighbors vectors.npz --all -k 1",
        "classify vectors.npz --labels people.csv",
        "cluster vectors.npz -k 2",
        "impute edges.csv --nodes people.csv",
    ],
)
def test_formulas_are_escaped_and_round_trip(command):
    assert "formula" in run_cli(f"{command} -o out.csv").stderr
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        values = {value for row in csv.reader(file) for value in row}
    assert "'=1+1" in values
    assert not [value for value in values if value.startswith(("=", "@", "+"))]
    assert read_graph("edges.csv", nodes="out.csv", node_id=1).ids.tolist() == sorted(IDS)


def test_neighbors_prints_the_query_nodes_in_order():
    Path("query.txt").write_text("7\n\n=1+1\n")
    rows = [line.split("\t") for line in run_cli("neighbors vectors.npz 007 --list query.txt -k 1").stdout.splitlines()]
    assert [row[0] for row in rows] == ["node", "007", "7", "=1+1"]
    assert [IDS.index(row[2]) % 2 for row in rows[1:]] == [0, 1, 0]
    assert "stability" in run_cli("neighbors vectors.npz 007 --worlds 2 --edges edges.csv").stdout
    assert run_cli("neighbors vectors.npz").exit_code == 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("n5\r\n007\r\nn9", "utf-16"),
        ("# Zoë's picks\rn5\r007 \r\rn9\r", "cp1252"),
        ('"gene"\n"n5"\n"007"\n"n9"\n', "utf-8-sig"),
        ("ID;fold change\nn5;1,5\n007;2\nn9;0,3\n", "utf-8"),
    ],
)
def test_node_list_is_read_in_any_dialect(text, encoding):
    Path("query.txt").write_bytes(text.encode(encoding))
    lines = run_cli("neighbors vectors.npz --list query.txt -k 1").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["node", "n5", "007", "n9"]


def test_list_without_a_known_node_is_rejected():
    Path("query.txt").write_text("n500\nn501\n")
    with pytest.raises(InputError, match=r"lists no node.*'n501'"):
        run_cli("neighbors vectors.npz --list query.txt")


def test_classify_rejects_label_leakage():
    run_cli("embed edges.csv --nodes people.csv --dim 8 -o vectors.parquet")
    with pytest.raises(InputError) as caught:
        run_cli("classify vectors.parquet --labels people.csv -o out.tsv")
    assert "--labels team" in format_for_shell(caught.value)
    Path("uppercase.csv").write_text(Path("people.csv").read_text().replace("id,team", "ID,TEAM"))
    for command in ("classify vectors.parquet -o out.tsv", "evaluate edges.csv --vectors vectors.parquet"):
        with pytest.raises(InputError, match="made from the column"):
            run_cli(f"{command} --labels uppercase.csv")
    run_cli("embed edges.csv --nodes people.csv --labels team --dim 8 -o vectors.parquet")
    assert "majority baseline" in run_cli("classify vectors.parquet --labels people.csv -o out.tsv").stderr


def test_impute_writes_its_scores():
    run_cli("impute edges.csv --nodes people.csv -o out.tsv --scores scores.tsv")
    scores = pl.read_csv("scores.tsv", separator="\t").row(0, named=True)
    assert (scores["column"], scores["filled"]) == ("team", 16)
    assert scores["score"] > 0.85 > scores["baseline_score"]


def test_report_writes_the_page_and_the_map():
    run_cli("report edges.csv --nodes people.csv --labels team --set dim=8 -o out.html --map map.svg")
    assert "<title>edges.csv</title>" in Path("out.html").read_text("utf-8")
    assert "plain" in Path("map.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "classify vectors.npz --labels people.csv -o people.csv",
        "impute edges.csv --nodes people.csv -o people.csv",
        "impute edges.csv --nodes people.csv -o out.csv --scores people.csv",
    ],
)
def test_an_input_is_never_overwritten(command):
    with pytest.raises(OutputError, match="one of the inputs"):
        run_cli(command)

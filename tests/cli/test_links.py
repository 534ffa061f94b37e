import csv
from pathlib import Path

import pytest
from click.testing import CliRunner

from lacunet import InputError, OutputError
from lacunet.cli.main import lacunet
from lacunet.core.diagnostics import format_for_shell


def run_cli(arguments):
    return CliRunner().invoke(lacunet, ["links", "edges.csv", *arguments.split()], catch_exceptions=False)


def parse_pairs(text, separator="\t"):
    return [row[:2] for row in csv.reader(text.splitlines(), delimiter=separator)][1:]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = ["007,a", "007,b", "7,a", "7,b", "a,b", "b,=x", "=x,c", "c,d", "d,=x"]
    Path("edges.csv").write_text("source,target,probability\n" + "".join(f"{edge},0.9\n" for edge in edges))
    Path("pairs.csv").write_text("source,target\nd,007\n7,007\nd,007\n")


def test_proposals_are_printed_and_the_summary_goes_to_stderr():
    result = run_cli("--top 1")
    assert parse_pairs(result.stdout) == [["007", "7"]]
    assert "2 shared neighbours (a, b)" in result.stdout
    assert "--doubtful" in result.stderr


def test_pairs_keep_their_order():
    run_cli("--pairs pairs.csv -o scores.csv")
    assert parse_pairs(Path("scores.csv").read_text(), ",") == parse_pairs(Path("pairs.csv").read_text(), ",")


def test_nodes_come_from_options_and_from_a_list():
    Path("nodes.txt").write_text("007\n\n")
    assert parse_pairs(run_cli("--for 7 --list nodes.txt --top 1").stdout) == [["7", "007"], ["007", "7"]]


def test_the_bridge_is_the_most_doubtful_edge_and_its_id_stays_text():
    run_cli("--doubtful 1 -o doubts.csv")
    assert parse_pairs(Path("doubts.csv").read_text(), ",") == [["'=x", "b"]]


def test_invalid_options_are_rejected_before_the_graph_is_read():
    Path("edges.csv").unlink()
    with pytest.raises(InputError) as caught:
        run_cli("--pairs pairs.csv --top 3")
    assert "--pairs and --top" in format_for_shell(caught.value)
    with pytest.raises(OutputError, match="one of the inputs"):
        run_cli("--pairs pairs.csv -o pairs.csv")

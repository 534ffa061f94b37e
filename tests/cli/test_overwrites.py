"""No output replaces an input or another output."""

import io
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lacunet import OutputError
from lacunet.cli.main import lacunet as command
from lacunet.io.writers.overwrites import check_no_overwrite

EDGES = "source,target\na,b\nb,c\nc,a\n"


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("v.parquet").mkdir()
    for name in ("e.csv", "x.csv", "x.png", "p.metadata.tsv", "q.vectors.tsv", "v.parquet/part-00000.parquet"):
        Path(name).write_text(EDGES)
    Path("symbolic.csv").symlink_to("e.csv")
    Path("hard.csv").hardlink_to("e.csv")
    Path("alias").symlink_to(tmp_path)


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_rejected(line, message):
    expected = read_all_files()
    with pytest.raises(OutputError, match=message):
        CliRunner().invoke(command, line.split(), catch_exceptions=False)
    assert read_all_files() == expected


@pytest.mark.parametrize(
    "line",
    [
        "embed e.csv -o ~/e.csv",
        "embed ~/e.csv -o e.csv",
        "embed e.csv -o symbolic.csv",
        "embed symbolic.csv -o alias/e.csv",
        "embed e.csv -o hard.csv",
        "embed e.csv --nodes p.metadata.tsv -o p.pbtxt",
        "embed q.vectors.tsv -o ~/q.PBTXT",
        "embed e.csv --features x.csv -o v.npz --model x.csv",
        "embed e.csv --nodes v.parquet/part-00000.parquet -o v.parquet --cluster unused",
        "extend q.vectors.tsv e.csv -o q.pbtxt",
        "neighbors v.parquet --all -o v.parquet/part-00000.parquet",
        "neighbors v.parquet --list x.csv -o x.csv",
        "links e.csv --pairs ~/x.csv -o x.csv",
        "classify v.parquet --labels x.csv -o x.csv",
        "cluster x.csv -o x.csv",
        "impute e.csv --features x.csv -o out.csv --scores x.csv",
        "report e.csv --names x.png -o out.html --map x.png",
        "evaluate e.csv --vectors e.csv --vectors x.png --figure x.png",
        "evaluate e.csv --complexes x.csv --journal x.csv",
        "evaluate e.csv --write-split train.csv e.csv",
    ],
)
def test_output_that_is_an_input_is_rejected(line):
    assert_rejected(line, "one of the inputs")


@pytest.mark.parametrize(
    "line",
    [
        "embed e.csv -o new.npz --model ~/new.npz",
        "embed e.csv -o new.pbtxt --model new.vectors.tsv",
        "impute e.csv -o new.csv --scores alias/new.csv",
        "evaluate e.csv -o new.csv --journal new.csv",
        "evaluate e.csv --write-split new.csv ./new.csv",
    ],
)
def test_two_outputs_with_one_path_are_rejected(line):
    assert_rejected(line, "same file as another output")


def test_redirected_standard_input_is_an_input():
    with Path("e.csv").open() as stream:
        arguments = [sys.executable, "-m", "lacunet", "embed", "-", "-o", "e.csv"]
        result = subprocess.run(arguments, stdin=stream, capture_output=True, text=True)
    assert (result.returncode, Path("e.csv").read_text()) == (1, EDGES)
    assert "one of the inputs (standard input)" in result.stderr


def test_values_that_name_no_input_file_are_no_conflict(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    check_no_overwrite(["x.csv", "new.csv"], ["-", "e.csv", "new.csv", "~no such user", "a" * 5000, "."])
    with pytest.raises(OutputError):
        check_no_overwrite(["x.csv"], ["-", "a" * 5000, "x.csv"])


def test_node_id_equal_to_the_output_name_is_no_conflict():
    Path("vectors.csv").write_text("id,v0,v1\nx.csv,1,0\ny.csv,1,1\n")
    CliRunner().invoke(command, ["neighbors", "vectors.csv", "x.csv", "-o", "x.csv"], catch_exceptions=False)
    assert "y.csv" in Path("x.csv").read_text()

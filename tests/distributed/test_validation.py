"""Unsupported options and paths are rejected before connecting to a cluster."""

import polars as pl
import pytest
from click.testing import CliRunner
from clusters import write_parquet_directory

import lacunet
from lacunet.cli.embed import run_embed
from lacunet.core.diagnostics import format_for_shell


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"source": list("abc"), "target": list("bca")})
    write_parquet_directory(tmp_path / "edges.parquet", frame)
    (tmp_path / "theirs.parquet").mkdir()
    frame.write_parquet(tmp_path / "theirs.parquet" / "part-00000.parquet")
    frame.write_csv(tmp_path / "edges.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edges.parquet --model model.npz", "--model can't be used on a cluster"),
        ("edges.parquet --method abrw", "abrw can't run on a cluster"),
        ("edges.parquet --features x.npz", "--features can't be used on a cluster"),
        ("edges.parquet --names names.csv", "--names can't be used on a cluster"),
        ("edges.parquet --no-header", "--header can't be used on a cluster"),
        ("edges.parquet --labels labels.csv", "--labels names a column of the node table"),
        ("edges.parquet --ignore age", "there is no node table"),
        ("edges.csv", "edges.csv is not Parquet"),
        ("absent", "There is no file absent"),
        ("edges.parquet -o out.npz", "End its name in .parquet"),
        ("edges.parquet -o edges.parquet/out.parquet", "overlaps the input"),
        ("edges.parquet -o theirs.parquet", "part-00000.parquet is not Lacunet's"),
        ("edges.parquet -o absent/out.parquet", "there is no directory"),
        ("edges.parquet", "must be a distributed.Client or a scheduler's address"),
    ],
)
def test_command_rejects_invalid_arguments(arguments, message):
    result = CliRunner().invoke(run_embed, ["-o", "out.parquet", "--cluster", "", *arguments.split()])
    assert isinstance(result.exception, lacunet.LacunetError)
    assert message in format_for_shell(result.exception)


def test_partitions_require_cluster():
    result = CliRunner().invoke(run_embed, ["edges.csv", "-o", "out.npz", "--partitions", "4"])
    assert "--partitions requires a cluster" in format_for_shell(result.exception)


def test_function_rejects_frame_and_invalid_parameters():
    with pytest.raises(lacunet.InputError, match="must be the path of Parquet data, not a DataFrame"):
        lacunet.embed_on_cluster(pl.read_csv("edges.csv"), "out.parquet", None)
    for name in ("dim", "partitions"):
        with pytest.raises(lacunet.InputError, match=f"{name} is 0"):
            lacunet.embed_on_cluster("edges.parquet", "out.parquet", None, **{name: 0})

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from lacunet import load_model, read_vectors
from lacunet.cli.main import lacunet


def run_cli(command):
    return CliRunner().invoke(lacunet, command.split())


@pytest.fixture(autouse=True)
def _write_model_and_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("edges.csv").write_text("source,target\na,b\nb,c\nc,a\nd,e\ne,f\nf,d\n")
    Path("monday.csv").write_text("source,target\nx,d\n")
    Path("tuesday.csv").write_text("source,target\ny,x\n")
    assert run_cli("embed edges.csv --seed 3 -o old.npz --model model.npz").exit_code == 0


def test_extended_model_embeds_the_next_batch():
    assert run_cli("extend model.npz monday.csv -o first.npz --model grown.npz").exit_code == 0
    assert "Kept 1 vector and embedded 1 new node" in run_cli("extend grown.npz tuesday.csv -o second.npz").stderr
    old, first, second = map(read_vectors, ("old.npz", "first.npz", "second.npz"))
    np.testing.assert_array_equal(second.vectors[second.rows("x")], first.vectors[first.rows("x")])
    assert old.ids[np.argmax(old.vectors @ second.vectors[second.rows("y")[0]])] in "def"
    assert load_model("grown.npz").seed == 3


@pytest.mark.parametrize("target", ["model.npz", "~/model.npz", "monday.csv", "new.npz", "~/new.npz", "absent/m.npz"])
def test_an_unsafe_model_output_is_rejected_before_any_write(target):
    expected = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_cli(f"extend model.npz monday.csv -o new.npz --model {target}")
    assert result.exit_code != 0
    assert Path(target).name in str(result.exception)
    assert {path: path.read_bytes() for path in Path().iterdir()} == expected

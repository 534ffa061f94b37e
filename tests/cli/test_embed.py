import numpy as np
import pytest
from click.testing import CliRunner

import lacunet
from lacunet.cli.main import lacunet as command


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,a\nd,e\n")
    (tmp_path / "nodes.csv").write_text("id,color\na,red\nb,red\nd,blue\ne,blue\nf,\n")


def run_cli(line):
    return CliRunner().invoke(command, line.split(), catch_exceptions=False)


def test_command_matches_python_api():
    result = run_cli("embed edges.csv --nodes nodes.csv --method abrw --dim 8 --set alpha=0.5 --seed 3 -o out.npz")
    expected = lacunet.embed(lacunet.read_graph("edges.csv", nodes="nodes.csv"), lacunet.ABRW(alpha=0.5, dim=8), seed=3)
    with np.load("out.npz") as saved:
        assert saved["ids"].tolist() == list("abcdef")
        assert saved["evidence"].tolist() == ["both", "both", "links", "both", "both", "nothing"]
        np.testing.assert_array_equal(saved["vectors"], expected.vectors)
    assert "1 on nothing" in result.stderr


def test_quiet_prints_nothing():
    assert run_cli("embed edges.csv -q -o out.npz").output == ""


def test_extend_embeds_new_nodes_from_the_new_links_alone(tmp_path):
    run_cli("embed edges.csv --nodes nodes.csv -o old.npz --model model.npz")
    (tmp_path / "new.csv").write_text("source,target\nz,d\n")
    assert "Kept 1 vector and embedded 1 new node" in run_cli("extend model.npz new.csv -o new.npz").stderr
    old, new = lacunet.read_vectors("old.npz"), lacunet.read_vectors("new.npz")
    np.testing.assert_array_equal(new.vectors[0], old.vectors[3])
    assert old.ids[np.argmax(old.vectors @ new.vectors[1])] in ("d", "e")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method abwr", "Did you mean 'abrw'"),
        ("--method abrw --set alpha=2", "alpha is 2.0, but must be a number of at least 0 and at most 1"),
        ("--method abrw --set alpa=0.2", "Did you mean 'alpha'"),
        ("--method abrw --set k=many", "k is 'many', but must be an integer"),
        ("--set dim", "name=value"),
        ("--dim 0", "dim is 0"),
        ("--method abrw --model model.npz", "can't embed new nodes"),
        ("--model out.npz", "its own file"),
        ("--model edges.csv", "one of the inputs"),
        ("--model nowhere/model.npz", "nowhere"),
    ],
)
def test_invalid_options_are_rejected_before_reading(options, message, tmp_path, monkeypatch):
    (tmp_path / "out.npz").write_text("earlier")
    monkeypatch.setattr("lacunet.cli.graph_options.read_graph", lambda *_, **__: pytest.fail("the graph was read"))
    with pytest.raises(lacunet.LacunetError, match=message):
        run_cli(f"embed edges.csv -o out.npz {options}")
    assert (tmp_path / "out.npz").read_text() == "earlier"


def test_methods_lists_names_and_parameters():
    assert "sage-gcn" in run_cli("methods").stdout
    assert "alpha=0.8" in run_cli("methods abrw").stdout

"""A message names an option as a flag in the shell, and as a keyword in Python."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from lacunet import InputError, read_graph
from lacunet.cli.main import lacunet, main


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").write_text("source,target\na,b\nb,c\n")
    Path("nodes.csv").write_text("id,joined\na,01/02/2024\nb,03/04/2024\nc,05/06/2024\n")


@pytest.mark.parametrize(
    ("keyword", "flag", "value"), [("node_id", "--node-id", "absent"), ("min_probability", "--min-probability", 700)]
)
def test_error_names_a_flag_in_the_shell_and_a_keyword_in_python(keyword, flag, value, monkeypatch):
    with pytest.raises(InputError, match=f"{keyword}=") as python_error:
        read_graph("edges.csv", nodes="nodes.csv", **{keyword: value})
    assert "--" not in str(python_error.value)

    monkeypatch.setattr("lacunet.cli.main._TERMINATION_SIGNALS", [])  # keep the test process's signal handlers
    monkeypatch.setattr("sys.argv", ["lacunet", "inspect", "edges.csv", "--nodes", "nodes.csv", flag, str(value)])
    with pytest.raises(SystemExit, match=f"^Error: .*{flag}") as shell_error:
        main()
    assert keyword not in str(shell_error.value)


@pytest.mark.parametrize("command", ["inspect", "embed --method attrpure --dim 2 -o out.npz"])
def test_summary_names_a_flag_in_the_shell_and_a_keyword_in_python(command):
    summary = read_graph("edges.csv", nodes="nodes.csv").summary()
    assert "day_first=False" in summary
    assert "--month-first" not in summary
    output = CliRunner().invoke(lacunet, f"{command} edges.csv --nodes nodes.csv", catch_exceptions=False).output
    assert "--month-first" in output
    assert "day_first" not in output

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from memoization import memoize_fits

from lacunet import OutputError, read_vectors
from lacunet.cli.main import lacunet

FILES = "courses.csv edges.csv enrollments.csv labels.csv people.csv report.html vectors.npz volunteers.csv"


def run_cli(*arguments):
    result = CliRunner().invoke(lacunet, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo") / "new"
    with memoize_fits():
        yield directory, run_cli("demo", "-o", directory).stderr


def test_each_command_that_the_demo_shows_repeats_its_step(demo, tmp_path, monkeypatch):
    directory, stderr = demo
    assert sorted(path.name for path in directory.glob("[!.]*")) == FILES.split()
    assert (directory / "report.html").as_uri() in stderr
    monkeypatch.chdir(shutil.copytree(directory, tmp_path / "copy"))
    steps = [step.partition("\n\n")[0].splitlines() for step in stderr.split("$ lacunet ")[1:]]
    expected_commands = {"embed", "links", "predict", "rank", "modules", "denoise", "cluster", "impute", "report"}
    assert expected_commands <= {step[0].split()[0] for step in steps}
    for command, first_line, *_ in steps:
        output = run_cli(*shlex.split(command)).output
        assert first_line.split()[0] in (Path("links.csv").read_text() if command.startswith("links") else output)
    np.testing.assert_array_equal(read_vectors("vectors.npz").vectors, read_vectors(directory / "vectors.npz").vectors)


def test_the_demo_report_shows_every_section(demo):
    page = (demo[0] / "report.html").read_text("utf-8")
    for section_id in ("types", "predictions", "candidates", "modules", "proposals", "denoised"):
        assert f'id="{section_id}"' in page
    text = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    assert re.findall(r"--\w+|\w+=|neighbour|colour", text) == []


def test_the_demo_replaces_only_its_unmodified_files(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("lacunet.cli.demo._run_friendship_steps", lambda seed: Path("vectors.npz").write_text("new"))
    monkeypatch.setattr("lacunet.cli.demo._run_typed_steps", lambda seed: Path("report.html").write_text("new"))
    directory = shutil.copytree(demo[0], tmp_path / "copy")
    (directory / "notes.txt").write_text("mine")
    assert run_cli("demo", "-o", directory, "--quiet").output == ""
    assert (directory / "report.html").read_text() == "new"
    (directory / "labels.csv").write_text("mine")
    with pytest.raises(OutputError, match=r"labels\.csv, which is not its own"):
        run_cli("demo", "-o", directory)
    assert [(directory / name).read_text() for name in ("labels.csv", "notes.txt")] == ["mine", "mine"]


def test_the_demo_does_not_modify_a_user_directory(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\n")
    with pytest.raises(OutputError, match="not its own"):
        run_cli("demo", "-o", tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("edges.csv", "a,b\n")]

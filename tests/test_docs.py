"""The manual's examples run, page by page, in the demo's directory. Its relative links resolve."""

import os
import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner
from memoization import memoize_fits

from lacunet.cli.main import lacunet
from lacunet.datasets.demo import write_demo_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DEMO_EMBED_COMMAND = "embed edges.csv --nodes people.csv --names people.csv --labels labels.csv -o vectors.npz"


def run_cli(*arguments):
    result = CliRunner().invoke(lacunet, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    """Yield a directory with the demo's input files and vectors. Unless CI=true, the graph is smaller, for speed."""
    directory = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as monkeypatch:
        if os.environ.get("CI") != "true":
            monkeypatch.setattr("lacunet.datasets.demo._PERSON_COUNT", 320)  # the example ids have edges
        write_demo_files(directory)
    with chdir(directory):
        run_cli(*shlex.split(DEMO_EMBED_COMMAND))
    with memoize_fits():
        yield directory


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda page: page.name)
def test_examples_run(page, demo_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_directory, tmp_path / "demo"))
    namespace = {}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        commands = re.findall(r"^\$ lacunet (.*)", code.replace("\\\n", " "), re.MULTILINE)
        assert commands
        for command in commands:
            run_cli(*shlex.split(command, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []

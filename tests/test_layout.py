"""Imports go one way through the packages."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import lacunet
from lacunet.embedding.names import METHODS

LAYOUT = [
    "core",
    "linalg",
    "optim",
    "neighbor_search",
    "io",
    "preprocessing",
    "proximity",
    "propagation",
    "gpu",
    "model_selection",
    "embedding",
    "tasks",
    "distributed",
    "evaluation",
    "report",
    "datasets",
    "cli",
]
SOURCE = Path(lacunet.__file__).parent
SHORTCUTS = SOURCE / "core" / "shortcuts.py"


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_layout_names_every_package():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(LAYOUT)


@pytest.mark.parametrize("package", LAYOUT)
def test_a_package_imports_only_earlier_ones(package):
    allowed = {*LAYOUT[: LAYOUT.index(package) + 1], "__version__"}
    if package == "cli":
        allowed.add("")  # the public interface as a whole
    violations = [
        (path.name, name)
        for path in set((SOURCE / package).rglob("*.py")) - {SHORTCUTS}
        for name in list_imports(path)
        if name.split(".")[0] == "lacunet" and name.partition(".")[2].split(".")[0] not in allowed
    ]
    assert not violations


def test_every_public_name_loads():
    assert {entry.class_name for entry in METHODS.values()} <= set(lacunet.__all__)
    assert all(callable(getattr(lacunet, name)) for name in lacunet.__all__)


def test_help_loads_no_heavy_library():
    script = "import sys; from lacunet.cli.main import lacunet as run; run(['--help'], standalone_mode=False)"
    script += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert not {"numpy", "polars", "numba", "scipy", "rich"} & set(loaded)

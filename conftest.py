"""Settings that the tests and the docstring examples share."""

import gc
import os
import sys

import pytest

# Collecting doctests imports a module. These have none, and importing Triton must follow tests/gpu/conftest.py.
collect_ignore = ["src/lacunet/gpu"]

_LONGEST_PATHS = ("tests/distributed/", "tests/test_docs.py", "tests/cli/", "tests/report/", "tests/tasks/")
_GC_THRESHOLD = 100_000  # allocations; the default makes the collector rescan the libraries while they load


def pytest_configure():
    """Reduce the CPU overhead of the test processes and their subprocesses, which inherit the environment."""
    # An idle thread that spins takes the core of another xdist worker.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Without cached bytecode, each subprocess compiles the package again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    gc.set_threshold(_GC_THRESHOLD)


def pytest_collection_modifyitems(items):
    """Schedule the longest files first, so that the xdist workers finish together."""
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in _LONGEST_PATHS])


def pytest_collection_finish():
    """Exclude the imported modules from later garbage collections."""
    gc.freeze()


def pytest_unconfigure():
    """Let the interpreter free them at exit, or Triton's bindings report them as leaks."""
    gc.unfreeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and os.environ.get("CI") != "true":
        pytest.skip("marked slow: runs only with CI=true")


@pytest.fixture(autouse=True)
def isolate_doctest_directory(request):
    """Run each docstring example in an empty working directory, since some write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))

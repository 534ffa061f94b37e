"""Process-level behavior: signals, a full disk, a read-only installation, concurrency and worker pools."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reading import write_file

import lacunet

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and resource limits")

EDGES = "source,target\n" + "".join(
    f"n{node},n{(node * multiplier + 1) % 200}\n" for node in range(200) for multiplier in (1, 7)
)
NODES = "id,city,age\n" + "".join(f"n{node},c{node % 5},{node % 40}\n" for node in range(200))
EMBED = ("embed", "edges.csv", "--nodes", "nodes.csv", "--method", "attrpure", "--dim", "16")


@pytest.fixture
def directory(tmp_path):
    write_file(tmp_path, EDGES)
    write_file(tmp_path, NODES, "nodes.csv")
    return tmp_path


def start_cli(directory, *arguments, setup_code="", **settings):
    """Start the command line, after executing the Python code in `setup_code`."""
    command = [sys.executable, "-c", f"{setup_code}\nfrom lacunet.cli.main import main\nmain()", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=directory, text=True, **pipes, **settings)


def wait_for_exit(process, stdin=None):
    stdout, stderr = process.communicate(stdin, timeout=240)
    assert "Traceback" not in stderr, stderr
    return process.returncode, stdout + stderr


def test_inspect_reads_standard_input_and_explains_bad_input(directory):
    good = start_cli(directory, "inspect", "-", "--nodes", "nodes.csv")
    bad = start_cli(directory, "inspect", "-")
    status, summary = wait_for_exit(good, EDGES)
    assert (status, summary.count("200 nodes and"), "categories: city" in summary) == (0, 1, True)
    status, message = wait_for_exit(bad, "a,b,1\nb,c,-2\n")
    assert (status, message.count("\n"), "standard input, line 2" in message) == (1, 1, True)


def test_an_input_is_never_overwritten(directory):
    status, message = wait_for_exit(start_cli(directory, *EMBED, "-o", "./nodes.csv"))
    assert (status, "one of the inputs" in message, (directory / "nodes.csv").read_text()) == (1, True, NODES)


@pytest.mark.parametrize("name", ["v.npz", "v.parquet", "v.csv"])
def test_a_full_disk_leaves_the_old_output(directory, name):
    write_file(directory, "old", name)
    # Under the limit, Python would leave truncated bytecode files behind.
    limit = "import resource as r, sys; sys.dont_write_bytecode = True; r.setrlimit(r.RLIMIT_FSIZE, (2000, 2000))"
    status, message = wait_for_exit(start_cli(directory, *EMBED, "-q", "-o", name, setup_code=limit))
    assert (status, message.startswith(f"Error: Can't write {name}"), (directory / name).read_text()) == (
        1,
        True,
        "old",
    )
    assert len(list(directory.iterdir())) == 3


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_a_signal_during_writing_leaves_the_old_output(directory, signal_name):
    write_file(directory, "old", "v.csv")
    setup_code = f"""
import os, signal, time, lacunet.io.writers.tables as tables
write_rows = tables.write_rows
def write_until_signal(frame, stream, separator):
    write_rows(frame[:100], stream, separator)
    stream.flush()
    os.kill(os.getpid(), signal.{signal_name})
    time.sleep(60)
tables.write_rows = write_until_signal
"""
    status, _ = wait_for_exit(start_cli(directory, *EMBED, "-o", "v.csv", setup_code=setup_code))
    assert (status, (directory / "v.csv").read_text()) == (
        {"SIGKILL": -signal.SIGKILL, "SIGINT": 130}[signal_name],
        "old",
    )
    assert signal_name == "SIGKILL" or len(list(directory.iterdir())) == 3


def test_kernels_compile_with_a_shared_cold_cache_and_with_an_unwritable_cache(directory):
    # The superuser writes anywhere, so regular files occupy the paths of the cache directories.
    installed = directory / "site/lacunet"
    shutil.copytree(Path(lacunet.__file__).parent, installed, ignore=shutil.ignore_patterns("__pycache__"))
    for package in installed.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    unwritable_path = str(directory / "edges.csv/subdirectory")
    read_only = {
        "PYTHONPATH": str(installed.parent),
        "HOME": unwritable_path,
        "XDG_CACHE_HOME": unwritable_path,
        "NUMBA_CACHE_DIR": "",
    }
    cold = {"NUMBA_CACHE_DIR": str(directory / "cache")}
    setup_code = "import lacunet.proximity.transition as t, lacunet, sys\n"
    setup_code += (
        "print(t.__file__, t.transition_matrix(lacunet.read_graph([(0, 1, 0.5), (1, 2, 0.5)], probability=3))[1, 0])"
    )
    runs = [
        start_cli(directory, "--version", setup_code=setup_code, env=os.environ | settings)
        for settings in (read_only, cold, cold)
    ]
    results = list(map(wait_for_exit, runs))
    results.append(wait_for_exit(start_cli(directory, "--version", setup_code=setup_code, env=os.environ | cold)))
    assert [float(stdout.split()[1]) for _, stdout in results] == pytest.approx([0.375] * 4)
    assert results[0][1].startswith(str(installed))
    assert any((directory / "cache").rglob("*.nbc"))


WORKER_SCRIPT = """
import multiprocessing, joblib, numpy as np, lacunet

def compute_vectors(graph):
    graph = graph or lacunet.read_graph("edges.csv", nodes="nodes.csv")
    return lacunet.embed(graph, lacunet.AttrPure(dim=8)).vectors

def capture_error(path):
    try:
        lacunet.read_graph(path)
    except lacunet.InputError as error:
        return str(error)

if __name__ == "__main__":
    graph = lacunet.read_graph("edges.csv", nodes="nodes.csv")
    results = [compute_vectors(graph)]  # starts the parent's thread pools setup_code the workers
    with multiprocessing.Pool(2) as pool:
        results += pool.map_async(compute_vectors, [graph, None]).get(120)
        assert "no file" in pool.apply_async(capture_error, ["absent.csv"]).get(120)
    for backend in ("loky", "threading"):
        results += joblib.Parallel(2, backend)(joblib.delayed(compute_vectors)(item) for item in (graph, None))
    np.save("results.npy", results)
"""


def test_default_multiprocessing_and_joblib_workers_give_the_same_vectors(directory):
    script = write_file(directory, WORKER_SCRIPT, "workers.py")
    process = subprocess.run([sys.executable, script], cwd=directory, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    expected, *results = np.load(directory / "results.npy")
    assert expected.any()
    np.testing.assert_allclose(results, [expected] * 6, atol=1e-5)

"""Temporary directories after signals and killed runs."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from lacunet.io.writers.atomic import write_atomically

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")

# The command line's entry point, with a command that waits for standard input in the middle of a write.
WRITER = """
import select
import sys
from lacunet.cli import main
from lacunet.io.writers.atomic import write_atomically

def write_output(**options):
    with write_atomically("out.txt") as temporary:
        temporary.write_text("new")
        print("writing", flush=True)
        while not select.select([sys.stdin], [], [], 0.01)[0]:  # Python runs signal handlers only between calls
            pass

main.lacunet.main = write_output
main.main()
"""


@contextmanager
def start_writer(directory, hangup_handler="SIG_DFL", stderr=subprocess.DEVNULL):
    script = f"import signal; signal.signal(signal.SIGHUP, signal.{hangup_handler})\n{WRITER}"
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    with subprocess.Popen([sys.executable, "-c", script], cwd=directory, **streams) as process:
        assert process.stdout.readline() == b"writing\n"
        yield process


def write_other_output(directory):
    with write_atomically(directory / "other.txt") as temporary:
        temporary.touch()


@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGTERM"])
def test_signal_deletes_the_temporary_directory(tmp_path, signal_name):
    with start_writer(tmp_path) as process:
        process.send_signal(signal.Signals[signal_name])
        assert process.wait(30) == 130
    assert not list(tmp_path.iterdir())


def test_sighup_from_a_closed_terminal(tmp_path):
    controller, terminal = os.openpty()
    with start_writer(tmp_path, stderr=terminal) as process:
        os.close(terminal)
        os.close(controller)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 130
    assert not list(tmp_path.iterdir())


def test_run_under_nohup_survives_sighup(tmp_path):
    with start_writer(tmp_path, "SIG_IGN") as process:
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, (tmp_path / "out.txt").read_text()) == (0, "new")


def test_next_run_deletes_only_the_killed_runs_directory(tmp_path):
    with start_writer(tmp_path) as live_process:
        expected = set(tmp_path.glob(".lacunet-*"))
        with start_writer(tmp_path) as killed_process:
            killed_process.kill()
        assert len(list(tmp_path.glob(".lacunet-*"))) == 2
        write_other_output(tmp_path)
        assert set(tmp_path.glob(".lacunet-*")) == expected
    assert (live_process.returncode, (tmp_path / "out.txt").read_text()) == (0, "new")


def test_other_hosts_directory_is_deleted_only_after_a_week(tmp_path):
    ages_in_days = {".lacunet-00000000-999999999-a": 6, ".lacunet-00000000-1-b": 8, ".lacunet-notes": 8}
    for name, age in ages_in_days.items():
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, (0, time.time() - age * 86400))
    write_other_output(tmp_path)
    assert {path.name for path in tmp_path.glob(".*")} == {".lacunet-00000000-999999999-a", ".lacunet-notes"}

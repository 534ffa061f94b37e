"""Wall time and peak memory of a process or a call, and result tables."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PEERS_DIRECTORY = Path(__file__).parent / "peers"
LACUNET_COMMAND = (sys.executable, "-m", "lacunet")

# A child process inherits its parent's peak memory, so a small launcher starts the command.
_LAUNCHER_SCRIPT = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - start, peak / 1e9]))
sys.exit(status)
"""


class Measurement(NamedTuple):
    """A process's wall time and peak memory, and the last line that it printed."""

    seconds: float
    gigabytes: float
    last_line: str

    @property
    def reported_seconds(self) -> float:
        """The seconds without start-up, from a process that prints them last."""
        return float(self.last_line)


def measure_process(*command: object, repeats: int = 1) -> Measurement:
    """Run a command, and return the fastest of its runs."""
    runs = []
    for _ in range(repeats):
        process = subprocess.run(
            [sys.executable, "-c", _LAUNCHER_SCRIPT, *map(str, command)], capture_output=True, text=True
        )
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{process.stderr[-2000:]}")
        *output_lines, usage_json = process.stdout.splitlines()
        runs.append(Measurement(*json.loads(usage_json), output_lines[-1] if output_lines else ""))
    return min(runs)


def measure_self_timed(*command: object, repeats: int = 3) -> Measurement:
    """Run a command whose last line is its seconds without start-up, and return the fastest run."""
    return min((measure_process(*command) for _ in range(repeats)), key=lambda run: run.reported_seconds)


def time_call[T](function: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the seconds of the fastest of `repeats` calls in this process, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        result = None  # frees its memory for the next call
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def install_peer(name: str) -> tuple[str, Path]:
    """Install what peers/NAME.py declares in a separate environment, and return the command that runs it."""
    script = PEERS_DIRECTORY / f"{name}.py"
    subprocess.run(["uv", "sync", "--quiet", "--compile-bytecode", "--script", script], check=True, capture_output=True)
    return subprocess.check_output(["uv", "python", "find", "--script", script], text=True).strip(), script


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    text_rows = [
        [f"{value:.3g}" if isinstance(value, float) else str(value) for value in row] for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    text_rows.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in text_rows:
        print("| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |", flush=True)

"""Run benchmark suites. A suite is any module here with a function `run_suite(data_directory, work_directory)`.

`quality` runs every suite but `TIMING_SUITES`. Of a suite that also measures time, it runs only `run_quality_suite`,
which takes the same arguments.
"""

import argparse
import os
import pkgutil
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

type Suite = Callable[[Path, Path], None]

QUALITY = "quality"
TIMING_SUITES = frozenset({"blend", "cluster", "gpu", "node2vec", "reading", "scale", "search", "walks"})


def find_suites() -> tuple[dict[str, Suite], list[Suite]]:
    """Return every suite by name, and the functions that `quality` runs."""
    suites = {}
    quality_suites = []
    for _, name, _ in pkgutil.iter_modules([str(Path(__file__).parent)]):
        module = import_module(f"benchmarks.{name}")
        if hasattr(module, "run_suite"):
            suites[name] = module.run_suite
            if name not in TIMING_SUITES:
                quality_suites.append(getattr(module, "run_quality_suite", module.run_suite))
    return suites, quality_suites


def main() -> None:
    suites, quality_suites = find_suites()
    choices = {QUALITY: quality_suites} | {name: [suite] for name, suite in suites.items()}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure Lacunet's quality and speed.")
    parser.add_argument(
        "suites", nargs="*", choices=choices, metavar="SUITE", help=f"any of {', '.join(choices)} (default: all)"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("LACUNET_DATA"),
        required="LACUNET_DATA" not in os.environ,
        help="the data sets, laid out as docs/performance.md says (default: $LACUNET_DATA)",
    )
    parser.add_argument("--work", type=Path, help="keep generated graphs in this directory, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = arguments.work or Path(temporary_directory)
        work_directory.mkdir(parents=True, exist_ok=True)
        for name in arguments.suites or suites:
            for suite in choices[name]:
                suite(arguments.data.resolve(), work_directory.resolve())


if __name__ == "__main__":
    main()

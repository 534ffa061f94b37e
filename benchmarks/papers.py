"""Repeat the experiments of the ABRW paper and the URGE slides, with Blend added.

    python -m benchmarks.papers --data DATA --work WORK

Tables are printed, and written with the figures to WORK. An interrupted run resumes from the checkpoint there.
"""

import argparse
from pathlib import Path

from benchmarks import papers_abrw, papers_urge, proximities
from benchmarks.papers_setup import ExperimentConfig

EXPERIMENTS = {
    "openane": papers_abrw.reproduce_openane,
    "links": papers_abrw.reproduce_missing_links,
    "maps": papers_abrw.reproduce_maps,
    "sensitivity": papers_abrw.reproduce_sensitivity,
    "clustering": papers_urge.reproduce_clustering,
    "classification": papers_urge.reproduce_classification,
    "efficiency": lambda config: proximities.compare_basic_algorithms(config.data_directory),
}
_SEEDS = 3
_LARGE_SEEDS = 1


def run_suite(data_directory: Path, work_directory: Path) -> None:
    """Run every experiment but the timings, which are also in the suite `proximities`."""
    config = ExperimentConfig(data_directory, work_directory, _SEEDS, _LARGE_SEEDS, ())
    for name, experiment in EXPERIMENTS.items():
        if name != "efficiency":
            experiment(config)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__.partition("\n")[0])
    parser.add_argument(
        "names", nargs="*", metavar="EXPERIMENT", help=f"any of {', '.join(EXPERIMENTS)} (default: all)"
    )
    parser.add_argument("--data", type=Path, required=True, help="the data sets, laid out as docs/performance.md says")
    parser.add_argument("--work", type=Path, required=True, help="the directory for the checkpoint, tables and figures")
    parser.add_argument("--seeds", type=int, default=_SEEDS, help="seeds on graphs of under 5,000 nodes (default: 3)")
    parser.add_argument("--large-seeds", type=int, default=_LARGE_SEEDS, help="seeds on the larger graphs (default: 1)")
    parser.add_argument("--without", nargs="+", default=[], metavar="METHOD", help="methods to leave out")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(EXPERIMENTS):
        parser.error(f"there is no experiment {unknown.pop()!r}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    config = ExperimentConfig(
        arguments.data, arguments.work, arguments.seeds, arguments.large_seeds, tuple(arguments.without)
    )
    for name in arguments.names or EXPERIMENTS:
        EXPERIMENTS[name](config)


if __name__ == "__main__":
    main()

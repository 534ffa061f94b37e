"""node2vec with p = q = 0.25 against GRAPE and PecanPy, and the other baselines' time on Pubmed."""

from pathlib import Path

from benchmarks.graphs import HoldoutGraph, get_attribute_flags, read_dataset
from benchmarks.measure import install_peer, measure_self_timed, print_table
from benchmarks.walks import HEADER, SELF_TIMED_EMBED, collect_metrics

BIAS = 0.25
BASELINES = ("attrpure", "tadw", "aane", "sage-mean", "sage-gcn", "node2vec", "line")


def run_suite(data_directory: Path, work_directory: Path) -> None:
    for name in ("cora", "mit"):
        compare_with_peers(data_directory / name, work_directory, ("GRAPE", "PecanPy"))
    compare_with_peers(data_directory / "pubmed", work_directory, ("GRAPE",))
    measure_baselines(data_directory / "pubmed", work_directory)


def compare_with_peers(directory: Path, work_directory: Path, peers: tuple[str, ...]) -> None:
    holdout = HoldoutGraph.create(read_dataset(directory), work_directory / "train.tsv")
    output = work_directory / "vectors.npz"
    settings = "--method", "node2vec", "--set", f"p={BIAS}", "--set", f"q={BIAS}"
    commands = {"Lacunet": (*SELF_TIMED_EMBED, holdout.edge_path, *settings, "-o", output)}
    commands |= {name: (*install_peer(f"run_{name.lower()}"), holdout.edge_path, output, BIAS, BIAS) for name in peers}
    runs = ((tool, measure_self_timed(*command)) for tool, command in commands.items())
    rows = [(directory.name, tool, *collect_metrics(run, holdout, output)) for tool, run in runs]
    print_table(f"node2vec, p = q = {BIAS}", HEADER, rows)


def measure_baselines(directory: Path, work_directory: Path) -> None:
    holdout = HoldoutGraph.create(read_dataset(directory), work_directory / "train.tsv")
    output = work_directory / "vectors.npz"
    options = holdout.edge_path, *get_attribute_flags(directory), "-o", output
    runs = ((name, measure_self_timed(*SELF_TIMED_EMBED, *options, "--method", name)) for name in BASELINES)
    print_table(
        "Baselines", HEADER, [(directory.name, name, *collect_metrics(run, holdout, output)) for name, run in runs]
    )

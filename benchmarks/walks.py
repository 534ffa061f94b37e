"""DeepWalk against GRAPE, ABRW against gensim, and the skip-gram kernel against the machine's peak FLOP/s."""

import sys
from pathlib import Path

import numpy as np

import lacunet
from benchmarks.graphs import HoldoutGraph, read_dataset
from benchmarks.measure import Measurement, install_peer, measure_self_timed, print_table, time_call
from lacunet.core.parallel import limit_threads
from lacunet.linalg.intrinsics import TILE_ROWS
from lacunet.optim.skipgram import SHARED_NEGATIVES, WALK_END, compute_window_weights, train_skipgram
from lacunet.proximity.walks import RandomWalker

SELF_TIMED_EMBED = (sys.executable, Path(__file__).with_name("run_lacunet.py"), "embed")
HEADER = ("graph", "tool", "file to vectors, s", "whole process, s", "peak GB", "link AUC", "micro-F1")


def collect_metrics(run: Measurement, holdout: HoldoutGraph, output: Path) -> tuple[object, ...]:
    """Return a run's columns of `HEADER`, from the third on."""
    return run.reported_seconds, run.seconds, run.gigabytes, *holdout.score_vectors(output)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    _compare_deepwalk(data_directory, work_directory)
    _compare_abrw(data_directory / "cora", work_directory)


def _compare_deepwalk(data_directory: Path, work_directory: Path) -> None:
    grape = install_peer("run_grape")
    output = work_directory / "vectors.npz"
    rows = []
    for name in ("cora", "mit", "pubmed"):
        holdout = HoldoutGraph.create(read_dataset(data_directory / name), work_directory / "train.tsv")
        lacunet_run = measure_self_timed(*SELF_TIMED_EMBED, holdout.edge_path, "--method", "deepwalk", "-o", output)
        rows.append((name, "Lacunet", *collect_metrics(lacunet_run, holdout, output)))
        grape_run = measure_self_timed(*grape, holdout.edge_path, output)
        rows.append((name, "GRAPE", *collect_metrics(grape_run, holdout, output)))
    print_table("DeepWalk", HEADER, rows)


def _compare_abrw(directory: Path, work_directory: Path) -> None:
    holdout = HoldoutGraph.create(read_dataset(directory), work_directory / "train.tsv")
    output = work_directory / "vectors.npz"
    nodes = directory / "nodes.csv"
    features = directory / "features.npz"
    lacunet_run = measure_self_timed(
        *SELF_TIMED_EMBED, holdout.edge_path, "--nodes", nodes, "--features", features, "--method", "abrw", "-o", output
    )
    rows = [(directory.name, "Lacunet, all of ABRW", *collect_metrics(lacunet_run, holdout, output))]
    graph = lacunet.read_graph(holdout.edge_path, nodes=nodes, features=features)
    walker = RandomWalker(lacunet.ABRW().transitions(graph), 80, 0)
    batches = list(walker.generate_batches(10))
    np.savez(work_directory / "walks.npz", ids=graph.ids.astype(str), walks=np.concatenate(batches))
    gensim_run = measure_self_timed(*install_peer("run_gensim"), work_directory / "walks.npz", output)
    rows.append((directory.name, "gensim, training alone", *collect_metrics(gensim_run, holdout, output)))
    print_table("ABRW", HEADER, rows)
    _measure_kernel_efficiency(batches, walker.count_visits())


def _measure_kernel_efficiency(batches: list[np.ndarray], visit_counts: np.ndarray) -> None:
    def train_model() -> None:
        settings = {"dim": 128, "window": 10, "negatives": 5, "learning_rate": 0.025, "seed": 0}
        with limit_threads(None):
            train_skipgram(batches, sum(map(len, batches)), visit_counts, **settings)

    tokens = np.concatenate([walks[walks != WALK_END] for walks in batches])
    block_size = len(compute_window_weights(10))
    blocks = np.sort(tokens[: len(tokens) // block_size * block_size].reshape(-1, block_size))
    distinct_counts = 1 + np.count_nonzero(np.diff(blocks), axis=1)
    padded_row_counts = np.ceil(distinct_counts / TILE_ROWS) * TILE_ROWS
    # Three matrix products per block, at two operations per multiply-add.
    flop_count = 3 * 2 * 128 * np.sum(padded_row_counts * (padded_row_counts + SHARED_NEGATIVES))
    kernel_gflops = flop_count / time_call(train_model, repeats=3)[0] / 1e9
    square = np.ones((3000, 3000), np.float32)
    peak_gflops = 2 * len(square) ** 3 / time_call(lambda: square @ square, repeats=3)[0] / 1e9
    print_table(
        "Float32 GFLOP/s",
        ("skip-gram", "NumPy's matrix product", "ratio"),
        [(kernel_gflops, peak_gflops, f"{kernel_gflops / peak_gflops:.0%}")],
    )

"""Time to quality: the link AUC of Blend and of its peers' settings, against the seconds from edge file to vectors.

It writes time-to-quality.png and time-to-quality.csv to the work directory.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

import lacunet
from benchmarks.graphs import HoldoutGraph, generate_edge_file, generate_pairs
from benchmarks.measure import install_peer, measure_self_timed, print_table, time_call
from lacunet.core.parallel import run_chunks
from lacunet.core.rows import normalize_rows_l1
from lacunet.linalg.cpu_backend import CPU_BACKEND
from lacunet.linalg.ordered_backend import OrderedBackend

_RUN_COUNT = 1
_GENERATED_GRAPH = "Generated: 1M nodes, 10M edges"
_STYLES = {
    "Blend": ("#d55e00", "*"),
    "FastRP": ("#0072b2", "o"),
    "pycleora": ("#009e73", "s"),
    "ProNE": ("#cc79a7", "^"),
    "GRAPE": ("#666666", "D"),
}


class Setting(NamedTuple):
    """A peer, the arguments of its script, and whether it also runs on the generated graph."""

    tool: str
    label: str
    arguments: str
    runs_on_generated: bool = False


_SETTINGS = (
    Setting("FastRP", "weights 0 1 1 (default)", "0 1 1", True),
    Setting("FastRP", "weights 0 0 0 1", "0 0 0 1", True),
    Setting("FastRP", "weights 0 0 0 0 1", "0 0 0 0 1", True),
    Setting("FastRP", "weights 0 0 1 1 1 1", "0 0 1 1 1 1", True),
    Setting("FastRP", "weights 0 0 0 0 1 1 1 1 1 1", "0 0 0 0 1 1 1 1 1 1"),
    Setting("pycleora", "4 iterations", "4"),
    Setting("pycleora", "8 iterations", "8", True),
    Setting("pycleora", "8 iterations, whitened", "8 whiten"),
    Setting("ProNE", "3 steps", "3"),
    Setting("ProNE", "10 steps (default)", "10"),
    Setting("GRAPE", "DeepWalk, 1 walk of 20", "--walks 1 --length 20"),
    Setting("GRAPE", "DeepWalk, 4 walks of 20", "--walks 4 --length 20"),
)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    edge_paths = {name.title(): data_directory / name / "edges.tsv.gz" for name in ("pubmed", "wisconsin", "gowalla")}
    edge_paths[_GENERATED_GRAPH] = generate_edge_file(work_directory, 1_000_000, 10_000_000)
    peers = {tool: install_peer(f"run_{tool.lower()}") for tool in {setting.tool for setting in _SETTINGS}}
    output = work_directory / "vectors.npz"
    lacunet.Blend().fit(lacunet.read_graph(generate_pairs(40_000, 2_200_000)))  # compiles the kernels for large graphs
    results = []
    for name, edge_path in edge_paths.items():
        holdout = HoldoutGraph.create(lacunet.read_graph(edge_path), work_directory / "train.tsv")
        blend_arguments = ("embed", holdout.edge_path, "-q", "-o", output)
        commands = {("Blend", "default"): (sys.executable, "-m", "benchmarks.run_lacunet", *blend_arguments)}
        for tool, label, arguments, runs_on_generated in _SETTINGS:
            if runs_on_generated or name != _GENERATED_GRAPH:
                commands[tool, label] = (*peers[tool], holdout.edge_path, output, *arguments.split())
        rows = []
        for key, command in commands.items():
            output.unlink(missing_ok=True)
            run = measure_self_timed(*command, repeats=_RUN_COUNT)
            rows.append((*key, run.reported_seconds, run.gigabytes, holdout.score_vectors(output)[0]))
        print_table(name, ("tool", "setting", "seconds", "peak GB", "link AUC"), rows)
        results += [(name, *row) for row in rows]
    table = pl.DataFrame(results, ["graph", "tool", "setting", "seconds", "gigabytes", "auc"], orient="row")
    table.write_csv(work_directory / "time-to-quality.csv")
    plot_results(table).savefig(work_directory / "time-to-quality.png", dpi=130)
    measure_bandwidth(holdout.graph)


def measure_bandwidth(graph: lacunet.Graph) -> None:
    """Print the bytes per second of one propagation, beside those of a sequential read on the same threads."""
    transitions = normalize_rows_l1(graph.adjacency).astype(np.float32)
    features = CPU_BACKEND.quantize_concatenated([CPU_BACKEND.generate_random_matrix(len(graph), 128, 0)])
    words = np.ones(2**27, np.int64)
    read_seconds, _ = time_call(lambda: run_chunks(lambda start, stop: words[start:stop].max(), len(words), 2**22), 3)
    bandwidth = words.nbytes / read_seconds / 1e9
    # Each entry reads its index, its weight and a row of the operand, from memory or from the cache.
    gigabytes = (transitions.nnz * (8 + features[0].nbytes) + features.nbytes) / 1e9
    rows = [("Sequential read", read_seconds, bandwidth, 1.0)]
    for name, backend in {"Row order": CPU_BACKEND, "Locality order": OrderedBackend(transitions)}.items():
        seconds, _ = time_call(partial(backend.propagate, transitions, features), 3)
        rows.append((name, seconds, gigabytes / seconds, gigabytes / seconds / bandwidth))
    print_table("The sparse product on the generated graph", ("work", "seconds", "GB/s", "fraction"), rows)


def plot_results(table: pl.DataFrame) -> Figure:
    """Return one panel for each graph, with a point for each setting and a line along each tool's Pareto front."""
    figure = Figure((11, 3.5), layout="constrained")
    panels = table.partition_by("graph", as_dict=True)
    for axes, ((name,), rows) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for (tool,), points in rows.partition_by("tool", as_dict=True).items():
            color, marker = _STYLES[tool]
            front = points.sort("seconds").filter(pl.col("auc") == pl.col("auc").cum_max())
            axes.plot(front["seconds"], front["auc"], color=color, linewidth=1)
            size = 200 if tool == "Blend" else 24
            axes.scatter(points["seconds"], points["auc"], size, color, marker=marker, label=tool, zorder=3)
        axes.set(xscale="log", xlabel="Seconds, edge file to vectors")
        axes.set_title(name, fontsize=10)
        axes.margins(0.12)
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=FormatStrFormatter("%g"),
            minor_formatter=NullFormatter(),
        )
        axes.tick_params(labelsize=8)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Link AUC")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure

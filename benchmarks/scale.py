"""Start-up, every task on graphs of several structures and three sizes, and Blend on fifty million edges."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import lacunet
from benchmarks.graphs import generate_edge_file, generate_node_file, generate_pairs, get_attribute_flags, to_edge_table
from benchmarks.measure import LACUNET_COMMAND, measure_process, print_table, time_call

SIZES = (1_000, 10_000, 100_000)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    measure_startup(data_directory / "cora", work_directory)
    measure_graph_shapes(work_directory)
    measure_largest_graph(work_directory)


def measure_startup(cora: Path, work_directory: Path) -> None:
    graph = cora / "edges.tsv.gz", *get_attribute_flags(cora)
    embed_command = *LACUNET_COMMAND, "embed", *graph, "-o", work_directory / "vectors.npz"
    with tempfile.TemporaryDirectory() as empty_cache:
        runs = {
            "--help": measure_process(*LACUNET_COMMAND, "--help", repeats=5),
            "inspect Cora": measure_process(*LACUNET_COMMAND, "inspect", *graph, repeats=5),
            "embed Cora": measure_process(*embed_command, repeats=5),
            "embed Cora, compiling": measure_process("env", f"NUMBA_CACHE_DIR={empty_cache}", *embed_command),
        }
    print_table("Start-up", ("command", "s", "peak GB"), [(name, *run[:2]) for name, run in runs.items()])


def measure_graph_shapes(work_directory: Path) -> None:
    """The command line's `embed` is timed as a process, and the rest as calls in Python."""
    for n_nodes in SIZES:
        rows = []
        for shape, edges, options in _generate_graph_shapes(work_directory, n_nodes):
            edges.write_csv(path := work_directory / "shape.csv")
            flags = [
                argument for name, value in options.items() for argument in (f"--{name}", value) if argument is not True
            ]
            seconds = {
                "command": measure_process(
                    *LACUNET_COMMAND, "embed", path, *flags, "-o", work_directory / "vectors.npz"
                ).seconds
            }
            seconds |= {name: time_call(call)[0] if call else "" for name, call in _build_task_calls(path, options)}
            rows.append((shape, *seconds.values()))
        print_table(f"Seconds on {10 * n_nodes:,} edges", ("shape", *seconds), rows)


def measure_largest_graph(work_directory: Path, n_nodes: int = 5_000_000) -> None:
    run = measure_process(
        *LACUNET_COMMAND,
        "embed",
        generate_edge_file(work_directory, n_nodes, 10 * n_nodes),
        "-o",
        work_directory / "vectors.npz",
    )
    print_table(f"Blend on {n_nodes:,} nodes and {10 * n_nodes:,} edges", ("s", "peak GB"), [run[:2]])


def _generate_graph_shapes(work_directory: Path, n_nodes: int) -> Iterator[tuple[str, pl.DataFrame, dict]]:
    """Yield graphs of about 10 edges per node, with their options."""
    rng = np.random.default_rng(n_nodes)
    n_edges = 10 * n_nodes

    pairs = generate_pairs(n_nodes, n_edges, seed=1)
    yield "long ids", to_edge_table(pairs, "https://example.org/records/2024/people/"), {}
    yield "hubs", to_edge_table(np.column_stack([(n_nodes * rng.random(n_edges) ** 6).astype(int), pairs[:, 1]])), {}
    yield "dense", to_edge_table(rng.integers(n_nodes // 10, size=(n_edges, 2))), {}
    yield "components of 20", to_edge_table(pairs[:, :1] // 20 * 20 + rng.integers(20, size=(n_edges, 2))), {}
    weighted_edges = to_edge_table(pairs).with_columns(
        weight=rng.lognormal(size=n_edges), probability=rng.random(n_edges)
    )
    yield "directed, weighted, uncertain", weighted_edges, {"directed": True}
    for n_columns in (20, 100):
        yield (
            f"{n_columns} mixed columns",
            to_edge_table(pairs),
            {"nodes": generate_node_file(work_directory, n_nodes, n_columns)},
        )


def _build_task_calls(edges: Path, options: dict) -> Iterator[tuple[str, Callable[[], object] | None]]:
    graph = lacunet.read_graph(edges, **options)
    embedding = lacunet.embed(graph)
    labels = dict(zip(graph.ids[::2], embedding.vectors[::2, :5].argmax(axis=1).tolist(), strict=True))
    yield "read", partial(lacunet.read_graph, edges, **options)
    for method in ("blend", "abrw", "urge-prwr"):
        yield method, partial(lacunet.embed, graph, method)
    yield "links", partial(lacunet.links, graph)
    yield "neighbors", partial(lacunet.neighbors, embedding)
    yield "classify", partial(lacunet.classify, embedding, labels)
    yield "cluster", partial(lacunet.cluster, embedding)
    yield "impute", partial(lacunet.impute, graph) if graph.has_attributes else None

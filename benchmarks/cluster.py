"""Blend on a local Dask cluster against Blend in one process: time, bytes moved, memory and link AUC. Linux only."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import lacunet
from benchmarks.graphs import compute_centered_auc, generate_node_file, generate_pairs, to_edge_table
from benchmarks.measure import LACUNET_COMMAND, measure_process, print_table

# Nodes, edges, node columns, and each worker's memory limit.
CASES = [(1_000_000, 10_000_000, 0, "1GB"), (1_000_000, 10_000_000, 0, "4GB"), (300_000, 3_000_000, 20, "1GB")]
_HELD_OUT_EDGES = 50_000
_ROWS_PER_FILE = 1_000_000
_CLIENT_SCRIPT = """
import sys, lacunet
run = lacunet.embed_on_cluster(*sys.argv[1:4], nodes=sys.argv[4] or None)
print(run.partitions, run.bytes_read / 1e9, run.bytes_written / 1e9)
"""


def run_suite(data_directory: Path, work_directory: Path) -> None:
    rows = [measure_on_cluster(work_directory, *case) for case in CASES]
    rows += [measure_single_process(work_directory, *graph) for graph in dict.fromkeys(case[:3] for case in CASES)]
    header = ["Graph", "Where", "Seconds", "Client GB", "Worker GB", "Partitions", "GB opened", "GB written", "AUC"]
    print_table("Blend on two workers of one thread each, and in one process", header, rows)


def measure_on_cluster(
    work_directory: Path, n_nodes: int, n_edges: int, n_columns: int, memory_limit: str
) -> list[object]:
    edges, nodes = _write_inputs(work_directory, n_nodes, n_edges, n_columns)
    output = work_directory / "cluster-vectors.parquet"
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, memory_limit=memory_limit, **settings) as cluster, Client(cluster) as client:
        initial_workers = set(client.nthreads())
        measurement = measure_process(
            LACUNET_COMMAND[0], "-c", _CLIENT_SCRIPT, edges, output, cluster.scheduler_address, nodes or ""
        )
        peaks = client.run(lambda: int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]))
    if set(peaks) != initial_workers:
        raise RuntimeError("A worker was restarted, so its peak memory is unknown.")
    partitions, read_gigabytes, written_gigabytes = measurement.last_line.split()
    metrics = [
        measurement.seconds,
        measurement.gigabytes,
        max(peaks.values()) * 1024 / 1e9,
        partitions,
        float(read_gigabytes),
        float(written_gigabytes),
    ]
    return [
        _format_case(n_nodes, n_edges, n_columns),
        f"workers of {memory_limit}",
        *metrics,
        _score_link_auc(work_directory, output, n_nodes, n_edges),
    ]


def measure_single_process(work_directory: Path, n_nodes: int, n_edges: int, n_columns: int) -> list[object]:
    edges, nodes = _write_inputs(work_directory, n_nodes, n_edges, n_columns)
    edge_file = edges.with_suffix(".parquet")
    output = work_directory / "local-vectors.parquet"
    pl.scan_parquet(edges).sink_parquet(edge_file)
    measurement = measure_process(
        *LACUNET_COMMAND, "embed", edge_file, *(["--nodes", nodes] if nodes else []), "-o", output
    )
    return [
        _format_case(n_nodes, n_edges, n_columns),
        "one process",
        measurement.seconds,
        measurement.gigabytes,
        *"----",
        _score_link_auc(work_directory, output, n_nodes, n_edges),
    ]


def _format_case(n_nodes: int, n_edges: int, n_columns: int) -> str:
    size = f"{n_nodes:,} nodes, {n_edges:,} edges"
    return f"{size}, {n_columns} columns" if n_columns else size


def _write_inputs(work_directory: Path, n_nodes: int, n_edges: int, n_columns: int) -> tuple[Path, Path | None]:
    """Write a directory of edges, the held-out edges and the node table, unless they exist."""
    edges = work_directory / f"parts-{n_nodes}-{n_edges}"
    nodes = work_directory / f"nodes-{n_nodes}-{n_columns}.parquet"
    if not edges.exists():
        pairs = to_edge_table(generate_pairs(n_nodes, n_edges + _HELD_OUT_EDGES))
        pairs[n_edges:].write_parquet(work_directory / f"held-out-{n_nodes}-{n_edges}.parquet")
        edges.mkdir()
        for index, part in enumerate(pairs[:n_edges].iter_slices(_ROWS_PER_FILE)):
            part.write_parquet(edges / f"{index:04}.parquet")
    if n_columns and not nodes.exists():
        pl.read_csv(generate_node_file(work_directory, n_nodes, n_columns)).write_parquet(nodes)
    return edges, nodes if n_columns else None


def _score_link_auc(work_directory: Path, output: Path, n_nodes: int, n_edges: int) -> str:
    embedding = lacunet.read_vectors(output)
    held_out = pl.read_parquet(work_directory / f"held-out-{n_nodes}-{n_edges}.parquet")
    positives = np.column_stack([embedding.find(endpoints) for endpoints in held_out])
    positives = positives[(positives >= 0).all(axis=1)]
    negatives = np.random.default_rng(0).integers(len(embedding), size=positives.shape)
    return f"{compute_centered_auc(embedding.vectors, positives, negatives):.4f}"

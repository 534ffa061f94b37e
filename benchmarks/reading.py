"""Reading ten million edges with text ids, against the bare libraries and the peers' readers."""

import sys
from pathlib import Path

from benchmarks.graphs import generate_edge_file
from benchmarks.measure import Measurement, install_peer, measure_process, measure_self_timed, print_table

NODES = 1_000_000
EDGES = 10_000_000
PEERS = ("GRAPE", "pycleora", "igraph", "scikit-network", "PecanPy", "NetworkX")

_LACUNET_SCRIPT = """
import sys, time
from lacunet import read_graph
start = time.perf_counter()
graph = read_graph(sys.argv[1], directed="directed" in sys.argv)
print(time.perf_counter() - start)
"""

# A lower bound: mapping ids to indices, which is most of a reader's work, is not timed.
_LOWER_BOUND_SCRIPT = """
import sys, time, numpy as np, polars as pl, scipy.sparse as sp
start = time.perf_counter()
rows = pl.read_csv(sys.argv[1], separator="\\t", has_header=False, infer_schema=False)
seconds = time.perf_counter() - start
endpoints = [column.str.slice(1).cast(pl.Int32).to_numpy() for column in rows]
start = time.perf_counter()
matrix = sp.csr_array((np.ones(len(rows)), endpoints), shape=(int(sys.argv[2]),) * 2)
matrix = matrix + matrix.T if "undirected" in sys.argv else matrix
print(seconds + time.perf_counter() - start)
"""


def write_headerless_edges(work_directory: Path) -> Path:
    """Write the generated edges without a header, which some peers can't skip."""
    path = work_directory / "bare-edges.tsv"
    if not path.exists():
        path.write_bytes(generate_edge_file(work_directory, NODES, EDGES).read_bytes().partition(b"\n")[2])
    return path


def run_suite(data_directory: Path, work_directory: Path, peers: tuple[str, ...] = PEERS) -> None:
    edges = write_headerless_edges(work_directory)
    runs: dict[str, Measurement] = {}
    for direction in ("undirected", "directed"):
        for name, script in {
            "Lacunet": _LACUNET_SCRIPT,
            "Polars as text, then SciPy's CSR": _LOWER_BOUND_SCRIPT,
        }.items():
            runs[f"{name}, {direction}"] = measure_self_timed(sys.executable, "-c", script, edges, NODES, direction)
    runs |= {name: measure_process(*install_peer("read_edges"), name, edges) for name in peers}
    lacunet_seconds = runs["Lacunet, undirected"].reported_seconds
    rows = [
        (name, run.reported_seconds, run.reported_seconds / lacunet_seconds, run.gigabytes)
        for name, run in runs.items()
    ]
    print_table(f"Reading {EDGES:,} edges on {NODES:,} nodes", ("Reader", "Seconds", "× the first", "Peak GB"), rows)

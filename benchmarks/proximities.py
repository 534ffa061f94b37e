"""The exact proximities against the basic algorithms, and URGE against DeepWalk on a graph like STRING's human one."""

import gzip
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import triu

import lacunet
from benchmarks.basic_proximities import compute_basic_jaccard, compute_basic_transitions
from benchmarks.measure import LACUNET_COMMAND, measure_process, print_table, time_call
from lacunet.core.parallel import limit_threads
from lacunet.core.rows import expand_row_indices
from lacunet.proximity.jaccard_formulas import build_node_tables, extract_edge_arrays

_ENTRY_STRIDE = 100  # the basic algorithms are timed on samples
_ROW_STRIDE = 20


def run_suite(data_directory: Path, work_directory: Path) -> None:
    compare_basic_algorithms(data_directory)
    compare_with_deepwalk(work_directory)


def compare_basic_algorithms(data_directory: Path) -> None:
    graph = lacunet.read_graph(data_directory / "blogcatalog" / "edges.tsv.gz")
    upper = triu(graph.adjacency, format="csr")
    upper.data = np.random.default_rng(0).random(upper.nnz)
    graph = replace(graph, probabilities=upper + upper.T)
    edges = extract_edge_arrays(graph.probabilities)
    tables = build_node_tables(graph.probabilities, directed=False, exact=False)
    entries = np.arange(_ENTRY_STRIDE // 2, len(edges.probabilities), _ENTRY_STRIDE)
    sources = expand_row_indices(graph.probabilities)[entries]
    rows = np.argsort(graph.degrees)[_ROW_STRIDE // 2 :: _ROW_STRIDE].copy()

    basic_transition_seconds, expected = _time_single_thread(lambda: compute_basic_transitions(edges, sources, entries))
    transition_seconds, actual = _time_single_thread(lambda: lacunet.transition_matrix(graph))
    np.testing.assert_allclose(actual[sources, edges.indices[entries]], expected, atol=1e-9)
    basic_taylor_seconds, expected = _time_single_thread(
        lambda: compute_basic_jaccard(edges, tables.degree_means, tables.degree_variances, rows)
    )
    taylor_seconds, actual = _time_single_thread(lambda: lacunet.expected_jaccard(graph, formula="taylor"))
    expected[np.arange(len(rows)), rows] = actual.diagonal()[rows]
    np.testing.assert_allclose(actual[rows].toarray(), expected, atol=1e-9)
    exact_seconds, exact_rows = _time_single_thread(lambda: lacunet.expected_jaccard(graph)[rows].toarray())
    top_seconds, top_rows = _time_single_thread(lambda: lacunet.expected_jaccard(graph, top=100)[rows].toarray())

    basic_transition_seconds *= _ENTRY_STRIDE
    basic_taylor_seconds *= _ROW_STRIDE
    timings = {
        "transition matrix": (basic_transition_seconds, transition_seconds),
        "expected Jaccard, Taylor": (basic_taylor_seconds, taylor_seconds),
        "expected Jaccard, exact (basic: Taylor)": (basic_taylor_seconds, exact_seconds),
        "the same, top=100": (basic_taylor_seconds, top_seconds),
    }
    table = [
        (name, basic_seconds, seconds, f"{basic_seconds / seconds:,.1f}")
        for name, (basic_seconds, seconds) in timings.items()
    ]
    print_table(
        "BlogCatalog with uniform probabilities, one thread", ("matrix", "basic, s", "Lacunet, s", "speedup"), table
    )
    largest = np.sort(exact_rows)[:, -101:]
    recall = ((top_rows > 0) & (top_rows >= largest[:, :1] - 1e-12)).sum() / (largest > 0).sum()
    print(
        f"\ntop=100 finds {recall:.1%} of the largest entries, and {top_rows.sum() / largest.sum():.2%} of their sum."
    )


def compare_with_deepwalk(work_directory: Path) -> None:
    links = generate_string_file(work_directory)
    runs = {}
    for method in ("deepwalk", "urge-prwr", "urge-ejs"):
        runs[method] = measure_process(
            *LACUNET_COMMAND, "embed", links, "--method", method, "-o", work_directory / "proteins.npz"
        )
    rows = [(name, run.seconds, run.seconds / runs["deepwalk"].seconds, run.gigabytes) for name, run in runs.items()]
    print_table(
        "20,000 proteins and 7 million edges, .txt.gz to vectors", ("method", "s", "× DeepWalk", "peak GB"), rows
    )


def generate_string_file(work_directory: Path, n_nodes: int = 20_000, n_edges: int = 7_000_000) -> Path:
    """Write a file as STRING does: uneven degrees, mostly low scores, higher ones between related proteins."""
    path = work_directory / f"9606.protein.links.generated-{n_nodes}-{n_edges}.txt.gz"
    if path.exists():
        return path
    rng = np.random.default_rng(0)
    sample_count = int(n_edges * 1.6)
    # Each protein has an arc of a ring, in proportion to its expected degree. Half of the edges are local.
    ring = np.repeat(np.arange(n_nodes), np.ceil(50 * rng.lognormal(0, 0.8, n_nodes)).astype(int))
    positions = rng.integers(len(ring), size=sample_count)
    is_local = rng.random(sample_count) < 0.5
    distances = np.where(is_local, rng.laplace(0, len(ring) / 100, sample_count), rng.random(sample_count) * len(ring))
    endpoints = rng.permutation(n_nodes)[ring[np.array([positions, (positions + distances.astype(int)) % len(ring)])]]
    scores = np.minimum(999, 150 + rng.exponential(np.where(is_local, 170, 70))).astype(int)
    edges = pl.DataFrame(
        {"protein1": endpoints.min(axis=0), "protein2": endpoints.max(axis=0), "combined_score": scores}
    )
    edges = edges.filter(pl.col("protein1") != pl.col("protein2"))
    edges = edges.unique(["protein1", "protein2"], keep="first", maintain_order=True).head(n_edges)
    symmetric_edges = pl.concat(
        [edges, edges.rename({"protein1": "protein2", "protein2": "protein1"}).select(edges.columns)]
    )
    ids = [("9606.ENSP" + pl.col(name).cast(pl.String).str.zfill(11)).alias(name) for name in ("protein1", "protein2")]
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(symmetric_edges.sort("protein1").with_columns(ids).write_csv(separator=" ").encode())
    return path


def _time_single_thread[T](function: Callable[[], T]) -> tuple[float, T]:
    """Return the fastest time of three runs on one thread, since the first may compile, and the result."""
    with limit_threads(1):
        return time_call(function, repeats=3)

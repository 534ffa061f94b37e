"""ABRW's search for similar nodes, as a fraction of its total time on 200,000 nodes."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import lacunet
from benchmarks.graphs import assign_communities, generate_edge_file, generate_node_file
from benchmarks.measure import print_table, time_call
from lacunet.core.parallel import limit_threads
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.sparse import build_similarity_graph
from lacunet.preprocessing.attribute_encoder import AttributeEncoder

NODES = 200_000
EDGES = 2_000_000
K = 30


def run_suite(data_directory: Path, work_directory: Path) -> None:
    """Time one complete run, and the search for each attribute type. The walks' time is independent of that type."""
    total_seconds, graph = time_complete_run(work_directory)
    searches = {name: measure_search(variant) for name, variant in generate_attribute_variants(graph)}
    other_seconds = total_seconds - searches["mixed table"][0]
    rows = [
        (name, seconds, f"{seconds / (seconds + other_seconds):.0%}", *details)
        for name, (seconds, *details) in searches.items()
    ]
    header = "attributes", "search, s", "fraction of the run", "search", "recall"
    print_table(f"ABRW on {NODES:,} nodes; all but the search takes {other_seconds:.0f} s", header, rows)


def time_complete_run(work_directory: Path) -> tuple[float, lacunet.Graph]:
    edges = generate_edge_file(work_directory, NODES, EDGES)
    nodes = generate_node_file(work_directory, NODES)
    warmup_edges = generate_edge_file(work_directory, 500, 2000)
    lacunet.embed(lacunet.read_graph(warmup_edges, nodes=generate_node_file(work_directory, 500)), "abrw")
    start = time.perf_counter()
    graph = lacunet.read_graph(edges, nodes=nodes)
    lacunet.embed(graph, "abrw").save(work_directory / "vectors.npz")
    return time.perf_counter() - start, graph


def measure_search(graph: lacunet.Graph) -> tuple[float, str, float]:
    """Return the search's time, its mode, and its recall on nodes other than its tuning sample."""
    matrix = AttributeEncoder.fit(graph).transform(graph).matrix
    diagnostics = []
    with limit_threads(None):
        seconds, knn_graph = time_call(lambda: build_similarity_graph(matrix, K, 0, on_diagnostic=diagnostics.append))
    rows = normalize_rows(matrix)
    sample = np.arange(0, NODES, NODES // 300)
    cosines = (rows @ rows[sample].toarray().T).T.copy()
    cosines[np.arange(len(sample)), sample] = 0
    best = np.sort(cosines)[:, -K:]
    hits = (knn_graph[sample].toarray() > 0) & (cosines >= best[:, :1] - 2e-6)
    return seconds, "approximate" if diagnostics else "exact", float(hits.sum() / (best > 0).sum())


def generate_attribute_variants(graph: lacunet.Graph) -> Iterator[tuple[str, lacunet.Graph]]:
    """Yield the graph with each type of attributes. All are noisy functions of the community."""
    rng = np.random.default_rng(0)
    group = assign_communities(NODES)
    n_groups = group.max() + 1
    yield "mixed table", graph

    def sample_categories(n_values: int) -> pl.Series:
        samples = np.where(rng.random(NODES) < 0.5, rng.zipf(1.5, n_groups)[group], rng.zipf(1.5, NODES))
        return pl.Series(samples % n_values).cast(pl.String).scatter(np.flatnonzero(rng.random(NODES) < 0.2), None)

    profiles = pl.DataFrame(
        {f"c{index}": sample_categories(n_values) for index, n_values in enumerate((2, 5, 60, 100, 100, 3000))}
    )
    yield "six categories", replace(graph, attributes=profiles, declared_types={})

    latent = 0.7 * rng.normal(size=(n_groups, 32))[group] + rng.normal(size=(NODES, 32))
    numbers = latent / np.arange(1, 33) ** 0.3 @ rng.normal(size=(32, 128)) + rng.normal(0, 2, (NODES, 128))
    yield "128 dense features", replace(graph, attributes=None, features=csr_array(numbers.astype(np.float32)))

    def sample_zipf(n_values: int, shape: tuple[int, int], power: float = 1, offset: int = 10) -> np.ndarray:
        weights = np.arange(offset, n_values + offset) ** -float(power)
        return rng.choice(n_values, shape, p=weights / weights.sum())

    # Of 80 words, 30% are from the group's topic, 20% from another topic, and the rest are background.
    shape = (NODES, 80)
    topics = sample_zipf(20_000, (n_groups, 300), power=0.5)
    uniform = rng.random(shape)
    topic = np.where(uniform < 0.3, group[:, None], rng.integers(n_groups, size=(NODES, 1)))
    words = np.where(uniform < 0.5, topics[topic, sample_zipf(300, shape, offset=3)], sample_zipf(20_000, shape))
    bag_of_words = csr_array((np.ones(words.size, bool), (np.repeat(np.arange(NODES), 80), words.ravel()))).astype(
        np.float32
    )
    yield "80 of 20,000 words", replace(graph, attributes=None, features=bag_of_words)

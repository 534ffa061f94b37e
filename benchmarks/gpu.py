"""device="cuda" against device="cpu": quality on real graphs, and time after loading on generated ones."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import lacunet
from benchmarks.graphs import compute_centered_auc, generate_pairs, read_dataset
from benchmarks.measure import print_table, time_call
from lacunet.gpu.devices import DEVICES, check_device
from lacunet.model_selection.splitters import hold_out_edges

_HELD_OUT_EDGE_COUNT = 50_000


def run_suite(data_directory: Path, work_directory: Path) -> None:
    try:
        check_device("cuda")
    except lacunet.InputError as error:
        print(f"\nSkipping the gpu suite: {error}")
        return
    compare_quality(data_directory)
    compare_speed(1_000_000, ["blend", "deepwalk", "node2vec"])
    compare_speed(10_000_000, ["blend"])


def compare_quality(data_directory: Path) -> None:
    rows = []
    for name in ("cora", "mit", "pubmed"):
        train, *pairs = hold_out_edges(read_dataset(data_directory / name), 0.1, 0, _HELD_OUT_EDGE_COUNT)
        for method in ("blend", "deepwalk", "node2vec", "abrw"):
            embeddings = (lacunet.embed(train, method, device=device, quiet=True) for device in DEVICES)
            rows.append((name, method, *(compute_centered_auc(item.vectors, *pairs) for item in embeddings)))
    print_table("Link AUC by device", ("graph", "method", *DEVICES), rows)


def generate_holdout(node_count: int) -> tuple[lacunet.Graph, np.ndarray, np.ndarray]:
    """Return a graph with ten edges per node, further edges, and random pairs."""
    pairs = generate_pairs(node_count, 10 * node_count + _HELD_OUT_EDGE_COUNT).astype(np.int32)
    positives, edges = np.split(pairs, [_HELD_OUT_EDGE_COUNT])
    matrix = csr_array((np.ones(len(edges)), tuple(edges.T)), (node_count, node_count))
    graph = lacunet.Graph(np.arange(node_count).astype(object), matrix + matrix.T)
    return graph, positives, np.random.default_rng(0).integers(node_count, size=positives.shape)


def compare_speed(node_count: int, methods: list[str]) -> None:
    graph, *pairs = generate_holdout(node_count)

    def measure_method(method: str, device: str) -> tuple[float, float]:
        repeats = 2 if device == "cuda" else 1  # the first run compiles
        seconds, embedding = time_call(lambda: lacunet.embed(graph, method, device=device, quiet=True), repeats)
        return seconds, compute_centered_auc(embedding.vectors, *pairs)

    rows = [(method, device, *measure_method(method, device)) for method in methods for device in DEVICES]
    print_table(f"{node_count:,} nodes", ("method", "device", "seconds", "link AUC"), rows)

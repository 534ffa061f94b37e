"""The quality of `links` against resource allocation, and its time."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array, triu

import lacunet
from benchmarks.graphs import generate_edge_file, generate_node_file, get_attribute_flags, read_dataset
from benchmarks.measure import LACUNET_COMMAND, measure_process, print_table
from lacunet.core.edges import are_linked, find_entries
from lacunet.core.graph import Graph
from lacunet.model_selection.metrics import compute_auc, compute_hits_at_k, compute_mrr
from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.splitters import hold_out_edges

SEEDS = (0, 1, 2)
MILLION = 1_000_000
_NEGATIVES_PER_EVENT = 100


def run_quality_suite(data_directory: Path, work_directory: Path) -> None:
    score_link_prediction(data_directory)
    score_fixed_splits(data_directory)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    run_quality_suite(data_directory, work_directory)
    measure_commands(data_directory, work_directory)


def score_link_prediction(data_directory: Path) -> None:
    names = ("cora", "citeseer", "pubmed", "mit", "flickr")
    graphs = {name: read_dataset(data_directory / name) for name in names}
    tables = {
        score_ranking: (names, "random pairs", "allocation", "degree-matched", "allocation"),
        score_top_predictions: (
            ("cora", "mit"),
            "held out",
            "hits",
            "expected hits",
            "allocation",
            "of top 100",
            "allocation",
        ),
        score_false_edge_detection: (("cora", "citeseer"), "AUC", "allocation"),
    }
    for scorer, (dataset_names, *header) in tables.items():
        means = {name: np.mean([scorer(graphs[name], seed) for seed in SEEDS], axis=0) for name in dataset_names}
        rows = [
            (name, *(f"{value:.4f}" if value < 1 else f"{value:.0f}" for value in metrics))
            for name, metrics in means.items()
        ]
        print_table(scorer.__doc__, ("data", *header), rows)


def score_ranking(graph: Graph, seed: int) -> list[float]:
    """AUC of 15% held-out edges against random pairs, and against degree-matched pairs."""
    train, positives, negatives = hold_out_edges(graph, 0.15, seed)
    matched = np.random.default_rng(seed).permuted(positives, axis=0)
    matched = matched[(matched[:, 0] != matched[:, 1]) & ~are_linked(graph, matched)]
    pairs = np.concatenate([positives, negatives, matched])
    split_indices = np.cumsum([len(positives), len(negatives)])
    query = pl.DataFrame({"source": graph.ids[pairs[:, 0]].tolist(), "target": graph.ids[pairs[:, 1]].tolist()})
    scores = (
        lacunet.links(train, query, seed=seed)["score"].to_numpy(),
        _compute_resource_allocation(train)[tuple(pairs.T)],
    )
    parts = [np.split(values, split_indices) for values in scores]
    return [compute_auc(part[0], part[negative_index]) for negative_index in (1, 2) for part in parts]


def score_top_predictions(graph: Graph, seed: int) -> list[float]:
    """With 10% of the edges held out, the hits among as many predictions, and the sum of their scores."""
    train, positives, _ = hold_out_edges(graph, 0.1, seed)
    result = lacunet.links(train, top=len(positives), seed=seed)
    allocation = _compute_resource_allocation(train)
    candidates = triu(allocation - allocation.multiply(train.adjacency), 1)
    baseline_pairs = np.column_stack(candidates.coords)[np.argsort(-candidates.data, kind="stable")[: len(positives)]]
    hits = are_linked(graph, _find_pair_rows(graph, result))
    baseline_hits = are_linked(graph, baseline_pairs)
    return [
        len(positives),
        hits.sum(),
        result["score"].sum(),
        baseline_hits.sum(),
        hits[:100].sum(),
        baseline_hits[:100].sum(),
    ]


def score_false_edge_detection(graph: Graph, seed: int) -> list[float]:
    """With as many false edges added, and a probability of 0.5 on every edge, the AUC of true edges against false."""
    edges = np.concatenate([graph.edges(), sample_negative_pairs(graph, graph.n_edges, np.random.default_rng(seed))])
    symmetric_edges = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32)
    adjacency = csr_array((np.ones(len(symmetric_edges)), tuple(symmetric_edges.T)), graph.adjacency.shape)
    noisy = Graph(graph.ids, adjacency, adjacency / 2, attributes=graph.attributes, features=graph.features)
    result = lacunet.links(noisy, doubtful=len(edges), seed=seed)
    pairs = _find_pair_rows(graph, result)
    is_true_edge = are_linked(graph, pairs)
    return [
        compute_auc(scores[is_true_edge], scores[~is_true_edge])
        for scores in (result["score"].to_numpy(), _compute_resource_allocation(noisy)[tuple(pairs.T)])
    ]


def score_fixed_splits(data_directory: Path) -> None:
    """The rank of each test edge among its own negative samples."""
    splits = {"Citeseer, HeaRT": read_heart_split(data_directory), "UCI, next links": read_uci_split(data_directory)}
    rows = []
    for name, (train, pairs) in splits.items():
        distinct, inverse = np.unique(pairs.reshape(-1, 2), axis=0, return_inverse=True)
        runs = [lacunet.LinkPredictor(seed=seed).fit_lazily(train).score_pairs(train, distinct) for seed in SEEDS]
        undirected = train.adjacency + train.adjacency.T > 0
        allocation = _compute_resource_allocation(Graph(train.ids, undirected.astype(np.float32)))
        metrics = [
            _compute_rank_metrics(scores[inverse].reshape(pairs.shape[:2]))
            for scores in (*runs, allocation[tuple(distinct.T)])
        ]
        rows.append((name, *(f"{value:.3f}" for value in (*np.mean(metrics[:-1], axis=0), *metrics[-1]))))
    print_table(score_fixed_splits.__doc__, ("data", "MRR", "Hits@10", "allocation's MRR", "its Hits@10"), rows)


def read_heart_split(data_directory: Path) -> tuple[Graph, np.ndarray]:
    """Return the training graph, and for each test edge that pair and then its 500 hard negatives."""
    directory = data_directory / "heart_citeseer"
    citeseer = data_directory / "citeseer"
    train = lacunet.read_graph(
        directory / "edges.tsv.gz", nodes=citeseer / "nodes.csv", features=citeseer / "features.npz"
    )
    with np.load(directory / "split.npz") as split:
        positives = split["test_pos"]
        with_targets = np.stack(np.broadcast_arrays(positives[:, :1], split["test_hard_targets"]), axis=2)
        with_sources = np.stack(np.broadcast_arrays(split["test_hard_sources"], positives[:, 1:]), axis=2)
    id_pairs = np.concatenate([positives[:, None], with_targets, with_sources], axis=1)
    ids, inverse = np.unique(id_pairs, return_inverse=True)
    return train, train.rows(ids.astype(str).tolist())[inverse]


def read_uci_split(data_directory: Path) -> tuple[Graph, np.ndarray]:
    """Return the earlier events' graph, and for each later new edge that pair and then random other targets."""
    events = pl.read_csv(data_directory / "uci" / "edges.tsv.gz", separator="\t")
    events = events.cast({"source": pl.String, "target": pl.String})
    train = lacunet.read_graph(events.filter(pl.col("split") != "test").drop("split"), time="time", directed=True)
    known = events.filter(pl.all_horizontal(pl.col("source", "target").is_in(train.ids.tolist())))
    edges = np.unique(_find_pair_rows(train, known), axis=0)
    rng = np.random.default_rng(0)
    queries = []
    for source, target in edges[find_entries(train, edges) < 0]:
        unlinked = np.setdiff1d(np.arange(len(train)), [source, *edges[edges[:, 0] == source, 1]])
        targets = [target, *rng.choice(unlinked, _NEGATIVES_PER_EVENT, replace=False)]
        queries.append(np.column_stack(np.broadcast_arrays(source, targets)))
    return train, np.array(queries)


def measure_commands(data_directory: Path, work_directory: Path) -> None:
    cora = data_directory / "cora"
    mit = data_directory / "mit"
    graphs = {
        "Cora": (cora / "edges.tsv.gz", *get_attribute_flags(cora)),
        "MIT": (mit / "edges.tsv.gz", "--nodes", mit / "nodes.csv"),
        "a million nodes": (
            generate_edge_file(work_directory, MILLION, 10 * MILLION),
            "--nodes",
            generate_node_file(work_directory, MILLION),
        ),
    }
    output = work_directory / "links.tsv"
    rows = []
    for name, files in graphs.items():
        run = measure_process(*LACUNET_COMMAND, "links", *files, "-o", output, repeats=2 if name == "Cora" else 1)
        rows.append((name, run.seconds, run.gigabytes))
    print_table("links --top 100", ("graph", "s", "peak GB"), rows)


def _compute_rank_metrics(scores: np.ndarray) -> np.ndarray:
    """Return the MRR and Hits@10 of each row's first score among its others."""
    return np.mean([(compute_mrr(row[:1], row[1:]), compute_hits_at_k(row[:1], row[1:], 10)) for row in scores], axis=0)


def _compute_resource_allocation(graph: Graph) -> csr_array:
    allocation = graph.adjacency @ diags_array(1 / graph.degrees.clip(1)) @ graph.adjacency
    allocation.sort_indices()
    return allocation


def _find_pair_rows(graph: Graph, result: pl.DataFrame) -> np.ndarray:
    return np.column_stack([graph.rows(result["source"]), graph.rows(result["target"])])

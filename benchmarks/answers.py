"""The quality of `classify`, `cluster` and `impute`, and the time that each task command takes."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import lacunet
from benchmarks.graphs import assign_communities, generate_edge_file, generate_node_file, read_dataset
from benchmarks.measure import LACUNET_COMMAND, measure_process, print_table
from lacunet.core.rows import normalize_rows
from lacunet.model_selection.metrics import compute_f1_scores, compute_pair_f1
from lacunet.model_selection.perturbation import mask_attribute_values
from lacunet.model_selection.splitters import split_rows
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix

SEEDS = (0, 1, 2)
YEAST_NETWORKS = ("krogan_core", "krogan_extended", "collins", "gavin")
MILLION = 1_000_000


def run_quality_suite(data_directory: Path, work_directory: Path) -> None:
    score_classification(data_directory)
    score_clustering(data_directory)
    score_imputation(data_directory)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    run_quality_suite(data_directory, work_directory)
    print_table(
        "Commands on Cora",
        ("command", "s", "peak GB"),
        measure_commands(build_cora_commands(data_directory, work_directory), 2),
    )
    print_table(
        "Commands on a million nodes",
        ("command", "s", "peak GB"),
        measure_commands(build_million_node_commands(work_directory), 1),
    )


def score_classification(data_directory: Path) -> None:
    """Train on half of the labels, and score the predictions for the other half."""
    rows = []
    for name in ("cora", "mit", "blogcatalog"):
        graph = read_dataset(data_directory / name)
        embedding = lacunet.embed(graph)
        rows.append((name, *np.mean([_score_classifiers(graph, embedding, seed) for seed in SEEDS], axis=0)))
    header = ("data", "micro-F1", "estimated", "majority", "logistic regression", "mean confidence", "precision")
    print_table("classify", header, rows)


def _score_classifiers(graph: lacunet.Graph, embedding: lacunet.Embedding, seed: int) -> list[float]:
    names, y_true = build_indicator_matrix(graph.labels)
    y_true = y_true.toarray() > 0
    train, test = split_rows(np.flatnonzero(y_true.any(axis=1)), 0.5, seed)
    result = lacunet.classify(embedding, {graph.ids[row]: graph.labels[int(row)].to_list() for row in train}, seed=seed)
    predictions = result.filter(pl.col("id").is_in(graph.ids[test].tolist())).drop_nulls("label")
    predicted_indices = graph.rows(predictions["id"]), names.search_sorted(predictions["label"]).to_numpy()
    lacunet_pred = np.zeros_like(y_true)
    lacunet_pred[predicted_indices] = True
    unit_vectors = normalize_rows(embedding.vectors)
    regression = LogisticRegression(alpha=0.1, max_iter=300)
    if y_true.sum(axis=1).max() > 1:
        baseline_pred = (
            OneVsRestClassifier(regression).fit(unit_vectors[train], y_true[train]).predict(unit_vectors[test]) > 0
        )
    else:
        baseline_pred = np.eye(len(names), dtype=bool)[
            regression.fit(unit_vectors[train], y_true[train].argmax(1)).predict(unit_vectors[test])
        ]
    f1, baseline_f1 = (compute_f1_scores(y_true[test], y_pred)[0] for y_pred in (lacunet_pred[test], baseline_pred))
    return [
        f1,
        *result.scores["micro_f1"],
        baseline_f1,
        predictions["confidence"].mean(),
        y_true[predicted_indices].mean(),
    ]


def score_clustering(data_directory: Path) -> None:
    """Compare the cluster count that `cluster` selects with the best cut of SciPy's dendrogram."""
    complexes = [line.split() for line in (data_directory / "complexes" / "cyc2008.txt").read_text().splitlines()]
    rows = []
    for name in YEAST_NETWORKS:
        graph = read_dataset(data_directory / name)
        members = [(row, index) for index, ids in enumerate(complexes) for row in graph.find(ids) if row >= 0]
        y_true = csr_array((np.ones(len(members)), np.transpose(members)), (len(graph), len(complexes)))
        results = []
        for seed in SEEDS:
            embedding = lacunet.embed(graph, seed=seed)
            assignments = lacunet.cluster(embedding, seed=seed)["cluster"].to_numpy()
            dendrogram = linkage(embedding.vectors, "average", "cosine")
            counts = np.linspace(0.02, 0.6, 59) * len(graph)
            best = max(
                (compute_pair_f1(fcluster(dendrogram, int(count), "maxclust"), y_true), count) for count in counts
            )
            results.append((compute_pair_f1(assignments, y_true), assignments.max(), *best))
        f1, count, best_f1, best_count = np.mean(results, axis=0)
        rows.append(
            (name, f1, round(count), best_f1, round(best_count), max(result[2] - result[0] for result in results))
        )
    print_table("cluster", ("data", "pair F1", "clusters", "best cut", "its clusters", "largest gap"), rows)


def score_imputation(data_directory: Path) -> None:
    """Hold out 20% of MIT's observed values, and predict them by `impute` and by the neighbors' majority."""
    graph = read_dataset(data_directory / "mit")
    results = []
    for seed in SEEDS:
        masked = mask_attribute_values(graph, 0.8, seed)
        imputed = lacunet.impute(masked, seed=seed)
        for column in graph.attributes:
            held_out_rows = (column.is_not_null() & masked.attributes[column.name].is_null()).arg_true().to_numpy()
            values, indicators = build_indicator_matrix(masked.attributes[column.name])
            counts = indicators.sum(axis=0)
            neighbor_majority = values.gather(
                ((graph.adjacency[held_out_rows] @ indicators).toarray() + counts / (counts.sum() + 1)).argmax(1)
            )
            predictions = imputed[column.name].gather(held_out_rows), neighbor_majority, values[int(counts.argmax())]
            confidence = imputed[f"{column.name}_confidence"].gather(held_out_rows).mean()
            accuracies = [(column.gather(held_out_rows) == prediction).mean() for prediction in predictions]
            results.append((column.name, confidence, *accuracies))
    table = pl.DataFrame(results, ["column", "mean confidence", "impute", "neighbor majority", "mode"], orient="row")
    means = table.group_by("column", maintain_order=True).mean().rows()
    print_table("impute on MIT, accuracy", table.columns, [*means, ("mean", *table.mean().row(0)[1:])])


def build_cora_commands(data_directory: Path, work_directory: Path) -> dict[str, tuple[object, ...]]:
    """Cora has no node table, so `impute` predicts its classes, of which half are observed."""
    directory = data_directory / "cora"
    labels = work_directory / "cora-labels.tsv"
    table = work_directory / "cora-nodes.csv"
    nodes = pl.read_csv(directory / "nodes.csv")
    observed_labels = pl.read_csv(directory / "labels.tsv", separator="\t")[::2]
    observed_labels.write_csv(labels, separator="\t")
    nodes.join(
        observed_labels,
        left_on=nodes.columns[0],
        right_on=observed_labels.columns[0],
        how="left",
        maintain_order="left",
    ).write_csv(table)
    graph = (directory / "edges.tsv.gz", "--features", directory / "features.npz", "--nodes")
    return _build_commands(
        (*graph, directory / "nodes.csv"), (*graph, table), labels, "0", work_directory / "cora-vectors.npz"
    )


def build_million_node_commands(work_directory: Path) -> dict[str, tuple[object, ...]]:
    """Ten million edges and 20 columns with 20% missing. Half of the nodes have one of 20 labels."""
    graph = (
        generate_edge_file(work_directory, MILLION, 10 * MILLION),
        "--nodes",
        generate_node_file(work_directory, MILLION),
    )
    labels = work_directory / "million-labels.tsv"
    observed_labels = pl.DataFrame(
        {"id": np.char.add("n", np.arange(MILLION).astype(str)), "label": assign_communities(MILLION) % 20}
    )
    observed_labels[::2].write_csv(labels, separator="\t")
    return _build_commands(graph, graph, labels, "n0", work_directory / "million-vectors.npz")


def _build_commands(
    graph: tuple, incomplete_graph: tuple, labels: Path, node: str, vectors: Path
) -> dict[str, tuple[object, ...]]:
    output = ("-o", vectors.with_name("answer.parquet"))
    return {
        "embed": ("embed", *graph, "-o", vectors),
        "neighbors, one node": ("neighbors", vectors, node),
        "neighbors --all": ("neighbors", vectors, "--all", *output),
        "classify": ("classify", vectors, "--labels", labels, *output),
        "cluster": ("cluster", vectors, *output),
        "cluster --method kmeans -k 100": ("cluster", vectors, "--method", "kmeans", "-k", 100, *output),
        "impute": ("impute", *incomplete_graph, *output),
        "report": ("report", *graph, "--labels", labels, "-o", vectors.with_name("report.html")),
    }


def measure_commands(commands: dict[str, tuple[object, ...]], repeats: int) -> list[tuple[object, ...]]:
    """Return each command's seconds and peak gigabytes, from the start of its process to the end."""
    return [
        (name, *measure_process(*LACUNET_COMMAND, *arguments, repeats=repeats)[:2])
        for name, arguments in commands.items()
    ]

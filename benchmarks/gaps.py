"""Blend on incomplete data: inductive against transductive vectors, and missing against imputed values."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import lacunet
from benchmarks.graphs import read_dataset
from benchmarks.measure import print_table
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines
from lacunet.model_selection.perturbation import mask_attribute_values, subsample_edges
from lacunet.model_selection.splitters import hold_out_edges, split_rows

SEEDS = range(5)


def run_suite(data_directory: Path, work_directory: Path) -> None:
    rows = []
    for name in ("cora", "pubmed", "mit"):
        graph = read_dataset(data_directory / name)
        rows.append((name, *np.mean([_compare_inductive_inference(graph, seed) for seed in SEEDS], axis=0)))
    print_table("Micro-F1 on a tenth of the nodes", ("graph", "inductive", "transductive"), rows)
    mit = read_dataset(data_directory / "mit")
    rows = []
    for edge_fraction in (1.0, 0.1):
        scores = np.mean([_compare_imputations(mit, edge_fraction, seed) for seed in SEEDS], axis=0)
        rows.append((f"{edge_fraction:.0%}", *(f"{link_auc:.4f} / {f1:.4f}" for link_auc, f1 in scores)))
    print_table("MIT with half of its values: AUC / micro-F1", ("links", "left missing", "zeros", "means"), rows)


def _compare_inductive_inference(graph: lacunet.Graph, seed: int) -> list[float]:
    old_rows, new_rows = map(np.sort, split_rows(np.arange(len(graph)), 0.9, seed))
    subgraph = lacunet.Graph(
        graph.ids[old_rows],
        graph.adjacency[old_rows][:, old_rows],
        attributes=None if graph.attributes is None else graph.attributes[old_rows],
        features=None if graph.features is None else graph.features[old_rows],
    )
    embeddings = lacunet.Blend(seed=seed).fit(subgraph).transform(graph), lacunet.embed(graph, seed=seed)
    return [
        _score_micro_f1(graph, embedding.vectors, split_rows(old_rows, 0.5, seed)[0], new_rows)
        for embedding in embeddings
    ]


def _compare_imputations(graph: lacunet.Graph, edge_fraction: float, seed: int) -> list[tuple[float, float]]:
    train, positives, negatives = hold_out_edges(graph, 0.1, seed)
    train = mask_attribute_values(subsample_edges(train, edge_fraction, seed), 0.5, seed)
    incomplete = train.attributes
    scores = []
    for table in (incomplete, incomplete.fill_null(0), incomplete.cast(pl.Float64).fill_null(strategy="mean")):
        vectors = lacunet.embed(replace(train, attributes=table), seed=seed).vectors
        link_auc = compute_auc(compute_pair_cosines(vectors, positives), compute_pair_cosines(vectors, negatives))
        scores.append((link_auc, _score_micro_f1(graph, vectors, *split_rows(np.arange(len(graph)), 0.5, seed))))
    return scores


def _score_micro_f1(graph: lacunet.Graph, vectors: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    labels = graph.labels.list.first().fill_null("").to_numpy()
    train, test = (rows[labels[rows] != ""] for rows in (train, test))
    return (
        LogisticRegression(alpha=0.1, max_iter=300)
        .fit(vectors[train], labels[train])
        .score(vectors[test], labels[test])
    )

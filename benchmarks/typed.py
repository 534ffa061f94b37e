"""Blend on typed graphs, with the learned relation weights and with the relations merged."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

import lacunet
from benchmarks.measure import print_table

MIN_PROCESS_SIZE = 20


def run_suite(data_directory: Path, work_directory: Path) -> None:
    rows = []
    for name in ("heco_dblp", "heco_acm", "heco_aminer", "bionic_yeast"):
        directory = data_directory / name
        has_classes = name.startswith("heco")
        features = directory / "features.npz"
        graph = lacunet.read_graph(
            directory / "edges.tsv.gz",
            nodes=directory / "nodes.csv",
            features=features if features.exists() else None,
            node_type="type" if has_classes else None,
            edge_type="type",
        )
        merged = replace(graph, node_types=None, endpoint_types=None, records=None)
        score_embedding = score_classes if has_classes else score_processes
        rows.append((name, *(score_embedding(lacunet.embed(version), directory) for version in (merged, graph))))
    print_table("Macro-F1, or average precision for yeast", ("data", "merged", "typed"), rows)


def score_classes(embedding: lacunet.Embedding, directory: Path) -> float:
    nodes = pl.read_csv(directory / "nodes.csv", infer_schema=False)
    labels = pl.read_csv(directory / "labels.tsv", separator="\t", infer_schema=False)
    classes = nodes.join(labels, on="node", how="left", maintain_order="left")["label"].to_numpy()
    vectors = embedding.vectors[embedding.rows(nodes["node"].to_list())]
    with np.load(directory / "split.npz") as split:
        train = split["train_20"]
        test = split["test_20"]
    predictions = LogisticRegression(max_iter=300).fit(vectors[train], classes[train]).predict(vectors[test])
    return float(f1_score(classes[test], predictions, average="macro"))


def score_processes(embedding: lacunet.Embedding, directory: Path) -> float:
    """Return the mean, over biological processes, of the cosine's average precision for pairs within the process."""
    annotations = pl.read_csv(directory / "modules_bioprocess.tsv.gz", separator="\t", infer_schema=False)
    rows = embedding.find(annotations["node"].to_list())
    annotations = annotations.with_columns(row=rows).filter(rows >= 0)
    annotated = np.unique(annotations["row"])
    precisions = []
    for _, process in annotations.group_by("label", maintain_order=True):
        members = np.unique(process["row"])
        if len(members) >= MIN_PROCESS_SIZE:
            vectors = embedding.vectors[members]
            positives = (vectors @ vectors.T)[np.triu_indices(len(members), 1)]
            scores = np.append(positives, vectors @ embedding.vectors[np.setdiff1d(annotated, members)].T)
            precisions.append(average_precision_score(np.arange(len(scores)) < len(positives), scores))
    return float(np.mean(precisions))

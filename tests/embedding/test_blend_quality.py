"""Blend's quality on public data. The splits and the scores are independent of Lacunet's own."""

import numpy as np
import polars as pl
import pytest
from public_data import DATA_DIRECTORY, needs_data
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import MultiLabelBinarizer

import lacunet

pytestmark = needs_data
CORA = DATA_DIRECTORY / "cora"


def sample_unlinked_pairs(edges, node_count):
    linked = {frozenset(edge) for edge in edges.tolist()}
    pairs = np.random.default_rng(0).integers(node_count, size=(5000, 2)).tolist()
    return np.array([pair for pair in pairs if pair[0] != pair[1] and frozenset(pair) not in linked])


@pytest.mark.parametrize(("train_fraction", "min_auc", "min_accuracy"), [(0.9, 0.945, 0.85), (0.1, 0.875, 0.76)])
def test_cora_link_auc_and_label_accuracy(train_fraction, min_auc, min_accuracy):
    edges = np.unique(np.sort(pl.read_csv(CORA / "edges.tsv.gz", separator="\t").to_numpy()[:, :2]), axis=0)
    labels = pl.read_csv(CORA / "labels.tsv", separator="\t").sort("node")
    train_edges, positives = train_test_split(edges, train_size=train_fraction, random_state=0)
    edge_table = pl.DataFrame(train_edges, ["source", "target"], orient="row")
    graph = lacunet.read_graph(edge_table, nodes=CORA / "nodes.csv", features=CORA / "features.npz")
    embedding = lacunet.embed(graph)
    vectors = embedding.vectors[embedding.rows(labels["node"].to_list())]

    pairs = np.concatenate([positives, sample_unlinked_pairs(edges, len(vectors))])
    cosines = np.vecdot(vectors[pairs[:, 0]], vectors[pairs[:, 1]])
    assert roc_auc_score(np.arange(len(pairs)) < len(positives), cosines) > min_auc
    classifier = LogisticRegression(alpha=0.1, max_iter=500)
    assert cross_val_score(classifier, vectors, labels["label"].to_numpy(), cv=2).mean() > min_accuracy


def test_krogan_cosines_rank_pairs_in_one_complex():
    embedding = lacunet.embed(lacunet.read_graph(DATA_DIRECTORY / "krogan_core" / "edges.tsv.gz"))
    proteins = set(embedding.ids)
    lines = (DATA_DIRECTORY / "complexes" / "cyc2008.txt").read_text().splitlines()
    binarizer = MultiLabelBinarizer()
    membership = binarizer.fit_transform([proteins.intersection(line.split()) for line in lines]).astype(np.float32)
    vectors = embedding.vectors[embedding.rows(binarizer.classes_.tolist())]
    pairs = np.triu_indices(len(vectors), 1)
    y_true = (membership.T @ membership)[pairs] > 0
    assert average_precision_score(y_true, (vectors @ vectors.T)[pairs]) > 0.6

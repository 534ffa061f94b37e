"""The baselines against the scores in OpenANE's README, under its protocol."""

from functools import cache

import numpy as np
import pytest
from public_data import DATA_DIRECTORY, needs_data
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import lacunet
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines
from lacunet.model_selection.splitters import hold_out_edges, split_rows

CORA = DATA_DIRECTORY / "cora"
PUBLISHED = {
    "tadw": (0.888, 0.844),
    "sage-mean": (0.895, 0.790),
    "sage-gcn": (0.893, 0.796),
    "aane": (0.808, 0.730),
    "attrpure": (0.799, 0.737),
    "node2vec": (0.794, 0.794),
    "line": (0.693, 0.613),
}


@cache
def load_cora():
    files = {"nodes": "nodes.csv", "features": "features.npz", "labels": "labels.tsv"}
    return lacunet.read_graph(CORA / "edges.tsv.gz", **{option: CORA / name for option, name in files.items()})


@needs_data
@pytest.mark.parametrize("name", PUBLISHED)
def test_baseline_is_within_two_points_of_published_scores(name):
    labels = load_cora().labels.list.first().to_numpy()
    scores = []
    for seed in range(3):
        train, *pairs = hold_out_edges(load_cora(), 0.1, seed)
        vectors = lacunet.embed(train, name, seed=seed).vectors
        train_rows, test_rows = split_rows(np.arange(len(labels)), 0.7, seed)
        model = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(vectors[train_rows], labels[train_rows])
        accuracy = model.score(vectors[test_rows], labels[test_rows])
        scores.append((compute_auc(*(compute_pair_cosines(vectors, part) for part in pairs)), accuracy))
    assert (np.mean(scores, axis=0) >= np.array(PUBLISHED[name]) - 0.02).all()

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from lacunet.model_selection import metrics


@pytest.mark.parametrize("shift", [-2, 0, 2])
def test_ranking_metrics_match_scikit_learn_with_ties(shift):
    rng = np.random.default_rng(0)
    positives = rng.integers(6, size=50) + shift
    negatives = rng.integers(6, size=70)
    y_true = np.arange(120) < 50
    scores = np.r_[positives, negatives]
    assert metrics.compute_auc(positives, negatives) == pytest.approx(roc_auc_score(y_true, scores))
    assert metrics.compute_average_precision(positives, negatives) == pytest.approx(
        average_precision_score(y_true, scores)
    )


def test_f1_matches_scikit_learn():
    y_true, y_pred = np.random.default_rng(0).random((2, 60, 5)) < 0.3
    expected = [f1_score(y_true, y_pred, average=average) for average in ("micro", "macro")]
    assert metrics.compute_f1_scores(y_true, y_pred) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_pair_f1_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    groups = rng.random((50, 6)) < 0.2
    clusters = rng.integers(-1, 5, size=50)
    pairs = list(combinations(np.flatnonzero(groups.any(axis=1)), 2))
    y_true = [(groups[u] & groups[v]).any() for u, v in pairs]
    y_pred = [clusters[u] == clusters[v] >= 0 for u, v in pairs]
    assert metrics.compute_pair_f1(clusters, csr_array(groups)) == pytest.approx(f1_score(y_true, y_pred))


def test_search_precision_counts_padding_as_miss():
    groups = csr_array(np.array([[1, 0], [1, 1], [0, 1], [1, 0]], bool))
    assert metrics.compute_search_precision(np.array([0, 2]), np.array([[1, -1], [1, 3]]), groups) == 0.5


def test_zero_vector_has_cosine_zero():
    vectors = np.array([[3, 4], [0, 0], [-6, -8], [1, 0]], np.float32)
    assert metrics.compute_pair_cosines(vectors, np.array([[0, 1], [0, 2], [0, 3]])) == pytest.approx([0, -1, 0.6])

"""The methods without vectors, users' scorers, and the ranking metrics."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score
from sklearn.semi_supervised import LabelSpreading

import lacunet
from lacunet.core.edges import remove_edges
from lacunet.evaluation.baselines.label_propagation import LabelPropagation
from lacunet.evaluation.baselines.link_heuristics import AdamicAdar, Popularity, ResourceAllocation
from lacunet.model_selection import metrics

EDGES, GROUP = make_planted_partition(degree=10)
GRAPH = build_graph(240, EDGES)
LABELS = {node: f"class {group}" for node, group in enumerate(GROUP)}


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("seed", range(3))
def test_ranking_metrics_are_means_over_all_orders_of_ties(seed, k):
    scores = np.random.default_rng(seed).integers(3, size=6).astype(float)
    rows = []
    for order in permutations(range(6)):
        ranks = np.flatnonzero(np.array(sorted(order, key=lambda index: -scores[index])) < 2) + 1
        filtered_ranks = ranks - [0, 1]
        rows.append([np.mean(1 / filtered_ranks), np.mean(filtered_ranks <= k), np.mean(ranks <= k)])
    positives, negatives = np.split(scores, [2])
    actual = [
        metrics.compute_mrr(positives, negatives),
        metrics.compute_hits_at_k(positives, negatives, k),
        metrics.compute_recall_at_k(positives, negatives, k),
    ]
    assert actual == pytest.approx(np.mean(rows, axis=0))
    expected_ndcg = ndcg_score([[1, 1, 0, 0, 0, 0]], [scores], k=k)
    assert metrics.compute_ndcg_at_k(positives, negatives, k) == pytest.approx(expected_ndcg)


@pytest.mark.parametrize(
    ("baseline", "reference"),
    [
        (Popularity(smoothing=0), nx.preferential_attachment),
        (AdamicAdar(), nx.adamic_adar_index),
        (ResourceAllocation(), nx.resource_allocation_index),
    ],
)
def test_link_heuristics_match_networkx(baseline, reference):
    pairs = np.column_stack(np.triu_indices(40, 1))
    expected = [score for _, _, score in reference(nx.from_scipy_sparse_array(GRAPH.adjacency), pairs.tolist())]
    np.testing.assert_allclose(baseline.score_pairs(GRAPH, pairs, 0), expected, rtol=1e-5)


def test_label_propagation_matches_scikit_learn():
    reference = LabelSpreading(kernel=lambda *_: GRAPH.adjacency.toarray(), alpha=0.8, tol=1e-9, max_iter=500)
    reference.fit(np.zeros((240, 1)), np.where(np.arange(240) < 40, GROUP, -1))
    y_train = csr_array(np.eye(4, dtype=np.float32)[GROUP[:40]])
    scores = LabelPropagation().predict_class_scores(GRAPH, np.arange(40), y_train, np.arange(40, 240), seed=0)
    np.testing.assert_allclose(scores / scores.sum(axis=1)[:, None], reference.label_distributions_[40:], atol=2e-3)


def test_links_is_scored_as_the_public_function_scores():
    scorer = lacunet.PairScorer(lambda train, pairs, seed: lacunet.links(train, pairs.tolist(), seed=seed)["score"])
    built_in, public = lacunet.evaluate(GRAPH, ["links", scorer], scores="link_auc", seeds=1).scores["value"]
    assert built_in == pytest.approx(public, abs=1e-3)
    assert built_in > 0.65


def test_recall_of_links_is_that_of_its_proposals():
    held_out = [(0, int(target)) for target in GRAPH.adjacency[[0]].indices[:4]] + [(1, 5), (1, 9)]
    proposals = lacunet.links(remove_edges(GRAPH, np.array(held_out)), nodes=[0, 1], top=30).select("source", "target")
    is_found = np.array([pair in proposals.rows() for pair in held_out])
    table = lacunet.evaluate(GRAPH, "links", hidden_links=held_out, scores="recall_at_k", k=30, seeds=1)
    assert is_found.any()
    assert table.scores["value"][0] == pytest.approx((is_found[:4].mean() + is_found[4:].mean()) / 2)


@pytest.mark.parametrize("scale", [1, -1])
def test_the_order_of_the_pairs_reveals_nothing(scale):
    scorer = lacunet.PairScorer(lambda _, pairs, seed: scale * np.arange(len(pairs)))
    assert lacunet.evaluate(GRAPH, scorer, scores="link_auc", hide=0.5)["mean"][0] == pytest.approx(0.5, abs=0.04)


def test_a_node_scorer_gets_the_fixed_split_and_only_its_training_labels(tmp_path):
    @lacunet.NodeScorer
    def predict_first_class(graph, train, y_train, test, seed):
        assert graph.labels is None
        assert train.tolist() == list(range(20))
        assert y_train.tolist() == (GROUP[:20, None] == np.arange(4)).tolist()
        return np.eye(4)[[0] * len(test)]

    (tmp_path / "train.txt").write_text("".join(f"{node}\n" for node in range(20)))
    options = {"labels": LABELS, "scores": "micro_f1", "seeds": 1, "train_nodes": tmp_path / "train.txt"}
    table = lacunet.evaluate(GRAPH, predict_first_class, test_nodes=[100, 104, 108, 101], **options)
    assert table.select("method", "train_share", "mean").rows() == [("predict_first_class", 0.0833, 0.75)]
    assert lacunet.evaluate(GRAPH, predict_first_class, **options)["mean"][0] == 0.25
    with pytest.raises(lacunet.InputError, match="must be disjoint, but both have 3"):
        lacunet.evaluate(GRAPH, predict_first_class, test_nodes=[3, 100], **options)
    with pytest.raises(lacunet.InputError, match="train_share"):
        lacunet.evaluate(GRAPH, predict_first_class, train_share=0.1, **options)


def test_predict_is_scored_as_the_public_function_predicts():
    predictions = lacunet.predict(GRAPH, {node: LABELS[node] for node in range(60)}).sort("id")["prediction"]
    expected = np.mean([predictions[node] == LABELS[node] for node in range(60, 240)])
    table = lacunet.evaluate(GRAPH, "predict", labels=LABELS, train_nodes=range(60), scores="micro_f1", seeds=1)
    assert table.scores["value"][0] == pytest.approx(expected)
    assert expected > 0.9


def test_predict_is_at_chance_on_shuffled_multilabel_data():
    rng = np.random.default_rng(0)
    labels = {node: list(rng.choice(["a", "b", "c", "d"], 2, replace=False)) for node in range(240)}
    table = lacunet.evaluate(GRAPH, "predict", labels=labels, scores="micro_f1", seeds=1)
    assert table["mean"][0] == pytest.approx(0.5, abs=0.08)


def test_checkpoint_keys_distinguish_node_splits(tmp_path):
    options = {"labels": LABELS, "seeds": 1, "journal": tmp_path / "log"}
    tables = [lacunet.evaluate(GRAPH, "label-propagation", train_nodes=range(n, n + 9), **options) for n in (0, 9, 0)]
    assert ["from the journal" in table.summary() for table in tables] == [False, False, True]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _, pairs, seed: pairs, "must return numbers of shape"),
        (lambda _, pairs, seed: pairs[:, 0] * np.nan, "NaN"),
    ],
)
def test_invalid_scores_are_rejected(function, message):
    with pytest.raises(lacunet.InputError, match=f"mine failed: .*{message}"):
        lacunet.evaluate(GRAPH, lacunet.PairScorer(function, "mine"), seeds=1)

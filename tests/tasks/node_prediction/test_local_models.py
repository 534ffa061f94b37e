import numpy as np
import pytest
from fixtures import build_graph, make_planted_partition
from scipy.sparse import csr_array

import lacunet
from lacunet.tasks.node_prediction.features import GraphFeatures
from lacunet.tasks.node_prediction.leave_one_out import LeaveOneOutModels
from lacunet.tasks.node_prediction.local_features import LocalFeatures, sample_two_hop_weights
from lacunet.tasks.node_prediction.operators import GraphOperators


@pytest.fixture(scope="module")
def features():
    rng = np.random.default_rng(0)
    operators = GraphOperators.from_graph(build_graph(41, make_planted_partition(40)[0]))
    vectors = rng.normal(0, 0.4, (41, 6)).astype(np.float32)
    table = csr_array(rng.random((41, 8)) < 0.3, dtype=np.float32)
    return LocalFeatures.from_graph_features(GraphFeatures(operators, vectors), table)


def test_held_out_estimates_equal_those_of_a_fit_without_the_row(features):
    rows = np.arange(30)
    targets = np.random.default_rng(1).normal(size=30)
    held_out = LeaveOneOutModels(features, rows, targets).held_out
    for row in rows[:8]:
        models = LeaveOneOutModels(features, np.delete(rows, row), np.delete(targets, row))
        expected = models.compute_estimates(np.array([row]))
        np.testing.assert_allclose(held_out.values[row], expected.values[0], atol=1e-4)
        np.testing.assert_allclose(held_out.uncertainties[row], expected.uncertainties[0], atol=1e-4)


def test_two_hop_weights_join_distinct_nodes_with_a_common_neighbor(features):
    adjacency = features.neighbor_weights[0]
    weights = sample_two_hop_weights(adjacency, features.vectors, 0).toarray()
    assert not weights.diagonal().any()
    assert not weights[(adjacency @ adjacency).toarray() == 0].any()
    assert (weights.any(axis=1) == (adjacency.sum(axis=1) > 0)).all()


def test_predictor_ranks_candidates_of_many_classes_and_saves_the_ranker(tmp_path):
    edges, group = make_planted_partition(360, groups=60, degree=10)
    graph = build_graph(360, edges)
    predictor = lacunet.NodePredictor()
    result = predictor.fit_predict(graph, {node: f"class {group[node]}" for node in range(240)})
    assert np.mean(result["prediction"][240:].to_numpy() == [f"class {number}" for number in group[240:]]) > 0.9
    assert "candidates" in predictor._stored.ensemble.models
    predictor.save(tmp_path / "model.npz")
    assert lacunet.load_model(tmp_path / "model.npz").predict(graph).equals(result)

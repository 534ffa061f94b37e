"""The recommender, on user-item graphs whose structure is known."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fixtures import build_typed_graph

import lacunet
from lacunet.core.edges import are_linked
from lacunet.core.parallel import limit_threads
from lacunet.tasks.recommendation.index import CandidateIndex
from lacunet.tasks.recommendation.interactions import Interactions, Relation
from lacunet.tasks.recommendation.recommender import Recommender

USER_COUNT = 400
ITEM_COUNT = 200
GROUP_COUNT = 10
USERS = np.arange(USER_COUNT)
NODE_TYPES = ["user"] * USER_COUNT + ["item"] * ITEM_COUNT
GROUPS = np.arange(USER_COUNT + ITEM_COUNT) % GROUP_COUNT


def compute_link_probabilities(affinity=30):
    """Users prefer the items of their group by the factor `affinity`, and the items' popularity is skewed."""
    popularity = np.arange(5, ITEM_COUNT + 5) ** -0.6
    rates = popularity * np.where(GROUPS[:USER_COUNT, None] == GROUPS[USER_COUNT:], affinity, 1)
    return 1 - np.exp(-12 * rates / rates.sum(axis=1, keepdims=True))


def sample_edges(affinity=30):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((USER_COUNT, ITEM_COUNT)) < compute_link_probabilities(affinity))
    return rng.permutation(np.column_stack([users, USER_COUNT + items]))


def build_graph(edges, node_types=NODE_TYPES, **options):
    return build_typed_graph(len(node_types), edges, node_types=node_types, **options)


def find_hits(pairs, edges):
    return np.isin(pairs @ [10_000, 1], edges @ [10_000, 1])


def compute_recall(pairs, edges):
    hit_counts = np.bincount(pairs[:, 0], find_hits(pairs, edges), USER_COUNT)
    counts = np.bincount(edges[:, 0], minlength=USER_COUNT)
    return np.mean(hit_counts[counts > 0] / counts[counts > 0])


def get_codes(result):
    return {diagnostic.code for diagnostic in result.diagnostics}


@cache
def fit_without_test_edges():
    edges = sample_edges()
    test_edges, training_edges = np.split(edges, [len(edges) // 10])
    graph = build_graph(training_edges)
    recommender = Recommender(0)
    return recommender, graph, test_edges, recommender.recommend(graph, USERS, 10)


def test_recall_is_near_that_of_the_generating_model_and_is_reported():
    _, graph, test_edges, result = fit_without_test_edges()
    probabilities = compute_link_probabilities() - graph.adjacency[:USER_COUNT, USER_COUNT:].toarray()
    optimal_pairs = np.column_stack([USERS.repeat(10), USER_COUNT + np.argsort(-probabilities)[:, :10].ravel()])
    recall = compute_recall(result.pairs, test_edges)
    assert recall > 0.9 * compute_recall(optimal_pairs, test_edges)
    assert result.validation["recall_at_10"][0] == pytest.approx(recall, abs=0.07)
    assert result.validation["popularity_recall_at_10"][0] < recall / 2


def test_scores_sum_to_the_number_of_missing_links():
    _, _, test_edges, result = fit_without_test_edges()
    assert result.scores.sum() == pytest.approx(find_hits(result.pairs, test_edges).sum(), rel=0.2)


def test_a_large_top_lists_every_unlinked_item_once_in_query_order():
    recommender, graph, _, result = fit_without_test_edges()
    complete = recommender.recommend(graph, np.array([7, 3]), 1000)
    assert complete.pairs[:, 0].tolist() == np.repeat([7, 3], ITEM_COUNT - graph.degrees[[7, 3]]).tolist()
    assert len(np.unique(complete.pairs, axis=0)) == len(complete.pairs)
    assert not are_linked(graph, complete.pairs).any()
    assert (complete.pairs[:, 1] >= USER_COUNT).all()
    assert (np.diff(complete.scores[complete.pairs[:, 0] == 7]) <= 0).all()
    np.testing.assert_allclose(complete.scores[:10], result.scores[70:80], rtol=1e-3)


def test_reasons_name_items_of_the_user_that_share_users_with_the_target():
    _, graph, _, result = fit_without_test_edges()
    adjacency = graph.adjacency.toarray()
    for (user, item), reason in zip(result.pairs[::10], result.reasons[::10], strict=True):
        for source in map(int, reason.removeprefix("those linked to it are also linked to ").split(", ")):
            assert adjacency[user, source]
            assert adjacency[item] @ adjacency[source]


def test_a_deserialized_model_gives_equal_scores_in_any_batch_and_thread_count():
    recommender, graph, _, result = fit_without_test_edges()
    header, arrays = recommender.serialize()
    loaded = Recommender.deserialize(json.loads(json.dumps(header)), arrays)
    with limit_threads(1):
        single = loaded.recommend(graph, np.array([333]), 10)
    assert single.scores.tolist() == result.scores[3330:3340].tolist()
    assert single.validation.equals(result.validation)
    assert set(arrays) == {
        "recommender.0.scaling",
        "recommender.0.calibration",
        *(f"recommender.0.{name}_{layer}" for name in ("weights", "biases") for layer in range(3)),
    }


def test_a_grown_graph_is_served_without_fitting(monkeypatch):
    recommender, *_ = fit_without_test_edges()
    monkeypatch.delattr("lacunet.tasks.recommendation.recommender.fit_relation")
    new_user = USER_COUNT + ITEM_COUNT
    new_edges = [(new_user, USER_COUNT + item) for item in (33, 43, 53)]
    graph = build_graph([*sample_edges(), *new_edges], [*NODE_TYPES, "user", "user"])
    result = recommender.recommend(graph, np.array([new_user, new_user + 1]), 5)
    assert GROUPS[result.pairs[:5, 1]].tolist() == [3] * 5
    degrees = np.sort(graph.degrees[USER_COUNT:new_user])[::-1][:5]
    assert graph.degrees[result.pairs[5:, 1]].tolist() == degrees.tolist()
    assert result.reasons[5] == f"popular: {degrees[0]} links"
    assert "popular_items" in get_codes(result)


@pytest.mark.parametrize("has_times", [False, True])
def test_recall_on_a_random_graph_is_that_of_popularity(has_times):
    edges = sample_edges(affinity=1)
    options = {"times": np.arange(len(edges))} if has_times else {}
    validation = Recommender(0).recommend(build_graph(edges, **options), USERS[:1], 10).validation.row(0, named=True)
    assert validation["by_time"] == has_times
    assert validation["recall_at_10"] == pytest.approx(validation["popularity_recall_at_10"], abs=0.05)


def test_validation_holds_out_the_latest_edges():
    """The latest edges are random, so no model of the earlier ones predicts them."""
    edges = sample_edges()
    is_late = np.arange(len(edges)) >= 0.85 * len(edges)
    edges[is_late, 1] = USER_COUNT + np.random.default_rng(1).integers(ITEM_COUNT, size=is_late.sum())
    result = Recommender(0).recommend(build_graph(edges, times=np.arange(len(edges))), USERS[:1], 10)
    assert result.validation["recall_at_10"][0] < 0.12  # chance is 0.05, and a random split gives over 0.4


def test_a_new_user_gets_the_items_of_users_with_its_attributes():
    edges = sample_edges()
    table = {"country": [f"country {group}" for group in GROUPS[:USER_COUNT]] + [None] * ITEM_COUNT}
    result = Recommender(0).recommend(build_graph(edges[edges[:, 0] >= 10], table=table), USERS[:10], 3)
    assert (GROUPS[result.pairs[:, 0]] == GROUPS[result.pairs[:, 1]]).mean() > 0.9
    assert set(result.reasons) == {"linked to similar nodes"}
    assert "cold_start" in get_codes(result)


@pytest.mark.parametrize("column", ["weights", "probabilities"])
@pytest.mark.parametrize(("values", "expected"), [((1, 0.2), 5), ((0.2, 1), 6)])
def test_the_stronger_edge_decides(column, values, expected):
    edges = [(0, 3), (0, 4), (1, 3), (1, 5), (2, 4), (2, 6)]
    graph = build_graph(edges, ["user"] * 3 + ["item"] * 4, **{column: [*values, 1, 1, 1, 1]})
    assert Recommender(0).recommend(graph, np.array([0]), 1).pairs.tolist() == [[0, expected]]


@pytest.mark.parametrize("directed", [False, True])
def test_a_tiny_graph_is_queried_from_both_sides(directed):
    graph = build_graph([(0, 2), (1, 2), (1, 3)], ["user", "user", "item", "item"], directed=directed)
    result = Recommender(0).recommend(graph, np.array([3, 1, 0]), 5)
    assert result.pairs.tolist() == [[3, 0], [0, 3]]
    assert {"heuristic_score", "no_candidates"} <= get_codes(result)


@pytest.mark.parametrize("options", [{}, {"times": [1]}])
def test_a_single_edge_leaves_nothing_to_propose(options):
    graph = build_graph([(0, 1)], ["user", "item"], **options)
    for seed in range(10):
        result = Recommender(seed).recommend(graph, np.array([0]), 5)
        assert len(result.pairs) == len(result.reasons) == 0


def test_other_relations_supply_content_and_are_not_proposed():
    node_types = ["user", "user", "movie", "movie", "movie", "genre", "genre"]
    edges = [(0, 2), (0, 1), (2, 5), (4, 5), (3, 6)]
    graph = build_graph(edges, node_types, edge_types=["rates", "follows", "is", "is", "is"], times=range(5))
    recommender = Recommender(0)
    assert not recommender.supports(graph, np.array([0]))
    assert not recommender.supports(graph, np.array([0]), "follows")
    assert recommender.supports(graph, np.array([0, 2]), "rates")
    result = recommender.recommend(graph, np.array([0]), 5, "rates")
    assert result.pairs.tolist() == [[0, 4], [0, 3]]
    assert result.reasons[0] == "similar to 2"


def test_a_node_without_links_or_type_is_a_new_user():
    graph = build_graph([(2, 0), (2, 1), (3, 0)], ["item", "item", "user", "user", "unknown"])
    graph = replace(graph, endpoint_types=("user", "item"))
    result = lacunet.links(graph, nodes=[4], top=1)
    assert result.select("target", "score", "reasons").rows() == [(0, pytest.approx(2 / 3), "popular: 2 links")]


def test_links_does_not_fit_the_pair_model_for_recommendations(monkeypatch):
    monkeypatch.delattr("lacunet.tasks.link_prediction.model.LinkModel.fit")
    graph = build_graph([(0, 2), (1, 2), (1, 3)], ["user", "user", "item", "item"])
    graph = replace(graph, names=np.array([None, None, "Heat", "Ran"], object))
    result = lacunet.links(graph, nodes=[0])
    assert result.select("target_name", "reasons").rows() == [("Ran", "those linked to it are also linked to Heat")]


def test_a_stored_array_of_the_wrong_shape_is_refused():
    header, arrays = fit_without_test_edges()[0].serialize()
    with pytest.raises(ValueError, match="weights_1"):
        Recommender.deserialize(header, arrays | {"recommender.0.weights_1": np.zeros((2, 2))})


def test_related_items_match_the_dense_formula():
    edges = sample_edges()
    graph = build_graph(edges, weights=np.random.default_rng(0).integers(1, 6, len(edges)))
    interactions = Interactions.from_graph(graph, Relation("user", "item", None), 0)
    arrays = CandidateIndex(interactions, 8, 0).arrays
    matrix = interactions.matrix.toarray()
    scaled = matrix / matrix.sum(axis=1, keepdims=True) ** 0.25 / matrix.sum(axis=0) ** 0.5
    expected = scaled.T @ scaled
    np.fill_diagonal(expected, 0)
    result = np.zeros_like(expected)
    np.add.at(result, (np.arange(ITEM_COUNT)[:, None], arrays.related_items), arrays.related_weights)
    np.testing.assert_allclose(result, expected, atol=1e-5)

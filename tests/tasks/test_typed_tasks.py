"""Tasks on two-sided graphs whose ids or types differ between the fitted graph and a later input."""

import numpy as np
import polars as pl
import pytest

import lacunet


@pytest.fixture(scope="module")
def ratings():
    """Return ratings by the users 1000 to 1059 of the movies 0 to 19, each of a movie with the user's parity."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(1000, 1060), 4)
    return pl.DataFrame({"userId": users, "movieId": 2 * rng.integers(10, size=len(users)) + users % 2})


@pytest.fixture(scope="module")
def embedding(ratings):
    return lacunet.embed(lacunet.read_graph(ratings), dim=8)


def test_vectors_with_bare_ids_match_qualified_queries(embedding):
    assert embedding.ids[embedding.rows(["user:1003", "movie:7"])].tolist() == [1003, 7]
    assert embedding.match(["user:7"]).rows.tolist() == [-1]


def test_classify_omits_types_without_labels(embedding):
    result = lacunet.classify(embedding, {user: "odd" if user % 2 else "even" for user in range(1000, 1040)})
    assert dict(result.select("id", "label").rows()) == {u: "odd" if u % 2 else "even" for u in range(1000, 1060)}
    assert "Omitted 20 nodes" in result.summary()


def test_extend_separates_a_new_user_from_a_movie_with_its_id(ratings):
    model = lacunet.Blend(dim=8).fit(lacunet.read_graph(ratings))
    for movie in (3, 5):
        batch = model.extend(lacunet.read_graph(pl.DataFrame({"userId": [7], "movieId": [movie]})))
        assert dict(zip(batch.ids, batch.node_types, strict=True)) == {"user:7": "user", movie: "movie"}
    assert len(model.embedding_) == 81


def test_node_predictor_applies_whether_or_not_the_sides_are_detected(ratings):
    edges = ratings.rename({"userId": "source", "movieId": "target"})
    labels = {user: "odd" if user % 2 else "even" for user in range(1000, 1040)}
    untyped, typed = (lacunet.read_graph(edges, bipartite=bipartite) for bipartite in (False, None))
    assert typed.node_type_names == ("left", "right")
    model = lacunet.NodePredictor().fit(untyped, labels)
    assert model.predict(typed).rows() == model.predict(untyped).rows()
    with pytest.raises(lacunet.InputError, match=r"two-sided graph.*bipartite=True"):
        lacunet.NodePredictor().fit(typed, labels).predict(untyped)

import statistics
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_planted_partition

import lacunet
from lacunet.model_selection.perturbation import mask_attribute_values

NODE_COUNT = 600


@pytest.fixture(scope="module")
def complete_graph():
    edges, group = make_planted_partition(NODE_COUNT, groups=6, degree=10)
    rng = np.random.default_rng(0)
    town = rng.integers(30, size=NODE_COUNT)
    table = {
        "team": [f"team {number}" for number in group],
        "code": np.array([500, 3, 77, 901, 12, 340])[
            np.where(rng.random(NODE_COUNT) < 0.8, group, rng.integers(6, size=NODE_COUNT))
        ],
        "age": (20 + 6 * group + rng.normal(0, 2, NODE_COUNT)).round().astype(int),
        "income": np.exp(group / 2 + rng.normal(0, 0.2, NODE_COUNT)),
        "joined": [date(2020, 1, 1) + timedelta(int(days)) for days in 200 * group + rng.integers(60, size=NODE_COUNT)],
        "tags": [f"a{number}|b{number % 2}" for number in group],
        "flag": group % 2 == 0,
        "town": [f"town {number}" for number in town],
        "country": [f"country {number % 7}" for number in town],
        "noise": rng.choice(["x", "y", "z"], NODE_COUNT),
        "email": [f"{row}@example.org" for row in range(NODE_COUNT)],
    }
    return build_graph(NODE_COUNT, edges, table=table)


@pytest.fixture(scope="module")
def masked_graph(complete_graph):
    return mask_attribute_values(complete_graph, 0.7, 0)


@pytest.fixture(scope="module")
def imputed(masked_graph):
    return lacunet.impute(masked_graph, threads=1)


def select_masked_values(name, complete_graph, masked_graph, imputed):
    is_masked = masked_graph.attributes[name].is_null()
    return imputed[name].filter(is_masked), complete_graph.attributes[name].filter(is_masked)


def test_observed_values_are_unchanged_and_imputed_values_have_confidence(masked_graph, imputed):
    assert imputed["id"].to_list() == list(range(NODE_COUNT))
    for column in masked_graph.attributes.drop("email"):
        assert imputed[column.name].filter(column.is_not_null()).equals(column.drop_nulls(), check_dtypes=True)
        assert imputed[column.name].null_count() == 0
        assert (imputed[f"{column.name}_confidence"].is_not_null() == column.is_null()).all()


def test_identifiers_are_skipped_with_diagnostic(masked_graph, imputed):
    assert imputed["email"].equals(masked_graph.attributes["email"])
    assert "email" in imputed.notes[-1]


@pytest.mark.parametrize(
    ("name", "min_accuracy"), [("team", 0.95), ("code", 0.75), ("flag", 0.95), ("country", 0.65), ("noise", 0.2)]
)
def test_categorical_accuracy_matches_score_and_confidence(name, min_accuracy, complete_graph, masked_graph, imputed):
    y_pred, y_true = select_masked_values(name, complete_graph, masked_graph, imputed)
    accuracy = (y_pred == y_true).mean()
    assert accuracy > min_accuracy
    assert imputed.scores.filter(column=name, measure="accuracy")["score"][0] == pytest.approx(accuracy, abs=0.1)
    assert imputed[f"{name}_confidence"].mean() == pytest.approx(accuracy, abs=0.1)


@pytest.mark.parametrize("name", ["age", "income", "joined"])
def test_numeric_imputation_outperforms_mean(name, complete_graph, masked_graph, imputed):
    y_pred, y_true = (
        values.to_physical().to_numpy() for values in select_masked_values(name, complete_graph, masked_graph, imputed)
    )
    error = np.abs(y_pred - y_true).mean()
    baseline_error = np.abs(y_true - y_true.mean()).mean()
    assert error < 0.4 * baseline_error
    scores = imputed.scores.filter(column=name, baseline="mean").row(0, named=True)
    assert (scores["score"], scores["baseline_score"]) == pytest.approx((error, baseline_error), rel=0.3)


def test_imputed_tags_use_column_separator(complete_graph, masked_graph, imputed):
    y_pred, y_true = select_masked_values("tags", complete_graph, masked_graph, imputed)
    assert (y_pred.str.split("|").list.sort() == y_true.str.split("|")).mean() > 0.9


def test_result_is_independent_of_other_targets_and_thread_count(masked_graph, imputed):
    single_column = lacunet.impute(masked_graph, "code", threads=3)
    assert single_column["code", "code_confidence"].equals(imputed["code", "code_confidence"])
    assert single_column["team"].equals(masked_graph.attributes["team"])


@pytest.mark.parametrize("edges", [[(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)], []])
def test_imputes_tiny_table(edges):
    table = {
        "id": ["a", "a", None, "b", "b", None],
        "x": [1.5, 1.5, np.nan, 9.5, 9.5, None],
        "sparse": [1] + [None] * 5,
    }
    result = lacunet.impute(build_graph(6, edges, table=table))
    assert result.columns == ["id_", "id", "id_confidence", "x", "x_confidence", "sparse"]
    assert result["id"].to_list() == ["a", "a", "a", "b", "b", "b" if edges else "a"]
    assert set(result["x"]) == {1.5, 9.5}


def test_list_dtype_is_preserved(complete_graph, masked_graph):
    graph = replace(masked_graph, attributes=masked_graph.attributes.select(pl.col("tags").str.split("|")))
    assert (lacunet.impute(graph)["tags"].list.sort() == complete_graph.attributes["tags"].str.split("|")).mean() > 0.95


def test_invalid_arguments_raise(masked_graph):
    with pytest.raises(lacunet.InputError, match="no node table"):
        lacunet.impute(build_graph(2, [(0, 1)]))
    with pytest.raises(lacunet.InputError, match="Did you mean 'team'"):
        lacunet.impute(masked_graph, "teams")


@pytest.mark.parametrize("n", [24, 60])
def test_noise_column_is_mostly_imputed_with_mode(n):
    samples = np.random.default_rng(0).choice(["usual", "rare", "rarer"], (12, n), p=[0.7, 0.2, 0.1])
    table = {f"c{number}": [None] * (n // 4) + values[n // 4 :].tolist() for number, values in enumerate(samples)}
    y_pred = lacunet.impute(build_graph(n, make_planted_partition(n)[0], table=table))[: n // 4, list(table)].to_numpy()
    assert (y_pred == [statistics.mode(sorted(values[n // 4 :])) for values in samples]).mean() > 0.85


def build_wide_graph(values, is_missing):
    table = pl.DataFrame(np.where(is_missing, np.nan, values), [f"gene {index}" for index in range(values.shape[1])])
    return build_graph(len(values), make_planted_partition(len(values), degree=14)[0], table=table.fill_nan(None))


@pytest.mark.parametrize("column_count", [60, 200])
def test_wide_table_is_imputed_from_its_low_rank_structure(column_count):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 3)) @ rng.normal(size=(3, column_count)) + rng.normal(0, 0.2, (120, column_count))
    is_missing = rng.random(values.shape) < 0.1
    names = [f"gene {index}" for index in range(12)]
    result = lacunet.impute(build_wide_graph(values, is_missing), names)
    error = np.abs(result[names].to_numpy() - values[:, :12])[is_missing[:, :12]].mean()
    assert error < 0.3 * np.abs(values).mean()
    assert result.scores["column"].to_list() == names
    assert result.scores["score"].mean() == pytest.approx(error, rel=0.25)


@pytest.mark.parametrize("column_count", [12, 60, 200])
def test_scores_of_independent_columns_show_no_leak(column_count):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, column_count))
    graph = build_wide_graph(values, rng.random(values.shape) < 0.1)
    scores = lacunet.impute(graph, graph.attributes.columns[:12]).scores
    assert scores["score"].sum() == pytest.approx(scores["baseline_score"].sum(), rel=0.03)


@pytest.fixture(scope="module")
def ratings_graph(tmp_path_factory):
    """Even users rate even movies. Both tables have `city`, and every seventh row of each lacks its values."""
    directory = tmp_path_factory.mktemp("ratings")
    rng = np.random.default_rng(0)
    ratings = [f"{user},{2 * movie + user % 2}" for user in range(60) for movie in rng.permutation(15)[:6]]
    users = [f"{user},{20.5 + 30 * (user % 2)},{['Rome', 'Oslo'][user % 2]}" for user in range(60)]
    movies = [f"{movie},{['drama', 'horror'][movie % 2]},{['Lima', 'Pune'][movie % 2]}" for movie in range(30)]
    (directory / "ratings.csv").write_text("\n".join(["userId,movieId", *ratings]))
    for name, header, lines in [("users", "userId,age,city", users), ("movies", "movieId,genre,city", movies)]:
        lines[::7] = [f"{index},," for index in range(0, len(lines), 7)]
        (directory / f"{name}.csv").write_text("\n".join([header, *lines]))
    return lacunet.read_graph(directory / "ratings.csv", nodes=[directory / "users.csv", directory / "movies.csv"])


def test_fills_only_the_columns_of_each_node_type(ratings_graph):
    result = lacunet.impute(ratings_graph)
    expected = [(f"user:{user}", 20.5 + 30 * (user % 2), None, ["Rome", "Oslo"][user % 2]) for user in range(60)]
    expected += [
        (f"movie:{movie}", None, ["drama", "horror"][movie % 2], ["Lima", "Pune"][movie % 2]) for movie in range(30)
    ]
    assert set(result["id", "age", "genre", "city"].rows()) == set(expected)
    assert dict(result.scores["column", "filled"].rows()) == {"age": 9, "genre": 5, "city": 14}
    assert result["age_confidence"].count() == 9
    assert result["genre_confidence"].min() > 0.8
    assert not any("not parsed" in note for note in result.notes)

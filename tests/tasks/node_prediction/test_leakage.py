"""Neither the labels nor the held-out edges may reach a printed score."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from fixtures import build_graph, make_group_features, make_planted_partition

import lacunet
from lacunet.cli.main import lacunet as cli
from lacunet.report.data import compute_report_data

NODE_COUNT = 240
EDGES, GROUPS = make_planted_partition(NODE_COUNT)
CLASSES = np.random.default_rng(1).integers(3, size=NODE_COUNT)  # independent of the edges, so chance level is 1/3
AGES = np.random.default_rng(2).normal(size=NODE_COUNT)
COPIES = {
    "text": {"status": [f"is_{value}" for value in CLASSES]},
    "typos": {"status": [f"is_{value}" if row % 10 else f"typo{row}" for row, value in enumerate(CLASSES)]},
    "errors": {"status": [f"is_{(value + (row % 40 == 0)) % 3}" for row, value in enumerate(CLASSES)]},
    "codes": {"status": (CLASSES * 7 + 10).tolist()},
    "one-hot": {f"is_{value}": np.equal(CLASSES, value).astype(int).tolist() for value in range(3)},
}


def make_labels(labeled_count):
    return {row: f"class {CLASSES[row]}" for row in range(labeled_count)}


def read_with_columns(columns, **options):
    return lacunet.read_graph(EDGES.tolist(), nodes={"id": range(NODE_COUNT), "age": AGES, **columns}, **options)


def mask_unlabeled(columns, labeled_count, placeholder=None):
    padding = [placeholder] * (NODE_COUNT - labeled_count)
    return {name: [*values[:labeled_count], *padding] for name, values in columns.items()}


@pytest.mark.parametrize("labeled_count", [40, 180, 238, NODE_COUNT])
@pytest.mark.parametrize("copy_type", COPIES)
def test_label_copy_is_excluded(copy_type, labeled_count):
    graph = read_with_columns(mask_unlabeled(COPIES[copy_type], labeled_count), labels=make_labels(labeled_count))
    assert graph.attributes.columns == ["age"]
    assert f"copies of the labels: {next(iter(COPIES[copy_type]))}" in graph.summary()


@pytest.mark.parametrize(("copy_type", "placeholder"), [("text", "todo"), ("codes", -1), ("codes", 10), ("one-hot", 0)])
def test_label_copy_with_placeholder_is_excluded(copy_type, placeholder):
    graph = read_with_columns(mask_unlabeled(COPIES[copy_type], 180, placeholder), labels=make_labels(180))
    assert graph.attributes.columns == ["age"]


@pytest.mark.parametrize("labeled_count", [180, NODE_COUNT])
def test_copies_of_multiple_labels_are_excluded(labeled_count):
    tags = [f"a{value};b{group}" for value, group in zip(CLASSES, GROUPS, strict=True)]
    columns = {"tags": [value.replace(";", "|x") for value in tags], "flag": (GROUPS == 1).tolist()}
    graph = read_with_columns(mask_unlabeled(columns, labeled_count), labels=dict(enumerate(tags[:labeled_count])))
    assert graph.attributes.columns == ["age"]


@pytest.mark.parametrize("labeled_count", [180, NODE_COUNT])
@pytest.mark.parametrize("is_normalized", [False, True])
def test_label_copy_in_feature_matrix_is_zeroed(labeled_count, is_normalized):
    features = np.column_stack([make_group_features(CLASSES), np.eye(3)[CLASSES]])
    features[labeled_count:, -3:] = 0
    if is_normalized:
        features /= (features.sum(axis=1) + AGES**2)[:, None]
    actual = lacunet.read_graph(EDGES.tolist(), features=features, labels=make_labels(labeled_count)).features
    features[:, -3:] = 0
    assert actual.toarray() == pytest.approx(features)


@pytest.mark.parametrize(("labeled_count", "error_period"), [(30, 1000), (180, 1000), (180, 20), (NODE_COUNT, 6)])
def test_fully_observed_predictive_column_is_kept(labeled_count, error_period):
    values = (CLASSES + (np.arange(NODE_COUNT) % error_period == 0)) % 3
    graph = read_with_columns({"team": [f"t{value}" for value in values]}, labels=make_labels(labeled_count))
    assert graph.attributes.columns == ["age", "team"]
    assert lacunet.classify(lacunet.embed(graph, dim=32), graph.labels).scores["micro_f1"][0] > 0.7


def test_correlated_column_is_kept_if_table_lists_only_labeled_nodes():
    teams = [f"t{(CLASSES[row] + (row % 4 == 0)) % 3}" for row in range(180)]
    graph = lacunet.read_graph(EDGES.tolist(), nodes={"id": range(180), "team": teams}, labels=make_labels(180))
    assert graph.attributes.columns == ["team"]


def test_classify_report_and_evaluate_score_random_labels_at_chance_level():
    columns = mask_unlabeled(COPIES["typos"], 180)
    graph = read_with_columns(columns, labels=make_labels(180))
    unchecked = read_with_columns(columns)
    assert lacunet.classify(lacunet.embed(graph, dim=32), graph.labels).scores["micro_f1"][0] < 0.5
    assert compute_report_data(replace(unchecked, labels=graph.labels), lacunet.Blend(dim=32), 0).label_test.score < 0.5
    table = lacunet.evaluate(unchecked, "blend", labels=make_labels(180), scores="micro_f1", seeds=1)
    assert table["mean"][0] < 0.5


@pytest.mark.parametrize(
    ("suffix", "labeled_count"), [(".npz", 180), (".npz", NODE_COUNT), (".parquet", NODE_COUNT), (".csv", 180)]
)
def test_vectors_computed_from_label_copy_raise(tmp_path, suffix, labeled_count):
    graph = read_with_columns(mask_unlabeled(COPIES["typos"], labeled_count))
    path = tmp_path / f"vectors{suffix}"
    lacunet.embed(graph, dim=32).save(path)
    with pytest.raises(lacunet.InputError, match="copies the labels"):
        lacunet.classify(lacunet.read_vectors(path), make_labels(labeled_count))
    with pytest.raises(lacunet.InputError, match="copies the labels"):
        lacunet.evaluate(graph, labels=make_labels(labeled_count), vectors=path)


def test_leaking_vectors_of_unknown_origin_get_no_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lacunet.embed(read_with_columns(mask_unlabeled(COPIES["text"], 180)), dim=32).save("vectors.txt")
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{row},c{CLASSES[row]}\n" for row in range(180)))
    result = CliRunner().invoke(cli, ["classify", "vectors.txt", "--labels", "labels.csv", "-o", "out.csv"])
    assert "Scores and confidences are omitted" in result.stderr
    assert "accuracy" not in result.output


@pytest.mark.parametrize("suffix", [".npz", ".csv", ".txt"])
def test_vectors_computed_from_fully_observed_column_are_scored(tmp_path, suffix):
    path = tmp_path / f"vectors{suffix}"
    lacunet.embed(read_with_columns(COPIES["errors"]), dim=32).save(path)
    assert lacunet.classify(lacunet.read_vectors(path), make_labels(180)).scores["micro_f1"][0] > 0.9


@pytest.mark.parametrize("mutual_fraction", [0.9, 1.0])
def test_mutual_edges_of_random_graph_give_chance_level_auc(mutual_fraction):
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(400, size=(2000, 2))), axis=0)
    pairs = rng.permuted(pairs[pairs[:, 0] != pairs[:, 1]], axis=1)
    edges = np.concatenate([pairs, pairs[rng.random(len(pairs)) < mutual_fraction, ::-1]])
    scores = lacunet.links(build_graph(400, edges, directed=True), top=1).scores.row(0, named=True)
    assert scores["hidden"] > 150
    assert scores["auc"] == pytest.approx(0.5, abs=0.07)


def test_auc_on_mutual_edges_matches_held_out_pairs():
    pairs = np.random.default_rng(0).permutation(make_planted_partition(400, groups=8, degree=12)[0])
    held_out, train_edges = np.split(pairs, [240])
    negatives = np.random.default_rng(1).integers(400, size=(1000, 2))
    graph = build_graph(400, np.concatenate([train_edges, train_edges[:, ::-1]]), directed=True)
    result = lacunet.links(graph, np.concatenate([held_out, negatives]).tolist())
    positive_scores, negative_scores = np.split(result["score"].to_numpy(), [len(held_out)])
    assert result.scores["auc"][0] == pytest.approx(np.mean(positive_scores[:, None] > negative_scores), abs=0.06)


POSITION = {"x": AGES * 100, "y": AGES[::-1] * 100}
RGB = dict.fromkeys("rgb", GROUPS * 60)


@pytest.mark.parametrize(
    "columns",
    [
        {**POSITION, "z": AGES, "size": AGES + 10, **RGB},
        {"X": AGES, "Y": AGES, "Size": AGES + 10, "Color": [f"#00aa0{group}" for group in GROUPS]},
        {"NODE_X_LOCATION": AGES, "NODE_Y_LOCATION": AGES},
    ],
)
def test_layout_columns_are_excluded(columns):
    graph = read_with_columns(columns)
    assert graph.attributes.columns == ["age"]
    assert "drawing tool's layout" in graph.summary()


def test_layout_columns_of_graphml_are_excluded_unless_declared_numeric(tmp_path):
    layout_graph = nx.path_graph(5)
    for node, data in layout_graph.nodes(data=True):
        data.update(age=node + 0.5, size=10.0, r=node, g=0, b=153, x=node * 1.5, y=-node * 2.5)
    path = tmp_path / "gephi.graphml"
    nx.write_graphml(layout_graph, path)
    assert lacunet.read_graph(path).attributes.columns == ["age"]
    assert set(lacunet.read_graph(path, numeric="x,y").attributes.columns) == {"age", "x", "y"}


@pytest.mark.parametrize(
    "columns", [POSITION, {**POSITION, **RGB}, {**POSITION, "size": AGES, "color": ["red", "blue"] * 120}]
)
def test_coordinates_in_ordinary_table_are_kept(columns):
    assert read_with_columns(columns).attributes.columns == ["age", *columns]

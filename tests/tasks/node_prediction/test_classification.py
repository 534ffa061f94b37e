import numpy as np
import pytest
from vectors import build_embedding, make_blobs

import lacunet


def make_labels(group, rows):
    return {f"n{row}": f"class {group[row]}" for row in rows}


def test_score_and_confidence_estimate_accuracy_on_unlabeled_nodes():
    vectors, group = make_blobs(2400, groups=4, noise=2)
    table = lacunet.classify(build_embedding(vectors), make_labels(group, range(1200)))
    predictions = table.filter(known=False)
    assert predictions["id"].to_list() == [f"n{row}" for row in range(1200, 2400)]
    is_correct = predictions["label"].to_numpy() == [f"class {number}" for number in group[1200:]]
    bayes_accuracy = np.mean(vectors[1200:, :4].argmax(axis=1) == group[1200:])
    assert is_correct.mean() > bayes_accuracy - 0.03
    assert table.scores["micro_f1"].to_list() == pytest.approx([is_correct.mean(), 0.25], abs=0.04)
    confidence = predictions["confidence"].to_numpy()
    for mask in (confidence < 0.8, confidence >= 0.8):
        assert confidence[mask].mean() == pytest.approx(is_correct[mask].mean(), abs=0.06)


def test_random_labels_score_at_chance_level():
    rng = np.random.default_rng(0)
    embedding = build_embedding(rng.normal(size=(300, 128)))
    table = lacunet.classify(embedding, make_labels(rng.integers(3, size=300), range(250)))
    assert table.scores["micro_f1"][0] < 0.42
    assert table.filter(known=False)["confidence"].mean() < 0.45


def test_multilabel_classification():
    indicators = np.random.default_rng(0).random((500, 4)) < 0.4
    indicators[~indicators.any(axis=1), 0] = True
    y_true = [[f"tag {tag}" for tag in np.flatnonzero(row)] for row in indicators]
    embedding = build_embedding(indicators + np.random.default_rng(1).normal(0, 0.1, indicators.shape))
    table = lacunet.classify(embedding, {f"n{row}": y_true[row] for row in range(300)})
    y_pred = table.group_by("id", maintain_order=True).agg("label")["label"].list.sort().to_list()
    assert y_pred[:300] == y_true[:300]
    assert (
        np.mean([predicted == expected for predicted, expected in zip(y_pred[300:], y_true[300:], strict=True)]) > 0.95
    )


def test_observed_labels_are_kept_and_zero_vector_gets_no_label():
    vectors, group = make_blobs(40, groups=2)
    vectors[[0, 39]] = 0
    labels = make_labels(group, range(20)) | {"n2": "outlier"}
    table = lacunet.classify(build_embedding(vectors), labels)
    assert dict(table.filter(known=True).select("id", "label").rows()) == labels
    assert table.row(-1) == ("n39", None, None, False)


def test_result_is_independent_of_thread_count():
    vectors, group = make_blobs(600, noise=2)
    serial, parallel = (
        lacunet.classify(build_embedding(vectors), make_labels(group, range(400)), threads=t) for t in (1, 3)
    )
    assert serial.equals(parallel)


def test_label_column_used_by_embedding_raises(tmp_path):
    vectors, group = make_blobs(20)
    (tmp_path / "dorms.csv").write_text("id,dorm\n" + "".join(f"n{row},d{group[row]}\n" for row in range(20)))
    with pytest.raises(lacunet.InputError, match="made from the column 'dorm'"):
        lacunet.classify(build_embedding(vectors, columns=("age", "dorm")), tmp_path / "dorms.csv")


@pytest.mark.parametrize(("group", "message"), [([0] * 20, "2 classes"), (range(20), "20 classes for 20 nodes")])
def test_degenerate_labels_raise(group, message):
    with pytest.raises(lacunet.InputError, match=message):
        lacunet.classify(build_embedding(make_blobs(20)[0]), make_labels(group, range(20)))


def test_labels_without_ids_raise():
    vectors, group = make_blobs(20)
    with pytest.raises(lacunet.InputError, match="need their nodes' ids"):
        lacunet.classify(build_embedding(vectors), group)


def test_classifies_more_than_1000_classes():
    rng = np.random.default_rng(0)
    group = np.arange(4400) % 1100
    embedding = build_embedding(rng.normal(size=(1100, 32))[group] + rng.normal(0, 0.1, (4400, 32)))
    predictions = lacunet.classify(embedding, make_labels(group, range(3300))).filter(known=False)
    assert predictions["label"].to_list() == [f"class {number}" for number in range(1100)]

import numpy as np
import polars as pl
import pytest
from defusedxml import ElementTree
from sklearn.decomposition import PCA
from vectors import build_embedding, make_blobs

import lacunet
from lacunet.core.rows import normalize_rows
from lacunet.report.colors import color_by_category, color_by_quantile


def test_map_is_pca_of_unit_vectors_colored_by_label(tmp_path):
    vectors, group = make_blobs(90, groups=3)
    names = ["$x^$", "<script>", "_hidden"]
    labels = {f"n{row}": names[number] for row, number in enumerate(group)}
    figure = lacunet.plot_map(build_embedding([*vectors, np.zeros(16)]), tmp_path / "map.svg", labels=labels)
    points = figure.axes[0].collections[0]
    expected = PCA(2).fit_transform(normalize_rows(vectors))
    np.testing.assert_allclose(
        np.sort(np.abs(points.get_offsets()), axis=0), np.sort(np.abs(expected), axis=0), atol=1e-3
    )
    _, color_index = np.unique(points.get_facecolors(), axis=0, return_inverse=True)
    assert [points.get_offsets()[color_index == number].std(axis=0).max() < 0.15 for number in range(3)] == [True] * 3
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert not any(part.tag.endswith("script") for part in ElementTree.parse(tmp_path / "map.svg").iter())


def test_png_is_colored_by_cluster(tmp_path):
    embedding = build_embedding(make_blobs(280, groups=14)[0])
    figure = lacunet.plot_map(embedding, tmp_path / "map.png", labels=lacunet.cluster(embedding), column="cluster")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert figure.legends[0].get_texts()[-1].get_text() == "2 others"


def test_unknown_extension_raises(tmp_path):
    with pytest.raises(lacunet.OutputError, match=r"\.png, \.svg"):
        lacunet.plot_map(build_embedding(np.eye(2)), tmp_path / "map.html")


def test_category_coloring_preserves_values_and_sorts_legend():
    column = pl.Series([None, *np.random.default_rng(0).integers(1, 30, 200).tolist()])
    coloring = color_by_category("dorm", column)
    assert [None if code < 0 else int(coloring.values[code]) for code in coloring.codes] == column.to_list()
    listed = [int(value) for value in coloring.values[: coloring.legend_size]]
    assert listed == sorted(listed)
    counts = np.bincount(coloring.codes[1:])
    assert counts[: coloring.legend_size].min() >= counts[coloring.legend_size :].max()


def test_quantile_bins_contain_their_values():
    column = pl.Series([None, *np.random.default_rng(0).integers(100, size=200).tolist()])
    coloring = color_by_quantile("age", column)
    ranges = [[int(bound) for bound in value.split(" to ")] for value in coloring.values]
    assert coloring.codes[0] == -1
    assert all(
        ranges[code][0] <= age <= ranges[code][-1] for code, age in zip(coloring.codes[1:], column[1:], strict=True)
    )

import polars as pl
import pytest

from lacunet import InputError, OutputError, plot_curves

TABLE = pl.DataFrame(
    [
        (method, alpha, links, "link_auc", links / 2 + (alpha or 0) / 10, 0.01)
        for method, alphas in (("abrw", (0.2, 0.8)), ("_$a^$", (None,)))
        for alpha in alphas
        for links in (0.1, 1.0)
    ],
    ["method", "alpha", "keep_links", "score", "mean", "std"],
    orient="row",
)


def test_each_setting_gets_a_panel_with_other_settings_fixed(tmp_path):
    figure = plot_curves(TABLE, tmp_path / "curves.svg")
    by_alpha, by_links = figure.axes
    assert (by_alpha.get_title(), by_links.get_title()) == ("keep_links 1", "alpha 0.2")
    y_values = [list(line.get_ydata()) for line in by_alpha.lines]
    assert sorted(y_values) == [pytest.approx([0.5, 0.5]), pytest.approx([0.52, 0.58])]
    assert [text.get_text() for text in figure.legends[0].texts] == ["abrw", "_$a^$"]
    assert (tmp_path / "curves.svg").stat().st_size


def test_methods_are_ranked_without_numeric_setting():
    table = TABLE.filter(keep_links=1).with_columns(pl.col("alpha").cast(pl.String))
    labels = [label.get_text() for label in plot_curves(table).axes[0].get_yticklabels()]
    assert labels == ["_$a^$", "abrw alpha=0.2", "abrw alpha=0.8"]


def test_invalid_table_and_extension_raise(tmp_path):
    with pytest.raises(InputError, match=r"lacunet\.evaluate"):
        plot_curves(TABLE.drop("mean"))
    with pytest.raises(OutputError, match=r"\.png"):
        plot_curves(TABLE, tmp_path / "curves.doc")

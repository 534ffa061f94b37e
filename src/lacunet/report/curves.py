"""Plots of an evaluation's results."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lacunet.core.exceptions import InputError
from lacunet.io.writers.atomic import PathLike, write_atomically
from lacunet.report.colors import PALETTE
from lacunet.report.figures import check_figure_output

_AXIS_LABELS = {
    "keep_links": "share of links kept",
    "keep_attributes": "share of nodes that keep attributes",
    "keep_cells": "share of cells kept",
    "obfuscation": "obfuscation σ",
    "train_share": "share of labels for training",
}
_REQUIRED_COLUMNS = {"method", "score", "mean", "std"}
_MAX_PANELS_PER_ROW = 3
_RC_PARAMS: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}

type LineStyles = dict[str, dict[str, Any]]  # Matplotlib keywords by method


def plot_curves(table: pl.DataFrame, path: PathLike | None = None) -> Figure:
    """Plot the result of `evaluate`: each score against each varied setting, with one line per method.

    While one setting varies, the others are fixed at their least perturbation, or else at their first value. If no
    numeric setting varies, each method is one point. Error bars span one standard deviation over the seeds.

    Parameters
    ----------
    table : polars.DataFrame
        The table that `evaluate` returned or wrote.
    path : path, optional
        A .png, .svg or .pdf file to write.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with one panel for each score and varied setting.

    Examples
    --------
    >>> import lacunet, polars
    >>> table = polars.DataFrame(
    ...     {"method": "blend", "keep_links": [0.5, 1.0], "score": "link_auc", "mean": [0.8, 0.9], "std": 0.01}
    ... )
    >>> lacunet.plot_curves(table).axes[0].get_ylabel()
    'link_auc'
    """
    if not isinstance(table, pl.DataFrame) or not _REQUIRED_COLUMNS.issubset(table.columns) or table.is_empty():
        raise InputError("plot_curves takes the table that lacunet.evaluate returns.")
    if path is not None:
        check_figure_output(path)
    table = _merge_text_settings(table.with_columns(pl.col("std").cast(pl.Float64).fill_null(0)))
    panels = [
        (rows, x_column)
        for rows in table.partition_by("score")
        for x_column in [name for name in _list_settings(rows) if rows[name].drop_nulls().n_unique() > 1] or [""]
    ]
    panels.sort(key=lambda panel: panel[1])
    styles = assign_line_styles(table["method"].unique(maintain_order=True).to_list())
    n_columns = 2 if len(panels) == 4 else min(_MAX_PANELS_PER_ROW, len(panels))
    n_rows = math.ceil(len(panels) / n_columns)
    with rc_context(_RC_PARAMS):
        figure = Figure((3.6 * n_columns + 2, max(2.9, 0.2 * len(styles) + 0.8) * n_rows), layout="constrained")
        for index, (rows, x_column) in enumerate(panels, 1):
            axes = figure.add_subplot(n_rows, n_columns, index)
            if x_column:
                rows, title = _fix_other_settings(rows, x_column)
                draw_lines(axes, rows, x_column, styles)
                axes.set_ylabel(rows["score"][0])
                axes.set_title(title, fontsize="small")
            else:
                _draw_ranking(axes, rows, styles)
        if any(x_column for _, x_column in panels):
            add_legend(figure, styles)
        if path is not None:
            with write_atomically(path) as temporary:
                figure.savefig(temporary, dpi=130)
    return figure


def assign_line_styles(methods: list[str]) -> LineStyles:
    """Give each method its own color and marker."""
    return {
        method: {"color": color, "marker": marker, "markersize": 4}
        for method, color, marker in zip(methods, cycle(PALETTE), cycle("osD^vPX*<>h"))
    }


def draw_lines(axes: Axes, rows: pl.DataFrame, x_column: str, styles: LineStyles) -> None:
    """Plot each method's mean against `x_column`. A method without that parameter is a dashed horizontal line."""
    for (method,), line in rows.sort(x_column).group_by("method", maintain_order=True):
        style = styles[str(method)]
        if line[x_column].has_nulls():
            axes.axhline(line["mean"][0], color=style["color"], linestyle="--", linewidth=1)
        else:
            axes.errorbar(
                line[x_column], line["mean"], line["std"].fill_null(0), linewidth=1.2, elinewidth=0.7, **style
            )
    levels = np.unique(rows[x_column].drop_nulls())
    if levels[0] > 0 and levels[-1] > 20 * levels[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(_AXIS_LABELS.get(x_column, x_column))
    axes.grid(alpha=0.25)


def add_legend(figure: Figure, styles: LineStyles) -> None:
    """List the methods beside the panels."""
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, list(styles), loc="outside right upper", frameon=False)


def _draw_ranking(axes: Axes, rows: pl.DataFrame, styles: LineStyles) -> None:
    rows = rows.sort("mean")
    for rank, (method, mean, std) in enumerate(rows.select("method", "mean", "std").iter_rows()):
        axes.errorbar(mean, rank, xerr=std, **styles[method])
    axes.set_yticks(range(len(rows)), rows["method"])
    axes.set(xlabel=rows["score"][0], ylim=(-0.6, len(rows) - 0.4))
    axes.grid(alpha=0.25)


def _list_settings(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns[: table.columns.index("score")] if name != "method"]


def _merge_text_settings(table: pl.DataFrame) -> pl.DataFrame:
    """Append non-numeric settings, which can't be an axis, to the method's name."""
    names = [name for name in _list_settings(table) if not table[name].dtype.is_numeric()]
    suffixes = [f"{name}=" + pl.col(name).cast(pl.String) for name in names]
    return table.with_columns(pl.concat_str("method", *suffixes, separator=" ", ignore_nulls=True)).drop(names)


def _fix_other_settings(rows: pl.DataFrame, x_column: str) -> tuple[pl.DataFrame, str]:
    """Return the rows at one level of each setting except `x_column`, and a title that lists those levels."""
    descriptions = []
    for name in _list_settings(rows):
        levels = rows[name].drop_nulls().unique(maintain_order=True).to_list()
        if name == x_column or len(levels) < 2:
            continue
        if name.startswith("keep_"):
            level = max(levels)
        elif name == "obfuscation":
            level = min(levels)
        else:
            level = levels[0]
        rows = rows.filter(pl.col(name).fill_null(level) == level)
        descriptions.append(f"{name} {level:g}")
    return rows, ", ".join(descriptions)

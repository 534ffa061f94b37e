"""Static PCA maps of an embedding."""

from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError, OutputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import run_interruptibly
from lacunet.core.random import create_rng
from lacunet.io.writers.atomic import PathLike, check_writable, write_atomically
from lacunet.report.colors import MISSING_COLOR, OTHER_COLOR, Coloring, color_by_category, color_by_evidence
from lacunet.report.projection import project_pca
from lacunet.tasks.inputs import select_unit_vectors
from lacunet.tasks.node_prediction.classification import align_labels

FIGURE_FORMATS = (".png", ".svg", ".pdf")
_MAX_POINTS = 100_000
_MAX_UNRASTERIZED_POINTS = 10_000  # more would make an SVG slow to open
_MAX_LEGEND_LABEL_LENGTH = 40


def plot_map(
    embedding: Embedding,
    path: PathLike | None = None,
    *,
    labels: Any = None,
    column: str | None = None,
    title: str = "",
) -> Figure:
    """Plot the first two principal components of the L2-normalized vectors.

    Parameters
    ----------
    embedding : Embedding
        The vectors. Nodes with a zero vector are omitted.
    path : path, optional
        A .png, .svg or .pdf file to write.
    labels : path, DataFrame, Series or dict, optional
        The values to color by, in any form that `classify` accepts. The default is each vector's `evidence`.
    column : str, optional
        The column of `labels`, if it has several, as the result of `cluster` does.
    title : str
        The figure's title.

    Returns
    -------
    matplotlib.figure.Figure
        A scatter plot of at most 100,000 nodes.

    Examples
    --------
    >>> import lacunet, networkx
    >>> embedding = lacunet.embed(lacunet.Graph.from_networkx(networkx.karate_club_graph()), dim=8)
    >>> lacunet.plot_map(embedding).axes[0].get_title("left")
    '34 nodes by PCA'
    """
    if path is not None:
        check_figure_output(path)
    rows, vectors = select_unit_vectors(embedding)
    if not len(rows):
        raise InputError("Every vector is zero, so there is nothing to draw. Embed a graph with links or attributes.")
    if labels is None:
        coloring = color_by_evidence(embedding.evidence)
    else:
        aligned = align_labels(labels, embedding, column, [])
        coloring = color_by_category(aligned.name, aligned)
    positions, variance_ratios = project_pca(vectors)
    codes = coloring.codes[rows]
    sample = create_rng(0, "dots").permutation(len(rows))[:_MAX_POINTS]
    is_in_legend = (codes[sample] >= 0) & (codes[sample] < coloring.legend_size)
    sample = sample[np.argsort(is_in_legend, kind="stable")]  # gray points are drawn first

    figure = Figure(figsize=(8, 6), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.scatter(
        positions[sample, 0],
        positions[sample, 1],
        c=_convert_to_rgb([*coloring.colors, MISSING_COLOR])[codes[sample]],
        s=np.clip(30_000 / len(sample), 0.6, 30),
        linewidths=0,
        alpha=0.85,
        rasterized=len(sample) > _MAX_UNRASTERIZED_POINTS,
    )
    nodes = format_count(len(rows), "node") if len(sample) == len(rows) else f"{len(sample):,} of {len(rows):,} nodes"
    axes.set_title(title or f"{nodes} by PCA", loc="left", parse_math=False)
    axes.set_xlabel(f"First component ({variance_ratios[0]:.0%} of the variance)")
    axes.set_ylabel(f"Second component ({variance_ratios[1]:.0%})")
    axes.set_aspect("equal", "datalim")
    axes.spines[["top", "right"]].set_visible(False)
    _add_legend(figure, coloring, codes)
    if path is not None:
        with write_atomically(path) as temporary:
            run_interruptibly(
                lambda: figure.savefig(temporary, format=Path(path).suffix[1:].lower()), f"Writing {path}"
            )
    return figure


def check_figure_output(path: PathLike) -> None:
    """Raise `OutputError` unless `path` is writable and has the extension of a figure."""
    if Path(path).suffix.lower() not in FIGURE_FORMATS:
        raise OutputError(f"Can't write {path}: a map's extension must be one of {', '.join(FIGURE_FORMATS)}.")
    check_writable(path)


def _convert_to_rgb(colors: list[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(colors).replace("#", "")), np.uint8).reshape(-1, 3) / 255


def _add_legend(figure: Figure, coloring: Coloring, codes: np.ndarray) -> None:
    present = np.unique(codes)
    entries = [(coloring.values[code], coloring.colors[code]) for code in present if 0 <= code < coloring.legend_size]
    if n_others := int((present >= coloring.legend_size).sum()):
        entries.append((format_count(n_others, "other"), OTHER_COLOR))
    if present[0] < 0:
        entries.append((coloring.missing_label, MISSING_COLOR))
    handles = [Line2D([], [], color=color, marker="o", linestyle="") for _, color in entries]
    legend = figure.legend(
        handles, ["?"] * len(handles), title=" ", loc="outside right upper", frameon=False, alignment="left"
    )
    # Set afterward, or Matplotlib would parse "$" as mathtext and omit a label that starts with "_".
    labels = [coloring.name, *(label for label, _ in entries)]
    for text, label in zip([legend.get_title(), *legend.get_texts()], labels, strict=True):
        text.set(text=label[:_MAX_LEGEND_LABEL_LENGTH], parse_math=False)

"""Figures 2 to 5 of the ABRW paper (Hou, He and Tang, 2018), and the table in the README of its code, OpenANE."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import lacunet
from benchmarks.graphs import read_dataset
from benchmarks.measure import print_table
from benchmarks.papers_setup import ExperimentConfig, print_pivot
from lacunet.core.rows import normalize_rows
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines
from lacunet.model_selection.perturbation import subsample_edges
from lacunet.model_selection.splitters import hold_out_edges, split_rows
from lacunet.report.curves import add_legend, assign_line_styles, draw_lines

METHODS = ("blend", "abrw", "deepwalk", "attrpure", "tadw", "aane", "sage-mean", "sage-gcn")
SCORES = ("link_auc", "micro_f1")
OPENANE = {
    "abrw": (0.938, 0.861),
    "tadw": (0.888, 0.844),
    "sage-mean": (0.895, 0.790),
    "sage-gcn": (0.893, 0.796),
    "deepwalk": (0.847, 0.815),
    "aane": (0.808, 0.730),
    "attrpure": (0.799, 0.737),
    "node2vec": (0.794, 0.794),
    "line": (0.693, 0.613),
}
_YEARS = range(2004, 2010)
_MIN_NODES_PER_BIN = 3  # the profiles are real people's, so a bin of the map never shows a single one


def reproduce_openane(config: ExperimentConfig) -> None:
    """Cora under OpenANE's protocol, whose classifier is scikit-learn's default on the vectors as they are."""
    graph = read_dataset(config.data_directory / "cora")
    rows = []
    labels = graph.labels.list.first().to_numpy()

    def score_method(method: str, seed: int) -> tuple[float, float]:
        train, positives, negatives = hold_out_edges(graph, 0.1, seed)
        vectors = lacunet.embed(train, method, seed=seed).vectors
        train_rows, test_rows = split_rows(np.arange(len(graph)), 0.7, seed)
        model = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(vectors[train_rows], labels[train_rows])
        auc = compute_auc(compute_pair_cosines(vectors, positives), compute_pair_cosines(vectors, negatives))
        return auc, model.score(vectors[test_rows], labels[test_rows])

    for method in config.filter_methods(["blend", *OPENANE]):
        means = np.mean([score_method(method, seed) for seed in range(3 * config.seeds)], axis=0)
        published = [f"{value:.3f}" for value in OPENANE[method]] if method in OPENANE else ["", ""]
        rows.append((method, f"{means[0]:.3f}", published[0], f"{means[1]:.3f}", published[1]))
    print_table("Cora, as in OpenANE's README", ("method", "AUC", "published", "micro-F1", "published"), rows)


def reproduce_missing_links(config: ExperimentConfig) -> None:
    """Figures 2 and 3: one embedding gives both the link AUC and the micro-F1."""
    edge_fractions = dict.fromkeys(("citeseer", "cora", "mit"), (0.001, 0.01, 0.1, 0.2, 0.5, 1))
    edge_fractions["wisconsin"] = (0.01, 0.1, 1)
    table = pl.concat(
        config.evaluate_methods(
            name, read_dataset(config.data_directory / name), METHODS, scores=SCORES, keep_links=levels
        )
        for name, levels in edge_fractions.items()
    )
    table.write_csv(config.work_directory / "abrw-links.csv")
    figure = Figure((12.5, 5.8), layout="constrained")
    line_styles = assign_line_styles(config.filter_methods(METHODS))
    for score, row in zip(SCORES, figure.subplots(2, len(edge_fractions)), strict=True):
        for name, axes in zip(edge_fractions, row, strict=True):
            draw_lines(axes, table.filter(graph=name, score=score), "keep_links", line_styles)
            axes.set(title=name, ylabel=score)
            print_pivot(f"{name}: {score} by links kept", table.filter(graph=name, score=score), ["keep_links"])
    add_legend(figure, line_styles)
    figure.savefig(config.work_directory / "abrw-links.png", dpi=80)


def reproduce_maps(config: ExperimentConfig) -> None:
    """Figure 4: MIT with half of its links, on the first two principal axes."""
    graph = subsample_edges(read_dataset(config.data_directory / "mit"), 0.5, 0)
    years = graph.labels.list.first().cast(pl.Int64).fill_null(0).to_numpy()
    is_plotted = np.isin(years, _YEARS) & (graph.degrees > 0)
    methods = config.filter_methods(["blend", "abrw", "deepwalk", "tadw", "sage-gcn"])
    figure = Figure((2.3 * len(methods) + 1, 2.6), layout="constrained")
    rows = []
    colors = colormaps["turbo"](np.linspace(0.05, 0.95, len(_YEARS)))
    for method, axes in zip(methods, figure.subplots(1, len(methods), squeeze=False)[0], strict=True):
        vectors = normalize_rows(lacunet.embed(graph, method).vectors)
        coordinates = PCA(2, random_state=0).fit_transform(vectors)
        by_year = [coordinates[is_plotted & (years == year)] for year in _YEARS]
        bounds = np.column_stack([coordinates.min(axis=0), coordinates.max(axis=0)])
        counts = np.array([np.histogram2d(*points.T, 40, bounds)[0] for points in by_year])
        image = np.einsum("yij,yc->jic", counts / np.maximum(counts.sum(axis=0), 1), colors)
        axes.imshow(
            np.where(counts.sum(axis=0).T[..., None] >= _MIN_NODES_PER_BIN, image, 1).clip(0, 1), origin="lower"
        )
        axes.set(title=method, xticks=[], yticks=[])
        centroids = np.array([points.mean(axis=0) for points in by_year])
        nearest = np.linalg.norm(coordinates[is_plotted, None] - centroids, axis=2).argmin(axis=1) + _YEARS[0]
        first, second = np.triu_indices(len(_YEARS), 1)
        trend = spearmanr(second - first, np.linalg.norm(centroids[first] - centroids[second], axis=1)).statistic
        rows.append((method, f"{np.mean(nearest == years[is_plotted]):.0%}", f"{trend:.2f}"))
    figure.legend([Patch(color=color) for color in colors], _YEARS, loc="outside right center", frameon=False)
    figure.savefig(config.work_directory / "abrw-maps.png", dpi=80)
    print_table("MIT's maps", ("method", "nearest their own year's centroid", "years apart against distance, ρ"), rows)


def reproduce_sensitivity(config: ExperimentConfig) -> None:
    """Figure 5: ABRW's link AUC against α and against k."""
    names = "citeseer", "cora", "pubmed", "mit", "stanford", "wisconsin"
    values = {"alpha": (0.0, 0.2, 0.5, 0.8, 1.0), "k": (5, 30, 100)}
    parts = [
        config.evaluate_methods(name, graph, ["abrw", "blend"], scores=SCORES, parameters={parameter: grid})
        for name in names
        for graph in [read_dataset(config.data_directory / name)]
        for parameter, grid in values.items()
    ]
    table = pl.concat(parts, how="diagonal").filter(score="link_auc")
    table.write_csv(config.work_directory / "abrw-sensitivity.csv")
    by_graph = table.with_columns(method="graph", maker="method")
    figure = Figure((9, 3.2), layout="constrained")
    line_styles = assign_line_styles(list(names))
    for parameter, axes in zip(values, figure.subplots(1, 2), strict=True):
        draw_lines(axes, by_graph.drop_nulls(parameter), parameter, line_styles)
        axes.set_ylabel("link_auc")
        print_pivot(f"ABRW's link AUC by {parameter}", by_graph.drop_nulls(parameter), [parameter])
    add_legend(figure, line_styles)
    figure.savefig(config.work_directory / "abrw-sensitivity.png", dpi=80)
    print_pivot("Blend's link AUC", table.filter(method="blend").unique("graph", maintain_order=True), ["graph"])

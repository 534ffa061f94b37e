"""How well `denoise` separates true edges from false ones, and whether Blend and `predict` gain from its posterior."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import lacunet
from benchmarks.graphs import read_dataset
from benchmarks.measure import print_table
from benchmarks.proteins import build_denoised_graph, read_complexes, read_protein_networks
from lacunet.core.edges import are_linked
from lacunet.core.rows import normalize_rows
from lacunet.model_selection.metrics import compute_auc
from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.splitters import split_rows
from lacunet.optim.logistic import fit_logistic

STANDARDS = ("cyc2008", "sgd", "mips")


def run_suite(data_directory: Path, work_directory: Path) -> None:
    measure_complexes(data_directory)
    measure_planted_edges(data_directory)
    measure_classification(data_directory)


def measure_complexes(data_directory: Path) -> None:
    """An edge between two annotated proteins counts as true if they share a complex."""
    rows = []
    for name, graph in read_protein_networks(data_directory).items():
        result = lacunet.denoise(graph)
        proteins = np.array([node.removeprefix("4932.") for node in graph.ids])
        edges = graph.edges()
        for standard in STANDARDS:
            complexes = read_complexes(data_directory, standard)
            membership = np.column_stack([np.isin(proteins, members) for members in complexes])
            is_scored = membership.any(axis=1)[edges].all(axis=1)
            truth = membership[edges[is_scored]].all(axis=1).any(axis=1)
            rows.append((name, standard, *_format_scores(result, truth, is_scored)))
    print_table("AUC / Brier score", ("network", "standard", "prior", "posterior"), rows)


def measure_planted_edges(data_directory: Path, names: tuple[str, ...] = ("cora", "citeseer")) -> None:
    rows = []
    for name in names:
        graph = read_dataset(data_directory / name)
        noisy = _add_false_edges(graph, 1.0)
        rows.append((name, *_format_scores(lacunet.denoise(noisy), are_linked(graph, noisy.edges()))))
    graph = read_dataset(data_directory / "cora")
    certain = replace(_add_false_edges(graph, 1 / 9), probabilities=None)
    result = lacunet.denoise(certain, false_fraction=0.1)
    rows.append(("cora, certain", *_format_scores(result, are_linked(graph, certain.edges()))))
    print_table("AUC / Brier score", ("graph", "prior", "posterior"), rows)


def measure_classification(
    data_directory: Path, names: tuple[str, ...] = ("cora", "citeseer", "chameleon_filtered")
) -> None:
    rows = []
    for name in names:
        noisy = _add_false_edges(read_dataset(data_directory / name), 1.0)
        labels = noisy.labels.list.first().fill_null("").to_numpy()
        classes = np.setdiff1d(labels, [""])
        train, test = split_rows(np.flatnonzero(labels != ""), 0.1, 0)
        known = dict(zip(noisy.ids[train], labels[train], strict=True))
        for variant, graph in (("prior", noisy), ("posterior", build_denoised_graph(noisy))):
            vectors = normalize_rows(lacunet.embed(graph).vectors)
            model = fit_logistic(vectors[train], labels[train, None] == classes, 0.1, exclusive=True)
            from_vectors = classes[model.predict_proba(vectors).argmax(axis=1)]
            from_predict = lacunet.predict(replace(graph, labels=None), known)["prediction"].to_numpy()
            accuracies = (np.mean(values[test] == labels[test]) for values in (from_vectors, from_predict))
            rows.append((name, variant, *(f"{accuracy:.3f}" for accuracy in accuracies)))
    print_table("Accuracy with a tenth of the labels", ("graph", "probabilities", "Blend", "predict"), rows)


def _add_false_edges(graph: lacunet.Graph, ratio: float) -> lacunet.Graph:
    """Add `ratio` random pairs per edge. The probabilities are calibrated for a `ratio` of 1."""
    rng = np.random.default_rng(0)
    false_edges = sample_negative_pairs(graph, round(ratio * graph.n_edges), rng)
    edges = np.concatenate([graph.edges(), false_edges]).astype(np.int32)
    priors = np.r_[rng.beta(2, 1, graph.n_edges), rng.beta(1, 2, len(false_edges))]
    probabilities = csr_array((priors, tuple(edges.T)), graph.adjacency.shape)
    probabilities += probabilities.T
    return replace(graph, adjacency=probabilities.sign(), probabilities=probabilities)


def _format_scores(result: lacunet.ResultTable, truth: np.ndarray, rows: np.ndarray | slice = slice(None)) -> list[str]:
    return [
        f"{compute_auc(values[truth], values[~truth]):.3f} / {np.mean((values - truth) ** 2):.3f}"
        for values in (result[name].to_numpy()[rows] for name in ("prior", "probability"))
    ]

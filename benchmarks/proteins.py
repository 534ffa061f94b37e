"""What exact probabilities gain over weights and thresholds, in retrieving the proteins that share a yeast complex."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import lacunet
from benchmarks.measure import print_table
from lacunet.core.rows import normalize_rows
from lacunet.model_selection.metrics import compute_average_precision

NETWORKS = ("krogan_core", "krogan_extended", "collins", "gavin")
METHODS = ("blend", "urge-prwr", "urge-ejs")
SEEDS = (0, 1, 2)


def run_suite(data_directory: Path, work_directory: Path, methods: tuple[str, ...] = METHODS) -> None:
    graphs = read_protein_networks(data_directory)
    complexes = read_complexes(data_directory, "cyc2008")
    variants_by_graph = {name: build_variants(graph) for name, graph in graphs.items()}
    rows = [
        (
            method,
            variant,
            *(
                f"{_score_average_precision(variants[variant], method, complexes):.3f}"
                for variants in variants_by_graph.values()
            ),
        )
        for method in methods
        for variant in variants_by_graph["STRING"]
        if variant != "weights" or method != "urge-ejs"
    ]
    print_table("Average precision against CYC2008", ("method", "scores as", *graphs), rows)
    isolated_fractions = [
        (variant, *(f"{(variants[variant].degrees == 0).mean():.0%}" for variants in variants_by_graph.values()))
        for variant in variants_by_graph["STRING"]
        if variant.startswith("cut")
    ]
    print_table("Proteins left without any link", ("scores as", *graphs), isolated_fractions)


def read_protein_networks(data_directory: Path) -> dict[str, lacunet.Graph]:
    """Return the uncertain yeast networks by name."""
    graphs = {name: lacunet.read_graph(data_directory / name / "edges.tsv.gz") for name in NETWORKS}
    graphs["STRING"] = lacunet.read_graph(data_directory / "string" / "4932.protein.physical.links.v12.0.txt.gz")
    return graphs


def read_complexes(data_directory: Path, standard: str) -> list[list[str]]:
    """Return the proteins of each complex in a reference standard."""
    return [line.split() for line in (data_directory / "complexes" / f"{standard}.txt").read_text().splitlines()]


def build_variants(graph: lacunet.Graph) -> dict[str, lacunet.Graph]:
    """Return `graph` under each reading of its scores."""
    deterministic = replace(graph, probabilities=None)
    probabilities = graph.probabilities
    thresholded = {
        f"cut at {threshold}": deterministic.select_edges(probabilities.data >= threshold) for threshold in (0.4, 0.7)
    }
    return {
        "probabilities": graph,
        "weights": replace(deterministic, adjacency=probabilities),
        **thresholded,
        "ignored": deterministic,
        "denoised": build_denoised_graph(graph),
    }


def build_denoised_graph(graph: lacunet.Graph) -> lacunet.Graph:
    """Return the untyped, undirected `graph` with its posterior probabilities."""
    upper = csr_array((lacunet.denoise(graph)["probability"].to_numpy(), tuple(graph.edges().T)), graph.adjacency.shape)
    return replace(graph, probabilities=upper + upper.T)


def _score_average_precision(graph: lacunet.Graph, method: str, complexes: list[list[str]]) -> float:
    """Rank all pairs of annotated proteins by cosine. A protein that a threshold isolates has a cosine of 0."""
    proteins = [protein.removeprefix("4932.") for protein in graph.ids]
    membership = np.array([np.isin(proteins, members) for members in complexes], np.float32).T
    is_annotated = membership.any(axis=1)
    pairs = np.triu_indices(is_annotated.sum(), 1)
    is_same_complex = (membership[is_annotated] @ membership[is_annotated].T)[pairs] > 0
    scores = []
    for seed in SEEDS:
        vectors = normalize_rows(lacunet.embed(graph, method, seed=seed).vectors[is_annotated])
        cosines = (vectors @ vectors.T)[pairs]
        scores.append(compute_average_precision(cosines[is_same_complex], cosines[~is_same_complex]))
    return float(np.mean(scores))

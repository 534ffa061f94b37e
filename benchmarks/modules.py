"""How well `modules` recovers yeast complexes, by the scores of Nepusz, Yu and Paccanaro (2012)."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import lacunet
from benchmarks.measure import print_table
from benchmarks.proteins import build_variants, read_complexes, read_protein_networks

# As many modules as ClusterONE 1.2 returns, since more modules can only raise the matching ratio.
MODULE_COUNTS = {"krogan_core": 522, "krogan_extended": 530, "collins": 195, "gavin": 196, "STRING": 530}


def run_suite(data_directory: Path, work_directory: Path) -> None:
    graphs = read_protein_networks(data_directory)
    standards = {name: read_complexes(data_directory, name) for name in ("sgd", "cyc2008", "mips")}
    scores: dict[tuple[str, str], list[str]] = {}
    for name, graph in graphs.items():
        proteins = {node.removeprefix("4932.") for node in graph.ids}
        for variant, variant_graph in build_variants(graph).items():
            result = lacunet.modules(variant_graph).group_by("module", maintain_order=True).agg("id")
            modules = [{node.removeprefix("4932.") for node in ids} for ids in result["id"][: MODULE_COUNTS[name]]]
            for standard, complexes in standards.items():
                scores.setdefault((standard, variant), []).append(_score_modules(modules, complexes, proteins))
    rows = [(*key, *values) for key, values in sorted(scores.items(), key=lambda item: item[0][0])]
    print_table("Maximum matching ratio / geometric accuracy", ("standard", "scores as", *graphs), rows)


def _score_modules(modules: list[set[str]], complexes: list[list[str]], proteins: set[str]) -> str:
    """Score against the complexes of 3 to 100 proteins that have at least half of their members in the network."""
    present = {frozenset(proteins.intersection(members)): len(set(members)) for members in complexes}
    references = [members for members, size in present.items() if 3 <= len(members) <= 100 and 2 * len(members) >= size]
    intersections = np.array([[len(reference & module) for module in modules] for reference in references])
    reference_sizes = np.array(list(map(len, references)))
    overlaps = intersections**2 / reference_sizes[:, None] / list(map(len, modules))
    overlaps[overlaps <= 0.2] = 0
    matching_ratio = overlaps[linear_sum_assignment(overlaps, maximize=True)].sum() / len(references)
    sensitivity = intersections.max(axis=1).sum() / reference_sizes.sum()
    predictive_value = intersections.max(axis=0).sum() / intersections.sum()
    return f"{matching_ratio:.3f} / {np.sqrt(sensitivity * predictive_value):.3f}"

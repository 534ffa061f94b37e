"""The quality of Blend and ABRW on incomplete and uncertain graphs, and of Blend and URGE on protein complexes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lacunet
from benchmarks.graphs import read_dataset
from benchmarks.measure import print_table
from lacunet.core.edge_records import EdgeRecords
from lacunet.model_selection.negative_sampling import sample_negative_pairs
from lacunet.model_selection.perturbation import Perturbation
from lacunet.model_selection.splitters import hold_out_edges

SEEDS = (0, 1, 2)
YEAST_NETWORKS = ("krogan_core", "krogan_extended", "collins", "gavin")


class Condition(NamedTuple):
    """A row's description, the perturbation of its training graph, and whether false edges are added."""

    description: str
    perturbation: Perturbation = Perturbation()
    is_uncertain: bool = False


COMPLETE = Condition("as it is")
FEW_LINKS = Condition("10% of the links", Perturbation(keep_links=0.1))
FEW_ATTRIBUTES = Condition("attributes on 10% of the nodes", Perturbation(keep_attributes=0.1))
UNCERTAIN = Condition("uncertain", is_uncertain=True)
HALVED = Condition("half of the links, attributes on half, uncertain", Perturbation(0.5, 0.5), True)
HALVED_VALUES = Condition("30% of the links, half of the cells, uncertain", Perturbation(0.3, keep_cells=0.5), True)
CONDITIONS_BY_METHOD = {
    "blend": {
        "cora": (COMPLETE, FEW_LINKS, FEW_ATTRIBUTES, UNCERTAIN, HALVED),
        "citeseer": (COMPLETE, FEW_LINKS, FEW_ATTRIBUTES),
        "pubmed": (COMPLETE, FEW_LINKS, FEW_ATTRIBUTES),
        "mit": (COMPLETE, FEW_LINKS, HALVED_VALUES),
        "stanford": (COMPLETE,),
        "amazon_photo": (COMPLETE,),
        "flickr": (COMPLETE,),
    },
    "abrw": {
        "cora": (COMPLETE, FEW_LINKS, FEW_ATTRIBUTES),
        "citeseer": (COMPLETE, FEW_LINKS),
        "pubmed": (COMPLETE,),
        "mit": (COMPLETE, FEW_LINKS),
    },
}
COMPLEX_METHODS = ("blend", "urge-prwr", "urge-prwr:solver=sgd", "urge-ejs", "urge-ejs:solver=sgd")


def run_suite(data_directory: Path, work_directory: Path) -> None:
    for method, conditions_by_graph in CONDITIONS_BY_METHOD.items():
        rows = []
        for name, conditions in conditions_by_graph.items():
            graph = read_dataset(data_directory / name)
            rows += [(name, item.description, score_condition(graph, method, item)) for item in conditions]
        print_table(f"{method}: link AUC and micro-F1", ("graph", "condition", "AUC / F1"), rows)
    rows = [
        (method, *(score_complexes(data_directory, name, method) for name in YEAST_NETWORKS))
        for method in COMPLEX_METHODS
    ]
    print_table("Against CYC2008: average precision / pair F1", ("method", *YEAST_NETWORKS), rows)


def score_condition(graph: lacunet.Graph, method: str, condition: Condition) -> str:
    """Return the means of the AUC on a tenth of the edges, and of the micro-F1 on half of the labels."""
    scores = []
    for seed in SEEDS:
        train, positives, _ = hold_out_edges(graph, 0.1, seed)
        train = condition.perturbation.transform(train, seed)
        if condition.is_uncertain:
            train = _add_false_edges(train, graph, np.random.default_rng(seed))
        embedding = lacunet.embed(train, method, seed=seed)
        table = lacunet.evaluate(
            graph,
            lambda *_, vectors=embedding.vectors: vectors,
            scores=["link_auc", "softmax_micro_f1"],
            hidden_links=graph.ids[positives].tolist(),
            seeds=1,
            seed=seed,
        )
        scores.append(table.scores["value"].to_list())
    return _format_scores(np.mean(scores, axis=0))


def score_complexes(data_directory: Path, name: str, method: str) -> str:
    """Return the average precision and the pair F1 on one yeast network. The slower SGD solver gets one seed."""
    table = lacunet.evaluate(
        lacunet.read_graph(data_directory / name / "edges.tsv.gz"),
        method,
        complexes=data_directory / "complexes" / "cyc2008.txt",
        scores=["pair_ap", "pair_f1"],
        seeds=1 if method.endswith("sgd") else len(SEEDS),
    )
    return _format_scores(table.sort("score")["mean"])


def _add_false_edges(train: lacunet.Graph, graph: lacunet.Graph, rng: np.random.Generator) -> lacunet.Graph:
    """Add as many pairs that `graph` does not link. An edge of probability p is then true with probability p."""
    true_edges = train.edges()
    false_edges = sample_negative_pairs(graph, len(true_edges), rng)
    probabilities = np.r_[rng.beta(2, 1, len(true_edges)), rng.beta(1, 2, len(false_edges))]
    records = EdgeRecords(*np.r_[true_edges, false_edges].astype(np.int32).T, probabilities=probabilities)
    adjacency, probability_matrix = records.merge(len(train), directed=False)
    return replace(train, adjacency=adjacency, probabilities=probability_matrix)


def _format_scores(scores: Iterable[float]) -> str:
    return " / ".join(f"{score:.3f}".removeprefix("0") for score in scores)

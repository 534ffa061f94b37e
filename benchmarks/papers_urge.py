"""The clustering and classification tables of the URGE slides (Hu, Cheng, Huang, Fang and Luo, 2017)."""

import polars as pl

import lacunet
from benchmarks.papers_setup import ExperimentConfig, print_pivot

# The slides' baselines drop the probabilities. A user would rather keep them as weights, or threshold them at 0.5.
EMBEDDINGS = (
    "blend",
    "urge-ejs",
    "urge-prwr",
    "deepwalk:probabilities=ignore",
    "line:probabilities=ignore",
    "node2vec:p=4,q=1,probabilities=ignore",
    "node2vec:p=0.25,q=0.25,probabilities=ignore",
    "deepwalk:probabilities=weights",
    "deepwalk:probabilities=0.5",
)
NETWORKS = ("krogan_core", "krogan_extended", "collins", "gavin")


def reproduce_clustering(config: ExperimentConfig) -> None:
    """Pair F1 against two lists of complexes, and the precision of a search for each protein's ten nearest."""
    methods = (*EMBEDDINGS, "mcl:probabilities=ignore", "mcl", "pkwikcluster", "mostprobpath")
    graphs = {name: lacunet.read_graph(config.data_directory / name / "edges.tsv.gz") for name in NETWORKS}
    for gold_standard in ("mips", "cyc2008"):
        options = {
            "complexes": config.data_directory / "complexes" / f"{gold_standard}.txt",
            "scores": ("pair_f1", "search_precision"),
        }
        table = pl.concat(config.evaluate_methods(name, graph, methods, **options) for name, graph in graphs.items())
        table.write_csv(config.work_directory / f"urge-clustering-{gold_standard}.csv")
        for score in options["scores"]:
            print_pivot(f"{score} against {gold_standard}, %", table.filter(score=score), ["graph"], percent=True)


def reproduce_classification(config: ExperimentConfig) -> None:
    """F1 of k nearest neighbors on obfuscated graphs without their attributes."""
    scores = "knn_micro_f1", "knn_macro_f1", "micro_f1", "macro_f1"
    for name, sigmas in (("dblp", (0.1, 0.5)), ("cora", (0.01, 0.1, 0.5))):
        directory = config.data_directory / name
        graph = lacunet.read_graph(
            directory / "edges.tsv.gz", nodes=directory / "nodes.csv", labels=directory / "labels.tsv"
        )
        options = {"scores": scores, "obfuscation": sigmas, "train_share": (0.2, 0.4, 0.6, 0.8)}
        table = config.evaluate_methods(name, graph, (*EMBEDDINGS, "ubayes+"), **options)
        table.write_csv(config.work_directory / f"urge-classification-{name}.csv")
        for score in ("micro_f1", "macro_f1"):
            score_by_method = pl.when(method="ubayes+").then(pl.lit(score)).otherwise(pl.lit(f"knn_{score}"))
            rows = table.filter(pl.col("score") == score_by_method)
            print_pivot(
                f"{name}: {score} by σ and training fraction, %", rows, ["obfuscation", "train_share"], percent=True
            )

"""Recall of held-out members of gene sets by `rank`, beside a random walk with restart and degree."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import lacunet
from benchmarks.measure import print_table
from benchmarks.proteins import build_variants, read_complexes, read_protein_networks
from lacunet.core.rows import normalize_rows_l1
from lacunet.embedding.inputs import compute_expected_weights


def run_suite(data_directory: Path, work_directory: Path) -> None:
    directory = data_directory / "disease_genes"
    graph = lacunet.read_graph(directory / "edges.tsv.gz", nodes=directory / "nodes.csv")
    members = pl.read_csv(directory / "labels.tsv.gz", separator="\t", schema_overrides={"node": pl.String})
    members = members.select(
        id="node", set="label", is_held_out=pl.col("fold") == (pl.col("label").rank("dense") - 1) % 10
    )
    rows = [("Disease genes", 100, *_measure_recalls(graph, members, 100))]
    for name, graph in read_protein_networks(data_directory).items():
        rows.append((name, 10, *_measure_recalls(graph, _split_complexes(graph, data_directory), 10)))
    print_table("Recall of held-out positives", ("sets", "top", "rank", "random walk", "degree"), rows)
    compare_variants(data_directory)


def compare_variants(data_directory: Path) -> None:
    """Print the recall of `rank` under each reading of the networks' scores."""
    graphs = read_protein_networks(data_directory)
    recalls: dict[str, list[str]] = {}
    for graph in graphs.values():
        members = _split_complexes(graph, data_directory)
        for variant, variant_graph in build_variants(graph).items():
            recalls.setdefault(variant, []).append(_measure_recalls(variant_graph, members, 10)[0])
    print_table("Recall in the top 10", ("scores as", *graphs), [(name, *row) for name, row in recalls.items()])


def _split_complexes(graph: lacunet.Graph, data_directory: Path) -> pl.DataFrame:
    """Hold out a third of each CYC2008 complex that has at least five proteins in `graph`."""
    rng = np.random.default_rng(0)
    id_by_protein = {node.removeprefix("4932."): node for node in graph.ids}
    rows = []
    for index, proteins in enumerate(read_complexes(data_directory, "cyc2008")):
        ids = [id_by_protein[protein] for protein in rng.permutation(proteins) if protein in id_by_protein]
        if len(ids) >= 5:
            rows += [(node, str(index), position % 3 == 0) for position, node in enumerate(ids)]
    return pl.DataFrame(rows, ["id", "set", "is_held_out"], orient="row")


def _measure_recalls(graph: lacunet.Graph, members: pl.DataFrame, top: int) -> list[str]:
    positives = members.filter(is_held_out=False).select("id", "set")
    names, set_indices = np.unique(positives["set"].to_numpy(), return_inverse=True)
    restart = csr_array((np.ones(len(positives)), (set_indices, graph.rows(positives["id"]))), (len(names), len(graph)))
    restart = restart.toarray().astype(np.float32)
    weights = compute_expected_weights(graph).astype(np.float32)
    walk = restart
    for _ in range(6):
        walk = 0.75 * restart + 0.25 * (walk @ normalize_rows_l1(weights))
    rankings = [lacunet.rank(graph, positives, top=top).select("id", "set")]
    for scores in (walk, weights.sum(axis=1)):
        best = np.argpartition(np.where(restart, np.inf, -scores), top, axis=1)[:, :top]
        rankings.append(pl.DataFrame({"id": graph.ids[best.ravel()].tolist(), "set": np.repeat(names, top).tolist()}))
    held_out = members.filter(is_held_out=True)
    recalls = []
    for ranking in rankings:
        hits = held_out.join(ranking.with_columns(is_hit=True), ["id", "set"], "left").fill_null(False)
        recalls.append(f"{hits.group_by('set').agg(pl.mean('is_hit'))['is_hit'].mean():.3f}")
    return recalls

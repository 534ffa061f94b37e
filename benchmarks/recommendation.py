"""The quality of recommendations on LightGCN's splits, beside popularity, and of a saved model on a grown graph."""

from pathlib import Path

import numpy as np
import polars as pl

import lacunet
from benchmarks.measure import print_table

TOP = 20
NEW_USER_FRACTION = 0.05
NEW_EDGE_FRACTION = 0.05


def run_suite(data_directory: Path, work_directory: Path) -> None:
    rows = [(name, *score_dataset(data_directory / name)) for name in ("lastfm", "gowalla")]
    print_table(f"Recall@{TOP}", ("data", "popularity", "links", "fitted on 90%, applied to all"), rows)


def score_dataset(directory: Path) -> list[float]:
    edges, test_edges = (
        pl.read_csv(directory / f"{name}.tsv.gz", separator="\t", infer_schema=False) for name in ("edges", "test")
    )
    nodes = pl.read_csv(directory / "nodes.csv", infer_schema=False)
    graph = lacunet.read_graph(edges, nodes=nodes, node_type="type")
    users = test_edges["source"].unique(maintain_order=True)

    new_users = edges["source"].unique().sort().sample(fraction=NEW_USER_FRACTION, seed=0).implode()
    is_old_edge = pl.Series(np.random.default_rng(0).random(len(edges)) >= NEW_EDGE_FRACTION)
    old_edges = edges.filter(is_old_edge, ~pl.col("source").is_in(new_users))
    old_graph = lacunet.read_graph(old_edges, nodes=nodes.filter(~pl.col("node").is_in(new_users)), node_type="type")
    results = (
        recommend_popular_items(edges, users),
        lacunet.links(graph, nodes=users.to_list(), top=TOP),
        lacunet.LinkPredictor().fit(old_graph).predict(graph, nodes=users.to_list(), top=TOP),
    )
    return [compute_recall(result, test_edges) for result in results]


def recommend_popular_items(edges: pl.DataFrame, users: pl.Series) -> pl.DataFrame:
    max_degree = edges["source"].value_counts()["count"].to_numpy().max()
    items = edges["target"].value_counts().sort("count", "target", descending=True).head(TOP + max_degree)
    pairs = users.to_frame().join(items, how="cross", maintain_order="left_right")
    return pairs.join(edges, on=["source", "target"], how="anti", maintain_order="left").group_by("source").head(TOP)


def compute_recall(result: pl.DataFrame, test_edges: pl.DataFrame) -> float:
    proposals = result.select(pl.col("source", "target").cast(pl.String), is_hit=True)
    outcomes = test_edges.join(proposals, on=["source", "target"], how="left").fill_null(False)
    return float(outcomes.group_by("source").agg(pl.col("is_hit").mean())["is_hit"].to_numpy().mean())

"""Benchmark graphs: synthetic ones of any size, and real ones with held-out edges."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import lacunet
from lacunet.core.rows import normalize_rows
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines
from lacunet.model_selection.splitters import hold_out_edges, split_rows

COMMUNITY_SIZE = 500
_MAX_CLASSIFIED_NODES = 20_000


def read_dataset(directory: Path) -> lacunet.Graph:
    """Read a data set with its attributes and labels, where it has them."""
    files = {"nodes": "nodes.csv", "features": "features.npz", "labels": "labels.tsv"}
    paths = {option: directory / name for option, name in files.items() if (directory / name).exists()}
    return lacunet.read_graph(directory / "edges.tsv.gz", **paths)


def get_attribute_flags(directory: Path) -> tuple[str | Path, ...]:
    """Return the options that give a command a data set's node table and features."""
    return "--nodes", directory / "nodes.csv", "--features", directory / "features.npz"


def assign_communities(n_nodes: int) -> np.ndarray:
    """Return each generated node's community. It is independent of the id, so no tool gains memory locality."""
    return np.random.default_rng(n_nodes).permutation(n_nodes) // COMMUNITY_SIZE


def generate_pairs(n_nodes: int, n_edges: int, seed: int = 0) -> np.ndarray:
    """Return `n_edges` distinct pairs with heavy-tailed degrees; about 70% of them lie inside a community."""
    rng = np.random.default_rng(seed)
    nodes_by_community = np.argsort(assign_communities(n_nodes), kind="stable")
    cumulative_weights = np.r_[0, np.cumsum(np.random.default_rng(n_edges).pareto(2.0, n_nodes) + 1)]
    sample_count = int(n_edges * 1.25) + 100
    sources = (
        np.searchsorted(cumulative_weights, np.sort(rng.random(sample_count)) * cumulative_weights[-1], "right") - 1
    )
    community_starts = sources // COMMUNITY_SIZE * COMMUNITY_SIZE
    is_internal = rng.random(sample_count) < 0.72
    low = np.where(is_internal, cumulative_weights[community_starts], 0)
    high = np.where(
        is_internal, cumulative_weights[np.minimum(community_starts + COMMUNITY_SIZE, n_nodes)], cumulative_weights[-1]
    )
    targets = np.searchsorted(cumulative_weights, low + rng.random(sample_count) * (high - low), "right") - 1
    keys = pl.Series((np.minimum(sources, targets) * n_nodes + np.maximum(sources, targets))[sources != targets])
    selected_keys = rng.permutation(keys.unique().sort().to_numpy())[:n_edges]
    return nodes_by_community[np.column_stack(np.divmod(selected_keys, n_nodes))]


def to_edge_table(pairs: np.ndarray, prefix: str = "n") -> pl.DataFrame:
    """Return pairs of numbers as an edge table with text ids."""
    return pl.DataFrame(pairs, ["source", "target"]).select((prefix + pl.all().cast(pl.String)).name.keep())


def generate_edge_file(work_directory: Path, n_nodes: int, n_edges: int) -> Path:
    """Write a generated edge list with the ids n0, n1 and so on, unless the file exists."""
    path = work_directory / f"edges-{n_nodes}-{n_edges}.tsv"
    if not path.exists():
        to_edge_table(generate_pairs(n_nodes, n_edges)).write_csv(path, separator="\t")
    return path


def generate_node_file(work_directory: Path, n_nodes: int, n_columns: int = 20) -> Path:
    """Write a table of numbers, codes, categories and booleans that depend on the community, with 20% missing."""
    path = work_directory / f"nodes-{n_nodes}-{n_columns}.csv"
    if not path.exists():
        rng = np.random.default_rng(n_columns)
        community = assign_communities(n_nodes)
        table = {"id": "n" + pl.int_range(n_nodes, eager=True).cast(pl.String)}
        for column in range(n_columns):
            community_values = rng.random(community.max() + 1)[community]
            latent = pl.Series(np.where(rng.random(n_nodes) < 0.5, community_values, rng.random(n_nodes)))
            prefix, values = [
                ("amount", (latent * 1000 + rng.normal(0, 30, n_nodes)).round(2)),
                ("code", (latent * 200).cast(pl.Int64) * 37 % 200),
                ("kind", "k" + (latent * 12).cast(pl.Int64).cast(pl.String)),
                ("flag", latent > 0.6),
            ][column % 4]
            table[f"{prefix}_{column}"] = values.scatter(np.flatnonzero(rng.random(n_nodes) < 0.2), None)
        pl.DataFrame(table).write_csv(path)
    return path


def compute_centered_auc(vectors: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the link AUC of cosines after subtracting the mean vector. Zero rows stay zero.

    Some tools give all vectors a common offset, which lowers the AUC of plain cosines but loses no information.
    """
    is_nonzero = vectors.any(axis=1, keepdims=True)
    mean = vectors.mean(axis=0, dtype=np.float64, where=is_nonzero).astype(vectors.dtype)
    centered = np.where(is_nonzero, vectors - mean, 0)
    return float(compute_auc(compute_pair_cosines(centered, positives), compute_pair_cosines(centered, negatives)))


class HoldoutGraph(NamedTuple):
    """A graph, a file of its training edges (90%), and the held-out pairs that score an embedding of that file."""

    graph: lacunet.Graph
    edge_path: Path
    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def create(cls, graph: lacunet.Graph, edge_path: Path) -> Self:
        train, positives, negatives = hold_out_edges(graph, 0.1, 0, max_edges=50_000)
        node_ids = pl.Series(graph.ids.tolist())
        pairs = {name: node_ids[rows] for name, rows in zip(("source", "target"), train.edges().T, strict=True)}
        pl.DataFrame(pairs).write_csv(edge_path, separator="\t")
        return cls(graph, edge_path, positives, negatives)

    def score_vectors(self, output: Path) -> tuple[float, float | str]:
        """Return the link AUC and the micro-F1 of an .npz file of ids and vectors. An absent node counts as zero."""
        with np.load(output) as archive:
            stored_vectors = np.nan_to_num(archive["vectors"])
            vectors = np.zeros((len(self.graph), stored_vectors.shape[1]), np.float32)
            vectors[self.graph.rows(archive["ids"].tolist())] = stored_vectors
        link_auc = compute_centered_auc(vectors, self.positives, self.negatives)
        if self.graph.labels is None:
            return link_auc, "-"
        vectors = normalize_rows(vectors)
        labels = self.graph.labels.list.first()
        train, test = split_rows(np.flatnonzero(labels.is_not_null())[:_MAX_CLASSIFIED_NODES], 0.5, 0)
        model = LogisticRegression(alpha=0.1, max_iter=300).fit(vectors[train], labels[train].to_list())
        return link_auc, float(model.score(vectors[test], labels[test].to_list()))

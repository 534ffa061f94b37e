"""Node clustering by average linkage or spherical k-means, with automatic selection of the cluster count."""

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import limit_threads
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.core.validation import check_integer
from lacunet.linalg.products import compute_pair_dot_products
from lacunet.neighbor_search.kmeans import sum_by_group
from lacunet.tasks.clustering.hierarchy import Hierarchy
from lacunet.tasks.clustering.silhouette import compute_silhouettes
from lacunet.tasks.clustering.spherical_kmeans import (
    MAX_SAMPLED_CLUSTER_COUNT,
    count_iterations,
    fit_sampled_kmeans,
    refine_clusters,
)
from lacunet.tasks.inputs import select_unit_vectors
from lacunet.tasks.result import ResultTable, build_node_columns

METHODS = ("hierarchical", "kmeans")
_MAX_SILHOUETTE_SAMPLE = 5000
_LOW_SILHOUETTE = 0.1


def cluster(
    embedding: Embedding,
    k: int | None = None,
    *,
    method: str = "hierarchical",
    seed: int = 0,
    threads: int | None = None,
) -> ResultTable:
    """Cluster nodes by the cosine similarity of their vectors.

    Parameters
    ----------
    embedding : Embedding
        The node vectors. A node with a zero vector is in no cluster.
    k : int, optional
        The number of clusters. The default is the count with the best silhouette, which is often many small
        clusters; the hierarchical method then adds `broad_cluster`, which merges those into a few large ones.
    method : {"hierarchical", "kmeans"}, default="hierarchical"
        Average linkage or spherical k-means.
    seed : int, default=0
        The random seed.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    ResultTable
        The columns `id`, `cluster` (numbered from 1, largest first) and `similarity`, the cosine to the cluster's
        centroid. `scores` holds the cluster count and the mean silhouette.

    References
    ----------
    P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis", 1987.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("x", "y")])
    >>> lacunet.cluster(lacunet.embed(graph, dim=8), k=2)["cluster"].to_list()
    [1, 1, 1, 2, 2]
    """
    rows, points = select_unit_vectors(embedding)
    _check_arguments(len(points), k, method, seed)
    sample_rows = create_rng(seed, "silhouette").permutation(len(points))[:_MAX_SILHOUETTE_SAMPLE]
    with limit_threads(threads):
        labels, broad_labels, method_diagnostics = _assign_clusters(points, k, method, sample_rows, seed)
        sums = sum_by_group(points, labels, labels.max() + 1)
        sizes = np.bincount(labels)
        silhouette = float(compute_silhouettes(points[sample_rows], labels[sample_rows], sums, sizes).mean())
        similarity = compute_pair_dot_products(points, normalize_rows(sums), np.arange(len(points)), labels)

    def build_column(name: str, values: np.ndarray) -> pl.Series:
        return pl.Series(name, values).clear(len(embedding)).scatter(rows, values)

    columns = [*build_node_columns("id", embedding, np.arange(len(embedding))), build_column("cluster", labels + 1)]
    if broad_labels is not None:
        columns.append(build_column("broad_cluster", broad_labels + 1))
    columns.append(build_column("similarity", similarity.astype(float).round(4)))
    diagnostics = _describe_clusters(sizes, silhouette, k, broad_labels, len(embedding) - len(rows))
    scores = pl.DataFrame({"clusters": [len(sizes)], "silhouette": [silhouette]})
    return ResultTable.from_columns(columns, diagnostics + method_diagnostics, scores)


def _check_arguments(point_count: int, k: int | None, method: str, seed: int) -> None:
    check_integer("seed", seed, 0)
    if method not in METHODS:
        raise InputError(f"method is {method!r}, but must be one of {', '.join(METHODS)}.")
    if not point_count:
        raise InputError(
            "Every vector is zero, so there is nothing to cluster. Embed a graph with links or attributes."
        )
    if k is not None:
        check_integer("k", k)
        if k > point_count:
            raise InputError(
                f"k is {k:,}, but there are vectors for only {format_count(point_count, 'node')}. Reduce k."
            )


def _assign_clusters(
    points: np.ndarray, k: int | None, method: str, sample_rows: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray | None, list[Diagnostic]]:
    """Return the cluster labels, those of the broad clusters if any, and diagnostics about approximations."""
    if method == "kmeans" and k is not None and k <= MAX_SAMPLED_CLUSTER_COUNT:
        return _relabel_by_size(fit_sampled_kmeans(points, k, seed)), None, []
    hierarchy = Hierarchy.fit(points, seed)
    cluster_count = k or hierarchy.select_cluster_count(sample_rows)
    labels = hierarchy.dendrogram.cut(k) if k else hierarchy.split_spurious_merges(cluster_count)
    broad_labels = None
    diagnostics = []
    if method == "kmeans":
        if not count_iterations(len(points), labels.max() + 1):
            template = "With so many nodes and clusters, k-means keeps its initial clusters, from average linkage."
            diagnostics.append(Diagnostic("kmeans_not_iterated", template))
        labels = refine_clusters(points, labels)
    else:
        if k is None:
            broad_labels = _relabel_by_size(hierarchy.dendrogram.cut(min(cluster_count, hierarchy.count_clusters(1))))
        if not hierarchy.is_exact:
            template = "For {count:,} nodes the linkage is approximate: it searches within k-means partitions."
            diagnostics.append(Diagnostic("approximate_linkage", template, count=len(points)))
    return _relabel_by_size(labels), broad_labels, diagnostics


def _relabel_by_size(labels: np.ndarray) -> np.ndarray:
    """Renumber the nonempty clusters from 0, largest first."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _describe_clusters(
    sizes: np.ndarray, silhouette: float, k: int | None, broad_labels: np.ndarray | None, zero_vector_count: int
) -> list[Diagnostic]:
    size_range = f"{sizes.min():,} to {format_count(sizes.max(), 'node')}"
    if singleton_count := int((sizes == 1).sum()):
        size_range += f" ({singleton_count:,} of a single node)"
    template = "{count} of {sizes}, with a silhouette of {silhouette:.2f}."
    if silhouette < _LOW_SILHOUETTE and len(sizes) > 1:
        template += " That is low: the cluster boundaries are largely arbitrary."
    count = format_count(len(sizes), "cluster")
    diagnostics = [Diagnostic("cluster_sizes", template, count=count, sizes=size_range, silhouette=silhouette)]
    if k is None:
        template = "That count maximizes the silhouette; {option} sets another."
        diagnostics.append(Diagnostic("selected_cluster_count", template, option=Option("k", flag="-k")))
    elif len(sizes) < k:
        template = "Many vectors are equal, so there are fewer than the requested {k:,} clusters."
        diagnostics.append(Diagnostic("fewer_clusters", template, k=k))
    if broad_labels is not None and broad_labels.max() + 1 < len(sizes):
        template = "The column broad_cluster merges them into {count:,}."
        diagnostics.append(Diagnostic("broad_clusters", template, count=int(broad_labels.max()) + 1))
    if zero_vector_count:
        template = "No cluster for {count} with a zero vector."
        diagnostics.append(Diagnostic("zero_vectors", template, count=format_count(zero_vector_count, "node")))
    return diagnostics

"""k-nearest-neighbor search by cosine similarity, and the neighbors' stability across possible worlds."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph, find_type_code
from lacunet.core.memory import require_memory
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.core.validation import check_integer
from lacunet.embedding.base import EmbeddingMethod, check_is_graph
from lacunet.embedding.registry import embed
from lacunet.gpu.devices import check_device, require_device_memory, select_search_function
from lacunet.neighbor_search.dense import SearchResult
from lacunet.proximity.worlds import sample_worlds
from lacunet.tasks.inputs import NodeQuery, check_is_embedding, resolve_query_rows, select_unit_vectors
from lacunet.tasks.result import ResultTable, build_node_columns

_BYTES_PER_NEIGHBOR = 100
_TARGET_RECALL = 0.95


def neighbors(
    embedding: Embedding,
    nodes: NodeQuery = None,
    k: int = 10,
    *,
    neighbor_type: str | None = None,
    exact: bool = False,
    worlds: int = 0,
    graph: Graph | None = None,
    method: EmbeddingMethod | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
) -> ResultTable:
    """Find the k nearest neighbors of nodes by cosine similarity.

    Parameters
    ----------
    embedding : Embedding
        The node vectors. A node with a zero vector has no neighbors and is no node's neighbor.
    nodes : id or iterable of ids, optional
        The query nodes, by id or display name. The default is every node.
    k : int, default=10
        The number of neighbors per query node.
    neighbor_type : str, optional
        The node type that the neighbors must have. The query nodes may have any type.
    exact : bool, default=False
        Compare every pair. Otherwise a large search is approximate, and `scores` holds its measured recall.
    worlds : int, default=0
        The number of possible worlds of the uncertain `graph` to sample and embed. Adds the column `stability`: the
        fraction of worlds in which the neighbor is again among the node's k nearest.
    graph : Graph, optional
        The graph that was embedded. Only `worlds` uses it.
    method : EmbeddingMethod or str, optional
        The method that embeds the worlds. The default is that of `embedding`, with default parameters.
    seed : int, default=0
        The random seed of the worlds and of an approximate search.
    threads : int, optional
        The number of threads. The default is every usable core.
    device : {"cpu", "cuda"}, default="cpu"
        Where to search `embedding`. "cuda" needs the `gpu` extra, and always compares every pair.

    Returns
    -------
    ResultTable
        The columns `node`, `rank`, `neighbor` and `similarity`; for typed nodes, also `neighbor_type`.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("x", "y"), ("y", "z"), ("z", "x")])
    >>> sorted(lacunet.neighbors(lacunet.embed(graph, dim=8), "a", k=2)["neighbor"])
    ['b', 'c']
    """
    check_is_embedding(embedding)
    check_integer("k", k)
    check_integer("worlds", worlds, 0)
    check_device(device)
    name_diagnostics: list[str] = []
    query_rows = resolve_query_rows(embedding, nodes, name_diagnostics)
    is_candidate = _select_node_type(embedding, neighbor_type)
    if worlds or graph is not None:
        _check_world_arguments(graph, worlds)
    with limit_threads(threads):
        result = find_nearest_rows(
            embedding, query_rows, k, is_candidate=is_candidate, exact=exact, seed=seed, device=device
        )
        queries, ranks = np.nonzero(result.rows >= 0)
        columns = [
            *build_node_columns("node", embedding, query_rows[queries]),
            pl.Series("rank", ranks + 1),
            *build_node_columns("neighbor", embedding, result.rows[queries, ranks]),
            pl.Series("similarity", result.scores[queries, ranks].clip(-1, 1)),
        ]
        if embedding.node_types is not None:
            columns.append(
                pl.Series("neighbor_type", embedding.node_types[result.rows[queries, ranks]].tolist(), pl.String)
            )
        diagnostics = _describe_search(embedding, query_rows, result)
        if graph is not None:
            stability = _estimate_stability(
                embedding, graph, query_rows, result.rows, is_candidate, worlds, method, seed
            )
            columns.append(pl.Series("stability", stability[queries, ranks]))
            template = "Stability is the fraction of {worlds} in which the neighbor is again among the k nearest."
            diagnostics.append(Diagnostic("stability", template, worlds=format_count(worlds, "sampled world")))
    scores = pl.DataFrame({"recall": [1.0 if result.recall is None else result.recall]})
    return ResultTable.from_columns(columns, [*name_diagnostics, *diagnostics], scores)


def find_neighbors(
    embedding: Embedding, node: Hashable, k: int = 10, neighbor_type: str | None = None
) -> list[tuple[Hashable, float]]:
    """Return the k nearest neighbors of `node` as (id, similarity) pairs."""
    check_integer("k", k)
    is_candidate = _select_node_type(embedding, neighbor_type)
    rows, scores, _ = find_nearest_rows(embedding, embedding.rows([node]), k, is_candidate=is_candidate)
    return list(zip(embedding.ids[rows[rows >= 0]].tolist(), scores[rows >= 0].clip(-1, 1).tolist(), strict=True))


def find_nearest_rows(
    embedding: Embedding,
    query_rows: np.ndarray,
    k: int,
    *,
    is_candidate: np.ndarray | None = None,
    exact: bool = False,
    recall: float = _TARGET_RECALL,
    seed: int = 0,
    device: str = "cpu",
) -> SearchResult:
    """Return the k nearest rows of each query row, padded with −1.

    `is_candidate` is a mask of the rows that may be neighbors. `exact`, `recall` and `seed` are as in
    `search_neighbors`.
    """
    nonzero_rows, vectors = select_unit_vectors(embedding)
    candidate_rows = nonzero_rows if is_candidate is None else nonzero_rows[is_candidate[nonzero_rows]]
    k = max(0, min(k, len(nonzero_rows) - 1, len(candidate_rows)))
    remedy = Diagnostic("reduce_k", "Reduce {option}.", option=Option("k", flag="-k"))
    require_memory(_BYTES_PER_NEIGHBOR * len(query_rows) * k, f"Listing {k:,} neighbors per node", remedy)
    require_device_memory(
        device, 8.0 * len(candidate_rows) * embedding.dim, f"Searching {len(candidate_rows):,} vectors"
    )
    vector_indices = np.full(len(embedding), -1)
    vector_indices[nonzero_rows] = np.arange(len(nonzero_rows))
    has_vector = vector_indices[query_rows] >= 0
    query_indices = vector_indices[query_rows[has_vector]]
    queries = vectors if np.array_equal(query_indices, np.arange(len(vectors))) else vectors[query_indices]
    candidates = vectors if len(candidate_rows) == len(vectors) else vectors[vector_indices[candidate_rows]]
    candidate_indices = np.full(len(embedding), -1)
    candidate_indices[candidate_rows] = np.arange(len(candidate_rows))
    exclude = candidate_indices[query_rows[has_vector]]
    search = select_search_function(device, exact=exact, recall=recall, seed=seed)
    result = search(queries, candidates, k, exclude=exclude)
    rows = np.full((len(query_rows), k), -1, np.int32)
    rows[has_vector] = np.where(result.rows >= 0, candidate_rows[result.rows], -1)
    scores = np.full((len(query_rows), k), -np.inf, np.float32)
    scores[has_vector] = result.scores
    return SearchResult(rows, scores, result.recall)


def _select_node_type(embedding: Embedding, node_type: str | None) -> np.ndarray | None:
    """Return a mask of the rows of `node_type`, or None if no type is given."""
    if node_type is None:
        return None
    if embedding.node_types is None:
        template = "The vectors have no node types, so none is {name!r}. Embed the graph with {types} or {bipartite}."
        options = {"types": Option("node_type"), "bipartite": Option("bipartite", True)}
        raise InputError(Diagnostic("no_node_types", template, name=node_type, **options))
    find_type_code(node_type, tuple(sorted(set(embedding.node_types.tolist()))), "node")
    return np.asarray(embedding.node_types == node_type)


def _check_world_arguments(graph: Graph | None, world_count: int) -> None:
    if graph is None:
        template = "Sampling worlds needs the graph that was embedded: pass {option}."
        raise InputError(Diagnostic("missing_graph", template, option=Option("graph", flag="--edges")))
    check_is_graph(graph)
    if not world_count:
        template = "The graph is only used to sample worlds: set their number, as in {option}."
        raise InputError(Diagnostic("missing_world_count", template, option=Option("worlds", 20)))
    if graph.probabilities is None:
        template = "Every edge is certain, so the graph has one world. Name the probability column with {option}."
        raise InputError(Diagnostic("certain_graph", template, option=Option("probability")))


def _estimate_stability(
    embedding: Embedding,
    graph: Graph,
    query_rows: np.ndarray,
    neighbor_rows: np.ndarray,
    is_candidate: np.ndarray | None,
    world_count: int,
    method: EmbeddingMethod | str | None,
    seed: int,
) -> np.ndarray:
    """Return the fraction of sampled worlds in which each of `neighbor_rows` is among its query's k nearest."""
    graph_rows = graph.find(embedding.ids)
    if (graph_rows < 0).any():
        missing_ids = format_list(embedding.ids[graph_rows < 0].tolist(), 3)
        raise InputError(f"The graph lacks nodes that have vectors: {missing_ids}. Pass the files that were embedded.")
    if missing_columns := [name for name in embedding.columns if name not in graph.column_types]:
        template = "The vectors were computed from the columns {columns}. Pass their table with {option}."
        raise InputError(
            Diagnostic("missing_columns", template, columns=format_list(missing_columns), option=Option("nodes"))
        )
    # A column that the embedding did not use, such as the label, is excluded from the worlds too.
    if embedding.method and graph.attributes is not None:
        graph = replace(graph, attributes=graph.attributes.select(embedding.columns) if embedding.columns else None)
    query_offsets = np.arange(len(query_rows))[:, None] * (len(graph) + 1)  # makes each (query, neighbor) one key
    if is_candidate is not None:
        is_candidate = np.isin(np.arange(len(graph)), graph_rows[is_candidate])
    counts = np.zeros(neighbor_rows.shape)
    with track_stage("Embedding sampled worlds", world_count) as advance:
        for world in sample_worlds(graph, world_count, seed):
            world_embedding = embed(world, method or embedding.method or None, dim=embedding.dim, seed=seed)
            result = find_nearest_rows(
                world_embedding, graph_rows[query_rows], neighbor_rows.shape[1], is_candidate=is_candidate, seed=seed
            )
            counts += np.isin(query_offsets + graph_rows[neighbor_rows], query_offsets + result.rows)
            advance(1)
    return counts / world_count


def _describe_search(embedding: Embedding, query_rows: np.ndarray, result: SearchResult) -> list[Diagnostic]:
    diagnostics = []
    skipped_rows = query_rows[~(result.rows >= 0).any(axis=1)]
    if len(skipped_rows):
        template = "No neighbors for {count} without nonzero vectors to compare: {ids}."
        ids = format_list(embedding.ids[skipped_rows].tolist(), 5)
        diagnostics.append(Diagnostic("no_neighbors", template, count=format_count(len(skipped_rows), "node"), ids=ids))
    if result.recall is not None:
        diagnostics += [
            Diagnostic(
                "search_recall",
                "The search was approximate, with a sampled recall of {recall:.1%}.",
                recall=result.recall,
            ),
            Diagnostic("exact_search_hint", "{option} compares every pair.", option=Option("exact", True)),
        ]
    return diagnostics

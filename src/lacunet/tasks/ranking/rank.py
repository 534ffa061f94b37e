"""The `rank` task: the nodes that most likely belong with given positives."""

from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.lookup import format_nodes
from lacunet.core.memory import require_memory
from lacunet.core.parallel import get_thread_count, limit_threads
from lacunet.core.validation import check_integer
from lacunet.core.value_samples import group_rows
from lacunet.embedding.base import check_is_graph
from lacunet.embedding.registry import embed
from lacunet.io.graph.node_sets import NodeSets, read_node_sets
from lacunet.tasks.inputs import remove_negative_edges
from lacunet.tasks.ranking.explanations import explain_candidates
from lacunet.tasks.ranking.features import RankingGraph
from lacunet.tasks.ranking.model import Ranker
from lacunet.tasks.ranking.queries import QueryBlock, QueryEngine, choose_block_size
from lacunet.tasks.ranking.training import train_ranker
from lacunet.tasks.result import ResultTable, build_node_columns

_MIN_COPY_JACCARD = 0.9
_BYTES_PER_NODE_AND_QUERY = 100
_BYTES_PER_RESULT_ROW = 200


def rank(graph: Graph, positives: object, *, top: int = 100, seed: int = 0, threads: int | None = None) -> ResultTable:
    """Rank candidates from positive examples alone, such as genes that belong with a list of disease genes.

    Parameters
    ----------
    graph : Graph
        A certain, uncertain or typed graph. Direction is not used.
    positives : list, mapping, table or path
        Ids or display names. For several sets: a mapping of set names to nodes, a table with a `set` column, or a
        GMT file. Unknown nodes are reported and left out.
    top : int, default=100
        The number of candidates for each set. They have the node types of the set's positives.
    seed : int, default=0
        The random seed.
    threads : int, optional
        The thread count. The default is every usable core.

    Returns
    -------
    ResultTable
        `set`, `rank` (from 1), `id`, `score` and `reasons`. `scores` has the recall of held-out positives among
        the `top`, for this method, a random walk with restart, degree and chance.

    Examples
    --------
    >>> import itertools, lacunet
    >>> edges = [*itertools.combinations("abcd", 2), *itertools.combinations("wxyz", 2), ("a", "z")]
    >>> lacunet.rank(lacunet.read_graph(edges), ["b", "c", "a"], top=1).select("id", "reasons").row(0)
    ('d', 'linked to a, b, c')
    """
    check_is_graph(graph)
    check_integer("top", top)
    check_integer("seed", seed, 0)
    diagnostics: list[str] = []
    sets = read_node_sets(positives, graph, "positive", diagnostics)
    return rank_sets(graph, sets, diagnostics, top=top, seed=seed, threads=threads)


def rank_sets(
    graph: Graph,
    sets: NodeSets,
    diagnostics: list[str],
    *,
    top: int,
    seed: int,
    threads: int | None = None,
    vectors: np.ndarray | None = None,
) -> ResultTable:
    """Return the result of `rank` for parsed `sets`. Blend's `vectors` are reused unless an input is left out."""
    original_graph = graph
    graph = remove_negative_edges(_exclude_set_copies(graph, sets.members, diagnostics), diagnostics)
    with limit_threads(threads):
        block_bytes = _BYTES_PER_NODE_AND_QUERY * len(graph) * choose_block_size(len(graph)) * get_thread_count()
        result_bytes = _BYTES_PER_RESULT_ROW * len(sets.names) * min(top, len(graph))
        require_memory(block_bytes + result_bytes, "Ranking", "Use fewer threads, sets or candidates.")
        if vectors is None or graph is not original_graph:
            vectors = embed(graph, seed=seed).vectors
        sets = _select_sets_with_evidence(sets, vectors.any(axis=1), diagnostics)
        engine = QueryEngine(RankingGraph.from_graph(graph, vectors), graph.node_type_codes)
        ranker, scores = train_ranker(engine, sets.members, top, seed)
        table = _rank_candidates(engine, ranker, sets.members, top, graph)
    columns = [
        pl.Series("set", sets.names, pl.String).gather(table["set"]),
        table["rank"],
        *build_node_columns("id", graph, table["node"].to_numpy()),
        table["score"],
        table["reasons"],
    ]
    summary = Diagnostic(
        "ranked",
        "Ranked {candidates} for {sets} of {positives} in all.",
        candidates=format_count(len(table), "candidate"),
        sets=format_count(len(sets.names), "set"),
        positives=format_count(sets.members.nnz, "positive"),
    )
    return ResultTable.from_columns(columns, [*diagnostics, summary, _describe_recall(scores)], scores)


def _exclude_set_copies(graph: Graph, members: csr_array, diagnostics: list[str]) -> Graph:
    """Drop the attribute columns in which one value flags a set, since they would give held-out positives away."""
    if graph.attributes is None:
        return graph
    set_sizes = np.diff(members.indptr)
    members_by_node = members.T.tocsr()

    def is_set_copy(rows: np.ndarray) -> bool:
        intersections = members_by_node[rows].sum(axis=0)
        return bool((intersections >= _MIN_COPY_JACCARD * (set_sizes + len(rows) - intersections)).any())

    copies = [
        column.name
        for column in graph.attributes
        if any(is_set_copy(np.unique(group["rows"])) for group in group_rows(column))
    ]
    if not copies:
        return graph
    template = "Left out the node columns that copy a set of positives: {columns}."
    diagnostics.append(Diagnostic("set_copies_excluded", template, columns=format_list(copies)))
    kept = [column for column in graph.attributes if column.name not in copies]
    return replace(graph, attributes=pl.DataFrame(kept) if kept else None)


def _select_sets_with_evidence(sets: NodeSets, has_evidence: np.ndarray, diagnostics: list[str]) -> NodeSets:
    """Drop and report the sets in which no positive has a link or an attribute. Raise `InputError` if none is left."""
    is_usable = sets.members @ has_evidence > 0
    if not is_usable.any():
        raise InputError("None of the positives has a link or an attribute, so nothing can be ranked. Check their ids.")
    if skipped := list(compress(sets.names, ~is_usable)):
        template = "Skipped the sets whose positives have no links and no attributes: {sets}."
        diagnostics.append(Diagnostic("sets_without_evidence", template, sets=format_list(skipped)))
    return NodeSets(list(compress(sets.names, is_usable)), sets.members[np.flatnonzero(is_usable)])


def _rank_candidates(engine: QueryEngine, ranker: Ranker, sets: csr_array, top: int, graph: Graph) -> pl.DataFrame:
    def rank_block(block: QueryBlock) -> pl.DataFrame:
        nodes, scores = ranker.select_top(block.features, block.is_candidate, top)
        is_valid = np.isfinite(scores)
        reasons = []
        for row, index in enumerate(range(block.indices.start, block.indices.stop)):
            positives = sets.indices[sets.indptr[index] : sets.indptr[index + 1]]
            labels = np.array(format_nodes(graph, positives), object)
            reasons += explain_candidates(engine.graph, labels, positives, nodes[row, is_valid[row]])
        rows, ranks = np.nonzero(is_valid)
        return pl.DataFrame(
            {
                "set": block.indices.start + rows,
                "rank": ranks + 1,
                "node": nodes[is_valid],
                "score": scores[is_valid].astype(np.float64),
                "reasons": pl.Series(reasons, dtype=pl.String),
            }
        )

    return pl.concat(engine.map_blocks(rank_block, sets, "Ranking"))


def _describe_recall(scores: pl.DataFrame) -> Diagnostic:
    if scores.is_empty():
        return Diagnostic("no_recall", "No set has two positives, so none was held out and the ranking is untested.")
    return Diagnostic(
        "recall",
        "Recall of {held_out:,} held-out positives in the top {top:,}: {rank:.3f} (random walk with restart "
        "{random_walk:.3f}, degree {degree:.3f}, chance {chance:.3f}).",
        held_out=scores["held_out"][0],
        top=scores["top"][0],
        **dict(scores.select("method", "recall").iter_rows()),
    )

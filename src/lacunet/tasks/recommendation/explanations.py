"""The `reasons` column of recommendations."""

import numpy as np
import polars as pl

from lacunet.core.graph import Graph
from lacunet.core.lookup import format_nodes


def explain_recommendations(
    graph: Graph, link_counts: np.ndarray, sources: np.ndarray, evidence: np.ndarray
) -> pl.Series:
    """Describe the evidence for each recommendation.

    Args:
        graph: The graph.
        link_counts: The link count of each recommended node.
        sources: The graph rows of `Candidates.sources`; −1 where there is none.
        evidence: Two columns: whether nearest users by links have the target, and whether those by content do.
    """
    rows, inverse = np.unique(sources, return_inverse=True)
    labels = [None if row < 0 else label for row, label in zip(rows, format_nodes(graph, rows), strict=True)]
    first, second, similar = (pl.Series(labels, dtype=pl.String).gather(column) for column in inverse.T)
    frame = pl.DataFrame(
        {
            "first": first,
            "second": second,
            "similar": similar,
            "has_peers": evidence[:, 0],
            "has_content_peers": evidence[:, 1],
            "count": link_counts,
        }
    )
    related = pl.concat_str("first", "second", separator=", ", ignore_nulls=True)
    phrases = [
        pl.when(pl.col("first").is_not_null())
        .then("those linked to it are also linked to " + related)
        .when("has_peers")
        .then(pl.lit("linked to nodes with similar links")),
        "similar to " + pl.col("similar"),
        pl.when(pl.col("has_content_peers") & pl.col("first").is_null()).then(pl.lit("linked to similar nodes")),
    ]
    count = pl.col("count")
    popularity = pl.when(count > 1).then(pl.format("popular: {} links", count)).otherwise(pl.lit("nothing direct"))
    reasons = pl.concat_str(phrases, separator="; ", ignore_nulls=True)
    return frame.select(reasons=pl.when(reasons != "").then(reasons).otherwise(popularity)).to_series()

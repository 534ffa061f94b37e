"""Over-representation of annotation terms in modules: hypergeometric tests with Benjamini-Hochberg correction."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
lazy from scipy.stats import hypergeom

from lacunet.io.graph.node_sets import NodeSets


def compute_enrichment(members: csr_array, terms: NodeSets) -> pl.DataFrame:
    """Test every module (a row of `members`) against every term, with the graph's nodes as the background.

    The table has the pairs that share a node, by module and p-value. The others have p = 1, and count toward the
    correction too (Benjamini and Hochberg, 1995).
    """
    overlaps = (members @ terms.members.T).tocoo()
    table = pl.DataFrame(
        {
            "module": overlaps.row.astype(np.int64) + 1,
            "term": pl.Series(terms.names, dtype=pl.String).gather(overlaps.col),
            "overlap": overlaps.data.astype(np.int64),
            "module_size": np.diff(members.indptr)[overlaps.row].astype(np.int64),
            "term_size": np.diff(terms.members.indptr)[overlaps.col].astype(np.int64),
        }
    )
    size_columns = ["overlap", "module_size", "term_size"]
    tests = table.select(size_columns).unique()
    overlap, module_size, term_size = tests.to_numpy().T
    tests = tests.with_columns(p_value=hypergeom.sf(overlap - 1, members.shape[1], term_size, module_size))
    test_count = members.shape[0] * len(terms.names)
    adjusted = pl.col("p_value") * test_count / pl.int_range(1, pl.len() + 1)
    return (
        table.join(tests, size_columns)
        .sort("p_value")
        .with_columns(q_value=adjusted.cum_min(reverse=True).clip(upper_bound=1))
        .sort("module", "p_value", "term")
    )

"""Joining a node table that is keyed by names, such as gene symbols, instead of by the edges' ids."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.core.lookup import NodeLookup
from lacunet.io.graph.names import NamedNodes, read_names
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.tabular.table import Table


class NodeTableMatcher:
    """Matches the keys of node tables to the nodes in `index`, as it is when a name is first looked up."""

    def __init__(self, index: NodeIndex, name_sources: Sequence[object], encoding: str | None) -> None:
        self._index = index
        self._name_sources = name_sources
        self._encoding = encoding

    def count_nodes(self, keys: pl.Series) -> int:
        """Return how many of `keys` are ids or, if none is, how many are names."""
        count = self._index.count_indexed(keys)
        return count or self._count_matches(keys)

    def translate_ids(self, table: Table, id_column: str) -> None:
        """Replace the names in `id_column` with ids, if more of its keys are names than ids.

        In a table that is keyed by ids, a key that differs from an id in letter case is another node.
        """
        if 2 * self._index.count_indexed(table.sample[id_column]) >= len(table.sample):
            return
        if table.sample[id_column].dtype != pl.String:
            return
        rows = table.collect_rows()
        keys = rows[id_column]
        if self._count_matches(keys) > 2 * self._index.count_indexed(keys):
            matches = self._nodes.match(keys.fill_null("").to_list())
            # Of a node's several keys, the one with the best rule is joined, and the others stay nodes of their own.
            best = pl.DataFrame({"key": keys, "row": matches.rows, "rule": matches.rules}).filter(pl.col("row") >= 0)
            best = best.sort("rule", "key").unique("row", keep="first")
            ids = pl.Series(self._nodes.ids[best["row"].to_numpy()].tolist(), dtype=pl.String)
            rows = rows.with_columns(keys.replace(best["key"], ids))
            table.diagnostics += self._nodes.match(best["key"].sort().to_list()).describe_inexact()
        table.batches = [rows]

    def _count_matches(self, keys: pl.Series) -> int:
        if keys.dtype != pl.String:
            return 0
        texts = keys.drop_nulls()
        if not self._name_sources and not (self._has_letters and texts.str.contains(r"\pL").any()):
            return self._index.count_indexed(texts)
        return int(np.count_nonzero(self._nodes.match(texts.to_list()).rows >= 0))

    @cached_property
    def _has_letters(self) -> bool:
        return bool(self._index.texts.str.contains(r"\pL").any())

    @cached_property
    def _nodes(self) -> NodeLookup:
        ids = self._index.texts.to_numpy()
        try:
            return read_names(NamedNodes(ids), self._name_sources, self._encoding)
        except InputError:  # the names may be of the node table's nodes alone; `attach_names` reports a real error
            return NamedNodes(ids)

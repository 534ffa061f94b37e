"""Looking up nodes by id or display name."""

from collections.abc import Hashable, Iterable
from functools import cache, cached_property

import numpy as np
import polars as pl

from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.formatting import format_list
from lacunet.core.name_matching import InexactIndex, MatchRule, NodeMatches, select_words

_MAX_NODES_FOR_SUGGESTIONS = 50_000


def to_object_array(values: Iterable[Hashable]) -> np.ndarray:
    """Return ids as a one-dimensional array of Python objects, even if they are tuples."""
    return values.astype(object, copy=False) if isinstance(values, np.ndarray) else np.fromiter(values, object)


def build_id_column(name: str, ids: Iterable[Hashable]) -> pl.Series:
    """Return ids as a column of strings, of integers, or else of objects."""
    values = to_object_array(ids).tolist()
    types = set(map(type, values)) - {type(None)}
    if all(issubclass(id_type, str) for id_type in types):
        return pl.Series(name, values, pl.String)
    if all(id_type is int or issubclass(id_type, np.integer) for id_type in types):
        integers = pl.Series(name, values, pl.Int64, strict=False)
        if integers.null_count() == values.count(None):
            return integers
    return pl.Series(name, values, pl.Object)


class NodeLookup:
    """A mixin that looks up nodes, for a class with `ids` and optional display `names` and `aliases`."""

    ids: np.ndarray
    names: np.ndarray | None
    aliases: np.ndarray | None = None
    node_types: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, nodes: Iterable[Hashable], *, by_name: bool = True) -> np.ndarray:
        """Return the row index of each node, or −1 for an unknown one.

        Parameters
        ----------
        nodes : iterable
            Ids, ids as a file spells them (7 and "7" are one node), or display names.
        by_name : bool, default=True
            Whether display names are matched.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.read_graph([(7, 8)]).find([8, "7", 9]).tolist()
        [1, 0, -1]
        """
        row_by_id = self._row_by_id
        rows = [row_by_id[node] if node in row_by_id else self._find_by_text(str(node), by_name) for node in nodes]
        return np.array(rows, np.int64)

    def rows(self, nodes: Iterable[Hashable]) -> np.ndarray:
        """Return the row index of each node, as `find` does, but raise `InputError` for an unknown one.

        Parameters
        ----------
        nodes : iterable
            Ids or display names.

        Examples
        --------
        >>> import lacunet
        >>> lacunet.read_graph([("a", "b")]).rows(["b"]).tolist()
        [1]
        """
        nodes = list(nodes)
        rows = self.find(nodes)
        if (rows < 0).any():
            unknown = nodes[int(np.argmax(rows < 0))]
            raise InputError(f"There is no node {unknown!r}.{self._suggest_node(str(unknown))}")
        return rows

    def match(self, nodes: Iterable[Hashable]) -> NodeMatches:
        """Match ids and names as a user types them. This is the entry point for every list of nodes from a user.

        The first rule that matches decides: an id, a display name, an id without its species or type prefix, any of
        these in another letter case, or an alias. A query that matches several nodes by that rule is ambiguous.

        Parameters
        ----------
        nodes : iterable
            Ids, names or aliases.

        Returns
        -------
        NodeMatches
            `rows` has −1 for an unknown or ambiguous query, and `describe()` reports those and the inexact matches.

        Examples
        --------
        >>> import lacunet
        >>> graph = lacunet.read_graph([("4932.YIL021W", "4932.YOR151C")], names={"4932.YOR151C": "RPB2"})
        >>> graph.match(["rpb2", "YIL021W", "YOR131C"]).rows.tolist()
        [1, 0, -1]
        """
        queries = list(nodes)
        rows = self.find(queries, by_name=False)
        rules = np.where(rows >= 0, MatchRule.ID, MatchRule.NONE)
        ambiguous: dict[Hashable, list[Hashable]] = {}
        find_candidates = cache(self._find_candidates)
        for index in np.flatnonzero(rows < 0).tolist():
            rule, candidates = find_candidates(str(queries[index]))
            if len(candidates) == 1:
                rows[index] = candidates[0]
                rules[index] = rule
            elif candidates:
                ambiguous[queries[index]] = self.ids[candidates].tolist()
        return NodeMatches(queries, rows, rules, ambiguous, self.ids)

    def _find_candidates(self, text: str) -> tuple[MatchRule, list[int]]:
        if rows := self._find_qualified(text):
            return MatchRule.ID, rows
        if text in self._rows_by_name:
            return MatchRule.NAME, self._rows_by_name[text]
        return self._inexact_index.find_candidates(text)

    def _find_qualified(self, text: str) -> list[int]:
        """Return the nodes whose id is `text` with their type as a prefix, or `text` without that prefix."""
        if self.node_types is None:
            return []
        rows = []
        for name in self.node_type_names:
            spellings = (f"{name}:{text}", text.removeprefix(f"{name}:"))
            matches = (self._row_by_text.get(spelling) for spelling in spellings)
            rows += [row for row in matches if row is not None and self.node_types[row] == name]
        return rows

    def _suggest_node(self, text: str) -> str:
        if not len(self):
            return ""
        if rows := self._find_candidates(text)[1]:
            names = self.ids[rows] if self.names is None or len(rows) > 1 else self.names[rows]
            return f" Did you mean {' or '.join(repr(name or self.ids[rows[0]]) for name in names[:5].tolist())}?"
        may_be_typo = len(self) <= _MAX_NODES_FOR_SUGGESTIONS and select_words([text])
        choices = select_words([*self._rows_by_name, *self._row_by_text]) if may_be_typo else []
        return suggest_closest(text, choices) or f" Ids look like {self.ids[0]!r}."

    def _find_by_text(self, text: str, by_name: bool) -> int:
        if text in self._row_by_text or not by_name:
            return self._row_by_text.get(text, -1)
        if rows := self._find_qualified(text):
            if len(rows) > 1:
                raise InputError(f"The id {text!r} may be {' or '.join(map(str, self.ids[rows]))}. Write it in full.")
            return rows[0]
        rows = self._rows_by_name.get(text, [-1])
        if len(rows) > 1:
            raise InputError(f"The name {text!r} belongs to several nodes: {self.ids[rows].tolist()}. Give an id.")
        return rows[0]

    @cached_property
    def node_type_names(self) -> tuple[str, ...]:
        """The node types, sorted; empty if the nodes have none."""
        return () if self.node_types is None else tuple(sorted(set(self.node_types.tolist())))

    @cached_property
    def _inexact_index(self) -> InexactIndex:
        return InexactIndex(self.ids, self.names, self.aliases, self.node_types)

    @cached_property
    def _row_by_id(self) -> dict[Hashable, int]:
        return dict(zip(self.ids.tolist(), range(len(self)), strict=True))

    @cached_property
    def _row_by_text(self) -> dict[str, int]:
        return dict(zip(map(str, self.ids.tolist()), range(len(self)), strict=True))

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate([] if self.names is None else self.names.tolist()):
            if name:
                rows.setdefault(name, []).append(row)
        return rows


def format_nodes(lookup: NodeLookup, rows: np.ndarray) -> list[str]:
    """Return the display name of each of `rows`, or its id as text where it has none."""
    ids = lookup.ids[rows]
    names = ids if lookup.names is None else lookup.names[rows]
    return [str(name or node) for name, node in zip(names, ids, strict=True)]


def resolve_nodes(lookup: NodeLookup, nodes: Iterable[Hashable], notes: list[str]) -> np.ndarray:
    """Return the rows of the `nodes` that match, and append to `notes` which were inexact, unknown or ambiguous.

    Raise InputError if `nodes` is not empty and none matches.
    """
    matches = lookup.match(nodes)
    if len(matches.queries) and not len(matches.matched_rows):
        if len(queries := list(dict.fromkeys(matches.queries))) == 1:
            lookup.rows(queries)  # raises, with a suggestion
        example = f" Ids look like {lookup.ids[0]!r}." if len(lookup) else ""
        raise InputError(f"There is no node for any of {format_list(list(map(repr, queries)), 20)}.{example}")
    notes += matches.describe()
    return matches.matched_rows

"""Matching the names that users type to nodes, where no id or display name is equal."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count, format_list

_SPECIES_PREFIX = re.compile(r"^[0-9]+[.:](?=[^\W\d_])")  # as in STRING's 4932.YOR151C, or 9606:CDC42
_MAX_LISTED_NAMES = 50
_MAX_EXAMPLES = 3


class MatchRule(IntEnum):
    """How a query matched a node, in order of precedence."""

    ID = 0
    NAME = 1
    UNPREFIXED_ID = 2
    CASE_INSENSITIVE = 3
    ALIAS = 4
    CASE_INSENSITIVE_ALIAS = 5
    NONE = 6


_DESCRIPTION_BY_RULE = {
    MatchRule.UNPREFIXED_ID: "without the prefix",
    MatchRule.CASE_INSENSITIVE: "in another letter case",
    MatchRule.ALIAS: "by an alias",
    MatchRule.CASE_INSENSITIVE_ALIAS: "by an alias in another letter case",
}


class InexactIndex:
    """The rows of a set of nodes, by each key that an inexact `MatchRule` compares."""

    def __init__(
        self, ids: np.ndarray, names: np.ndarray | None, aliases: np.ndarray | None, node_types: np.ndarray | None
    ) -> None:
        self._rows: dict[MatchRule, dict[str, list[int]]] = {rule: {} for rule in _DESCRIPTION_BY_RULE}
        for row, text in enumerate(map(str, ids.tolist())):
            self._add_key(MatchRule.CASE_INSENSITIVE, _fold_case(text), row)
            unprefixed = _SPECIES_PREFIX.sub(
                "", text if node_types is None else text.removeprefix(f"{node_types[row]}:")
            )
            if unprefixed != text:
                self._add_key(MatchRule.UNPREFIXED_ID, unprefixed, row)
                self._add_key(MatchRule.CASE_INSENSITIVE, _fold_case(unprefixed), row)
        for row, name in enumerate([] if names is None else names.tolist()):
            if name:
                self._add_key(MatchRule.CASE_INSENSITIVE, _fold_case(name), row)
        self._pending_aliases = aliases

    def find_candidates(self, text: str) -> tuple[MatchRule, list[int]]:
        """Return the first rule by which `text` matches any node, and the rows of those nodes."""
        folded = _fold_case(text)
        for rule, rows_by_key in self._rows.items():
            if rule == MatchRule.ALIAS:
                self._add_pending_aliases()
            key = text if rule in (MatchRule.UNPREFIXED_ID, MatchRule.ALIAS) else folded
            if key in rows_by_key:
                return rule, rows_by_key[key]
        return MatchRule.NONE, []

    def _add_pending_aliases(self) -> None:
        """Index the aliases on their first use: STRING has millions for one species."""
        if self._pending_aliases is None:
            return
        for row, aliases in enumerate(self._pending_aliases.tolist()):
            for alias in aliases:
                self._add_key(MatchRule.ALIAS, alias, row)
                self._add_key(MatchRule.CASE_INSENSITIVE_ALIAS, _fold_case(alias), row)
        self._pending_aliases = None

    def _add_key(self, rule: MatchRule, key: str, row: int) -> None:
        rows = self._rows[rule].setdefault(key, [])
        if row not in rows:
            rows.append(row)


@dataclass(frozen=True)
class NodeMatches:
    """The result of `NodeLookup.match`.

    Attributes:
        queries: The ids or names that were looked up.
        rows: The row index for each query, or −1 if it is unknown or ambiguous.
        rules: The `MatchRule` of each query; `NONE` where its row is −1.
        ambiguous: The candidates' ids for each query that matches several nodes.
        ids: The ids of all nodes.
    """

    queries: Sequence[Hashable]
    rows: np.ndarray
    rules: np.ndarray
    ambiguous: dict[Hashable, list[Hashable]]
    ids: np.ndarray

    @property
    def matched_rows(self) -> np.ndarray:
        """The rows of the matched queries, in their order."""
        return self.rows[self.rows >= 0]

    def drop_case_variants(self) -> Self:
        """Unmatch a query in another letter case whose node's exact id is a query too: a table lists them as two."""
        is_variant = self.rules == MatchRule.CASE_INSENSITIVE
        is_variant[is_variant] = np.isin(self.rows[is_variant], self.rows[self.rules == MatchRule.ID])
        rules = np.where(is_variant, MatchRule.NONE, self.rules)
        return replace(self, rows=np.where(is_variant, -1, self.rows), rules=rules)

    def describe_inexact(self) -> list[str]:
        """Return a diagnostic for each inexact rule that matched, with examples."""
        diagnostics: list[str] = []
        for rule, description in _DESCRIPTION_BY_RULE.items():
            if row_by_query := dict(self._select(self.rules == rule)):
                examples = [f"{query} as {self.ids[row]}" for query, row in row_by_query.items()]
                diagnostic = Diagnostic(
                    "inexact_names",
                    "Matched {count} {description}: {examples}.",
                    count=format_count(len(examples), "name"),
                    description=description,
                    examples=format_list(examples, _MAX_EXAMPLES),
                )
                diagnostics.append(diagnostic)
        return diagnostics

    def describe_unmatched(self) -> list[str]:
        """Return one diagnostic for all unknown queries and one for all ambiguous ones."""
        unknown = [repr(query) for query in dict(self._select(self.rows < 0)) if query not in self.ambiguous]
        ambiguous = [f"{query!r} ({format_list(ids, _MAX_EXAMPLES)})" for query, ids in self.ambiguous.items()]
        return [
            Diagnostic(
                f"{adjective}_names",
                "Skipped {count}: {names}.",
                count=format_count(len(names), f"{adjective} name"),
                names=format_list(names, _MAX_LISTED_NAMES),
            )
            for adjective, names in (("unknown", unknown), ("ambiguous", ambiguous))
            if names
        ]

    def describe(self) -> list[str]:
        """Return the diagnostics for the inexact matches, then those for the unmatched queries."""
        return [*self.describe_inexact(), *self.describe_unmatched()]

    def _select(self, mask: np.ndarray) -> Iterator[tuple[Hashable, int]]:
        return ((self.queries[index], int(self.rows[index])) for index in np.flatnonzero(mask).tolist())


def select_words(texts: Iterable[str]) -> list[str]:
    """Return the `texts` to suggest for a typo. Similar identifiers, such as KRAS and NRAS, are unrelated."""
    return [text for text in texts if len(text) > 4 and not text.isupper() and not re.search(r"\d", text)]


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()

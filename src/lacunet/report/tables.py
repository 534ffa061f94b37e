"""The rows of a page's tables. A node is a row index of the graph."""

from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.core.graph import Graph
from lacunet.report.colorings import is_input_key
from lacunet.report.colors import Coloring
from lacunet.report.data import ReportData
from lacunet.report.sections import Bar, build_bar
from lacunet.tasks.result import ResultTable

_MAX_ROWS = 12
_MAX_LISTED_MEMBERS = 5
_MAX_CANDIDATE_SETS = 12
_MIN_CANDIDATES_PER_SET = 3
_MAX_ENRICHED_VALUES = 3
_MIN_ENRICHMENT = 0.25
_MIN_OBSERVED_MEMBERS = 3
_MIN_PROBABILITY_CHANGE = 0.01
_WELL_SEPARATED_SILHOUETTE = 0.5


class GroupRow(NamedTuple):
    """A cluster or a module, its members of highest degree, and its first row in the task's result."""

    number: int
    size: int
    members: list[int]
    fields: dict[str, object]


class Finding(NamedTuple):
    """A node or a pair with an explanation, which a click shows on the map.

    Attributes:
        number: The index into the page's list of findings.
        rows: The node, or the two nodes.
        fields: Its row in the task's result.
        title: The panel's heading.
        notes: The panel's text.
        is_linked: Whether the pair is an edge of the graph.
    """

    number: int
    rows: list[int]
    fields: dict[str, object]
    title: str
    notes: list[str]
    is_linked: bool = False

    def encode(self, map_indices: np.ndarray) -> dict[str, object]:
        """Return the JSON for the page's script."""
        nodes = map_indices[self.rows].tolist()
        return {"nodes": nodes, "title": self.title, "notes": self.notes, "isLinked": self.is_linked}


class Tables(NamedTuple):
    """The tables of a page. `clusters` has one for each level, by its column name."""

    clusters: dict[str, list[GroupRow]]
    modules: list[GroupRow]
    proposals: list[Finding]
    candidates: list[Finding]
    denoised: list[Finding]

    def list_findings(self) -> list[Finding]:
        """Return the findings in the order of their numbers."""
        return [*self.proposals, *self.candidates, *self.denoised]

    def list_rows(self) -> np.ndarray:
        """Return the nodes that the tables refer to, which must be on the map."""
        members = [group.members for group in chain(self.modules, *self.clusters.values())]
        return np.fromiter(chain(*members, *(finding.rows for finding in self.list_findings())), int)


def build_tables(graph: Graph, report: ReportData) -> Tables:
    """Select the leading rows of each result."""
    numbers = count()
    return Tables(
        {level: _list_groups(graph, report.clusters, level) for level in _select_cluster_levels(report.clusters)},
        [] if report.modules is None else _list_groups(graph, report.modules, "module"),
        _list_proposals(graph, report.proposals, numbers),
        [] if report.candidates is None else _list_candidates(graph, report.candidates, numbers),
        [] if report.denoised is None else _list_changed_edges(graph, report.denoised, numbers),
    )


def find_enriched_values(colorings: dict[str, Coloring], level: str, number: int) -> list[Bar]:
    """Return the values that are most overrepresented in a cluster, with the fraction of its members that have them.

    Members without a value in a column don't count toward that column's fractions.
    """
    is_member = colorings[level].codes == number - 1
    candidates = []
    for coloring in (coloring for key, coloring in colorings.items() if is_input_key(key)):
        is_observed = coloring.codes >= 0
        observed_count = int((is_member & is_observed).sum())
        if observed_count >= _MIN_OBSERVED_MEMBERS:
            counts = coloring.count_members(is_member)
            enrichment = counts / observed_count - coloring.count_members(is_observed) / is_observed.sum()
            best = int(enrichment.argmax())
            bar = build_bar(coloring.values[best], int(counts[best]), observed_count, detail=coloring.name)
            candidates.append((enrichment[best], bar))
    top = sorted(candidates, reverse=True)[:_MAX_ENRICHED_VALUES]
    return [bar for enrichment, bar in top if enrichment >= _MIN_ENRICHMENT]


def _select_cluster_levels(clusters: ResultTable) -> list[str]:
    """Return the cluster columns that get a table. The broad ones come first if many clusters are poorly separated."""
    n_clusters, silhouette = clusters.scores.row(0)
    needs_broad = (
        n_clusters > _MAX_ROWS
        and silhouette < _WELL_SEPARATED_SILHOUETTE
        and 1 < clusters["broad_cluster"].drop_nulls().n_unique() < n_clusters
    )
    return ["broad_cluster", "cluster"] if needs_broad else ["cluster"]


def _list_groups(graph: Graph, table: ResultTable, column: str) -> list[GroupRow]:
    """Return the groups with the lowest numbers, which are the largest clusters or the best modules."""
    groups = []
    for members in table.filter(pl.col(column) <= _MAX_ROWS).sort(column, maintain_order=True).partition_by(column):
        rows = graph.rows(members["id"])
        listed = rows[np.argsort(-graph.degrees[rows], kind="stable")[:_MAX_LISTED_MEMBERS]]
        groups.append(GroupRow(members[column][0], len(rows), listed.tolist(), members.row(0, named=True)))
    return groups


def _list_proposals(graph: Graph, proposals: ResultTable, numbers: Iterator[int]) -> list[Finding]:
    # The values of `reasons` are public, so their spelling changes only on the page.
    reasons = pl.col("reasons").cast(pl.String).str.replace_all(r"(\d shared|some of their) neighbour", "$1 neighbor")
    return [
        Finding(
            next(numbers),
            graph.rows([row["source"], row["target"]]).tolist(),
            row,
            "Proposed link",
            [f"Score: {row['score']:#.2g}", row["reasons"]],
        )
        for row in proposals.with_columns(reasons).iter_rows(named=True)
    ]


def _list_candidates(graph: Graph, candidates: ResultTable, numbers: Iterator[int]) -> list[Finding]:
    names = candidates["set"].unique(maintain_order=True).head(_MAX_CANDIDATE_SETS)
    max_rank = max(_MIN_CANDIDATES_PER_SET, _MAX_ROWS // max(1, len(names)))
    listed = candidates.filter(pl.col("set").is_in(names.implode()), pl.col("rank") <= max_rank)
    return [
        Finding(
            next(numbers),
            graph.rows([row["id"]]).tolist(),
            row,
            f"Candidate {row['rank']} for {row['set']}",
            [row["reasons"]],
        )
        for row in listed.iter_rows(named=True)
    ]


def _list_changed_edges(graph: Graph, denoised: ResultTable, numbers: Iterator[int]) -> list[Finding]:
    """Return the edges whose probability rose most, and then those whose probability fell most."""
    change = pl.col("probability") - pl.col("prior")
    halves = [
        denoised.filter(signed >= _MIN_PROBABILITY_CHANGE)
        .sort(signed, descending=True, maintain_order=True)
        .head(_MAX_ROWS // 2)
        for signed in (change, -change)
    ]
    findings = []
    for row in pl.concat(halves).iter_rows(named=True):
        note = (
            f"The rest of the graph {'raises' if row['probability'] > row['prior'] else 'lowers'} its probability "
            f"from {row['prior']:.2f} to {row['probability']:.2f}."
        )
        rows = graph.rows([row["source"], row["target"]]).tolist()
        findings.append(Finding(next(numbers), rows, row, "Denoised link", [note], is_linked=True))
    return findings

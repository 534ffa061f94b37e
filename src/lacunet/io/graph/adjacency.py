"""From edge rows to CSR matrices: merging duplicate and reverse edges, and dropping self-loops and zeros."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.edge_records import EdgeRecords
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import run_chunks
from lacunet.core.rows import replace_data
from lacunet.io.graph.edges import EdgeRows
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.options import ReadOptions

_ROWS_PER_CHUNK = 100_000
_ROW_SHIFT = 32
_HIGH_WORD, _LOW_WORD = (1, 0) if sys.byteorder == "little" else (0, 1)


class EdgeEvent(NamedTuple):
    """A reason for merging or dropping edges. `template` has the field `count`, which includes the noun."""

    code: str
    template: str
    noun: str
    plural: str
    merge_rule: str | None = None


type EdgeCounts = Counter[EdgeEvent]  # a Counter, so that partitions can be summed


@dataclass(frozen=True)
class MergedEdges:
    """A graph's weights, probabilities and records, and the counts of merged and dropped rows."""

    adjacency: csr_array
    probabilities: csr_array | None
    counts: EdgeCounts
    records: EdgeRecords | None = None
    zero_probability_records: EdgeRecords | None = None


def describe_counts(counts: EdgeCounts) -> list[str]:
    """Return a diagnostic for each event that occurred."""
    return [
        Diagnostic(
            event.code, event.template, count=format_count(count, event.noun, event.plural), rule=event.merge_rule
        )
        for event, count in counts.items()
        if count
    ]


def build_adjacency(
    rows: EdgeRows, ids: np.ndarray, row_of_code: np.ndarray, directed: bool, options: ReadOptions
) -> MergedEdges:
    """Return the matrices over `ids`. This consumes `rows.values`, to limit peak memory."""
    if directed and rows.is_undirected is not None and options.directed is None:
        _append_reverse_edges(rows, rows.is_undirected)
    edges = _SortedEdges(rows, ids, row_of_code, directed, options.merge)
    edges.drop_edges(np.equal(*edges.get_endpoints()), "dropped_self_loops", "self-loop", "self-loops")
    if rows.times is None or edges.values:  # rows of two nodes and a time are separate events
        edges.merge_duplicates()
        if not directed:
            edges.merge_reverse_edges()
    zero_records = None
    if "probability" in edges.values and not options.min_probability and not edges.values["probability"].all():
        zero_records = edges.build_records().select(edges.values["probability"] == 0)
    for role in list(edges.values):
        edges.drop_edges(edges.values[role] == 0, "dropped_zero_edges", f"edge of {role} zero", f"edges of {role} zero")
    if options.min_probability:
        condition = f"below probability {options.min_probability:g}"
        is_below = edges.values["probability"] < options.min_probability
        edges.drop_edges(is_below, "dropped_improbable_edges", f"edge {condition}", f"edges {condition}")
    if not edges.qualifiers:
        return MergedEdges(*edges.build_matrices(), edges.counts, None, zero_records)
    records = edges.build_records()
    return MergedEdges(*records.merge(len(ids), directed), edges.counts, records, zero_records)


def _append_reverse_edges(rows: EdgeRows, mask: np.ndarray) -> None:
    """List the undirected edges of a mixed graph in both directions."""
    sources = np.append(rows.sources, rows.targets[mask])
    rows.targets = np.append(rows.targets, rows.sources[mask])
    rows.sources = sources
    rows.lines = np.append(rows.lines, rows.lines[mask])
    rows.values = {role: np.append(values, values[mask]) for role, values in rows.values.items()}
    if rows.types:
        rows.types = rows.types._replace(codes=np.append(rows.types.codes, rows.types.codes[mask]))
    if rows.times:
        rows.times = rows.times._replace(values=np.append(rows.times.values, rows.times.values[mask]))


class _SortedEdges:
    """Edges sorted by the int64 key `row << 32 | column << 1 | is_swapped`.

    An undirected edge has row <= column, and `is_swapped` records that its input row listed the reverse.
    Rows of one pair are different edges if their `qualifiers`, "type" and "time", differ.
    """

    def __init__(
        self, rows: EdgeRows, ids: np.ndarray, row_of_code: np.ndarray, directed: bool, merge_rule: str | None
    ) -> None:
        self.rows = rows
        self.ids = ids
        self.directed = directed
        self.merge_rule = merge_rule
        self.counts: EdgeCounts = Counter()
        self.keys = np.empty(len(rows.sources), np.int64)

        def compute_keys(start: int, stop: int) -> None:
            sources = row_of_code.take(rows.sources[start:stop])
            targets = row_of_code.take(rows.targets[start:stop])
            if directed:
                high_words = sources
                low_words = 2 * targets
            else:
                high_words = np.minimum(sources, targets)
                low_words = 2 * np.maximum(sources, targets) | (sources > targets)
            self.keys[start:stop] = high_words.astype(np.int64) << _ROW_SHIFT | low_words

        run_chunks(compute_keys, len(self.keys), _ROWS_PER_CHUNK)
        self.values: dict[str, np.ndarray] = {}
        self.lines = rows.lines[:0]  # needed only to report conflicting values
        self.qualifiers: dict[str, np.ndarray] = {}
        if rows.types:
            self.qualifiers["type"] = rows.types.codes
        if rows.times:
            self.qualifiers["time"] = rows.times.values
        if rows.values or self.qualifiers:
            order = self._sort_qualified_rows() if self.qualifiers else np.argsort(self.keys)
            self.keys = self.keys.take(order)
            self.qualifiers = {role: values.take(order) for role, values in self.qualifiers.items()}
            if rows.values:
                self.lines = rows.lines.take(order)
            self.values = {role: rows.values.pop(role).take(order) for role in list(rows.values)}
        else:
            self.keys.sort()

    def get_endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the column of each edge."""
        words = self.keys.view(np.int32)
        return words[_HIGH_WORD::2], words[_LOW_WORD::2] >> 1

    def drop_edges(self, mask: np.ndarray, code: str, noun: str, plural: str) -> None:
        """Drop the edges in `mask`, and count them."""
        if dropped_count := int(np.count_nonzero(mask)):
            self.values = {role: values[~mask] for role, values in self.values.items()}
            self._filter_keys(~mask)
            self.counts[EdgeEvent(code, "Dropped {count}, and kept the nodes.", noun, plural)] = dropped_count

    def merge_duplicates(self) -> None:
        """Merge the rows that repeat an edge in the same direction. Their weights are summed."""
        if merged_count := self._merge_equal_keys({"weight": "sum", "probability": self.merge_rule}):
            template = "Merged {count}; their weights were added." if "weight" in self.values else "Merged {count}."
            self.counts[EdgeEvent("merged_edge_rows", template, "repeated row", "repeated rows")] = merged_count

    def merge_reverse_edges(self) -> None:
        """Merge the two directions of each undirected edge."""
        rules = {"weight": self.merge_rule, "probability": self.merge_rule}
        if merged_count := self._merge_equal_keys(rules, are_reversed=True):
            template = "Merged the two directions of {count}."
            if self.merge_rule and self.values:
                template = "Merged the two directions of {count}, taking the {rule} of their values."
            self.counts[EdgeEvent("merged_directions", template, "edge", "edges", self.merge_rule)] = merged_count

    def build_matrices(self) -> tuple[csr_array, csr_array | None]:
        """Return the weights, and the probabilities if there are any. This frees the keys."""
        node_count = len(self.ids)
        entry_count = len(self.keys) if self.directed else 2 * len(self.keys)
        index_dtype = np.int32 if entry_count < 2**31 else np.int64
        indptr = np.searchsorted(self.keys, np.arange(node_count + 1, dtype=np.int64) << _ROW_SHIFT).astype(index_dtype)
        indices = self.get_endpoints()[1].astype(index_dtype, copy=False)
        # Each entry holds its edge's number from 1, so that one transposition serves both matrices.
        edge_numbers = np.arange(1, len(indices) + 1, dtype=index_dtype) if self.values else np.ones(len(indices), bool)
        self.keys = self.keys[:0].copy()
        self.lines = self.lines[:0].copy()
        pattern = csr_array((edge_numbers, indices, indptr), shape=(node_count, node_count))
        del edge_numbers, indices
        if not self.directed:
            pattern = pattern + pattern.T.tocsr()
        data = {role: np.append(0.0, values)[pattern.data] for role, values in self.values.items()}
        weights = replace_data(pattern, data["weight"] if "weight" in data else np.ones(entry_count))
        probabilities = replace_data(pattern, data["probability"]) if "probability" in data else None
        return weights, probabilities

    def build_records(self) -> EdgeRecords:
        """Return the edges with their types and times, each in the orientation of its row."""
        rows, columns = self.get_endpoints()
        # The XOR of both endpoints where the row was swapped, else 0: this exchanges them without a branch.
        swap_mask = (rows ^ columns) & -(self.keys.view(np.int32)[_LOW_WORD::2] & 1)
        types = TypeCodes(self.qualifiers["type"], self.rows.types.names).drop_unused() if self.rows.types else None
        return EdgeRecords(
            sources=rows ^ swap_mask,
            targets=columns ^ swap_mask,
            types=types.codes if types else None,
            type_names=types.names if types else (),
            times=self.qualifiers.get("time"),
            are_dates=bool(self.rows.times and self.rows.times.are_dates),
            weights=self.values.get("weight"),
            probabilities=self.values.get("probability"),
        )

    def _sort_qualified_rows(self) -> np.ndarray:
        """Return the order of the rows by pair, then by qualifiers, direction and values."""
        # A sort is several times as fast as an argsort, so each row's index is packed below its pair's leading bits.
        index_bits = len(self.keys).bit_length()
        node_bits = (len(self.ids) - 1).bit_length()
        rows, columns = self.get_endpoints()
        packed = rows.astype(np.uint64)
        packed <<= node_bits
        packed |= columns.view(np.uint32)
        packed >>= max(0, 2 * node_bits + index_bits - 64)
        packed <<= index_bits
        packed |= np.arange(len(packed), dtype=np.uint64)
        packed.sort()
        order = (packed & (1 << index_bits) - 1).view(np.int64)
        packed >>= index_bits
        is_tie = packed[1:] == packed[:-1]
        entries = np.flatnonzero(np.append(is_tie, False)[: len(order)] | np.append(False, is_tie)[: len(order)])
        tied_rows = order[entries]
        keys = self.keys[tied_rows]
        sort_columns = [
            keys >> 1,
            *(values[tied_rows] for values in self.qualifiers.values()),
            keys & 1,
            *(values[tied_rows] for values in self.rows.values.values()),
        ]
        frame = pl.DataFrame(sort_columns, orient="col")
        order[entries] = tied_rows[frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()]
        return order

    def _filter_keys(self, mask: np.ndarray) -> None:
        self.keys = self.keys[mask]
        self.qualifiers = {role: values[mask] for role, values in self.qualifiers.items()}
        if self.values:
            self.lines = self.lines[mask]

    def _merge_equal_keys(self, rules: dict[str, str | None], *, are_reversed: bool = False) -> int:
        """Merge runs of equal keys, and return the number of removed rows. Without a rule, values must be equal."""
        is_first = np.ones(len(self.keys), bool)
        keys = self.keys >> 1 if are_reversed else self.keys  # bit 0 is `is_swapped`
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        del keys
        for values in self.qualifiers.values():
            is_first[1:] |= values[1:] != values[:-1]
        if is_first.all():
            return 0
        for role, values in self.values.items():
            if rule := rules[role]:
                self.values[role] = _reduce_runs(values, np.flatnonzero(is_first), rule, role)
            else:
                self._check_equal_values(role, np.flatnonzero(~is_first), are_reversed)
                self.values[role] = values[is_first]
        self._filter_keys(is_first)
        return len(is_first) - len(self.keys)

    def _check_equal_values(self, role: str, duplicates: np.ndarray, are_reversed: bool) -> None:
        """Raise InputError for the earliest line at which an edge in `duplicates` differs from its predecessor."""
        values = self.values[role]
        conflicts = duplicates[values[duplicates] != values[duplicates - 1]]
        conflicts = conflicts[~np.isclose(values[conflicts], values[conflicts - 1], rtol=1e-7, atol=0)]
        if not len(conflicts):
            return
        index = int(conflicts[np.argmin(np.maximum(self.lines[conflicts], self.lines[conflicts - 1]))])
        entries = sorted([index - 1, index], key=lambda entry: self.lines[entry])
        locations = [self.rows.locate_line(self.lines[entry]) for entry in entries]
        first, second = (
            f"{values[entry]:.10g} ({table.format_location(line)})"
            for entry, (table, line) in zip(entries, locations, strict=True)
        )
        remedies: list[str | Option] = [Option("merge", "mean"), ", max, min or sum"]
        if not self.directed:
            remedies = [Option("directed", True), " to keep the directions apart, or ", *remedies]
        if are_reversed and all(str(self.ids[endpoints[index]]).isdigit() for endpoints in self.get_endpoints()):
            remedies += [". If the columns are two types of node, pass ", Option("bipartite", True), " instead"]
        diagnostic = Diagnostic(
            "conflicting_edge_rows",
            "{name}: the edge between {pair} is listed {listing}, with the {role} {first} and {second}. Pass {remedy}.",
            name=" and ".join(dict.fromkeys(table.name for table, _ in locations)),
            pair=" and ".join(repr(self.ids[endpoints[index]]) for endpoints in self.get_endpoints()),
            listing="both ways" if are_reversed else "twice",
            role=role,
            first=first,
            second=second,
            remedy=join_messages(remedies, ""),
        )
        raise InputError(diagnostic)


def _reduce_runs(values: np.ndarray, offsets: np.ndarray, rule: str, role: str) -> np.ndarray:
    if rule == "mean":
        return np.add.reduceat(values, offsets) / np.diff(offsets, append=len(values))
    if rule == "sum" and role == "probability":
        return 1 - np.multiply.reduceat(1 - values, offsets)  # noisy-OR of independent observations: 1 − ∏(1 − p)
    return {"sum": np.add, "max": np.maximum, "min": np.minimum}[rule].reduceat(values, offsets)

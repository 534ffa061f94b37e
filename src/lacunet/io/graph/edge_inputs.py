"""Reading one or several edge inputs, and concatenating their rows."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.io.graph.edge_columns import split_edge_names
from lacunet.io.graph.edge_times import EdgeTimes
from lacunet.io.graph.edges import EdgeRows, describe_directed_input, read_edge_rows
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.node_index import NodeIndex
from lacunet.io.graph.type_codes import TypeCodes
from lacunet.io.options import ReadOptions

_COLUMN_KEYWORDS = ("source", "target", "weight", "probability", "edge_type", "time")
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zip", ".zst")


@dataclass
class EdgeInput:
    """One edge file or object, and the edge type that the caller gave it."""

    source: GraphSource
    rows: EdgeRows
    type_name: str | None

    @property
    def declares_directed(self) -> bool:
        """Whether the input or any of its rows declares directed edges."""
        is_undirected = self.rows.is_undirected
        return bool(self.source.directed if is_undirected is None else not is_undirected.all())


def read_source_rows(
    source: GraphSource, sources: list[GraphSource], options: ReadOptions, index: NodeIndex, node_codes: np.ndarray
) -> EdgeRows:
    """Read the rows of one of `sources`. An option that names a column applies to the sources that have it."""
    overrides: dict[str, Any] = {}
    for keyword in _COLUMN_KEYWORDS:
        column = getattr(options, keyword)
        is_absent = column not in (None, "none") and not source.edges.find_column(column)
        if is_absent and any(other.edges.find_column(column) for other in sources):
            overrides[keyword] = None
    options = replace(options, **overrides)
    if options.time is None:
        options = replace(options, time=source.time_column)
    if len(sources) > 1:
        options = _drop_inapplicable_options(source, sources, options)
    split_edge_names(source.edges, options)
    codes = node_codes if source.has_index_endpoints else None
    return read_edge_rows(source.edges, options, index, codes, source.edge_type_column)


def choose_direction(inputs: list[EdgeInput], options: ReadOptions) -> tuple[bool, list[str]]:
    """Return whether the graph is directed, and a diagnostic for each input that made it so."""
    if options.directed is not None:
        return bool(options.directed), []
    notes: list[str] = [describe_directed_input(part.rows.table.name) for part in inputs if part.declares_directed]
    return bool(notes), notes


def concatenate_rows(inputs: list[EdgeInput], options: ReadOptions, notes: list[str]) -> EdgeRows:
    """Return the rows of all inputs. An input without edge types is one type; a missing value is 1."""
    if len(inputs) == 1 and inputs[0].type_name is None:
        return inputs[0].rows
    parts = [part.rows for part in inputs]
    if options.min_probability is not None and not any("probability" in rows.values for rows in parts):
        raise InputError(f"No edge input has probabilities to compare with {options.min_probability}.")
    types = [
        part.rows.types if part.rows.types and not part.type_name else TypeCodes.from_name(name, len(part.rows.lines))
        for part, name in zip(inputs, _name_edge_types(inputs), strict=True)
    ]
    type_names = tuple(sorted({name for codes in types for name in codes.names}))
    roles = [role for role in ("weight", "probability") if any(role in rows.values for rows in parts)]
    offsets = np.cumsum([0, *(int(rows.lines.max(initial=0)) + 1 for rows in parts[:-1])])
    directions = [
        np.full(len(part.rows.lines), not part.source.directed)
        if part.rows.is_undirected is None
        else part.rows.is_undirected
        for part in inputs
    ]
    return EdgeRows(
        parts[0].table,
        np.concatenate([rows.sources for rows in parts]),
        np.concatenate([rows.targets for rows in parts]),
        np.concatenate([rows.lines + offset for rows, offset in zip(parts, offsets, strict=True)]),
        {role: np.concatenate([rows.values.get(role, np.ones(len(rows.lines))) for rows in parts]) for role in roles},
        np.concatenate(directions),
        TypeCodes(np.concatenate([codes.recode(type_names) for codes in types]), type_names),
        _concatenate_times(parts, notes),
        tables_by_offset={int(offset): rows.table for rows, offset in zip(parts, offsets, strict=True)},
    )


def _drop_inapplicable_options(source: GraphSource, sources: list[GraphSource], options: ReadOptions) -> ReadOptions:
    """Keep `channels` for STRING's tables. `min_probability` is applied to the concatenated rows."""
    has_scores = [bool(other.edges.find_first_column("combinedscore")) for other in (source, *sources)]
    channels = options.channels if has_scores[0] or not any(has_scores) else ()
    return replace(options, min_probability=None, channels=channels)


def _name_edge_types(inputs: list[EdgeInput]) -> list[str]:
    """Return each input's given type, else its file's stem, else as much of its name as makes it unique."""
    paths = [PurePath(part.rows.table.name) for part in inputs]
    stems = [(path.with_suffix("") if path.suffix in _COMPRESSION_SUFFIXES else path).stem for path in paths]
    names = []
    for number, (part, path, stem) in enumerate(zip(inputs, paths, stems, strict=True), 1):
        if part.type_name:
            names.append(part.type_name)
        elif str(path).startswith("The "):  # an object, which has no name of its own
            names.append(f"edges{number}")
        elif paths.count(path) > 1:
            raise InputError(f"{path} is given twice. Pass each edge file once.")
        else:
            names.append(stem if stems.count(stem) == 1 else str(path))
    return names


def _concatenate_times(parts: list[EdgeRows], notes: list[str]) -> EdgeTimes | None:
    timed = [(rows.table.name, rows.times) for rows in parts if rows.times and len(rows.lines)]
    if not timed:
        return None
    name_by_is_date = {times.are_dates: name for name, times in timed}
    if len(name_by_is_date) > 1:
        raise InputError(
            f"The times are dates in {name_by_is_date[True]} and numbers in {name_by_is_date[False]}. Use one."
        )
    earliest = min(times.values.min() for _, times in timed)
    template = "{name} has no times, so its edges have the earliest one."
    notes += [Diagnostic("static_edges", template, name=rows.table.name) for rows in parts if not rows.times]
    values = [rows.times.values if rows.times else np.full(len(rows.lines), earliest) for rows in parts]
    return EdgeTimes(np.concatenate(values), timed[0][1].are_dates)

"""An adjacency or incidence matrix that was saved as a table."""

import re

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.io.graph.formats.matrices import read_matrix
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.tabular.header import are_endpoint_names, is_number
from lacunet.io.tabular.table import LINE, Table, normalize_name
from lacunet.io.tabular.values import parse_numbers

_MIN_ZERO_FRACTION = 0.25
_MIN_TRUNCATED_SAMPLE_ROWS = 30


def is_matrix_table(table: Table, edge_column_names: frozenset[str]) -> bool:
    """Return whether a table is a matrix. `edge_column_names` are the normalized names that mark an edge list."""
    if not table.has_header:
        return table.sample.width > 3 and _is_unlabeled_square(table.sample)
    labels = [str(label) for label in table.sample.to_series(0)]
    names = table.columns[1:]
    if len(labels) > 1 and None not in _match_columns(labels, names):
        return True
    is_edge_list = (
        len(names) < 2
        or len(edge_column_names.intersection(map(normalize_name, table.columns))) > 1
        or any(are_endpoint_names(*pair) for pair in zip(table.columns[:2], names, strict=False) if len(pair[0]) > 1)
    )
    return not is_edge_list and (_is_unlabeled_square(table.sample) or _is_incidence_table(table.sample, labels))


def read_matrix_table(table: Table) -> GraphSource:
    """Read the matrix. A missing value is a zero. Rows and columns with different labels are two sets of nodes."""
    frame = table.collect_rows()
    labels = [str(label) for label in frame[table.columns[0]]]
    names = table.columns[1:]
    matched = _match_columns(labels, names)
    ids: pl.Series | None = None
    if not table.has_header and len(frame) == len(table.columns):
        values = _parse_matrix(table, frame, table.columns)
    elif table.has_header and len(labels) == len(names) and set(matched) == set(names):
        values = _parse_matrix(table, frame, list(filter(None, matched)))
        ids = frame[table.columns[0]]
    elif table.has_header and len(frame) == len(table.columns) and _is_unlabeled_square(table.sample):
        values = _parse_matrix(table, frame, table.columns)
        ids = pl.Series(table.columns)
    elif table.has_header and names and _are_two_node_sets(labels, names):
        return _read_incidence_table(table, frame, labels)
    else:
        raise InputError(
            f"{table.name} is no adjacency matrix: its rows must match its columns, "
            "or have distinct labels that no column has."
        )
    source = read_matrix(values, table.name, first_id=1)
    if ids is not None:
        source.nodes = Table.from_frame(table.name, ids.to_frame("id"))
    source.edges.diagnostics += [*table.diagnostics, _describe_matrix(table, "an adjacency matrix")]
    return source


def _read_incidence_table(table: Table, frame: pl.DataFrame, labels: list[str]) -> GraphSource:
    names = table.columns[1:]
    values = _parse_matrix(table, frame, names)
    rows, columns = np.nonzero(values)
    lines = frame[LINE].gather(rows)
    entries = pl.DataFrame(
        {LINE: lines, "source": rows, "target": columns + len(labels), "weight": values[rows, columns]}
    )
    edges = Table.from_frame(table.name, entries)
    edges.separator = table.separator
    edges.diagnostics += [*table.diagnostics, _describe_matrix(table, "an incidence matrix, from rows to columns")]
    if not set(labels).isdisjoint(names):
        labels = [f"row:{label}" for label in labels]
        names = [f"column:{name}" for name in names]
    nodes = Table.from_frame(table.name, pl.DataFrame({"id": [*labels, *names]}))
    types = ("row", "column")
    return GraphSource(edges, nodes=nodes, preserves_order=True, has_index_endpoints=True, endpoint_types=types)


def _describe_matrix(table: Table, description: str) -> Diagnostic:
    return Diagnostic("read_as_matrix", "{name}: read as {description}.", name=table.name, description=description)


def _parse_matrix(table: Table, frame: pl.DataFrame, names: list[str]) -> np.ndarray:
    columns = []
    for name in names:
        numbers = parse_numbers(frame[name]).values
        is_invalid = numbers.is_null() & frame[name].is_not_null()
        if is_invalid.any():
            problem = f"{frame[name].filter(is_invalid)[0]!r} is not a number."
            raise table.create_error(frame[LINE].filter(is_invalid)[0], problem)
        columns.append(numbers.fill_null(0))
    return np.column_stack(columns)


def _match_columns(labels: list[str], names: list[str]) -> list[str | None]:
    """Return the column of each row label: the one that equals it, or its form under R's `make.names`."""
    unused = set(names)
    columns = []
    for label in labels:
        syntactic_name = re.sub(r"[^\w.]", ".", label if re.match(r"[^\W\d_]|\.(?!\d)", label) else f"X{label}")
        column = next((name for name in (label, syntactic_name) if name in unused), None)
        unused.discard(column)
        columns.append(column)
    return columns


def _are_two_node_sets(labels: list[str], names: list[str]) -> bool:
    """Return whether row labels are distinct, and either differ from the column names or are numbers as those are."""
    are_disjoint = not any(_match_columns(labels, names))
    return len(set(labels)) == len(labels) and (are_disjoint or all(map(is_number, (*labels, *names))))


def _is_unlabeled_square(sample: pl.DataFrame) -> bool:
    """Return whether `sample` starts a square of numbers that has a zero diagonal or is symmetric."""
    if not (len(sample) == sample.width or _MIN_TRUNCATED_SAMPLE_ROWS < len(sample) < sample.width):
        return False
    values = _parse_sample(sample[:, : len(sample)])
    return values is not None and bool(not values.diagonal().any() or np.allclose(values, values.T))


def _is_incidence_table(sample: pl.DataFrame, labels: list[str]) -> bool:
    """Return whether distinct `labels` precede numbers that are too often zero to be ids."""
    if len(labels) < 2 or len(set(labels)) < len(labels) or (values := _parse_sample(sample[:, 1:])) is None:
        return False
    is_binary = bool(np.isin(values, (0, 1)).all())
    if all(map(is_number, labels)):
        return is_binary and values.shape[1] > 2
    has_empty_corner = sample.columns[0] == "column 1"
    return is_binary or has_empty_corner or bool((values[:, :2] == 0).mean(axis=0).min() >= _MIN_ZERO_FRACTION)


def _parse_sample(sample: pl.DataFrame) -> np.ndarray | None:
    """Return `sample` as a matrix with 0 for a null, or None if it has a value that is not a number."""
    if not all(dtype.is_numeric() or dtype in (pl.String, pl.Boolean) for dtype in sample.dtypes):
        return None
    numbers = sample.cast(pl.Float64, strict=False)
    return numbers.fill_null(0).to_numpy() if numbers.null_count().equals(sample.null_count()) else None

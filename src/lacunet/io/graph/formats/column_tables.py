"""Assembling the columns that an adapter extracts from a graph library into node and edge tables."""

import numpy as np
import polars as pl

from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import build_column
from lacunet.io.tabular.table import Table, deduplicate_names, normalize_name

_VALUE_NAMES = ("weight", "weights", "probability", "probabilities")


def build_frame(columns: list[pl.Series]) -> pl.DataFrame:
    """Return a frame of `columns`, renaming those with duplicate names."""
    return pl.DataFrame(dict(zip(deduplicate_names(column.name for column in columns), columns, strict=True)))


def build_edge_table(name: str, endpoints: np.ndarray, columns: list[pl.Series]) -> Table:
    """Return the table of m × 2 `endpoints` and their `columns`. A missing weight is 1, as in NetworkX."""
    endpoint_columns = [pl.Series("source", endpoints[:, 0]), pl.Series("target", endpoints[:, 1])]
    return Table.from_frame(name, build_frame([*endpoint_columns, *map(_fill_missing_weights, columns)]))


def weigh_parallel_edges(endpoints: np.ndarray, columns: list[pl.Series], options: ReadOptions) -> list[pl.Series]:
    """Return a column of weights that sum to each edge's multiplicity, or none if the edges already have values."""
    if options.weight or options.probability or any(normalize_name(column.name) in _VALUE_NAMES for column in columns):
        return []
    if options.directed is not False or options.merge:
        return [pl.Series("weight", np.ones(len(endpoints)))]
    # Opposite directions become one edge with the larger multiplicity, as in NetworkX's `to_undirected`.
    edges = pl.DataFrame({"source": endpoints[:, 0], "target": endpoints[:, 1]}).with_columns(
        count=pl.len().over("source", "target"), low=endpoints.min(axis=1), high=endpoints.max(axis=1)
    )
    return edges.select(weight=pl.col("count").max().over("low", "high") / pl.col("count")).get_columns()


def _fill_missing_weights(column: pl.Series) -> pl.Series:
    if column.name.lower() != "weight" or not column.has_nulls():
        return column
    return build_column(column.name, [1 if value is None else value for value in column])

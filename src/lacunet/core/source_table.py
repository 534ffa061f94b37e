"""A node table as the user gave it, for the results and models that need more than its parsed values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False)
class SourceTable:
    """An unparsed node table, and its relation to the graph that was read from it.

    Attributes:
        rows: All rows and columns. For a text file it is a function that splits the file's bytes again, since those
            take a fraction of the memory of one string per value.
        id_column: The column with the node ids.
        is_text: Whether the table's format stores every value as text.
        node_ids: The graph's `ids`.
        node_indices: For each row, the index of its node; -1 for a row of totals.
        attributes: The parsed columns, by their names in `rows`. Each is named as in the graph's `attributes`.
        decimal: The `decimal` option of `read_graph`.
        day_first: The `day_first` option of `read_graph`.
    """

    rows: pl.DataFrame | Callable[[], pl.DataFrame]
    id_column: str
    is_text: bool
    node_ids: np.ndarray
    node_indices: np.ndarray
    attributes: Mapping[str, pl.Series]
    decimal: str | None = None
    day_first: bool | None = None

    def load_rows(self) -> pl.DataFrame:
        """Return all rows and columns."""
        return self.rows if isinstance(self.rows, pl.DataFrame) else self.rows()

    def compute_row_indices(self) -> pl.Series:
        """Return the index of each node's first row, null for a node without a row."""
        nodes, first_rows = np.unique(self.node_indices, return_index=True)
        indices = np.full(len(self.node_ids), -1)
        indices[nodes[nodes >= 0]] = first_rows[nodes >= 0]
        return pl.Series(indices).replace(-1, None)

    def match_attributes(self, attributes: pl.DataFrame | None) -> dict[str, str]:
        """Map the names in `attributes` to the names in `rows`, for the columns that are unchanged since parsing.

        A copy of the graph may have masked or replaced values, which the source rows must not restore.
        """
        current = {} if attributes is None else attributes.to_dict()
        return {
            parsed.name: name
            for name, parsed in self.attributes.items()
            if parsed.name in current and current[parsed.name].equals(parsed, check_dtypes=True)
        }

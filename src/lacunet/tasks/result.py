"""The table that every task returns, and the node columns in it."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
import polars as pl

from lacunet.core.diagnostics import join_messages
from lacunet.core.embedding import Embedding
from lacunet.core.graph import Graph
from lacunet.core.lookup import build_id_column


class ResultTable(pl.DataFrame):
    """A Polars data frame with the quality metrics and the diagnostics of the task that produced it.

    Frames derived from it, such as by `filter`, have neither.

    Attributes
    ----------
    scores : polars.DataFrame
        The task's quality metrics, such as cross-validated F1 or the recall of an approximate search.
    notes : tuple of str
        The diagnostics: the metrics as text, and any nodes or columns that were skipped.

    Examples
    --------
    >>> import lacunet
    >>> embedding = lacunet.embed(lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a")]), dim=4)
    >>> result = lacunet.neighbors(embedding, "a")
    >>> isinstance(result, lacunet.ResultTable), result.scores["recall"][0]
    (True, 1.0)
    """

    scores: pl.DataFrame = pl.DataFrame()
    notes: tuple[str, ...] = ()

    @classmethod
    def from_columns(cls, columns: list[pl.Series], notes: Iterable[str], scores: pl.DataFrame | None = None) -> Self:
        """Build a result table.

        Parameters
        ----------
        columns : list of polars.Series
            The columns, of equal length.
        notes : iterable of str
            The diagnostics.
        scores : polars.DataFrame, optional
            The quality metrics. The default is an empty frame.

        Returns
        -------
        ResultTable

        Examples
        --------
        >>> import lacunet, polars as pl
        >>> lacunet.ResultTable.from_columns([pl.Series("id", [1, 2])], ["Two nodes."]).notes
        ('Two nodes.',)
        """
        table = cls(columns)
        table.notes = tuple(notes)
        if scores is not None:
            table.scores = scores
        return table

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        # Polars' own pickling would drop `notes` and `scores`.
        return self.from_columns, (self.get_columns(), self.notes, self.scores)

    def summary(self) -> str:
        """Describe the result and its quality.

        Returns
        -------
        str
            The notes, one per line.

        Examples
        --------
        >>> import lacunet, polars as pl
        >>> print(lacunet.ResultTable.from_columns([pl.Series("id", [1, 2])], ["Two nodes."]).summary())
        Two nodes.
        """
        return join_messages(self.notes)


def build_node_columns(name: str, nodes: Graph | Embedding, rows: np.ndarray) -> list[pl.Series]:
    """Return the ids of `rows` as the column `name`, followed by their display names if `nodes` has any."""
    if 0 < len(rows) < len(nodes):
        ids = build_id_column(name, nodes.ids[rows])
    else:
        ids = build_id_column(name, nodes.ids).gather(rows)
    if nodes.names is None:
        return [ids]
    return [ids, pl.Series("name" if name == "id" else f"{name}_name", nodes.names[rows].tolist(), pl.String)]

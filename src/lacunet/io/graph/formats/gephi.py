"""The `Type` column of Gephi's edge table, which holds each edge's direction."""

import numpy as np
import polars as pl

from lacunet.io.tabular.table import normalize_name

_UNDIRECTED = ("undirected", "mutual")
_DIRECTIONS = ("directed", "mixed", *_UNDIRECTED)


def is_direction_column(sample: pl.Series) -> bool:
    """Return whether a column is named "type" or "direction", and has no values other than Gephi's directions."""
    if normalize_name(sample.name) not in ("type", "direction") or sample.dtype not in (pl.String, pl.Null):
        return False
    return bool(sample.cast(pl.String).str.to_lowercase().is_in(_DIRECTIONS).all())


def parse_undirected_mask(directions: pl.Series) -> np.ndarray | None:
    """Return whether each edge is undirected, or None if no value is a direction.

    Gephi's importer reads every other value as directed, including "Mixed" and an empty field.
    """
    values = directions.cast(pl.String).str.to_lowercase()
    if not values.is_in(_DIRECTIONS).any():
        return None
    return values.is_in(_UNDIRECTED).fill_null(False).to_numpy()

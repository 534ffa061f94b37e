"""Embeddings as Polars frames."""

import numpy as np
import polars as pl

from lacunet.core.embedding import Embedding
from lacunet.core.lookup import build_id_column
from lacunet.io.vectors.header import NODE_TYPE_COLUMN

_TRANSPOSE_BLOCK_ROWS = 1024


def build_vector_frame(embedding: Embedding) -> pl.DataFrame:
    """Return the columns id, name (if there are names), evidence, node_type (if there are types), v0, v1 and so on."""
    columns = [build_id_column("id", embedding.ids)]
    if embedding.names is not None:
        columns.append(pl.Series("name", embedding.names.tolist(), pl.String))
    columns.append(pl.Series("evidence", embedding.evidence.tolist(), pl.String))
    if embedding.node_types is not None:
        columns.append(pl.Series(NODE_TYPE_COLUMN, embedding.node_types.tolist(), pl.String))
    return pl.DataFrame(columns).hstack(build_dimension_columns(embedding))


def build_dimension_columns(embedding: Embedding) -> pl.DataFrame:
    """Return the columns v0, v1 and so on. The transpose is blocked to stay in the CPU cache."""
    columns = np.empty(embedding.vectors.shape[::-1], np.float32)
    for start in range(0, len(embedding), _TRANSPOSE_BLOCK_ROWS):
        rows = slice(start, start + _TRANSPOSE_BLOCK_ROWS)
        columns[:, rows] = embedding.vectors[rows].T
    return pl.DataFrame({f"v{index}": column for index, column in enumerate(columns)})

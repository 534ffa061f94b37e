"""The JSON header that .npz and Parquet files of vectors store. Its keys are part of the file format."""

import json

from lacunet.core.embedding import Embedding
from lacunet.io.archive import Header

FILE_TYPE = "vectors"
FORMAT_VERSION = 1
METADATA_KEY = "lacunet"  # in Parquet metadata
NODE_TYPE_COLUMN = "node_type"
MADE_FROM_COLUMN = "made_from"  # lists the source columns in tables that have no metadata


def build_header(embedding: Embedding) -> Header:
    """Return the fields of `embedding` that are not arrays."""
    return {
        "method": embedding.method,
        "columns": list(embedding.columns),
        "notes": list(embedding.notes),
        "column_samples": embedding.column_samples,
    }


def build_vector_metadata(embedding: Embedding) -> str:
    """Return the value of `METADATA_KEY` for a Parquet file of `embedding`."""
    return json.dumps({"kind": FILE_TYPE, "version": FORMAT_VERSION, "header": build_header(embedding)})

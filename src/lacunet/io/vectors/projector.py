"""The three files of TensorBoard's embedding projector."""

import json
import re
from pathlib import Path

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.embedding import Embedding
from lacunet.io.vectors.frames import build_dimension_columns
from lacunet.io.vectors.header import NODE_TYPE_COLUMN
from lacunet.io.writers.atomic import PathLike, write_atomically
from lacunet.io.writers.overwrites import list_side_files
from lacunet.io.writers.tables import write_rows


def write_projector(embedding: Embedding, path: PathLike) -> list[str]:
    """Write the configuration to `path`, and the tensor and the metadata beside it. Return diagnostics."""
    tensor_path, metadata_path = list_side_files(path)
    with (
        write_atomically(Path(path)) as temporary_configuration,  # outermost, so that it is replaced last
        write_atomically(tensor_path) as temporary_tensor,
        write_atomically(metadata_path) as temporary_metadata,
    ):
        with temporary_tensor.open("wb") as stream:
            write_rows(build_dimension_columns(embedding), stream, "\t")
        with temporary_metadata.open("wb") as stream:
            _build_metadata(embedding).write_csv(stream, separator="\t", quote_style="never")
        settings = {
            "tensor_name": embedding.method or "vectors",
            "tensor_path": tensor_path.name,
            "metadata_path": metadata_path.name,
        }
        fields = "".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        temporary_configuration.write_text(f"embeddings {{\n{fields}}}\n", encoding="utf-8")
    template = "Also wrote {tensor} and {metadata}. TensorBoard looks for the name projector_config.pbtxt."
    return [Diagnostic("projector_side_files", template, tensor=tensor_path.name, metadata=metadata_path.name)]


def _build_metadata(embedding: Embedding) -> pl.DataFrame:
    columns = {"id": embedding.ids, "name": embedding.names, "evidence": embedding.evidence}
    columns[NODE_TYPE_COLUMN] = embedding.node_types
    return pl.DataFrame(
        {name: list(map(_format_field, values)) for name, values in columns.items() if values is not None}
    )


def _format_field(value: object) -> str:
    return "" if value is None else re.sub(r"[\t\r\n]", " ", str(value))

"""`write_vectors`: the dispatch from a path's extension to a vector format."""

import json
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import OutputError
from lacunet.io.files import get_suffix
from lacunet.io.vectors.frames import build_vector_frame
from lacunet.io.vectors.header import MADE_FROM_COLUMN, METADATA_KEY, build_vector_metadata
from lacunet.io.vectors.npz import write_npz
from lacunet.io.vectors.projector import write_projector
from lacunet.io.vectors.word2vec import write_word2vec
from lacunet.io.writers.atomic import PathLike, check_writable
from lacunet.io.writers.overwrites import PROJECTOR_SUFFIX, list_side_files
from lacunet.io.writers.tables import BINARY_SUFFIXES, SEPARATORS, check_extension, write_table


@dataclass(frozen=True)
class _VectorFormat:
    """An output format.

    Attributes:
        write: Writes an embedding, and returns diagnostics.
        invalid_id_pattern: Matches the ids that the format can't store.
        is_text: Whether a compression suffix may follow the extension.
        records_columns: Whether the format stores `Embedding.columns`.
    """

    write: Callable[[Embedding, PathLike], list[str]]
    invalid_id_pattern: str | None = None
    is_text: bool = False
    records_columns: bool = True


def _write_vector_table(embedding: Embedding, path: PathLike) -> list[str]:
    frame = build_vector_frame(embedding)
    if embedding.columns and get_suffix(path) != ".parquet":
        made_from = pl.Series(MADE_FROM_COLUMN, [json.dumps(list(embedding.columns), ensure_ascii=False)])
        frame.insert_column(frame.columns.index("v0"), made_from.extend_constant(None, len(frame) - 1))
    return write_table(frame, path, {METADATA_KEY: build_vector_metadata(embedding)})


_WORD2VEC = _VectorFormat(write_word2vec, r"[ \t\r\n\x0b\x0c]|^$", is_text=True, records_columns=False)
_FORMATS_BY_SUFFIX = {
    ".npz": _VectorFormat(write_npz, r"\x00$"),
    **dict.fromkeys(BINARY_SUFFIXES, _VectorFormat(_write_vector_table)),
    PROJECTOR_SUFFIX: _VectorFormat(write_projector, r"[\t\r\n]|^\s*$", records_columns=False),
    **dict.fromkeys(SEPARATORS, _VectorFormat(_write_vector_table, r"^$|\r", is_text=True)),
    **dict.fromkeys((".txt", ".emb", ".vec", ".w2v"), _WORD2VEC),
}


def check_vectors_output(path: PathLike, ids: Iterable[Hashable] | None = None) -> None:
    """Raise OutputError unless vectors can be written to `path`, in a format that can store all of `ids`."""
    text_suffixes = [suffix for suffix, vector_format in _FORMATS_BY_SUFFIX.items() if vector_format.is_text]
    check_extension(path, text_suffixes, [suffix for suffix in _FORMATS_BY_SUFFIX if suffix not in text_suffixes])
    for file in (path, *list_side_files(path)):
        check_writable(file)
    if ids is None:
        return
    texts = pl.Series(list(map(str, ids)), dtype=pl.String)
    pattern = _FORMATS_BY_SUFFIX[get_suffix(path)].invalid_id_pattern
    if pattern and len(invalid := texts.filter(texts.str.contains(pattern))):
        raise OutputError(f"Can't write {path}: that format can't hold the id {invalid[0]!r}. Write .parquet instead.")
    if texts.n_unique() < len(texts):
        duplicate = texts.filter(texts.is_duplicated())[0]
        raise OutputError(f"Can't write {path}: two nodes would both be {duplicate!r} in a file. Rename one.")


def write_vectors(embedding: Embedding, path: PathLike) -> list[str]:
    """Write `embedding` in the format of the path's extension, and return diagnostics for the summary."""
    check_vectors_output(path, embedding.ids)
    vector_format = _FORMATS_BY_SUFFIX[get_suffix(path)]
    diagnostics = vector_format.write(embedding, path)
    if embedding.columns and not vector_format.records_columns:
        template = "This format can't record the columns used, so don't score one of them as a label."
        diagnostics.append(Diagnostic("columns_not_recorded", template))
    if embedding.node_types is not None and vector_format is _WORD2VEC:
        diagnostics.append(Diagnostic("node_types_not_recorded", "This format can't record the node types."))
    return diagnostics

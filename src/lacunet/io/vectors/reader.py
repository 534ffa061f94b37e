"""`read_vectors`: the dispatch from a file's content to a vector format."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from lacunet.core.embedding import Embedding
from lacunet.core.memory import require_memory
from lacunet.io.archive import validate_header
from lacunet.io.files import File, get_suffix, read_file, translate_read_errors
from lacunet.io.graph.node_columns import ID_NAMES
from lacunet.io.tabular.delimited import read_delimited, read_head
from lacunet.io.tabular.reader import detect_table_format, open_table
from lacunet.io.tabular.table import HeaderHints
from lacunet.io.tabular.text import TextFile
from lacunet.io.vectors.header import FILE_TYPE, FORMAT_VERSION, METADATA_KEY
from lacunet.io.vectors.npz import read_npz
from lacunet.io.vectors.partitions import check_partitions, read_partition_label
from lacunet.io.vectors.raw import RawVectors
from lacunet.io.vectors.tables import parse_vector_table
from lacunet.io.vectors.truncation import check_not_truncated
from lacunet.io.vectors.word2vec import SHAPE_LINE, detect_glove_dimension, read_glove, read_word2vec
from lacunet.io.writers.atomic import PathLike
from lacunet.io.writers.overwrites import PARTITION_GLOB

_HEADER_HINTS = HeaderHints(frozenset({*ID_NAMES, "evidence", "name"}), count_nodes=lambda ids: 0)
_LACUNET_TSV_HINTS = HeaderHints(frozenset(), has_header=True, separator="\t", verbatim=True)
_LACUNET_TSV_HEADER = re.compile(r"id\t(name\t)?evidence\t")
_LACUNET_HEADER = re.compile(rb'(id|"id")[,\t](name[,\t])?evidence[,\t]')


def read_vectors(path: PathLike) -> Embedding:
    """Read vectors that Lacunet or another program wrote.

    Parameters
    ----------
    path : str or os.PathLike
        An .npz, Parquet, Arrow, CSV, TSV, word2vec or GloVe text file, or a directory that `embed_on_cluster` wrote.

    Returns
    -------
    Embedding
        If the file has no `evidence`, that of a zero row is "nothing" and that of any other row "links".

    Raises
    ------
    InputError
        The file is corrupt or truncated, or an id has several vectors or a non-finite one.

    Examples
    --------
    >>> import pathlib, lacunet
    >>> _ = pathlib.Path("vectors.csv").write_text("id,v0,v1\\na,1,0\\nb,0,2\\n")
    >>> lacunet.read_vectors("vectors.csv").vectors.tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """
    if partition_paths := sorted(Path(path).expanduser().glob(PARTITION_GLOB)):
        raw = _read_directory(path, partition_paths)
    elif get_suffix(path) == ".npz":
        raw = read_npz(path)
    else:
        raw = _parse_file(read_file(path))
    return raw.to_embedding(str(path))


def _parse_file(file: File) -> RawVectors:
    format_name = detect_table_format(file)
    if format_name == "table":
        return _parse_text(file)
    raw = parse_vector_table(open_table(file, "vector", _HEADER_HINTS, None))
    if format_name == "parquet" and (record := pl.read_parquet_metadata(io.BytesIO(file.data)).get(METADATA_KEY)):
        with translate_read_errors(file.name, "a file of vectors"):
            return raw.apply_header(validate_header(json.loads(record), file.name, FILE_TYPE, FORMAT_VERSION))
    return raw


def _parse_text(file: File) -> RawVectors:
    text = TextFile(file)
    head = read_head(text)
    if shape_line := SHAPE_LINE.match(head):
        return read_word2vec(file, text, shape_line)
    if dimension := detect_glove_dimension(head):
        return read_glove(file, text, dimension)
    check_not_truncated(file, requires_line_break=_LACUNET_HEADER.match(file.data) is not None)
    hints = _LACUNET_TSV_HINTS if _LACUNET_TSV_HEADER.match(head) else _HEADER_HINTS
    return parse_vector_table(read_delimited(text, hints))


def _read_directory(path: PathLike, partition_paths: list[Path]) -> RawVectors:
    total_size = sum(partition.stat().st_size for partition in partition_paths)
    require_memory(2.5 * total_size, f"Reading {path}", "Read one file of it.")
    partitions = []
    labels = []
    for file in map(read_file, partition_paths):
        partitions.append(_parse_file(file))
        if label := read_partition_label(file):
            labels.append(label)
    check_partitions(path, labels, len(partition_paths))
    with translate_read_errors(path, "a directory of vectors"):
        first = partitions[0]
        return replace(
            first,
            ids=_concatenate_field(partitions, "ids"),
            vectors=_concatenate_field(partitions, "vectors"),
            evidence=None if first.evidence is None else _concatenate_field(partitions, "evidence"),
            names=None if first.names is None else _concatenate_field(partitions, "names"),
            node_types=None if first.node_types is None else _concatenate_field(partitions, "node_types"),
        )


def _concatenate_field(partitions: list[RawVectors], name: str) -> np.ndarray:
    return np.concatenate([getattr(partition, name) for partition in partitions])

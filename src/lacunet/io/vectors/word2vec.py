"""word2vec's text format: a line with the row count and the dimension, then an id and its vector per line.

The row count can't reveal a truncated last number, and the format has no header that identifies its writer. So the
last value of the first and of the last row has its exponent padded to 4 and to 5 digits (1.5e-0001 and 1.5e-00001).
Every parser reads the same number, and the padding is consulted only if the final line break is missing.
"""

import re

import numpy as np
import polars as pl

from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.lookup import to_object_array
from lacunet.io.files import File
from lacunet.io.tabular.table import LINE
from lacunet.io.tabular.text import TextFile
from lacunet.io.vectors.frames import build_dimension_columns
from lacunet.io.vectors.raw import RawVectors
from lacunet.io.vectors.truncation import SAMPLE_SIZE, check_not_truncated
from lacunet.io.writers.atomic import PathLike, write_atomically
from lacunet.io.writers.tables import open_output, write_rows

SHAPE_LINE = re.compile(r"\s*(?P<row_count>[0-9]{1,12}) +(?P<dimension>[0-9]{1,6}) *\n")
_GLOVE_ROW = re.compile(r'(?!"[^ ]+" )[^ \t]+((?: -?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?){2,}) ?')
_FIRST_ROW_EXPONENT = re.compile(rb"\.[0-9]+e[+-]00[0-9]{2}\r?\n")
_LAST_ROW_EXPONENT = re.compile(rb"\.[0-9]+e[+-]000[0-9]{2}(?![^\r\n])")


def write_word2vec(embedding: Embedding, path: PathLike) -> list[str]:
    """Write the ids and the vectors, and return no diagnostics."""
    ids = pl.Series("id", list(map(str, embedding.ids)), pl.String)
    frame = build_dimension_columns(embedding).insert_column(0, ids)
    with write_atomically(path) as temporary, open_output(temporary) as stream:
        stream.write(f"{len(embedding)} {embedding.dim}\n".encode())
        write_rows(_pad_boundary_exponents(frame), stream, " ", quoted=False)
    return []


def read_word2vec(file: File, text: TextFile, shape_line: re.Match[str]) -> RawVectors:
    """Read the rows below `shape_line`. The format has no quoting and no comments, so an id may be any token."""
    if not _LAST_ROW_EXPONENT.search(file.data[-SAMPLE_SIZE:]):
        is_lacunet_output = _FIRST_ROW_EXPONENT.search(file.data, 0, SAMPLE_SIZE) is not None
        check_not_truncated(file, requires_line_break=is_lacunet_output)
    expected_count = int(shape_line["row_count"])
    vectors = _parse_rows(text, int(shape_line["dimension"]), header_line_count=shape_line[0].count("\n"))
    if len(vectors.ids) != expected_count:
        problem = f"declares {expected_count:,} vectors but holds {len(vectors.ids):,}"
        raise InputError(f"{file.name} {problem}. Copy it again, or correct the count in its first line.")
    return vectors


def detect_glove_dimension(head: str) -> int | None:
    """Return the dimension if `head` is in GloVe's format, which is word2vec's without the first line."""
    row = _GLOVE_ROW.fullmatch(head.partition("\n")[0])
    return row[1].count(" ") if row and "." in row[1] else None  # integers alone may be a header


def read_glove(file: File, text: TextFile, dimension: int) -> RawVectors:
    """Read rows of a token and `dimension` numbers. A token may be a comma, a quote or "#"."""
    check_not_truncated(file, requires_line_break=False)
    return _parse_rows(text, dimension, header_line_count=0)


def _parse_rows(text: TextFile, dimension: int, header_line_count: int) -> RawVectors:
    ids = []
    chunks = [np.empty((0, dimension), np.float32)]
    first_line = 1
    for block in text.iterate_blocks():
        stripped = pl.Series("text", block[:-1].split("\n")).str.strip_chars(" \t")
        lines = stripped.to_frame().with_row_index(LINE, first_line)
        first_line += len(lines)
        lines = lines.filter(pl.col(LINE) > header_line_count, pl.col("text") != "")
        tokens = lines["text"].str.replace_all(r"[ \t]{2,}|\t", " ").str.split(" ")
        values = tokens.list.slice(1).cast(pl.List(pl.Float32), strict=False)
        is_invalid = (tokens.list.len() != dimension + 1) | (values.list.drop_nulls().list.len() != dimension)
        if is_invalid.any():
            line, content = lines.filter(is_invalid).row(0)
            problem = f"{content[:60]!r} is not an id and {dimension} numbers"
            raise InputError(f"{text.name}, line {line}: {problem}. Correct it.")
        ids += tokens.list.first().to_list()
        if len(lines) and dimension:
            chunks.append(values.list.to_array(dimension).to_numpy())
    return RawVectors(to_object_array(ids), np.concatenate(chunks))


def _pad_boundary_exponents(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.is_empty():
        return frame
    values = frame[:, -1]
    text = values.cast(pl.String)
    for row_index, digit_count in ((0, 4), (len(frame) - 1, 5)):
        text[row_index] = np.format_float_scientific(np.float32(values[row_index]), trim="0", exp_digits=digit_count)
    return frame.with_columns(text)

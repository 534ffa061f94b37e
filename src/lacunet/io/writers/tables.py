"""Writing result tables, in the format of the path's extension."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl
from xopen import xopen

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import OutputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import iterate_chunks, run_interruptibly
from lacunet.io.checksums import add_checksum
from lacunet.io.files import COMPRESSION_SUFFIXES, get_suffix
from lacunet.io.spreadsheet import add_escape_marker, escape_formulas, needs_escaping
from lacunet.io.writers.atomic import PathLike, check_writable, write_atomically

SEPARATORS = {".csv": ",", ".tsv": "\t"}
BINARY_SUFFIXES = (".parquet", ".arrow", ".feather")
_VALUES_PER_CHUNK = 1_000_000
_NORMALIZED_ON_READING = r"^[\s#%]|\s$|[\u00a0\p{M}]"


def check_table_output(path: PathLike) -> None:
    """Raise OutputError unless a table can be written to `path`."""
    check_extension(path, SEPARATORS, BINARY_SUFFIXES)
    check_writable(path)


def check_extension(path: PathLike, text_suffixes: Iterable[str], binary_suffixes: Iterable[str]) -> None:
    """Raise OutputError unless `path` has one of these suffixes. Text formats may be compressed."""
    if get_suffix(path) not in text_suffixes and Path(path).suffix.lower() not in binary_suffixes:
        allowed = f"{', '.join([*binary_suffixes, *text_suffixes])}; text may add {', '.join(COMPRESSION_SUFFIXES[:3])}"
        raise OutputError(f"Can't write {path}: the format follows the extension, which must be one of {allowed}.")


def write_table(frame: pl.DataFrame, path: PathLike, metadata: Mapping[str, str] | None = None) -> list[str]:
    """Write a table, and return diagnostics for the summary. Only Parquet stores `metadata`."""
    check_table_output(path)
    suffix = get_suffix(path)
    frame = frame.with_columns(_cast_objects_to_text(column) for column in frame if column.dtype == pl.Object)
    with write_atomically(path) as temporary:
        if suffix in SEPARATORS:
            with open_output(temporary) as stream:
                return _write_delimited(frame, stream, SEPARATORS[suffix])
        write = partial(frame.write_parquet, metadata=dict(metadata or {})) if suffix == ".parquet" else frame.write_ipc
        try:
            with temporary.open("wb") as stream:
                run_interruptibly(lambda: write(stream), f"Writing {path}")
        except pl.exceptions.ComputeError as error:  # how Polars reports a failed write
            raise OSError(f"the disk may be full ({error})") from error
        add_checksum(temporary)
        return []


def open_output(path: Path) -> IO[bytes]:
    """Open a text output, compressed if its extension says so."""
    suffix = path.suffix.lower()
    return xopen(path, "wb", threads=0, format=suffix[1:] if suffix in COMPRESSION_SUFFIXES else None)


def write_rows(frame: pl.DataFrame, stream: IO[bytes], separator: str, *, quoted: bool = True) -> None:
    """Write a table's rows as text, without a header."""

    def format_chunk(start: int, stop: int) -> bytes:
        return (
            frame[start:stop]
            .write_csv(separator=separator, include_header=False, quote_style="necessary" if quoted else "never")
            .encode()
        )

    stream.writelines(
        iterate_chunks(format_chunk, len(frame), max(1, _VALUES_PER_CHUNK // max(1, frame.width)), "Writing")
    )


def _cast_objects_to_text(column: pl.Series) -> pl.Series:
    return pl.Series(column.name, [None if value is None else str(value) for value in column], pl.String)


def _write_delimited(frame: pl.DataFrame, stream: IO[bytes], separator: str) -> list[str]:
    frame = frame.with_columns(_flatten_column(column) for column in frame if not column.dtype.is_numeric())
    names = pl.Series(frame.columns, dtype=pl.String)
    text_columns = [column for column in frame if column.dtype == pl.String] if separator == "," else []
    formula_count = sum(int(needs_escaping(text).sum()) for text in [names, *text_columns]) if separator == "," else 0
    if formula_count:
        frame = frame.with_columns(map(escape_formulas, text_columns))
        frame.columns = escape_formulas(names).to_list()
    header = frame.clear().write_csv(separator=separator)
    needs_marker = formula_count or any(text.str.contains(_NORMALIZED_ON_READING).any() for text in text_columns)
    stream.write((add_escape_marker(header) if needs_marker else header).encode())
    write_rows(frame, stream, separator)
    if not formula_count:
        return []
    template = "{values} that a spreadsheet would run as a formula got a leading '. TSV is exact."
    return [Diagnostic("escaped_formula", template, values=format_count(formula_count, "cell"))]


def _flatten_column(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.List, pl.Array):
        return column.cast(pl.List(pl.String)).list.join(";")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column

"""Parsing delimited text to a table. Every value stays a string, and every row has its line number."""

import operator
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import map_ordered
from lacunet.core.progress import track_stage
from lacunet.io.spreadsheet import has_escape_marker, unescape_formulas
from lacunet.io.tabular.dialect import Dialect, detect_dialect
from lacunet.io.tabular.header import is_number
from lacunet.io.tabular.records import PADDING_CHARACTERS, Record, compile_comment_pattern, parse_records
from lacunet.io.tabular.table import LINE, HeaderHints, Table, deduplicate_names
from lacunet.io.tabular.text import TextFile

_HEAD_BLOCK_LENGTH = 64_000
_MAX_HEAD_LENGTH = 4_000_000
_MIN_HEAD_LINES = 40
_SIGNATURE_LENGTH = 1000
_UNSUPPORTED_FORMATS = {
    r"\s*<(!doctype html|html)": "a web page, probably from a failed download. Download the data again",
    r"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
    r"\s*(<\?xml|<gexf|\*vertices|\*network|(creator .*\s*)?graph\s*\[|(strict )?(di)?graph.*\{)": (
        "a graph file, not a table. Pass it as the edges"
    ),
}


def read_head(text: TextFile) -> str:
    """Return the first lines of `text`. Raise `InputError` for binary data or a format that is not tabular."""
    head = ""
    for block in text.iterate_blocks(_HEAD_BLOCK_LENGTH):
        head += block
        if head.count("\n") >= _MIN_HEAD_LINES or len(head) > _MAX_HEAD_LENGTH:
            break
    signature = head[:_SIGNATURE_LENGTH]
    if len(re.findall(r"[\0-\x08\x0e-\x19]", signature)) > len(signature) / 10:
        template = "{name} is not text. If it is UTF-16 without a byte order mark, pass {option}."
        raise InputError(Diagnostic("binary_file", template, name=text.name, option=Option("encoding", "utf-16-le")))
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, signature, re.IGNORECASE):
            raise InputError(f"{text.name} is {description}.")
    return head


def read_delimited(text: TextFile, hints: HeaderHints) -> Table:
    """Detect the dialect of `text`, and return a table whose batches are parsed on demand."""
    head = read_head(text)
    is_escaped = has_escape_marker(head)
    if is_escaped:
        hints = HeaderHints(hints.column_names, has_header=True, separator=",", verbatim=True)
    dialect = detect_dialect(text.name, head if hints.verbatim else normalize_unicode(head), hints)
    names = pl.Series("name", dialect.names, pl.String)
    if is_escaped:
        names = names.to_frame().select(unescape_formulas(pl.col("name"))).to_series()
    columns = deduplicate_names(names)
    diagnostics = list(dialect.diagnostics)
    if text.has_legacy_characters:
        template = "{name} is not UTF-8, and was read as Windows-1252 ({option} selects another encoding)."
        diagnostics.append(Diagnostic("legacy_encoding", template, name=text.name, option=Option("encoding")))
    parser = _BlockParser(text.name, dialect, columns, hints.verbatim, is_escaped)
    return Table(
        name=text.name,
        sample=_build_frame((row.fields for row in dialect.sample_rows), columns),
        batches=TextBatches(text, parser, diagnostics),
        has_header=any(dialect.names),
        separator=dialect.separator,
        comments=dialect.comments,
        diagnostics=diagnostics,
    )


def read_lists(text: TextFile, separator: str, first_line: int = 1) -> Table:
    """Read lines of a node and any number of items as (node, item) rows. A node without items has a null item."""
    fields = pl.col("text").str.extract_all(r"[^ \t]+" if separator == " " else f"[^{re.escape(separator)}]+")
    batches = (
        lines.select(LINE, node=fields.list.first(), item=fields.list.slice(1))
        .explode("item", empty_as_null=True)
        .with_columns(pl.col("node", "item").str.strip_chars(PADDING_CHARACTERS + '"'))
        for lines in read_lines(text, first_line)
    )
    return Table(text.name, _build_frame([], ["node", "item"]), batches, has_header=False, separator=separator)


def read_lines(text: TextFile, first_line: int = 1) -> Iterator[pl.DataFrame]:
    """Yield the lines that are neither blank nor comments, as the columns `LINE` and "text"."""
    comment = f"^{compile_comment_pattern(' ', allow_prefixed_ids=False).pattern}"
    for line, block in _enumerate_blocks(text, first_line):
        lines = pl.Series("text", normalize_unicode(block).split("\n")).str.strip_chars(PADDING_CHARACTERS).to_frame()
        yield lines.with_row_index(LINE, line).filter(pl.col("text") != "", ~pl.col("text").str.contains(comment))


def normalize_unicode(text: str) -> str:
    """Return `text` in NFC, so that an id in the decomposed form that macOS uses equals its composed form."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class TextBatches:
    """The row batches of a text file, which are parsed again on each iteration."""

    text: TextFile
    parser: _BlockParser
    diagnostics: list[str]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._parse_batches(self.diagnostics)

    def read_rows(self) -> pl.DataFrame:
        """Return all rows without `LINE`, and leave `diagnostics` unchanged."""
        batches = [batch.drop(LINE) for batch in self._parse_batches([])]
        return pl.concat(batches or [_build_frame([], self.parser.columns)])

    def _parse_batches(self, diagnostics: list[str]) -> Iterator[pl.DataFrame]:
        blocks = _enumerate_blocks(self.text, self.parser.dialect.first_line)
        skipped_lines: list[int] = []
        for batch, lines in map_ordered(lambda block: self.parser.parse_block(*block), blocks):
            skipped_lines += lines
            yield batch
        if skipped_lines:
            diagnostics.append(
                Diagnostic(
                    "skipped_lines",
                    "{name}: skipped {count} among the rows, from line {line} on.",
                    name=self.text.name,
                    count=format_count(
                        len(skipped_lines), "comment or repeated header", "comments or repeated headers"
                    ),
                    line=min(skipped_lines),
                )
            )


def _enumerate_blocks(text: TextFile, first_line: int) -> Iterator[tuple[int, str]]:
    """Yield the text from `first_line` on, as pairs of a block's first line number and the block."""
    line = 1
    with track_stage(f"Reading {text.name}", text.size) as advance:
        for block in text.iterate_blocks():
            # This is faster than str.count.
            line_count = int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))
            if line >= first_line:
                yield line, block
            elif line + line_count > first_line:
                yield first_line, block.split("\n", first_line - line)[-1]
            line += line_count
            advance(len(block))


def _build_frame(rows: Iterable[list[str]], columns: list[str]) -> pl.DataFrame:
    """Return `rows`, padded or truncated to `columns`, with null for each empty field."""
    padding = [""] * len(columns)
    values = [[field or None for field in (row + padding)[: len(columns)]] for row in rows]
    return pl.DataFrame(values, dict.fromkeys(columns, pl.String), orient="row")


@dataclass(frozen=True)
class _BlockParser:
    """Parses blocks of lines to frames: with Polars if a block is regular CSV, and otherwise record by record."""

    name: str
    dialect: Dialect
    columns: list[str]
    verbatim: bool
    is_escaped: bool

    @property
    def padding(self) -> str:
        """The characters to strip from each field."""
        return "" if self.verbatim else PADDING_CHARACTERS

    def parse_block(self, first_line: int, block: str) -> tuple[pl.DataFrame, list[int]]:
        """Return the rows of `block`, and the numbers of the lines that are comments or repeated headers."""
        if not self.verbatim:
            block = normalize_unicode(block)
        frame = self._parse_regular_block(block, first_line)
        comment_lines: list[int] = []
        if frame is None:
            frame, comment_lines = self._parse_irregular_block(block, first_line)
        values = pl.exclude(LINE)
        if self.is_escaped:
            frame = frame.with_columns(unescape_formulas(values))
        elif not self.verbatim and self.dialect.separator != " " and "\u00a0" in block:
            frame = frame.with_columns(values.str.replace_all("\u00a0", " ", literal=True))
        if frame[self.columns[0]].has_nulls():
            frame = frame.filter(pl.any_horizontal(values.is_not_null()))
        frame, header_lines = self._drop_repeated_headers(frame)
        return frame, comment_lines + header_lines

    def _drop_repeated_headers(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, list[int]]:
        """Return `frame` without the headers of concatenated files, and their line numbers."""
        names = [(column, name) for column, name in zip(self.columns, self.dialect.names[:3], strict=False) if name]
        if self.verbatim or len(names) < 2 or all(is_number(name) for _, name in names):  # numbers may recur as data
            return frame, []
        second_column, second_name = names[1]
        if not (frame[second_column] == second_name).any():
            return frame, []
        matches = (frame[column].str.strip_chars_start("#").eq_missing(name) for column, name in names)
        is_header = reduce(operator.and_, matches)
        return frame.filter(~is_header), frame[LINE].filter(is_header).to_list()

    def _parse_regular_block(self, block: str, first_line: int) -> pl.DataFrame | None:
        """Parse `block` with Polars. Return None if it needs the lenient tokenizer."""
        separator = self.dialect.separator
        has_quotes = '"' in block
        if self._has_comments(block) or (has_quotes and separator != " " and ' "' in block):
            return None
        if separator == " " and "\t" in block:
            if has_quotes:
                return None
            block = block.replace("\t", " ")
        frame = self._read_csv(block, has_quotes)
        if separator == " " and (frame is None or any(frame.null_count().row(0))):
            # The columns may be aligned with runs of spaces.
            if has_quotes:
                return None
            collapsed = pl.Series([block]).str.replace_all("  +", " ").str.replace_all("(?m)^ | $", "")
            frame = self._read_csv(collapsed.item(), has_quotes)
        if frame is None:
            return None
        if has_quotes or any(character in block for character in self.padding.replace(separator, "")):
            stripped = pl.all().str.strip_chars(self.padding)
            frame = frame.select(pl.when(stripped != "").then(stripped))
        return frame.with_row_index(LINE, first_line)

    def _has_comments(self, block: str) -> bool:
        if self.dialect.comment_pattern is None or not any(character in block for character in "#%/`-"):
            return False
        pattern = f"(?m)^{self.dialect.comment_pattern.pattern}"
        if self.dialect.separator == " ":
            pattern += r"|[ \t]# "
        return bool(pl.Series([block]).str.contains(pattern).item())

    def _read_csv(self, block: str, has_quotes: bool) -> pl.DataFrame | None:
        """Return one row for each line of `block`, or None if a row spans lines or has too many fields."""
        # A synthetic header stops Polars from inferring the column count, compression or a BOM from the first row.
        header = self.dialect.separator.join(map(str, range(self.dialect.field_count)))
        try:
            frame = pl.read_csv(
                f"{header}\n{block}".encode(),
                separator=self.dialect.separator,
                quote_char='"' if has_quotes else None,
                infer_schema=False,
                infer_schema_length=0,
            )
        except pl.exceptions.PolarsError:
            return None
        extra_columns = frame.columns[len(self.columns) :]
        if any(frame[column].count() for column in extra_columns) or (has_quotes and len(frame) != block.count("\n")):
            return None
        if extra_columns:
            frame = frame.drop(extra_columns)
        frame.columns = self.columns
        return frame

    def _parse_irregular_block(self, block: str, first_line: int) -> tuple[pl.DataFrame, list[int]]:
        """Return the rows of `block`, and the line numbers of its comments."""
        dialect = self.dialect
        records = list(parse_records(block, dialect.separator, dialect.comment_pattern, first_line, self.padding))
        rows = [record for record in records if record.fields]
        for row in rows:
            if len(row.fields) > len(self.columns) and row.trimmed_length > len(self.columns):
                raise self._create_field_count_error(row)
        lines = pl.Series(LINE, [row.line for row in rows], pl.UInt32)
        frame = _build_frame((row.fields for row in rows), self.columns).insert_column(0, lines)
        return frame, [record.line for record in records if not record.fields]

    def _create_field_count_error(self, row: Record) -> InputError:
        adjacency_hint = ""
        if not any(self.dialect.names):
            option = Option("format", "adjlist")
            adjacency_hint = Diagnostic("use_adjacency_list", " Adjacency lists need {option}.", option=option)
        return InputError(
            Diagnostic(
                "too_many_fields",
                "{name}, line {line}: {text!r} has {field_count} fields, but the table has {column_count}. "
                "Quote a value that contains {separator!r}, or specify the separator ({option}).{adjacency_hint}",
                name=self.name,
                line=row.line,
                text=row.text[:80],
                field_count=row.trimmed_length,
                column_count=format_count(len(self.columns), "column"),
                separator=self.dialect.separator,
                option=Option("separator"),
                adjacency_hint=adjacency_hint,
            )
        )

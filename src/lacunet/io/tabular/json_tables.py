"""JSON and JSON Lines as tables."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.core.memory import require_memory
from lacunet.core.progress import track_stage
from lacunet.io.files import File, translate_read_errors
from lacunet.io.tabular.delimited import normalize_unicode
from lacunet.io.tabular.frames import build_column, convert_to_table
from lacunet.io.tabular.table import LINE, HeaderHints, Table, check_column_count, deduplicate_names

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".cyjs")
_SIGNATURE = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*(\[|\{\s*")|\{\s*"[^"]*"\s*:)')
_WHITESPACE = re.compile(r"\s*")
_MEMORY_PER_BYTE = 15


def has_json_signature(data: bytes) -> bool:
    """Return whether a file starts like a JSON object, or like an array of objects or arrays."""
    return _SIGNATURE.match(data) is not None


def parse_json(file: File, encoding: str | None) -> dict[int, Any]:
    """Return the file's JSON values by the line on which each starts: one for JSON, and several for JSON Lines."""
    require_memory(len(file.data) * _MEMORY_PER_BYTE, f"Reading {file.name}", "Save it as CSV or Parquet.")
    decoder = json.JSONDecoder()
    documents: dict[int, Any] = {}
    with translate_read_errors(file.name, "JSON"), track_stage(f"Reading {file.name}"):
        text = file.data.decode(encoding or json.detect_encoding(file.data))
        line = 1
        start = 0
        end = 0
        while (next_start := _skip_whitespace(text, end)) < len(text):
            line += text.count("\n", start, next_start)
            if line in documents:
                raise InputError(f"{file.name}, line {line}: text follows the JSON value. Write one value per line.")
            start = next_start
            documents[line], end = decoder.raw_decode(text, start)
    if not documents:
        raise InputError(f"{file.name} is empty. Check that it is complete.")
    return documents


def convert_json_table(name: str, documents: dict[int, Any], hints: HeaderHints) -> Table:
    """Return the table in JSON Lines, an array of rows, an object of columns, or an object keyed by node id."""
    first = next(iter(documents.values()))
    values = first.values() if isinstance(first, dict) else first if isinstance(first, list) else []
    if len(documents) == 1 and not all(isinstance(value, list | dict) for value in values):
        is_one_row = not hints.count_nodes or not hints.count_nodes(build_column("id", first))
    else:
        is_one_row = False
    if len(documents) > 1 or is_one_row:
        table = _convert_rows(name, list(documents.values()), hints)
        rows = table.collect_rows().with_columns(pl.Series(LINE, list(documents), pl.UInt32))
        # A separator makes messages say "line".
        return replace(Table.from_frame(name, rows, has_header=table.has_header), separator="\n")
    if isinstance(first, list):
        return _convert_rows(name, first, hints)
    if not isinstance(first, dict) or not first:
        raise InputError(f"{name} has no table: its JSON value is {first!r:.60}. Write an array of rows.")
    return convert_to_table(first, name, hints)


def build_text_frame(records: Sequence[Mapping[str, object]], first_columns: Sequence[str] = ()) -> pl.DataFrame:
    """Return a column for each key of `records`, after `first_columns`. Scalars become text, as in a CSV file."""
    keys = dict.fromkeys([*first_columns, *(key for record in records for key in record)])
    check_column_count("The file", len(keys))
    require_memory(8 * len(keys) * len(records), f"Reading {len(keys):,} attributes", "Keep fewer attributes.")
    columns = [build_column("", [_format_scalar(record.get(key)) for record in records]) for key in keys]
    columns = [column.cast(pl.String) if column.dtype == pl.Null else column for column in columns]
    return pl.DataFrame(dict(zip(deduplicate_names(keys), columns, strict=True)))


def _skip_whitespace(text: str, offset: int) -> int:
    match = _WHITESPACE.match(text, offset)
    return match.end() if match else offset


def _convert_rows(name: str, rows: list[Any], hints: HeaderHints) -> Table:
    if rows and all(isinstance(row, dict) for row in rows):
        return Table.from_frame(name, build_text_frame(rows))
    rows = [list(map(_format_scalar, row)) if isinstance(row, list) else _format_scalar(row) for row in rows]
    return convert_to_table(rows, name, hints)


def _format_scalar(value: object) -> object:
    if value is None or isinstance(value, list | dict):
        return value
    if isinstance(value, str):
        return normalize_unicode(value).strip() or None
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value != value else str(value)

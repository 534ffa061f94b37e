"""Dialect detection: inferring the separator, comments, titles and header from a delimited file's first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.io.tabular.header import (
    MAX_INSPECTED_COLUMNS,
    MAX_TITLE_ROWS,
    count_recognized_names,
    extract_column_names,
    find_commented_header,
    find_first_row,
)
from lacunet.io.tabular.records import Record, compile_comment_pattern, parse_records
from lacunet.io.tabular.table import SAMPLE_ROWS, HeaderHints, check_column_count

SEPARATORS = "\t;, |"  # in order of preference
_DECIMAL_COMMA_ROW = re.compile(r"[^\s,]+ +[^\s,]+ +[0-9]+(,[0-9]+)?\s*")  # "a b 0,5"
_SINGLE_COLUMN_CONSISTENCY = 0.3


@dataclass(frozen=True)
class Dialect:
    """The syntax and layout of a delimited file.

    Attributes:
        separator: The field separator. A space matches any run of spaces and tabs.
        comment_pattern: The start of a comment line, or None if the file can't have comments.
        names: The header's field for each column, or None where there is none.
        sample_rows: The first data rows.
        first_line: The number of the first line below the header, titles and leading comments.
        field_count: The modal number of fields in a row, including trailing empty ones.
        comments: The comment lines above the rows.
        diagnostics: Skipped titles, and an uncertain header.
    """

    separator: str
    comment_pattern: re.Pattern[str] | None
    names: list[str | None]
    sample_rows: list[Record]
    first_line: int
    field_count: int
    comments: list[str]
    diagnostics: list[str]


class _SeparatorScore(NamedTuple):
    """The evidence for a separator, compared lexicographically."""

    has_recognized_names: bool = False
    node_count: int = 0
    consistency: float = 0


def detect_dialect(name: str, head: str, hints: HeaderHints) -> Dialect:
    """Return the dialect of the file `name`, whose text starts with `head`."""
    separator = hints.separator or _detect_separator(head, hints)
    comment_pattern = None
    if not hints.verbatim:
        comment_pattern = compile_comment_pattern(separator, allow_prefixed_ids=_has_prefixed_ids(head, separator))
    records = _sample_records(head, separator, comment_pattern)
    rows = [record for record in records if record.fields]
    if not rows:
        raise InputError(f"{name} is empty{', except for comments' if records else ''}. Check that it is complete.")
    field_count, _ = _compute_modal_field_count(rows)
    check_column_count(name, field_count)

    start, (is_header, is_certain) = find_first_row(rows, field_count, hints)
    titles = rows[:start]
    first_row = rows[start]
    comments = [record.text for record in records if record.line < first_row.line and not record.fields]
    commented_names = []
    if hints.has_header is not False and not (is_header and (is_certain or hints.has_header)):
        preamble = [*comments, *(title.text for title in titles)]
        commented_names = find_commented_header(preamble, separator, first_row, hints)

    names = commented_names
    body = rows[start:]
    first_line = first_row.line
    if not commented_names and (is_header or hints.has_header):
        body = rows[start + 1 :]
        names = extract_column_names(first_row, body, field_count)
        first_line += 1 + "".join(first_row.fields).count("\n")

    diagnostics: list[str] = []
    if titles:
        diagnostics.append(_describe_titles(name, titles))
    if not (is_certain or commented_names) and hints.has_header is None:
        diagnostics.append(_describe_uncertain_header(name, first_row, bool(names), hints.header_keyword))
    column_names = _align_names(names, body, field_count)
    field_count = max(field_count, len(column_names))
    return Dialect(separator, comment_pattern, column_names, body, first_line, field_count, comments, diagnostics)


def _align_names(names: list[str], body: list[Record], field_count: int) -> list[str | None]:
    """Return one entry for each column up to the last that has a name or a value."""
    max_fields = len(names) or field_count
    row_lengths = (row.trimmed_length for row in body if len(row.fields) <= max_fields)
    column_count = max(Record(0, "", names).trimmed_length, 1, *row_lengths)
    padded = names + [""] * column_count
    return [name or None for name in padded[:column_count]]


def _sample_records(head: str, separator: str, comment_pattern: re.Pattern[str] | None) -> list[Record]:
    records = []
    row_count = 0
    for record in parse_records(head, separator, comment_pattern):
        records.append(record)
        if record.fields:
            row_count += 1
        if row_count > SAMPLE_ROWS:
            break
    return records


def _sample_candidate_rows(head: str, separator: str) -> list[Record]:
    """Return the first rows, including those that may be comments or may start with an id such as "#python"."""
    records = _sample_records(head, separator, compile_comment_pattern(separator, allow_prefixed_ids=True))
    return [record for record in records if record.fields]


def _compute_modal_field_count(rows: list[Record]) -> tuple[int, float]:
    """Return the most frequent number of fields, and the fraction of `rows` that have it. Later rows break ties."""
    field_count, frequency = Counter(len(row.fields) for row in reversed(rows)).most_common(1)[0]
    return field_count, frequency / len(rows)


def _detect_separator(head: str, hints: HeaderHints) -> str:
    if directive := re.match(r'"?sep=([\t;,|])', head):  # Excel's
        return directive[1]
    candidates = [separator for separator in SEPARATORS if separator in head or separator == "\t"]
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda separator: _score_separator(separator, head, hints))


def _score_separator(separator: str, head: str, hints: HeaderHints) -> _SeparatorScore:
    rows = _sample_candidate_rows(head, separator)
    if not rows:
        return _SeparatorScore()
    field_count, consistency = _compute_modal_field_count(rows)
    complete_rows = [row for row in rows[:MAX_TITLE_ROWS] if len(row.fields) == field_count] or rows
    node_count = 0
    if hints.count_nodes:
        node_count = max(hints.count_nodes(pl.Series([row.fields[index] for row in rows])) for index in (0, -1))
    if field_count == 1:
        has_names = complete_rows[0] is rows[0] and count_recognized_names(rows[0], [], hints) > 0
        return _SeparatorScore(has_names, node_count, _SINGLE_COLUMN_CONSISTENCY)
    if separator == "," and all(_DECIMAL_COMMA_ROW.fullmatch(row.text) for row in rows):
        return _SeparatorScore()
    if separator == " ":
        fields = [field for row in complete_rows for field in row.fields[:MAX_INSPECTED_COLUMNS] if field]
        if any(field in ";,|" or field[-1] in ";," for field in fields):
            return _SeparatorScore(consistency=consistency / 4)
        if consistency < 1:
            consistency *= 0.7  # ids contain spaces more often than tabs or commas
        elif any(" " in row.text for row in rows) and all(re.fullmatch(r"[-+.0-9eE]+", field) for field in fields):
            consistency = 2  # numbers separated by a mix of tabs and spaces
    has_names = count_recognized_names(complete_rows[0], complete_rows[1:], hints) > 0
    return _SeparatorScore(has_names, node_count, consistency)


def _has_prefixed_ids(head: str, separator: str) -> bool:
    """Return whether a leading "#" or "%" is part of an id, as in a hashtag, rather than the start of a comment."""
    rows = [row.fields for row in _sample_candidate_rows(head, separator)]
    return (
        any(re.match(r"[#%]\w", field) for fields in rows for field in fields[1:2])
        or all(fields[0].startswith(("#", "%")) for fields in rows[1:])
        or all(len(fields) == 1 for fields in rows)
    )


def _describe_titles(name: str, titles: list[Record]) -> Diagnostic:
    template = "{name}: skipped {count} ({preview})."
    count = format_count(len(titles), "title row")
    return Diagnostic("skipped_titles", template, name=name, count=count, preview=_format_preview(titles[0]))


def _describe_uncertain_header(name: str, row: Record, is_header: bool, keyword: str | None) -> Diagnostic:
    remedy = "A header 'id' removes the ambiguity."
    if keyword:
        remedy = Diagnostic("override_header", "If it is not, pass {option}.", option=Option(keyword, not is_header))
    return Diagnostic(
        "uncertain_header",
        "{name}: line {line} ({preview}) was taken as {role}. {remedy}",
        name=name,
        line=row.line,
        preview=_format_preview(row),
        role="the header" if is_header else "data",
        remedy=remedy,
    )


def _format_preview(row: Record) -> str:
    text = ", ".join(filter(None, row.fields))
    return repr(text if len(text) <= 60 else f"{text[:57]}...")

"""`Table`, the common representation of every tabular file and data frame, and the lookup of its columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Self

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, TooLargeError, suggest_closest
from lacunet.core.formatting import format_list
from lacunet.core.memory import require_memory
from lacunet.io.options import Column, Columns
from lacunet.io.tabular.values import Numbers, parse_numbers

LINE = "<line>"  # the name of the column of line numbers
MAX_COLUMNS = 100_000
SAMPLE_ROWS = 300
_ROWS_PER_BATCH = 500_000
_BYTES_PER_VALUE = 24  # includes the typed copies
_NAME_ANNOTATION = re.compile(
    r"\(.*\)|(?<=[\w)])\{.*\}$"
    r"|:(byte|short|int|long|float|double|boolean|char|string|date|(local)?(date)?time|duration|point)(\[\])?(\{.*\})?$"
)
_DECIMAL_COMMA = r"^\W?[0-9][0-9. ]*,[0-9]+$"
_GROUPED_DECIMAL_COMMA = r"^\W?[0-9]{1,3}(\.[0-9]{3})+,[0-9]+$"

type NodeCounter = Callable[[pl.Series], int]


@dataclass(frozen=True)
class HeaderHints:
    """The caller's prior knowledge of a table, for the inference of its separator and header.

    Attributes:
        column_names: Normalized column names that identify a row as the header.
        header_keyword: The keyword that sets `has_header`, for messages.
        has_header: Whether there is a header, if the user specified it.
        separator: The field separator, if the user or the format specified it.
        count_nodes: For a table keyed by node, counts the node ids among some distinct values.
        count_endpoints: The same for a table of node pairs.
        verbatim: Whether to disable whitespace stripping and Unicode normalization.
        requested_names: The `column_names` that the user passed. One of them suffices to identify the header.
    """

    column_names: frozenset[str]
    header_keyword: str | None = None
    has_header: bool | None = None
    separator: str | None = None
    count_nodes: NodeCounter | None = None
    count_endpoints: NodeCounter | None = None
    verbatim: bool = False
    requested_names: frozenset[str] = frozenset()


@dataclass
class Table:
    """A stream of row batches, to be iterated once. Each batch has the table's columns and `LINE`.

    Attributes:
        name: The file's name, or a phrase such as "The edge table".
        sample: The first rows.
        batches: All rows.
        has_header: Whether the source named its columns.
        separator: The field separator, or None if the source was not delimited text.
        comments: The comment lines above the rows.
        diagnostics: What was skipped or inferred. It is complete once `batches` is exhausted.
    """

    name: str
    sample: pl.DataFrame
    batches: Iterable[pl.DataFrame]
    has_header: bool = True
    separator: str | None = None
    comments: list[str] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(cls, name: str, frame: pl.DataFrame, *, has_header: bool = True) -> Self:
        """Wrap `frame`, numbering its rows from 1 unless it has `LINE` already."""
        check_column_count(name, frame.width)
        numbered = frame if LINE in frame.columns else frame.with_row_index(LINE, 1)
        return cls(name, numbered.drop(LINE).head(SAMPLE_ROWS), numbered.iter_slices(_ROWS_PER_BATCH), has_header)

    @property
    def columns(self) -> list[str]:
        """The column names, without `LINE`."""
        return self.sample.columns

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether the sample has a value such as "1.234,5", or such as "1,5" if the separator is a semicolon."""
        pattern = _DECIMAL_COMMA if self.separator == ";" else _GROUPED_DECIMAL_COMMA
        text_columns = [column for column in self.sample if column.dtype == pl.String]
        return bool(text_columns and pl.concat(text_columns).str.contains(pattern).any())

    def parse_numbers(self, column: pl.Series, decimal: str | None) -> Numbers:
        """Parse `column` with the separator `decimal`, or else with the one that the table's sample indicates."""
        if not decimal and self.has_decimal_commas:
            decimal = ","
        return parse_numbers(column, decimal, may_group_digits=self.separator == ";")

    def collect_rows(self) -> pl.DataFrame:
        """Consume `batches`, and return them as one frame."""
        remedy = Diagnostic(
            "use_feature_matrix",
            "Keep fewer columns, or pass a numeric matrix as an .npz file ({option}).",
            option=Option("features"),
        )
        batches = []
        value_count = 0
        for batch in self.batches:
            batches.append(batch)
            value_count += batch.height * batch.width
            require_memory(value_count * _BYTES_PER_VALUE, f"Reading {self.name}", remedy)
        return pl.concat(batches or [self.sample.clear().with_row_index(LINE)])

    def create_error(self, line: int, problem: str) -> InputError:
        """Return the error that reports `problem` at `line`."""
        template = "{name}, {location}: {problem}"
        location = self.format_location(line)
        return InputError(Diagnostic("invalid_row", template, name=self.name, location=location, problem=problem))

    def format_location(self, line: int) -> str:
        """Return "line 7" for delimited text, and "row 7" for any other source."""
        return f"{'line' if self.separator else 'row'} {line}"

    def find_first_column(self, *names: str) -> str | None:
        """Return the column that matches the earliest of the normalized `names`, or None."""
        if not self.has_header:
            return None
        by_normalized_name = {normalize_name(column): column for column in reversed(self.columns)}
        return next((by_normalized_name[name] for name in names if name in by_normalized_name), None)

    def find_column(self, query: Column) -> str | None:
        """Look up a column by exact name, then by normalized name, then by 1-based number."""
        text = str(query)
        if not isinstance(query, Integral):
            if text in self.columns:
                return text
            normalized = normalize_name(text)
            if normalized and (column := self.find_first_column(normalized)):
                return column
        if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= len(self.columns):
            return self.columns[int(text) - 1]
        return None

    def resolve_column(self, query: Column, option: Option | str) -> str:
        """Return the column that `query`, the value of `option`, selects. Raise `InputError` if there is none."""
        if column := self.find_column(query):
            return column
        if self.has_header:
            details = f"{suggest_closest(str(query), self.columns)} Its columns are {format_list(self.columns, 20)}."
        else:
            details = " Its columns have no names."
        raise InputError(
            Diagnostic(
                "unknown_column",
                "{name} has no column {query!r} ({option}).{details} Pass a name, or a number from 1 to {count}.",
                name=self.name,
                query=query,
                option=option,
                details=details,
                count=len(self.columns),
            )
        )

    def resolve_columns(self, query: Columns, option: Option | str) -> list[str]:
        """Apply `resolve_column` to one column, a list of them, or comma-separated names."""
        columns: list[str] = []
        for item in _to_column_list(query):
            parts: Sequence[Column] = [item] if self.find_column(item) else split_names(item)
            columns.extend(self.resolve_column(part, option) for part in parts)
        return columns


def normalize_name(name: str) -> str:
    """Case-fold a column name, and remove its spaces, punctuation, parenthesized unit and Neo4j type suffix."""
    return re.sub(r"[\W_]+", "", _NAME_ANNOTATION.sub("", name.casefold()))


def match_column_names(name: str | None, columns: Iterable[str]) -> list[str]:
    """Return the `columns` that equal `name` after normalization."""
    if not name:
        return []
    key = normalize_name(name) or name
    return [column for column in columns if (normalize_name(column) or column) == key]


def deduplicate_names(names: Iterable[str | None]) -> list[str]:
    """Return unique column names, with the column's number added to a missing or repeated one."""
    used_names = {LINE: None}
    for number, name in enumerate(names, 1):
        name = name or f"column {number}"
        while name in used_names:
            name = f"{name} ({number})"
        used_names[name] = None
    return list(used_names)[1:]


def split_names(query: Columns) -> list[str]:
    """Return the names in "a,b" or ["a", "b,c"]."""
    return [part.strip() for item in _to_column_list(query) for part in str(item).split(",") if part.strip()]


def check_column_count(name: str, column_count: int) -> None:
    """Raise `TooLargeError` if the table `name` has more than `MAX_COLUMNS` columns."""
    if column_count > MAX_COLUMNS:
        raise TooLargeError(
            Diagnostic(
                "too_many_columns",
                "{name} has {column_count:,} columns, and the limit is {limit:,}. "
                "Pass the matrix as an .npz file ({option}).",
                name=name,
                column_count=column_count,
                limit=MAX_COLUMNS,
                option=Option("features"),
            )
        )


def _to_column_list(query: Columns) -> Sequence[Column]:
    return [query] if isinstance(query, str | int) else list(query)

"""Header detection: classifying a table's first rows as titles, header or data."""

import re
from itertools import combinations, islice
from typing import NamedTuple

import polars as pl

from lacunet.io.tabular.dates import has_date_majority
from lacunet.io.tabular.records import Record, parse_records
from lacunet.io.tabular.table import HeaderHints, normalize_name
from lacunet.io.tabular.values import MISSING_MARKERS

MAX_TITLE_ROWS = 30
MAX_INSPECTED_COLUMNS = 50
_MAX_NAME_LENGTH = 100
_ID_SAMPLE_ROWS = 50
_NUMBER = re.compile(r"[-+−]?([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?%?")
_DIGIT = re.compile(r"\d")
_ENDPOINT_ROLE = re.compile(
    "(calle[re]|sender|receiver|recipient|follow(er|ee|ed)|parent|child|citing|cited|user|item|friend|person|author"
    "|paper|customer|product|movie|actor|ego|alter|head|tail|start|end|left|right|first|second|node|neighbou?r|gene"
    "|protein|regulator|tf|drug|disease|manager|employee|buyer|seller|predator|prey)(id|name)?"
)
_ENDPOINT_AFFIXES = (("1", "2"), ("a", "b"), ("x", "y"), ("from", "to"), ("source", "target"), ("start", "end"))


class RowClassification(NamedTuple):
    """Whether a row is the header, and whether the evidence for that answer is conclusive."""

    is_header: bool
    is_certain: bool


_CERTAIN_HEADER = RowClassification(is_header=True, is_certain=True)
_CERTAIN_DATA = RowClassification(is_header=False, is_certain=True)


def find_first_row(rows: list[Record], field_count: int, hints: HeaderHints) -> tuple[int, RowClassification]:
    """Return the index and the classification of the first row below the titles. `field_count` is the modal one."""
    if hints.has_header is not False:
        if len(rows) > 1 and rows[0].text[0] not in '"#%' and _lacks_row_name_field(rows[0], rows[1:], field_count):
            return 0, _CERTAIN_HEADER
        header_index = _find_header_by_names(rows, field_count, hints)
        if header_index is not None:
            return header_index, _CERTAIN_HEADER
    candidates = range(min(len(rows), MAX_TITLE_ROWS))
    start = next((index for index in candidates if not _is_title(rows[index], rows[index + 1 :], field_count)), 0)
    densest = max(candidates[start:], key=lambda index: rows[index].value_count)
    if hints.has_header is not False and start < densest < len(rows) - 1:
        # One-word titles, or a sparse row of column group names, may precede the header.
        preceding = rows[start:densest]
        body = rows[densest + 1 :]
        result = _classify_row(rows[densest], body, hints)
        if (
            result.is_header
            and all(_classify_row(row, body, hints) != _CERTAIN_DATA for row in preceding)
            and (result.is_certain or hints.count_nodes is None or all(row.value_count == 1 for row in preceding))
        ):
            return densest, result
    if hints.has_header is not None:
        return start, RowClassification(hints.has_header, is_certain=True)
    return start, _classify_row(rows[start], rows[start + 1 :], hints)


def are_endpoint_names(first: str, second: str) -> bool:
    """Return whether two column names differ by paired affixes, as "gene_a" and "gene_b" or "from_id" and "to_id"."""
    first = normalize_name(first)
    second = normalize_name(second)
    return any(
        (first.endswith(affix) and second == first.removesuffix(affix) + counterpart)
        or (len(affix) > 1 and first.startswith(affix) and second == counterpart + first.removeprefix(affix))
        for affix, counterpart in _ENDPOINT_AFFIXES
    )


def is_number(field: str) -> bool:
    """Return whether `field` has the form of a number, with either decimal separator."""
    return bool(_NUMBER.fullmatch(field))


def count_recognized_names(row: Record, body: list[Record], hints: HeaderHints) -> int:
    """Count the `hints.column_names` in `row`, except those, such as "node1", that resemble the ids in `body`."""
    names = {
        field
        for field in row.fields[:MAX_INSPECTED_COLUMNS]
        if len(field) < _MAX_NAME_LENGTH and normalize_name(field) in hints.column_names
    }
    if names:
        return sum(not _resembles_ids(name, body) for name in names)
    has_pandas_index = row.line == 1 and row.fields[0] == "" and row.value_count == len(row.fields) - 1 > 0
    return 1 if has_pandas_index else 0


def extract_column_names(header: Record, body: list[Record], field_count: int) -> list[str]:
    """Return the column names in `header`, without a leading comment character."""
    names = [header.fields[0].lstrip("#% ") or header.fields[0], *header.fields[1:]]
    # R's write.table omits the header field of the row names.
    return ["", *names] if _lacks_row_name_field(header, body, field_count) else names


def find_commented_header(comments: list[str], separator: str, first_row: Record, hints: HeaderHints) -> list[str]:
    """Return the names in a comment such as "# source target" that has as many fields as `first_row`, if any."""
    min_name_count = 2 if hints.count_nodes is None else 1
    for comment in reversed(comments):
        for row in parse_records(comment.lstrip("#%/ ") + "\n", separator, None):
            if row.trimmed_length == len(first_row.fields) and count_recognized_names(row, [], hints) >= min_name_count:
                return row.fields
    return []


def _lacks_row_name_field(header: Record, body: list[Record], field_count: int) -> bool:
    """Return whether `body` starts with distinct row names, for which `header` has no field.

    Without quotes, the unnamed column may be the last instead. Row names then equal the header's names, as in a
    matrix, or are integers before two columns of text.
    """
    row_names = {row.fields[0] for row in body if row.trimmed_length == field_count}
    if len(header.fields) != field_count - 1 or len(row_names) != len(body):
        return False
    if all(row.text[0] == '"' for row in (header, *body)):
        return True
    if len(body) < 2 or field_count < 3:
        return False
    if [row.fields[0] for row in body] == header.fields[: len(body)]:
        return True
    return all(row.fields[0].isdigit() and not any(map(is_number, row.fields[1:3])) for row in body)


def _find_header_by_names(rows: list[Record], field_count: int, hints: HeaderHints) -> int | None:
    """Return the index of the row that its recognized column names identify as the header, or None."""
    name_counts = [
        count_recognized_names(row, rows[index + 1 :], hints) for index, row in enumerate(rows[:MAX_TITLE_ROWS])
    ]
    for index, name_count in sorted(enumerate(name_counts), key=lambda item: -item[1]):
        row = rows[index]
        has_enough_names = name_count > 1 or (name_count == 1 and _is_one_name_sufficient(rows, index, hints))
        has_enough_fields = len(row.fields) >= field_count - 1 or (index == 0 and name_count == row.value_count)
        if has_enough_names and has_enough_fields and not _has_data_above(rows, index):
            return index
    return None


def _is_one_name_sufficient(rows: list[Record], index: int, hints: HeaderHints) -> bool:
    row = rows[index]
    is_widest = all(above.value_count < row.value_count or above.text[0] in "#%" for above in rows[:index])
    follows_blank_line = index > 0 and row.line > rows[index - 1].line + 1
    is_requested = not hints.requested_names.isdisjoint(map(normalize_name, row.fields[:MAX_INSPECTED_COLUMNS]))
    return (hints.count_nodes is not None or is_requested or not row.fields[0]) and (is_widest or follows_blank_line)


def _has_data_above(rows: list[Record], index: int) -> bool:
    """Return whether `rows[index]` repeats the header, or is an edge such as "from to" in a graph of words."""
    same_size_rows = [row for row in rows[:index] if row.value_count == rows[index].value_count]
    return any(row.fields == rows[index].fields or _has_common_ids(row, rows[index + 1 :]) for row in same_size_rows)


def _is_title(row: Record, body: list[Record], field_count: int) -> bool:
    if not body or _has_common_ids(row, body) or is_number(row.fields[0]):
        return False
    if row.text[0] in "#%":
        return " " in row.fields[0] or len(row.fields) != field_count
    is_complete = len(row.fields) == field_count and row.value_count > min(1, field_count - 1)
    has_row_names = len(row.fields) == field_count - 1 and row.text[0] == '"'
    return not (is_complete or has_row_names) and (" " in row.text.strip() or body[0].line > row.line + 1)


def _classify_row(row: Record, body: list[Record], hints: HeaderHints) -> RowClassification:
    """Classify a row with too few recognized names by comparing it with `body`."""
    is_node_table = hints.count_nodes is not None
    if hints.count_nodes and hints.count_nodes(pl.Series(row.fields[:1])):
        return _CERTAIN_DATA
    if hints.count_endpoints:
        is_data = hints.count_endpoints(pl.Series(row.fields[:2])) or _resembles_ids(row.fields[0], body)
        return _CERTAIN_DATA if is_data else _CERTAIN_HEADER
    fields = row.fields[:MAX_INSPECTED_COLUMNS]
    numeric_column_fields = [
        field
        for index, field in enumerate(fields)
        if field.lower() not in MISSING_MARKERS and _is_numeric_column(body, index)
    ]
    has_name = any(normalize_name(field) in hints.column_names for field in fields)
    names_numeric_column = any(normalize_name(field) in hints.column_names for field in numeric_column_fields)
    if not (is_node_table or names_numeric_column) and (_has_common_ids(row, body) or any(map(is_number, fields[:2]))):
        return _CERTAIN_DATA
    if not all(map(is_number, numeric_column_fields)):
        return RowClassification(is_header=True, is_certain=has_name or is_node_table)
    if any(_names_date_column(field, body, index) for index, field in enumerate(fields)):
        return RowClassification(is_header=True, is_certain=has_name or is_node_table)
    if numeric_column_fields or _resembles_ids(row.fields[0], body):
        return _CERTAIN_DATA
    return RowClassification(is_node_table or has_name or _is_endpoint_header(fields, body), is_certain=False)


def _is_endpoint_header(fields: list[str], body: list[Record]) -> bool:
    """Return whether two `fields` are typical names of endpoints, or the first two differ in form from all ids."""
    if len(fields) < 2:
        return False
    if any(len(first) > 3 and are_endpoint_names(first, second) for first, second in combinations(fields, 2)):
        return True
    if sum(bool(_ENDPOINT_ROLE.fullmatch(normalize_name(field))) for field in fields) > 1:
        return True
    ids = [field for row in body for field in row.fields[:2]]
    return len(ids) > 5 and all(map(_DIGIT.search, ids)) and not any(map(_DIGIT.search, fields[:2]))


def _is_numeric_column(rows: list[Record], index: int) -> bool:
    fields = (row.fields[index] for row in rows if index < len(row.fields))
    observed = [field for field in fields if field.lower() not in MISSING_MARKERS]
    return sum(map(is_number, observed)) > 0.9 * len(observed)


def _names_date_column(field: str, rows: list[Record], index: int) -> bool:
    values = [row.fields[index] for row in rows[:_ID_SAMPLE_ROWS] if index < len(row.fields)]
    if field.lower() in MISSING_MARKERS or _DIGIT.search(field) or not any(map(_DIGIT.search, values)):
        return False
    return has_date_majority(pl.Series(values))


def _has_common_ids(row: Record, body: list[Record]) -> bool:
    ids = {field for other in body if other.fields != row.fields for field in other.fields[:2]} - {""}
    return not ids.isdisjoint(row.fields[:2])


def _resembles_ids(field: str, body: list[Record]) -> bool:
    """Return whether `field` differs from an id in `body` only in its digits."""
    pattern = re.sub(r"\d+", "0", field)
    ids = (other for row in islice(body, _ID_SAMPLE_ROWS) for other in row.fields[:2] if other != field)
    return "0" in pattern and any(re.sub(r"\d+", "0", other) == pattern for other in ids)

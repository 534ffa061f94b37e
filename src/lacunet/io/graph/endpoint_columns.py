"""Inferring the two columns of an edge table that hold the endpoints. A table that leaves them open has none."""

import re
from itertools import combinations

import polars as pl

from lacunet.io.graph.entity_names import extract_noun, find_entity_type, has_id_suffix, is_role_name
from lacunet.io.graph.neo4j import find_field_columns
from lacunet.io.tabular.dates import has_date_majority
from lacunet.io.tabular.header import are_endpoint_names, is_number
from lacunet.io.tabular.table import Table, normalize_name

type ColumnPair = tuple[str, str]

# Normalized column names, in order of precedence.
ENDPOINT_NAMES = [
    *(
        (source + suffix, target + suffix)
        for source, target in [("source", "target"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("from", "to")]
        for suffix in ("", "id", "node", "nodeid")
    ),
    *((f"{noun}1", f"{noun}2") for noun in ("node", "protein", "gene", "id", "vertex", "user")),
    *((f"{noun}a", f"{noun}b") for noun in ("node", "protein", "gene", "officialsymbolinteractor", "officialsymbol")),
    *((f"{noun}a", f"{noun}b") for noun in ("idinteractor", "interactor", "stringid")),
    ("source", "destination"),
    ("origin", "destination"),
    ("startid", "endid"),
    ("startnode", "endnode"),
    ("bait", "prey"),
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("subject", "object"),
    ("head", "tail"),
]
# Compared with a column's noun, as "sender" in "sender_id". These don't identify a header.
_ROLE_NOUNS = [
    ("sender", "recipient"),
    ("sender", "receiver"),
    ("caller", "callee"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("citing", "cited"),
    ("origin", "dest"),
    ("subject", "object"),
    ("head", "tail"),
    ("h", "t"),
    ("s", "o"),
    ("u", "v"),
    ("i", "j"),
    ("row", "col"),
    ("row", "column"),
]
_INDEX_NAME = re.compile(r"column1|unnamed0|index|(edge|row)?id|indexlevel0|suid")
_VALUE_NAME = re.compile(
    r"(.*_)?(weights?|ratings?|stars|score|count|value|amount|price|quantity|cost|distance|length|duration|time"
    r"|timestamp|ts|date|datetime|year|month|day|at|type|kind|relation|relationship|predicate|interaction|label|sign"
    r"|split|note|comment|confidence|strength|probability|lat|lon|latitude|longitude)(_\w)?"
)
_MIN_ROWS_FOR_ROW_NUMBERS = 20


def find_named_endpoints(table: Table, candidates: list[str]) -> ColumnPair | None:
    """Return the columns with a conventional pair of names, such as "source" and "target"."""
    if not table.has_header:
        return None
    starts = find_field_columns(candidates, "START_ID")
    ends = find_field_columns(candidates, "END_ID")
    if len(starts) == len(ends) == 1:
        return starts[0], ends[0]
    for key, pairs in ((normalize_name, ENDPOINT_NAMES), (extract_noun, _ROLE_NOUNS)):
        by_key = {key(name): name for name in reversed(candidates)}
        for source, target in pairs:
            if source in by_key and target in by_key:
                return by_key[source], by_key[target]
    return None


def infer_endpoints(table: Table, candidates: list[str]) -> ColumnPair | None:
    """Return the two of three or more `candidates` that their names or values identify as endpoints, or None."""
    columns = [table.sample[name] for name in candidates]
    if table.sample.is_empty():
        return candidates[0], candidates[1]
    return _infer_with_header(columns) if table.has_header else _infer_without_header(columns)


def is_mostly_numeric(sample: pl.Series) -> bool:
    """Return whether at least half of the values are numbers."""
    values = [str(value) for value in sample.drop_nulls()]
    return 2 * sum(map(is_number, values)) >= len(values) > 0


def _infer_with_header(columns: list[pl.Series]) -> ColumnPair | None:
    if _INDEX_NAME.fullmatch(normalize_name(columns[0].name)) and _is_unique(columns[0]):
        others = [column for column in columns[1:] if _may_hold_ids(column)]
        if len(others) > 1:
            columns = others
    columns = [column for column in columns if _may_hold_ids(column)]
    pairs = list(combinations(columns, 2))
    if affixed := [pair for pair in pairs if are_endpoint_names(pair[0].name, pair[1].name)]:
        return affixed[0][0].name, affixed[0][1].name
    texts = [column for column in columns if not is_mostly_numeric(column)]
    with_suffix = [column for column in columns if has_id_suffix(column.name)]
    named = [
        column
        for column in columns
        if has_id_suffix(column.name) or find_entity_type(column.name) or is_role_name(column.name)
    ]
    overlapping = [pair for pair in combinations(texts, 2) if _have_common_ids(*pair) and not pair[0].equals(pair[1])]
    selections = [columns, with_suffix, *(overlapping if len(overlapping) == 1 else []), named]
    if not any(is_mostly_numeric(column) for column in named):
        selections.append(texts)
    return next(((pair[0].name, pair[1].name) for pair in selections if len(pair) == 2), None)


def _infer_without_header(columns: list[pl.Series]) -> ColumnPair | None:
    if _has_dates(columns[0]) and not _has_dates(columns[1]):
        columns = columns[1:]
    first, second, *others = columns
    if not others or _has_dates(others[0]):
        return first.name, second.name
    third = others[0]
    if is_mostly_numeric(third):
        if is_mostly_numeric(first) and not is_mostly_numeric(second) and _is_relation(second, third):
            return (first.name, third.name) if _have_common_ids(first, third) else None
        return None if _may_be_numbered_pairs(first, second, third) else (first.name, second.name)
    if _have_common_ids(first, second):
        return first.name, second.name
    if _have_common_ids(first, third):
        return first.name, third.name
    if _have_common_ids(second, third):
        return second.name, third.name
    if _count_distinct(third) < _count_distinct(second) or len(first) == 1:
        return first.name, second.name
    if not is_mostly_numeric(second) and _is_relation(second, third):
        return first.name, third.name
    return None


def _may_hold_ids(column: pl.Series) -> bool:
    if _VALUE_NAME.fullmatch(extract_noun(column.name)) or column.dtype == pl.Boolean or _has_dates(column):
        return False
    values = _collect_values(column)
    has_fractions = is_mostly_numeric(column) and any(re.search(r"[.,]\d*[1-9]", value) for value in values)
    return bool(values) and not has_fractions


def _may_be_numbered_pairs(first: pl.Series, second: pl.Series, third: pl.Series) -> bool:
    """Return whether the rows may be a row number and two integer ids, rather than two ids and a weight."""
    if len(first) < _MIN_ROWS_FOR_ROW_NUMBERS:
        return False
    numbers, sources, targets = (
        pl.Series(map(str, column)).cast(pl.Int64, strict=False) for column in (first, second, third)
    )
    if numbers.has_nulls() or sources.has_nulls() or targets.has_nulls() or (sources == numbers + 1).all():
        return False
    is_sequence = numbers[0] in (0, 1) and (numbers.diff().drop_nulls() == 1).all()
    return is_sequence and targets.n_unique() >= sources.n_unique() / 2


def _is_relation(column: pl.Series, targets: pl.Series) -> bool:
    return _count_distinct(column) <= min(len(column) / 2, _count_distinct(targets) - 1)


def _has_dates(column: pl.Series) -> bool:
    return column.dtype.is_temporal() or (column.dtype == pl.String and has_date_majority(column))


def _is_unique(column: pl.Series) -> bool:
    return _count_distinct(column) == len(column)


def _count_distinct(column: pl.Series) -> int:
    return len(_collect_values(column))


def _have_common_ids(first: pl.Series, second: pl.Series) -> bool:
    return not _collect_values(first).isdisjoint(_collect_values(second))


def _collect_values(column: pl.Series) -> set[str]:
    return {str(value) for value in column if value is not None}

"""The header syntax of Neo4j's bulk import: `name:FIELD(id space){options}`, where each part may be absent."""

import re
from collections.abc import Iterable

from lacunet.core.columns import ColumnType

_HEADER = re.compile(r".*?:(?P<field>[a-z_]+(\[\])?)(\((?P<space>[^()]*)\))?(\{.*\})?", re.IGNORECASE)
_ID_FIELDS = ("ID", "START_ID", "END_ID")


def find_field_columns(columns: Iterable[str], field: str) -> list[str]:
    """Return the columns of a `field`, such as "ID", "START_ID", "TYPE", "LABEL" or "IGNORE"."""
    return [column for column in columns if _parse_field(column) == field]


def find_id_space(column: str) -> str | None:
    """Return "Movie" for ":ID(Movie)" or ":END_ID(Movie)", and None for a column without an id space."""
    match = _HEADER.fullmatch(column)
    return match["space"] or None if match and match["field"].upper() in _ID_FIELDS else None


def find_declared_type(column: str) -> ColumnType | None:
    """Return the column type that a header such as "genres:string[]" or "height:float" declares."""
    field = _parse_field(column)
    if field in ("STRING[]", "CHAR[]"):
        return ColumnType.TAGS
    return ColumnType.NUMBER if field in ("FLOAT", "DOUBLE") else None


def _parse_field(column: str) -> str | None:
    match = _HEADER.fullmatch(column)
    return match["field"].upper() if match else None

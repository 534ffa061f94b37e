"""Reversible escaping against CSV formula injection (CWE-1236).

Text that a spreadsheet would evaluate gets a leading apostrophe. A file with escaped values has an escape marker: its
first column name, and no other, is quoted. Every CSV parser reads such a header as usual, and no other writer produces
it, so only files that Lacunet wrote are unescaped.
"""

import re

import polars as pl

_FORMULA = r"^'*\s*[=+\-@\t\r＝＋－＠]"
_PLAIN_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_QUOTED_FIRST_FIELD = re.compile(r'"[^"\n]*",(?!")')


def needs_escaping(text: pl.Series) -> pl.Series:
    """Return a mask of the formulas in `text`, including values that look escaped, so that those round-trip."""
    return text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)


def escape_formulas(text: pl.Series) -> pl.Series:
    """Prefix each formula in `text` with an apostrophe."""
    return ("'" + text).zip_with(needs_escaping(text).fill_null(False), text).rename(text.name)


def unescape_formulas(text: pl.Expr) -> pl.Expr:
    """Invert `escape_formulas`."""
    return pl.when(text.str.contains(_FORMULA)).then(text.str.strip_prefix("'")).otherwise(text)


def add_escape_marker(header: str) -> str:
    """Quote the first name in `header`, which declares that the file's values are verbatim once unescaped."""
    first_name, comma, remainder = header.partition(",")
    return header if first_name.startswith('"') else f'"{first_name}"{comma}{remainder}'


def has_escape_marker(text: str) -> bool:
    """Return whether `text` starts with a header from `add_escape_marker`."""
    match = _QUOTED_FIRST_FIELD.match(text)
    # Neither minimal quoting nor quoting of all non-numeric values produces such a header.
    return bool(match and re.fullmatch(r'"[^\d,][^,]*",', match[0]) and re.match(r"\D", text[match.end() :]))

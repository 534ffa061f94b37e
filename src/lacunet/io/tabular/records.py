"""A lenient tokenizer of delimited text, for a file's first lines and for the blocks that Polars can't parse."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

PADDING_CHARACTERS = " \t\0\x1a\u00a0\u200b\ufeff"
_TOKEN = re.compile(r"[^ \t]+")
_TRAILING_COMMENT = re.compile(r"[ \t]+# .*")


class Record(NamedTuple):
    """A row or a comment.

    Attributes:
        line: The number of its first line.
        text: The text of its first line.
        fields: Its values. A comment has none.
    """

    line: int
    text: str
    fields: list[str]

    @property
    def value_count(self) -> int:
        """The number of nonempty fields."""
        return sum(map(bool, self.fields))

    @property
    def trimmed_length(self) -> int:
        """The number of fields without the trailing empty ones."""
        return next((length for length in range(len(self.fields), 0, -1) if self.fields[length - 1]), 0)


def compile_comment_pattern(separator: str, *, allow_prefixed_ids: bool) -> re.Pattern[str]:
    """Return the pattern that starts a comment line. With `allow_prefixed_ids`, "#python" is an id, unlike "# text"."""
    unambiguous = r"(?:#|%|//)(?: |$)|##|%%|```|sep=.\W*$|[+|: ]*---[-+|: ]*$"
    if allow_prefixed_ids:
        return re.compile(f" *(?:{unambiguous})", re.MULTILINE)
    ambiguous = "[#%]" if separator == " " else f"[#%][^{re.escape(separator)}\n]*$"
    return re.compile(f" *(?:{unambiguous}|{ambiguous})", re.MULTILINE)


def parse_records(
    text: str,
    separator: str,
    comment_pattern: re.Pattern[str] | None,
    first_line: int = 1,
    padding: str = PADDING_CHARACTERS,
) -> Iterator[Record]:
    """Yield the comments and the nonempty rows of `text`, with the characters in `padding` stripped from each field.

    A space as `separator` matches any run of spaces and tabs. Quotes are significant only around an entire field, so an
    unbalanced one is literal and does not consume the following rows.
    """
    offset = 0
    line = first_line
    while offset < len(text):
        end = text.index("\n", offset)
        line_text = text[offset:end]
        if comment_pattern and comment_pattern.match(line_text):
            yield Record(line, line_text, [])
        else:
            if '"' in line_text:
                fields, end = _parse_quoted_fields(text, offset, separator)
            elif separator == " ":
                fields = _TOKEN.findall(_TRAILING_COMMENT.sub("", line_text) if comment_pattern else line_text)
            else:
                fields = line_text.split(separator)
            fields = [field.strip(padding) for field in fields]
            if any(fields):
                yield Record(line, line_text, fields)
        line += 1 + text.count("\n", offset, end)
        offset = end + 1


def _parse_quoted_fields(text: str, offset: int, separator: str) -> tuple[list[str], int]:
    """Return the fields of the record at `offset`, and the offset of the line feed that terminates it."""
    fields = []
    pattern = _compile_field_pattern(separator)
    while match := pattern.match(text, offset):
        fields.append(match["unquoted"] if match["quoted"] is None else match["quoted"].replace('""', '"'))
        offset = match.end()
        if match["terminator"].endswith("\n"):
            break
    return fields, offset - 1


@cache
def _compile_field_pattern(separator: str) -> re.Pattern[str]:
    quoted = '"(?P<quoted>(?:[^"]++|"")*+)"'
    if separator == " ":
        return re.compile(rf"[ \t]*+(?:{quoted}|(?P<unquoted>[^ \t\n]*+))(?P<terminator>[ \t]*+\n|[ \t]++)")
    escaped = re.escape(separator)
    return re.compile(rf"(?: *+{quoted} *+|(?P<unquoted>[^{escaped}\n]*+))(?P<terminator>[{escaped}\n])")

"""Fields separated by "::", as in MovieLens 1M and 10M."""

import re
from dataclasses import replace

from lacunet.io.files import File
from lacunet.io.tabular.delimited import read_delimited
from lacunet.io.tabular.table import HeaderHints, Table
from lacunet.io.tabular.text import TextFile

_SAMPLE_BYTES = 4000
# Ids such as "Gene::5" also contain "::", but their rows have another separator and don't start with a number.
_ROW = re.compile(rb"\d+::[^\t]*|[^\s,;|:]+::[^\s,;|]*")


def has_double_colons(data: bytes) -> bool:
    """Return whether "::" separates the fields of a file's first lines."""
    lines = data[:_SAMPLE_BYTES].removeprefix(b"\xef\xbb\xbf").splitlines()
    lines = list(filter(None, lines[:-1] if len(data) > _SAMPLE_BYTES else lines))
    return bool(lines) and all(map(_ROW.fullmatch, lines))


def read_double_colon_table(file: File, hints: HeaderHints, encoding: str | None) -> Table:
    """Read the file as tab-separated text."""
    converted = replace(file, data=file.data.replace(b"\t", b" ").replace(b"::", b"\t"))
    return read_delimited(TextFile(converted, encoding), replace(hints, separator="\t"))

"""Splitting an argument that may hold several inputs: a list, a dict by type, or paths spelled TYPE=PATH."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lacunet.io.tabular.frames import is_instance_of

_NAMED_PATH = re.compile(r"(?P<name>[\w .-]+)=(?P<path>.+)")
_FILE_SUFFIX = re.compile(r".\.(csv|tsv|txt|parquet|arrow|feather|xlsx|jsonl?|gz|bz2|xz|zip)$", re.IGNORECASE)
_INPUT_CLASSES = (
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pandas", "DataFrame"),
    ("pyarrow", "Table"),
    ("networkx", "Graph"),
    ("igraph", "Graph"),
)


class NamedInput(NamedTuple):
    """A path or an object, and the type that the caller gave its rows."""

    type_name: str | None
    source: object


def split_inputs(argument: object) -> list[NamedInput]:
    """Return the inputs in `argument`. A list of rows or a dict of columns is one input."""
    if argument is None:
        return []
    if isinstance(argument, Mapping) and argument and all(map(_is_input, argument.values())):
        return [NamedInput(str(name), source) for name, source in argument.items()]
    if isinstance(argument, list | tuple) and all(isinstance(item, str) or _is_input(item) for item in argument):
        inputs = [_parse_path(item) for item in argument]
        if any(_is_input(source) for _, source in inputs):
            return inputs
    return [_parse_path(argument)]


def _parse_path(source: object) -> NamedInput:
    if isinstance(source, str) and not os.path.lexists(source) and (match := _NAMED_PATH.fullmatch(source)):
        return NamedInput(match["name"], match["path"])
    return NamedInput(None, source)


def _is_input(value: object) -> bool:
    if isinstance(value, str):
        return bool(_FILE_SUFFIX.search(value)) or os.path.isfile(value) or (os.sep in value and os.path.isdir(value))  # noqa: PTH112, PTH113
    return isinstance(value, Path) or any(is_instance_of(value, *entry) for entry in _INPUT_CLASSES)

"""The options that control how a graph is read, and their validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, suggest_closest

type Column = str | int
type Columns = Column | Sequence[Column]

MERGE_RULES = ("sum", "mean", "max", "min")
_SEPARATOR_ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}
_CHOICES: dict[str, tuple[object, ...]] = {
    "merge": MERGE_RULES,
    "decimal": (".", ","),
    "directed": (True, False),
    "bipartite": (True, False),
    "signed": (True, False),
    "header": (True, False),
    "node_header": (True, False),
    "day_first": (True, False),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read_graph`, whose docstring describes them. None means that the reader infers the value."""

    node_id: Column | None = None
    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    probability: Column | None = None
    node_type: Column | None = None
    edge_type: Column | None = None
    time: Column | None = None
    bipartite: bool | None = None
    signed: bool | None = None
    min_probability: float | None = None
    channels: str | Sequence[str] = ()
    directed: bool | None = None
    merge: str | None = None
    categorical: Columns = ()
    numeric: Columns = ()
    text: Columns = ()
    tags: Columns = ()
    ignore: Columns = ()
    header: bool | None = None
    node_header: bool | None = None
    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Validate and normalize `keywords`, before any file is read."""
        valid_keywords = [field.name for field in fields(cls)]
        for keyword in keywords:
            if keyword not in valid_keywords:
                raise InputError(f"read_graph has no option {keyword!r}.{suggest_closest(keyword, valid_keywords)}")
        values = {keyword: value for keyword, value in keywords.items() if value is not None}
        for keyword in ("weight", "probability", "node_type", "edge_type", "time"):
            if values.get(keyword) is False:
                values[keyword] = "none"
        if values.get("separator") in _SEPARATOR_ALIASES:
            values["separator"] = _SEPARATOR_ALIASES[values["separator"]]
        return cls(**values)

    def __post_init__(self) -> None:
        for keyword, choices in _CHOICES.items():
            if getattr(self, keyword) not in (None, *choices):
                raise self._create_error(keyword, f"one of {', '.join(map(repr, choices))}")
        threshold = self.min_probability
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise self._create_error("min_probability", "from 0 to 1. STRING's 700 is 0.7")
        if self.separator is not None and not _is_valid_separator(self.separator):
            raise self._create_error("separator", "one punctuation character, 'tab' or 'space'")

    def _create_error(self, keyword: str, constraint: str) -> InputError:
        template = "{option} is {value!r}, but must be {constraint}."
        value = getattr(self, keyword)
        return InputError(
            Diagnostic("invalid_option", template, option=Option(keyword), value=value, constraint=constraint)
        )


def _is_valid_separator(separator: str) -> bool:
    return len(separator) == 1 and separator.isascii() and not separator.isalnum() and separator not in '"\r\n'

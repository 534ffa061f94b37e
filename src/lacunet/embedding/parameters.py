"""Parameter declarations: a dataclass field holds its default, its constraint and its help text."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError

_BOOLEAN_BY_TEXT = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Constraint:
    """The allowed values of a parameter: one of `choices`, or a `value_type` in the interval from `low` to `high`."""

    help: str
    value_type: type
    low: float
    high: float
    open_low: bool
    choices: tuple[object, ...]
    optional: bool

    def check(self, name: str, value: object) -> None:
        """Raise `InputError` unless `value` is allowed for the parameter `name`."""
        if not self._is_allowed(value):
            template = "{name} is {value!r}, but must be {allowed}."
            raise InputError(Diagnostic("invalid_parameter", template, name=name, value=value, allowed=self.describe()))

    def parse(self, name: str, text: str) -> object:
        """Convert command-line text to a value, and check it."""
        value = self._convert_text(text)
        self.check(name, value)
        return value

    def describe(self) -> str:
        """Return the allowed values as a phrase, such as "an integer of at least 1"."""
        if self.choices:
            phrase = "one of " + ", ".join(map(str, self.choices))
        elif self.value_type is bool:
            phrase = "true or false"
        else:
            phrase = "an integer" if self.value_type is int else "a number"
            phrase += f" above {self.low:g}" if self.open_low else f" of at least {self.low:g}"
            if self.high < math.inf:
                phrase += f" and at most {self.high:g}"
        return f"{phrase} (or none)" if self.optional else phrase

    def _convert_text(self, text: str) -> object:
        """Return `text` as `value_type`, or unchanged if that fails, so that `check` reports it."""
        if self.optional and text.lower() == "none":
            return None
        if self.value_type is bool:
            return _BOOLEAN_BY_TEXT.get(text.lower(), text)
        try:
            return self.value_type(text)
        except ValueError:
            return text

    def _is_allowed(self, value: object) -> bool:
        if value is None:
            return self.optional
        if self.choices:
            return value in self.choices
        if self.value_type is bool:
            return value in (True, False)
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        if self.value_type is int and not isinstance(value, Integral):
            return False
        number = float(value)
        is_above_low = number > self.low if self.open_low else number >= self.low
        return math.isfinite(number) and is_above_low and number <= self.high


def declare_parameter[T](
    default: T,
    help: str,
    *,
    value_type: type | None = None,
    low: float = 0,
    high: float = math.inf,
    open_low: bool = False,
    choices: tuple[object, ...] = (),
    repr: bool = True,
) -> T:
    """Declare a dataclass field that `--set` can change. `value_type` is required only if `default` is None."""
    constraint = Constraint(help, value_type or type(default), low, high, open_low, choices, optional=default is None)
    return field(default=default, repr=repr, metadata={"constraint": constraint})


def get_constraints(owner: Any) -> dict[str, Constraint]:
    """Return the constraint of each declared parameter of a dataclass or its instance."""
    return {
        parameter.name: parameter.metadata["constraint"]
        for parameter in fields(owner)
        if "constraint" in parameter.metadata
    }

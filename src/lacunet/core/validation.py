"""Checks of scalar arguments. An error gives the parameter, its value and what is allowed."""

from numbers import Integral

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError


def check_integer(name: str | Option, value: object, minimum: int = 1) -> None:
    """Raise `InputError` unless `value` is an integer of at least `minimum`. A bool is not an integer here."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        template = "{name} is {value!r}, but must be an integer of {minimum} or more."
        raise InputError(Diagnostic("invalid_integer", template, name=name, value=value, minimum=minimum))

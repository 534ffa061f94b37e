"""Detecting a text file of vectors that ends inside a number."""

import re

from lacunet.core.exceptions import InputError
from lacunet.io.files import File

SAMPLE_SIZE = 100_000  # bytes
_FRACTION = re.compile(rb"\.([0-9]*)")
_LAST_VALUE = re.compile(rb"[ ,;\t][+-]?[0-9]*(\.(?P<fraction>[0-9]*))?\Z")
_MIN_SAMPLE_VALUES = 20
_MAX_SAMPLE_VALUES = 200


def check_not_truncated(file: File, *, requires_line_break: bool) -> None:
    """Raise InputError if `file` has no final line break, and either requires one or ends in a shortened value."""
    tail = file.data[-SAMPLE_SIZE:]
    if not tail.endswith((b"\n", b"\r")) and (requires_line_break or _ends_in_short_value(tail)):
        problem = f"its last line ends in {tail[-20:].splitlines()[-1].decode(errors='replace')!r} with no line break"
        remedy = "Copy it again or, if it is complete, add the line break"
        raise InputError(f"{file.name} looks truncated: {problem}. {remedy}.")


def _ends_in_short_value(tail: bytes) -> bool:
    """Return whether the last value has fewer decimals than each of the values before it."""
    last_value = _LAST_VALUE.search(tail)
    if last_value is None:
        return False
    fractions = _FRACTION.findall(tail, 0, last_value.start())[-_MAX_SAMPLE_VALUES:]
    return len(fractions) >= _MIN_SAMPLE_VALUES and len(last_value["fraction"] or b"") < min(map(len, fractions))

"""Diagnostics as data: a code and fields, formatted for Python or for the shell where they are shown.

Code that reacts to a diagnostic compares its `code` and reads its `fields`, never its text.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self


@dataclass(frozen=True)
class Option:
    """A setting that a message names: a keyword for a Python caller, a flag for a shell user.

    Attributes:
        keyword: The Python keyword, such as "node_id".
        value: The value to suggest, or None to name the setting alone. False selects the `--no-` form of a flag.
        flag: The whole shell spelling, where it does not follow from `keyword` and `value`.
    """

    keyword: str
    value: object = None
    flag: str | None = None

    def __str__(self) -> str:
        return f"{self.keyword}=" if self.value is None else f"{self.keyword}={self.value!r}"

    def format_flag(self) -> str:
        """Return the shell spelling, such as "--node-id" or "--method blend"."""
        if self.flag is not None:
            return self.flag
        name = self.keyword.replace("_", "-")
        if self.value is False:
            return f"--no-{name}"
        return f"--{name}" if self.value is None or self.value is True else f"--{name} {self.value}"


class Diagnostic(str):
    """A note or an error message. As a string, it is the text for a Python caller.

    Attributes:
        code: A stable identifier, such as "unused_inputs".
        template: A `str.format` template. It is a literal: variable text belongs in `fields`.
        fields: The template's values. An `Option` or a nested `Diagnostic` is formatted for the reader's interface.
    """

    code: str
    template: str
    fields: dict[str, object]

    def __new__(cls, code: str, template: str, /, **fields: object) -> Self:
        diagnostic = super().__new__(cls, template.format(**fields))
        diagnostic.code = code
        diagnostic.template = template
        diagnostic.fields = fields
        return diagnostic

    def __reduce__(self) -> tuple[partial[Self], tuple[()]]:
        # Dask workers send diagnostics back to the client.
        return partial(type(self), self.code, self.template, **self.fields), ()


def join_messages(messages: Iterable[str | Option], separator: str = "\n") -> Diagnostic:
    """Concatenate messages. Unlike `str.join`, this keeps their options available to `format_for_shell`."""
    fields = {f"part_{index}": message for index, message in enumerate(messages)}
    template = "{separator}".join(f"{{{name}}}" for name in fields)
    return Diagnostic("joined", template, separator=separator, **fields)


def format_for_shell(message: object) -> str:
    """Return the text of a message or an exception, with each option spelled as a flag."""
    if isinstance(message, Exception) and len(message.args) == 1 and isinstance(message.args[0], Diagnostic):
        message = message.args[0]
    if isinstance(message, Option):
        return message.format_flag()
    if not isinstance(message, Diagnostic):
        return str(message)
    fields = {
        name: format_for_shell(value) if isinstance(value, Option | Diagnostic) else value
        for name, value in message.fields.items()
    }
    return message.template.format(**fields)


def get_code(message: object) -> str | None:
    """Return the code of a diagnostic, or None for plain text, such as a note that was read from a file."""
    return message.code if isinstance(message, Diagnostic) else None

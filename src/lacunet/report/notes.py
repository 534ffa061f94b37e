"""Diagnostics as text for a page's reader, who has neither the command line nor the author's files."""

import re
from collections.abc import Iterable

from lacunet.core.diagnostics import Diagnostic, Option, get_code

_HINT_MARKER = "\0"
_CLAUSE_BOUNDARY = re.compile(r"(?<=[.;]) ")
# The directory part of an absolute POSIX, home or Windows path. A directory's name may contain spaces, but the
# text after a file's extension is prose.
_DIRECTORY_NAME = r"(?:(?!\.(?:[A-Za-z]\w*[,.)]?)? )[^/\\:;\n])+(?<! )"
_DIRECTORY = re.compile(rf"(?<![^\s'\"(=])(?:[A-Za-z]:|~|\\)?[/\\](?:{_DIRECTORY_NAME}[/\\])*(?=[^\s/])")
# The page shows one link AUC, and has its own charts for the other values.
_OMITTED_CODES = (
    *("tuned", "relation_weights", "link_validation", "directed_validation"),
    *("protocol", "prediction_score", "omitted_probabilities", "broad_clusters"),
)


def format_notes(messages: Iterable[str], *omitted_codes: str) -> list[str]:
    """Return the lines of `messages`, without directories and without the clauses that name an option or a command."""
    omitted_codes += _OMITTED_CODES
    text = "\n".join(_mark_hints(message) for message in messages if get_code(message) not in omitted_codes)
    lines = []
    for line in _DIRECTORY.sub("", text).split("\n"):
        clauses = [clause for clause in _CLAUSE_BOUNDARY.split(line) if _HINT_MARKER not in clause]
        lines.append(re.sub(r";$", ".", " ".join(clauses)))
    return [line for line in lines if line]


def _mark_hints(message: object) -> str:
    if isinstance(message, Option):
        return _HINT_MARKER
    if not isinstance(message, Diagnostic):
        return str(message)
    fields = {
        name: _mark_hints(value) if isinstance(value, Option | Diagnostic) else value
        for name, value in message.fields.items()
    }
    return message.template.replace("`", _HINT_MARKER).format(**fields)

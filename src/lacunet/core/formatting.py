"""Formatting of counts and lists for messages."""

from collections.abc import Sequence


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 node" or "2,708 nodes"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def format_list(items: Sequence[object], max_items: int = 8) -> str:
    """Return "a, b, c", or the first `max_items` items and the number of the others."""
    text = ", ".join(map(str, items[:max_items]))
    return text if len(items) <= max_items else f"{text} and {len(items) - max_items:,} more"

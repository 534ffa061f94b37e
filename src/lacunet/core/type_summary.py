"""The lines of a graph's summary about its types and times."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from lacunet.core.edge_records import EdgeRecords
from lacunet.core.formatting import format_count, format_list

_EPOCH = datetime(1970, 1, 1)  # times are in UTC, and are printed without an offset


def describe_types(element: str, names: Sequence[str], codes: np.ndarray) -> str:
    """Return "Node types: movie (1,682), user (943).", with the most frequent first."""
    counts = np.bincount(codes, minlength=len(names))
    entries = [f"{names[code]} ({counts[code]:,})" for code in np.argsort(-counts, kind="stable").tolist()]
    return f"{element} types: {format_list(entries, 20)}."


def describe_records(records: EdgeRecords) -> list[str]:
    """Return a line for the edge types and one for the time range, where `records` has them."""
    lines = []
    if records.types is not None and len(records):
        lines.append(describe_types("Edge", records.type_names, records.types))
    if records.times is not None and len(records):
        first, last = (_format_time(time, records.are_dates) for time in (records.times.min(), records.times.max()))
        lines.append(f"{format_count(len(records), 'event')}, with times from {first} to {last}.")
    return lines


def _format_time(time: float, is_date: bool) -> str:
    if not is_date:
        return f"{time:.15g}"
    return (_EPOCH + timedelta(seconds=int(time))).isoformat(" ").removesuffix(" 00:00:00")

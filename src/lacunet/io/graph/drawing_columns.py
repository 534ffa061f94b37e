"""The positions, sizes and colors that drawing tools export. A layout is computed from the edges, so it leaks them."""

import re
from dataclasses import replace

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.io.tabular.table import normalize_name

# Names are compared in lower case without punctuation.
_GENERIC_NAME = re.compile(r"[xyzrgbwh]|size|colou?r|width|height|fill|selected")
_TOOL_NAME = re.compile(
    r"node[xyz]location|(graphics|geometry|viz|vizposition|vizcolor)([xyzrgbwha]|width|height|size|fill)"
)
_POSITION_NAME = re.compile(r"(position|pos|layout)[xyz]|[xyz](location|position)")
_MARKER_NAMES = frozenset({"timeset", "modularityclass", "suid", "sharedname", "nodegraphics"})
_HEX_COLOR = r"^#[0-9a-fA-F]{6}([0-9a-fA-F]{2})?$"


def drop_drawing_columns(graph: Graph) -> Graph:
    """Return `graph` without a drawing tool's columns, except those in `declared_types`, and with a diagnostic."""
    table = graph.attributes
    if table is None:
        return graph
    names = [name for name in _find_drawing_columns(table) if name not in graph.declared_types]
    if not names:
        return graph
    template = "Excluded as a drawing tool's layout: {columns}. {option} keeps a column."
    diagnostic = Diagnostic("drawing_columns", template, columns=format_list(names, 12), option=Option("numeric"))
    attributes = table.drop(pl.selectors.by_name(names)) if len(names) < table.width else None
    return replace(graph, attributes=attributes, notes=(*graph.notes, diagnostic))


def _find_drawing_columns(table: pl.DataFrame) -> list[str]:
    """Return generic names such as x or size only if the table also has the signature of a tool."""
    columns = {normalize_name(column.name): column for column in table}
    numeric = {name for name, column in columns.items() if column.dtype.is_numeric()}
    has_position = {"x", "y"} <= numeric or any(map(_POSITION_NAME.fullmatch, numeric))
    has_rgb = {"r", "g", "b"} <= numeric and not {"size", "label"}.isdisjoint(columns)
    hex_colors = {name for name in ("color", "colour", "fill") if name in columns and _is_hex_color(columns[name])}
    is_drawing = has_position and (has_rgb or hex_colors or not _MARKER_NAMES.isdisjoint(columns))

    def is_drawing_column(name: str) -> bool:
        if _TOOL_NAME.fullmatch(name):
            return True
        if name in ("graphics", "viz") and columns[name].dtype == pl.String:  # NetworkX's dicts from GML and GEXF
            return bool(columns[name].str.contains("'x':", literal=True).any())
        has_type = name in numeric or name in hex_colors or columns[name].dtype == pl.Boolean
        return bool(is_drawing and has_type and (_GENERIC_NAME.fullmatch(name) or _POSITION_NAME.fullmatch(name)))

    return [column.name for name, column in columns.items() if is_drawing_column(name)]


def _is_hex_color(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.count() > 0 and bool(column.str.contains(_HEX_COLOR).all())

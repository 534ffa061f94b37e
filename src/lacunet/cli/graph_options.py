"""The argument and options that specify a graph, shared by every command that reads one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lacunet.cli.options import Callback
from lacunet.cli.output import print_messages
lazy from lacunet.core.graph import Graph
lazy from lacunet.io.graph.reader import read_graph

type GraphLoader = Callable[[], Graph]
type Paths = str | tuple[str, ...] | None

_COLUMN_LIST: dict[str, Any] = {"metavar": "COLUMNS", "multiple": True}

# Each is the keyword of `read_graph` of the same name.
_GRAPH_OPTIONS: dict[str, dict[str, Any]] = {
    "--nodes": {
        "metavar": "[TYPE=]TABLE",
        "multiple": True,
        "help": "A table of node attributes, joined by id. Values may be missing. Repeat it for several.",
    },
    "--features": {"metavar": "MATRIX", "help": "An .npz or .npy matrix; row i belongs to row i of the node table."},
    "--labels": {"metavar": "FILE|COLUMN", "help": "Ids and labels, or a node column. Labels are never attributes."},
    "--names": {"metavar": "TABLE", "multiple": True, "help": "Ids and display names, usable wherever an id is."},
    "--node-id": {"metavar": "COLUMN", "help": "The node table's id column. A column is a name or a number from 1."},
    "--source": {"metavar": "COLUMN", "help": "The column of each edge's first node."},
    "--target": {"metavar": "COLUMN", "help": "The column of each edge's second node."},
    "--weight": {"metavar": "COLUMN", "help": "The column of each edge's strength, or 'none'."},
    "--probability": {"metavar": "COLUMN", "help": "The column of each edge's existence probability, or 'none'."},
    "--node-type": {"metavar": "COLUMN", "help": "The node table's column of types."},
    "--edge-type": {"metavar": "COLUMN", "help": "The column of each edge's type or relation, or 'none'."},
    "--time": {"metavar": "COLUMN", "help": "The column of each edge's time: dates or numbers."},
    "--bipartite/--no-bipartite": {"help": "Whether the endpoint columns are separate id spaces.  [default: detected]"},
    "--signed": {"is_flag": True, "help": "Read a weight's sign as the edge type positive or negative."},
    "--min-probability": {"type": float, "metavar": "P", "help": "Drop the edges that are less probable than this."},
    "--channels": {"metavar": "NAMES", "multiple": True, "help": "Score STRING's edges by these channels alone."},
    "--directed/--undirected": {
        "help": "Whether edges are directed.  [default: as the file declares, else undirected]"
    },
    "--merge": {"metavar": "sum|mean|max|min", "help": "How to merge the conflicting values of a duplicate edge."},
    "--categorical": {**_COLUMN_LIST, "help": "Node columns that contain categories. Repeat it, or list with commas."},
    "--numeric": {**_COLUMN_LIST, "help": "Node columns that contain numbers."},
    "--text": {**_COLUMN_LIST, "help": "Node columns that contain free text."},
    "--tags": {**_COLUMN_LIST, "help": "Node columns that contain lists, such as a;b;c."},
    "--ignore": {**_COLUMN_LIST, "help": "Node columns to exclude."},
    "--header/--no-header": {"help": "Whether the edges' first row names the columns.  [default: detected]"},
    "--node-header/--no-node-header": {"help": "The same for the node table."},
    "--format": {"metavar": "NAME", "help": "The edges' format, such as adjlist.  [default: detected]"},
    "--separator": {"metavar": "CHAR", "help": "The edges' field separator: a character, 'tab' or 'space'."},
    "--decimal": {"metavar": ".|,", "help": "The decimal separator, for ambiguous values such as 1,234."},
    "--day-first/--month-first": {"help": "How to read dates such as 01/02/2024."},
    "--encoding": {"metavar": "NAME", "help": "For text that is not UTF-8, UTF-16 or Windows-1252."},
}
GRAPH_KEYWORDS = [flags.partition("/")[0].removeprefix("--").replace("-", "_") for flags in _GRAPH_OPTIONS]


def add_graph_options(callback: Callback) -> Callback:
    """Add EDGES and the graph options. The command receives `load_graph`, which also prints the graph's summary."""
    return click.argument("edges", nargs=-1, required=True, callback=_unwrap_paths)(_add_read_options(callback))


def add_optional_graph_options(callback: Callback) -> Callback:
    """Like `add_graph_options`, but with the option `--edges`, without which `load_graph` is None."""
    help = "The edges that the vectors were computed from."
    return click.option("--edges", metavar="EDGES", multiple=True, callback=_unwrap_paths, help=help)(
        _add_read_options(callback)
    )


def _unwrap_paths(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> Paths:
    return paths if len(paths) > 1 else next(iter(paths), None)


def _add_read_options(callback: Callback) -> Callback:
    @wraps(callback)
    def run_command(*, edges: Paths, **arguments: Any) -> None:
        options = {keyword: arguments.pop(keyword) for keyword in GRAPH_KEYWORDS}

        def load_graph() -> Graph:
            graph = read_graph(edges, **options)
            print_messages(graph.summary())
            return graph

        callback(load_graph=None if edges is None else load_graph, **arguments)

    for flags, settings in reversed(_GRAPH_OPTIONS.items()):
        unwrap = _unwrap_paths if flags in ("--nodes", "--names") else None
        click.option(flags, default=None, callback=unwrap, **settings)(run_command)
    return run_command

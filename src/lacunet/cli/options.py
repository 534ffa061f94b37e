"""The options that several commands share, other than those that specify a graph."""

import os
from collections.abc import Callable, Hashable
from functools import wraps
from pathlib import Path

import click

from lacunet.cli.output import print_messages
from lacunet.gpu.devices import DEVICES
lazy from lacunet.core.lookup import NodeLookup, resolve_nodes
lazy from lacunet.core.parallel import limit_threads
lazy from lacunet.core.progress import suppress_progress
lazy from lacunet.io.graph.node_lists import read_node_list
lazy from lacunet.io.writers.overwrites import check_no_overwrite

type Callback = Callable[..., None]

OUTPUT_PATH = click.Path(path_type=Path)
_NON_PATH_PARAMETERS = ("title", "query_nodes", "device")


def add_output_option(help: str, *, required: bool = True) -> Callable[[Callback], Callback]:
    """Add `-o`, which the command receives as `output`."""
    return click.option("-o", "--output", type=OUTPUT_PATH, required=required, metavar="OUT", help=help)


def add_device_option(help: str) -> Callable[[Callback], Callback]:
    """Add `--device`, which the command receives."""
    return click.option("--device", type=click.Choice(DEVICES), default="cpu", show_default=True, help=help)


def add_run_options(callback: Callback) -> Callback:
    """Add `--seed`, which the command receives, and `--threads` and `--quiet`, which apply for its duration.

    The command does not run if one of its outputs would overwrite an input or another output.
    """

    @click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed.")
    @click.option("--threads", type=click.IntRange(1), help="Threads to use.  [default: every usable core]")
    @click.option("-q", "--quiet", is_flag=True, help="Print no summary and no progress.")
    @wraps(callback)
    def run_command(*, threads: int | None, quiet: bool, **arguments: object) -> None:
        if threads:
            os.environ["POLARS_MAX_THREADS"] = str(threads)  # read once, so it must precede the lazy imports
        _check_paths(click.get_current_context())
        with suppress_progress(quiet), limit_threads(threads):
            callback(**arguments)

    return run_command


def collect_query_nodes(
    query_nodes: tuple[str, ...], node_file: str | None, lookup: NodeLookup
) -> list[Hashable] | None:
    """Return the ids of `query_nodes` and of the nodes in `node_file`, or None, and print the unmatched names."""
    diagnostics: list[str] = []
    nodes: list[Hashable] = lookup.ids[resolve_nodes(lookup, query_nodes, diagnostics)].tolist()
    if node_file is not None:
        nodes.extend(read_node_list(node_file, lookup, diagnostics))
    if diagnostics:
        print_messages(*diagnostics)
    return nodes or None


def _check_paths(context: click.Context) -> None:
    """Parameters of type `click.Path` are outputs. Any other string may name an input, so new options are covered."""
    outputs: list[Path] = []
    inputs: list[str] = []
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        values = value if isinstance(value, tuple | list) else [value]
        if isinstance(parameter.type, click.Path):
            outputs.extend(filter(None, values))
        elif parameter.name not in _NON_PATH_PARAMETERS:
            inputs.extend(item for item in values if item and isinstance(item, str))
    inputs += [item.partition("=")[2] for item in inputs if "=" in item]  # TYPE=PATH
    check_no_overwrite(outputs, inputs)

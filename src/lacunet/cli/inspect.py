"""The `lacunet inspect` command."""

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
lazy from lacunet.core.diagnostics import format_for_shell


@click.command("inspect")
@add_graph_options
def run_inspect(load_graph: GraphLoader) -> None:
    """Show what was read, and what is missing.

    EDGES is an edge list in any usual format, or - for standard input.
    """
    click.get_current_context().params["quiet"] = True  # here the summary is the result, so it goes to stdout
    click.echo(format_for_shell(load_graph().summary()))

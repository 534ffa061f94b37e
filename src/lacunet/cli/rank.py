"""The `lacunet rank` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.ranking.rank import rank


@click.command("rank")
@click.option("--positives", metavar="FILE", help="Ids or names, with a column `set` for several lists; or a GMT file.")
@click.option("--for", "query_nodes", metavar="NODE", multiple=True, help="A positive, instead of a file. Repeat it.")
@click.option("--top", type=click.IntRange(1), default=100, show_default=True, metavar="K", help="Candidates per set.")
@add_output_option(f"The output table: {TABLE_FORMATS}.  [default: print it]", required=False)
@add_graph_options
@add_run_options
def run_rank(
    positives: str | None,
    query_nodes: tuple[str, ...],
    top: int,
    output: Path | None,
    load_graph: GraphLoader,
    seed: int,
) -> None:
    """Rank the nodes that belong with a list of positives."""
    if (positives is None) == (not query_nodes):
        raise click.UsageError("Give either --positives FILE or --for NODE.")
    if output:
        check_table_output(output)
    emit_result(rank(load_graph(), positives or list(query_nodes), top=top, seed=seed), output)

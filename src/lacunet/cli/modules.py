"""The `lacunet modules` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result, print_messages
lazy from lacunet.io.writers.tables import check_table_output, write_table
lazy from lacunet.tasks.module_detection.modules import modules


@click.command("modules")
@click.option("--annotations", metavar="FILE", help="Terms to test for enrichment: ids and terms, GMT or GAF.")
@click.option("--enrichment", type=OUTPUT_PATH, metavar="FILE", help="Also write every test of a module and a term.")
@click.option("--max-size", type=click.IntRange(3), default=100, show_default=True, help="The most nodes in a module.")
@add_output_option(f"The output table: {TABLE_FORMATS}.  [default: print it]", required=False)
@add_graph_options
@add_run_options
def run_modules(
    annotations: str | None,
    enrichment: Path | None,
    max_size: int,
    output: Path | None,
    load_graph: GraphLoader,
    seed: int,
) -> None:
    """Find overlapping modules, such as protein complexes."""
    if enrichment and not annotations:
        raise click.UsageError("--enrichment needs --annotations.")
    for path in filter(None, (output, enrichment)):
        check_table_output(path)
    result = modules(load_graph(), annotations, max_size=max_size)
    emit_result(result, output)
    if enrichment:
        print_messages(*write_table(result.scores, enrichment), f"Wrote {enrichment}.")

"""The `lacunet denoise` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.denoising.denoise import denoise


@click.command("denoise")
@click.option(
    "--false-fraction",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="F",
    help="The expected fraction of false edges among those of probability 1. A certain graph needs it.",
)
@add_output_option(f"The output edge table: {TABLE_FORMATS}.  [default: print it]", required=False)
@add_graph_options
@add_run_options
def run_denoise(false_fraction: float | None, output: Path | None, load_graph: GraphLoader, seed: int) -> None:
    """Compute each edge's probability given the rest of the graph."""
    if output:
        check_table_output(output)
    emit_result(denoise(load_graph(), false_fraction=false_fraction, seed=seed), output)

"""The `lacunet impute` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result, print_messages
lazy from lacunet.io.files import get_suffix
lazy from lacunet.io.writers.tables import SEPARATORS, check_table_output, write_table
lazy from lacunet.tasks.imputation.imputer import impute_source_table


@click.command("impute")
@add_output_option(f"The imputed table: {TABLE_FORMATS}.")
@click.option("--column", "columns", multiple=True, metavar="NAME", help="Impute only this column. It may be repeated.")
@click.option("--scores", type=OUTPUT_PATH, metavar="FILE", help="Also write each column's score.")
@add_graph_options
@add_run_options
def run_impute(load_graph: GraphLoader, output: Path, columns: tuple[str, ...], scores: Path | None, seed: int) -> None:
    """Impute missing attribute values, each with a confidence."""
    check_table_output(output)
    if scores:
        check_table_output(scores)
    result = impute_source_table(load_graph(), columns or None, seed=seed, as_text=get_suffix(output) in SEPARATORS)
    emit_result(result, output)
    if scores:
        print_messages(*write_table(result.scores, scores), f"Wrote {scores}.")

"""The `lacunet classify` command."""

from pathlib import Path

import click

from lacunet.cli.options import add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.node_prediction.classification import classify


@click.command("classify")
@click.argument("vectors")
@click.option("--labels", required=True, metavar="FILE", help="Ids and their observed labels; a node may repeat.")
@click.option("--column", metavar="COLUMN", help="The labels' column, if their file has several.")
@add_output_option(f"The output table: {TABLE_FORMATS}.")
@add_run_options
def run_classify(vectors: str, labels: str, column: str | None, output: Path, seed: int) -> None:
    """Predict a label and a confidence for each unlabeled node."""
    check_table_output(output)
    emit_result(classify(read_vectors(vectors), labels, column=column, seed=seed), output)

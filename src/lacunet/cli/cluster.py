"""The `lacunet cluster` command."""

from pathlib import Path

import click

from lacunet.cli.options import add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.clustering.cluster import cluster


@click.command("cluster")
@click.argument("vectors")
@click.option("-k", type=click.IntRange(1), help="The number of clusters.  [default: chosen from the vectors]")
@click.option(
    "--method",
    type=click.Choice(["hierarchical", "kmeans"]),
    default="hierarchical",
    show_default=True,
    help="Average linkage, or k-means, whose clusters are more even in size.",
)
@add_output_option(f"The output table: {TABLE_FORMATS}.")
@add_run_options
def run_cluster(vectors: str, k: int | None, method: str, output: Path, seed: int) -> None:
    """Group the nodes into clusters."""
    check_table_output(output)
    emit_result(cluster(read_vectors(vectors), k, method=method, seed=seed), output)

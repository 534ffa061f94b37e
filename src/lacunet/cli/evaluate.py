"""The `lacunet evaluate` command."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
lazy import polars as pl

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, Callback, add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result, print_messages, print_table
from lacunet.embedding.names import METHODS
from lacunet.evaluation.names import TASK_BY_SCORE, TASKS_BY_BASELINE
lazy from lacunet.evaluation import split_files, sweep
lazy from lacunet.evaluation.methods import check_method_names, parse_setting
lazy from lacunet.evaluation.results import format_score_tables, list_failures
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.report.curves import plot_curves
lazy from lacunet.report.figures import check_figure_output


def _add_levels_option(flag: str, default: str, help: str, metavar: str = "FRACTION") -> Callable[[Callback], Callback]:
    def parse_levels(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[float]:
        return [click.FLOAT(part, option, context) for text in texts for part in text.split(",")]

    return click.option(
        flag, multiple=True, default=[default], show_default=True, metavar=metavar, callback=parse_levels, help=help
    )


@click.command("evaluate")
@add_output_option(f"The output table: {TABLE_FORMATS}. An interrupted sweep resumes from OUT.journal.", required=False)
@click.option("--figure", type=OUTPUT_PATH, metavar="FILE", help="The output plot: .png, .svg or .pdf.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME[:SETTINGS]",
    help=f"{', '.join([*METHODS, *TASKS_BY_BASELINE])}, or all. Settings look like node2vec:p=4,q=1.  "
    "[default: those that suit the graph]",
)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUES", help="Values to try, such as alpha=0.2,0.8.")
@click.option("--dim", multiple=True, metavar="VALUES", help="The embedding dimension.  [default: 128]")
@click.option("--score", "scores", multiple=True, metavar="NAME", help=f"{', '.join(TASK_BY_SCORE)}.")
@click.option(
    "--complexes", metavar="FILE", help="Groups of nodes, one per line, to score clusters and search against."
)
@_add_levels_option("--keep-links", "1", "The fraction of the training links to keep. Repeat it, or list with commas.")
@_add_levels_option("--keep-attributes", "1", "The fraction of the nodes that keep their attributes.")
@_add_levels_option("--keep-cells", "1", "The fraction of the attribute values to keep.")
@_add_levels_option(
    "--obfuscation", "0", "Add false edges, and give all edges a probability with noise of this scale.", "SIGMA"
)
@_add_levels_option("--train-share", "0.5", "The fraction of the labels that classifiers are trained on.")
@click.option(
    "--hide", default=0.1, show_default=True, metavar="FRACTION", help="The fraction of the links to hold out."
)
@click.option(
    "--split-time",
    metavar="TIME",
    help="Hold out every edge from this date or number on; 'none' splits at random.  "
    "[default: the latest edges, with --time]",
)
@click.option(
    "--train-nodes", metavar="FILE", help="The nodes that classifiers are trained on, instead of --train-share."
)
@click.option("--test-nodes", metavar="FILE", help="The nodes that classifiers are scored on.  [default: the others]")
@click.option("-k", default=10, show_default=True, help="The k of kNN classification, search and the ranking scores.")
@click.option("--query-type", metavar="TYPE", help="The node type that the ranking scores are computed for.")
@click.option("--queries", type=int, metavar="N", help="The maximum number of query nodes of the ranking scores.")
@click.option("--seeds", default=3, show_default=True, help="How many seeds to run, from --seed on.")
@click.option("--vectors", multiple=True, metavar="FILE", help="Another tool's vectors, to score beside the methods.")
@click.option(
    "--write-split", type=OUTPUT_PATH, nargs=2, metavar="TRAIN TEST", help="Only write edges for another tool."
)
@click.option("--hidden-links", metavar="FILE", help="The held-out links, which --vectors must not have seen.")
@click.option("--negatives", metavar="FILE", help="The pairs to rank --hidden-links against.  [default: sampled]")
@click.option("--journal", type=OUTPUT_PATH, metavar="FILE", help="The checkpoint file. Its finished runs are skipped.")
@click.option("--cluster", metavar="ADDRESS", help="Distribute the runs over this Dask scheduler's workers.")
@add_graph_options
@add_run_options
def run_evaluate(
    load_graph: GraphLoader,
    output: Path | None,
    figure: Path | None,
    settings: tuple[str, ...],
    dim: tuple[str, ...],
    scores: tuple[str, ...],
    write_split: tuple[Path, Path] | None,
    journal: Path | None,
    **options: Any,
) -> None:
    """Score methods on identical splits, as links and attributes go missing."""
    for path in filter(None, [output, *(write_split or ())]):
        check_table_output(path)
    if write_split:
        split_options = options["hide"], options["split_time"], options["seed"]
        print_messages(*split_files.write_split(load_graph(), *write_split, *split_options))
        return
    if figure:
        check_figure_output(figure)
    check_method_names(options["methods"])
    parameters: dict[str, list[str]] = {}
    for name, values in map(parse_setting, [*settings, *(f"dim={value}" for value in dim)]):
        parameters.setdefault(name, []).extend(value.strip() for value in values.split(","))
    default_checkpoint = Path(f"{output}.journal").expanduser() if output and not journal else None

    table = sweep.evaluate(
        load_graph(),
        parameters=parameters,
        scores=[name.strip() for names in scores for name in names.split(",")],
        journal=journal or default_checkpoint,
        threads=click.get_current_context().params["threads"],
        **options,
    )
    if output:
        emit_result(table, output)
    else:
        print_messages(table.summary())
    _print_scores(table)
    if figure:
        plot_curves(table, figure)
        print_messages(f"Wrote {figure}.")
    if default_checkpoint and not list_failures(table):
        default_checkpoint.unlink(missing_ok=True)


def _print_scores(table: pl.DataFrame) -> None:
    if not sys.stdout.isatty():
        print_table(table)
        return
    for score_table in format_score_tables(table):
        click.echo()
        print_table(score_table)

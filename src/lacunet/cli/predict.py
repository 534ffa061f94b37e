"""The `lacunet predict` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, Callback, add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result, print_messages
lazy from lacunet.io.writers.atomic import check_writable
lazy from lacunet.io.writers.tables import check_table_output, write_table
lazy from lacunet.tasks.node_prediction.predictor import NodePredictor


def add_prediction_options(callback: Callback) -> Callback:
    """Add the options that shape the table of predictions, which `apply` shares."""
    threshold_help = "Predict the rarer of two classes, or each of several labels, from this probability."
    classes_help = "List the probabilities of the K most frequent classes."
    callback = click.option(
        "--max-classes", type=click.IntRange(0), default=20, show_default=True, metavar="K", help=classes_help
    )(callback)
    return click.option("--threshold", type=click.FloatRange(0, 1, min_open=True), metavar="P", help=threshold_help)(
        callback
    )


@click.command("predict")
@add_output_option(f"The output table: {TABLE_FORMATS}.")
@click.option(
    "--target-type", type=click.Choice(["classes", "numbers"]), help="How to read numeric labels.  [default: detected]"
)
@add_prediction_options
@click.option("--model", "model_output", type=OUTPUT_PATH, metavar="FILE", help="Also save the predictor, for `apply`.")
@click.option("--scores", type=OUTPUT_PATH, metavar="FILE", help="Also write the cross-validated scores.")
@click.option("--importances", type=OUTPUT_PATH, metavar="FILE", help="Also write each input's importance.")
@click.option("--curve", type=OUTPUT_PATH, metavar="FILE", help="Also write each threshold's precision and recall.")
@add_graph_options
@add_run_options
def run_predict(
    load_graph: GraphLoader,
    output: Path,
    target_type: str | None,
    threshold: float | None,
    max_classes: int,
    model_output: Path | None,
    scores: Path | None,
    importances: Path | None,
    curve: Path | None,
    seed: int,
) -> None:
    """Predict a class, several labels or a number for each node, from the graph, the node table and --labels."""
    for path in filter(None, (output, scores, importances, curve)):
        check_table_output(path)
    if model_output:
        check_writable(model_output)
    predictor = NodePredictor(target_type=target_type, seed=seed)
    emit_result(predictor.fit_predict(load_graph(), threshold=threshold, max_classes=max_classes), output)
    for table_path, table in (
        (scores, predictor.scores_),
        (importances, predictor.importances_),
        (curve, predictor.thresholds_),
    ):
        if table_path:
            print_messages(*write_table(table, table_path), f"Wrote {table_path}.")
    if model_output:
        predictor.save(model_output)
        print_messages(f"Wrote {model_output}.")

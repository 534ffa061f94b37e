"""The `lacunet apply` command."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.links import add_link_options, apply_link_predictor
from lacunet.cli.options import add_output_option, add_run_options
from lacunet.cli.output import TABLE_FORMATS, emit_result
from lacunet.cli.predict import add_prediction_options
from lacunet.core.exceptions import InputError
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.link_prediction.predictor import LinkPredictor
lazy from lacunet.tasks.node_prediction.predictor import NodePredictor
lazy from lacunet.tasks.saved_models import load_model


@click.command("apply")
@click.argument("model_file", metavar="MODEL")
@add_output_option(f"The output table: {TABLE_FORMATS}.  [default: print it]", required=False)
@add_prediction_options
@add_link_options
@add_graph_options
@add_run_options
def run_apply(
    model_file: str,
    load_graph: GraphLoader,
    output: Path | None,
    threshold: float | None,
    max_classes: int,
    seed: int,
    **link_options: Any,
) -> None:
    """Run a saved predictor on the same graph or on a grown one, without fitting.

    MODEL comes from `predict --model` or `links --model`, and takes that command's options for the output. Give the
    whole graph, with the graph options that the model was fitted with.
    """
    if output:
        check_table_output(output)
    model = load_model(model_file)
    if isinstance(model, NodePredictor):
        _reject_options([*link_options, "seed"], f"{model_file} is a saved node predictor")
        graph = load_graph()
        result = model.predict(graph, graph.labels, threshold=threshold, max_classes=max_classes)
    elif isinstance(model, LinkPredictor):
        _reject_options(["threshold", "max_classes", "seed"], f"{model_file} is a saved link predictor")
        result = apply_link_predictor(model, load_graph(), **link_options)
    else:
        raise InputError(f"{model_file} is an embedding model, not a predictor. Use `lacunet extend` with it.")
    emit_result(result, output)


def _reject_options(names: list[str], cause: str) -> None:
    """Raise `InputError` if the command line sets one of the parameters `names` to other than its default."""
    context = click.get_current_context()
    for parameter in context.command.params:
        is_given = parameter.name in names and context.get_parameter_source(parameter.name) != ParameterSource.DEFAULT
        if is_given and context.params[parameter.name or ""] != parameter.default:
            raise InputError(f"{cause}, so {parameter.opts[0]} does not apply. Omit it.")

"""The `lacunet extend` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, add_output_option, add_run_options
from lacunet.cli.output import print_messages
lazy from lacunet.embedding.blend.estimator import load_model
lazy from lacunet.io.vectors.writer import check_vectors_output, write_vectors
lazy from lacunet.io.writers.atomic import check_writable


@click.command("extend")
@click.argument("model_file", metavar="MODEL")
@add_output_option("The output file, as for `embed`.")
@click.option(
    "--model",
    "model_output",
    type=OUTPUT_PATH,
    metavar="FILE",
    help="Also save the model with this graph's nodes added, for the next `extend`.",
)
@add_graph_options
@add_run_options
def run_extend(model_file: str, load_graph: GraphLoader, output: Path, model_output: Path | None, seed: int) -> None:
    """Compute vectors for new nodes without fitting again.

    MODEL comes from `embed --model` or `extend --model`. The graph may be the full updated one, or only the new links
    and rows. The output has a vector for each of its nodes. A node of the model keeps its vector, unless the graph has
    its first links or its first attributes.
    """
    check_vectors_output(output)
    if model_output:
        check_writable(model_output)
    model = load_model(model_file)
    graph = load_graph()
    check_vectors_output(output, graph.ids)
    fitted_seed = model.seed
    model.set_params(seed=seed)
    embedding = model.extend(graph) if model_output else model.transform(graph)
    print_messages(embedding.summary(), *write_vectors(embedding, output), f"Wrote {output}.")
    if model_output:
        model.set_params(seed=fitted_seed).save(model_output)
        print_messages(f"Wrote {model_output}.")

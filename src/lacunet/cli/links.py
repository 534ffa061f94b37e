"""The `lacunet links` command, and its query options for `lacunet apply`."""

from pathlib import Path
from typing import Any

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, Callback, add_output_option, add_run_options, collect_query_nodes
from lacunet.cli.output import TABLE_FORMATS, emit_result, print_messages
lazy from lacunet.core.graph import Graph
lazy from lacunet.io.writers.atomic import check_writable
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.link_prediction.predictor import LinkPredictor
lazy from lacunet.tasks.link_prediction.queries import check_link_query
lazy from lacunet.tasks.result import ResultTable

_QUERY_OPTIONS = (
    click.option("--top", type=click.IntRange(1), metavar="K", help="Propose K links.  [default: 100, or 10 per node]"),
    click.option("--for", "query_nodes", metavar="NODE", multiple=True, help="Propose links for this node. Repeat it."),
    click.option("--list", "node_file", metavar="FILE", help="A file of such nodes, one per line."),
    click.option("--pairs", metavar="FILE", help="Score these pairs instead, in their order."),
    click.option("--doubtful", type=click.IntRange(1), metavar="K", help="List the K least supported edges instead."),
    click.option("--relation", metavar="TYPE", help="The edge type to propose or score.  [default: any]"),
)


def add_link_options(callback: Callback) -> Callback:
    """Add the options that `apply_link_predictor` takes."""
    for option in reversed(_QUERY_OPTIONS):
        callback = option(callback)
    return callback


def apply_link_predictor(
    predictor: LinkPredictor,
    graph: Graph,
    *,
    top: int | None,
    query_nodes: tuple[str, ...],
    node_file: str | None,
    pairs: str | None,
    doubtful: int | None,
    relation: str | None,
) -> ResultTable:
    """Run the query that the options of `add_link_options` specify."""
    nodes = collect_query_nodes(query_nodes, node_file, graph)
    return predictor.predict(graph, pairs, top=top, nodes=nodes, doubtful=doubtful, relation=relation)


@click.command("links")
@add_link_options
@add_output_option(f"The output table: {TABLE_FORMATS}.  [default: print it]", required=False)
@click.option("--model", "model_output", type=OUTPUT_PATH, metavar="FILE", help="Also save the model, for `apply`.")
@add_graph_options
@add_run_options
def run_links(output: Path | None, model_output: Path | None, load_graph: GraphLoader, seed: int, **query: Any) -> None:
    """Propose missing links, score pairs of nodes, or find doubtful edges."""
    check_link_query(query["pairs"], query["top"], query["query_nodes"] or query["node_file"], query["doubtful"])
    if output:
        check_table_output(output)
    if model_output:
        check_writable(model_output)
    graph = load_graph()
    predictor = LinkPredictor(seed=seed, use_times=query["doubtful"] is None).fit_lazily(graph)
    emit_result(apply_link_predictor(predictor, graph, **query), output)
    if model_output:
        predictor.save(model_output)
        print_messages(f"Wrote {model_output}.")

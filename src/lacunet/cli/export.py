"""The `lacunet export` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import add_output_option, add_run_options, collect_query_nodes
from lacunet.cli.output import print_messages
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.tasks.export.graphml import check_export_arguments, export


@click.command("export")
@click.option("--vectors", metavar="FILE", help="Add the clusters of these vectors, and proposed edges.")
@click.option("--for", "query_nodes", metavar="NODE", multiple=True, help="Export this node's subnetwork. Repeat it.")
@click.option("--list", "node_file", metavar="FILE", help="A file of such nodes, one per line.")
@click.option(
    "--hops", type=click.IntRange(0), metavar="N", help="Include the nodes within N edges of those.  [default: 1]"
)
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="K",
    help="Propose K edges.  [default: with --vectors, 100, or 10 per node; otherwise 0]",
)
@add_output_option("The output file: .graphml or .graphml.gz.")
@add_graph_options
@add_run_options
def run_export(
    vectors: str | None,
    query_nodes: tuple[str, ...],
    node_file: str | None,
    hops: int | None,
    top: int | None,
    output: Path,
    load_graph: GraphLoader,
    seed: int,
) -> None:
    """Write a graph or a subnetwork as GraphML, for Cytoscape or Gephi."""
    check_export_arguments(output, query_nodes or node_file, hops, top)
    embedding = None if vectors is None else read_vectors(vectors)
    graph = load_graph()
    nodes = collect_query_nodes(query_nodes, node_file, graph)
    summary = export(graph, output, embedding=embedding, nodes=nodes, hops=hops, top=top, seed=seed)
    print_messages(summary, f"Wrote {output}.")

"""The `lacunet neighbors` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_optional_graph_options
from lacunet.cli.options import add_device_option, add_output_option, add_run_options, collect_query_nodes
from lacunet.cli.output import TABLE_FORMATS, emit_result
from lacunet.gpu.devices import check_device
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.io.writers.tables import check_table_output
lazy from lacunet.tasks.similarity_search import neighbors


@click.command("neighbors")
@click.argument("vectors")
@click.argument("query_nodes", metavar="[NODE]...", nargs=-1)
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="Neighbors for each node.")
@click.option("--neighbor-type", metavar="TYPE", help="List only neighbors of this node type.")
@click.option("--all", "all_nodes", is_flag=True, help="Query every node.")
@click.option("--list", "node_file", metavar="FILE", help="A file of nodes, one per line.")
@add_output_option(f"The output table: {TABLE_FORMATS}.  [default: print it]", required=False)
@click.option("--exact", is_flag=True, help="Compare every pair, instead of searching approximately.")
@click.option(
    "--worlds",
    type=click.IntRange(1),
    metavar="N",
    help="Embed N possible worlds of the uncertain graph in --edges, and report each neighbor's frequency.",
)
@add_device_option("Where to search; on cuda, the search is exact.")
@add_optional_graph_options
@add_run_options
def run_neighbors(
    vectors: str,
    query_nodes: tuple[str, ...],
    k: int,
    neighbor_type: str | None,
    all_nodes: bool,
    node_file: str | None,
    output: Path | None,
    exact: bool,
    worlds: int | None,
    device: str,
    load_graph: GraphLoader | None,
    seed: int,
) -> None:
    """List the nearest neighbors of nodes in an embedding."""
    if all_nodes == bool(query_nodes or node_file):
        raise click.UsageError(
            "Name some nodes, or give --list FILE or --all." if not all_nodes else "--all takes no nodes."
        )
    if output:
        check_table_output(output)
    check_device(device)
    embedding = read_vectors(vectors)
    nodes = collect_query_nodes(query_nodes, node_file, embedding)
    graph = load_graph() if load_graph else None
    result = neighbors(
        embedding,
        nodes,
        k,
        neighbor_type=neighbor_type,
        exact=exact,
        worlds=worlds or 0,
        graph=graph,
        seed=seed,
        device=device,
    )
    emit_result(result, output)

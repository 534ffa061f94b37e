"""The `lacunet embed` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GRAPH_KEYWORDS, GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, add_device_option, add_output_option, add_run_options
from lacunet.cli.output import print_messages
from lacunet.core.exceptions import InputError
from lacunet.embedding.names import DEFAULT_METHOD, METHODS
lazy from lacunet.distributed.embed import embed_on_cluster
lazy from lacunet.embedding.base import EmbeddingMethod
lazy from lacunet.embedding.registry import make_method, parse_settings
lazy from lacunet.io.vectors.writer import check_vectors_output, write_vectors
lazy from lacunet.io.writers.atomic import check_writable


@click.command("embed")
@add_output_option("The output file: .npz, .parquet, .csv, .tsv or .txt (word2vec).")
@click.option(
    "--method", "method_name", default=DEFAULT_METHOD, show_default=True, metavar="NAME", help=", ".join(METHODS) + "."
)
@click.option("--dim", type=int, default=128, show_default=True, help="The embedding dimension.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A parameter from `lacunet methods`.")
@click.option(
    "--model",
    "model_output",
    type=OUTPUT_PATH,
    metavar="FILE",
    help="Also save the model, for `extend`.",
)
@click.option(
    "--cluster", metavar="ADDRESS", help="Run Blend on this Dask scheduler, from and to directories of Parquet."
)
@click.option("--partitions", type=click.IntRange(1), help="With --cluster, the minimum number of partitions.")
@add_device_option("Where blend, deepwalk, node2vec and abrw compute.")
@add_graph_options
@add_run_options
def run_embed(
    load_graph: GraphLoader,
    output: Path,
    method_name: str,
    dim: int,
    settings: tuple[str, ...],
    seed: int,
    model_output: Path | None,
    cluster: str | None,
    partitions: int | None,
    device: str,
) -> None:
    """Write a vector for each node of a graph."""
    method = make_method(method_name, dim=dim, seed=seed)
    if device != "cpu":
        if "device" not in method.get_params():
            raise InputError(
                f"{method.name} can't run on a GPU. Use blend, deepwalk, node2vec or abrw, or omit --device."
            )
        method.set_params(device=device)
    method.set_params(**parse_settings(method, settings)).check_parameters()
    if cluster is not None:
        if model_output:
            raise InputError("--model can't be used on a cluster: a model stores every vector in one file. Omit it.")
        _embed_on_cluster(method, output, cluster, partitions)
        return
    if partitions:
        raise InputError("--partitions requires a cluster. Pass --cluster ADDRESS, or omit it.")
    check_vectors_output(output)
    if model_output:
        if not hasattr(method, "save"):
            raise InputError(
                f"{method_name} can't embed new nodes, so it has no model to save. Use blend, or drop --model."
            )
        check_writable(model_output)
    graph = load_graph()
    check_vectors_output(output, graph.ids)
    embedding = method.fit_transform(graph)
    print_messages(embedding.summary(), *write_vectors(embedding, output), f"Wrote {output}.")
    if model_output and hasattr(method, "save"):
        method.save(model_output)
        print_messages(f"Wrote {model_output}.")


def _embed_on_cluster(method: EmbeddingMethod, output: Path, cluster: str, partitions: int | None) -> None:
    arguments = click.get_current_context().params
    method.threads = arguments["threads"] or method.threads
    graph_arguments = {keyword: arguments[keyword] for keyword in ("edges", *GRAPH_KEYWORDS)}
    result = embed_on_cluster(output=output, cluster=cluster, method=method, partitions=partitions, **graph_arguments)
    print_messages(result.summary(), f"Wrote {output}.")

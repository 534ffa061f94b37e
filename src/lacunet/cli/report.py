"""The `lacunet report` command."""

from pathlib import Path

import click

from lacunet.cli.graph_options import GraphLoader, add_graph_options
from lacunet.cli.options import OUTPUT_PATH, add_output_option, add_run_options
from lacunet.cli.output import print_messages
from lacunet.embedding.names import DEFAULT_METHOD
lazy from lacunet.embedding.registry import make_method, parse_settings
lazy from lacunet.report.figures import check_figure_output, plot_map
lazy from lacunet.report.page import check_report_output, write_report


@click.command("report")
@add_output_option("The output page: an .html file.")
@click.option("--title", help="The page's heading.  [default: the edge file's name]")
@click.option("--positives", metavar="FILE", help="Nodes to rank candidates for, as for `rank`.")
@click.option("--annotations", metavar="FILE", help="Terms to test the modules for, as for `modules`.")
@click.option("--map", "figure", type=OUTPUT_PATH, metavar="FILE", help="Also a PCA map: .png, .svg or .pdf.")
@click.option(
    "--method", "method_name", default=DEFAULT_METHOD, show_default=True, metavar="NAME", help="See `lacunet methods`."
)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A parameter of the method.")
@add_graph_options
@add_run_options
def run_report(
    load_graph: GraphLoader,
    output: Path,
    title: str | None,
    positives: str | None,
    annotations: str | None,
    figure: Path | None,
    method_name: str,
    settings: tuple[str, ...],
    seed: int,
) -> None:
    """Write one offline page: a map, quality, missing data, groups and predictions."""
    method = make_method(method_name, seed=seed)
    method.set_params(**parse_settings(method, settings)).check_parameters()
    check_report_output(output)
    if figure:
        check_figure_output(figure)
    graph = load_graph()
    title = title or _format_default_title(click.get_current_context().params["edges"])
    report = write_report(graph, output, method, title=title, positives=positives, annotations=annotations)
    print_messages(report.summary(), f"Wrote {output}.")
    if figure:
        plot_map(report.embedding, figure, labels=graph.labels)
        print_messages(f"Wrote {figure}.")


def _format_default_title(edges: str | tuple[str, ...]) -> str:
    paths = [edges] if isinstance(edges, str) else edges
    return ", ".join(Path(path).name for path in paths)

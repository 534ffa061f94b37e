"""The `lacunet demo` command."""

from contextlib import chdir
from pathlib import Path
from textwrap import indent

import click
lazy import polars as pl

import lacunet
from lacunet.cli.options import OUTPUT_PATH, add_run_options
from lacunet.cli.output import print_messages
lazy from lacunet.core.diagnostics import format_for_shell, join_messages
lazy from lacunet.datasets.demo import DEMO_FILES, stage_demo_directory, write_demo_files

_GRAPH_ARGUMENTS = "edges.csv --nodes people.csv --names people.csv --labels labels.csv"
_TYPED_GRAPH_ARGUMENTS = (
    "friendship=edges.csv enrollment=enrollments.csv --nodes student=people.csv --nodes course=courses.csv "
    "--names people.csv --names courses.csv --labels labels.csv"
)
_PRINTED_ROW_COUNT = 3


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "output_directory",
    type=OUTPUT_PATH,
    default="lacunet-demo",
    show_default=True,
    metavar="DIRECTORY",
    help="The output directory.",
)
@add_run_options
def run_demo(output_directory: Path, seed: int) -> None:
    """Run the full pipeline on a synthetic graph, with a report."""
    with stage_demo_directory(output_directory, (*DEMO_FILES, "vectors.npz", "report.html")) as staging_directory:
        print_messages(
            f"A synthetic college with uncertain friendships and incomplete profiles, in {output_directory}."
        )
        print_messages("Each step shows the command that repeats it there.")
        write_demo_files(staging_directory)
        with chdir(staging_directory):
            _run_friendship_steps(seed)
            _run_typed_steps(seed)
    print_messages(f"\nOpen the report in a browser: {(output_directory / 'report.html').resolve().as_uri()}")


def _run_friendship_steps(seed: int) -> None:
    graph = lacunet.read_graph("edges.csv", nodes="people.csv", names="people.csv", labels="labels.csv")
    _print_step(f"inspect {_GRAPH_ARGUMENTS}", graph.summary())
    embedding = lacunet.embed(graph, seed=seed)
    embedding.save("vectors.npz")
    _print_step(f"embed {_GRAPH_ARGUMENTS} -o vectors.npz", embedding.summary())
    nearest = lacunet.neighbors(embedding, "p001", _PRINTED_ROW_COUNT)
    _print_step(
        "neighbors vectors.npz p001 -k 3", _format_rows(nearest, "{neighbor} {neighbor_name} ({similarity:.2f})")
    )
    _print_step("cluster vectors.npz -o clusters.csv", lacunet.cluster(embedding, seed=seed).summary())
    _print_step(f"impute {_GRAPH_ARGUMENTS} -o filled.csv", lacunet.impute(graph, seed=seed).summary())


def _run_typed_steps(seed: int) -> None:
    """Write the report, and print its results as the steps that would compute them alone."""
    print_messages("\nThe next steps add courses, as a second node type and a second relation.")
    graph = lacunet.read_graph(
        {"friendship": "edges.csv", "enrollment": "enrollments.csv"},
        nodes={"student": "people.csv", "course": "courses.csv"},
        names=["people.csv", "courses.csv"],
        labels="labels.csv",
    )
    report = lacunet.write_report(
        graph,
        "report.html",
        title="Friendships at an invented college",
        positives="volunteers.csv",
        annotations="labels.csv",
        seed=seed,
    )
    proposals = _format_rows(report.proposals, "{source_name} and {target_name} ({score:.2f}): {reasons}")
    _print_step(f"links {_TYPED_GRAPH_ARGUMENTS} --top 3 -o links.csv", proposals)
    for command, options, result in (
        ("predict", "-o clubs.csv", report.predictions),
        ("rank", "--positives volunteers.csv -o candidates.csv", report.candidates),
        ("modules", "--annotations labels.csv -o modules.csv", report.modules),
        ("denoise", "-o denoised.csv", report.denoised),
    ):
        assert result is not None
        _print_step(f"{command} {_TYPED_GRAPH_ARGUMENTS} {options}", result.summary())
    _print_step(
        f"report {_TYPED_GRAPH_ARGUMENTS} --positives volunteers.csv --annotations labels.csv -o report.html",
        join_messages(report.format_test_results()),
    )


def _format_rows(table: pl.DataFrame, template: str) -> str:
    return "\n".join(template.format(**row) for row in table.head(_PRINTED_ROW_COUNT).iter_rows(named=True))


def _print_step(command: str, summary: str) -> None:
    print_messages(click.style(f"\n$ lacunet {command}", bold=True), indent(format_for_shell(summary), "  "))

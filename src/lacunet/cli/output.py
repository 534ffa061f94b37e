"""Printing messages and result tables. Results go to stdout or to files, and everything else to stderr."""

import sys
from pathlib import Path

import click
lazy import polars as pl
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

lazy from lacunet.core.diagnostics import format_for_shell
lazy from lacunet.io.writers.tables import write_table
lazy from lacunet.tasks.result import ResultTable

TABLE_FORMATS = ".csv, .tsv or .parquet"
_MAX_ALIGNED_ROWS = 2000


def print_messages(*messages: str) -> None:
    """Print summaries and diagnostics on stderr, with options spelled as flags, unless `--quiet` is set."""
    if not click.get_current_context().params.get("quiet"):
        for message in filter(None, messages):
            click.echo(format_for_shell(message), err=True)


def emit_result(result: ResultTable, output: Path | None) -> None:
    """Write `result` to `output`, or to stdout if that is None, and print its summary."""
    if output:
        print_messages(result.summary(), *write_table(result, output), f"Wrote {output}.")
    else:
        print_table(result)
        print_messages(result.summary())


def print_table(table: pl.DataFrame) -> None:
    """Print `table` on stdout: aligned on a terminal, and otherwise as TSV."""
    if not sys.stdout.isatty() or len(table) > _MAX_ALIGNED_ROWS:
        click.echo(table.write_csv(separator="\t"), nl=False)
        return
    aligned = Table(box=None, pad_edge=False)
    for column in table:
        aligned.add_column(Text(column.name), justify="right" if column.dtype.is_numeric() else "left", overflow="fold")
    for row in table.iter_rows():
        aligned.add_row(*(Text(_format_value(value)) for value in row))
    Console().print(aligned)


def _format_value(value: object) -> str:
    if value is None:
        return ""
    text = f"{value:#.3g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # an id must not inject terminal escape sequences

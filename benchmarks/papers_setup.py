"""The configuration and result tables of the papers' experiments."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import lacunet
from benchmarks.measure import print_table
from lacunet.evaluation.results import list_failures

_MIN_LARGE_GRAPH_NODES = 5_000


@dataclass(frozen=True)
class ExperimentConfig:
    """The directories, the seed counts, and the methods to exclude."""

    data_directory: Path
    work_directory: Path
    seeds: int
    large_seeds: int
    excluded_methods: tuple[str, ...]

    def filter_methods(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name.partition(":")[0] not in self.excluded_methods]

    def evaluate_methods(self, name: str, graph: lacunet.Graph, methods: Iterable[str], **options) -> pl.DataFrame:
        """Evaluate with one shared checkpoint, so that no run is repeated. The table gains a `graph` column."""
        seeds = self.seeds if len(graph) < _MIN_LARGE_GRAPH_NODES else self.large_seeds
        table = lacunet.evaluate(
            graph, self.filter_methods(methods), seeds=seeds, journal=self.work_directory / "journal", **options
        )
        if failures := list_failures(table):
            raise RuntimeError(f"{name}: {failures[0]}")
        return table.with_columns(graph=pl.lit(name))


def print_pivot(title: str, table: pl.DataFrame, columns: list[str], *, percent: bool = False) -> None:
    """Print the means with a row for each method, and a column for each combination of `columns`."""
    wide = table.with_columns(column=pl.concat_str(columns, separator=" ")).pivot(
        "column", index="method", values="mean"
    )
    rows = [[method, *(_format_mean(mean, percent) for mean in means)] for method, *means in wide.iter_rows()]
    print_table(title, wide.columns, rows)


def _format_mean(mean: float | None, percent: bool) -> str:
    if mean is None:
        return ""
    return f"{100 * mean:.1f}" if percent else f"{mean:.3f}"

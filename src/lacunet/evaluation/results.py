"""Result tables of an evaluation, and the diagnostics of its failed runs."""

from collections.abc import Iterator, Sequence

import polars as pl

from lacunet.core.diagnostics import Diagnostic, get_code
from lacunet.evaluation.names import TASK_BY_SCORE
from lacunet.evaluation.runs import Run, RunResult
from lacunet.model_selection.perturbation import Perturbation
from lacunet.tasks.result import ResultTable

_RESOURCE_COLUMNS = ("seconds", "peak_mb")
_RUN_FAILED = "run_failed"


def describe_failures(completed: Sequence[tuple[Run, RunResult]]) -> list[Diagnostic]:
    """Return a diagnostic for each run that ended with an error."""
    return [
        Diagnostic(_RUN_FAILED, "{method} failed: {error}", method=run.method.name, error=result.error)
        for run, result in completed
        if result.error is not None
    ]


def list_failures(table: ResultTable) -> list[str]:
    """Return the diagnostics of failed runs among an evaluation's notes."""
    return [note for note in table.notes if get_code(note) == _RUN_FAILED]


def build_seed_table(
    completed: Sequence[tuple[Run, RunResult]], score_names: Sequence[str], parameter_names: Sequence[str]
) -> pl.DataFrame:
    """Return one row for each score of each run."""
    rows = [
        {
            "method": run.method.name,
            **{name: run.method.grid_values.get(name) for name in parameter_names},
            **run.perturbation._asdict(),
            "train_share": score.train_fraction,
            "score": score.name,
            "seed": run.seed,
            "value": score.value,
            "seconds": result.seconds,
            "peak_mb": result.peak_mb,
        }
        for run, result in completed
        for score in result.scores
        if score.name in score_names
    ]
    float_columns = (*Perturbation._fields, "train_share", "value", *_RESOURCE_COLUMNS)
    columns = [pl.Series(name, [row[name] for row in rows], strict=False) for name in rows[0]]
    return pl.DataFrame(columns).with_columns(pl.col(float_columns).cast(pl.Float64))


def aggregate_seeds(table: pl.DataFrame) -> pl.DataFrame:
    """Return each score's mean and standard deviation. The time is a median, which excludes JIT compilation."""
    return table.group_by(table.columns[: table.columns.index("seed")], maintain_order=True).agg(
        pl.col("value").mean().round(4).alias("mean"),
        pl.col("value").std().round(4).alias("std"),
        pl.len().cast(pl.Int64).alias("seeds"),
        pl.col("seconds").median().round(2),
        pl.col("peak_mb").max().round(0),
    )


def format_score_tables(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield an evaluation as narrow tables of strings: one per task, with a column for each of its scores."""
    settings = table.columns[1 : table.columns.index("score")]
    for task_table in table.with_columns(task=pl.col("score").replace(TASK_BY_SCORE)).partition_by("task"):
        keys = ["method", *(name for name in settings if task_table[name].n_unique() > 1)]
        lines: dict[tuple[object, ...], dict[str, str]] = {}
        for row in task_table.iter_rows(named=True):
            line = lines.setdefault(tuple(row[key] for key in keys), {key: _format_value(row[key]) for key in keys})
            line[row["score"]] = f"{row['mean']:.3f}" + ("" if row["std"] is None else f" ±{row['std']:.3f}")
            line |= {name: _format_value(row[name]) for name in _RESOURCE_COLUMNS}
        yield pl.DataFrame(list(lines.values())).select(pl.exclude(_RESOURCE_COLUMNS), *_RESOURCE_COLUMNS)


def _format_value(value: object) -> str:
    if value is None:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)

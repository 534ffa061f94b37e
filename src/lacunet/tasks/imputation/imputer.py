"""The `impute` task: replacing the missing values of a node table, column by column."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from lacunet.core.columns import ColumnType
from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.lookup import build_id_column
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.tasks.imputation.column_features import ColumnFeatures
from lacunet.tasks.imputation.column_imputation import ColumnImputation, impute_column
from lacunet.tasks.imputation.output_table import OutputTable
from lacunet.tasks.result import ResultTable

_UNSUPPORTED_TYPES = (ColumnType.TEXT, ColumnType.IDENTIFIER, ColumnType.EMPTY)
_MAX_SAMPLED_EDGES = 100_000
_MAX_DESCRIBED_COLUMNS = 30
_SCORES_SCHEMA = {
    "column": pl.String,
    "filled": pl.Int64,
    "measure": pl.String,
    "score": pl.Float64,
    "baseline": pl.String,
    "baseline_score": pl.Float64,
}


def impute(
    graph: Graph, columns: str | Iterable[str] | None = None, *, seed: int = 0, threads: int | None = None
) -> ResultTable:
    """Impute the missing values of the node table from the graph and from the other columns.

    A frame's columns keep their dtypes. A text file's attributes have their parsed types, unless that would lose
    information, as for "<0.5" or "$12". Free text and identifiers are not imputed, nor is a column that a node's type
    does not have.

    Parameters
    ----------
    graph : Graph
        A graph with a node table.
    columns : str or iterable of str, optional
        The columns to impute. The default is all.
    seed : int, default=0
        The random seed.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    ResultTable
        The node table, with all its columns, an `id` column and one row per node. Each imputed column is followed by
        `<column>_confidence`, which is null for an observed value. `scores` holds each column's cross-validated
        score, and that of predicting the mode or the mean.

    References
    ----------
    D. H. Wolpert, "Stacked generalization", 1992.

    Examples
    --------
    >>> import lacunet
    >>> edges = [(u, v) for u in range(12) for v in range(u) if u % 2 == v % 2]
    >>> nodes = {"id": range(12), "team": ["red", "blue"] * 5 + [None, None]}
    >>> lacunet.impute(lacunet.read_graph(edges, nodes=nodes))["team"].tail(2).to_list()
    ['red', 'blue']
    """
    result = _impute_table(graph, columns, seed, threads, source_order=False, as_text=False)
    if "id" in result.columns:
        return result
    id_column = build_id_column("id", graph.ids)
    return ResultTable.from_columns([*result.get_columns(), id_column], result.notes, result.scores)


def impute_source_table(graph: Graph, columns: Iterable[str] | None, *, seed: int, as_text: bool) -> ResultTable:
    """Return the result of `impute` with the node table's own rows, followed by the nodes that it lacks.

    With `as_text`, the values of a text file keep their exact text.
    """
    return _impute_table(graph, columns, seed, None, source_order=True, as_text=as_text)


def _impute_table(
    graph: Graph,
    columns: str | Iterable[str] | None,
    seed: int,
    threads: int | None,
    *,
    source_order: bool,
    as_text: bool,
) -> ResultTable:
    check_is_graph(graph)
    check_integer("seed", seed, 0)
    if graph.attributes is None or not graph.attributes.width:
        template = "There is no node table to impute. Pass one with {option}."
        raise InputError(Diagnostic("no_node_table", template, option=Option("nodes")))
    table = graph.attributes.with_columns(pl.selectors.float().fill_nan(None))
    output = OutputTable.build(graph, table, source_order=source_order, as_text=as_text)
    names_with_nulls = [name for name in _resolve_column_names(table, columns) if table[name].has_nulls()]
    is_null = {name: table[name].is_null().to_numpy() & graph.compute_scope_mask(name) for name in names_with_nulls}
    missing_rows = {name: np.flatnonzero(mask & output.compute_missing_mask(name)) for name, mask in is_null.items()}
    incomplete_names = [name for name in names_with_nulls if len(missing_rows[name])]
    target_names = [name for name in incomplete_names if graph.column_types[name] not in _UNSUPPORTED_TYPES]
    imputations = {}
    if target_names:
        with limit_threads(threads):
            imputations = _impute_columns(graph, table, {name: missing_rows[name] for name in target_names}, seed)
    diagnostics = _describe_imputations(imputations)
    if skipped_names := [name for name in incomplete_names if name not in imputations]:
        template = "Not imputed (free text, identifiers, or fewer than 2 observed values): {names}."
        diagnostics.append(Diagnostic("skipped_columns", template, names=format_list(skipped_names)))
    if unparsed_names := [name for name in names_with_nulls if len(missing_rows[name]) < is_null[name].sum()]:
        template = "Values that were not parsed but may be real are unchanged in: {names}."
        diagnostics.append(Diagnostic("unparsed_values", template, names=format_list(unparsed_names)))
    scores = [(name, len(imputed.nodes), *metrics) for name, (imputed, *metrics) in imputations.items()]
    output_columns = output.fill_columns({name: imputation.imputed for name, imputation in imputations.items()})
    return ResultTable.from_columns(output_columns, diagnostics, pl.DataFrame(scores, _SCORES_SCHEMA, orient="row"))


def _impute_columns(
    graph: Graph, table: pl.DataFrame, missing_rows: dict[str, np.ndarray], seed: int
) -> dict[str, ColumnImputation]:
    """Return the imputation of each column of `missing_rows` that has enough observed values, in that order."""
    imputations = {}
    with track_stage("Imputing columns", len(missing_rows)) as advance:
        column_features = ColumnFeatures(graph, table, seed)
        edges = graph.edges()[:: 1 + graph.n_edges // _MAX_SAMPLED_EDGES].copy()
        for name, features in column_features.iterate_features(list(missing_rows)):
            column_type = graph.column_types[name]
            if column_type is ColumnType.INTEGER and name in column_features.projected_columns:
                column_type = ColumnType.NUMBER  # the integers of a wide table are counts, not codes
            imputations[name] = impute_column(table[name], missing_rows[name], column_type, features, edges, seed)
            advance(1)
    return {name: imputation for name in missing_rows if (imputation := imputations[name]) is not None}


def _resolve_column_names(table: pl.DataFrame, columns: str | Iterable[str] | None) -> list[str]:
    if columns is None:
        return table.columns
    names = [columns] if isinstance(columns, str) else list(columns)
    for name in names:
        if name not in table:
            hint = suggest_closest(str(name), table.columns) or f" It has: {format_list(table.columns, 20)}."
            raise InputError(f"The node table has no column {name!r} to impute.{hint}")
    return list(dict.fromkeys(names))


def _describe_imputations(imputations: dict[str, ColumnImputation]) -> list[Diagnostic]:
    value_count = sum(len(imputation.imputed.nodes) for imputation in imputations.values())
    template = "Imputed {values} in {columns}."
    if value_count:
        template += " On held-out values:"
    values = format_count(value_count, "value")
    diagnostics = [
        Diagnostic("imputed_values", template, values=values, columns=format_count(len(imputations), "column"))
    ]
    for name, imputation in list(imputations.items())[:_MAX_DESCRIBED_COLUMNS]:
        diagnostics.append(
            Diagnostic(
                "imputation_score",
                "  {name}: {count:,} imputed, {metric} {score} ({baseline}: {baseline_score})",
                name=name,
                count=len(imputation.imputed.nodes),
                metric=imputation.metric,
                score=_format_score(imputation.score),
                baseline=imputation.baseline,
                baseline_score=_format_score(imputation.baseline_score),
            )
        )
    if len(imputations) > _MAX_DESCRIBED_COLUMNS:
        count = len(imputations) - _MAX_DESCRIBED_COLUMNS
        diagnostics.append(Diagnostic("more_scores", "  and {count:,} more; the scores table has all.", count=count))
    return diagnostics


def _format_score(score: float) -> str:
    return f"{score:,.0f}" if score >= 100 else f"{score:.3g}"

"""BioGRID's tables, in which a gene symbol is unique only within an organism."""

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import TextBatches
from lacunet.io.tabular.table import Table


def qualify_shared_symbols(table: Table, options: ReadOptions) -> None:
    """Prefix each symbol that occurs in several organisms with its taxon id, as in "9606:TP53"."""
    symbols = [table.find_first_column(f"officialsymbolinteractor{side}", f"officialsymbol{side}") for side in "ab"]
    organisms = [
        table.find_first_column(f"organismidinteractor{side}", f"organisminteractor{side}", f"organism{side}id")
        for side in "ab"
    ]
    pairs = [(symbol, organism) for symbol, organism in zip(symbols, organisms, strict=True) if symbol and organism]
    requested = {table.find_column(column) for column in (options.source, options.target) if column is not None}
    if len(pairs) < 2 or not requested <= set(symbols):
        return
    if not isinstance(table.batches, TextBatches):  # text is parsed twice, which takes less memory than keeping it
        table.batches = list(table.batches)
    diagnostics = list(table.diagnostics)
    genes = [
        batch.select(symbol=pl.col(symbol).cast(pl.String), organism=pl.col(organism).cast(pl.String)).unique()
        for batch in table.batches
        for symbol, organism in pairs
    ]
    table.diagnostics[:] = diagnostics  # the second pass appends its own
    if not genes:
        return
    named = pl.concat(genes).unique().filter(pl.col("symbol") != "-", pl.col("organism") != "-")
    shared = named.filter(pl.col("symbol").is_duplicated()).sort("symbol", "organism")
    if shared.is_empty():
        return
    qualified = [
        pl.when(pl.col(symbol).is_in(shared["symbol"].implode()))
        .then(pl.format("{}:{}", organism, symbol))
        .otherwise(symbol)
        .alias(symbol)
        for symbol, organism in pairs
    ]
    table.batches = (batch.with_columns(qualified) for batch in table.batches)
    diagnostic = Diagnostic(
        "symbols_qualified",
        "{name} has {count} in several organisms. Their nodes are named with the taxon id, as in {example!r}.",
        name=table.name,
        count=format_count(shared["symbol"].n_unique(), "symbol"),
        example="{1}:{0}".format(*shared.row(0)),
    )
    table.diagnostics.append(diagnostic)

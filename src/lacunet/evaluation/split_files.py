"""An edge split as files, for tools that run outside Lacunet."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.edge_records import EdgeRecords
from lacunet.core.edges import compute_pair_keys
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.evaluation.link_protocol import SplitTime, format_time, resolve_link_protocol
from lacunet.evaluation.plan import parse_levels
from lacunet.io.writers.tables import write_table


def write_split(
    graph: Graph, train_path: Path, held_out_path: Path, fraction: float, split_time: SplitTime, seed: int
) -> list[str]:
    """Write the training edges and the held-out edges, and return diagnostics for the summary."""
    if train_path.resolve() == held_out_path.resolve():
        raise InputError(f"The training edges and the held-out edges need a file each, but both are {train_path}.")
    (fraction,) = parse_levels("hide", fraction, exclusive=True)
    protocol, _ = resolve_link_protocol(graph, fraction, split_time=split_time)
    train, positives, _ = protocol.create_split(seed)
    if graph.records is None:
        records = EdgeRecords(*positives.T)
    else:
        keys = compute_pair_keys(graph.records.pairs, len(graph))
        records = graph.records.select(np.isin(keys, compute_pair_keys(positives, len(graph))))
    edges = _build_edge_table(train)
    held_out = _build_edge_table(replace(graph, records=records))
    diagnostics = [
        *write_table(edges, train_path),
        *write_table(held_out, held_out_path),
        Diagnostic(
            "split_written",
            "Wrote {edges} to {train_path}, and {n_held_out:,} to {held_out_path}.",
            edges=format_count(len(edges), "edge"),
            train_path=train_path,
            n_held_out=len(held_out),
            held_out_path=held_out_path,
        ),
    ]
    if protocol.cutoff is not None:
        template = "The split is by time. To train the other methods on the same edges, evaluate with {option}."
        option = Option("split_time", format_time(graph, protocol.cutoff))
        diagnostics.append(Diagnostic("temporal_split", template, option=option))
    return diagnostics


def _build_edge_table(graph: Graph) -> pl.DataFrame:
    """Return `edge_table`, with the endpoints' node types if there are any."""
    if graph.node_types is None:
        return graph.edge_table
    records = graph.get_records()
    node_types = pl.Series(graph.node_types.tolist(), dtype=pl.String)
    return graph.edge_table.with_columns(
        source_type=node_types.gather(records.sources), target_type=node_types.gather(records.targets)
    )

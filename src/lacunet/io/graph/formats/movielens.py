"""MovieLens' ratings.dat, with rows such as: 1::1193::5::978300760."""

from dataclasses import replace

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.files import File
from lacunet.io.graph.edge_columns import build_edge_hints
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.double_colon import read_double_colon_table


def read_movielens(file: File, options: ReadOptions) -> GraphSource:
    """Read the edges. Users and films are both numbered from 1, so without a header the id spaces must be declared."""
    table = read_double_colon_table(file, build_edge_hints(options), options.encoding)
    if table.has_header or options.bipartite is not None or len(table.columns) < 2:
        return GraphSource(table)
    rows = table.collect_rows()
    sources, targets = (rows[name] for name in table.columns[:2])
    shared_ids = sources.filter(sources.is_in(targets.unique().implode()))
    if len(shared_ids) and shared_ids.str.contains(r"^\d+$").all():
        template = (
            "{name} has the id {node!r} in both endpoint columns. Pass {bipartite} if these are separate id spaces, "
            "as MovieLens' users and films are, or else {one_space}."
        )
        fields = {"bipartite": Option("bipartite", True), "one_space": Option("bipartite", False)}
        raise InputError(Diagnostic("ambiguous_id_spaces", template, name=file.name, node=shared_ids[0], **fields))
    return GraphSource(replace(table, batches=[rows]))

"""Writing a graph, or the subnetwork of some nodes, as GraphML for Cytoscape, Gephi and yEd."""

import datetime
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from xopen import xopen
lazy import networkx

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError, OutputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.core.progress import track_stage
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.io.files import get_suffix
from lacunet.io.graph.formats.graphml import ROLES_ATTRIBUTE
from lacunet.io.writers.atomic import PathLike, check_writable, write_atomically
from lacunet.tasks.export.networkx_graph import add_edge, add_node_attribute, build_network
from lacunet.tasks.imputation.output_table import OutputTable
from lacunet.tasks.inputs import NodeQuery, resolve_query_rows
lazy from lacunet.tasks.clustering.cluster import cluster
lazy from lacunet.tasks.link_prediction.links import links

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BYTES_PER_XML_ELEMENT = 700


def export(
    graph: Graph,
    path: PathLike,
    *,
    embedding: Embedding | None = None,
    nodes: NodeQuery = None,
    hops: int | None = None,
    top: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> str:
    """Write a graph as GraphML, with its types, times, weights, probabilities, names, labels and attributes.

    Parameters
    ----------
    graph : Graph
        The graph. Its feature matrix is not written.
    path : path
        A .graphml, .graphml.gz or .graphml.bz2 file.
    embedding : Embedding, optional
        Vectors of the graph's nodes. They add each node's `cluster`, and the edges that `links` proposes, with
        `proposed` true and a `score`.
    nodes : id or iterable of ids, optional
        Write only the subnetwork of these nodes, which have `listed` true.
    hops : int, optional
        The subnetwork has the nodes within this distance of `nodes`, in either direction. The default is 1, and adds
        the endpoints of the proposed edges. With 0 it has only `nodes`, and only the proposals among them.
    top : int, optional
        The number of edges to propose, for each of `nodes` or in all; 0 for none. The default is that of `links`
        with `embedding`, and otherwise 0.
    seed : int, default=0
        The random seed.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    str
        A summary of what was written.

    Examples
    --------
    >>> import lacunet, tempfile
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "d")])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     lacunet.export(graph, f"{directory}/a.graphml", nodes="a")
    'Exported 2 nodes and 1 edge.'
    """
    check_is_graph(graph)
    check_export_arguments(path, nodes, hops, top)
    notes: list[str] = []
    query_rows = resolve_query_rows(graph, nodes, notes)
    rows = query_rows if nodes is None else _expand_rows(graph, query_rows, 1 if hops is None else hops)
    node_columns: dict[str, list[Any]] = {}
    if nodes is not None:
        node_columns["listed"] = np.isin(np.arange(len(graph)), query_rows).tolist()
    if embedding is not None:
        node_columns |= _compute_clusters(graph, embedding, seed, threads, notes)
    proposals: list[dict[str, Any]] = []
    if top or (top is None and embedding is not None):
        result = links(
            graph, top=top, nodes=None if nodes is None else graph.ids[query_rows], seed=seed, threads=threads
        )
        notes += result.notes
        pairs = np.column_stack([graph.rows(result["source"]), graph.rows(result["target"])])
        if hops != 0:
            rows = np.union1d(rows, pairs)
        keys = pairs if graph.directed else np.sort(pairs, axis=1)  # two query nodes may propose each other
        first_indices = np.sort(np.unique(keys, axis=0, return_index=True)[1])
        proposals = result[first_indices[np.isin(pairs[first_indices], rows).all(axis=1)]].to_dicts()

    # Only a directed NetworkX graph keeps each edge's orientation, which tells users from items.
    network, roles = build_network(_restore_unparsed_values(graph), rows, directed=True)
    counts = f"{format_count(len(rows), 'node')} and {format_count(network.number_of_edges(), 'edge')}"
    result_names = [
        add_node_attribute(network, name, graph.ids[rows], [values[row] for row in rows])
        for name, values in node_columns.items()
    ]
    if proposals:
        _add_proposals(network, proposals)
        counts += f", with {format_count(len(proposals), 'proposed edge')}"
    if graph.features is not None:
        notes.append("The feature matrix is not exported.")
    edge_roles = {"edge_type": "type", "time": "time", "proposed": "proposed"}
    _write_network(network, graph.directed, path, roles | edge_roles | {"results": result_names})
    return join_messages([*notes, f"Exported {counts}."])


def check_export_arguments(path: PathLike, nodes: object, hops: int | None, top: int | None) -> None:
    """Raise an error for a `path` that is not a writable GraphML file, and for an invalid `hops` or `top`."""
    if get_suffix(path) != ".graphml" or Path(path).suffix not in (".graphml", ".gz", ".bz2"):
        raise OutputError(f"Can't write {path}: the name must end in .graphml, .graphml.gz or .graphml.bz2.")
    check_writable(path)
    for name, value in (("hops", hops), ("top", top)):
        if value is not None:
            check_integer(name, value, 0)
    if hops is not None and nodes is None:
        template = "{hops} is the distance from some nodes, but none is given. Pass {nodes}."
        fields = {"hops": Option("hops"), "nodes": Option("nodes", flag="--for or --list")}
        raise InputError(Diagnostic("no_query_nodes", template, **fields))


def _expand_rows(graph: Graph, rows: np.ndarray, hops: int) -> np.ndarray:
    """Return the sorted rows of the nodes within `hops` edges of `rows`, in either direction."""
    is_selected = np.isin(np.arange(len(graph)), rows)
    for _ in range(hops):
        expanded = is_selected | (graph.adjacency @ is_selected > 0) | (is_selected @ graph.adjacency > 0)
        if np.array_equal(expanded, is_selected):
            break
        is_selected = expanded
    return np.flatnonzero(is_selected)


def _compute_clusters(
    graph: Graph, embedding: Embedding, seed: int, threads: int | None, notes: list[str]
) -> dict[str, list[Any]]:
    """Return the cluster columns of `cluster` in the graph's row order, and append the diagnostics to `notes`."""
    vector_rows = embedding.find(graph.ids, by_name=False)
    missing_count = int((vector_rows < 0).sum())
    if missing_count == len(graph):
        raise InputError(
            f"The vectors have no node of the graph: their ids look like {embedding.ids[0]!r}, and the graph's like "
            f"{graph.ids[0]!r}. Pass the vectors of this graph."
        )
    result = cluster(embedding, seed=seed, threads=threads)
    notes += result.notes
    if missing_count:
        notes.append(f"{format_count(missing_count, 'node')} without a vector, and so without a cluster.")
    columns = {name: [*result[name], None] for name in ("cluster", "broad_cluster") if name in result.columns}
    return {name: [values[row] for row in vector_rows] for name, values in columns.items()}  # row -1 is None


def _restore_unparsed_values(graph: Graph) -> Graph:
    """Return `graph` with the source text of each column in which a value, such as "<0.5", was parsed as missing."""
    if graph.attributes is None:
        return graph
    table = OutputTable.build(graph, graph.attributes, source_order=False, as_text=True)
    restored = []
    for parsed in graph.attributes:
        source = table.columns[parsed.name]
        if source.dtype == pl.String and parsed.has_nulls():
            is_missing = table.compute_missing_mask(parsed.name)
            is_unparsed = parsed.is_null() & source.cast(pl.Float64, strict=False).is_null()
            if (is_unparsed.to_numpy() & ~is_missing).any():
                restored.append(source.set(pl.Series(is_missing), None))
    return replace(graph, attributes=graph.attributes.with_columns(restored))


def _add_proposals(network: networkx.Graph, proposals: list[dict[str, Any]]) -> None:
    networkx.set_edge_attributes(network, False, "proposed")
    for key, proposal in enumerate(proposals, network.number_of_edges()):
        values = {name: proposal[name] for name in ("type", "score", "reasons") if proposal.get(name) is not None}
        add_edge(network, proposal["source"], proposal["target"], key, values | {"proposed": True})


def _write_network(network: networkx.Graph, directed: bool, path: PathLike, roles: dict[str, Any]) -> None:
    """Convert the values to GraphML's scalar types, and write the file."""
    records = [*(data for _, data in network.nodes(data=True)), *(data for *_, data in network.edges(data=True))]
    element_count = len(records) + sum(map(len, records))
    require_memory(element_count * _BYTES_PER_XML_ELEMENT, f"Writing {path}", "Export the subnetwork of fewer nodes.")
    list_names = set()
    for record in records:
        for name, value in record.items():
            if isinstance(value, list):
                list_names.add(name)
                record[name] = json.dumps(value, ensure_ascii=False)
            elif isinstance(value, datetime.date):
                record[name] = value.isoformat()
    texts = (value for record in records for item in record.items() for value in item if isinstance(value, str))
    if invalid := next(filter(_INVALID_XML_CHARACTER.search, (*map(str, network), *texts)), None):
        raise OutputError(f"Can't write {path}: XML can't hold the control character in {invalid!r:.80}. Remove it.")
    network.graph[ROLES_ATTRIBUTE] = json.dumps(roles | {"lists": sorted(list_names)})
    with track_stage(f"Writing {path}"), write_atomically(path) as temporary, xopen(temporary, "wb", threads=0) as file:
        writer = networkx.GraphMLWriter(network, infer_numeric_types=True)
        writer.xml.find("graph").set("edgedefault", "directed" if directed else "undirected")
        writer.dump(file)

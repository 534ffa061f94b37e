"""`read_graph`: from any supported files and objects to a `Graph`."""

from contextvars import copy_context
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.lookup import to_object_array
from lacunet.core.parallel import run_interruptibly
from lacunet.core.progress import track_stage
from lacunet.io.files import resolve_input_path
from lacunet.io.graph.adjacency import build_adjacency, describe_counts
from lacunet.io.graph.attributes import attach_attributes
from lacunet.io.graph.drawing_columns import drop_drawing_columns
from lacunet.io.graph.edge_inputs import EdgeInput, choose_direction, concatenate_rows, read_source_rows
from lacunet.io.graph.formats.dispatch import open_source
from lacunet.io.graph.label_copies import drop_label_copies
from lacunet.io.graph.labels import extract_labels
from lacunet.io.graph.named_inputs import NamedInput, split_inputs
from lacunet.io.graph.names import attach_names, load_name_sources
from lacunet.io.graph.node_index import NodeIndex, describe_similar_ids
from lacunet.io.graph.node_inputs import NodeInputs
from lacunet.io.graph.node_types import resolve_node_types
from lacunet.io.graph.overlap import describe_overlap
from lacunet.io.graph.sides import build_mask
from lacunet.io.options import ReadOptions


def read_graph(
    edges: object,
    *,
    nodes: object = None,
    features: object = None,
    labels: object = None,
    names: object = None,
    **options: Any,
) -> Graph:
    """Read a graph from files or objects.

    Parameters
    ----------
    edges : path, file, frame, list, graph or matrix
        A path ("-" is standard input), an open file, a pandas, Polars or Arrow frame, a list of pairs, a NetworkX or
        igraph graph, a SciPy sparse matrix, or a PyG-style object with `edge_index`, or PyG's `HeteroData`. In a
        list of paths, frames or graphs, or a dict of them by name, each is an edge type.
    nodes : path, frame, dict or list, optional
        A table of attributes, joined by id. Values may be missing. Also a list of paths or frames, or a dict of them
        by node type.
    features : path or matrix, optional
        A matrix, or an .npz, .npy or .mtx file. Row i belongs to row i of the node table.
    labels : path, frame, dict, str or int, optional
        A table of ids and labels, or a node column, which is then excluded from the attributes.
    names : path, frame or dict, optional
        A table of ids and display names.
    **options
        A column is given by name, or by number from 1.

        - node_id, source, target, weight, probability: the columns that hold these; "none" for no weight or no
          probability.
        - node_type, edge_type, time: the columns of the node table and of the edges that hold these.
        - bipartite: whether the two endpoint columns are separate id spaces, whose ids become TYPE:ID.
        - signed: read a weight's sign as the edge type "positive" or "negative".
        - min_probability: drop the edges with a lower probability.
        - channels: score STRING's edges by these evidence channels only.
        - directed: overrides what the file or object declares; without either, edges are undirected.
        - merge: "sum", "mean", "max" or "min", for an edge whose rows have different values.
        - categorical, numeric, text, tags, ignore: node columns to parse as that type, or to drop.
        - header, node_header: whether the first row of the edges, or of the node table, is a header.
        - format, separator, decimal, day_first, encoding: override what is inferred from a file.

    Returns
    -------
    Graph
        Its `summary()` reports what was read, merged and dropped, and the type of each column.

    Raises
    ------
    InputError
        The input is invalid. The message names the file, the line, the value and a remedy.

    Examples
    --------
    >>> import lacunet
    >>> lacunet.read_graph([("a", "b"), ("b", "c")], nodes={"id": ["c", "d"], "age": [31, None]})
    <Graph of 4 nodes and 2 edges (undirected)>
    """
    read_options = ReadOptions.from_keywords(options)
    edge_inputs = split_inputs(edges) or [NamedInput(None, edges)]
    node_tables = split_inputs(nodes)
    for path in (*(source for _, source in (*edge_inputs, *node_tables)), features):
        if isinstance(path, str | PathLike) and path != "-":
            resolve_input_path(path, allow_directory=True)  # report a mistyped path before the edges are read
    with track_stage("Reading the graph"):
        return _build_graph(edge_inputs, node_tables, features, labels, load_name_sources(names), read_options)


def _build_graph(
    edges: list[NamedInput],
    nodes: list[NamedInput],
    features: object,
    labels: object,
    names: list[object],
    options: ReadOptions,
) -> Graph:
    index = NodeIndex()
    node_inputs = NodeInputs(index, options, names)
    sources = [open_source(source, options) for _, source in edges]
    source_codes = [node_inputs.add_source(source) for source in sources]
    fixed_count = len(index) if len(sources) == 1 and sources[0].preserves_order else 0
    inputs = [
        EdgeInput(source, read_source_rows(source, sources, options, index, codes), type_name)
        for (type_name, _), source, codes in zip(edges, sources, source_codes, strict=True)
    ]
    edge_node_count = len(index)
    node_inputs.add_user_inputs(nodes, features)
    if not len(index):
        raise InputError(f"{sources[0].edges.name} has no rows, so the graph has no nodes. Check that it is complete.")
    diagnostics = [*(note for source in sources for note in source.edges.diagnostics), *describe_similar_ids(index)]

    typing = resolve_node_types(index, inputs, node_inputs.tables, options)
    endpoints = [np.arange(edge_node_count)]
    if typing.index is not index:
        index = typing.index
        fixed_count = 0
        endpoints = [codes for part in inputs for codes in (part.rows.sources, part.rows.targets)]
    endpoint_columns = {name for part in inputs for name in part.rows.endpoint_names or ()}
    node_inputs.describe_joins(index, endpoints, typing.types, endpoint_columns)
    diagnostics += typing.diagnostics
    if len(inputs) > 1:
        masks = [build_mask(np.append(part.rows.sources, part.rows.targets), len(index)) for part in inputs]
        diagnostics += describe_overlap([source.edges.name for source in sources], masks, index.texts)
    ids, row_of_code = index.sort_ids(fixed_count)
    graph = _build_edges(inputs, ids, row_of_code, options, diagnostics)
    if typing.types:
        node_types = np.empty(len(ids), object)
        node_types[row_of_code] = to_object_array(typing.types.names)[typing.types.codes]
        graph = replace(graph, node_types=node_types, endpoint_types=typing.endpoint_types)
    graph = replace(graph, names=_align_display_names(node_inputs, row_of_code))
    if names:
        graph = attach_names(graph, names, options.encoding)

    node_labels, label_diagnostics = extract_labels(labels, node_inputs, graph, row_of_code, options.encoding)
    graph = replace(graph, labels=node_labels)
    graph = attach_attributes(graph, node_inputs.tables, index, row_of_code, options, label_diagnostics)
    return drop_label_copies(drop_drawing_columns(graph), node_labels)


def _build_edges(
    inputs: list[EdgeInput], ids: np.ndarray, row_of_code: np.ndarray, options: ReadOptions, diagnostics: list[str]
) -> Graph:
    directed, direction_diagnostics = choose_direction(inputs, options)
    edge_rows = concatenate_rows(inputs, options, diagnostics)
    # The copied context carries the thread limit into the worker thread.
    build = partial(copy_context().run, build_adjacency, edge_rows, ids, row_of_code, directed, options)
    merged = run_interruptibly(build, "Building the graph")
    notes = (*diagnostics, *direction_diagnostics, *describe_counts(merged.counts))
    graph = Graph(ids, merged.adjacency, merged.probabilities, directed, notes=notes, records=merged.records)
    return replace(graph, zero_probability_records=merged.zero_probability_records)


def _align_display_names(node_inputs: NodeInputs, row_of_code: np.ndarray) -> np.ndarray | None:
    if not node_inputs.display_names:
        return None
    names = np.full(len(row_of_code), None, object)
    for nodes, values in node_inputs.display_names:
        has_name = values.is_not_null().to_numpy()
        names[row_of_code[nodes.codes[has_name]]] = to_object_array(map(str, values.drop_nulls().to_list()))
    return names

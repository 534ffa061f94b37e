"""Graphs in JSON: node-link data as NetworkX and D3 use it, Cytoscape's elements, or a table of edges."""

from typing import Any

from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.edge_columns import build_edge_hints
from lacunet.io.graph.formats.elements import Record, build_element_source
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.json_tables import convert_json_table, parse_json
from lacunet.io.tabular.table import normalize_name

# Cytoscape's bookkeeping, and NetworkX's copies of the id.
_CYTOSCAPE_KEYS = ("SUID", "selected", "shared_name", "shared_interaction", "name", "value")
_CX_KEYS = frozenset({"numberVerification", "metaData", "CXVersion"})


def read_json_graph(file: File, options: ReadOptions) -> GraphSource:
    """Choose the layout by the document's keys."""
    documents = parse_json(file, options.encoding)
    document = next(iter(documents.values())) if len(documents) == 1 else None
    with translate_read_errors(file.name, "a graph in JSON"):
        if isinstance(document, list) and document and isinstance(document[0], dict):
            if not _CX_KEYS.isdisjoint(document[0]):
                raise InputError(f"{file.name} is in the CX format, which Lacunet doesn't read. Save it as GraphML.")
            if isinstance(document[0].get("data"), dict):
                return _read_cytoscape(file.name, {"elements": document})
        if isinstance(document, dict):
            if "elements" in document:
                return _read_cytoscape(file.name, document)
            if not {"links", "edges"}.isdisjoint(document):
                return _read_node_link(file.name, document)
            _check_edge_columns(file.name, document, options)
    return GraphSource(convert_json_table(file.name, documents, build_edge_hints(options)))


def _check_edge_columns(name: str, document: dict[str, Any], options: ReadOptions) -> None:
    """Reject an object that isn't named columns, such as an adjacency dict, whose lists would be taken for columns."""
    if len(build_edge_hints(options).column_names.intersection(map(normalize_name, document))) < 2:
        raise InputError(
            f"{name} is JSON in a layout that Lacunet doesn't read; its keys are {format_list(list(document), 8)}. "
            'Save it as node-link JSON, with "nodes" and "edges", or as rows with "source" and "target".'
        )


def _read_node_link(name: str, document: dict[str, Any]) -> GraphSource:
    nodes = [node if isinstance(node, dict) else {"id": node} for node in document.get("nodes", [])]
    edges = document["links"] if "links" in document else document["edges"]
    if nodes and all(isinstance(node.get("data"), dict) for node in nodes):
        return _read_cytoscape(name, {"elements": document})
    edges = [_convert_link(name, number, edge) for number, edge in enumerate(edges, 1)]
    if nodes and not any("id" in node for node in nodes):  # D3 refers to such nodes by index or by name
        has_indices = all(type(edge["source"]) is int for edge in edges)
        nodes = [node | {"id": index if has_indices else node["name"]} for index, node in enumerate(nodes)]
    for record in (*nodes, *edges):
        for key in ("id", "source", "target"):
            if isinstance(record.get(key), list):  # a tuple in NetworkX
                record[key] = str(tuple(record[key]))
    if nodes:
        _check_endpoints(name, nodes, edges)
    return build_element_source(name, nodes, edges, document.get("directed"))


def _convert_link(name: str, number: int, edge: object) -> Record:
    if isinstance(edge, list) and len(edge) in (2, 3):
        return dict(zip(("source", "target", "weight"), edge, strict=False))
    for source_key, target_key in (("source", "target"), ("from", "to")):
        if isinstance(edge, dict) and source_key in edge and target_key in edge:
            return {"source": edge.pop(source_key), "target": edge.pop(target_key), **edge}
    raise InputError(f'{name}, edge {number}: {edge!r:.60} must have the keys "source" and "target".')


def _check_endpoints(name: str, nodes: list[Record], edges: list[Record]) -> None:
    """Old versions of NetworkX and D3 wrote indices as endpoints, which must not become nodes of their own."""
    ids = {str(node.get("id")) for node in nodes}
    endpoints: list[Any] = [edge[key] for edge in edges for key in ("source", "target")]
    if ids.issuperset(map(str, endpoints)):
        return
    if all(type(endpoint) is int and 0 <= endpoint < len(nodes) for endpoint in endpoints):
        if not ids.isdisjoint(map(str, endpoints)):
            raise InputError(f"{name} has endpoints that may be node ids or indices into its nodes. Use the ids.")
        for edge, source, target in zip(edges, endpoints[::2], endpoints[1::2], strict=True):
            edge.update(source=nodes[source].get("id"), target=nodes[target].get("id"))


def _read_cytoscape(name: str, document: dict[str, Any]) -> GraphSource:
    elements = document["elements"]
    if isinstance(elements, dict):
        nodes = [element["data"] for element in elements.get("nodes", [])]
        edges = [element["data"] for element in elements.get("edges", [])]
    else:
        nodes = [element["data"] for element in elements if not {"source", "target"} <= element["data"].keys()]
        edges = [element["data"] for element in elements if {"source", "target"} <= element["data"].keys()]
    # Cytoscape's ids are the serial numbers of one session, and its names are the ids that were imported.
    names = {node["id"]: node.get("name") for node in nodes}
    if all("SUID" in node for node in nodes) and len(set(names.values()) - {None, ""}) == len(nodes):
        nodes = [node | {"id": node["name"]} for node in nodes]
        edges = [edge | {key: names[edge[key]] for key in ("source", "target")} for edge in edges]
    for key in _CYTOSCAPE_KEYS:
        if all(key in ("SUID", "selected") or str(node.get(key)) == str(node["id"]) for node in nodes):
            nodes = [{name: value for name, value in node.items() if name != key} for node in nodes]
    return build_element_source(name, nodes, edges, document.get("directed"), {"edge_type": "interaction"})

"""GEXF, Gephi's format."""

import io
lazy from xml.etree.ElementTree import tostring

lazy import networkx

from lacunet.core.progress import track_stage
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.formats.elements import Record, build_element_source, mark_directions, require_parser_memory
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.formats.xml_events import find_root_tag, iterate_xml
from lacunet.io.options import ReadOptions


def has_gexf_signature(data: bytes) -> bool:
    """Return whether a file's root element is <gexf>."""
    return find_root_tag(data) == "gexf"


def read_gexf(file: File, options: ReadOptions) -> GraphSource:
    """Read the nodes and edges with their attributes. An edge's `kind` is its type."""
    require_parser_memory(file)
    with translate_read_errors(file.name, "GEXF"), track_stage(f"Reading {file.name}"):
        document, edges, directions, directed = _normalize_document(file)
        graph = networkx.read_gexf(io.BytesIO(document))
    nodes = [graph.graph.get("node_default", {}) | data | {"id": node} for node, data in graph.nodes(data=True)]
    for source, target, data in graph.edges(data=True):
        edge = edges[int(data.pop("id"))]
        edge.update(graph.graph.get("edge_default", {}) | data, source=source, target=target)
    directed = mark_directions(edges, directions, directed)
    return build_element_source(file.name, nodes, edges, directed, {"edge_type": "kind"})


def _normalize_document(file: File) -> tuple[bytes, list[Record], list[bool], bool]:
    """Return the XML for NetworkX, what it would skip of each edge, the edges' directions, and the default direction.

    NetworkX expands entities, refuses mixed directions, and skips the attributes that GEXF 1.3 added.
    """
    edges: list[Record] = []
    directions = []
    default = "undirected"
    for event, tag, element in iterate_xml(file):
        if event == "start" and tag == "graph":
            default = element.get("defaultedgetype", default)
            element.set("defaultedgetype", "directed")
        elif event == "end" and tag == "edge":
            directions.append(element.attrib.pop("type", default) == "directed")
            element.set("id", str(len(edges)))
            edges.append({name: element.get(name) for name in ("kind", "timestamp")})
    return tostring(element), edges, directions, default == "directed"

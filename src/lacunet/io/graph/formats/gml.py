"""GML, as NetworkX, igraph, Gephi, Cytoscape and yEd write it."""

import re

lazy import networkx

from lacunet.core.progress import track_stage
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.formats.elements import build_element_source, require_parser_memory
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.text import TextFile

_SIGNATURE = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:#.*\n\s*|(?:creator|version)\s+(?:"[^"]*"|\S+)\s*)*+graph\s*\[', re.I)
# The first alternatives skip strings and comments.
_GRAPH_START_OR_EXPONENT = re.compile(r'"[^"]*"|#.*|(\bgraph\s*\[)|(?<=\s)([+-]?\d+)([eE][+-]?\d+)\b')


def has_gml_signature(data: bytes) -> bool:
    """Return whether a file starts with "graph ["."""
    return _SIGNATURE.match(data[:4000]) is not None


def read_gml(file: File, options: ReadOptions) -> GraphSource:
    """Read the nodes and edges with their attributes. The labels are the ids if every node has its own."""
    require_parser_memory(file)
    text = "".join(TextFile(file, options.encoding).iterate_blocks())
    with translate_read_errors(file.name, "GML"), track_stage(f"Reading {file.name}"):
        graph = networkx.parse_gml(_GRAPH_START_OR_EXPONENT.sub(_adapt_token, text), label=None)
    labels = {str(label) for _, label in graph.nodes(data="label") if label not in (None, "")}
    has_unique_labels = len(labels) == len(graph)
    ids = {node: data.pop("label") if has_unique_labels else node for node, data in graph.nodes(data=True)}
    nodes = [data | {"id": ids[node]} for node, data in graph.nodes(data=True)]
    edges = [data | {"source": ids[source], "target": ids[target]} for source, target, data in graph.edges(data=True)]
    return build_element_source(file.name, nodes, edges, graph.is_directed())


def _adapt_token(match: re.Match[str]) -> str:
    """NetworkX refuses undeclared parallel edges, and reads 1e-05 as 1. igraph writes both."""
    if match[1]:
        return f"{match[1]} multigraph 1 "
    return f"{match[2]}.0{match[3]}" if match[2] else match[0]

"""GraphML, as Gephi, Cytoscape, yEd, NetworkX and igraph write it."""

import json
from dataclasses import dataclass, field
from typing import Any
lazy from xml.etree.ElementTree import Element

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.progress import track_stage
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.formats.elements import Record, build_element_source, mark_directions
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.formats.xml_events import find_root_tag, get_tag, iterate_xml
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import deduplicate_names

# `export` stores a JSON object under this graph attribute. It maps "node_type", "edge_type", "time", "name", "labels"
# and "proposed" to the attributes with those roles, "lists" to those in JSON, and "results" to the computed ones.
ROLES_ATTRIBUTE = "lacunet_roles"
_ID_ATTRIBUTES = {"node": ("id",), "edge": ("source", "target"), "graph": ()}
_YED_LABEL = "<yEd label>"


@dataclass
class _Document:
    """The elements of a file, with their data under the attributes' names.

    Attributes:
        names: The attribute name of each key. Several keys may share one, as NetworkX declares a key for each type.
        defaults: The default values, by tag.
        directions: The `edgedefault` of each graph that has been opened and not closed.
    """

    names: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, Record] = field(default_factory=lambda: {tag: {} for tag in _ID_ATTRIBUTES})
    records: dict[str, list[Record]] = field(default_factory=lambda: {tag: [] for tag in _ID_ATTRIBUTES})
    directions: list[bool] = field(default_factory=list)
    edge_directions: list[bool] = field(default_factory=list)

    def add_key(self, key: Element) -> None:
        name = self.names[key.attrib["id"]] = key.get("attr.name", key.attrib["id"])
        default = next((_get_text(child) for child in key if get_tag(child) == "default"), None)
        for tag, defaults in self.defaults.items():
            if default is not None and key.get("for", "all") in (tag, "all"):
                defaults[_rename_attribute(tag, name)] = default

    def add_element(self, tag: str, element: Element) -> None:
        record: Record = {name: element.get(name) for name in _ID_ATTRIBUTES[tag]} | self.defaults[tag]
        # The element that holds a value decides its table, because some writers declare a key for the wrong one.
        for data in element:
            if get_tag(data) != "data":
                continue
            key = data.get("key", "")
            if not len(data):
                record[_rename_attribute(tag, self.names.get(key, key))] = _get_text(data)
            elif tag == "node":
                labels = (_get_text(child) for child in data.iter() if get_tag(child) in ("NodeLabel", "Label.Text"))
                record[_YED_LABEL] = record.get(_YED_LABEL) or next(filter(None, labels), None)
        self.records[tag].append(record)
        if tag == "edge":
            flag = element.get("directed")
            self.edge_directions.append(self.directions[-1] if flag is None else flag.lower() in ("true", "1"))


def has_graphml_signature(data: bytes) -> bool:
    """Return whether a file's root element is <graphml>."""
    return find_root_tag(data) == "graphml"


def read_graphml(file: File, options: ReadOptions) -> GraphSource:
    """Read the nodes and edges with their data. Nested graphs are flattened, and each keeps its direction."""
    with translate_read_errors(file.name, "GraphML"), track_stage(f"Reading {file.name}"):
        document, directed = _parse_document(file)
        nodes = document.records["node"]
        edges = document.records["edge"]
        directed = mark_directions(edges, document.edge_directions, directed)
        if roles := document.records["graph"][-1].get(ROLES_ATTRIBUTE):
            return _build_exported_source(file.name, nodes, edges, directed, json.loads(str(roles)))
    yed_labels = pl.Series([node.pop(_YED_LABEL, None) for node in nodes], dtype=pl.String)
    source = build_element_source(file.name, nodes, edges, directed)
    if source.names is None and yed_labels.count():
        source.names = yed_labels
    return source


def _parse_document(file: File) -> tuple[_Document, bool]:
    """Return the elements, and whether the outermost graph is directed."""
    document = _Document()
    directed = None
    for event, tag, element in iterate_xml(file):
        if event == "start":
            if tag == "graph":
                default = element.get("edgedefault")
                inherited = bool(document.directions) and document.directions[-1]
                document.directions.append(inherited if default is None else default == "directed")
        elif tag == "key":
            document.add_key(element)
        elif tag == "hyperedge":
            raise InputError(f"{file.name} has hyperedges. Write each as a node linked to its members.")
        elif tag in _ID_ATTRIBUTES:
            document.add_element(tag, element)
            element.clear()
            if tag == "graph":
                directed = document.directions.pop()
    if directed is None:
        raise InputError(f"{file.name} has no <graph> element, so it is not GraphML.")
    return document, directed


def _build_exported_source(
    name: str, nodes: list[Record], edges: list[Record], directed: bool, roles: dict[str, Any]
) -> GraphSource:
    """Restore the graph that `export` was given. Its predictions must not come back as observations."""
    observed = [edge for edge in edges if str(edge.pop(roles.get("proposed", ""), None)).lower() != "true"]
    for node in nodes:
        for attribute in roles["results"]:
            node.pop(attribute, None)
        for attribute in roles["lists"]:
            if node.get(attribute) is not None:
                node[attribute] = json.loads(str(node[attribute]))
    names, labels = ([node.pop(roles.get(role, ""), None) for node in nodes] for role in ("name", "labels"))
    source = build_element_source(name, nodes, observed, directed, roles)
    source.names = pl.Series(names, dtype=pl.String) if "name" in roles else None
    if "labels" in roles:
        lists = [[label] if isinstance(label, str) else label for label in labels]
        source.labels = pl.Series(roles["labels"], lists, pl.List(pl.String))
    skipped = list(roles["results"])
    if len(observed) < len(edges):
        skipped.append(format_count(len(edges) - len(observed), "proposed edge"))
    if skipped:
        template = "{name}: skipped what the export added: {skipped}."
        source.edges.diagnostics.append(
            Diagnostic("skipped_results", template, name=name, skipped=format_list(skipped))
        )
    return source


def _rename_attribute(tag: str, name: str) -> str:
    """Return a name that differs from those of the element's ids."""
    return deduplicate_names([*_ID_ATTRIBUTES[tag], name])[-1] if name in _ID_ATTRIBUTES[tag] else name


def _get_text(element: Element) -> str | None:
    return (element.text or "").strip() or None

"""Pajek's .net format. NetworkX's parser skips lists of edges and all sections but the first, so it is not used."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.core.memory import require_memory
from lacunet.io.files import File
from lacunet.io.graph.formats.elements import Record, build_element_source, mark_directions, require_parser_memory
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import LINE, Table
from lacunet.io.tabular.text import TextFile

_SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%.*\n\s*)*+\*(vertices|network)\b", re.IGNORECASE)
_TOKEN = re.compile(r'"((?:\\"|[^"])*)"|(\S+)')
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_EDGE_SECTIONS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_BYTES_PER_NODE = 500


def has_pajek_signature(data: bytes) -> bool:
    """Return whether a file starts with *Vertices or *Network."""
    return _SIGNATURE.match(data[:100_000]) is not None


def read_pajek(file: File, options: ReadOptions) -> GraphSource:
    """Read one network. The labels are the ids if every vertex has its own, and relations are edge types."""
    require_parser_memory(file)
    parser = _Parser(file.name)
    for line, text in enumerate("".join(TextFile(file, options.encoding).iterate_blocks()).split("\n"), 1):
        if text.strip() and not text.lstrip().startswith("%"):
            tokens = [quoted.replace('\\"', '"') or bare for quoted, bare in _TOKEN.findall(text)]
            try:
                parser.add_line(line, tokens)
            except ValueError as error:
                raise InputError(f"{file.name}, line {line}: {text.strip()!r:.80} is invalid Pajek: {error}.") from None
    return parser.build_source()


class _Parser:
    """Accumulates a file's lines, and raises ValueError for an invalid one."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._section = ""
        self._relation: str | None = None
        self._labels: dict[int, str] = {}
        self._node_count = 0
        self._first_mode_count = 0  # of a two-mode network
        self._matrix_row = 0
        self._edges: list[Record] = []
        self._lines: list[int] = []

    def add_line(self, line: int, tokens: list[str]) -> None:
        if tokens[0].startswith("*"):
            self._start_section(tokens)
        elif self._section == "*vertices":
            self._labels[self._parse_vertex(tokens[0])] = tokens[1] if len(tokens) > 1 else ""
        else:
            for edge in self._parse_edges(tokens):
                self._edges.append(edge)
                self._lines.append(line)

    def build_source(self) -> GraphSource:
        require_memory(self._node_count * _BYTES_PER_NODE, f"Reading {self._name}", "Check its *Vertices line.")
        numbers = range(1, self._node_count + 1)
        has_unique_labels = len(set(self._labels.values()) - {""}) == self._node_count
        ids: dict[object, object] = {
            number: self._labels[number] if has_unique_labels else number for number in numbers
        }
        nodes: list[Record] = [{"id": ids[number]} for number in numbers]
        for number, node in zip(numbers, nodes, strict=True):
            if self._first_mode_count:
                node["mode"] = "left" if number <= self._first_mode_count else "right"
        directed = mark_directions(self._edges, [bool(edge.pop("is_directed")) for edge in self._edges], False)
        for edge in self._edges:
            edge.update(source=ids[edge["source"]], target=ids[edge["target"]])
        if any("relation" in edge for edge in self._edges):
            for edge in self._edges:
                edge.setdefault("relation", "0")
        roles = {"edge_type": "relation", "node_type": "mode"}
        source = build_element_source(self._name, nodes, self._edges, directed, roles)
        if self._labels and not has_unique_labels:
            source.names = pl.Series([self._labels.get(number) or None for number in numbers], dtype=pl.String)
        rows = source.edges.collect_rows().with_columns(pl.Series(LINE, self._lines, pl.UInt32))
        source.edges = replace(Table.from_frame(self._name, rows), separator=" ")
        return source

    def _start_section(self, tokens: list[str]) -> None:
        self._section = tokens[0].lower()
        self._matrix_row = 0
        if self._section == "*vertices":
            if self._node_count:
                raise ValueError("a file must have one network. Save each in its own file")
            if len(tokens) < 2 or not all(map(str.isdecimal, tokens[1:3])):
                raise ValueError("the number of vertices must follow")
            self._node_count = int(tokens[1])
            self._first_mode_count = int(tokens[2]) if len(tokens) > 2 else 0
        elif self._section in _EDGE_SECTIONS:
            has_relation = len(tokens) > 1 and tokens[1].startswith(":")  # *Arcs :1 "likes"
            self._relation = tokens[-1].removeprefix(":") if has_relation else None
        elif self._section != "*network":
            raise ValueError("only vertices, edges, arcs and matrices are read. Save the network alone, as a .net file")

    def _parse_edges(self, tokens: list[str]) -> Iterator[Record]:
        if self._section not in _EDGE_SECTIONS:
            raise ValueError("a line such as *Vertices 3 or *Edges must precede it")
        # A two-mode matrix has each edge once, and a one-mode matrix has each direction.
        is_directed = self._section.startswith("*arcs") or (self._section == "*matrix" and not self._first_mode_count)
        common: Record = {"is_directed": is_directed}
        if self._relation is not None:
            common["relation"] = self._relation
        if self._section == "*matrix":
            if len(tokens) != self._node_count - self._first_mode_count:
                raise ValueError(f"a row must have {self._node_count - self._first_mode_count:,} values")
            self._matrix_row += 1
            source = self._parse_vertex(str(self._matrix_row))
            for target, weight in enumerate(tokens, self._first_mode_count + 1):
                if float(weight):
                    yield common | {"source": source, "target": target, "weight": weight}
            return
        if tokens[0].endswith(":"):  # 2: 1 5, an edge of relation 2
            common["relation"] = tokens.pop(0).removesuffix(":")
        if self._section.endswith("list") and tokens:
            common["source"] = self._parse_vertex(tokens[0])
            yield from (common | {"target": self._parse_vertex(token)} for token in tokens[1:])
            return
        if len(tokens) < 2:
            raise ValueError("an edge needs two vertices")
        if len(tokens) > 2 and _NUMBER.fullmatch(tokens[2]):  # other tokens are drawing parameters
            common["weight"] = tokens[2]
        yield common | {"source": self._parse_vertex(tokens[0]), "target": self._parse_vertex(tokens[1])}

    def _parse_vertex(self, token: str) -> int:
        if not token.isdecimal() or not 1 <= int(token) <= self._node_count:
            raise ValueError(f"the vertex {token!r} must be a number from 1 to {self._node_count:,}")
        return int(token)

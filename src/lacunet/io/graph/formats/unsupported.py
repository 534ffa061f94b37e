"""Graph formats without an adapter, which are refused by name so that none is misread as an edge list."""

import re

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.io.files import File
from lacunet.io.graph.formats.xml_events import find_root_tag

_SAMPLE_BYTES = 4000
_COMMENTS = r"(?:\s*(?://.*|#.*|/\*[\s\S]*?\*/))*+\s*"
# Each format's name, extensions, and a pattern for its first characters.
_FORMATS: tuple[tuple[str, tuple[str, ...], str | None], ...] = (
    ("LGL", (".lgl",), None),
    ("Graphviz DOT", (".dot", ".gv"), _COMMENTS + r'(?i:(strict\s+)?(di)?graph\s*(\w+|"[^"]*")?\s*\{)'),
    ("UCINET DL", (".dl", ".##h", ".##d"), r"(?i:\s*dl\b[\s,]*(n|nr|nc|nm|format)\s*=)"),
    ("NetDraw VNA", (".vna",), r"(?i:\s*\*(node|tie) (data|properties))"),
    ("graph6", (".g6", ".graph6", ".s6", ".sparse6", ".d6"), r">>(graph|sparse|digraph)6<<"),
    ("GDF", (".gdf",), r"(?i:\s*(node|edge)def>)"),
    ("Trivial Graph Format", (".tgf",), r"(\d+( [^\d\n].*)?\n)+#\n\d+ \d+"),
    ("XGMML", (".xgmml",), None),
    ("GXL", (".gxl",), None),
    ("Turtle", (".ttl", ".n3", ".trig"), _COMMENTS + r"(?i:@?(prefix\s+\S*:|base)\s*<)"),
    ("RDF/XML or OWL", (".rdf", ".owl"), None),
    ("JSON-LD", (".jsonld",), r'\s*(\[\s*)?\{\s*"@(context|graph|id)"'),
    ("OBO", (".obo",), r"format-version: "),
    ("CX", (".cx", ".cx2"), None),
    ("Cytoscape's session", (".cys",), None),
    ("Gephi's project", (".gephi",), None),
    ("DIMACS", (".dimacs",), r"(c\b.*\n\s*)*+p +(edges?|col|sp|max|min|tw) +\d+ +\d+\s*\n"),
    ("METIS", (".metis",), None),
    ("LEDA", (".gw", ".lgr", ".leda"), _COMMENTS + r"LEDA\.GRAPH"),
    ("Tulip", (".tlp", ".tlpb"), r"\s*\(tlp\b"),
    ("graph-tool", (".gt",), r"⛾ gt"),
    ("Cypher", (".cypher", ".cql"), r"(?i:\s*(create|merge)\s*\(\w*:)"),
    ("NetworkX's multiline adjacency list", (), r"(#.*\n)*#.*\n\S+ \d+\n\S+ \{.*\}\n"),
    ("R's binary", (".rds", ".rda", ".rdata"), None),
)
_NAME_BY_ROOT_TAG = {"graph": "XGMML", "gxl": "GXL", "rdf:RDF": "RDF/XML or OWL", "sbml": "SBML", "pathway": "KGML"}
_LGL_LINE = re.compile(r"# \S+|[^\s#]+( [-+.\de]+)?")


def reject_unsupported_format(file: File) -> None:
    """Raise `InputError` if the extension or the first characters of `file` identify a format without an adapter."""
    if name := _identify_format(file):
        template = (
            "{file} is in the {name} format, which Lacunet doesn't read. Save it as GraphML or as an edge list, or "
            "pass it in as a NetworkX or igraph graph. If it is an edge list, pass {option}."
        )
        option = Option("format", "edgelist")
        raise InputError(Diagnostic("unsupported_format", template, file=file.name, name=name, option=option))


def _identify_format(file: File) -> str | None:
    head = file.data[:_SAMPLE_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n")
    for name, suffixes, pattern in _FORMATS:
        if file.suffix in suffixes or (pattern and re.match(pattern, head)):
            return name
    return "LGL" if _has_lgl_lines(head) else _NAME_BY_ROOT_TAG.get(find_root_tag(file.data) or "")


def _has_lgl_lines(head: str) -> bool:
    """Return whether the lines are "# node", each followed by that node's neighbors with optional weights."""
    lines = head.split("\n")[:-1]
    if not lines or not lines[0].startswith("# ") or not all(map(_LGL_LINE.fullmatch, lines)):
        return False
    sources = {line.removeprefix("# ") for line in lines if line.startswith("# ")}
    return any(line.split()[0] in sources for line in lines)

"""The tables of graph formats, and the choice of an adapter for a file or an object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.io.files import Directory, File
from lacunet.io.graph.formats.adjacency_list import read_adjacency_list, read_sif
from lacunet.io.graph.formats.arrays import is_array, read_array
from lacunet.io.graph.formats.edge_table import read_binary_table, read_delimited_table, read_frame
from lacunet.io.graph.formats.gexf import has_gexf_signature, read_gexf
from lacunet.io.graph.formats.gml import has_gml_signature, read_gml
from lacunet.io.graph.formats.graphml import has_graphml_signature, read_graphml
from lacunet.io.graph.formats.igraph_graph import is_igraph_graph, read_igraph
from lacunet.io.graph.formats.json_graph import read_json_graph
from lacunet.io.graph.formats.konect import has_konect_banner, read_konect
from lacunet.io.graph.formats.matlab import read_matlab
from lacunet.io.graph.formats.matrix_market import has_matrix_market_banner, read_matrix_market
from lacunet.io.graph.formats.movielens import read_movielens
from lacunet.io.graph.formats.networkx_edgelist import has_dict_rows, read_networkx_edgelist
from lacunet.io.graph.formats.networkx_graph import is_networkx_graph, read_networkx
from lacunet.io.graph.formats.ntriples import has_ntriples_rows, read_ntriples
from lacunet.io.graph.formats.numpy_files import read_numpy_file
from lacunet.io.graph.formats.ogb import find_ogb_directory, read_ogb
from lacunet.io.graph.formats.pajek import has_pajek_signature, read_pajek
from lacunet.io.graph.formats.pandas_objects import is_pandas_object, read_pandas
from lacunet.io.graph.formats.pyg import is_pyg_data, read_pyg
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.graph.formats.unsupported import reject_unsupported_format
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_head
from lacunet.io.tabular.reader import detect_table_format, load_source
from lacunet.io.tabular.text import TextFile


@dataclass(frozen=True)
class GraphFormat[Input, Sample]:
    """An adapter, and the ways in which it is selected.

    Attributes:
        read: The adapter.
        name: The value of the `format` option that selects it, if any.
        suffixes: The extensions that select it.
        matches: Recognizes the format from a sample of the input.
    """

    read: Callable[[Input, ReadOptions], GraphSource]
    name: str | None = None
    suffixes: tuple[str, ...] = ()
    matches: Callable[[Sample], bool] = lambda sample: False


# In each table, the first match wins. These adapters parse bytes, and `matches` sees all of them.
_BYTE_FORMATS: tuple[GraphFormat[File, bytes], ...] = (
    GraphFormat(read_graphml, "graphml", (".graphml",), has_graphml_signature),
    GraphFormat(read_gexf, "gexf", (".gexf",), has_gexf_signature),
    GraphFormat(read_gml, "gml", (".gml",), has_gml_signature),
    GraphFormat(read_pajek, "pajek", (".paj", ".pajek"), has_pajek_signature),  # edge lists are also named .net
    GraphFormat(read_json_graph, "json"),
    GraphFormat(read_movielens, "movielens"),
    GraphFormat(read_matlab, "mat", (".mat",)),
    GraphFormat(read_numpy_file, "npz", (".npz", ".npy")),
    GraphFormat(read_binary_table, "parquet"),
    GraphFormat(read_binary_table, "arrow"),
    GraphFormat(read_binary_table, "xlsx"),
)
# These parse decoded text, and `matches` sees its first lines. The default is a delimited table.
_TEXT_FORMATS: tuple[GraphFormat[TextFile, str], ...] = (
    GraphFormat(read_adjacency_list, "adjlist", (".adjlist",)),
    GraphFormat(read_sif, "sif", (".sif",)),
    GraphFormat(read_matrix_market, "mtx", (".mtx",), has_matrix_market_banner),
    GraphFormat(read_konect, "konect", matches=has_konect_banner),
    GraphFormat(read_ntriples, "ntriples", (".nt", ".nq"), has_ntriples_rows),
    GraphFormat(read_networkx_edgelist, matches=has_dict_rows),
)
# These convert objects, whose type `matches` establishes. The default is a frame.
_OBJECT_FORMATS: tuple[GraphFormat[Any, object], ...] = (
    GraphFormat(read_networkx, matches=is_networkx_graph),
    GraphFormat(read_igraph, matches=is_igraph_graph),
    GraphFormat(read_array, matches=is_array),
    GraphFormat(read_pandas, matches=is_pandas_object),
    GraphFormat(read_pyg, matches=is_pyg_data),
)
_FILE_FORMATS: tuple[GraphFormat[Any, Any], ...] = (*_BYTE_FORMATS, *_TEXT_FORMATS)
_NAME_BY_SUFFIX = {suffix: entry.name for entry in _FILE_FORMATS for suffix in entry.suffixes}
_TABLE_LAYOUTS = ("table", "edgelist", "csv", "tsv", "snap", "matrix")  # read by the default adapters
FORMAT_NAMES = (*_TABLE_LAYOUTS, *(entry.name for entry in _FILE_FORMATS if entry.name))


def open_source(edges: object, options: ReadOptions) -> GraphSource:
    """Return the tables of any supported file or object."""
    if options.format not in (None, *FORMAT_NAMES):
        hint = suggest_closest(str(options.format), FORMAT_NAMES)
        raise InputError(f"There is no format {options.format!r}.{hint} The formats are {', '.join(FORMAT_NAMES)}.")
    edges = load_source(edges)
    if isinstance(edges, GraphSource):
        return edges
    if isinstance(edges, File):
        return _open_file(edges, options)
    if isinstance(edges, Directory) and (root := find_ogb_directory(edges)):
        return read_ogb(edges.name, root, options)
    read = next((entry.read for entry in _OBJECT_FORMATS if entry.matches(edges)), read_frame)
    return read(edges, options)


def _open_file(file: File, options: ReadOptions) -> GraphSource:
    if options.format is None:
        reject_unsupported_format(file)
    name = (
        options.format
        or _NAME_BY_SUFFIX.get(file.suffix)
        or next((entry.name for entry in _BYTE_FORMATS if entry.matches(file.data)), None)
        or detect_table_format(file)
    )
    if name == "movielens" and options.separator:
        name = "table"
    for byte_format in _BYTE_FORMATS:
        if byte_format.name == name:
            return byte_format.read(file, options)
    text = TextFile(file, options.encoding)
    head = read_head(text)
    for text_format in _TEXT_FORMATS:
        if text_format.name == name or text_format.matches(head):
            return text_format.read(text, options)
    return read_delimited_table(text, options)

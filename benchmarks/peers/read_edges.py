# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "ensmallen", "grape==0.2.5", "igraph", "networkx", "numpy<2", "pecanpy==2.0.9", "pycleora==3.2.1",
#     "scikit-network==0.33.*", "setuptools<80",
# ]
# ///
"""One peer's reader on a tab-separated edge list without a header: PEER EDGES. Prints its seconds, without imports."""

import sys
import time
from functools import partial
from pathlib import Path

peer, edges = sys.argv[1:]
match peer:
    case "GRAPE":
        from ensmallen import Graph

        columns = {"sources_column_number": 0, "destinations_column_number": 1, "edge_list_header": False}
        settings = {"edge_list_separator": "\t", "edge_list_numeric_node_ids": False, "verbose": False}
        read = partial(Graph.from_csv, edge_path=edges, directed=False, **columns, **settings)
    case "pycleora":
        from pycleora import SparseMatrix

        lines = (line.rstrip().replace("\t", " ") for line in Path(edges).open())  # noqa: SIM115
        read = partial(SparseMatrix.from_iterator, lines, "complex::reflexive::node")
    case "igraph":
        import igraph

        read = partial(igraph.Graph.Read_Ncol, edges, directed=False)
    case "scikit-network":
        from sknetwork.data import from_csv

        read = partial(from_csv, edges, delimiter="\t", data_structure="edge_list")
    case "PecanPy":
        from pecanpy.graph import SparseGraph

        read = partial(SparseGraph().read_edg, edges, weighted=False, directed=False)
    case "NetworkX":
        import networkx

        read = partial(networkx.read_edgelist, edges, delimiter="\t", data=False)
start = time.perf_counter()
graph = read()
print(time.perf_counter() - start, flush=True)

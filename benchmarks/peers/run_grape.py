# /// script
# requires-python = "==3.11.*"
# dependencies = ["grape==0.2.5", "numpy<2", "setuptools<80"]
# ///
"""GRAPE's skip-gram: EDGES OUT [P Q] [--walks N] [--length N]. Prints its seconds from file to vectors."""

import argparse
import time

import numpy as np
from grape import Graph
from grape.embedders import DeepWalkSkipGramEnsmallen, Node2VecSkipGramEnsmallen

parser = argparse.ArgumentParser()
parser.add_argument("edges")
parser.add_argument("output")
parser.add_argument("bias", nargs="*", type=float)
parser.add_argument("--walks", type=int, default=10)
parser.add_argument("--length", type=int, default=80)
arguments = parser.parse_args()
start = time.perf_counter()
graph = Graph.from_csv(
    edge_path=arguments.edges,
    edge_list_separator="\t",
    sources_column="source",
    destinations_column="target",
    edge_list_numeric_node_ids=False,
    directed=False,
    verbose=False,
)
# Its window is fixed, so 5 gives about as many contexts as word2vec's shrinking window of 10.
settings = {"epochs": 1, "window_size": 5, "number_of_negative_samples": 5}
settings |= {"iterations": arguments.walks, "walk_length": arguments.length}
if arguments.bias:
    p, q = arguments.bias
    model = Node2VecSkipGramEnsmallen(
        embedding_size=128, return_weight=1 / p, explore_weight=1 / q, verbose=False, **settings
    )
else:
    model = DeepWalkSkipGramEnsmallen(embedding_size=128, verbose=False, **settings)
vectors = model.fit_transform(graph, return_dataframe=False).get_all_node_embedding()[0]
np.savez(arguments.output, ids=np.array(graph.get_node_names()), vectors=vectors)
print(time.perf_counter() - start)

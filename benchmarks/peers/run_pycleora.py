# /// script
# requires-python = "==3.11.*"
# dependencies = ["pycleora==3.2.1", "numpy", "scipy"]
# ///
"""pycleora at 128 dimensions: EDGES OUT ITERATIONS [whiten]. Prints its seconds from file to vectors."""

import sys
import time
from pathlib import Path

import numpy as np
from pycleora import SparseMatrix, embed

edges, output, iterations, *flags = sys.argv[1:]
start = time.perf_counter()
with Path(edges).open() as lines:
    next(lines)
    graph = SparseMatrix.from_iterator((line.rstrip().replace("\t", " ") for line in lines), "complex::reflexive::node")
vectors = embed(graph, feature_dim=128, num_iterations=int(iterations), whiten="whiten" in flags)
np.savez(output, ids=np.array(graph.entity_ids), vectors=vectors)
print(time.perf_counter() - start)

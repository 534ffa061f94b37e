# /// script
# requires-python = "==3.11.*"
# dependencies = ["pecanpy==2.0.9", "numpy<2"]
# ///
"""PecanPy's node2vec: EDGES OUT P Q. Prints its seconds from file to vectors, without compilation."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pecanpy.pecanpy import PreComp, SparseOTF

edges, output, p, q = sys.argv[1:]
core_count = len(os.sched_getaffinity(0))
with tempfile.TemporaryDirectory() as directory:
    lines = Path(edges).read_text().splitlines(keepends=True)[1:]  # it takes no header
    full = Path(directory, "whole.edg")
    tiny = Path(directory, "tiny.edg")
    full.write_text("".join(lines))
    tiny.write_text("".join(lines[:3]))
    # Its authors recommend precomputed tables for small, sparse graphs.
    mode = PreComp if len(lines) < 100_000 else SparseOTF

    def time_embedding(path: Path) -> float:
        start = time.perf_counter()
        graph = mode(p=float(p), q=float(q), workers=core_count, random_state=0)
        graph.read_edg(str(path), weighted=False, directed=False)
        vectors = graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10, epochs=1)
        np.savez(output, ids=np.array(graph.nodes), vectors=vectors)
        return time.perf_counter() - start

    # It compiles some kernels once, and others on every call: the second tiny run shows what those cost.
    time_embedding(tiny)
    compile_seconds = time_embedding(tiny)
    print(time_embedding(full) - compile_seconds)

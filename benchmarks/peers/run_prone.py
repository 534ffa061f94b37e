# /// script
# requires-python = "==3.11.*"
# dependencies = ["nodevectors==0.1.23", "polars"]
# ///
"""ProNE from nodevectors at 128 dimensions: EDGES OUT STEPS. Prints its seconds from file to vectors.

Polars numbers the ids and SciPy builds the matrix, which is faster than its own reader.
"""

import sys
import time

import numpy as np
import polars as pl
from nodevectors import ProNE
from scipy.sparse import csr_matrix

edges, output, steps = sys.argv[1:]
start = time.perf_counter()
table = pl.read_csv(edges, separator="\t", schema={"source": pl.Categorical, "target": pl.Categorical})
sources, targets = (column.to_physical().to_numpy() for column in table)
ids = table["source"].dtype.categories.to_series().to_numpy().astype(str)
adjacency = csr_matrix((np.ones(len(table), np.float32), (sources, targets)), (len(ids), len(ids)))
vectors = ProNE(n_components=128, step=int(steps), verbose=False).fit_transform(adjacency + adjacency.T)
np.savez(output, ids=ids, vectors=vectors)
print(time.perf_counter() - start)

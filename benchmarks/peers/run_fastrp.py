# /// script
# requires-python = ">=3.15"
# dependencies = ["fastrp==0.1.1", "numpy", "polars", "scipy"]
# ///
"""FastRP at 128 dimensions: EDGES OUT WEIGHT... Prints its seconds from file to vectors.

It has no reader, so Polars numbers the ids and SciPy builds the matrix.
"""

import sys
import time

import numpy as np
import polars as pl
from fastrp import FastRP
from scipy.sparse import csr_array

edges, output, *weights = sys.argv[1:]
start = time.perf_counter()
table = pl.read_csv(edges, separator="\t", schema={"source": pl.Categorical, "target": pl.Categorical})
sources, targets = (column.to_physical().to_numpy() for column in table)
ids = table["source"].dtype.categories.to_series().to_numpy().astype(str)
adjacency = csr_array((np.ones(len(table)), (sources, targets)), (len(ids), len(ids)))
model = FastRP(dim=128, weights=list(map(float, weights)), seed=0, undirected=False)
np.savez(output, ids=ids, vectors=model.fit_transform(adjacency + adjacency.T))
print(time.perf_counter() - start)

# /// script
# dependencies = ["gensim>=4.3"]
# ///
"""One gensim pass over given walks: WALKS OUT. Prints the seconds of training alone."""

import os
import sys
import time

import numpy as np
from gensim.models import Word2Vec

with np.load(sys.argv[1]) as archive:
    ids = archive["ids"].astype(object)
    walks = [ids[walk[walk >= 0]].tolist() for walk in archive["walks"]]
start = time.perf_counter()
model = Word2Vec(walks, vector_size=128, window=10, sg=1, negative=5, min_count=0, epochs=1, workers=os.cpu_count())
seconds = time.perf_counter() - start
np.savez(sys.argv[2], ids=np.array(model.wv.index_to_key), vectors=model.wv.vectors)
print(seconds)

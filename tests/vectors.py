"""Embeddings with known structure, for the tests of tasks on vectors."""

import numpy as np

from lacunet import Embedding
from lacunet.core.lookup import to_object_array


def build_embedding(vectors, ids=None, **fields):
    """Wrap vectors. A zero row has the evidence "nothing"."""
    vectors = np.asarray(vectors, np.float32)
    ids = to_object_array([f"n{row}" for row in range(len(vectors))] if ids is None else ids)
    return Embedding(ids, vectors, np.where(vectors.any(axis=1), "links", "nothing"), **fields)


def make_blobs(n=300, groups=5, noise=0.3, dim=16):
    """Return vectors around orthogonal directions, and each one's group."""
    group = np.arange(n) % groups
    return np.eye(dim)[group] + np.random.default_rng(0).normal(0, noise / dim**0.5, (n, dim)), group

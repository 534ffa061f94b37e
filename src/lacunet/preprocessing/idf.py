"""Smoothed inverse document frequency (IDF), as in scikit-learn's `TfidfTransformer`."""

import numpy as np
from scipy.sparse import csr_array


def compute_idf(document_frequencies: np.ndarray, n_documents: int) -> np.ndarray:
    """Return 1 + ln((1 + n) / (1 + df)) for each term's document frequency df."""
    return 1 + np.log((1 + n_documents) / (1 + document_frequencies))


def compute_column_idf(matrix: csr_array, n_documents: int) -> np.ndarray:
    """Return the IDF of each column of a document-term matrix, whose stored entries are the occurrences."""
    return compute_idf(np.bincount(matrix.indices, minlength=matrix.shape[1]), n_documents)

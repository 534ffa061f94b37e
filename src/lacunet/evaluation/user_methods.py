"""Wrappers that let a user's link predictor or node classifier take part in `evaluate`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph


class PairScorer:
    """A link predictor for `evaluate`. Use it as a decorator, or call it on a function.

    Parameters
    ----------
    function : callable
        `function(graph, pairs, seed)` gets the training graph and an m × 2 array of node indices, and returns m
        scores: higher for a likelier link. It is called once per run, with the pairs in sorted order.
    name : str, optional
        The value of the results' `method` column. The default is the function's name.

    Examples
    --------
    >>> import lacunet, networkx
    >>> @lacunet.PairScorer
    ... def sum_degrees(graph, pairs, seed):
    ...     return graph.degrees[pairs].sum(axis=1)
    >>> graph = lacunet.Graph.from_networkx(networkx.karate_club_graph())
    >>> lacunet.evaluate(graph, sum_degrees, scores="mrr").select("method", "score").rows()
    [('sum_degrees', 'mrr')]
    """

    def __init__(self, function: Callable[[Graph, np.ndarray, int], ArrayLike], name: str | None = None) -> None:
        self._function = function
        self.name = name or get_function_name(function)

    def score_pairs(self, graph: Graph, pairs: np.ndarray, seed: int) -> np.ndarray:
        """Call the function, and validate its result.

        Parameters
        ----------
        graph : Graph
            The training graph.
        pairs : ndarray of shape (m, 2)
            Node indices.
        seed : int
            The random seed.

        Returns
        -------
        ndarray of shape (m,)
        """
        return _validate_scores(self._function(graph, pairs, seed), (len(pairs),), self.name)


class NodeScorer:
    """A supervised node classifier for `evaluate`. Use it as a decorator, or call it on a function.

    Parameters
    ----------
    function : callable
        `function(graph, train, y_train, test, seed)` gets the graph without labels, the training nodes' indices,
        their classes as a boolean node × class matrix, and the test nodes' indices. It returns a matrix of scores
        with a row for each test node and a column for each class.
    name : str, optional
        The value of the results' `method` column. The default is the function's name.

    Examples
    --------
    >>> import lacunet, networkx
    >>> @lacunet.NodeScorer
    ... def count_votes(graph, train, y_train, test, seed):
    ...     return graph.adjacency[test][:, train] @ y_train
    >>> graph = lacunet.Graph.from_networkx(networkx.karate_club_graph())
    >>> lacunet.evaluate(graph, count_votes, labels="club")["score"].to_list()
    ['micro_f1', 'macro_f1']
    """

    def __init__(
        self, function: Callable[[Graph, np.ndarray, np.ndarray, np.ndarray, int], ArrayLike], name: str | None = None
    ) -> None:
        self._function = function
        self.name = name or get_function_name(function)

    def predict_class_scores(
        self, graph: Graph, train: np.ndarray, y_train: csr_array, test: np.ndarray, *, seed: int
    ) -> np.ndarray:
        """Call the function, and validate its result.

        Parameters
        ----------
        graph : Graph
            The graph, without labels.
        train, test : ndarray
            Node indices.
        y_train : csr_array
            The classes of `train`, as an indicator matrix.
        seed : int
            The random seed.

        Returns
        -------
        ndarray of shape (len(test), n_classes)
        """
        scores = self._function(graph, train.copy(), y_train.toarray() > 0, test.copy(), seed)
        return _validate_scores(scores, (len(test), y_train.shape[1]), self.name)


def get_function_name(function: object) -> str:
    """Return the name of a function, or the class name of another callable."""
    return getattr(function, "__name__", type(function).__name__)


def _validate_scores(result: object, expected_shape: tuple[int, ...], name: str) -> np.ndarray:
    scores = csr_array(result).toarray() if issparse(result) else np.asarray(result)
    if scores.shape != expected_shape or scores.dtype.kind not in "fiub":
        actual = f"{scores.dtype} of shape {scores.shape}"
        raise InputError(f"{name} returned {actual}, but must return numbers of shape {expected_shape}.")
    if np.isnan(scores).any():
        raise InputError(f"{name} returned NaN, which can't be ranked.")
    return scores.astype(np.float64)

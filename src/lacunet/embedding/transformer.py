"""A scikit-learn transformer from node ids to their vectors. Only this module imports scikit-learn eagerly."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import fields
from typing import Any, Self
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_memory

from lacunet import __version__
from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.embedding.base import EmbeddingMethod, check_is_graph
from lacunet.embedding.registry import embed, make_method

_MAX_CACHED_EMBEDDINGS = 4  # per graph; a search runs all folds of one candidate before the next
_EMBEDDING_CACHE: WeakKeyDictionary[Graph, dict[tuple[type, str], Embedding]] = WeakKeyDictionary()


class NodeEmbeddingTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Map node ids to their vectors, in a `Pipeline`, `cross_val_score` or `GridSearchCV`.

    The embedding is transductive: `fit` embeds every node of `graph`, and reads no labels. Transformers with the
    same graph object and equal methods share one embedding, so the folds of a cross-validation compute it once.

    Parameters
    ----------
    graph : Graph
        The graph that contains the nodes.
    method : EmbeddingMethod or str, optional
        A method or its name. The default is Blend. Its parameters are nested: `method__dim`.
    memory : str or joblib.Memory, optional
        A directory in which embeddings are cached. Worker processes (`n_jobs`) share embeddings only through it.

    Attributes
    ----------
    embedding_ : Embedding
        The vectors of all nodes.

    Examples
    --------
    >>> import lacunet
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("x", "y"), ("y", "z"), ("z", "x")])
    >>> transformer = lacunet.NodeEmbeddingTransformer(graph, lacunet.URGE(dim=2))
    >>> pipeline = make_pipeline(transformer, LogisticRegression()).fit(["a", "x"], ["first", "second"])
    >>> pipeline.predict(["b", "z"]).tolist()
    ['first', 'second']
    """

    def __init__(
        self, graph: Graph, method: EmbeddingMethod | str | None = None, *, memory: str | joblib.Memory | None = None
    ) -> None:
        self.graph = graph
        self.method = method
        self.memory = memory

    def fit(self, X: Iterable[Hashable], y: object = None) -> Self:
        """Embed the graph.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
            Node ids. They are checked, and have no effect on the embedding.
        y : ignored
            No method reads labels.

        Returns
        -------
        self
        """
        check_is_graph(self.graph)
        self.graph.rows(_to_node_list(X))  # an unknown id raises before the expensive step
        self.embedding_ = self._embed_with_cache(make_method(self.method))
        self._n_features_out = self.embedding_.dim
        return self

    def transform(self, X: Iterable[Hashable]) -> np.ndarray:
        """Return the vector of each node.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
            Node ids. An id that is not in the graph raises `InputError`.

        Returns
        -------
        ndarray of shape (n_samples, dim)
        """
        check_is_fitted(self)
        return self.embedding_.vectors[self.embedding_.rows(_to_node_list(X))]

    def set_params(self, **parameters: object) -> Self:
        """Set parameters by name.

        Parameters
        ----------
        **parameters
            The new values. A nested name, such as `method__dim`, also works if `method` is a name or None.

        Returns
        -------
        self
        """
        if any(name.startswith("method__") for name in parameters):
            parameters["method"] = make_method(parameters.get("method", self.method))  # type: ignore[arg-type]
        return super().set_params(**parameters)

    def __sklearn_clone__(self) -> Self:
        # The default would deep-copy the graph for every fold, and the cache is keyed by the graph's identity.
        template = copy(self)
        template.graph = None  # type: ignore[assignment]
        return BaseEstimator.__sklearn_clone__(template).set_params(graph=self.graph)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _embed_with_cache(self, method: EmbeddingMethod) -> Embedding:
        cache = _EMBEDDING_CACHE.setdefault(self.graph, {})
        key = (type(method), joblib.hash(method.get_params()))
        embedding = cache.pop(key, None)
        if embedding is None:
            embed_with_memory = check_memory(self.memory).cache(_embed_graph, ignore=["graph", "method"])
            embedding = embed_with_memory(self.graph, method, _build_disk_key(self.graph, method))
        cache[key] = embedding  # the most recently used entry is last
        for old_key in list(cache)[:-_MAX_CACHED_EMBEDDINGS]:
            cache.pop(old_key, None)
        return embedding


def _embed_graph(graph: Graph, method: EmbeddingMethod, disk_key: tuple[object, ...]) -> Embedding:
    return embed(graph, method, quiet=True)


def _build_disk_key(graph: Graph, method: EmbeddingMethod) -> tuple[object, ...]:
    """Return what determines an embedding.

    A pickled graph also holds its cached properties, and a worker can't pickle a class that a script defines.
    """
    inputs = [getattr(graph, field.name) for field in fields(graph) if field.name not in ("notes", "source_tables")]
    return __version__, type(method).__module__, type(method).__qualname__, method.get_params(), inputs


def _to_node_list(X: Any) -> list[Hashable]:
    """Return the ids in a sequence or in a table of one column. A tuple is one id, as in NetworkX."""
    if isinstance(X, str | Graph) or not isinstance(X, Iterable):
        raise InputError(f"X must be a list or a column of node ids, such as graph.ids, not a {type(X).__name__}.")
    rows = np.asarray(X).tolist() if hasattr(X, "shape") else list(X)
    for row in rows:
        if isinstance(row, list) and len(row) != 1:
            raise InputError(f"X has {len(row):,} columns, but must have one column of node ids.")
    return [row[0] if isinstance(row, list) else row for row in rows]

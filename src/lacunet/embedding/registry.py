"""Construction of a method from its name, and `embed`."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.graph import Graph
from lacunet.core.progress import suppress_progress
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.names import DEFAULT_METHOD, METHODS


def make_method(method: EmbeddingMethod | str | None = None, **parameters: object) -> EmbeddingMethod:
    """Return a new, unfitted method with `parameters` set. `method` is a name, or an instance to copy."""
    if isinstance(method, EmbeddingMethod):
        return replace(method).set_params(**parameters)
    if isinstance(method, type):
        raise InputError(f"{method.__name__} is a class. Pass {method.__name__}(), with the parentheses.")
    name = DEFAULT_METHOD if method is None else method
    if not isinstance(name, str) or name.lower() not in METHODS:
        hint = suggest_closest(str(name), METHODS) or f" The methods are: {', '.join(METHODS)}."
        raise InputError(f"There is no method {name!r}.{hint}")
    entry = METHODS[name.lower()]
    method_class: type[EmbeddingMethod] = getattr(import_module(f"lacunet.embedding.{entry.module}"), entry.class_name)
    return method_class().set_params(**dict(entry.presets) | parameters)


def parse_settings(method: EmbeddingMethod, settings: Iterable[str]) -> dict[str, object]:
    """Parse and check the "name=value" arguments of `--set`."""
    constraints = method.get_constraints()
    parameters = {}
    for setting in settings:
        name, separator, text = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not separator:
            raise InputError(f"--set {setting} has no value. Write it as name=value.")
        if name not in constraints:
            hint = suggest_closest(name, constraints) or f" `lacunet methods {method.name}` lists them."
            raise InputError(f"{method.name} has no parameter {name!r}.{hint}")
        parameters[name] = constraints[name].parse(name, text)
    return parameters


def embed(
    graph: Graph, method: EmbeddingMethod | str | None = None, *, quiet: bool = False, **parameters: object
) -> Embedding:
    """Compute a vector for each node of a graph.

    Parameters
    ----------
    graph : Graph
        The graph, from `read_graph`.
    method : EmbeddingMethod or str, optional
        A method such as `ABRW(alpha=0.5)`, which is not modified, or a method's name. The default is Blend.
    quiet : bool, default False
        Whether to suppress the progress display.
    **parameters
        Parameters of the method, such as `dim`, `seed` (default 0) and `threads`.

    Returns
    -------
    Embedding
        One vector per node, in the order of `graph.ids`.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> lacunet.embed(graph, dim=8).vectors.shape
    (4, 8)
    """
    with suppress_progress(quiet):
        return make_method(method, **parameters).fit_transform(graph)

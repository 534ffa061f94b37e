"""Memoized model fits, for the manual and the demo, which repeat the same fits through several commands."""

from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import replace
from pkgutil import resolve_name
from unittest.mock import patch

import joblib

from lacunet import Graph
from lacunet.tasks.link_prediction.dataset import LinkDataset

# Pure functions, by the name through which they are called. Their determinism has its own tests.
_TARGETS = (
    "lacunet.report.map_data.optimize_layout",
    "lacunet.tasks.denoising.denoise.compute_edge_features",
    "lacunet.tasks.link_prediction.model.LinkModel.fit",
    "lacunet.tasks.node_prediction.base_models.fit_boosters",
)


def drop_cached_properties(argument):
    """Return the content of `argument` without its derived state, which depends on the earlier calls."""
    if isinstance(argument, LinkDataset):
        return replace(argument.graph), argument.options, argument.seed
    return replace(argument) if isinstance(argument, Graph) else argument


def memoize_function(function):
    """Cache `function` by the content of all its arguments, so that a call with any other input is computed."""
    results = {}

    def call_memoized(*arguments):
        key = joblib.hash(list(map(drop_cached_properties, arguments)))
        if key not in results:
            results[key] = function(*arguments)
        return deepcopy(results[key])

    return call_memoized


@contextmanager
def memoize_fits():
    """Memoize each function of `_TARGETS` until the block ends."""
    with ExitStack() as stack:
        for target in _TARGETS:
            stack.enter_context(patch(target, memoize_function(resolve_name(target))))
        yield

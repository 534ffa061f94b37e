"""The methods under evaluation: embedding methods, baselines, external vectors and user functions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass, replace
from itertools import product
from typing import Any, Self, cast, get_args

import numpy as np

from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.graph import Graph
from lacunet.embedding.base import EmbeddingMethod
from lacunet.embedding.names import METHODS
from lacunet.embedding.parameters import Constraint, get_constraints
from lacunet.embedding.registry import make_method
from lacunet.evaluation.baselines.bayes import UBayes
from lacunet.evaluation.baselines.clustering import MCL, PKwikCluster
from lacunet.evaluation.baselines.label_propagation import LabelPropagation
from lacunet.evaluation.baselines.link_heuristics import AdamicAdar, Popularity, ResourceAllocation
from lacunet.evaluation.baselines.most_probable_path import MostProbPath
from lacunet.evaluation.baselines.predictors import Links, Predict
from lacunet.evaluation.names import LINK_TASKS, TASK_BY_SCORE, TASKS_BY_BASELINE
from lacunet.evaluation.user_methods import NodeScorer, PairScorer, get_function_name

# These are not `type` aliases, which `isinstance` rejects.
LinkBaseline = Links | Popularity | AdamicAdar | ResourceAllocation
LabelBaseline = Predict | LabelPropagation | UBayes
Baseline = LinkBaseline | LabelBaseline | MCL | PKwikCluster | MostProbPath
UserScorer = PairScorer | NodeScorer
type EmbeddingFunction = Callable[[Graph, int], Embedding | np.ndarray]
type Estimator = EmbeddingMethod | Baseline | UserScorer | np.ndarray | EmbeddingFunction
type MethodLike = str | EmbeddingMethod | type[EmbeddingMethod] | UserScorer | EmbeddingFunction

BASELINES: dict[str, type[Baseline]] = {baseline.name: baseline for baseline in get_args(Baseline)}
_PROBABILITIES = "probabilities"
_PROBABILITY_MODES = ("exact", "weights", "ignore")
_RESERVED_PARAMETERS = ("seed", "threads", "cluster")  # set by `evaluate` itself


@dataclass(frozen=True)
class MethodSpec:
    """A method with its settings.

    Attributes:
        name: The value of the results' `method` column.
        estimator: An embedding method, a baseline, vectors in the graph's order, or a user's function or scorer.
        tasks: The tasks that it supports.
        probabilities: How it receives edge probabilities: "exact", "weights", "ignore", or a threshold.
        fixed_parameters: The parameters that were given with it, which the parameter grid does not override.
        grid_values: Its value of each parameter of the grid.
    """

    name: str
    estimator: Estimator
    tasks: frozenset[str] = frozenset(TASK_BY_SCORE.values())
    probabilities: str | float = "exact"
    fixed_parameters: frozenset[str] = frozenset()
    grid_values: Mapping[str, object] = field(default_factory=dict)

    @property
    def constraints(self) -> dict[str, Constraint]:
        """The constraint of each settable parameter of `estimator`."""
        constraints = get_constraints(self.estimator) if is_dataclass(self.estimator) else {}
        return {name: constraint for name, constraint in constraints.items() if name not in _RESERVED_PARAMETERS}

    def has_parameter(self, name: str) -> bool:
        """Return whether the parameter `name` can be set."""
        if name == _PROBABILITIES:
            return not isinstance(self.estimator, np.ndarray)
        return name in self.constraints

    def get_parameter(self, name: str) -> object:
        """Return the value of the parameter `name`."""
        return self.probabilities if name == _PROBABILITIES else getattr(self.estimator, name)

    def replace_parameter(self, name: str, value: Any) -> Self:
        """Return a copy with the parameter `name` set to `value`. A string is parsed as on the command line."""
        if name == _PROBABILITIES:
            return replace(self, probabilities=_parse_probability_mode(value))
        if not self.has_parameter(name) or not isinstance(self.estimator, EmbeddingMethod | Baseline):
            raise InputError(f"{self.name} has no parameter {name!r}.{_suggest_parameter(name, [self])}")
        constraint = self.constraints[name]
        if isinstance(value, str):
            value = constraint.parse(name, value)
        constraint.check(name, value)
        return replace(self, estimator=replace(self.estimator, **{name: value}))


def parse_method(method: MethodLike) -> MethodSpec:
    """Build a `MethodSpec` from "name", "name:p=4,q=1", an embedding method, or a user's function or scorer."""
    if isinstance(method, EmbeddingMethod):
        return _describe_embedding_method(method)
    if isinstance(method, type) and issubclass(method, EmbeddingMethod):
        return _describe_embedding_method(method())
    if isinstance(method, UserScorer):
        return MethodSpec(method.name, method, LINK_TASKS if isinstance(method, PairScorer) else frozenset({"classes"}))
    if callable(method):
        return MethodSpec(get_function_name(method), cast(EmbeddingFunction, method))
    if not isinstance(method, str):
        raise InputError(
            f"A method is a name, a method or a function, not {type(method).__name__}. Pass vectors as `vectors`."
        )
    name, _, settings = (part.strip() for part in method.partition(":"))
    name = name.lower()
    label = f"{name}:{settings}".rstrip(":")
    if name in BASELINES:
        spec = MethodSpec(label, BASELINES[name](), TASKS_BY_BASELINE[name])
    elif name in METHODS:
        spec = MethodSpec(label, make_method(name), fixed_parameters=frozenset(dict(METHODS[name].presets)))
    else:
        choices = [*METHODS, *BASELINES]
        hint = suggest_closest(name, choices) or f" Choose from: {', '.join(choices)}."
        raise InputError(f"There is no method {name!r}.{hint}")
    for key, value in map(parse_setting, filter(None, settings.split(","))):
        spec = replace(spec.replace_parameter(key, value), fixed_parameters=spec.fixed_parameters | {key})
    return spec


def _describe_embedding_method(method: EmbeddingMethod) -> MethodSpec:
    """Name `method` after its non-default parameters, which count as fixed."""
    method.check_parameters()
    default = make_method(method.name) if method.name in METHODS else type(method)()
    spec = MethodSpec(method.name, make_method(method))
    changed = [name for name in spec.constraints if spec.get_parameter(name) != getattr(default, name)]
    settings = ",".join(f"{name}={spec.get_parameter(name)}" for name in changed)
    return replace(spec, name=f"{method.name}:{settings}".rstrip(":"), fixed_parameters=frozenset(changed))


def is_all_methods(method: object) -> bool:
    """Return whether `method` is the name "all"."""
    return isinstance(method, str) and method.lower() == "all"


def check_method_names(methods: Iterable[str]) -> None:
    """Raise `InputError` for an invalid method or setting, before any graph is read."""
    for method in methods:
        if not is_all_methods(method):
            parse_method(method)


def parse_setting(setting: str) -> tuple[str, str]:
    """Split "name=value" into the name and the value."""
    name, separator, value = (part.strip() for part in setting.partition("="))
    if not separator:
        raise InputError(f"The setting {setting!r} has no value. Write it as name=value.")
    return name.replace("-", "_"), value


def deduplicate_methods(specs: Iterable[MethodSpec]) -> list[MethodSpec]:
    """Drop repeated methods, and number distinct functions or vectors that have the same name."""
    by_name: dict[str, MethodSpec] = {}
    for number, spec in enumerate(specs, 1):
        first = by_name.setdefault(spec.name, spec)
        if first.estimator is spec.estimator or (spec.constraints and repr(first.estimator) == repr(spec.estimator)):
            continue
        by_name[f"{spec.name} {number}"] = replace(spec, name=f"{spec.name} {number}")
    return list(by_name.values())


def expand_parameter_grid(specs: Sequence[MethodSpec], grid: Mapping[str, Sequence[object]]) -> list[MethodSpec]:
    """Return each method at every combination of the values in `grid` of the parameters that it has."""
    for name in grid:
        if not any(spec.has_parameter(name) for spec in specs):
            raise InputError(f"None of the methods has a parameter {name!r} to set.{_suggest_parameter(name, specs)}")
        if all(name in spec.fixed_parameters for spec in specs if spec.has_parameter(name)):
            raise InputError(f"{name} can't be varied, since each method that has it was given a value for it.")
    variants = []
    for spec in specs:
        names = [name for name in grid if spec.has_parameter(name) and name not in spec.fixed_parameters]
        for values in product(*(grid[name] for name in names)):
            variant = spec
            for name, value in zip(names, values, strict=True):
                variant = variant.replace_parameter(name, value)
            variants.append(replace(variant, grid_values={name: variant.get_parameter(name) for name in names}))
    return list({(variant.name, *variant.grid_values.items()): variant for variant in variants}.values())


def _parse_probability_mode(value: str | float) -> str | float:
    if value in _PROBABILITY_MODES:
        return str(value)
    with suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    modes = ", ".join(_PROBABILITY_MODES)
    raise InputError(f"probabilities is {value!r}, but must be {modes}, or a threshold from 0 to 1.")


def _suggest_parameter(name: str, specs: Iterable[MethodSpec]) -> str:
    choices = sorted({_PROBABILITIES, *(key for spec in specs for key in spec.constraints)})
    return suggest_closest(name, choices) or f" There are: {', '.join(choices)}."

"""Validation of the arguments of `evaluate`, and their defaults. Invalid input fails here, before any run starts."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.core.graph import Graph
from lacunet.embedding.names import DEFAULT_METHOD, METHODS
from lacunet.embedding.registry import make_method
from lacunet.evaluation.methods import BASELINES, MethodLike, MethodSpec, is_all_methods, parse_method
from lacunet.evaluation.names import GROUP_TASKS, LABEL_TASKS, LINK_TASKS, TASK_BY_SCORE, TASKS_BY_BASELINE
from lacunet.model_selection.obfuscation import check_can_obfuscate
from lacunet.model_selection.perturbation import Perturbation

type Levels = float | Sequence[float]

_MAX_OBFUSCATION = 100
_DEFAULT_BASELINES = ("links", "popularity", "resource-allocation", "predict", "label-propagation")
_ATTRIBUTE_OPTIONS = join_messages([Option("nodes"), Option("features")], " or ")
_GROUP_OPTIONS = join_messages([Option("labels"), Option("complexes")], " or ")


def convert_to_list(values: object) -> list[Any]:
    """Return an iterable's items, a scalar or string as a list of one, and None as an empty list."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def parse_levels(name: str, values: Levels, *, maximum: float = 1.0, exclusive: bool = False) -> tuple[float, ...]:
    """Return the distinct `values` of the argument `name`, which must be from 0 to `maximum` (or `exclusive`ly so)."""
    levels = convert_to_list(values)
    for value in levels or [None]:
        if not isinstance(value, Real) or not 0 <= float(value) <= maximum or (exclusive and value in (0, maximum)):
            allowed = f"above 0 and below {maximum:g}" if exclusive else f"from 0 to {maximum:g}"
            raise InputError(f"{name} is {value!r}, but must be a number {allowed}.")
    return tuple(dict.fromkeys(map(float, levels)))


def build_perturbation_grid(
    graph: Graph, keep_links: Levels, keep_attributes: Levels, keep_cells: Levels, obfuscation: Levels
) -> list[Perturbation]:
    """Return every combination of the levels."""
    combinations = product(
        parse_levels("keep_links", keep_links),
        parse_levels("keep_attributes", keep_attributes),
        parse_levels("keep_cells", keep_cells),
        parse_levels("obfuscation", obfuscation, maximum=_MAX_OBFUSCATION),
    )
    grid = [Perturbation(*levels) for levels in combinations]
    if not graph.has_attributes and any(min(item.keep_attributes, item.keep_cells) < 1 for item in grid):
        template = "The graph has no attributes to remove. Give {options}."
        raise InputError(Diagnostic("no_attributes", template, options=_ATTRIBUTE_OPTIONS))
    if any(item.obfuscation for item in grid):
        check_can_obfuscate(graph)
    return grid


def list_available_tasks(has_labels: bool, has_complexes: bool) -> frozenset[str]:
    """Return the tasks for which there is ground truth."""
    tasks = LINK_TASKS
    if has_labels:
        tasks |= LABEL_TASKS
    if has_labels or has_complexes:
        tasks |= GROUP_TASKS
    return tasks


def list_default_methods(graph: Graph, is_uncertain: bool, tasks: frozenset[str]) -> list[str]:
    """Return the methods that are compared on `tasks` if none is named."""
    methods = [DEFAULT_METHOD]
    if graph.has_attributes:
        methods += ["abrw", "tadw", "attrpure"]
    methods.append("deepwalk")
    if is_uncertain:
        methods += ["urge-prwr", "deepwalk:probabilities=weights", "deepwalk:probabilities=0.5"]
    return methods + [name for name in _DEFAULT_BASELINES if TASKS_BY_BASELINE[name] & tasks]


def list_requested_tasks(scores: str | Sequence[str] | None, available_tasks: frozenset[str]) -> frozenset[str]:
    """Return the `available_tasks` that yield one of `scores`; all of them if there are no `scores`."""
    names = convert_to_list(scores) or list(TASK_BY_SCORE)
    return available_tasks & {task for score, task in TASK_BY_SCORE.items() if score in names}


def resolve_methods(
    methods: Sequence[MethodLike], graph: Graph, available_tasks: frozenset[str], requested_tasks: frozenset[str]
) -> list[MethodSpec]:
    """Parse `methods`. "all" expands to every method that has its inputs and supports one of `requested_tasks`."""
    specs: list[MethodSpec] = []
    for method in methods:
        if is_all_methods(method):
            names = [name for name in METHODS if graph.has_attributes or "links" in make_method(name).uses]
            names += [name for name in BASELINES if TASKS_BY_BASELINE[name] & requested_tasks]
            specs += map(parse_method, names)
        else:
            specs.append(parse_method(method))
    for spec in specs:
        if not spec.tasks & available_tasks:
            options = Option("labels") if spec.tasks <= LABEL_TASKS else _GROUP_OPTIONS
            template = "{method} can only be scored against {options}."
            raise InputError(Diagnostic("no_ground_truth", template, method=spec.name, options=options))
        if not graph.has_attributes and "links" not in getattr(spec.estimator, "uses", {"links"}):
            template = "{method} needs attributes. Give {options}."
            raise InputError(Diagnostic("no_attributes", template, method=spec.name, options=_ATTRIBUTE_OPTIONS))
    return specs


def resolve_scores(
    requested: str | Sequence[str] | None, specs: Sequence[MethodSpec], has_labels: bool, has_complexes: bool
) -> list[str]:
    """Return the `requested` scores, or else the default ones for the ground truth and the methods."""
    available_tasks = list_available_tasks(has_labels, has_complexes)
    supported_tasks = {task for spec in specs for task in spec.tasks}
    scores = list(dict.fromkeys(convert_to_list(requested)))
    for score in scores:
        if score not in TASK_BY_SCORE:
            hint = suggest_closest(str(score), TASK_BY_SCORE) or f" The scores are: {', '.join(TASK_BY_SCORE)}."
            raise InputError(f"There is no score {score!r}.{hint}")
        task = TASK_BY_SCORE[score]
        if task not in available_tasks:
            options = _GROUP_OPTIONS if task in GROUP_TASKS else Option("labels")
            raise InputError(Diagnostic("no_ground_truth", "{score} needs {options}.", score=score, options=options))
        if task not in supported_tasks:
            raise InputError(f"None of the methods gives {score}.")
    if not scores:
        default_tasks = {"links", "classes", "knn", *(GROUP_TASKS if has_complexes else ())}
        default_tasks |= {task for spec in specs if len(spec.tasks) == 1 for task in spec.tasks}
        scores = [
            score for score, task in TASK_BY_SCORE.items() if task in default_tasks & available_tasks & supported_tasks
        ]
    for spec in specs:
        _check_has_score(spec, scores)
    return scores


def check_options_apply(values: Mapping[str, object], tasks: Sequence[str], required_tasks: Set[str]) -> None:
    """Raise `InputError` if an option in `values` is set, and none of the `required_tasks` is among `tasks`."""
    for name, value in values.items():
        if value is not None and required_tasks.isdisjoint(tasks):
            scores = ", ".join(score for score, task in TASK_BY_SCORE.items() if task in required_tasks)
            template = "{option} applies only to these scores, and none is computed: {scores}."
            raise InputError(Diagnostic("unused_option", template, option=Option(name), scores=scores))


def _check_has_score(spec: MethodSpec, scores: list[str]) -> None:
    if any(TASK_BY_SCORE[score] in spec.tasks for score in scores):
        return
    if isinstance(spec.estimator, np.ndarray):
        raise InputError(
            Diagnostic(
                "no_ground_truth",
                "There is nothing to score {method} on. Give {options}, or the links that were held out ({option}).",
                method=spec.name,
                options=_GROUP_OPTIONS,
                option=Option("hidden_links"),
            )
        )
    supported = ", ".join(score for score, task in TASK_BY_SCORE.items() if task in spec.tasks)
    raise InputError(f"{spec.name} gives only {supported}. Request such a score, or omit the method.")

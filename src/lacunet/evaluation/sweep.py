"""`evaluate`: a grid of methods × perturbations × parameter values × seeds, on identical splits."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
lazy from distributed import Client

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import suppress_progress
from lacunet.core.validation import check_integer
from lacunet.embedding.base import check_is_graph
from lacunet.embedding.names import DEFAULT_METHOD
from lacunet.evaluation import plan
from lacunet.evaluation.external_vectors import VectorSources, load_external_vectors
from lacunet.evaluation.ground_truth import load_ground_truth, resolve_node_split
from lacunet.evaluation.link_protocol import SplitTime, describe_ranking, resolve_link_protocol
from lacunet.evaluation.methods import MethodLike, deduplicate_methods, expand_parameter_grid
from lacunet.evaluation.names import LABEL_TASKS, LINK_TASKS, TASK_BY_SCORE
from lacunet.evaluation.plan import Levels
from lacunet.evaluation.results import aggregate_seeds, build_seed_table, describe_failures
from lacunet.evaluation.runs import Experiment, Run
from lacunet.evaluation.schedule import collect_results
from lacunet.io.writers.atomic import PathLike
from lacunet.model_selection.perturbation import Perturbation
from lacunet.tasks.result import ResultTable

_DEFAULT_TRAIN_FRACTION = 0.5


def evaluate(
    graph: Graph,
    methods: MethodLike | Sequence[MethodLike] | None = None,
    *,
    labels: Any = None,
    complexes: Any = None,
    vectors: VectorSources | None = None,
    scores: str | Sequence[str] | None = None,
    parameters: Mapping[str, object] | None = None,
    keep_links: Levels = 1.0,
    keep_attributes: Levels = 1.0,
    keep_cells: Levels = 1.0,
    obfuscation: Levels = 0.0,
    hide: float = 0.1,
    hidden_links: Any = None,
    negatives: Any = None,
    split_time: SplitTime = None,
    query_type: str | None = None,
    queries: int | None = None,
    train_share: Levels = _DEFAULT_TRAIN_FRACTION,
    train_nodes: Any = None,
    test_nodes: Any = None,
    k: int = 10,
    seeds: int = 3,
    seed: int = 0,
    journal: PathLike | None = None,
    cluster: Client | str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> ResultTable:
    """Score methods on identical splits of a graph, at every combination of the given levels and parameter values.

    Parameters
    ----------
    graph : Graph
        The graph, from `read_graph`.
    methods : str, method, callable or list of them, optional
        Names such as "abrw", "node2vec:p=4,q=1", "links" or "all"; methods such as `ABRW(alpha=0.5)`; functions from
        a graph and a seed to vectors; or a `PairScorer` or `NodeScorer`. The default depends on the graph.
    labels : path, DataFrame, dict or str, optional
        Node ids and labels, or the name of a node column. The default is `graph.labels`.
    complexes : path or list of lists, optional
        Groups of nodes, which may overlap. A file has one group per line.
    vectors : path, Embedding, list or dict, optional
        Vectors from other tools. A dict gives their names.
    scores : str or list of str, optional
        The scores to compute. The default depends on the available ground truth.
    parameters : dict, optional
        A parameter grid, such as {"alpha": [0.2, 0.8]}, applied to each method that has the parameter.
    keep_links : float or list of float
        The fractions of the training edges to keep.
    keep_attributes : float or list of float
        The fractions of the nodes that keep their attributes.
    keep_cells : float or list of float
        The fractions of the attribute values to keep.
    obfuscation : float or list of float
        The scales σ of the noise that makes a certain graph uncertain (Boldi et al., 2012); 0 is none.
    hide : float
        The fraction of the edges that is held out for the link scores.
    hidden_links : path, DataFrame or list of pairs, optional
        The pairs to hold out instead. `vectors` must have been computed without them.
    negatives : path, DataFrame or list of pairs, optional
        The pairs to rank `hidden_links` against, instead of sampled ones.
    split_time : date, str or float, optional
        The time from which every edge is held out, or "none" for a random split. On a graph with times, the default
        is the time of the latest `hide` of the edges, unless `hidden_links` is given.
    query_type : str, optional
        The node type, such as "user", that the ranking scores are computed for.
    queries : int, optional
        The maximum number of query nodes of the ranking scores. The default allows about 3 million pairs.
    train_share : float or list of float
        The fractions of the labeled nodes that classifiers are trained on.
    train_nodes, test_nodes : path, DataFrame or list of ids, optional
        A fixed split of the labeled nodes, instead of `train_share`. Each defaults to the other's complement.
    k : int
        The number of neighbors for kNN classification and search, and the K of the ranking scores.
    seeds : int
        The number of seeds.
    seed : int
        The first seed.
    journal : path, optional
        A checkpoint file. Each completed run is appended to it, and the runs that it holds are not repeated.
    cluster : distributed.Client or str, optional
        A Dask client or scheduler address on which to execute the runs.
    threads : int, optional
        The threads per run. The default is every usable core, or one on a cluster.
    quiet : bool
        Whether to suppress the progress display.

    Returns
    -------
    ResultTable
        One row for each method, setting and score, with `mean` and `std` over the seeds, `seconds` and `peak_mb`.
        Its `scores` attribute holds each seed's values. `plot_curves` draws it.

    References
    ----------
    Boldi, Bonchi, Gionis and Tassa, "Injecting Uncertainty in Graphs for Identity Obfuscation", VLDB 2012.

    Examples
    --------
    >>> import lacunet, networkx
    >>> graph = lacunet.Graph.from_networkx(networkx.karate_club_graph())
    >>> table = lacunet.evaluate(graph, "blend:dim=8", scores="link_auc", keep_links=[1, 0.5], seeds=1)
    >>> table.select("method", "keep_links", "score").rows()
    [('blend:dim=8', 1.0, 'link_auc'), ('blend:dim=8', 0.5, 'link_auc')]
    """
    check_is_graph(graph)
    check_integer("k", k)
    check_integer("seeds", seeds)
    check_integer("seed", seed, minimum=0)
    if queries is not None:
        check_integer("queries", queries)
    perturbations = plan.build_perturbation_grid(graph, keep_links, keep_attributes, keep_cells, obfuscation)
    train_fractions = plan.parse_levels("train_share", train_share, exclusive=True)
    (held_out_fraction,) = plan.parse_levels("hide", [hide], exclusive=True)
    grid = {name: plan.convert_to_list(values) or [None] for name, values in (parameters or {}).items()}
    truth = load_ground_truth(graph, labels, complexes)
    graph = truth.graph
    has_labels = truth.labels is not None
    has_complexes = complexes is not None

    is_uncertain = graph.probabilities is not None or any(item.obfuscation for item in perturbations)
    external, external_diagnostics = load_external_vectors(vectors, graph, truth.labels, hidden_links is not None)
    available_tasks = plan.list_available_tasks(has_labels, has_complexes)
    requested_tasks = plan.list_requested_tasks(scores, available_tasks)
    requested = plan.convert_to_list(methods)
    if not requested:
        requested = [DEFAULT_METHOD] if external else plan.list_default_methods(graph, is_uncertain, requested_tasks)
    specs = plan.resolve_methods(requested, graph, available_tasks, requested_tasks)
    specs = expand_parameter_grid(deduplicate_methods([*specs, *external]), grid)
    if not is_uncertain and any(spec.probabilities != "exact" for spec in specs):
        options = join_messages([Option("probability"), Option("obfuscation")], " or ")
        template = "The graph has no probabilities to convert. Give {options}."
        raise InputError(Diagnostic("no_probabilities", template, options=options))
    score_names = plan.resolve_scores(scores, specs, has_labels, has_complexes)
    tasks = tuple(dict.fromkeys(task for score, task in TASK_BY_SCORE.items() if score in score_names))
    plan.check_options_apply({"negatives": negatives}, tasks, LINK_TASKS)
    protocol, split_diagnostics = resolve_link_protocol(
        graph,
        held_out_fraction,
        score_links=not LINK_TASKS.isdisjoint(tasks),
        pairs_source=hidden_links,
        negatives_source=negatives,
        split_time=split_time,
        query_type=query_type,
        query_limit=queries,
    )
    plan.check_options_apply({"query_type": query_type, "queries": queries}, tasks, {"ranking"})
    plan.check_options_apply({"train_nodes": train_nodes, "test_nodes": test_nodes}, tasks, LABEL_TASKS)
    if "ranking" in tasks:
        split_diagnostics.append(describe_ranking(protocol, seed, k))
    node_split = None
    if train_nodes is not None or test_nodes is not None:
        if train_fractions != (_DEFAULT_TRAIN_FRACTION,):
            template = "{option} can't be combined with a fixed split of the nodes."
            raise InputError(Diagnostic("conflicting_options", template, option=Option("train_share")))
        node_split, node_diagnostics = resolve_node_split(truth, train_nodes, test_nodes)
        train_fractions = (round(len(node_split[0]) / int(np.count_nonzero(np.diff(truth.classes.indptr))), 4),)
        truth.diagnostics.extend(node_diagnostics)
    if external and Perturbation() not in perturbations:
        template = "Given vectors can't be perturbed, so they need an unperturbed level too, such as {option}."
        raise InputError(Diagnostic("no_unperturbed_level", template, option=Option("keep_links", 1)))

    experiment = Experiment(protocol, truth.classes, truth.groups, train_fractions, node_split, int(k))
    runs = [
        Run(spec, perturbation, run_seed, tuple(task for task in tasks if task in spec.tasks))
        for perturbation, spec, run_seed in product(perturbations, specs, range(seed, seed + seeds))
        if perturbation == Perturbation() or not isinstance(spec.estimator, np.ndarray)
    ]
    with suppress_progress(quiet), limit_threads(threads):
        results, n_resumed = collect_results(experiment, runs, journal, cluster, threads)

    completed = list(zip(runs, results, strict=True))
    failures = describe_failures(completed)
    if len(failures) == len(runs):
        raise InputError(failures[0])
    diagnostics = [
        _describe_runs(len(runs), seeds, n_resumed),
        *split_diagnostics,
        *truth.diagnostics,
        *external_diagnostics,
        *(diagnostic for result in results for diagnostic in result.diagnostics),
        *failures,
    ]
    table = build_seed_table(completed, score_names, list(grid))
    return ResultTable.from_columns(aggregate_seeds(table).get_columns(), list(dict.fromkeys(diagnostics)), table)


def _describe_runs(n_runs: int, n_seeds: int, n_resumed: int) -> Diagnostic:
    return Diagnostic(
        "runs_completed",
        "{runs} over {seeds}, {n_resumed:,} from the journal." if n_resumed else "{runs} over {seeds}.",
        runs=format_count(n_runs, "run"),
        seeds=format_count(n_seeds, "seed"),
        n_resumed=n_resumed,
    )

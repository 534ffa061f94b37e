"""The `links` task: proposing missing links, scoring given pairs, and ranking existing edges by their support."""

from lacunet.core.graph import Graph
from lacunet.tasks.inputs import NodeQuery
from lacunet.tasks.link_prediction.predictor import LinkPredictor
from lacunet.tasks.link_prediction.queries import check_link_query
from lacunet.tasks.result import ResultTable


def links(
    graph: Graph,
    pairs: object = None,
    *,
    top: int | None = None,
    nodes: NodeQuery = None,
    doubtful: int | None = None,
    relation: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> ResultTable:
    """Predict missing links, score given pairs, or list the least supported edges.

    The score is the calibrated probability that a pair is a link, assuming that 10% of all links are missing at
    random. It does not depend on the other pairs. An existing edge is scored as if it were missing. With times,
    the missing links are the next ones. `LinkPredictor` keeps the model for further queries.

    Parameters
    ----------
    graph : Graph
        The graph. Attributes, weights, directions, probabilities, types and times are all used.
    pairs : path, data frame or list of pairs, optional
        The pairs to score, by id or display name. The result keeps their order. A `type` column gives each pair's
        edge type.
    top : int, optional
        The number of missing links to propose, best first. The default is 100, or 10 for each of `nodes`.
    nodes : id or iterable of ids, optional
        The nodes to propose links for. The default is the complete graph.
    doubtful : int, optional
        The number of existing edges to list, lowest score first.
    relation : str, optional
        The edge type to score, propose or list. The default is a link of any type.
    seed : int, default=0
        The random seed.
    threads : int, optional
        The number of threads. The default is every usable core.

    Returns
    -------
    ResultTable
        The columns `source`, `target`, `score` and `reasons`. `scores` holds the number of held-out validation edges
        (`hidden`), the model's `auc` on them, and the baselines `allocation_auc` and `popularity_auc`. For given edge
        types, both tables have a `type` column.

    References
    ----------
    D. Liben-Nowell and J. Kleinberg, "The link-prediction problem for social networks", 2007.

    T. Zhou, L. Lü and Y.-C. Zhang, "Predicting missing links via local information", 2009.

    Examples
    --------
    >>> import lacunet
    >>> graph = lacunet.read_graph([("a", "b"), ("a", "c"), ("b", "c"), ("b", "d"), ("c", "d"), ("d", "e")])
    >>> lacunet.links(graph, top=1).select("source", "target").rows()
    [('a', 'd')]
    """
    check_link_query(pairs, top, nodes, doubtful)
    # An edge's support does not depend on how recent it is.
    predictor = LinkPredictor(seed=seed, threads=threads, use_times=doubtful is None).fit_lazily(graph)
    return predictor.predict(graph, pairs, top=top, nodes=nodes, doubtful=doubtful, relation=relation)

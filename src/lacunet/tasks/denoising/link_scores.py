"""Posteriors from priors that are all about equal, and so cannot serve as labels.

False edges are then taken to be random pairs. The odds of the link model's out-of-fold score, which `links --doubtful`
lists, are proportional to an edge's likelihood ratio against such a pair.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from lacunet.core.graph import Graph
from lacunet.tasks.denoising.likelihood import MIN_Z_SCORE, Posterior
from lacunet.tasks.link_prediction.attributes import NodeAttributes
from lacunet.tasks.link_prediction.dataset import LinkDataset
from lacunet.tasks.link_prediction.model import LinkModel
from lacunet.tasks.link_prediction.schema import GraphSchema

_MAX_LOGIT = 30.0
_NULL_AUC_VARIANCE = 1 / 8  # times 1 / n, for n positives and at least 2 n negatives


class LinkScores(NamedTuple):
    """Each edge's logit, and whether the model ranks its type's validation edges significantly above random pairs."""

    logits: np.ndarray
    is_informative: np.ndarray


def compute_link_scores(graph: Graph, pairs: np.ndarray, type_codes: np.ndarray, seed: int) -> LinkScores:
    """Fit the link model, and score the edges `pairs` out of fold. `type_codes` are 0 without edge types."""
    options = GraphSchema.from_graph(graph, use_times=False).options
    dataset = LinkDataset(graph, NodeAttributes.from_graph(graph, seed), options, seed)
    by_type = len(graph.edge_type_names) > 1
    relations: list[str | None] = [*graph.edge_type_names] if by_type else [None]
    model = LinkModel.fit(dataset, by_type)
    informative_codes = [
        relations.index(scores.relation)
        for scores in model.validation_scores
        if scores.auc - 0.5 > MIN_Z_SCORE * np.sqrt(_NULL_AUC_VARIANCE / scores.held_out_count)
    ]
    is_informative = np.isin(type_codes, informative_codes)
    logits = np.zeros(len(pairs))
    if is_informative.any():
        scores = model.score_edges(dataset, pairs[is_informative], relations, type_codes[is_informative])
        logits[is_informative] = logit(scores).clip(-_MAX_LOGIT, _MAX_LOGIT)
    return LinkScores(logits, is_informative)


def compute_score_posterior(scores: LinkScores, rows: np.ndarray, priors: np.ndarray) -> Posterior:
    """Add the logits of the edges `rows` to those of their `priors`, with the intercept that preserves the mean."""
    if not scores.is_informative[rows].all():
        return Posterior(priors, 0.0)
    logits = logit(priors) + scores.logits[rows]
    intercept = brentq(lambda offset: (expit(logits + offset) - priors).sum(), -_MAX_LOGIT - 1, _MAX_LOGIT + 1)
    return Posterior(expit(logits + intercept), 1.0)

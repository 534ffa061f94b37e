"""Naming the positives that support each candidate."""

import numpy as np

from lacunet.core.formatting import format_list
from lacunet.tasks.ranking.features import RankingGraph

_MAX_NAMED_POSITIVES = 3


def explain_candidates(graph: RankingGraph, labels: np.ndarray, positives: np.ndarray, nodes: np.ndarray) -> list[str]:
    """Return a phrase for each of `nodes`, from the closest relation that it has to any of the `positives`.

    `labels` has the display text of the positives, which are named in the order of their support.
    """
    reasons = ["no positive is near"] * len(nodes)
    pending = np.arange(len(nodes))
    relations = {
        "linked to": lambda rows: graph.weights[rows][:, positives].toarray(),
        "shares neighbors with": lambda rows: (graph.transitions[rows] @ graph.normalized[positives].T).toarray(),
        "similar to": lambda rows: graph.vectors[rows] @ graph.vectors[positives].T,
    }
    for phrase, compute_support in relations.items():
        if not len(pending):
            break
        support = compute_support(nodes[pending])
        supporter_counts = (support > 0).sum(axis=1)
        if phrase == "similar to":  # any two vectors have some cosine, so a count would mean nothing
            supporter_counts = supporter_counts.clip(max=_MAX_NAMED_POSITIVES)
        ranked_labels = labels[np.argsort(-support, axis=1, kind="stable")]
        for index, names, count in zip(pending.tolist(), ranked_labels, supporter_counts.tolist(), strict=True):
            if count:
                reasons[index] = f"{phrase} {format_list(names[:count].tolist(), _MAX_NAMED_POSITIVES)}"
        pending = pending[supporter_counts == 0]
    return reasons

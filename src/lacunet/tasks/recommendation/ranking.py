"""The scores and the order of each user's candidates."""

import numpy as np

from lacunet.tasks.recommendation.candidates import CONTENT_PEER_SUM, FUSED_SCORE, USER_DEGREE, Candidates
from lacunet.tasks.recommendation.index import CandidateIndex
from lacunet.tasks.recommendation.reranker import Reranker

USERS_PER_CHUNK = 128


def lacks_evidence(candidates: Candidates) -> np.ndarray:
    """Return whether each user has no links, and no nearest user by content that has any."""
    return ~candidates.features[..., [USER_DEGREE, CONTENT_PEER_SUM]].any(axis=(1, 2))


def rank_candidates(
    index: CandidateIndex, reranker: Reranker | None, candidates: Candidates, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of each user's `top` best candidates, and their scores. Padding scores −1.

    For a user that `lacks_evidence`, the score is the item's fraction of all links.
    """

    popularity = index.arrays.recent_degrees[candidates.items] / index.total_recent_degree
    if reranker is None:
        scores = np.tanh(candidates.features[..., FUSED_SCORE] / 2 + popularity / 10)
    else:
        scores = reranker.predict_probabilities(candidates)
    scores = np.where(lacks_evidence(candidates)[:, None], popularity, scores).astype(float)
    scores[candidates.items < 0] = -1
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :top]
    return columns, np.take_along_axis(scores, columns, axis=1)

"""The scores of one method on one split."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.edges import compute_pair_keys
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.evaluation.baselines.most_probable_path import MostProbPath
from lacunet.evaluation.baselines.predictors import Links, score_by_proposals
from lacunet.evaluation.methods import Baseline, LabelBaseline, LinkBaseline, UserScorer
from lacunet.evaluation.predictors import VectorPredictor
from lacunet.evaluation.ranking import RankingPairs
from lacunet.evaluation.user_methods import NodeScorer, PairScorer
from lacunet.model_selection import metrics
from lacunet.model_selection.splitters import split_rows

_MAX_LABEL_MATRIX_SIZE = 20_000_000  # labeled nodes × classes
_MAX_LABELED_NODES = 100_000
_MAX_CLUSTERED_NODES = 6_000
_MAX_PAIRED_NODES = 3_000
_MAX_QUERIES = 3_000

# an m × 2 array of node indices -> m scores
type PairFunction = Callable[[np.ndarray], np.ndarray]
# (training rows, their classes, test rows) -> a test row × class matrix of scores
type Classifier = Callable[[np.ndarray, csr_array, np.ndarray], np.ndarray]
# (rows, the true number of groups) -> alternative clusterings of the rows
type Clusterer = Callable[[np.ndarray, int], Iterable[np.ndarray]]
# (query rows, candidate rows, k) -> the nearest candidates of each query
type Searcher = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class Score(NamedTuple):
    """The value of one metric. Only classification scores have a `train_fraction`."""

    name: str
    value: float
    train_fraction: float | None = None


def score_link_ranking(positive_scores: np.ndarray, negative_scores: np.ndarray) -> list[Score]:
    """Return the AUC and the average precision of scores for held-out edges and negative samples."""
    return [
        Score("link_auc", metrics.compute_auc(positive_scores, negative_scores)),
        Score("link_ap", metrics.compute_average_precision(positive_scores, negative_scores)),
    ]


def score_link_vectors(vectors: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> list[Score]:
    """Score the ranking of pairs by the cosine similarity of their `vectors`."""
    return score_link_ranking(
        metrics.compute_pair_cosines(vectors, positives), metrics.compute_pair_cosines(vectors, negatives)
    )


@dataclass(frozen=True)
class Scorer:
    """The test data of one seed, on which every method is scored.

    Attributes:
        positives: The held-out edges.
        negatives: The unlinked pairs that they are ranked against.
        ranking: The pairs of the per-node ranking scores, if one is requested.
        directed: Whether the order within a pair matters.
        classes: A node × class indicator matrix.
        groups: A node × complex indicator matrix, or else `classes`.
        train_fractions: The fractions of the labeled nodes that classifiers are trained on.
        node_split: Fixed training and test rows, which replace the random splits of `train_fractions`.
        k: The number of neighbors for kNN classification and search, and the K of the ranking scores.
        seed: The seed of the label splits and of the node samples.
    """

    positives: np.ndarray
    negatives: np.ndarray
    ranking: RankingPairs | None
    directed: bool
    classes: csr_array
    groups: csr_array
    train_fractions: tuple[float, ...]
    node_split: tuple[np.ndarray, np.ndarray] | None
    k: int
    seed: int

    def score_vectors(self, predictor: VectorPredictor, tasks: Collection[str]) -> list[Score]:
        """Return the scores of an embedding on `tasks`."""
        scores = self._score_links(partial(metrics.compute_pair_cosines, predictor.vectors), tasks)
        for task in tasks:
            match task:
                case "classes":
                    scores += self._score_classifier(predictor.predict_logits)
                case "softmax":
                    scores += self._score_classifier(partial(predictor.predict_logits, multinomial=True), "softmax_")
                case "knn":
                    scores += self._score_classifier(partial(predictor.predict_knn_scores, k=self.k), "knn_")
                case "clusters":
                    scores.append(self._score_clusterer(predictor.iterate_clusterings))
                case "pairs":
                    scores.append(self._score_pair_ranking(predictor.vectors))
                case "search":
                    scores.append(self._score_searcher(predictor.find_neighbors))
        return scores

    def score_baseline(self, baseline: Baseline | UserScorer, graph: Graph, tasks: Collection[str]) -> list[Score]:
        """Return the scores of a method without vectors on `tasks`, which it must support."""
        if isinstance(baseline, Links):
            predictor = baseline.fit_predictor(graph, self.seed)
            rank_targets = partial(score_by_proposals, predictor, graph, self.k)
            return self._score_links(partial(predictor.score_pairs, graph), tasks, rank_targets)
        if isinstance(baseline, LinkBaseline | PairScorer):
            return self._score_links(lambda pairs: baseline.score_pairs(graph, pairs, self.seed), tasks)
        if isinstance(baseline, LabelBaseline | NodeScorer):
            return list(self._score_classifier(partial(baseline.predict_class_scores, graph, seed=self.seed)))
        if isinstance(baseline, MostProbPath):
            return [self._score_searcher(partial(baseline.find_neighbors, graph, seed=self.seed))]
        return [self._score_clusterer(lambda rows, _: [baseline.predict_clusters(graph, self.seed)[rows]])]

    def _score_links(
        self, score_pairs: PairFunction, tasks: Collection[str], rank_targets: PairFunction | None = None
    ) -> list[Score]:
        """`rank_targets`, if given, scores the (query, target) pairs of an exhaustive ranking."""
        ranking = self.ranking
        blocks: dict[str, np.ndarray] = {}
        if "links" in tasks or "hits" in tasks:
            blocks |= {"positives": self.positives, "negatives": self.negatives}
        values = {}
        if ranking is not None:
            ranked_blocks = {"ranked_positives": ranking.positives, "ranked_negatives": ranking.negatives}
            if rank_targets is not None and ranking.is_exhaustive:
                values = self._score_blocks(rank_targets, ranked_blocks, is_ordered=True)
            else:
                blocks |= ranked_blocks
        if blocks:
            values |= self._score_blocks(score_pairs, blocks, is_ordered=self.directed)
        scores = score_link_ranking(values["positives"], values["negatives"]) if "links" in tasks else []
        if "hits" in tasks:
            hits = metrics.compute_hits_at_k(values["positives"], values["negatives"], self.k)
            scores.append(Score("link_hits", hits))
        if ranking is not None:
            means = ranking.compute_metrics(values["ranked_positives"], values["ranked_negatives"], self.k)
            scores += [Score(name, mean) for name, mean in means.items()]
        return scores

    def _score_blocks(
        self, score_pairs: PairFunction, blocks: dict[str, np.ndarray], *, is_ordered: bool
    ) -> dict[str, np.ndarray]:
        """Score several arrays of pairs in one call. Sorting hides each pair's array from `score_pairs`."""
        n_nodes = self.classes.shape[0]
        pairs = np.concatenate(list(blocks.values())).astype(np.int64)
        keys = pairs @ [n_nodes, 1] if is_ordered else compute_pair_keys(pairs, n_nodes)
        keys, inverse = np.unique(keys, return_inverse=True)
        values = score_pairs(np.column_stack(np.divmod(keys, n_nodes)))[inverse]
        offsets = np.cumsum([len(block) for block in blocks.values()])
        return dict(zip(blocks, np.split(values, offsets[:-1]), strict=True))

    def _score_classifier(self, classifier: Classifier, prefix: str = "") -> Iterator[Score]:
        rows = self._sample_rows(self.classes, min(_MAX_LABELED_NODES, _MAX_LABEL_MATRIX_SIZE // self.classes.shape[1]))
        for train_fraction in self.train_fractions:
            train, test = self.node_split or split_rows(rows, train_fraction, self.seed)
            y_true = self.classes[test].astype(bool).toarray()
            y_score = classifier(train, self.classes[train], test)
            # As in the literature's protocol, a node is assigned as many classes as it truly has.
            ranks = np.argsort(np.argsort(-y_score, axis=1, kind="stable"), axis=1)
            micro, macro = metrics.compute_f1_scores(y_true, ranks < y_true.sum(axis=1, keepdims=True))
            yield Score(f"{prefix}micro_f1", micro, train_fraction)
            yield Score(f"{prefix}macro_f1", macro, train_fraction)

    def _score_clusterer(self, clusterer: Clusterer) -> Score:
        rows = self._sample_rows(self.groups, _MAX_CLUSTERED_NODES, include_unannotated=True)
        groups = self.groups[rows]
        clusterings = clusterer(rows, int(np.count_nonzero(groups.sum(axis=0))))
        return Score("pair_f1", max(metrics.compute_pair_f1(clusters, groups) for clusters in clusterings))

    def _score_pair_ranking(self, vectors: np.ndarray) -> Score:
        rows = self._sample_rows(self.groups, _MAX_PAIRED_NODES)
        pairs = np.triu_indices(len(rows), 1)
        vectors = vectors[rows]
        groups = self.groups[rows]
        is_positive = (groups @ groups.T).toarray()[pairs] > 0
        cosines = (vectors @ vectors.T)[pairs]
        return Score("pair_ap", metrics.compute_average_precision(cosines[is_positive], cosines[~is_positive]))

    def _score_searcher(self, searcher: Searcher) -> Score:
        queries = self._sample_rows(self.groups, _MAX_QUERIES)
        candidates = np.flatnonzero(np.diff(self.groups.indptr))
        neighbors = searcher(queries, candidates, min(self.k, len(candidates) - 1))
        return Score("search_precision", metrics.compute_search_precision(queries, neighbors, self.groups))

    def _sample_rows(self, annotations: csr_array, max_rows: int, include_unannotated: bool = False) -> np.ndarray:
        """Sample up to `max_rows` annotated rows, and then with `include_unannotated` others up to `max_rows`."""
        is_unannotated = np.diff(annotations.indptr) == 0
        shuffled = create_rng(self.seed, "sample").permutation(annotations.shape[0])
        annotated_first = shuffled[np.argsort(is_unannotated[shuffled], kind="stable")]
        if not include_unannotated:
            max_rows = min(max_rows, int(np.count_nonzero(~is_unannotated)))
        return np.sort(annotated_first[:max_rows])

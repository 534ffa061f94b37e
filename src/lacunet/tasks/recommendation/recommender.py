"""The recommender that a link predictor fits, stores and calls for the nodes of a user-item relation."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads, run_chunks
from lacunet.core.validation import check_integer
from lacunet.io.archive import Header
from lacunet.tasks.recommendation.candidates import CONTENT_PEER_SUM, LIST_SIZE, PEER_SUM
from lacunet.tasks.recommendation.explanations import explain_recommendations
from lacunet.tasks.recommendation.index import CandidateIndex
from lacunet.tasks.recommendation.interactions import Interactions, Relation, assign_unknown_types, find_relations
from lacunet.tasks.recommendation.ranking import USERS_PER_CHUNK, lacks_evidence, rank_candidates
from lacunet.tasks.recommendation.reranker import Reranker
from lacunet.tasks.recommendation.training import RECALL_CUTOFF, RelationModel, Validation, fit_relation

_RELATION_KEYS = ("source_type", "target_type", "edge_type")
_VALIDATION_KEYS = ("hidden", "nodes", "recall_at_10", "popularity_recall_at_10", "by_time")


class Recommendations(NamedTuple):
    """Pairs of a query row and a recommended row, in query order and best first, with a score and a reason each."""

    pairs: np.ndarray
    scores: np.ndarray
    reasons: pl.Series
    diagnostics: list[Diagnostic]
    validation: pl.DataFrame | None


class Recommender:
    """Recommends links for the nodes of a type whose edges all lead to one other type.

    Each relation is fitted once, on first use. The parameters refer to no node, so they apply to a grown graph. The
    indexes of the most recent graph are cached.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._models: dict[Relation, RelationModel] = {}
        self._graphs: tuple[Graph, Graph] | None = None  # as given, and with `assign_unknown_types`
        self._relations: dict[str | None, dict[int, Relation]] = {}
        self._indexes: dict[Relation, CandidateIndex] = {}

    def supports(self, graph: Graph, rows: np.ndarray, edge_type: str | None = None) -> bool:
        """Return whether `recommend` accepts these query rows."""
        graph = self._bind_graph(graph)
        relations = self._get_relations(graph, edge_type)
        return len(rows) > 0 and set(np.unique(graph.node_type_codes[rows]).tolist()) <= relations.keys()

    @limit_threads(None)
    def fit(self, graph: Graph, edge_type: str | None = None) -> Self:
        """Fit every supported relation that is not fitted yet."""
        graph = self._bind_graph(graph)
        for relation in self._get_relations(graph, edge_type).values():
            if relation not in self._models:
                interactions = Interactions.from_graph(graph, relation, self._seed)
                self._models[relation] = fit_relation(graph, relation, interactions, self._seed)
        return self

    @limit_threads(None)
    def recommend(self, graph: Graph, rows: np.ndarray, top: int, edge_type: str | None = None) -> Recommendations:
        """Return the `top` best new links for each of `rows`, which are distinct."""
        graph = self._bind_graph(graph)
        relations = self._get_relations(graph, edge_type)
        codes = graph.node_type_codes[rows]
        parts = [
            self._recommend_relation(graph, relations[code], rows[codes == code], top) for code in np.unique(codes)
        ]
        if len(parts) == 1:
            return parts[0]
        pairs = np.concatenate([part.pairs for part in parts])
        order = np.argsort(np.argsort(rows)[np.searchsorted(np.sort(rows), pairs[:, 0])], kind="stable")
        validations = [part.validation for part in parts if part.validation is not None]
        return Recommendations(
            pairs[order],
            np.concatenate([part.scores for part in parts])[order],
            pl.concat([part.reasons for part in parts]).gather(order),
            list(dict.fromkeys(diagnostic for part in parts for diagnostic in part.diagnostics)),
            pl.concat(validations) if validations else None,
        )

    def serialize(self) -> tuple[Header, dict[str, np.ndarray]]:
        """Return the header and the arrays that a model file stores."""
        entries = []
        arrays: dict[str, np.ndarray] = {}
        for number, (relation, (rank, reranker, validation)) in enumerate(self._models.items()):
            entries.append(
                {
                    **dict(zip(_RELATION_KEYS, relation, strict=True)),
                    "rank": rank,
                    "has_reranker": reranker is not None,
                    "validation": validation and dict(zip(_VALIDATION_KEYS, validation, strict=True)),
                }
            )
            if reranker is not None:
                arrays |= reranker.to_arrays(f"recommender.{number}.")
        return {"seed": int(self._seed), "relations": entries}, arrays

    @classmethod
    def deserialize(cls, header: Header, arrays: Mapping[str, np.ndarray]) -> Self:
        """Invert `serialize`."""
        recommender = cls(header["seed"])
        for number, entry in enumerate(header["relations"]):
            check_integer("rank", entry["rank"])
            validation = entry["validation"]
            recommender._models[Relation(*(entry[key] for key in _RELATION_KEYS))] = RelationModel(
                entry["rank"],
                Reranker.from_arrays(arrays, f"recommender.{number}.") if entry["has_reranker"] else None,
                validation and Validation(*(validation[key] for key in _VALIDATION_KEYS)),
            )
        return recommender

    def _bind_graph(self, graph: Graph) -> Graph:
        """Clear the caches of any other graph, and return this one with its node types completed."""
        if self._graphs is None or graph is not self._graphs[0]:
            self._graphs = graph, assign_unknown_types(graph)
            self._relations = {}
            self._indexes = {}
        return self._graphs[1]

    def _get_relations(self, graph: Graph, edge_type: str | None) -> dict[int, Relation]:
        if edge_type not in self._relations:
            self._relations[edge_type] = find_relations(graph, edge_type)
        return self._relations[edge_type]

    def _get_index(self, graph: Graph, relation: Relation) -> CandidateIndex:
        if relation not in self._indexes:
            interactions = Interactions.from_graph(graph, relation, self._seed)
            if relation not in self._models:
                self._models[relation] = fit_relation(graph, relation, interactions, self._seed)
            self._indexes[relation] = CandidateIndex(interactions, self._models[relation].rank, self._seed)
        return self._indexes[relation]

    def _recommend_relation(self, graph: Graph, relation: Relation, rows: np.ndarray, top: int) -> Recommendations:
        index = self._get_index(graph, relation)
        model = self._models[relation]
        item_rows = index.interactions.item_rows
        users = np.searchsorted(index.interactions.user_rows, rows)
        candidate_count = max(LIST_SIZE, top)

        def recommend_chunk(start: int, stop: int) -> tuple[np.ndarray, ...]:
            candidates = index.generate_candidates(users[start:stop], candidate_count)
            columns, scores = rank_candidates(index, model.reranker, candidates, top)
            selected = np.nonzero(scores >= 0)[0], columns[scores >= 0]
            return (
                rows[start:stop][selected[0]],
                candidates.items[selected],
                scores[scores >= 0],
                candidates.sources[selected],
                candidates.features[selected][:, [PEER_SUM, CONTENT_PEER_SUM]] > 0,
                lacks_evidence(candidates),
            )

        chunk_size = max(1, USERS_PER_CHUNK * LIST_SIZE // candidate_count)
        chunks = run_chunks(recommend_chunk, len(rows), chunk_size, "Recommending")
        queries, items, scores, sources, evidence, is_unknown = map(np.concatenate, zip(*chunks, strict=True))
        source_rows = np.where(sources < 0, -1, item_rows[sources])
        reasons = explain_recommendations(graph, index.arrays.item_counts[items], source_rows, evidence)

        diagnostics = _describe_model(relation, model)
        has_results = np.isin(rows, queries)
        is_new = index.arrays.user_degrees[users] == 0
        for code, mask, template in (
            ("popular_items", is_unknown, "For {count} without links, the score is popularity: {ids}."),
            ("cold_start", is_new & ~is_unknown, "For {count} without links, those of similar nodes are used: {ids}."),
            ("no_candidates", ~has_results, "Nothing to propose for {count} linked to all possible targets: {ids}."),
        ):
            if ids := graph.ids[rows[mask]].tolist():
                count = format_count(len(ids), "node")
                diagnostics.append(Diagnostic(code, template, count=count, ids=format_list(ids, 5)))
        validation = None
        if model.validation is not None:
            values = (*relation[:2], *model.validation)
            validation = pl.DataFrame([dict(zip(_RELATION_KEYS[:2] + _VALIDATION_KEYS, values, strict=True))])
        return Recommendations(np.column_stack([queries, item_rows[items]]), scores, reasons, diagnostics, validation)


def _describe_model(relation: Relation, model: RelationModel) -> list[Diagnostic]:
    if model.reranker is None:
        template = "The score only ranks nodes, by shared links and similarity: there are too few links to train on."
        diagnostics = [Diagnostic("heuristic_score", template)]
    else:
        template = "The score is the probability that a pair is a link, assuming that a tenth of all links are missing."
        diagnostics = [Diagnostic("calibrated_score", template)]
    if validation := model.validation:
        diagnostics.append(
            Diagnostic(
                "recommendation_validation",
                "On {count} from {user_type} to {item_type} nodes, held out {split}, recall@{cutoff} is {recall:.3f}; "
                "that of popularity is {baseline:.3f}.",
                count=format_count(validation.held_out_count, "link"),
                user_type=relation.user_type,
                item_type=relation.item_type,
                split="by time" if validation.is_temporal else "at random",
                cutoff=RECALL_CUTOFF,
                recall=validation.recall,
                baseline=validation.popularity_recall,
            )
        )
    return diagnostics

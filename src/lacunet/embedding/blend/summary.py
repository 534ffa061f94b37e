"""The statistics of a fit of Blend, and their diagnostics."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.formatting import format_count, format_list
from lacunet.proximity.probability_scale import describe_probability_scale


class RelationSummary(NamedTuple):
    """A relation's weight, the AUC of its held-out edges at equal weights (None without any), and their number."""

    weight: float
    auc: float | None
    hidden_links: int


@dataclass(frozen=True)
class FitSummary:
    """The value of `Blend.learned_`.

    Attributes:
        link_share: The fraction of the squared norm, before PCA, that comes from the structural embedding.
        own_share: The fraction from each node's own attributes. The rest is from propagated attributes.
        agreement: The attribute homophily of each column, from 0 (that of random pairs) to 1.
        agreement_noise: The homophily that sampling noise could produce with this number of edges.
        hidden_links: The number of held-out edges that the hop weights were fitted on.
        auc: Their AUC against negative samples, or None without any. It is a training score, so slightly optimistic.
        piece_nodes: The size of the dense subgraph that represented a larger graph, or None if all nodes were used.
            `agreement` and `auc` are then the subgraph's, and higher than the whole graph's.
        probability_scale: The scale that small probabilities were relative to, or None if they were used as given.
        relations: What was learned of each relation, by name; empty for an untyped graph. The weights sum to 1.
        relations_are_type_pairs: Whether the relations are pairs of node types, because the edges had no types.
    """

    link_share: float
    own_share: float
    agreement: dict[str, float]
    agreement_noise: float
    hidden_links: int
    auc: float | None
    piece_nodes: int | None
    probability_scale: float | None = None
    relations: dict[str, RelationSummary] = field(default_factory=dict)
    relations_are_type_pairs: bool = False

    def describe(self) -> list[str]:
        """Return the diagnostics that report these statistics."""
        diagnostics: list[str] = []
        if self.probability_scale is not None:
            diagnostics.append(describe_probability_scale(self.probability_scale))
        diagnostics.append(self._describe_tuning())
        if len(self.relations) > 1:
            diagnostics.append(self._describe_relations())
        if self.agreement:
            diagnostics += [self._describe_sources(), *self._describe_homophily()]
        return diagnostics

    def _describe_tuning(self) -> Diagnostic:
        if self.auc is None:
            return Diagnostic("not_tuned", "There are too few links to tune on, so Blend uses equal hop weights.")
        edges = format_count(self.hidden_links, "held-out link")
        if self.piece_nodes:
            template = "Blend was tuned on {edges} in a dense subgraph of {nodes}."
            return Diagnostic("tuned_on_subgraph", template, edges=edges, nodes=format_count(self.piece_nodes, "node"))
        template = "Blend was tuned on {edges}, with an AUC of {auc:.3f}."
        if self.relations:
            template = (
                "Blend was tuned on {edges}, with an AUC of {auc:.3f} against pairs of the same types and degrees."
            )
        return Diagnostic("tuned", template, edges=edges, auc=self.auc)

    def _describe_relations(self) -> Diagnostic:
        if self.auc is None:
            template = "The {relations} have equal weights."
            return Diagnostic(
                "equal_relation_weights", template, relations=format_count(len(self.relations), "relation")
            )
        ranked = sorted(self.relations.items(), key=lambda item: -item[1].weight)
        weights = format_list([f"{name} ({relation.weight:.2g})" for name, relation in ranked], 12)
        template = "Relation weights, higher where held-out links are more predictable: {weights}."
        return Diagnostic("relation_weights", template, weights=weights)

    def _describe_sources(self) -> Diagnostic:
        return Diagnostic(
            "source_fractions",
            "The vectors come {structure:.0%} from the link structure, {own:.0%} from each node's own attributes and "
            "{propagated:.0%} from those of linked or similar nodes.",
            structure=self.link_share,
            own=self.own_share,
            propagated=max(0, 1 - self.link_share - self.own_share),
        )

    def _describe_homophily(self) -> list[Diagnostic]:
        ranked = sorted(self.agreement, key=lambda name: -self.agreement[name])
        significant = [name for name in ranked if self.agreement[name] > self.agreement_noise]
        insignificant = ranked[len(significant) :]
        diagnostics = []
        if significant:
            columns = format_list([f"{name} ({self.agreement[name]:.2f})" for name in significant])
            template = "Attribute homophily, from 0 (random pairs) to 1 (linked nodes always agree): {columns}."
            diagnostics.append(Diagnostic("homophily", template, columns=columns))
        if insignificant and self.auc is not None:
            columns = format_list(insignificant) if significant else "any attribute"
            diagnostics.append(Diagnostic("no_homophily", "No significant homophily on {columns}.", columns=columns))
        return diagnostics

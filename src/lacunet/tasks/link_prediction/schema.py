"""The inputs that a link predictor was fitted on, and the check that a later graph has them."""

from dataclasses import dataclass, replace
from typing import Self

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.core.graph import Graph
from lacunet.core.schema import Schema
from lacunet.io.graph.sides import DEFAULT_SIDES
from lacunet.io.tabular.schema import apply_schema
from lacunet.model_selection.temporal import has_times
from lacunet.model_selection.two_sided import find_sides
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.tasks.link_prediction.dataset import supports_temporal_split
from lacunet.tasks.link_prediction.features import FeatureOptions


@dataclass(frozen=True)
class GraphSchema:
    """The properties of a graph that determine the link model's features.

    Attributes:
        two_sided: Whether the graph is two-sided without node types.
        columns: The rules by which the node table was parsed.
    """

    directed: bool
    uncertain: bool
    two_sided: bool
    options: FeatureOptions
    columns: Schema

    @classmethod
    def from_graph(cls, graph: Graph, use_times: bool) -> Self:
        uses_times = use_times and supports_temporal_split(graph)
        options = FeatureOptions(graph.node_type_names, graph.edge_type_names, uses_times)
        two_sided = len(graph.node_type_names) < 2 and find_sides(graph) is not None
        return cls(graph.directed, graph.probabilities is not None, two_sided, options, graph.schema)

    def conform_graph(self, graph: Graph, encoder: AttributeEncoder) -> tuple[Graph, list[str]]:
        """Return `graph` with its columns parsed as the model's were, and diagnostics; or raise `InputError`."""
        if not self.options.node_types and graph.node_type_names == DEFAULT_SIDES:  # detected once the graph had grown
            graph = replace(graph, node_types=None, endpoint_types=None, column_scopes={})
        graph, diagnostics = apply_schema(graph, self.columns)
        if mismatches := self._list_edge_mismatches(graph) + _list_attribute_mismatches(graph, encoder):
            template = "The graph does not fit the model. {reasons} Otherwise, fit a new model."
            raise InputError(Diagnostic("schema_mismatch", template, reasons=join_messages(mismatches, " ")))
        unused = [name for name in graph.column_types if name not in encoder.columns]
        if graph.features is not None and encoder.feature_encoder is None:
            unused.append("the feature matrix")
        if unused:
            diagnostics.append(
                Diagnostic("unused_columns", "The model does not use {names}.", names=format_list(unused))
            )
        return graph, diagnostics

    def _list_edge_mismatches(self, graph: Graph) -> list[str]:
        mismatches: list[str] = []
        type_option = Option("bipartite", True) if self.options.node_types == DEFAULT_SIDES else Option("node_type")
        for name, option, is_expected, is_present in (
            ("directions", Option("directed", True), self.directed, graph.directed),
            ("probabilities", Option("probability"), self.uncertain, graph.probabilities is not None),
            ("times", Option("time"), self.options.uses_times, self.options.uses_times and has_times(graph)),
            ("node types", type_option, bool(self.options.node_types), bool(graph.node_type_names)),
            ("edge types", Option("edge_type"), bool(self.options.edge_types), bool(graph.edge_type_names)),
        ):
            if is_expected and not is_present:
                template = "The model uses {name}, which the graph lacks: pass {option}."
                mismatches.append(Diagnostic("missing_input", template, name=name, option=option))
            elif is_present and not is_expected:
                template = "The graph has {name}, which the model was fitted without: see {option}."
                mismatches.append(Diagnostic("unexpected_input", template, name=name, option=option))
        for element, expected, present in (
            ("node", self.options.node_types, graph.node_type_names),
            ("edge", self.options.edge_types, graph.edge_type_names),
        ):
            if expected and (unknown := [name for name in present if name not in expected]):
                mismatches.append(
                    f"The model's {element} types are {format_list(expected, 20)}, but the graph also has "
                    f"{format_list(unknown, 20)}: remove or rename them."
                )
        if self.two_sided and find_sides(graph) is None:
            mismatches.append("The model was fitted on a two-sided graph: remove the edges within a side.")
        return mismatches


def _list_attribute_mismatches(graph: Graph, encoder: AttributeEncoder) -> list[str]:
    mismatches: list[str] = []
    columns = {} if graph.attributes is None else graph.attributes.to_dict()
    if missing := [name for name in encoder.columns if name not in columns]:
        template = "The model uses the columns {names}, which the graph lacks: pass them with {option}."
        mismatches.append(Diagnostic("missing_columns", template, names=format_list(missing), option=Option("nodes")))
    if empty := [name for name in encoder.columns if name in columns and not columns[name].count()]:
        mismatches.append(f"No value in {format_list(empty)} has the type that the model expects: correct them.")
    if encoder.feature_encoder is not None and graph.features is None:
        template = "The model uses a feature matrix, which the graph lacks: pass {option}."
        mismatches.append(Diagnostic("missing_features", template, option=Option("features")))
    return mismatches

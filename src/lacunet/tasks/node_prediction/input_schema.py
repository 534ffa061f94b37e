"""What a fitted node predictor expects of a graph, and the errors for a graph that differs."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count, format_list
from lacunet.core.graph import Graph
from lacunet.core.schema import Schema
from lacunet.io.graph.sides import DEFAULT_SIDES
from lacunet.io.tabular.schema import apply_schema
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.column_encoders import to_float_array

_MIN_PARSED_FRACTION = 0.5


class InputSchema(NamedTuple):
    """The inputs of a fitted model.

    Attributes:
        columns: The type of each node column that the model reads, by name.
        feature_count: The number of columns of the feature matrix; 0 if the model reads none.
        predicted_types: The node types that have labels.
    """

    columns: dict[str, str]
    feature_count: int
    directed: bool
    weighted: bool
    uncertain: bool
    node_types: tuple[str, ...]
    edge_types: tuple[str, ...]
    predicted_types: tuple[str, ...]

    @classmethod
    def from_graph(cls, graph: Graph, encoder: AttributeEncoder, labeled_rows: np.ndarray) -> Self:
        """Describe the graph that `encoder` was fitted on."""
        return cls(
            columns={name: graph.column_types[name].value for name in encoder.columns},
            feature_count=encoder.feature_encoder.n_features_in if encoder.feature_encoder else 0,
            directed=graph.directed,
            weighted=graph.weighted,
            uncertain=graph.probabilities is not None,
            node_types=graph.node_type_names,
            edge_types=graph.edge_type_names,
            predicted_types=()
            if graph.node_types is None
            else tuple(sorted(set(graph.node_types[labeled_rows].tolist()))),
        )

    def find_candidates(self, graph: Graph) -> np.ndarray:
        """Return the rows of the nodes that get a prediction."""
        if not self.predicted_types:
            return np.arange(len(graph))
        return np.flatnonzero(
            np.isin(graph.node_type_codes, [self.node_types.index(name) for name in self.predicted_types])
        )

    def conform(self, graph: Graph, parse_rules: Schema, target_name: str, diagnostics: list[str]) -> Graph:
        """Return `graph` with its columns parsed as the model's were, or raise `InputError` if it does not fit."""
        if not self.node_types and graph.node_type_names == DEFAULT_SIDES:  # detected only once the graph had grown
            graph = replace(graph, node_types=None, endpoint_types=None, column_scopes={})
        self._check_edges(graph)
        self._check_inputs_present(graph)
        parsed, parse_diagnostics = apply_schema(graph, parse_rules)
        diagnostics += parse_diagnostics
        for name, column_type in self.columns.items():
            if (
                graph.attributes is None
                or parsed.attributes is None
                or column_type not in ("number", "integer", "date")
            ):
                continue
            given = graph.attributes[name]
            is_invalid = np.isnan(to_float_array(parsed.attributes[name])) & given.is_not_null().to_numpy()
            if not given.dtype.is_float() and is_invalid.sum() > _MIN_PARSED_FRACTION * given.count():
                raise InputError(
                    f"The column {name!r} has the type {column_type} in the model, but values such as "
                    f"{given[int(is_invalid.argmax())]!r} here. Correct the column, or fit a new model."
                )
        unused = [name for name in graph.column_types if name not in {*self.columns, *parse_rules, target_name}]
        if graph.features is not None and not self.feature_count:
            unused.append("the feature matrix")
        if unused:
            diagnostics.append(
                Diagnostic("unused_columns", "The model does not use {names}.", names=format_list(unused))
            )
        return parsed

    def _check_edges(self, graph: Graph) -> None:
        if graph.directed != self.directed:
            raise _build_error(
                "a directed graph" if self.directed else "an undirected graph",
                "is undirected" if self.directed else "is directed",
                Option("directed", self.directed, None if self.directed else "--undirected"),
            )
        for noun, keyword, expected, actual in (
            ("weights", "weight", self.weighted, graph.weighted),
            ("probabilities", "probability", self.uncertain, graph.probabilities is not None),
        ):
            if expected and not actual:
                raise _build_error(f"edges with {noun}", "has none", Option(keyword))
            if actual and not expected:
                raise _build_error(f"edges without {noun}", "has them", Option(keyword, "none"))
        if self.node_types == DEFAULT_SIDES and not graph.node_type_names:
            raise _build_error("a two-sided graph", "was read as one id space", Option("bipartite", True))
        for element, expected_types, actual_types in (
            ("node", self.node_types, graph.node_type_names),
            ("edge", self.edge_types, graph.edge_type_names),
        ):
            if expected_types != actual_types:
                raise InputError(
                    f"The model was fitted on {_format_types(element, expected_types)}, but this graph has "
                    f"{_format_types(element, actual_types)}. Give the same types, or fit a new model."
                )

    def _check_inputs_present(self, graph: Graph) -> None:
        if missing := [repr(name) for name in self.columns if name not in graph.column_types]:
            raise _build_error(
                f"the node {'column' if len(missing) == 1 else 'columns'} {format_list(missing)}",
                "lacks that input",
                Option("nodes"),
            )
        feature_count = 0 if graph.features is None else graph.features.shape[1]
        if self.feature_count not in (0, feature_count):
            expected = f"a feature matrix of {format_count(self.feature_count, 'column')}"
            raise _build_error(expected, f"has {format_count(feature_count, 'feature column')}", Option("features"))


def _build_error(expected: str, actual: str, option: Option) -> InputError:
    template = (
        "The model was fitted on {expected}, but this graph {actual}. Correct that with {option}, or fit a new model."
    )
    return InputError(Diagnostic("schema_mismatch", template, expected=expected, actual=actual, option=option))


def _format_types(element: str, names: tuple[str, ...]) -> str:
    return f"the {element} types {format_list(names, 20)}" if names else f"no {element} types"

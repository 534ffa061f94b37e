"""Encoding of a graph's node table and feature matrix as one sparse matrix. A fitted encoder also encodes new nodes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack, vstack

from lacunet.core.columns import ColumnType
from lacunet.core.exceptions import InputError
from lacunet.core.graph import Graph
from lacunet.core.parallel import map_ordered, run_chunks
from lacunet.core.rows import expand_row_indices, replace_data
from lacunet.preprocessing.column_encoders import (
    CategoryEncoder,
    ColumnEncoder,
    QuantileEncoder,
    TfidfEncoder,
    to_float_array,
    to_text,
)
from lacunet.preprocessing.integer_columns import estimate_numeric_weight
from lacunet.preprocessing.matrix_encoder import MatrixEncoder
from lacunet.preprocessing.serialization import (
    JsonObject,
    deserialize_column_encoder,
    deserialize_matrix_encoder,
    serialize_column_encoder,
    serialize_matrix_encoder,
)

MAX_SAMPLED_EDGES = 100_000
_MAX_SEPARATE_NUMERIC_COLUMNS = 48  # more are encoded as one matrix: word counts, expression levels
_NUMERIC_TYPES = (ColumnType.NUMBER, ColumnType.INTEGER, ColumnType.BOOLEAN)
_VALUES_PER_CHUNK = 1_000_000


@dataclass(frozen=True)
class EncodedAttributes:
    """Node attributes as a sparse feature matrix.

    Attributes:
        matrix: Float32, one row per node. A missing value has no stored entry, so a node without attributes has an
            empty row.
        has_attributes: Whether each node has an observed value.
        missing_mask: One column per input column, true where a node that has attributes lacks that value. If some
            columns apply to only some node types, it is int8, and −1 where the node's type does not have the column.
    """

    matrix: csr_array
    has_attributes: np.ndarray
    missing_mask: csr_array


@dataclass(frozen=True)
class AttributeEncoder:
    """The fitted encoders of a graph's attributes. `AttributeEncoder()` encodes every graph to zero features.

    Attributes:
        column_encoders: One or two encoders for each separately encoded column of the node table.
        wide_table_encoder: The encoder of the table's numeric columns, if there are too many to encode separately.
        feature_encoder: The encoder of `Graph.features`.
        column_scopes: The node types that have a column, for the columns that not every type has.
    """

    column_encoders: list[ColumnEncoder] = field(default_factory=list)
    wide_table_encoder: MatrixEncoder | None = None
    feature_encoder: MatrixEncoder | None = None
    column_scopes: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def fit(cls, graph: Graph) -> Self:
        """Fit an encoder to each column. Constant columns are dropped."""
        feature_encoder = None if graph.features is None else MatrixEncoder.fit(graph.features, [])
        if graph.attributes is None:
            return cls(feature_encoder=feature_encoder)
        column_types = {
            name: column_type
            for name, column_type in graph.column_types.items()
            if not _is_constant(graph.attributes[name])
        }
        table = graph.attributes[:, list(column_types)]
        numeric_names = [name for name, column_type in column_types.items() if column_type in _NUMERIC_TYPES]
        wide_table_encoder = None
        if len(numeric_names) > _MAX_SEPARATE_NUMERIC_COLUMNS:
            wide_table_encoder = MatrixEncoder.fit(_to_numeric_matrix(table, numeric_names), numeric_names)
        if wide_table_encoder:
            table = table.drop(numeric_names)
        edges = _sample_edges(graph) if ColumnType.INTEGER in column_types.values() else np.empty((0, 2), int)
        encoders_by_column = map_ordered(lambda column: _fit_column(column, column_types[column.name], edges), table)
        column_encoders = [encoder for encoders in encoders_by_column for encoder in encoders]
        scopes = {name: sorted(types) for name, types in graph.column_scopes.items() if name in column_types}
        return cls(column_encoders, wide_table_encoder, feature_encoder, scopes)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the node table's encoded columns."""
        wide_columns = self.wide_table_encoder.columns if self.wide_table_encoder else []
        return (*self._separate_columns, *wide_columns)

    @property
    def n_input_columns(self) -> int:
        """The number of columns of `EncodedAttributes.missing_mask`."""
        return len(self.columns) + (self.feature_encoder.n_features_out if self.feature_encoder else 0)

    @property
    def source_names(self) -> list[str]:
        """The name of each source of features: a separately encoded column, or an entire matrix."""
        names = self._separate_columns
        if self.wide_table_encoder:
            names.append("the table's numeric columns")
        if self.feature_encoder:
            names.append("the feature matrix")
        return names

    @property
    def feature_to_column(self) -> np.ndarray:
        """For each column of `EncodedAttributes.matrix`, the index of its input column in `missing_mask`."""
        separate_columns = self._separate_columns
        separate_indices = np.repeat(
            [separate_columns.index(encoder.column) for encoder in self.column_encoders],
            [encoder.n_features_out for encoder in self.column_encoders],
        )
        matrix_indices = len(separate_columns) + np.arange(sum(self._matrix_feature_counts))
        return np.concatenate([separate_indices, matrix_indices]).astype(np.int32)

    @property
    def feature_to_source(self) -> np.ndarray:
        """For each column of `EncodedAttributes.matrix`, its index in `source_names`."""
        column_counts = [1] * len(self._separate_columns) + self._matrix_feature_counts
        return np.repeat(np.arange(len(column_counts)), column_counts)[self.feature_to_column]

    def transform(self, graph: Graph) -> EncodedAttributes:
        """Encode a graph's nodes. A column that `graph` lacks is treated as missing for every node."""
        self._check_feature_count(graph)
        if not (self.columns or self.feature_encoder) or not len(graph):
            empty = csr_array((len(graph), len(self.feature_to_column)), dtype=np.float32)
            return EncodedAttributes(empty, np.zeros(len(graph), bool), empty.astype(bool))
        dense_feature_count = 1
        if self.feature_encoder and self.feature_encoder.means:
            dense_feature_count = self.feature_encoder.n_features_out
        chunk_size = max(64, _VALUES_PER_CHUNK // (len(self.columns) + dense_feature_count))
        chunks = run_chunks(
            lambda start, stop: self._transform_chunk(graph, start, stop), len(graph), chunk_size, "Encoding attributes"
        )
        return EncodedAttributes(
            vstack([chunk.matrix for chunk in chunks], format="csr"),
            np.concatenate([chunk.has_attributes for chunk in chunks]),
            self._mark_inapplicable_values(graph, vstack([chunk.missing_mask for chunk in chunks], format="csr")),
        )

    def to_json(self) -> JsonObject:
        """Return the encoder as a model file stores it."""
        return {
            "coders": [serialize_column_encoder(encoder) for encoder in self.column_encoders],
            "wide_table": serialize_matrix_encoder(self.wide_table_encoder),
            "features": serialize_matrix_encoder(self.feature_encoder),
            "column_scopes": self.column_scopes,
        }

    @classmethod
    def from_json(cls, state: JsonObject) -> Self:
        """Rebuild an encoder from the result of `to_json`."""
        return cls(
            [deserialize_column_encoder(encoder_state) for encoder_state in state["coders"]],
            deserialize_matrix_encoder(state["wide_table"]),
            deserialize_matrix_encoder(state["features"]),
            dict(state.get("column_scopes", {})),  # absent from version 1
        )

    @property
    def _separate_columns(self) -> list[str]:
        return list(dict.fromkeys(encoder.column for encoder in self.column_encoders))

    @property
    def _matrix_feature_counts(self) -> list[int]:
        return [encoder.n_features_out for encoder in (self.wide_table_encoder, self.feature_encoder) if encoder]

    def _check_feature_count(self, graph: Graph) -> None:
        if self.feature_encoder is None or graph.features is None:
            return
        if graph.features.shape[1] != self.feature_encoder.n_features_in:
            raise InputError(
                f"The feature matrix has {graph.features.shape[1]:,} columns, but the model was fitted on "
                f"{self.feature_encoder.n_features_in:,}. Give the same columns in the same order."
            )

    def _mark_inapplicable_values(self, graph: Graph, missing_mask: csr_array) -> csr_array:
        if not self.column_scopes or graph.node_types is None:
            return missing_mask
        type_names = graph.node_type_names
        signs = np.ones((missing_mask.shape[1], len(type_names)), np.int8)
        for index, name in enumerate(self.columns):
            signs[index, ~np.isin(type_names, self.column_scopes.get(name, type_names))] = -1
        entry_types = graph.node_type_codes[expand_row_indices(missing_mask)]
        return replace_data(missing_mask, signs[missing_mask.indices, entry_types])

    def _transform_chunk(self, graph: Graph, start: int, stop: int) -> EncodedAttributes:
        row_count = stop - start
        table = _slice_columns(graph.attributes, self.columns, start, row_count)
        feature_blocks = []
        observed_by_column = {name: np.zeros(row_count, bool) for name in self._separate_columns}
        for encoder in self.column_encoders:
            block = encoder.transform(table[encoder.column]) * np.float32(encoder.weight)
            feature_blocks.append(block)
            observed_by_column[encoder.column] |= np.diff(block.indptr) > 0
        is_observed = np.array(list(observed_by_column.values()), bool).reshape(-1, row_count).T
        has_attributes = is_observed.any(axis=1)
        missing_blocks = [csr_array(~is_observed)]

        # A matrix has the same squared norm as all separate columns together.
        matrix_weight = np.float32(np.sqrt(max(1, len(observed_by_column))))
        for matrix_encoder, raw_values in self._select_matrix_inputs(graph, table, start, stop):
            values = matrix_encoder.clean_input(raw_values)
            is_missing = replace_data(values, np.isnan(values.data))
            feature_blocks.append(matrix_encoder.transform(values) * matrix_weight)
            missing_blocks.append(is_missing)
            has_attributes |= is_missing.sum(axis=1) < np.diff(values.indptr)

        missing_mask = csr_array(hstack(missing_blocks, format="csr").multiply(has_attributes[:, None]))
        missing_mask.eliminate_zeros()
        return EncodedAttributes(hstack(feature_blocks, format="csr", dtype=np.float32), has_attributes, missing_mask)

    def _select_matrix_inputs(
        self, graph: Graph, table: pl.DataFrame, start: int, stop: int
    ) -> list[tuple[MatrixEncoder, csr_array]]:
        """Return each matrix encoder with its input for one chunk of rows, of which `table` is the node table."""
        inputs = []
        if self.wide_table_encoder:
            inputs.append((self.wide_table_encoder, _to_numeric_matrix(table, self.wide_table_encoder.columns)))
        if self.feature_encoder:
            if graph.features is None:
                features = csr_array((stop - start, self.feature_encoder.n_features_in), dtype=np.float32)
            else:
                features = graph.features[start:stop]
            inputs.append((self.feature_encoder, features))
        return inputs


def _is_constant(column: pl.Series) -> bool:
    if column.dtype.is_float():
        column = column.filter(column.is_finite())
    elif not (column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean):
        column = to_text(column).replace("", None)
    return column.min() == column.max()


def _fit_column(column: pl.Series, column_type: ColumnType, edges: np.ndarray) -> list[ColumnEncoder]:
    match column_type:
        case ColumnType.CATEGORY | ColumnType.BOOLEAN:
            return [CategoryEncoder.fit(column)]
        case ColumnType.NUMBER | ColumnType.DATE:
            return [QuantileEncoder.fit(column)]
        case ColumnType.TAGS | ColumnType.TEXT:
            return [TfidfEncoder.fit(column, is_text=column_type is ColumnType.TEXT)]
        case ColumnType.INTEGER:
            numeric_weight = estimate_numeric_weight(to_float_array(column), edges)
            encoders: list[ColumnEncoder] = []
            if numeric_weight < 1:
                encoders.append(CategoryEncoder.fit(column, (1 - numeric_weight) ** 0.5))
            if numeric_weight > 0:
                encoders.append(QuantileEncoder.fit(column, numeric_weight**0.5))
            return encoders
    return []


def _sample_edges(graph: Graph) -> np.ndarray:
    """Return the endpoints of evenly spaced entries of the adjacency."""
    adjacency = graph.adjacency
    entries = np.arange(0, adjacency.nnz, max(1, adjacency.nnz // MAX_SAMPLED_EDGES))
    edges = np.column_stack([np.searchsorted(adjacency.indptr, entries, "right") - 1, adjacency.indices[entries]])
    return edges if graph.directed else edges[edges[:, 0] < edges[:, 1]]


def _slice_columns(table: pl.DataFrame | None, names: tuple[str, ...], start: int, row_count: int) -> pl.DataFrame:
    """Return `row_count` rows of the named columns. A column that `table` lacks is all null."""
    columns = {} if table is None else table.slice(start, row_count).to_dict()
    null_column = pl.repeat(None, row_count, dtype=pl.String, eager=True)
    return pl.DataFrame({name: columns.get(name, null_column) for name in names})


def _to_numeric_matrix(table: pl.DataFrame, names: list[str]) -> csr_array:
    return csr_array(table.select(pl.col(names).cast(pl.Float32, strict=False)).to_numpy())

"""A graph's attributes in the three forms that the base models read: dense, sparse, and raw for trees."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows, replace_data
from lacunet.linalg.projection import MaskedProjection
from lacunet.linalg.svd import compute_randomized_svd
from lacunet.preprocessing.attribute_encoder import AttributeEncoder, EncodedAttributes
from lacunet.preprocessing.column_encoders import CategoryEncoder, QuantileEncoder, to_float_array
from lacunet.preprocessing.matrix_encoder import estimate_moments
from lacunet.tasks.node_prediction.design import Design, concatenate_designs

_MAX_NUMERIC_FEATURE_COUNT = 64  # a wider feature matrix is projected
_MAX_UNPROJECTED_COUNT = 32
_COMPONENT_COUNT = 128
_AGGREGATED_COMPONENT_COUNT = 16
_MAX_SAMPLE_COUNT = 100_000
_MAX_STANDARD_SCORE = 5


class TableFeatures(NamedTuple):
    """The attributes of every node.

    Attributes:
        dense: Centered rows of about unit norm, with 0 for a missing value.
        aggregated: The leading columns of `dense` with NaN for a missing value, for neighborhood statistics.
        sparse: Unit rows of one-hot, spline and TF-IDF features.
        raw: The unscaled values and category codes, with NaN for a missing value.
        is_observed: Whether each node has any value.
    """

    dense: Design
    aggregated: Design
    sparse: Design
    raw: Design
    is_observed: np.ndarray

    @property
    def is_narrow(self) -> bool:
        """Whether `aggregated` has every column of `dense`."""
        return len(self.aggregated.names) == len(self.dense.names)


@dataclass(frozen=True)
class TableEncoder:
    """Standardizes numeric columns, and projects categories, text and wide matrices by a truncated SVD.

    Attributes:
        attribute_encoder: The fitted encoders of the columns.
        moments: The mean and the standard deviation of each numeric column, as two rows.
        feature_weights: The weight of each encoded feature: its inverse document frequency in a sparse matrix.
        projection: The map from the weighted features that are not numeric columns to their components.
    """

    attribute_encoder: AttributeEncoder
    moments: np.ndarray
    feature_weights: np.ndarray
    projection: MaskedProjection

    @classmethod
    def fit(cls, encoder: AttributeEncoder, graph: Graph, attributes: EncodedAttributes, seed: int) -> Self:
        """Fit on a sample of the nodes that have attributes. `attributes` is `encoder.transform(graph)`."""
        rows = np.sort(
            create_rng(seed, "table").permutation(np.flatnonzero(attributes.has_attributes))[:_MAX_SAMPLE_COUNT]
        )
        sample = attributes.matrix[rows]
        moments = np.array(estimate_moments(_extract_numeric_columns(encoder, graph).matrix[rows]))
        feature_weights = np.ones(sample.shape[1], np.float32)
        if encoder.feature_encoder and encoder.feature_encoder.means is None and not _has_numeric_features(encoder):
            start = sample.shape[1] - encoder.feature_encoder.n_features_out
            frequencies = np.bincount(sample.indices, minlength=sample.shape[1])[start:]
            feature_weights[start:] = np.log((2 + len(rows)) / (1 + frequencies))
        indices = _find_projected_features(encoder)
        sample = _weigh_features(sample, feature_weights)[:, indices]
        if len(indices) <= _MAX_UNPROJECTED_COUNT:
            basis = np.eye(len(indices), dtype=np.float32)
        else:
            basis = compute_randomized_svd(sample, _COMPONENT_COUNT, seed).right
        # A missing value contributes its column's mean, so that it is zero after centering.
        columns = encoder.feature_to_column[indices]
        observed_counts = len(rows) - abs(attributes.missing_mask[rows]).sum(axis=0)
        mean_images = (sample.sum(axis=0) / observed_counts[columns].clip(1))[:, None] * basis
        mask_components = np.zeros((encoder.n_input_columns, basis.shape[1]))
        np.add.at(mask_components, columns, mean_images)
        components = np.vstack([basis, mask_components], dtype=np.float32)
        return cls(
            encoder, moments, feature_weights, MaskedProjection(components, mean_images.sum(axis=0, dtype=np.float32))
        )

    def transform(self, graph: Graph, attributes: EncodedAttributes) -> TableFeatures:
        """Return the features of `graph`. `attributes` is `attribute_encoder.transform(graph)`."""
        encoder = self.attribute_encoder
        source_names = np.array(encoder.source_names, object)[encoder.feature_to_source]
        sparse = Design(_weigh_features(attributes.matrix, self.feature_weights), source_names.tolist())
        numeric = _extract_numeric_columns(encoder, graph)
        standardized = (numeric.matrix - self.moments[0]) / self.moments[1]
        standardized = standardized.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE).astype(np.float32)
        standardized /= max(1, len(numeric.names)) ** 0.5
        names = numeric.names
        aggregated_count = len(names)
        if len(indices := _find_projected_features(encoder)):
            projected = self.projection.transform(sparse.matrix[:, indices], abs(attributes.missing_mask))
            projected[~projected.any(axis=1)] = np.nan
            standardized = np.hstack([standardized, projected])
            # A component is attributed to the source of its largest loading.
            names = (
                names
                + source_names[indices][np.abs(self.projection.components[: len(indices)]).argmax(axis=0)].tolist()
            )
            aggregated_count += len(indices) if len(indices) <= _MAX_UNPROJECTED_COUNT else _AGGREGATED_COMPONENT_COUNT
        return TableFeatures(
            dense=Design(np.nan_to_num(standardized), names),
            aggregated=Design(standardized[:, :aggregated_count].copy(), names[:aggregated_count]),
            sparse=sparse,
            raw=concatenate_designs(
                [numeric._replace(matrix=numeric.matrix.astype(np.float32)), *_extract_other_columns(encoder, graph)]
            ),
            is_observed=attributes.has_attributes,
        )


def _weigh_features(matrix: csr_array, weights: np.ndarray) -> csr_array:
    return normalize_rows(replace_data(matrix, matrix.data * weights[matrix.indices]))


def _has_numeric_features(encoder: AttributeEncoder) -> bool:
    return encoder.feature_encoder is not None and encoder.feature_encoder.n_features_out <= _MAX_NUMERIC_FEATURE_COUNT


def _find_projected_features(encoder: AttributeEncoder) -> np.ndarray:
    """Return the indices of the encoded features that `_extract_numeric_columns` does not cover."""
    blocks = [
        np.full(column.n_features_out, not isinstance(column, QuantileEncoder)) for column in encoder.column_encoders
    ]
    if encoder.wide_table_encoder:
        blocks.append(np.full(encoder.wide_table_encoder.n_features_out, True))
    if encoder.feature_encoder:
        blocks.append(np.full(encoder.feature_encoder.n_features_out, not _has_numeric_features(encoder)))
    return np.flatnonzero(np.concatenate(blocks))


def _extract_numeric_columns(encoder: AttributeEncoder, graph: Graph) -> Design:
    """Return the table's numbers and dates, and the columns of a narrow feature matrix."""
    names = [column.column for column in encoder.column_encoders if isinstance(column, QuantileEncoder)]
    blocks = [_extract_floats(graph, names)]
    if encoder.feature_encoder and graph.features is not None and _has_numeric_features(encoder):
        values = encoder.feature_encoder.clean_input(graph.features)
        blocks.append(np.where(np.diff(values.indptr)[:, None] > 0, values.toarray(), np.nan))
        numbers = np.delete(np.arange(graph.features.shape[1]), encoder.feature_encoder.constant_indices) + 1
        names += [f"feature {number}" for number in numbers]
    return Design(np.hstack(blocks), names)


def _extract_floats(graph: Graph, names: list[str]) -> np.ndarray:
    if graph.attributes is None or not names:
        return np.empty((len(graph), 0), np.float32)
    return np.column_stack([to_float_array(graph.attributes[name]) for name in names])


def _extract_other_columns(encoder: AttributeEncoder, graph: Graph) -> list[Design]:
    """Return category codes, TF-IDF features and wide matrices."""
    designs = []
    for column in encoder.column_encoders:
        if graph.attributes is None or isinstance(column, QuantileEncoder):
            continue
        encoded = column.transform(graph.attributes[column.column])
        if isinstance(column, CategoryEncoder):
            codes = np.full((len(graph), 1), np.nan, np.float32)
            codes[np.diff(encoded.indptr) > 0, 0] = encoded.indices
            designs.append(Design(codes, [column.column], (0,)))
        else:
            designs.append(Design(encoded, [column.column] * column.n_features_out))
    if encoder.wide_table_encoder:
        names = encoder.wide_table_encoder.columns
        designs.append(Design(_extract_floats(graph, names).astype(np.float32), names))
    if encoder.feature_encoder and graph.features is not None and not _has_numeric_features(encoder):
        values = encoder.feature_encoder.clean_input(graph.features)
        designs.append(Design(values, [encoder.source_names[-1]] * values.shape[1]))
    return designs

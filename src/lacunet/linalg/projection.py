"""A linear projection of sparse attribute rows with missing values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from lacunet.core.rows import compute_reciprocal, compute_row_norms, normalize_rows, replace_data, scale_rows
from lacunet.linalg.products import multiply_matrices


@dataclass(frozen=True)
class MaskedProjection:
    """The affine map x ↦ [x, m] @ components − mean, where m marks the columns without a value in the row x.

    Attributes:
        components: One row for each attribute column, then one for each column of the missing mask.
        mean: The image of the mean row.
    """

    components: np.ndarray
    mean: np.ndarray

    def transform(self, attributes: csr_array, missing_mask: csr_array) -> np.ndarray:
        """Project each row, and scale it so that its squared norm is its fraction of observed values."""
        inputs = attributes
        if missing_mask.nnz:
            inputs = hstack([attributes, abs(missing_mask)], format="csr", dtype=np.float32)
        projected = multiply_matrices(inputs, self.components) - self.mean
        norms = np.sqrt(compute_observed_fraction(attributes, missing_mask))
        return scale_rows(projected, norms * compute_reciprocal(compute_row_norms(projected)))

    def truncate(self, n_components: int) -> MaskedProjection:
        """Return the projection onto the first `n_components` components."""
        return MaskedProjection(self.components[:, :n_components].copy(), self.mean[:n_components])


def compute_observed_fraction(attributes: csr_array, missing_mask: csr_array) -> np.ndarray:
    """Return the fraction of each row's applicable values that are observed; 0 for an empty row."""
    missing_counts = np.diff(missing_mask.indptr)
    inapplicable_counts = np.zeros(len(missing_counts), np.int64)
    if missing_mask.dtype != bool:
        inapplicable_counts = replace_data(missing_mask, missing_mask.data < 0).sum(axis=1)
    missing_fraction = (missing_counts - inapplicable_counts) / (missing_mask.shape[1] - inapplicable_counts).clip(1)
    return np.where(np.diff(attributes.indptr) > 0, 1 - missing_fraction, 0.0)


def concatenate_channels(
    channels: Sequence[np.ndarray],
    projection: MaskedProjection | None,
    attributes: csr_array,
    missing_mask: csr_array,
    attribute_scale: float,
) -> np.ndarray:
    """Concatenate the columns of `channels`, normalize the rows, and append the scaled projection of `attributes`."""
    normalized = normalize_rows(np.hstack(channels) if len(channels) > 1 else channels[0])
    if projection is None:
        return normalized
    return np.hstack([normalized, projection.transform(attributes, missing_mask) * np.float32(attribute_scale)])

"""A binary classifier: an ensemble of small multilayer perceptrons (MLPs) whose logits are averaged."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from lacunet.core.jit import kernel
from lacunet.core.parallel import map_ordered, run_chunks
from lacunet.core.random import create_rng
from lacunet.linalg.intrinsics import TILE_COLUMNS, TILE_ROWS, TILE_WIDTH, combine_tile, compute_dot_tile, prefetch_row
from lacunet.linalg.products import allocate_aligned

_ENSEMBLE_SIZE = 4
_UNIT_COUNT = 48  # a multiple of the tile sizes; unit 0 is linear, and is the skip connection
_BATCH_SIZE = 256
_EPOCH_COUNT = 12
_UPDATES_PER_TASK = 500
_LEARNING_RATE = 0.01
_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-8
_MIN_ERROR = 0.05  # rows with smaller errors are subsampled in the backward pass
_MIN_GRADIENT = 1e-12  # keeps the weights and moments of dead units from becoming subnormal, which is slow
_CALIBRATION_ITERATIONS = 8
_ROWS_PER_CHUNK = 2048


class MLP(NamedTuple):
    """logit = relu(x `hidden_weights`) `output_weights` + x `skip_weights` + `intercept`.

    x is a row of features, clipped to the training range and standardized, with a constant 1 appended.
    """

    feature_minima: np.ndarray
    feature_maxima: np.ndarray
    feature_means: np.ndarray
    feature_scales: np.ndarray
    hidden_weights: np.ndarray
    output_weights: np.ndarray
    skip_weights: np.ndarray
    intercept: float = 0.0

    def predict_logits(self, features: np.ndarray) -> np.ndarray:
        """Return each row's log odds."""
        features = np.ascontiguousarray(features, np.float32)
        logits = np.empty(len(features))
        weights = _pad_columns(np.column_stack([self.hidden_weights, self.skip_weights]))
        scaling = np.array([self.feature_minima, self.feature_maxima, self.feature_means, self.feature_scales], "f4")
        output_weights = self.output_weights.astype(np.float32)

        def predict_chunk(start: int, stop: int) -> None:
            _compute_logits(features[start:stop], scaling, weights, output_weights, logits[start:stop])

        run_chunks(predict_chunk, len(features), _ROWS_PER_CHUNK)
        return logits + self.intercept

    def calibrate(self, features: np.ndarray, y_true: np.ndarray) -> Self:
        """Return a copy whose intercept makes the probabilities of these held-out rows sum to that of `y_true`."""
        logits = self.predict_logits(features)
        offset = 0.0
        for _ in range(_CALIBRATION_ITERATIONS):  # Newton's method, with an L2 penalty that matters for few rows
            probabilities = expit(logits + offset)
            gradient = y_true.sum() - probabilities.sum() - offset
            offset += np.clip(gradient / (probabilities @ (1 - probabilities) + 1), -1, 1)
        return self._replace(intercept=self.intercept + float(offset))


def fit_mlp(features: np.ndarray, y_true: np.ndarray, seed: int, l2_penalty: float = 3.0) -> MLP:
    """Minimize the L2-regularized log loss with Adam. `y_true` holds one boolean per row."""
    minima = features.min(axis=0)
    maxima = features.max(axis=0)
    means = features.mean(axis=0, dtype=np.float64).astype(np.float32)
    centered = features - means
    deviations = np.sqrt(np.einsum("ij,ij->j", centered, centered, dtype=np.float64) / len(features))
    # The range term bounds the scale of a feature that is nearly constant.
    scales = (1 / (deviations + 0.05 * (maxima - minima) + 1e-3)).astype(np.float32)
    input_count = len(means) + 1
    inputs = _pad_columns(centered, input_count)
    del centered
    inputs[:, : len(means)] *= scales
    inputs[:, len(means)] = 1
    targets = y_true.astype(np.float32)
    members = [
        _EnsembleMember(inputs, input_count, targets, l2_penalty, create_rng(seed, "network", i))
        for i in range(_ENSEMBLE_SIZE)
    ]

    update_count = max(_UPDATES_PER_TASK, _EPOCH_COUNT * len(inputs) // _BATCH_SIZE)
    schedule = _LEARNING_RATE * (1 - np.arange(update_count) / update_count)
    for learning_rates in np.array_split(schedule, update_count // _UPDATES_PER_TASK):
        list(map_ordered(partial(_EnsembleMember.train_batches, learning_rates=learning_rates), members))

    # The members' hidden layers, concatenated, are one MLP that computes their mean logit.
    layers = [member.parameters[0, :-1, :input_count] for member in members]
    return MLP(
        minima,
        maxima,
        means,
        scales,
        np.hstack([layer[1:].T for layer in layers]),
        np.hstack([member.parameters[0, -1, 1:_UNIT_COUNT] for member in members]) / _ENSEMBLE_SIZE,
        np.mean([layer[0] for layer in layers], axis=0),
    )


class _EnsembleMember:
    """The training state of one MLP. The columns of `inputs` from `input_count` on are zero padding.

    Attributes:
        parameters: The weights, and Adam's two moments of them. Each has a row of input weights per unit, and a last
            row of output weights.
    """

    def __init__(
        self, inputs: np.ndarray, input_count: int, targets: np.ndarray, l2_penalty: float, rng: np.random.Generator
    ) -> None:
        self._inputs = inputs
        self._targets = targets
        self._penalty = np.float32(l2_penalty / len(inputs))
        self._rng = rng
        self._update_count = 0
        self.parameters = np.zeros((3, _UNIT_COUNT + 1, max(inputs.shape[1], _UNIT_COUNT)), np.float32)
        weights = self.parameters[0]
        weights[1:-1, :input_count] = rng.normal(0, input_count**-0.5, (_UNIT_COUNT - 1, input_count))
        weights[-1, 1:_UNIT_COUNT] = rng.normal(0, 0.1, _UNIT_COUNT - 1)

    def train_batches(self, learning_rates: np.ndarray) -> None:
        """Train on one random minibatch per learning rate."""
        batches = self._rng.integers(len(self._inputs), size=(len(learning_rates), _BATCH_SIZE), dtype=np.int32)
        updates = self._update_count + 1 + np.arange(len(batches))
        step_sizes = (learning_rates * np.sqrt(1 - _BETA2**updates) / (1 - _BETA1**updates)).astype(np.float32)
        _train_batches(self._inputs, self._targets, batches, step_sizes, self._penalty, self.parameters)
        self._update_count += len(batches)


def _pad_columns(matrix: np.ndarray, min_column_count: int = 0) -> np.ndarray:
    """Return a float32 copy, with zero columns up to a multiple of `TILE_WIDTH`."""
    column_count = max(matrix.shape[1], min_column_count)
    padded = allocate_aligned((len(matrix), -(-column_count // TILE_WIDTH) * TILE_WIDTH), np.float32)
    padded[:, : matrix.shape[1]] = matrix
    return padded


@kernel
def _train_batches(
    inputs: np.ndarray,
    targets: np.ndarray,
    batches: np.ndarray,
    step_sizes: np.ndarray,
    penalty: np.float32,
    parameters: np.ndarray,
) -> None:
    """Run one Adam update per batch. The loop is compiled, since NumPy would hold the GIL for most of an update."""
    weights = parameters[0]
    output_weights = weights[-1]
    gradients = np.zeros_like(weights)
    units = np.arange(_UNIT_COUNT, dtype=np.int32)
    activations = np.empty((_BATCH_SIZE, _UNIT_COUNT), np.float32)
    deltas = np.empty((_BATCH_SIZE, _UNIT_COUNT), np.float32)
    selected_rows = np.empty(_BATCH_SIZE, np.int32)
    zero = np.float32(0)
    skipped_error = 0.0
    for update in range(len(batches)):
        rows = batches[update]
        for i in range(0, _BATCH_SIZE, TILE_ROWS):
            for k in range(i + TILE_ROWS, min(i + 2 * TILE_ROWS, _BATCH_SIZE)):
                prefetch_row(inputs, rows[k])
            for j in range(0, _UNIT_COUNT, TILE_COLUMNS):
                compute_dot_tile(activations, i, j, inputs, rows, weights, units)

        gradients[-1] = 0
        count = 0
        for i in range(_BATCH_SIZE):
            logit = activations[i, 0]
            activations[i, 0] = 0
            for j in range(_UNIT_COUNT):
                logit += max(activations[i, j], zero) * output_weights[j]
            error = 1 / (1 + np.exp(-logit)) - targets[rows[i]]
            if abs(error) < _MIN_ERROR:  # systematic sampling in proportion to the error keeps the gradient unbiased
                skipped_error += abs(error)
                if skipped_error < _MIN_ERROR:
                    continue
                skipped_error -= _MIN_ERROR
                error = np.copysign(_MIN_ERROR, error)
            delta = np.float32(error / _BATCH_SIZE)
            for j in range(_UNIT_COUNT):
                gradients[_UNIT_COUNT, j] += delta * max(activations[i, j], zero)
                deltas[count, j] = delta * output_weights[j] * np.float32(activations[i, j] > 0)  # branchless
            deltas[count, 0] = delta
            selected_rows[count] = rows[i]
            count += 1
        for j in range(0, _UNIT_COUNT, TILE_ROWS):
            combine_tile(gradients, 0, deltas[:count].T, j, inputs, selected_rows)
        _apply_gradients(parameters.reshape(3, -1), gradients.ravel(), penalty, step_sizes[update])


@kernel
def _apply_gradients(parameters: np.ndarray, gradients: np.ndarray, penalty: np.float32, step_size: np.float32) -> None:
    weights, first_moments, second_moments = parameters[0], parameters[1], parameters[2]
    for k in range(len(gradients)):
        gradient = gradients[k] + penalty * weights[k]
        if abs(gradient) < np.float32(_MIN_GRADIENT):
            gradient = np.float32(_MIN_GRADIENT)
        first_moments[k] += np.float32(1 - _BETA1) * (gradient - first_moments[k])
        second_moments[k] += np.float32(1 - _BETA2) * (gradient * gradient - second_moments[k])
        weights[k] -= step_size * first_moments[k] / (np.sqrt(second_moments[k]) + np.float32(_EPSILON))


@kernel
def _compute_logits(
    features: np.ndarray, scaling: np.ndarray, weights: np.ndarray, output_weights: np.ndarray, logits: np.ndarray
) -> None:
    """Run the forward pass. Unlike BLAS, it rounds a row the same at any index in the batch.

    `scaling` holds the features' minima, maxima, means and scales. `weights` has a column per hidden unit, then the
    skip weights, then padding.
    """
    inputs = np.ones((TILE_ROWS, len(weights)), np.float32)
    weight_rows = np.arange(len(weights), dtype=np.int32)
    activations = np.empty((TILE_ROWS, weights.shape[1]), np.float32)
    for start in range(0, len(features), TILE_ROWS):
        row_count = min(TILE_ROWS, len(features) - start)
        for i in range(row_count):
            row = features[start + i]
            for k in range(len(row)):
                inputs[i, k] = (min(max(row[k], scaling[0, k]), scaling[1, k]) - scaling[2, k]) * scaling[3, k]
        combine_tile(activations, 0, inputs, 0, weights, weight_rows)
        for i in range(row_count):
            logit = activations[i, len(output_weights)]
            for j in range(len(output_weights)):
                logit += max(activations[i, j], np.float32(0)) * output_weights[j]
            logits[start + i] = logit

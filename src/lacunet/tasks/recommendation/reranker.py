"""A listwise reranker: an MLP trained with the softmax cross-entropy of each user's candidates (Cao et al., 2007)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng
from lacunet.io.stored_arrays import get_finite_array
from lacunet.optim.adam import Adam
from lacunet.optim.logistic import fit_logistic
from lacunet.tasks.recommendation.candidates import (
    FEATURE_COUNT,
    LIST_SIZE,
    NONNEGATIVE_FEATURE_COUNT,
    USER_DEGREE,
    Candidates,
)

_HIDDEN_SIZES = (64, 32)
_LAYER_SHAPES = tuple(pairwise((FEATURE_COUNT, *_HIDDEN_SIZES, 1)))
_BATCH_SIZE = 32
_EPOCH_COUNT = 8
_UPDATE_COUNT_RANGE = (100, 1500)
_LEARNING_RATE = 0.004
_WEIGHT_DECAY = 0.1
_SCALING_SAMPLE_SIZE = 2000
_LOG_OFFSET = 0.03  # relative to a feature's mean
_MIN_SLOPE = 0.05  # keeps the probabilities in the order of the logits
_PADDING_LOGIT = -1e9


@dataclass(frozen=True)
class Reranker:
    """Scores candidates by an MLP of their standardized log features.

    Attributes:
        scaling: Three rows: each feature's offset inside the logarithm, then the mean and the scale of the result.
        weights: The weight matrix of each layer.
        biases: The bias of each layer.
        calibration: The coefficients of the log softmax, of log(1 + user degree) and of 1 in the log odds of a link.
    """

    scaling: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    calibration: np.ndarray

    @classmethod
    def fit(cls, candidates: Candidates, targets: np.ndarray, seed: int) -> Self:
        """Train on lists with nonnegative `targets`, of which each has a positive one. The result is not calibrated."""
        rng = create_rng(seed, "reranker")
        is_valid = candidates.items >= 0
        sample_rows = rng.permutation(len(targets))[:_SCALING_SAMPLE_SIZE]
        sample = candidates.features[sample_rows][is_valid[sample_rows]]
        offsets = _LOG_OFFSET * np.abs(sample).mean(axis=0) + 1e-9
        sample = _take_logarithms(sample, offsets)
        deviations = sample.std(axis=0, dtype=np.float64)
        # A feature that is constant in training has untrained weights, so it must stay zero on a grown graph.
        scales = np.where(deviations > 1e-3, 1 / (deviations + 1e-3), 0)
        reranker = cls(
            np.array([offsets, sample.mean(axis=0, dtype=np.float64), scales], np.float32),
            [rng.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in _LAYER_SHAPES],
            [np.zeros(shape[1], np.float32) for shape in _LAYER_SHAPES],
            np.array([1.0, 0.0, 0.0]),
        )
        inputs = reranker._standardize_features(candidates.features)
        optimizer = Adam(reranker.weights + reranker.biases, beta2=0.99)
        update_count = int(np.clip(_EPOCH_COUNT * len(targets) // _BATCH_SIZE, *_UPDATE_COUNT_RANGE))
        with track_stage("Training the reranker", update_count) as advance:
            for update in range(update_count):
                rows = rng.integers(len(targets), size=_BATCH_SIZE)
                gradients = reranker._compute_gradients(inputs[rows], is_valid[rows], targets[rows])
                learning_rate = _LEARNING_RATE * (1 - update / update_count)
                optimizer.apply_gradients(gradients, learning_rate)
                for weights in reranker.weights:
                    weights *= 1 - learning_rate * _WEIGHT_DECAY
                advance(1)
        return reranker

    def calibrate(self, inputs: np.ndarray, y_true: np.ndarray, log_odds_offset: float) -> Self:
        """Return a copy that is Platt-scaled on rows of `compute_calibration_inputs`, with an offset added."""
        model = fit_logistic(inputs, y_true[:, None], 1.0)
        slope, degree_weight = model.weights[:, 0].tolist()
        clipped_slope = max(slope, _MIN_SLOPE)
        intercept = model.intercepts[0] + (slope - clipped_slope) * inputs[:, 0].mean() + log_odds_offset
        return replace(self, calibration=np.array([clipped_slope, degree_weight, intercept], float))

    def compute_calibration_inputs(self, candidates: Candidates) -> np.ndarray:
        """Return each candidate's log softmax and log(1 + user degree), along a last axis."""
        # One product for each user, since BLAS rounds a row differently depending on its index in the batch.
        inputs = self._standardize_features(candidates.features)
        logits = np.where(candidates.items >= 0, self._compute_activations(inputs)[-1][..., 0], _PADDING_LOGIT)
        logits = logits.astype(float) - logits[:, :LIST_SIZE].max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits[:, :LIST_SIZE]).sum(axis=1, keepdims=True))
        return np.stack([logits, np.log1p(candidates.features[..., USER_DEGREE])], axis=-1)

    def predict_probabilities(self, candidates: Candidates) -> np.ndarray:
        """Return each candidate's probability of being a missing link or, for a user without links, its first."""
        log_softmax, log_degrees = np.moveaxis(self.compute_calibration_inputs(candidates), -1, 0)
        slope, degree_weight, intercept = self.calibration
        probabilities = expit(slope * log_softmax + degree_weight * log_degrees + intercept)
        return np.where(log_degrees > 0, probabilities, np.exp(np.minimum(log_softmax, 0)))

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        arrays = {f"{prefix}scaling": self.scaling, f"{prefix}calibration": self.calibration}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"{prefix}weights_{layer}": weights, f"{prefix}biases_{layer}": biases}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        """Invert `to_arrays`, or raise `ValueError` for an array of the wrong shape."""
        layers = list(enumerate(_LAYER_SHAPES))
        return cls(
            get_finite_array(arrays, f"{prefix}scaling", 3, FEATURE_COUNT),
            [get_finite_array(arrays, f"{prefix}weights_{layer}", *shape) for layer, shape in layers],
            [get_finite_array(arrays, f"{prefix}biases_{layer}", shape[1]) for layer, shape in layers],
            get_finite_array(arrays, f"{prefix}calibration", 3),
        )

    def _standardize_features(self, features: np.ndarray) -> np.ndarray:
        offsets, means, scales = self.scaling
        inputs = _take_logarithms(features, offsets)
        inputs -= means
        inputs *= scales
        return inputs

    def _compute_activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        activations = [inputs]
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            outputs = activations[-1] @ weights
            outputs += biases
            activations.append(np.maximum(outputs, 0, out=outputs) if layer < len(_HIDDEN_SIZES) else outputs)
        return activations

    def _compute_gradients(self, inputs: np.ndarray, is_valid: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Return the gradients of the cross-entropy, for `weights` and then `biases`."""
        *activations, logits = self._compute_activations(inputs.reshape(-1, inputs.shape[-1]))
        probabilities = softmax(np.where(is_valid, logits.reshape(targets.shape), _PADDING_LOGIT), axis=1)
        errors = (probabilities * targets.sum(axis=1, keepdims=True) - targets).reshape(-1, 1)
        weight_gradients: list[np.ndarray] = []
        bias_gradients: list[np.ndarray] = []
        for layer in reversed(range(len(activations))):
            weight_gradients.insert(0, activations[layer].T @ errors)
            bias_gradients.insert(0, errors.sum(axis=0))
            if layer:
                errors = np.dot(errors, self.weights[layer].T)
                errors *= activations[layer] > 0
        return weight_gradients + bias_gradients


def _take_logarithms(features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    result = np.log(np.abs(features) + offsets)
    result[..., NONNEGATIVE_FEATURE_COUNT:] = features[..., NONNEGATIVE_FEATURE_COUNT:]
    return result

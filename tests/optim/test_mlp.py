import numpy as np
import pytest
from scipy.special import expit

from lacunet.core.parallel import limit_threads
from lacunet.optim.mlp import fit_mlp


def test_mlp_fits_nonlinear_probabilities_clips_inputs_and_calibrates():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.uniform(-2, 2, (20_000, 2)), np.full(20_000, 7)]).astype(np.float32)
    probabilities = expit(2 * features[:, 0] * features[:, 1] - 1)
    network = fit_mlp(features, rng.random(len(probabilities)) < probabilities, 0)
    assert np.abs(expit(network.predict_logits(features)) - probabilities).mean() < 0.03
    assert network.predict_logits(features[1234:1235]) == network.predict_logits(features)[1234]
    assert network.predict_logits(np.float32([[99, 1, 0]])) == network.predict_logits(
        np.float32([[features[:, 0].max(), 1, 7]])
    )
    shifted_labels = rng.random(len(probabilities)) < probabilities / 2
    assert (
        abs(expit(network.calibrate(features, shifted_labels).predict_logits(features)).mean() - shifted_labels.mean())
        < 0.001
    )


@pytest.mark.parametrize("feature_count", [1, 15, 16, 48])
def test_mlp_is_calibrated_on_a_rare_class_at_any_padding(feature_count):
    """Most rows have errors that the backward pass subsamples, so a biased sample would shift the probabilities."""
    rng = np.random.default_rng(feature_count)
    features = rng.normal(size=(12_000, feature_count)).astype(np.float32)
    probabilities = expit(2 * features[:, -1] - 5)
    y_true = rng.random(len(features)) < probabilities
    logits = fit_mlp(features, y_true, 0, l2_penalty=20).predict_logits(features)
    assert expit(logits).mean() == pytest.approx(y_true.mean(), rel=0.1)
    assert np.corrcoef(expit(logits), probabilities)[0, 1] > 0.9


def test_logits_equal_the_documented_formula_at_any_thread_count():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1003, 21)).astype(np.float32)
    networks = []
    for threads in (1, 3):
        with limit_threads(threads):
            networks.append(fit_mlp(features, features[:, 0] * features[:, 1] > 0, 0))
    assert all(np.array_equal(*fields) for fields in zip(*networks, strict=True))
    network = networks[0]
    inputs = np.column_stack([(features - network.feature_means) * network.feature_scales, np.ones(len(features))])
    expected = (inputs @ network.hidden_weights).clip(0) @ network.output_weights + inputs @ network.skip_weights
    assert np.allclose(network.predict_logits(features), expected, atol=1e-4)

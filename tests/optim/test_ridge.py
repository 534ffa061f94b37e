import numpy as np
import pytest

from lacunet.optim.ridge import fit_ridge


@pytest.mark.parametrize("prior", [None, np.arange(8.0).reshape(4, 2)])
def test_ridge_matches_augmented_least_squares(prior):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 4))
    targets = rng.normal(size=(30, 2))
    prior_targets = np.zeros((4, 2)) if prior is None else 3 * prior
    expected = np.linalg.lstsq(np.vstack([features, 3 * np.eye(4)]), np.vstack([targets, prior_targets]))[0]
    np.testing.assert_allclose(fit_ridge(features, targets, 9.0, prior), expected)

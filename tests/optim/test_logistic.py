import numpy as np
from sklearn.linear_model import LogisticRegression

from lacunet.optim.logistic import fit_logistic

RNG = np.random.default_rng(0)
FEATURES = (RNG.normal(size=(400, 6)) * [1, 1, 5, 0.1, 1, 1] + 2).astype(np.float32)
LOGITS = FEATURES @ RNG.normal(size=(6, 4)) / 3 + RNG.gumbel(size=(400, 4))


def predict_with_scikit_learn(y_true):
    return (
        LogisticRegression(alpha=2.0, tol=1e-8, max_iter=2000)
        .fit(FEATURES.astype(float), y_true)
        .predict_proba(FEATURES)
    )


def test_multinomial_model_matches_scikit_learn():
    classes = (LOGITS - LOGITS.mean(axis=0)).argmax(axis=1)
    model = fit_logistic(FEATURES, np.eye(4, dtype=bool)[classes], 2.0, exclusive=True, tolerance=1e-9)
    np.testing.assert_allclose(model.predict_proba(FEATURES), predict_with_scikit_learn(classes), atol=3e-3)


def test_one_vs_rest_model_matches_scikit_learn():
    y_true = np.median(LOGITS, axis=0) < LOGITS
    probabilities = fit_logistic(FEATURES, y_true, 2.0, tolerance=1e-9).predict_proba(FEATURES)
    np.testing.assert_allclose(
        probabilities.T, [predict_with_scikit_learn(column)[:, 1] for column in y_true.T], atol=3e-3
    )

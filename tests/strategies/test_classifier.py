"""The strategy `margin` where scikit-learn is not installed: refal's estimators follow its conventions."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from refal import KLR, SVM, ActiveLearner, InputError, strategy
from tests.reference import blobs

X, TRUTH = blobs(3, 60)
KNOWN = [*TRUTH[:24], *[None] * 36]


@dataclass
class NearestLabel:
    """It only predicts, has no hash, and needs ten labels."""

    fewest: int = 10

    def fit(self, X, y):
        if len(y) < self.fewest:
            raise ValueError("too few rows")
        self.X, self.y, self.classes_ = X, y, np.unique(y)

    def predict(self, Z):
        return self.y[np.linalg.norm(Z[:, None] - self.X, axis=2).argmin(axis=1)]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("model", "name"), [(SVM(C=5), "uncertain"), (KLR(fit_intercept=False), "klr-al")])
def test_it_asks_as_the_named_strategy_with_that_model_does(model, name, container):
    own = ActiveLearner(container(X), KNOWN, strategy("margin", model=model.set_params(gamma=0.5)), None)
    named = ActiveLearner(X, KNOWN, strategy(name, gamma=0.5), None)
    assert own.ask(5).rows.tolist() == named.ask(5).rows.tolist()
    assert own.decision_function() == pytest.approx(named.decision_function(), abs=1e-5)
    assert own.assess().cross_validated == named.assess().cross_validated


def test_a_plain_object_with_fit_and_predict_serves(tmp_path):
    model = NearestLabel()
    learner = ActiveLearner(X, [*KNOWN[:9], *[None] * 51], strategy("margin", model=model))
    assert "needs more labels than these 9 (too few rows)" in learner.ask().notices[0]
    learner.tell(range(24), TRUTH[:24])
    learner.save(tmp_path / "learner.json")
    learner = ActiveLearner.load(tmp_path / "learner.json", X, model=model)
    assert "neither predict_proba nor decision_function" in learner.ask().notices[0]
    assert learner.predict(X[:24]).tolist() == KNOWN[:24]
    assert vars(model) == {"fewest": 10}


@pytest.mark.parametrize(("model", "message"), [(SVM, "must be a"), (SVM(C=-1), "cannot be fitted.*C must")])
def test_a_model_that_can_never_be_fitted_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(X, KNOWN, strategy("margin", model=model)).ask()

import numpy as np
import pytest

from refal import SVM, HintSVM, InputError
from tests.reference import blobs, close, linear, rbf, three_classes

FORMULAS = {"rbf": rbf, "linear": linear, "poly": lambda A, B: (0.5 * A @ B.T + 1) ** 3, rbf: rbf}
X, Y = blobs(0, 40)
X = X + 3


@pytest.mark.parametrize("kernel", FORMULAS)
def test_the_attributes_spell_out_f(kernel):
    model = HintSVM(kernel=kernel, gamma=0.5).fit(X[:30], Y[:30], hints=X[30:])
    Z = blobs(1, 10)[0]
    close(model.decision_function(Z), FORMULAS[kernel](Z, X) @ model.dual_coef_ + model.intercept_)
    close(model.intercept_, np.mean(model.bias_interval_))
    assert model.support_.tolist() == np.flatnonzero(model.dual_coef_).tolist()
    assert isinstance(model.intercept_, float)


def test_a_precomputed_kernel_covers_the_hints_too():
    K = rbf(X, X)
    given = HintSVM(kernel="precomputed").fit(K[:30], Y[:30], hints=K[30:])
    close(given.decision_function(K), HintSVM(gamma=0.5).fit(X[:30], Y[:30], X[30:]).decision_function(X))


def test_hints_do_not_count_towards_gamma():
    models = HintSVM(), HintSVM(gamma=1 / X.var(axis=0).sum())
    close(*(model.fit(X, Y, hints=2 * X[:5]).decision_function(X) for model in models))


@pytest.mark.parametrize("hints", [None, [], np.zeros((0, 2))])
def test_no_hints_give_the_svm(hints):
    close(HintSVM().fit(X, Y, hints=hints).decision_function(X), SVM().fit(X, Y).decision_function(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_more_classes_are_fitted_one_against_the_rest(kernel):
    table, y = three_classes()
    model = SVM(kernel=kernel, gamma=0.5).fit(table, y)
    each = np.array(
        [SVM(kernel=kernel, gamma=0.5).fit(table, y == c).decision_function(table) for c in "abc"]
    )
    close(model.decision_function(table), each.T)
    close(model.dual_coef_ @ FORMULAS[kernel](table, table) + model.intercept_[:, None], each)
    assert model.predict(table).tolist() == ["abc"[code] for code in each.argmax(axis=0)]
    assert model.decision_function(table[:0]).shape == (0, 3)


def test_hintsvm_lists_the_classes_that_it_refuses():
    with pytest.raises(InputError, match=r"'Spam' \(1\), 'ham' \(20\), 'spam' \(19\)"):
        HintSVM().fit(X, ["ham", "spam"] * 19 + ["ham", "Spam"])


def test_a_continuous_target_is_refused():
    with pytest.raises(InputError, match="continuous"):
        SVM().fit(X, X[:, 0])


def test_score_is_weighted_accuracy():
    model = SVM(kernel="linear").fit([[-1], [1]], ["no", "yes"])
    assert model.score([[-2], [2], [3]], ["no", "no", "yes"], sample_weight=[1, 2, 5]) == 0.75


def test_parameters_round_trip_and_a_refit_forgets():
    model = SVM(C=3, kernel="linear").fit(X, Y)
    assert repr(SVM(**model.get_params())) == "SVM(C=3, kernel='linear')"
    model.set_params(kernel="rbf").fit(X, -Y)
    assert not hasattr(model, "coef_")
    close(model.decision_function(X), SVM(C=3).fit(X, -Y).decision_function(X), 0)

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import capacitas as cp
from capacitas.sklearn import CommitteeClassifier


@pytest.mark.parametrize("hidden", [1, 3])
def test_the_checks_of_scikit_learn_pass(hidden):
    results = check_estimator(CommitteeClassifier(hidden, max_steps=5000 if hidden > 1 else 60), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_grid_search_over_a_pipeline_generalises():
    X, y = load_wine(return_X_y=True)
    grid = {"committeeclassifier__hidden": [1, 3], "committeeclassifier__wiring": ["tree", "full"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), CommitteeClassifier(random_state=0)), grid, cv=3).fit(X, y)
    assert search.best_score_ > 0.9


def test_two_classes_are_predicted_by_the_plain_vote():
    X, y = load_iris(return_X_y=True)
    names = np.where(y == 1, "versicolor", "other")
    classifier = CommitteeClassifier(5, random_state=0).fit(X, names)
    (fit,) = classifier.fits_
    assert fit.outcome == "stored"
    assert classifier.score(X, names) == 1
    unseen = X + np.random.default_rng(0).standard_normal(X.shape)
    assert np.array_equal(classifier.predict(unseen) == "versicolor", fit.network.forward(unseen) == 1)


@pytest.mark.parametrize("wiring", ["tree", "full"])
def test_the_wide_limit_is_refused(wiring):
    with pytest.raises(ValueError, match="limit"):
        CommitteeClassifier(np.inf, wiring=wiring).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("hidden", [(3, 5), cp.Committee(5, threshold=2)])
def test_other_machines_are_referred_to_train(hidden):
    with pytest.raises(ValueError, match=r"majority vote in one layer.*capacitas\.train"):
        CommitteeClassifier(hidden).fit(*load_iris(return_X_y=True))


def test_a_failed_fit_leaves_nothing_to_predict_with():
    X, y = load_iris(return_X_y=True)
    for classifier in (CommitteeClassifier(1), CommitteeClassifier(1).fit(X, y)):
        with pytest.raises(ValueError, match="one class"):
            classifier.fit(X, 0 * y)
        with pytest.raises(NotFittedError):
            classifier.predict(X)

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crowdwise.sklearn import PanelClassifier, PanelRegressor
from tests.support.panels import label_panel, score_panel


@pytest.mark.parametrize("names", [(0, 1, 2), ("cat", "Dog", "ant"), (0.0, 1.0, 2.0)])
def test_the_classifier_in_a_pipeline(names):
    votes, truth = label_panel(classes=3, blank=0.1)
    frame = pd.DataFrame(votes, columns=list("abcde")).map(
        lambda v: None if v != v else names[int(v)]
    )
    labels, pipeline = (
        np.array(names)[truth.astype(int)],
        make_pipeline(FunctionTransformer(), PanelClassifier()),
    )
    assert cross_val_score(pipeline, frame, labels, cv=3).mean() > 0.88
    assert cross_val_score(pipeline, frame, labels, cv=3, scoring="neg_log_loss").mean() > -0.35
    assert pipeline.fit(frame, labels).classes_.tolist() == sorted(names)


def test_the_regressor_in_a_search():
    scores, truth = score_panel(blank=0.1)
    search = GridSearchCV(PanelRegressor(), {"method": ["mean", "auto"]}, cv=3).fit(scores, truth)
    assert search.best_params_ == {"method": "auto"}
    assert search.best_estimator_.weights_.argmax() == 0


def test_truth_is_optional_and_an_unanswered_item_still_gets_a_class():
    fitted = PanelClassifier().fit([[1, 1, 0], [0, 0, 0], [1, 1, 1]])
    assert fitted.predict([[np.nan] * 3, [0, 0, 1]]).tolist() == [1, 0]


def test_a_stray_vote_is_no_class_of_the_estimator():
    votes, truth = label_panel()
    votes = votes.astype(int).astype(object)
    votes[:2] = "refused"
    fitted = PanelClassifier().fit(votes, truth.astype(int))
    assert fitted.classes_.tolist() == [0, 1]
    assert set(fitted.predict(votes).tolist()) == {0, 1}
    np.testing.assert_allclose(fitted.predict_proba(votes) @ [1, 1], 1)


def test_truth_may_be_partly_pandas_na():
    truth = pd.Series(["Cat", None], dtype="string")
    fitted = PanelClassifier().fit([["cat", "cat"], ["dog", "dog"]], truth)
    assert fitted.classes_.tolist() == ["Cat", "dog"]

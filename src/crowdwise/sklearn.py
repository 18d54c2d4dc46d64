"""scikit-learn estimators. `X` has a row for each item and a column for each source's answers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crowdwise.api.combining import combine
from crowdwise.core.arrays import Array, Floats
from crowdwise.core.errors import InputError, import_extra
from crowdwise.core.kinds import Kind
from crowdwise.core.labels import match_labels
from crowdwise.core.verdicts import Verdicts

if not TYPE_CHECKING:
    import_extra("sklearn", extra="sklearn", purpose="crowdwise.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["PanelClassifier", "PanelRegressor"]


class _Panel(BaseEstimator):  # type: ignore[misc]
    def _fit(self, X: Any, y: Any, kind: Kind, **settings: Any) -> Verdicts:
        votes = validate_data(self, X, dtype=None, ensure_all_finite=False)
        truth = False if y is None else np.asarray(y).ravel()
        verdicts = combine(
            votes,
            truth,
            kind=kind,
            method=self.method,
            metric=self.metric,
            seed=self.random_state or 0,
            **settings,
        )
        self.combiner_ = verdicts.combiner
        self.weights_ = np.array(list(verdicts.combiner.weights.values()))
        return verdicts

    def _predict(self, X: Any) -> Verdicts:
        check_is_fitted(self)
        votes = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        return self.combiner_.predict(votes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, False
        return tags


class PanelClassifier(ClassifierMixin, _Panel):  # type: ignore[misc]
    """Combines labels. NaN or None is a blank in `X`, and unknown in `y`, which may be left out.

    Example:
        >>> votes = [["cat", "cat", "dog"], ["dog", "dog", "dog"]]
        >>> PanelClassifier().fit(votes).predict([["dog", "cat", "dog"]]).tolist()
        ['dog']
    """

    def __init__(
        self, method: str = "auto", metric: str | None = None, random_state: int | None = 0
    ) -> None:
        self.method, self.metric, self.random_state = method, metric, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        verdicts = self._fit(X, y, Kind.LABEL)
        labels = list(verdicts.answers.classes)
        # scikit-learn compares by value, so a class keeps the spelling that it has in y.
        given = (
            []
            if y is None
            else [x for x in dict.fromkeys(np.ravel(y).tolist()) if x is not None and x == x]
        )
        for label, code in zip(given, match_labels(given, labels), strict=True):
            if code >= 0:
                labels[code] = label
        self._order = np.argsort(np.array(labels))
        self.classes_ = np.array(labels)[self._order]
        decided = verdicts.chosen[verdicts.chosen >= 0]
        if not len(decided):
            raise InputError("No item got a label. Check that X holds the sources' answers.")
        self._shares = np.bincount(decided, minlength=len(labels)) / len(decided)
        return self

    def predict(self, X: Any) -> Array:
        """An item that gets no verdict gets the commonest class, as an estimator must answer."""
        chosen = self._predict(X).chosen
        codes = np.where(chosen < 0, self._shares.argmax(), chosen)
        labels: Array = self.classes_[np.argsort(self._order)[codes]]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        found = np.asarray(self._predict(X).probabilities)
        return np.where(np.isnan(found), self._shares, found)[:, self._order]


class PanelRegressor(RegressorMixin, _Panel):  # type: ignore[misc]
    """Combines scores, or with `kind="probability"`, probabilities. Blanks are as for labels."""

    def __init__(
        self,
        method: str = "auto",
        metric: str | None = None,
        kind: str = "score",
        scale: tuple[float, float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method, self.metric, self.random_state = method, metric, random_state
        self.kind, self.scale = kind, scale

    def fit(self, X: Any, y: Any = None) -> Self:
        if not (kind := Kind.parse(self.kind)).is_numeric:
            raise InputError("A regressor's kind is score or probability. Use PanelClassifier.")
        self._mean = float(np.nanmean(self._fit(X, y, kind, scale=self.scale).values))
        return self

    def predict(self, X: Any) -> Floats:
        """An item that nobody answered gets the mean."""
        return np.nan_to_num(self._predict(X).values, nan=self._mean)

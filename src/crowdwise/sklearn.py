"""scikit-learn estimators. `X` has a row for each item and a column for each source's answers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crowdwise.api.combining import combine
from crowdwise.core.arrays import Array, Floats, normalised
from crowdwise.core.errors import InputError, import_extra
from crowdwise.core.kinds import Kind
from crowdwise.core.verdicts import Verdicts

if not TYPE_CHECKING:
    import_extra("sklearn", extra="sklearn", purpose="crowdwise.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["PanelClassifier", "PanelRegressor"]


class _Panel(BaseEstimator):  # type: ignore[misc]
    def _fit(self, X: Any, y: Any, kind: Kind, **settings: Any) -> Verdicts:
        votes = validate_data(self, X, dtype=None, ensure_all_finite=False)
        truth = False if y is None else np.ravel(y)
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
        answers = verdicts.answers
        # Scorers expect just y's classes, as y spells them: a stray vote of "refused" isn't one.
        labels = {} if answers.has_truth.all() else dict(enumerate(answers.classes))
        if answers.truth is not None:
            known = answers.has_truth
            given = np.ravel(y)[known].tolist()
            labels |= zip(answers.truth[known].astype(int).tolist(), given, strict=True)
        order = np.argsort(spelled := np.array(list(labels.values())))
        self.classes_, self._codes = spelled[order], np.array(list(labels))[order]
        decided = verdicts.chosen[verdicts.chosen >= 0]
        if not len(decided):
            raise InputError("No item got a label. Check that X holds the sources' answers.")
        self._shares = normalised(np.bincount(decided, minlength=len(answers.classes))[self._codes])
        return self

    def predict(self, X: Any) -> Array:
        """An item that gets no verdict gets the likeliest class, as an estimator must answer."""
        verdicts = self._predict(X)
        position = np.full(len(verdicts.answers.classes) + 1, -1)
        position[self._codes] = np.arange(len(self._codes))
        chosen = position[verdicts.chosen]
        if (chosen < 0).any():
            chosen = np.where(chosen < 0, self._probabilities(verdicts).argmax(axis=1), chosen)
        labels: Array = self.classes_[chosen]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        return self._probabilities(self._predict(X))

    def _probabilities(self, verdicts: Verdicts) -> Floats:
        found = np.asarray(verdicts.probabilities)[:, self._codes]
        return normalised(np.where(np.isnan(found), self._shares, found))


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

"""Photos as rows: scikit-learn transformers, and a classifier that shares its file with the command line."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from . import _native, tasks
from ._classifiers import ConicClassifier
from ._common import Estimator, Path
from ._images import as_pictures

Transformer = TypeVar("Transformer", bound="_Features")

#: Features have one length whatever the image, so a blank one of this size shows it.
_BLANK_SIDE = 64


class _Features(TransformerMixin, Estimator):  # type: ignore[misc]
    """Takes paths, RGB arrays or Pillow images, and gives a float32 row of unit length for each."""

    _kind = "embedder"
    _local: ClassVar[set[str]] = {"n_jobs", "features", "random_state"}
    features: Path

    def _restore(self) -> None:
        self.features = self.summary_["embedder"]

    def _seed(self) -> int:
        return 0

    def fit(self: Transformer, X: Iterable[Any], y: object = None) -> Transformer:
        """Get ready. The images set the scale of deep ones, and give Fisher vectors their visual words."""
        self._adopt(*_native.fit_embedder(os.fspath(self.features), as_pictures(X), [], self._seed(), self._threads()))
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float32]:
        """A row for each image."""
        check_is_fitted(self)
        if not (images := as_pictures(X)):
            raise ValueError("there are no images")
        return _native.embed(self._model, images, self._threads()).reshape(len(images), -1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """A name for each column of `transform`: the class's own in lower case, and a number."""
        check_is_fitted(self)
        blank = as_pictures([np.zeros((_BLANK_SIDE, _BLANK_SIDE, 3), np.uint8)])
        width = len(_native.embed(self._model, blank, 1))
        return np.array([f"{type(self).__name__.lower()}{column}" for column in range(width)], dtype=object)


class HogFeatures(_Features):
    """The cells of a photo squeezed to 128×128: "hog", "hog+lbp", "hog+colour" or "hog+lbp+colour"."""

    def __init__(self, features: str = "hog", *, n_jobs: int | None = -1) -> None:
        self.features = features
        self.n_jobs = n_jobs


class CnnFeatures(_Features):
    """A frozen network's output: "resnet18", "resnet50", "dinov2" or "dinov2-int8", or a file of weights.

    A network is downloaded on first use.
    """

    def __init__(self, features: Path = "resnet18", *, n_jobs: int | None = -1) -> None:
        self.features = features
        self.n_jobs = n_jobs


class FisherFeatures(_Features):
    """Fisher vectors of dense SIFT, 163,840 values each. `fit` learns the visual words."""

    features = "fisher"

    def __init__(self, *, random_state: int | np.random.RandomState | None = 0, n_jobs: int | None = -1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _seed(self) -> int:
        seed = self.random_state
        return seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31 - 1))


class PhotoClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Features of photos and a `ConicClassifier` in one model file, as `polycone train classifier FOLDER` makes.

    `features` is any name that `--features` takes; by default they are chosen from the photos, which may download a
    network. `classifier` is a template that is copied. Unless that has an `unknown_label`, a rejected photo is
    answered with "unknown", or with -1 if the classes are numbers. The fitted halves are `features_` and
    `classifier_`.
    """

    def __init__(
        self, features: Path | None = None, *, classifier: ConicClassifier | None = None, n_jobs: int | None = -1
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: ArrayLike) -> PhotoClassifier:
        """Train on paths, RGB arrays or Pillow images."""
        pictures = as_pictures(X)
        given = self.classifier
        self.classifier_ = ConicClassifier(n_jobs=self.n_jobs) if given is None else clone(given)
        if self.classifier_.scale == "auto":
            self.classifier_.set_params(scale="none")
        self.features_ = self._fitted_features(pictures, y).set_output(transform="default")
        self.classes_ = self.classifier_.fit(self.features_.transform(pictures), y)._reject_by_default().classes_
        return self

    def _fitted_features(self, pictures: list[Any], y: ArrayLike) -> CnnFeatures:
        if self.features is not None:
            return CnnFeatures(self.features, n_jobs=self.n_jobs).fit(pictures)
        classes = np.unique(column_or_1d(y), return_inverse=True)[1].tolist()
        features = CnnFeatures(n_jobs=self.n_jobs)
        features._adopt(*_native.fit_embedder(None, pictures, classes, 0, features._threads()))
        features._restore()
        return features

    def _rows(self, X: Iterable[Any]) -> NDArray[np.float32]:
        check_is_fitted(self)
        rows: NDArray[np.float32] = self.features_.transform(X)
        return rows

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        """Each photo's best class, or `classifier_.unknown_label` for one that is rejected."""
        rows = self._rows(X)
        return self.classifier_.predict(rows)

    def class_scores(self, X: Iterable[Any]) -> NDArray[np.float64]:
        """One column for each of `classes_`. Higher is better; 0 is the threshold."""
        rows = self._rows(X)
        return self.classifier_.class_scores(rows)

    def score(self, X: Iterable[Any], y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of photos that `predict` answers as `y` does."""
        rows = self._rows(X)
        return self.classifier_.score(rows, y, sample_weight)

    def evaluate(self, folder: Path, **options: Any) -> dict[str, Any]:
        """Measure on a folder with a folder of photos for each class. See `polycone.tasks.evaluate`."""
        return tasks.evaluate(self, folder, n_jobs=self.n_jobs, **options)

    def _native_model(self) -> _native.Model:
        check_is_fitted(self)
        return _native.join_photo_classifier(self.features_._model, self.classifier_._model)

    def save(self, path: Path) -> None:
        """Write the model atomically, in the format that the command line reads."""
        self._native_model().save(path)

    @classmethod
    def load(cls, path: Path, *, backbone: Path | None = None, unknown_label: Any = None) -> PhotoClassifier:
        """Open a model file. `backbone` is the file of its network's weights, if they have moved."""
        features, classifier = _native.split_photo_classifier(_native.Model.load(path, backbone))
        self = cls()
        self.features_ = CnnFeatures._wrap(features, os.fspath(path)).set_output(transform="default")
        self.classifier_ = ConicClassifier._wrap(classifier, os.fspath(path)).set_params(unknown_label=unknown_label)
        self.classifier_._reject_by_default()
        self.features = self.features_.features
        self.classifier = clone(self.classifier_)
        self.classes_ = self.classifier_.classes_
        return self

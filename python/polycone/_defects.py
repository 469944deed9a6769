"""Finding defects from photos of good parts."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, tasks
from ._common import Estimator, Path, as_list, search_options, to_json
from ._images import as_picture, as_pictures
from ._results import Detections, Frame, detect_in_image

#: Any box marks its photo as bad, wherever it lies.
_BAD: list[Any] = [(None, [0.0, 0.0, 1.0, 1.0], False, [], None)]


class DefectFinder(Estimator):
    """Finds what is unlike the good parts that it was trained on. A score above 0 is a defect.

    A setting that is left as `None` is chosen from the photos. The network is downloaded the first time.

    Parameters
    ----------
    accept : the share of good photos to accept; 0.95, or down to 0.92 on a hard material, unless bad photos say.
    features : "dinov2", "resnet18", "resnet50" or a file of weights.
    size : the longer side, in pixels, at which the network sees a photo.
    position : whether each place must look as it does in the good photos.
    turns : whether to learn from copies that are turned to any angle. `False` turns mirrored copies off too.
    region : a mask's file, of the photos' shape and white where defects count.
    random_state : the seed. The model does not depend on `n_jobs`.
    n_jobs : threads; all cores by default.

    Attributes
    ----------
    summary_ : what `polycone inspect --json` prints. Its "oddest" are the good photos that look least like the rest.
    """

    _kind = "defect-model"
    _local: ClassVar[set[str]] = {"n_jobs", "features", "region"}
    turns: bool | None = None
    region: Path | None = None

    def __init__(
        self,
        *,
        accept: float | None = None,
        features: Path | None = None,
        size: int | None = None,
        position: bool | None = None,
        turns: bool | None = None,
        region: Path | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.accept = accept
        self.features = features
        self.size = size
        self.position = position
        self.turns = turns
        self.region = region
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        self.features = self.summary_["network"]

    def fit(
        self,
        images: Path | Iterable[Any],
        y: ArrayLike | None = None,
        *,
        bad: Path | Sequence[Path] = (),
        split: str | None = None,
    ) -> DefectFinder:
        """Train on a folder, or on paths, RGB arrays or Pillow images.

        A folder is laid out as the command takes it, and `bad` are further folders of bad photos. Other images are all
        good, unless `y` is 1 or True for the bad ones and 0 or False for the rest.
        """
        files = {"features": self.features, "region": self.region, "bad": as_list(bad)}
        recipe = ("defects", to_json({**self._settings(), **files}), None)
        if isinstance(images, str | os.PathLike):
            if y is not None:
                raise ValueError("a folder says by itself which photos are bad; to give y, give a list of images")
            job = to_json({"reading": {"split": split}})
            (model, _), notes = _native.train(recipe, [images], None, [], job, self._threads())
        else:
            if bad or split is not None:
                raise ValueError("bad and split go with a folder; mark bad images with y")
            pictures = as_pictures(images)
            marks = np.zeros(len(pictures)) if y is None else np.asarray(y)
            if marks.shape != (len(pictures),) or not np.isin(marks, [0, 1]).all():
                raise ValueError(f"y needs a 0 for good or a 1 for bad, for each of the {len(pictures)} images")
            boxes = [_BAD if mark else [] for mark in marks]
            model, notes = _native.fit_images(pictures, boxes, recipe, self._threads())
        self._adopt(model, notes)
        return self

    def decision_function(self, images: Iterable[Any]) -> NDArray[np.float64]:
        """Each image's score: above 0 for a defect."""
        return np.array(_native.defect_scores(self._native_model(), as_pictures(images), self._threads()))

    def predict(self, images: Iterable[Any]) -> NDArray[np.bool_]:
        """Whether each image has a defect."""
        return self.decision_function(images) > 0

    def heat_map(self, image: Any) -> NDArray[np.float32]:
        """A score for each pixel: about −1 for an ordinary one, and above 0 in a defect."""
        scores, (width, height) = _native.heat_map(self._native_model(), as_picture(image), self._threads())
        return scores.reshape(height, width)

    def detect(
        self, image: Any, *, threshold: float | None = 0.0, min_size: float | None = None, min_area: float | None = None
    ) -> Detections:
        """A box and a mask for each defect above the threshold, and of at least `min_area` pixels, the oddest first."""
        job = to_json({"search": search_options(threshold, min_size, None, False, min_area=min_area)})
        return detect_in_image(self._native_model(), image, job, self._threads())

    def detect_video(self, video: Path | int, **options: Any) -> Generator[Frame]:
        """Each frame of a file or a camera with its defects, as it comes. See `polycone.tasks.detect_video`."""
        return tasks.detect_video(self, video, n_jobs=self.n_jobs, **options)

    def draw(self, image: Any) -> NDArray[np.uint8]:
        """An RGB copy of the image, with its heat map and its boxes."""
        pixels, (width, height) = _native.draw_defects(self._native_model(), as_picture(image), self._threads())
        return np.frombuffer(pixels, np.uint8).reshape(height, width, 3).copy()

    def evaluate(self, data: Path, **options: Any) -> dict[str, Any]:
        """Measure on good and bad photos, and write a `report` if one is named. See `polycone.tasks.evaluate`."""
        return tasks.evaluate(self, data, n_jobs=self.n_jobs, **options)

"""The models that find boxes: detectors, localisers and pose models."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, tasks
from ._common import Estimator, Markings, Path, as_list, search_options, selection, to_json
from ._images import as_pictures
from ._results import Detections, Frame, Pose, Unknown, detect_in_image

Finder = TypeVar("Finder", bound="_BoxEstimator")


def _outline(index: int, outline: Any) -> Any:
    """A mask or a polygon of the image at `index`, as the native module takes it."""
    values = np.asarray(outline)
    if values.dtype == bool and values.ndim == 2 and values.any():
        return values
    if values.dtype.kind in "fiu" and values.shape[1:] == (2,) and len(values) >= 3 and np.abs(values).max() < 1e9:
        return values.tolist()
    raise ValueError(
        f"outlines[{index}] has one that is empty, or neither a mask of booleans nor three or more rows of x and y"
    )


def _objects(index: int, boxes: ArrayLike, labels: Any, ignore: Any, parts: Any, outlines: Any) -> list[Any]:
    """One image's boxes as the native module takes them."""
    rects = np.asarray(boxes, dtype=float)
    if rects.size and (rects.ndim != 2 or rects.shape[1] != 4):
        raise ValueError(f"boxes[{index}] has shape {rects.shape}; it must be rows of x, y, width and height")
    if rects.size and not (np.isfinite(rects).all() and (rects[:, 2:] > 0).all()):
        raise ValueError(f"boxes[{index}] has a box that is empty, inverted or not finite")
    for name, given in {"labels": labels, "ignore": ignore, "parts": parts, "outlines": outlines}.items():
        if isinstance(given, str) or given is not None and len(given) != len(rects):
            raise ValueError(f"{name}[{index}] must have an entry for each of {len(rects)} boxes")
    return [
        (
            None if labels is None else str(labels[k]),
            rect,
            ignore is not None and bool(ignore[k]),
            [] if parts is None else [(str(name), tuple(point)) for name, point in parts[k].items()],
            None if outlines is None or outlines[k] is None else _outline(index, outlines[k]),
        )
        for k, rect in enumerate(rects.tolist())
    ]


def _objects_of_each(count: int, boxes: Sequence[ArrayLike] | None, *details: Sequence[Any] | None) -> list[list[Any]]:
    """`_objects` for each of `count` images. The `details` are their labels, ignore marks, parts and outlines."""
    if boxes is None or any(given is not None and len(given) != count for given in (boxes, *details)):
        raise ValueError(f"boxes, and whatever goes with them, need an entry for each of the {count} images")
    return [_objects(k, boxes[k], *(None if given is None else given[k] for given in details)) for k in range(count)]


class _BoxEstimator(Estimator):
    _local: ClassVar[set[str]] = {"n_jobs", "features", "detector"}

    def _recipe(self) -> tuple[str, str, _native.Model | None]:
        """The kind of model, its settings, and a detector to build on."""
        settings = self._settings()
        if (features := getattr(self, "features", None)) is not None:
            settings["features"] = features
        detector = getattr(self, "detector", None)
        return self._kind, to_json(settings), None if detector is None else detector._native_model()

    def _adopt(self, model: _native.Model, notes: list[tuple[str, bool]]) -> None:
        super()._adopt(model, notes)
        self.classes_: list[str] = [entry["label"] for entry in self.summary_.get("classes", [])]

    def fit(
        self: Finder,
        images: Path | Iterable[Any],
        boxes: Sequence[ArrayLike] | None = None,
        labels: Sequence[Sequence[Any]] | None = None,
        *,
        ignore: Sequence[Sequence[bool]] | None = None,
        parts: Sequence[Sequence[Mapping[str, Sequence[float]]]] | None = None,
        outlines: Sequence[Sequence[ArrayLike | None]] | None = None,
        split: Path | None = None,
        classes: Sequence[str] = (),
        negatives: Path | Sequence[Path] = (),
        format: str | None = None,
        skip_bad: bool = False,
        exif: str | None = None,
        labelled_only: bool = False,
    ) -> Finder:
        """Train on a data set, or on images with their boxes.

        Given one path, `images` is a data set in any format that the command line reads; `split` and the
        arguments after it are then as its flags. Otherwise it is paths, RGB arrays or Pillow images, and `boxes` has
        each one's rows of `(x, y, width, height)`; `labels`, `ignore`, `parts` and `outlines` have an entry for each
        box. An outline is a polygon's rows of `(x, y)`, or booleans shaped as the image is.
        """
        if isinstance(images, str | os.PathLike):
            if any(given is not None for given in (boxes, labels, ignore, parts, outlines)):
                raise ValueError("a data set has its own boxes; to give yours, put the image in a list")
            reading: dict[str, Any] = {"split": split, "format": format, "exif": exif}
            reading |= {"skip_bad": skip_bad, "labelled_only": labelled_only}
            job = to_json({"reading": reading, "classes": as_list(classes)})
            (model, _), notes = _native.train(self._recipe(), [images], None, as_list(negatives), job, self._threads())
        else:
            pictures = as_pictures(images)
            if split is not None or classes or negatives or format or skip_bad or exif or labelled_only:
                raise ValueError("split, classes and negatives are for a data set's path, as are the reading options")
            objects = _objects_of_each(len(pictures), boxes, labels, ignore, parts, outlines)
            model, notes = _native.fit_images(pictures, objects, self._recipe(), self._threads())
        self._adopt(model, notes)
        return self

    def detect(
        self,
        image: Any,
        *,
        threshold: float | None = 0.0,
        min_size: float | None = None,
        overlap: float | None = None,
        exact: bool = False,
        classes: str | Sequence[str] = (),
        zones: Markings = (),
    ) -> Detections:
        """Find objects in a path, a file's bytes, an RGB array or a Pillow image, highest-scoring first.

        At a `threshold` of 0, misses and false alarms roughly balance; `None` gives a whole precision–recall curve.
        `min_size` is the shorter side of the smallest box to look for. `exact` scores every window in full, without
        the rough first stage. `classes` and `zones` say what to report, as for `polycone.tasks.detect`.
        """
        return self._find(
            image, search_options(threshold, min_size, overlap, exact), **selection(classes, False, zones)
        )

    def predict(self, images: Iterable[Any], **options: Any) -> list[Detections]:
        """`detect` for each of several images, with the same options."""
        return [self.detect(image, **options) for image in as_pictures(images)]

    def detect_video(self, video: Path | int, **options: Any) -> Generator[Frame]:
        """Each frame of a file or a camera with what is in it, as it comes. See `polycone.tasks.detect_video`."""
        return tasks.detect_video(self, video, n_jobs=self.n_jobs, **options)

    def draw(self, image: Any, **options: Any) -> NDArray[np.uint8]:
        """An RGB copy of the image, with what `detect` finds drawn on it."""
        return self.detect(image, **options).draw()

    def evaluate(self, data: Path, **options: Any) -> dict[str, Any]:
        """Measure on a data set, and write a `report` if one is named. See `polycone.tasks.evaluate`."""
        return tasks.evaluate(self, data, n_jobs=self.n_jobs, **options)

    def _find(self, image: Any, search: dict[str, Any], **job: Any) -> Detections:
        return detect_in_image(self._native_model(), image, to_json({"search": search, **job}), self._threads())


class Detector(_BoxEstimator):
    """An object detector, trained from a few dozen labelled photos.

    By default it tries templates and one pass of a pretrained network, and keeps the better on held-out photos. The
    network is downloaded the first time that it is needed. A setting that is left as `None` is chosen from the photos,
    or has the command line's default. `Detector.load("builtin:face")` gives the built-in face detector.

    Parameters
    ----------
    effort : "fast", "normal" or "best": the time that a network spends for accuracy.
    masks : whether `detect` gives `Outlined` detections, with a mask, an area and a turned box. They are learned from
        the labels' outlines, or else from SAM's.
    accept : the share of each class's objects that its border lets through; 0.985 unless set. Less rejects more
        strangers, and 1 rejects none. Only one pass of a network has borders, so a share under 1 chooses that.
    features : "hog", "hog+lbp", "hog+colour" or "hog+lbp+colour" for templates; "resnet18", "resnet50", "dinov2" or a
        file of weights for a network.
    search : "templates" or "one-pass", whatever the other settings suggest.
    method : "epcc" or "svm". Templates also have "pcc", "oc-epcc", "additive" and "bfhc".
    mirror : "auto", "none" or "symmetric". Templates also have "pair".
    C, tol : the cost of a margin error, and the solver's gap.
    overlap : the IoU above which the weaker of two detections is dropped.
    cache_mb, time_limit : bounds on memory, and on time in seconds.
    random_state : the seed. The model does not depend on `n_jobs`.
    n_jobs : threads; all cores by default.

    Other Parameters
    ----------------
    These are settings of templates, and any of them chooses templates.

    trainer : "mining", or "structured", which has every window of every photo in its objective.
    transforms : for equivariant training, as in "rotate=45,flip".
    window, cell : the window's (width, height) and a cell's side, in pixels.
    n_components, grouping : templates a class, and whether examples are split by "aspect" or by "appearance".
    rotation : also train on the photos turned by up to this many degrees.
    scale_step, steps : the ratio between scales, and the window positions per cell.
    loss, rounds : the form of a margin error's cost, and the most rounds of mining.
    regression : whether boxes are refined by regression.

    Attributes
    ----------
    classes_ : the labels.
    summary_ : what `polycone inspect --json` prints, such as the `search` that was chosen and each class's held-out AP.
    """

    _kind = "detector"

    def __init__(
        self,
        method: str | None = None,
        *,
        features: Path | None = None,
        trainer: str | None = None,
        transforms: str | None = None,
        window: tuple[int, int] | None = None,
        cell: int | None = None,
        n_components: int | None = None,
        grouping: str | None = None,
        mirror: str | None = None,
        rotation: float | None = None,
        scale_step: float | None = None,
        steps: int | None = None,
        C: float | None = None,
        loss: str | None = None,
        rounds: int | None = None,
        tol: float | None = None,
        overlap: float | None = None,
        regression: bool = True,
        cache_mb: int | None = None,
        time_limit: float | None = None,
        effort: str | None = None,
        search: str | None = None,
        accept: float | None = None,
        masks: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.features = features
        self.trainer = trainer
        self.transforms = transforms
        self.window = window
        self.cell = cell
        self.n_components = n_components
        self.grouping = grouping
        self.mirror = mirror
        self.rotation = rotation
        self.scale_step = scale_step
        self.steps = steps
        self.C = C
        self.loss = loss
        self.rounds = rounds
        self.tol = tol
        self.overlap = overlap
        self.regression = regression
        self.cache_mb = cache_mb
        self.time_limit = time_limit
        self.effort = effort
        self.search = search
        self.accept = accept
        self.masks = masks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        settings = self.summary_["settings"]
        self.features = settings["backbone"]["name"] if settings["backbone"] else settings["features"]
        self.search = self.summary_["search"]
        if self.search == "one-pass":
            # The summary shows the defaults of these, but giving any of them asks for templates.
            self.grouping = self.rotation = self.steps = self.loss = self.rounds = None

    def unknown(
        self, image: Any, *, threshold: float = 0.0, min_size: float | None = None, overlap: float | None = None
    ) -> list[Unknown]:
        """What `detect` leaves out because it lies outside every class's border, highest-scoring first."""
        found = self._find(image, search_options(threshold, min_size, overlap, False, unknown=True))
        return [Unknown(None, own.box, own.score, own.nearest) for own in found if own.nearest is not None]

    def add_classes(self, images: Path | Iterable[Any], *labelling: Any, **options: Any) -> Detector:
        """Learn the new classes in what `fit` takes, with the model's own settings. The others stay as they are."""
        grown = _Addition(self._native_model(), self.n_jobs).fit(images, *labelling, **options)
        self._adopt(grown._model, [])
        return self


class _Addition(_BoxEstimator):
    """Fits further classes for a detector."""

    def __init__(self, base: _native.Model, n_jobs: int | None) -> None:
        self.base = base
        self.n_jobs = n_jobs

    def _recipe(self) -> tuple[str, str, _native.Model | None]:
        return "detector", "{}", self.base


class Localizer(_BoxEstimator):
    """Gives each photo one box per class, or none: structured regression on a bag of visual words.

    `trainer` is "structured", or the baseline "binary". `C` is chosen on held-out photos unless it is given.
    """

    _kind = "localizer"

    def __init__(
        self,
        *,
        trainer: str = "structured",
        C: float | None = None,
        n_words: int | None = None,
        tol: float | None = None,
        max_passes: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.trainer = trainer
        self.C = C
        self.n_words = n_words
        self.tol = tol
        self.max_passes = max_passes
        self.random_state = random_state
        self.n_jobs = n_jobs


class PoseEstimator(_BoxEstimator):
    """A detector that also places named parts, joined by learned springs.

    `detector` is a fitted `Detector` to build on; without one, a default detector is trained too. `method` is "epcc",
    "pcc" or "svm", and `trainer` is "structured", or the baseline "binary".
    """

    _kind = "pose"

    def __init__(
        self,
        method: str | None = None,
        *,
        detector: Detector | None = None,
        trainer: str = "structured",
        C: float | None = None,
        tol: float | None = None,
        max_passes: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.detector = detector
        self.trainer = trainer
        self.C = C
        self.tol = tol
        self.max_passes = max_passes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def poses(
        self,
        image: Any,
        *,
        threshold: float | None = 0.0,
        min_size: float | None = None,
        overlap: float | None = None,
        exact: bool = False,
    ) -> list[Pose]:
        """Like `detect`, with each object's parts."""
        found = self._find(image, search_options(threshold, min_size, overlap, exact))
        return [Pose(*own, {name: (x, y) for name, (x, y) in (own.parts or {}).items()}) for own in found]

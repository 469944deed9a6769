"""The object detector."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._common import Estimator, Path, to_json


class Detection(NamedTuple):
    """Something found: its class, its box as `(x, y, width, height)` in pixels, and its score."""

    label: str
    box: tuple[float, float, float, float]
    score: float


def _picture(image: Any) -> Path | NDArray[np.uint8]:
    """A path, or upright 8-bit pixels shaped (height, width, channels)."""
    if isinstance(image, str | os.PathLike):
        return image
    if hasattr(image, "getexif"):
        from PIL import ImageOps

        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):
            image = np.asarray(image).clip(0, 65535).astype(np.uint16)
        elif image.mode not in ("L", "F"):
            image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4):
        raise ValueError(f"an image must be shaped (height, width) or (height, width, 1, 3 or 4), not {pixels.shape}")
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        pixels = np.rint(pixels / 257)
    elif pixels.dtype != np.uint8:
        top = 1 if pixels.dtype.kind in "fb" else 255
        if pixels.dtype.kind not in "fbiu" or not np.all((pixels >= 0) & (pixels <= top)):
            raise ValueError(f"an image of {pixels.dtype} must hold numbers from 0 to {top}; or give uint8")
        pixels = np.rint(pixels * (255 / top))
    return np.ascontiguousarray(np.atleast_3d(pixels), dtype=np.uint8)


def _objects(index: int, boxes: ArrayLike, labels: Sequence[Any] | None, ignore: Sequence[bool] | None) -> list[Any]:
    """One image's boxes as the native module takes them."""
    rects = np.asarray(boxes, dtype=float)
    if rects.size and (rects.ndim != 2 or rects.shape[1] != 4):
        raise ValueError(f"boxes[{index}] has shape {rects.shape}; it must be rows of x, y, width and height")
    if rects.size and not (np.isfinite(rects).all() and (rects[:, 2:] > 0).all()):
        raise ValueError(f"boxes[{index}] has a box that is empty, inverted or not finite")
    if any(isinstance(given, str) or given is not None and len(given) != len(rects) for given in (labels, ignore)):
        raise ValueError(
            f"labels[{index}] and ignore[{index}] must be lists with an entry for each of {len(rects)} boxes"
        )
    return [
        (None if labels is None else str(labels[k]), rect, ignore is not None and bool(ignore[k]))
        for k, rect in enumerate(rects.tolist())
    ]


class Detector(Estimator):
    """A sliding-window object detector, trained from a few dozen labelled photos.

    A setting that is left as `None` is chosen from the photos, or has the command line's default.
    `Detector.load("builtin:face")` gives the built-in face detector.

    Parameters
    ----------
    method : "epcc", "pcc", "oc-epcc", "svm", "additive" or "bfhc".
    features : "hog", "hog+lbp", "hog+colour" or "hog+lbp+colour".
    window, cell : the window's (width, height) and a cell's side, in pixels.
    n_components, grouping : templates a class, and whether examples are split by "aspect" or by "appearance".
    mirror : "auto", "none", "symmetric" or "pair".
    rotation : also train on the photos turned by up to this many degrees.
    scale_step, steps : the ratio between scales, and the window positions a cell.
    C, loss, rounds, tol : the cost of a margin error, its form, the most rounds of mining, and the solver's gap.
    overlap : the IoU above which the weaker of two detections is dropped.
    regression : whether boxes are refined by regression.
    cache_mb, time_limit : bounds on memory, and on time in seconds.
    random_state : the seed. The model does not depend on `n_jobs`.
    n_jobs : threads; all cores by default.

    Attributes
    ----------
    classes_ : the labels.
    summary_ : what `polycone inspect --json` prints: the windows, and each class's held-out AP.
    """

    _kind = "detector"

    def __init__(
        self,
        method: str | None = None,
        *,
        features: str | None = None,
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
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.features = features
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _restore(self) -> None:
        self.classes_: list[str] = [entry["label"] for entry in self.summary_["classes"]]

    def fit(
        self,
        images: Path | Iterable[Any],
        boxes: Sequence[ArrayLike] | None = None,
        labels: Sequence[Sequence[Any]] | None = None,
        *,
        ignore: Sequence[Sequence[bool]] | None = None,
        split: Path | None = None,
        classes: Sequence[str] = (),
        negatives: Path | Sequence[Path] = (),
    ) -> Detector:
        """Train on a data set, or on images with their boxes.

        Given one path, `images` is a data set in any format that the command line reads; `split`, `classes` and the
        `negatives` folders are then as its flags. Otherwise it is paths, RGB arrays or Pillow images, and `boxes` has
        each one's rows of `(x, y, width, height)`; `labels` and `ignore` have an entry for each box.
        """
        params, threads = to_json(self._settings()), self._threads()
        if isinstance(images, str | os.PathLike):
            if boxes is not None or labels is not None or ignore is not None:
                raise ValueError("a data set has its own boxes; to give yours, put the image in a list")
            folders = [negatives] if isinstance(negatives, str | os.PathLike) else negatives
            names = [classes] if isinstance(classes, str) else list(classes)
            fitted = _native.fit_dataset(
                images, None if split is None else os.fspath(split), names, folders, params, threads
            )
        else:
            pictures = [_picture(image) for image in images]
            if split is not None or classes or negatives:
                raise ValueError("split, classes and negatives are for a data set's path")
            if boxes is None or any(
                given is not None and len(given) != len(pictures) for given in (boxes, labels, ignore)
            ):
                raise ValueError(
                    f"boxes, and any labels or ignore, need an entry for each of the {len(pictures)} images"
                )
            objects = [
                _objects(k, boxes[k], None if labels is None else labels[k], None if ignore is None else ignore[k])
                for k in range(len(pictures))
            ]
            fitted = _native.fit_images(pictures, objects, params, threads)
        self._adopt(*fitted)
        self._restore()
        return self

    def detect(
        self, image: Any, *, threshold: float | None = 0.0, min_size: float | None = None, overlap: float | None = None
    ) -> list[Detection]:
        """Find objects in a path, an RGB array or a Pillow image, surest first.

        At a `threshold` of 0, misses and false alarms roughly balance; `None` gives a whole precision–recall curve.
        `min_size` is the shorter side of the smallest box to look for.
        """
        check_is_fitted(self)
        options = {"threshold": threshold or 0.0, "all": threshold is None, "min_size": min_size, "overlap": overlap}
        found = _native.detect(self._model, _picture(image), to_json(options), self._threads())
        return [Detection(label, (x, y, w, h), score) for label, (x, y, w, h), score in found]

"""Everything that the command line does, on files and folders.

Each function is the command of the same name, and returns what that prints with `--json`. Its notes become warnings.
A `model` is a model file, `"builtin:face"`, or a fitted estimator.

Functions that read data take the command's reading options as keywords:

- `format`: the name of a table's or an annotation's format, in place of recognising it;
- for tables, `label` (a column), `labels` (a file), `ignore` (columns), `header`, `kinds` (by column), `missing`
  (words), `sheet` and `zero_based`;
- for photos, `split`, `skip_bad`, `labelled_only`, `exif` and `no_cache`, and `min_score` for detections that are
  read as labels.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

from . import _native
from ._common import (
    READING,
    Markings,
    Path,
    PolyconeWarning,
    as_list,
    library_names,
    search_options,
    selection,
    to_json,
    warn,
)
from ._labelling import Labelling
from ._results import Frame, drawn

__all__ = [
    "adjust",
    "convert",
    "detect",
    "detect_stream",
    "detect_video",
    "draw",
    "embed",
    "evaluate",
    "export",
    "inspect",
    "label",
    "predict",
    "score",
    "train",
    "write_samples",
]


class _Fitted(Protocol):
    def _native_model(self) -> _native.Model: ...


def _open(model: Path | _Fitted, backbone: Path | None = None) -> _native.Model:
    if isinstance(model, str | os.PathLike):
        return _native.Model.load(model, backbone)
    if backbone is not None:
        raise ValueError("backbone goes with a model's file; give it to the estimator's `load`")
    return model._native_model()


def _accepting(model: _native.Model, share: float | None) -> _native.Model:
    if share is None:
        return model
    moved, notes = model.accepting(share)
    warn(notes, stacklevel=4)
    return moved


def _reading(options: dict[str, Any]) -> dict[str, Any]:
    reading = {name: value for name, value in options.items() if value is not None}
    for name in reading.keys() & {"ignore", "missing"}:
        reading[name] = [str(word) for word in as_list(reading[name])]
    for name in reading.keys() & {"label", "sheet"}:
        reading[name] = str(reading[name])
    return reading


def _report_failures(failures: list[str], photos: int, skip_unreadable: bool) -> None:
    if failures and not skip_unreadable:
        raise ValueError(f"{len(failures)} of {photos} images could not be done: {failures[0]}")
    for failure in failures:
        warnings.warn(failure, PolyconeWarning, stacklevel=3)


def train(
    kind: str,
    data: Path | Sequence[Path],
    output: Path | None = None,
    *,
    base: Path | _Fitted | None = None,
    classes: str | Sequence[str] = (),
    name: str | None = None,
    negatives: Path | Sequence[Path] = (),
    n_jobs: int | None = -1,
    **options: Any,
) -> dict[str, Any]:
    """Train a model, save it to `output`, and return its summary.

    `kind` is "classifier", "detector", "defects", "ranker", "tagger", "localizer", "pose" or "liblinear". Photos with
    boxes may be several sets of `data`. `base` is a classifier or a detector to add classes to, or the detector under a
    pose model. `options` are the reading options, and the settings, named as the estimators name them. A classifier
    also takes `one_class`, `cv`, `weights`, `costs` (a file), `features`, `transforms` and `image_size`, a ranker takes
    `pairs` (a file), and defects take `bad` (folders), as their commands do.
    """
    if output is None and options.get("cv") is None:
        raise ValueError("give an output to save the model to, or `cv` to cross-validate only")
    if options.get("bad") is not None:
        options["bad"] = as_list(options["bad"])
    reading = _reading({option: value for option, value in options.items() if option in READING})
    settings = library_names({option: value for option, value in options.items() if option not in READING})
    recipe = (kind, to_json(settings), None if base is None else _open(base))
    job = to_json({"reading": reading, "classes": [str(label) for label in as_list(classes)], "name": name})
    (_, summary), notes = _native.train(
        recipe, as_list(data), output, as_list(negatives), job, effective_n_jobs(n_jobs)
    )
    warn(notes)
    return dict(json.loads(summary))


def predict(
    model: Path | _Fitted,
    data: Path | Sequence[Path],
    *,
    closed_set: bool = False,
    accept: float | None = None,
    probabilities: bool = False,
    explain: bool = False,
    output: Path | None = None,
    keep: str | Sequence[str] = (),
    unknown_label: str | None = None,
    skip_unreadable: bool = False,
    backbone: Path | None = None,
    n_jobs: int | None = -1,
    **reading: Any,
) -> list[dict[str, Any]]:
    """Classify, rank or tag the rows of a table, or classify photos: one answer each, in order.

    `output` is a CSV file to write them to as well, with the columns to `keep` and `unknown_label` for a rejected row.
    A photo that cannot be read raises an error once the others are done; with `skip_unreadable`, it gives a warning,
    and an answer that has only its "file" and the "error".
    """
    job: dict[str, Any] = {"closed_set": closed_set, "probabilities": probabilities, "explain": explain}
    job["reading"] = _reading(reading)
    job |= {"keep": as_list(keep), "unknown_label": unknown_label}
    threads = effective_n_jobs(n_jobs)
    opened = _accepting(_open(model, backbone), accept)
    answers, notes = _native.predict(opened, as_list(data), output, to_json(job), threads)
    warn(notes)
    results = [json.loads(answer) for answer in answers]
    _report_failures([result["error"] for result in results if "error" in result], len(results), skip_unreadable)
    return results


def _detection_job(
    *,
    threshold: float | None = 0.0,
    min_size: float | None = None,
    min_area: float | None = None,
    overlap: float | None = None,
    exact: bool = False,
    unknown: bool = False,
    classes: str | Sequence[str] = (),
    count: bool = False,
    zones: Markings = (),
    lines: Markings = (),
    every: int | None = None,
    track: bool = False,
    to: str | None = None,
    **reading: Any,
) -> str:
    search = search_options(threshold, min_size, overlap, exact, unknown, min_area)
    job = {"reading": _reading(reading), "search": search, "to": to, "every": every, "track": track}
    return to_json(job | selection(classes, count, zones, lines))


def detect(
    model: Path | _Fitted,
    images: Path | Sequence[Path] = (),
    *,
    dataset: Path | None = None,
    draw: Path | None = None,
    output: Path | None = None,
    crops: Path | None = None,
    skip_unreadable: bool = False,
    backbone: Path | None = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> list[dict[str, Any]]:
    """Find objects in images and folders, in the photos of a `dataset`, or in the frames of videos.

    `draw` is a folder to write each photo to with its boxes, or a video's name. `crops` is one for each box's pixels.
    `output` is a CSV file to write too. A photo that cannot be read raises an error once the others are done; with
    `skip_unreadable`, it only gives a warning. The `options` are those for reading, and these:

    - `threshold`, which is 0; `None` gives a whole precision–recall curve. `min_size`, `overlap` and `exact` are as for
      `Detector.detect`, and `min_area` drops a defect model's defects of fewer pixels.
    - `unknown` adds what lies outside every class's border, with a "label" of `None` and its "nearest" class.
    - `classes` are those to report, and `count` adds their "counts".
    - `zones` leaves only the boxes whose centre is in one, and counts those of each. It is a list, or a dict by name.
      A zone is a polygon's corners, or two opposite ones of a rectangle: in pixels, or all as shares from 0 to 1.
    - `to` is "coco", "voc" or "fddb", to write `output` in that format.
    - In a video it looks at one frame in `every` so many, and `track` gives each box a "track" that its object keeps.
      `lines` are given as zones are, and count the objects that cross them.
    """
    job = _detection_job(**options)
    (found, failures), notes = _native.detect_files(
        _open(model, backbone), as_list(images), (dataset, draw, output, crops), job, effective_n_jobs(n_jobs)
    )
    warn(notes)
    answers = [json.loads(photo) for photo in found]
    _report_failures(failures, len(failures) + len({answer["file"] for answer in answers}), skip_unreadable)
    return answers


def detect_video(
    model: Path | _Fitted,
    video: Path | int,
    *,
    draw: Path | None = None,
    output: Path | None = None,
    crops: Path | None = None,
    backbone: Path | None = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> Generator[Frame]:
    """Like `detect`, but it yields each `Frame` as it comes, of a file, a camera's number or an `rtsp://` address.

    A camera gives its newest frame each time, and goes on until the loop is left. What is written of it is kept then;
    of a file, only if it was read to its end.
    """
    opened = _open(model, backbone)
    source = video if isinstance(video, str | os.PathLike) else str(video)
    job = _detection_job(**options)
    frames = _native.Video(opened, source, (None, draw, output, crops), job, effective_n_jobs(n_jobs))
    try:
        for found, notes in iter(frames.next, None):
            warn(notes)
            if found is not None:
                frame = Frame(names=opened.box_classes(), image=found[1])
                frame._take(json.loads(found[0]))
                yield frame
    finally:
        frames.close()


def detect_stream(
    model: Path | _Fitted,
    stream: Path,
    *,
    draw: Path | None = None,
    output: Path | None = None,
    crops: Path | None = None,
    backbone: Path | None = None,
    n_jobs: int | None = -1,
    **options: Any,
) -> list[dict[str, Any]]:
    """Like `detect`, for each frame of a YUV4MPEG2 file or named pipe."""
    paths, job = (None, draw, output, crops), _detection_job(**options)
    frames, notes = _native.detect_stream(_open(model, backbone), stream, paths, job, effective_n_jobs(n_jobs))
    warn(notes)
    return [json.loads(frame) for frame in frames]


def evaluate(
    model: Path | _Fitted,
    data: Path,
    *,
    report: Path | None = None,
    closed_set: bool = False,
    accept: float | None = None,
    threshold: float = 0.0,
    against: Path | None = None,
    negatives: Path | Sequence[Path] = (),
    protocol: str = "voc",
    class_map: Mapping[str, str] | None = None,
    min_size: float | None = None,
    min_area: float | None = None,
    overlap: float | None = None,
    exact: bool = False,
    backbone: Path | None = None,
    n_jobs: int | None = -1,
    **reading: Any,
) -> dict[str, Any]:
    """Measure a model on labelled data. `report` is an HTML file to write, with charts and the worst mistakes.

    Boxes are scored by the `protocol`: "voc", "voc07", "coco", "fddb" or "uiuc". `class_map` pairs names of the data's
    classes with those that the detector has for them. `negatives` are folders of photos without its objects, and so
    may `data` be; "empty_scenes" counts the false alarms in those. Precision, recall and all counts are at the
    `threshold`. `against` is another detector's file, to learn whether this one is really better.
    """
    search = search_options(threshold, min_size, overlap, exact, min_area=min_area)
    for_boxes = {"protocol": protocol, "class_map": dict(class_map or {}), "search": search}
    for_boxes["negatives"] = as_list(negatives)
    job = to_json({"reading": _reading(reading), "closed_set": closed_set, **for_boxes})
    opened = _accepting(_open(model, backbone), accept)
    measures, notes = _native.evaluate(opened, data, report, against, job, effective_n_jobs(n_jobs))
    warn(notes)
    return dict(json.loads(measures))


def adjust(
    model: Path | _Fitted,
    output: Path,
    *,
    accept: float | None = None,
    threshold: float | Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Save a copy that accepts this share of each class's rows or objects, or of good photos. Returns its summary.

    A detector's `threshold` is the score that is to become 0, for all classes or for each of some.
    """
    if accept is None and threshold is None:
        raise ValueError("give a share to accept, or a threshold")
    moved = _accepting(_open(model), accept)
    if threshold is not None:
        moved = moved.with_thresholds(to_json(dict(threshold) if isinstance(threshold, Mapping) else threshold))
    moved.save_as(output)
    return dict(json.loads(moved.describe()))


def score(
    truth: Path,
    results: Path,
    *,
    protocol: str = "voc",
    threshold: float = 0.0,
    class_map: Mapping[str, str] | None = None,
    n_jobs: int | None = -1,
    **reading: Any,
) -> dict[str, Any]:
    """Score a file of any detector's results against labelled photos. The options are as for `evaluate`."""
    job = {
        "reading": _reading(reading),
        "protocol": protocol,
        "threshold": threshold,
        "class_map": dict(class_map or {}),
    }
    measures, notes = _native.score(truth, results, to_json(job), effective_n_jobs(n_jobs))
    warn(notes)
    return dict(json.loads(measures))


def inspect(
    path: Path, *, draw: Path | None = None, weights: bool = False, n_jobs: int | None = -1, **reading: Any
) -> Any:
    """Say what a model, a table or a folder of photos holds. For photos with boxes, that is a list of the photos.

    `draw` is a folder to write each photo to, with its labelled boxes. `weights` adds those of a linear model, or of
    one of the paper's cones.
    """
    inspection, notes = _native.inspect(path, draw, weights, to_json(_reading(reading)), effective_n_jobs(n_jobs))
    warn(notes)
    return json.loads(inspection)


def label(
    folder: Path, *, port: int = 0, open_browser: bool = True, features: Path | None = None, n_jobs: int | None = -1
) -> None:
    """Serve the labelling page for a folder of photos, until Ctrl-C. `polycone.Labelling` does its work without it."""
    Labelling(folder, features=features, n_jobs=n_jobs).serve(port=port, open_browser=open_browser)


def convert(
    data: Path, to: str, output: Path, *, masks: bool = False, n_jobs: int | None = -1, **reading: Any
) -> dict[str, Any]:
    """Write labelled photos as "coco", "voc" or "yolo". Returns the numbers of `photos` and `boxes`.

    With `masks`, each box without an outline gets the one that SAM finds in it, and `outlined` counts those.
    """
    written, notes = _native.convert(data, to, output, masks, to_json(_reading(reading)), effective_n_jobs(n_jobs))
    warn(notes)
    return dict(json.loads(written))


def embed(
    images: Path | Sequence[Path],
    features: Path,
    output: Path,
    *,
    no_cache: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
) -> dict[str, Any]:
    """Write photos' features to a `.npy` file. Returns its `rows` and `features`, and the file of the `names`."""
    job = to_json({"features": features, "no_cache": no_cache, "seed": random_state})
    written, notes = _native.embed_files(as_list(images), output, job, effective_n_jobs(n_jobs))
    warn(notes)
    return dict(json.loads(written))


def export(
    model: Path | _Fitted,
    output: Path,
    *,
    threshold: float | None = None,
    size: tuple[int, int] | None = None,
    max_boxes: int | None = None,
) -> None:
    """Write a model as an ONNX file. With a `threshold`, a detector gives only the boxes that score so much.

    With a `size`, width first, a model of photos takes only such images, and has fixed shapes and no loops. A detector
    then gives `max_boxes` rows.
    """
    _, notes = _native.export(_open(model), output, threshold, size, max_boxes)
    warn(notes)


def draw(image: Any, boxes: Iterable[Any], classes: Sequence[str] = ()) -> NDArray[np.uint8]:
    """An RGB copy of a path, an array or a Pillow image, with `boxes` on it.

    Each box is a `Detection`, an `Unknown`, a `Pose`, or one of the "boxes" that `detect` returns. A class's name gives
    it its colour, and no two of a model's `classes` share one.
    """
    return drawn(image, boxes, classes, {})


def write_samples(folder: Path) -> None:
    """Write the data that `polycone demo` uses into an existing folder: digits, drawn scenes, boards and a portrait."""
    _native.write_samples(folder)

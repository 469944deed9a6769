"""Exported detectors in onnxruntime, beside polycone on the same test photos and one thread."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from common import in_turns, main, one_core, polycone, table
from detection import Photos, labelled, score
from one_pass import trained
from PIL import Image, ImageOps
from polycone import Detector

# The most that the mean AP50 over all the cases may differ by, in points.
TOLERANCE = 0.5
FIXED_TOLERANCE = 1.5
SETS = ["kangaroo", "raccoon", "people", "aquarium", "steel"]
TIMED_PHOTOS = 3
FACES = "dlib-faces"


def pixels_of(photo: dict[str, Any], size: list[int]) -> np.ndarray:
    """Stretched to the size, as a user of a fixed export would."""
    return np.asarray(ImageOps.exif_transpose(Image.open(photo["file"])).convert("RGB").resize(size, Image.BICUBIC))


def exported(model: Path | str, folder: str, *flags: str) -> onnxruntime.InferenceSession:
    polycone("export", model, "-o", Path(folder, "model.onnx"), *flags)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(Path(folder, "model.onnx"), options)


def figures(model: Path | str, data: Path, split: str) -> list[float]:
    """The AP50s of polycone and of both exports, and the exports' times over polycone's."""
    photos = labelled(data, "--split", split)
    size = np.median([photo["size"] for photo in photos], axis=0).astype(int).tolist()
    ours = Detector.load(model).set_params(n_jobs=1)
    with tempfile.TemporaryDirectory() as folder:
        sessions = [exported(model, folder), exported(model, folder, "--size", "{}x{}".format(*size))]

    def run(session: onnxruntime.InferenceSession, pixels: np.ndarray) -> list[tuple[str, list[float], float]]:
        names = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
        boxes, scores, labels = (own.tolist() for own in session.run(["boxes", "scores", "labels"], {"image": pixels}))
        return [(names[k], box, value) for k, box, value in zip(labels, boxes, scores, strict=True) if box[2] > 0]

    def ap(detect: Any) -> float:
        found: Photos = []
        for photo in photos:
            zoom = np.tile(np.divide(photo["size"], size), 2)
            boxes = detect(pixels_of(photo, size))
            boxes = [{"label": label, "box": (zoom * box).tolist(), "score": value} for label, box, value in boxes]
            found.append({"file": photo["file"], "boxes": boxes})
        return np.mean(list(score(data, found, "--split", split).values()))

    ways = [lambda pixels: ours.detect(pixels, threshold=None), *(lambda x, own=own: run(own, x) for own in sessions)]
    timed = [pixels_of(photo, size) for photo in photos[:TIMED_PHOTOS]]
    with one_core():
        works = (lambda way=way: [way(pixels) for pixels in timed] for way in [ours.detect, *ways[1:]])
        own_time, *times = in_turns(*works, repeats=2)
    return [*map(ap, ways), *(time / own_time for time in times)]


def detectors(arguments: Namespace) -> None:
    def of_set(name: str) -> list[float]:
        data = arguments.data / "images" / name
        with tempfile.TemporaryDirectory() as folder:
            trained(data, Path(folder, "model"))
            return figures(Path(folder, "model"), data, "test")

    def row(name: str, own: list[float]) -> list[object]:
        return [name, *own[:3], *(f"{ratio:.1f}×" for ratio in own[3:])]

    sets = list(map(of_set, SETS))
    means = np.mean(sets, axis=0).tolist()
    faces = figures("builtin:face", arguments.data / "images" / FACES, "test")
    header = ["", "AP50 in polycone", "Exported", "With `--size`", "Time, in times ours", "With `--size`"]
    rows = [*(row(f"`{name}`", own) for name, own in zip(SETS, sets, strict=True)), row("Mean", means)]
    table("Exported detectors", header, [*rows, row(f"`builtin:face` on `{FACES}`", faces)])
    if abs(means[0] - means[1]) > TOLERANCE or abs(means[0] - means[2]) > FIXED_TOLERANCE:
        raise SystemExit("the mean AP50 of the exports is too far from polycone's")


if __name__ == "__main__":
    main(__doc__, {"detectors": detectors})

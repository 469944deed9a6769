"""Exported detectors in onnxruntime, beside polycone on the same test photos."""

import json
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import onnxruntime
from common import main, polycone, table
from detection import Photos, labelled, score
from PIL import Image, ImageOps

# The most that the mean AP50 over all the cases may differ by, in points.
TOLERANCE = 0.5
CASES = [
    ("kangaroo", "DINOv2", ["--features", "dinov2"]),
    ("raccoon", "DINOv2", ["--features", "dinov2"]),
    ("steel", "DINOv2", ["--features", "dinov2"]),
    ("aquarium", "DINOv2", ["--features", "dinov2"]),
    ("raccoon", "ResNet-18", ["--features", "resnet18", "--effort", "fast"]),
    ("penn-fudan", "templates", ["--search", "templates"]),
    ("bccd", "templates", ["--search", "templates"]),
]


def in_onnxruntime(model: Path, photos: Photos) -> Photos:
    session = onnxruntime.InferenceSession(model)
    names = json.loads(session.get_modelmeta().custom_metadata_map["classes"])

    def detect(file: str) -> dict[str, object]:
        pixels = np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))
        outputs = (output.tolist() for output in session.run(["boxes", "scores", "labels"], {"image": pixels}))
        boxes = [{"box": box, "score": value, "label": names[k]} for box, value, k in zip(*outputs, strict=True)]
        return {"file": file, "boxes": boxes}

    return [detect(photo["file"]) for photo in photos]


def detectors(arguments: Namespace) -> None:
    def row(name: str, kind: str, flags: list[str]) -> list[object]:
        data = arguments.data / "images" / name
        photos = labelled(data, "--split", "test")
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            polycone("train", "detector", data, "--split", "train", "-o", model, *flags)
            polycone("export", model, "-o", model.with_suffix(".onnx"))
            ours = polycone("detect", model, "--dataset", data, "--split", "test", "--all", "--json")
            theirs = in_onnxruntime(model.with_suffix(".onnx"), photos)
        aps = (np.mean(list(score(data, found, "--split", "test").values())) for found in (ours.lines(), theirs))
        return [f"`{name}`, {kind}", *aps]

    rows = [row(*case) for case in CASES]
    means = np.mean([aps for _, *aps in rows], axis=0)
    table(
        "Exported detectors", ["Set and detector", "AP50 in polycone", "AP50 in onnxruntime"], [*rows, ["Mean", *means]]
    )
    if abs(means[0] - means[1]) > TOLERANCE:
        raise SystemExit(f"the mean AP50 of the exports is more than {TOLERANCE} points from polycone's")


if __name__ == "__main__":
    main(__doc__, {"detectors": detectors})

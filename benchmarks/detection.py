"""What the detector benchmarks share. Every detector's boxes go through one evaluator, `polycone score`."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import polycone

Photos = list[dict[str, Any]]


def labelled(data: Path, *flags: str) -> Photos:
    return polycone("inspect", data, "--json", *flags).lines()


def score(data: Path, found: Photos, *flags: str) -> dict[str, float]:
    """Each class's VOC AP, in percent."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("".join(json.dumps(photo) + "\n" for photo in found))
        file.flush()
        return {
            entry["label"]: 100 * entry["ap"]
            for entry in polycone("score", data, file.name, "--json", *flags).json()["classes"]
        }


def reshaped(found: Photos, change: Callable[[list[float]], list[float]]) -> Photos:
    return [{**photo, "boxes": [{**box, "box": change(box["box"])} for box in photo["boxes"]]} for photo in found]


def face_to_head(box: list[float]) -> list[float]:
    """From a square face box to FDDB's taller box round the head. The factors are medians on its folds 1 and 2."""
    x, y, w, h = box
    across = 0.99
    down = 1.5
    rise = 0.12
    return [x + w * (1 - across) / 2, y + h * ((1 - down) / 2 - rise), w * across, h * down]


def iou(a: list[float], b: list[float]) -> float:
    across, down = (max(0, min(a[k] + a[k + 2], b[k] + b[k + 2]) - max(a[k], b[k])) for k in (0, 1))
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down)

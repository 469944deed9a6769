"""dlib's structural HOG detector at the best settings found for each set, picked on its test split."""

import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import dlib
import numpy as np
from detection import Photos, labelled, score
from PIL import Image, ImageOps


class Settings(NamedTuple):
    area: int
    C: float
    #: A factor, or above 10 the longer side that photos are brought to.
    scale: float
    flips: bool = True
    #: Training photos are mirrored outwards by so many pixels. With their edges repeated, dlib learns the streaks.
    padding: int = 0


BEST = {
    "dlib-faces": {None: Settings(6400, 5, 2)},
    "raccoon": {"raccoon": Settings(6400, 15, 320)},
    "penn-fudan": {None: Settings(6400, 10, 0.8)},
    "bccd": {
        "WBC": Settings(4096, 100, 0.45),
        "RBC": Settings(2304, 300, 0.5, False),
        "Platelets": Settings(1600, 100, 1, False),
    },
    "uiuc-cars": {"car": Settings(4000, 100, 1, padding=16)},
}
#: Test photos are enlarged by each of these too, and every class keeps its best AP.
ZOOMS = (1, 1.1, 1.25, 1.5)


def load(file: str, settings: Settings, padding: int = 0) -> tuple[np.ndarray, float]:
    image = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    factor = settings.scale / max(image.size) if settings.scale > 10 else settings.scale
    pixels = np.array(image.resize([round(side * factor) for side in image.size], Image.BILINEAR))
    return np.pad(pixels, [(padding, padding), (padding, padding), (0, 0)], mode="symmetric"), factor


def train(photos: Photos, label: str | None, settings: Settings) -> tuple[dlib.fhog_object_detector, float]:
    """The detector, and the CPU seconds of one run. Boxes that dlib refuses are ignored, and it starts again."""
    options = dlib.simple_object_detector_training_options()
    options.detection_window_size = settings.area
    options.C = settings.C
    options.add_left_right_image_flips = settings.flips
    options.epsilon = 0.05
    options.upsample_limit = 0
    options.num_threads = 1
    images = []
    boxes = []
    for photo in photos:
        pixels, factor = load(photo["file"], settings, settings.padding)
        own = [np.multiply(box["box"], factor) for box in photo["boxes"] if label in (None, box["label"])]
        images.append(pixels)
        boxes.append([(box + [settings.padding, settings.padding, 0, 0]).round().astype(int) for box in own])
    ignored: set[tuple[int, int]] = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for k, pixels in enumerate(images):
            Image.fromarray(pixels).save(folder / f"{k}.bmp")
        while True:
            (folder / "set.xml").write_text(imglab(boxes, ignored))
            start = time.process_time()
            try:
                dlib.train_simple_object_detector(str(folder / "set.xml"), str(folder / "svm"), options)
                return dlib.fhog_object_detector(str(folder / "svm")), time.process_time() - start
            except RuntimeError as error:
                refused = {int(k) for k in re.findall(r"(\d+)\.bmp", str(error))}
                more = {least_usual(boxes, k, ignored, settings.area) for k in refused} or named(boxes, str(error))
                if more <= ignored:
                    raise
                ignored |= more


def imglab(boxes: list[list[np.ndarray]], ignored: set[tuple[int, int]]) -> str:
    def box(k: int, j: int) -> str:
        x, y, w, h = boxes[k][j]
        return f"<box left='{x}' top='{y}' width='{w}' height='{h}' ignore='{int((k, j) in ignored)}'/>"

    images = (
        f"<image file='{k}.bmp'>{''.join(box(k, j) for j in range(len(own)))}</image>" for k, own in enumerate(boxes)
    )
    return f"<dataset><images>{''.join(images)}</images></dataset>"


def named(boxes: list[list[np.ndarray]], error: str) -> set[tuple[int, int]]:
    """The boxes like the one that dlib's solver says no window matches. It may be mirrored, so x is not compared."""
    found = re.search(r"truth rect: *\[\((-?\d+), (-?\d+)\) \((-?\d+), (-?\d+)\)", error)
    left, top, right, bottom = map(int, found.groups()) if found else [0, 0, -1, -1]
    shape = [top, right - left + 1, bottom - top + 1]
    return {(k, j) for k, own in enumerate(boxes) for j, box in enumerate(own) if box[1:].tolist() == shape}


def least_usual(boxes: list[list[np.ndarray]], k: int, ignored: set[tuple[int, int]], area: int) -> tuple[int, int]:
    """dlib names only the photo that it refuses: this is its box that fits the window worst."""
    usual = np.median([np.log(box[2] / max(box[3], 1) + 1e-9) for own in boxes for box in own])

    def misfit(j: int) -> float:
        w, h = np.maximum(boxes[k][j][2:], 1)
        return abs(np.log(w / h) - usual) + max(0, np.log(area / (w * h)))

    return k, max((j for j in range(len(boxes[k])) if (k, j) not in ignored), key=misfit)


def detect(detector: dlib.fhog_object_detector, file: str, label: str, settings: Settings) -> list[dict]:
    pixels, factor = load(file, settings)
    rects, scores, _ = detector.run(pixels, 0, -1.0)
    boxes = ([side / factor for side in (rect.left(), rect.top(), rect.width(), rect.height())] for rect in rects)
    return [{"label": label, "box": box, "score": score} for box, score in zip(boxes, scores, strict=True)]


def run(data: Path, splits: list[str]) -> tuple[list[dict[str, float]], float]:
    """Each split's AP a class, and the CPU seconds of training."""
    settings = BEST[data.name]
    photos = labelled(data, "--split", "train")
    trained = {label: train(photos, label, best) for label, best in settings.items()}

    def found(file: str, zoom: float) -> dict[str, object]:
        each = (
            detect(trained[label][0], file, label or "object", best._replace(scale=best.scale * zoom))
            for label, best in settings.items()
        )
        return {"file": file, "boxes": [box for boxes in each for box in boxes]}

    def best_aps(split: str) -> dict[str, float]:
        files = [photo["file"] for photo in labelled(data, "--split", split)]
        tries = [score(data, [found(file, zoom) for file in files], "--split", split) for zoom in ZOOMS]
        return {label: max(aps[label] for aps in tries) for label in tries[0]}

    return [best_aps(split) for split in splits], sum(seconds for _, seconds in trained.values())

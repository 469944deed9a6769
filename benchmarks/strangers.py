"""What a detector's borders reject: false boxes in photos of other things, beside the objects that it still finds."""

import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import main, polycone, table
from detection import labelled

MAX_PHOTOS = 40
#: For each set that is trained on, the photos without its objects.
STRANGERS = {
    "kangaroo": ["raccoon", "backgrounds/inria-train-neg", "caltech101/test/Leopards"],
    "people": ["kangaroo", "backgrounds/non-face-scenes"],
}
#: Other photos of the same class.
ELSEWHERE = {"people": "inria-person-subset"}
HEADER = ["Detector", "On", "A linear head", "The head's cone alone", "With its border"]


def some_photos(data: Path, folder: Path) -> Path:
    """A folder with the first photos of a set's test split, or of a plain folder."""
    is_labelled = any(data.glob("test.*"))
    files = (
        [photo["file"] for photo in labelled(data, "--split", "test")] if is_labelled else sorted(data.glob("*.jpg"))
    )
    folder.mkdir()
    for file in files[:MAX_PHOTOS]:
        shutil.copy(file, folder)
    return folder


def models(data: Path, folder: Path) -> list[Path]:
    """One for each column."""
    linear, cone, closed = (folder / name for name in ("linear", "cone", "closed"))
    train = ["train", "detector", data, "--split", "train"]
    polycone(*train, "--features", "dinov2", "--method", "svm", "--accept", 1, "-o", linear)
    polycone(*train, "-o", closed)
    polycone("adjust", closed, "--accept", 1, "-o", cone)
    return [linear, cone, closed]


def rows_of(images: Path, name: str, folder: Path) -> Iterator[list[object]]:
    each = models(images / name, folder)

    def measured(*words: object) -> list[Any]:
        return [polycone("eval", model, *words, "--json").json() for model in each]

    def found(*words: object) -> list[int]:
        return [figures["classes"][0]["at_threshold"]["hits"] for figures in measured(*words)]

    mixed: list[object] = []
    for number, other in enumerate(STRANGERS[name]):
        photos = some_photos(images / other, folder / str(number))
        mixed += ["--negatives", photos]
        false_boxes = [figures["empty_scenes"]["false_alarms"] for figures in measured(photos)]
        yield [f"`{name}`", f"`{other}`: false boxes", *false_boxes]
    test = [images / name, "--split", "test"]
    yield [f"`{name}`", "its test split: objects found", *found(*test)]
    if name in ELSEWHERE:
        yield [f"`{name}`", f"`{ELSEWHERE[name]}`: objects found", *found(images / ELSEWHERE[name])]
    aps = [100 * figures["mean_ap"] for figures in measured(*test, *mixed)]
    yield [f"`{name}`", "its test split with all those strangers: AP50", *aps]


def pairs(arguments: Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        for name in STRANGERS:
            with tempfile.TemporaryDirectory() as folder:
                yield from rows_of(arguments.data / "images", name, Path(folder))

    table("Strangers", HEADER, rows())


if __name__ == "__main__":
    main(__doc__, {"pairs": pairs})

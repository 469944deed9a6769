"""Trains `builtin:face`: `python scripts/train_face.py DATA MODEL`, with `polycone` on the PATH."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

FLAGS = "--name face --components 4 --grouping appearance --mirror pair --rotation 15 --cell 6 --window 48x48"
FLAGS += " --scale-step 1.26"
#: Folds 1 and 2 chose the flags, and folds 8 to 10 are the test.
FOLDS = range(3, 8)
#: The whole score with the best F1 on folds 1 and 2.
THRESHOLD = 3
#: FDDB's box round a head is so many times as wide and as high as the face's square, and starts this share higher.
ACROSS, DOWN, RISE = 0.99, 1.5, 0.12
#: A smaller face is neither learned nor taken for background.
MIN_SIDE = 30


def labelled(data: Path) -> list[dict[str, Any]]:
    listing = subprocess.check_output(["polycone", "--quiet", "inspect", data, "--split", "train", "--json"], text=True)
    return [json.loads(line) for line in listing.splitlines()]


def as_square(head: list[float]) -> list[float]:
    x, y, w, h = head
    side = (w / ACROSS * h / DOWN) ** 0.5
    return [x + (w - side) / 2, y + (h - side) / 2 + RISE * side, side, side]


def of_fddb(data: Path) -> list[dict[str, Any]]:
    """Those folds, without the photos that have a near copy anywhere."""
    names = {name for fold in FOLDS for name in (data / f"FDDB-folds/FDDB-fold-{fold:02}.txt").read_text().split()}
    files = {data / f"originalPics/{name}.jpg" for name in names}
    files -= {data / name for name in (data / "near-duplicates.txt").read_text().split()}
    photos = [photo for photo in labelled(data) if Path(photo["file"]) in files]
    for face in (face for photo in photos for face in photo["boxes"]):
        face["box"] = as_square(face["box"])
        face["ignore"] = face["box"][2] < MIN_SIDE
    return photos


def as_coco(photos: list[dict[str, Any]]) -> dict[str, Any]:
    images = [{"id": k, "file_name": photo["file"]} for k, photo in enumerate(photos)]
    faces = [(k, face) for k, photo in enumerate(photos) for face in photo["boxes"]]
    annotations = [
        {"id": number, "image_id": k, "category_id": 1, "bbox": face["box"], "iscrowd": int(face.get("ignore", False))}
        for number, (k, face) in enumerate(faces)
    ]
    return {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "face"}]}


if __name__ == "__main__":
    images, model = Path(sys.argv[1]).resolve() / "images", sys.argv[2]
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "faces.json")
        labels.write_text(json.dumps(as_coco(labelled(images / "caltech-web-faces") + of_fddb(images / "fddb"))))
        trained = Path(folder, "trained")
        training = ["polycone", "train", "detector", labels, "--negatives", images / "backgrounds", "-o", trained]
        subprocess.run([*training, *FLAGS.split(), *sys.argv[3:]], check=True)
        subprocess.run(["polycone", "adjust", trained, "--threshold", str(THRESHOLD), "-o", model], check=True)

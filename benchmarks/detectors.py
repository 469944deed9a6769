"""Detectors on rigid objects, and templates beside dlib: all-point VOC AP at IoU 0.5 on the test splits."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import Run, main, polycone, table
from detection import Photos, face_to_head, labelled, reshaped, score
from PIL import Image

SETS = ["dlib-faces", "bccd", "uiuc-cars", "fddb", "road-signs", "microcontrollers"]
TEMPLATES = ["--search", "templates"]
#: The size of a 24-megapixel photo, and how many of them are trained on.
LARGE_PHOTO = (6000, 4000)
LARGE_PHOTOS = 6


def summary(aps: dict[str, float]) -> str:
    if len(aps) > 3:
        return f"mean {np.mean(list(aps.values())):.1f}"
    return " / ".join(f"{label} {ap:.1f}" if len(aps) > 1 else f"{ap:.1f}" for label, ap in aps.items())


def test_splits(name: str) -> list[str]:
    return ["test", "test-scale"] if name == "uiuc-cars" else ["test"]


def trained(data: Path, *flags: object) -> tuple[Run, str]:
    """The training run, and its model's AP on each test split."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        run = polycone("train", "detector", data, "--split", "train", "-o", model, "--json", *flags)
        results = [polycone("eval", model, data, "--split", split, "--json").json() for split in test_splits(data.name)]
    aps = ({entry["label"]: 100 * entry["ap"] for entry in result["classes"]} for result in results)
    return run, "; ".join(map(summary, aps))


def sets(arguments: Namespace) -> None:
    def row(name: str) -> list[object]:
        run, aps = trained(arguments.data / "images" / name)
        return [f"`{name}`", run.json()["search"], aps, round(run.cpu_seconds), round(run.peak_mb)]

    table("Detectors", ["With no flags", "It takes", "AP", "Training, CPU seconds", "Peak MB"], map(row, SETS))


def templates(arguments: Namespace) -> None:
    import dlib
    import dlib_peer

    def row(name: str) -> list[object]:
        data = arguments.data / "images" / name
        run, aps = trained(data, *TEMPLATES, "--threads", 1)
        their_aps, theirs = dlib_peer.run(data, test_splits(name))
        times = [f"{run.cpu_seconds:.1f}", f"{theirs:.1f}", f"{theirs / run.cpu_seconds:.1f}×"]
        return [f"`{name}`", aps, "; ".join(map(summary, their_aps)), *times]

    header = ["`--search templates`", "AP", f"dlib {dlib.__version__}'s", "Training, CPU seconds", "dlib's", "Ratio"]
    table("Templates beside dlib", header, map(row, dlib_peer.BEST))


def face(arguments: Namespace) -> None:
    import dlib
    import dlib_peer
    import yunet_peer

    def by_yunet(file: str) -> list[dict[str, object]]:
        found = yunet_peer.detect(np.array(Image.open(file).convert("RGB")))
        return [{"label": "face", "box": box, "score": value} for box, value in found]

    data = arguments.data / "images/fddb"
    flags = ["--split", "test", "--all", "--min-size", 24, "--json"]
    ours = polycone("detect", "builtin:face", "--dataset", data, *flags).lines()
    # dlib's window is 80 pixels wide, so its photos are enlarged to match.
    enlarged = dlib_peer.Settings(area=6400, C=0, scale=80 / 24)
    peer = dlib.get_frontal_face_detector()
    theirs = [{**photo, "boxes": dlib_peer.detect(peer, photo["file"], "face", enlarged)} for photo in ours]
    neural = [{**photo, "boxes": by_yunet(photo["file"])} for photo in ours]
    each = [reshaped(ours, face_to_head), reshaped(theirs, face_to_head), neural]
    aps = (score(data, found, "--split", "test")["face"] for found in each)
    header = ["FDDB's folds 8–10", "`builtin:face`", f"The face detector of dlib {dlib.__version__}", "YuNet"]
    table("The built-in face detector", header, [["AP, looking for faces from 24 pixels", *aps]])


def memory(arguments: Namespace) -> None:
    def peak(photos: Photos, folder: Path, *flags: object) -> int:
        images = []
        boxes = []
        for k, photo in enumerate(photos):
            (folder / f"{k}.jpg").symlink_to(Path(photo["file"]).resolve())
            images.append({"id": k, "file_name": f"{k}.jpg"})
            boxes += [{"image_id": k, "category_id": 1, "bbox": box["box"]} for box in photo["boxes"]]
        labels = folder / "set.json"
        labels.write_text(json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]}))
        return round(polycone("train", "detector", labels, *TEMPLATES, "-o", folder / "model", *flags).peak_mb)

    def enlarged(photo: dict, folder: Path) -> dict:
        file = folder / f"large-{Path(photo['file']).stem}.jpg"
        Image.open(photo["file"]).convert("RGB").resize(LARGE_PHOTO).save(file)
        factors = np.tile(np.divide(LARGE_PHOTO, photo["size"]), 2)
        return {"file": file, "boxes": [{"box": list(box["box"] * factors)} for box in photo["boxes"]]}

    def rows() -> Iterator[list[object]]:
        photos = labelled(arguments.data / "images/fddb", "--split", "train")
        with tempfile.TemporaryDirectory() as name:
            large = [enlarged(photo, Path(name)) for photo in photos[:LARGE_PHOTOS]]
            yield [f"{len(large)} photos of 24 megapixels", peak(large, Path(name))]
        with tempfile.TemporaryDirectory() as name:
            # The limit only shortens the run: the cache is full well before it.
            yield ["Ten times `fddb`, with `--time-limit 90`", peak(photos * 10, Path(name), "--time-limit", 90)]

    table("Templates' memory", ["Training templates on", "Peak MB"], rows())


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (sets, templates, face, memory)})

"""Default detectors: all-point VOC AP at IoU 0.5 on the test splits, with training time and peak memory."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import main, polycone, table
from detection import face_to_head, labelled, reshaped, score

SETS = ["dlib-faces", "raccoon", "penn-fudan", "bccd", "uiuc-cars", "fddb", "road-signs", "microcontrollers"]


def summary(aps: dict[str, float]) -> str:
    if len(aps) > 3:
        return f"mean {np.mean(list(aps.values())):.1f}"
    return " / ".join(f"{label} {ap:.1f}" if len(aps) > 1 else f"{ap:.1f}" for label, ap in aps.items())


def test_splits(name: str) -> list[str]:
    return ["test", "test-scale"] if name == "uiuc-cars" else ["test"]


def peer(data: Path) -> list[object]:
    """dlib's AP and CPU seconds."""
    import dlib_peer

    aps, _, cpu_seconds = dlib_peer.run(data, test_splits(data.name), threads=2)
    return ["; ".join(map(summary, aps)), cpu_seconds]


def sets(arguments: Namespace) -> None:
    def row(name: str) -> list[object]:
        data = arguments.data / "images" / name
        with tempfile.TemporaryDirectory() as folder:
            run = polycone("train", "detector", data, "--split", "train", "-o", f"{folder}/model", "--json")
            results = [
                polycone("eval", f"{folder}/model", data, "--split", s, "--json").json()["classes"]
                for s in test_splits(name)
            ]
        aps = "; ".join(summary({entry["label"]: 100 * entry["ap"] for entry in classes}) for classes in results)
        counts = " / ".join(
            str(sum(entry["at_threshold"][key] for entry in results[0])) for key in ("hits", "misses", "false_alarms")
        )
        return [
            name,
            run.json()["search"],
            aps,
            counts,
            run.seconds,
            run.cpu_seconds,
            round(run.peak_mb),
            *(peer(data) if name in arguments.dlib else [None] * 2),
        ]

    header = ["", "chosen", "AP", "found / missed / false at a score of 0", "seconds", "CPU seconds", "peak MB"]
    table("Default settings", [*header, "dlib's AP", "dlib's CPU seconds"], map(row, arguments.sets))


def face(arguments: Namespace) -> None:
    data = arguments.data / "images/fddb"
    found = polycone(
        "detect", "builtin:face", "--dataset", data, "--split", "test", "--all", "--min-size", 24, "--json"
    ).lines()
    table(
        "builtin:face on FDDB's folds 8–10",
        ["AP"],
        [score(data, reshaped(found, face_to_head), "--split", "test").values()],
    )


def memory(arguments: Namespace) -> None:
    """Links make ten copies of FDDB. The time limit only shortens the run: the cache is full well before it."""
    photos = labelled(arguments.data / "images/fddb", "--split", "train")

    def rows(folder: Path) -> Iterator[list[object]]:
        images = []
        boxes = []
        for k, photo in enumerate(photos * 10):
            (folder / f"{k}.jpg").symlink_to(Path(photo["file"]).resolve())
            images.append({"id": k, "file_name": f"{k}.jpg"})
            boxes += [{"image_id": k, "category_id": 1, "bbox": box["box"]} for box in photo["boxes"]]
        (folder / "set.json").write_text(
            json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "face"}]})
        )
        run = polycone("train", "detector", folder / "set.json", "-o", folder / "model", "--time-limit", 90)
        yield [len(images), run.seconds, round(run.peak_mb)]

    with tempfile.TemporaryDirectory() as folder:
        table("Ten times FDDB, with --time-limit 90", ["photos", "seconds", "peak MB"], rows(Path(folder)))


if __name__ == "__main__":
    chosen = {"nargs": "+", "choices": SETS, "default": SETS}
    dlib = {"nargs": "*", "choices": SETS[:5], "default": SETS[:5], "help": "the sets to train dlib on too"}
    main(__doc__, {"sets": sets, "face": face, "memory": memory}, sets=chosen, dlib=dlib)

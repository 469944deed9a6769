"""The default detector on objects that vary: AP by COCO's rules on the test splits, and speed beside YOLO."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import Run, main, one_core, polycone, table
from detection import labelled
from PIL import Image

SETS = ["raccoon", "penn-fudan", "kangaroo", "steel", "aquarium"]
#: These have masks too, and only their boxes are used here.
OUTLINED_SETS = ["people", "satellite", "nuclei"]
ABLATIONS = {
    "A linear head, `--method svm`": ["--features", "dinov2", "--method", "svm"],
    "`--features resnet18`": ["--features", "resnet18"],
}
#: YOLOv5n after 600 to 1,000 steps of 8 photos. These are quoted: no script here fine-tunes it.
QUOTED_YOLO = {
    "raccoon": "91.4 / 50.0",
    "kangaroo": "88.5 / 52.9",
    "steel": "30.1 / 9.3",
    "aquarium": "52.0 / 21.4",
    "people": "92.6 / 68.2",
    "satellite": "83.2 / 49.1",
    "nuclei": "80.3 / 50.1",
}
TIMED_PHOTOS = 40
SLOW_PHOTOS = 11
#: The longer side of a full HD frame.
LARGE_SIDE = 1920
FEW_PHOTOS = (10, 30)


def trained(data: Path, model: Path, *flags: object, split: object = "train") -> Run:
    return polycone("train", "detector", data, "--split", split, "-o", model, *flags)


def scored(data: Path, model: Path) -> dict[str, Any]:
    """COCO's figures on the test split. A class that the model lacks counts as 0."""
    results = model.with_suffix(".jsonl")
    results.write_text(polycone("detect", model, "--dataset", data, "--split", "test", "--all", "--json").out)
    return polycone("score", data, results, "--split", "test", "--protocol", "coco", "--json").json()


def both_aps(figures: dict[str, Any]) -> str:
    """At an IoU of 0.5, and from 0.5 to 0.95."""
    return f"{100 * figures['AP50']:.1f} / {100 * figures['AP']:.1f}"


def tested(data: Path, model: Path) -> str:
    return both_aps(scored(data, model))


def usual_size(data: Path) -> list[float]:
    return np.median([photo["size"] for photo in labelled(data, "--split", "train")], axis=0).tolist()


def accuracy(arguments: Namespace) -> None:
    import yolo_peer

    def row(name: str) -> list[object]:
        data = arguments.data / "images" / name
        with tempfile.TemporaryDirectory() as folder:
            run = trained(data, Path(folder, "model"), "--json")
            aps = tested(data, Path(folder, "model"))
        theirs = round(yolo_peer.training_seconds(usual_size(data))) if name in QUOTED_YOLO else None
        costs = [round(run.cpu_seconds), theirs, round(run.peak_mb)]
        return [f"`{name}`", run.json()["search"], aps, QUOTED_YOLO.get(name), *costs]

    header = ["With no flags", "It takes", "AP50 / AP50:95", "YOLOv5n's, quoted", "Training, CPU seconds"]
    header += [f"YOLOv5n's {yolo_peer.STEPS} steps", "Peak MB"]
    table("Objects that vary", header, map(row, SETS + OUTLINED_SETS))


def best(arguments: Namespace) -> None:
    def row(name: str) -> list[object]:
        data = arguments.data / "images" / name
        files = [photo["file"] for photo in labelled(data, "--split", "test")][:SLOW_PHOTOS]
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            run = trained(data, model, "--effort", "best", "--json")
            figures = [tested(data, model), round(run.cpu_seconds), round(1000 * detection_timer(model, files)())]
        return [f"`{name}`", run.json()["search"] + " and SAM" * run.json()["has_sam"], *figures]

    header = [
        "With `--effort best`",
        "It takes",
        "AP50 / AP50:95",
        "Training, CPU seconds",
        "A photo on one thread, ms",
    ]
    table("Objects that vary, the best effort", header, map(row, SETS + OUTLINED_SETS))


def ablations(arguments: Namespace) -> None:
    def cell(data: Path, flags: list[str]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            run = trained(data, Path(folder, "model"), *flags)
            return f"{tested(data, Path(folder, 'model'))}, {run.cpu_seconds:.0f} s"

    def row(variant: str) -> list[object]:
        return [variant, *(cell(arguments.data / "images" / name, ABLATIONS[variant]) for name in SETS)]

    table("Objects that vary, ablations", ["Ablation", *(f"`{name}`" for name in SETS)], map(row, ABLATIONS))


def few(arguments: Namespace) -> None:
    def cell(data: Path, count: int) -> str:
        files = [photo["file"] for photo in labelled(data, "--split", "train")]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "some.txt").write_text("\n".join(np.random.default_rng(0).permutation(files)[:count]))
            trained(data, folder / "model", split=folder / "some.txt")
            return tested(data, folder / "model")

    def row(count: int) -> list[object]:
        return [f"From {count} photos", *(cell(arguments.data / "images" / name, count) for name in SETS)]

    table("Objects that vary, few photos", ["With no flags", *(f"`{name}`" for name in SETS)], map(row, FEW_PHOTOS))


def detection_timer(model: Path, files: list[str]) -> Callable[[], float]:
    """Gives the seconds that one more photo takes, from its file to its boxes."""

    def seconds(some: list[str]) -> float:
        return polycone("detect", model, *some, "--threads", 1).seconds

    return lambda: (seconds(files) - seconds(files[:1])) / (len(files) - 1)


def enlarged(file: str, folder: Path) -> str:
    image = Image.open(file).convert("RGB")
    size = [round(side * LARGE_SIDE / max(image.size)) for side in image.size]
    copy = folder / f"{Path(file).stem}.jpg"
    image.resize(size, Image.Resampling.BICUBIC).save(copy, quality=90)
    return str(copy)


def photo_times(data: Path) -> tuple[list[float], str]:
    """The seconds of a photo in both YOLOs, by default and with `--effort fast`, and of its large copy by default.

    Then the AP of `--effort fast`.
    """
    import yolo_peer

    files = [photo["file"] for photo in labelled(data, "--split", "test")][:TIMED_PHOTOS]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trained(data, folder / "default")
        trained(data, folder / "fast", "--effort", "fast")
        networks = yolo_peer.v5n(), yolo_peer.v11n()
        timers = [yolo_peer.photo_timer(own, usual_size(data), folder / "yolo.onnx") for own in networks]
        timers += [detection_timer(folder / own, files) for own in ("default", "fast")]
        with one_core():
            times = np.min([[timer() for timer in timers] for _ in range(3)], axis=0)
            large = detection_timer(folder / "default", [enlarged(file, folder) for file in files])()
        return [*times, large], tested(data, folder / "fast")


def speed(arguments: Namespace) -> None:
    def row(name: str, times: list[float], fast_aps: str) -> list[object]:
        v5n, v11n, default, fast, large = (1000 * own for own in times)
        ours = (f"{own:.1f} ms, {own / v5n:.2f}×" for own in (default, fast))
        return [name, f"{v5n:.1f} ms", f"{v11n:.1f} ms", *ours, fast_aps, f"{large:.0f} ms, {large / default:.1f}×"]

    rows = {f"`{name}`": photo_times(arguments.data / "images" / name) for name in QUOTED_YOLO}
    rows["Geometric mean"] = np.exp(np.log([times for times, _ in rows.values()]).mean(axis=0)).tolist(), ""
    header = ["A photo of", "YOLOv5n", "YOLO11n", "No flags", "`--effort fast`", "Its AP50 / AP50:95"]
    header.append(f"No flags, at {LARGE_SIDE} pixels")
    table("A photo, one thread", header, (row(name, *own) for name, own in rows.items()))


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (accuracy, best, ablations, few, speed)})

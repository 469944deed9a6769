"""Detectors that outline: COCO's mask AP on the test splits, and SAM beside transformers' in PyTorch."""

import json
import os
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
from common import fastest, main, one_core, polycone, table
from detection import Photos, labelled
from one_pass import OUTLINED_SETS, TIMED_PHOTOS, both_aps, detection_timer, scored, trained
from PIL import Image

SAM = "facebook/sam2.1-hiera-tiny"
SAM_SIDE = 512
#: From PyTorch's tutorial on fine-tuning, which has another split. No script here trains it.
QUOTED_MASK_RCNN = {"people": "76.1"}
#: The photos of `nuclei` are laid side by side on a blank one of this size, until it has so many objects.
LARGE_SIZE = (6000, 4000)
CROWD = 1000


def write_boxes(photos: Photos, path: Path) -> Path:
    """A set with the boxes of these photos, and no outlines."""
    path.write_text("".join(json.dumps(photo) + "\n" for photo in photos))
    return path


def accuracy(arguments: Namespace) -> None:
    def row(name: str, has_outlines: bool, effort: str) -> list[object]:
        data = arguments.data / "images" / name
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            flags = ["--masks", "--effort", effort, "--json"]
            if has_outlines:
                run = trained(data, model, *flags)
            else:
                boxes = write_boxes(labelled(data, "--split", "train"), Path(folder, "boxes.jsonl"))
                run = polycone("train", "detector", boxes, "-o", model, *flags)
            figures = scored(data, model)
        shares = [own["sam_share"] for own in run.json()["classes"]]
        source = "the head" if max(shares) == 0 else "SAM" if min(shares) == 1 else "both"
        title = f"`{name}`, from its {'outlines' if has_outlines else 'boxes'}"
        title += f", `--effort {effort}`" * (effort != "normal")
        aps = [both_aps(figures["masks"]), both_aps(figures)]
        return [title, source, *aps, round(run.cpu_seconds), QUOTED_MASK_RCNN.get(name) if has_outlines else None]

    runs = [(name, True, "normal") for name in OUTLINED_SETS]
    runs += [("people", False, effort) for effort in ("fast", "normal", "best")]
    header = ["With `--masks`", "They come from", "Masks' AP50 / AP50:95", "Boxes'", "Training, CPU seconds"]
    table("Masks", [*header, "Mask R-CNN's masks, quoted"], (row(*own) for own in runs))


def pytorch_seconds() -> float:
    """Of SAM's encoder alone, in float32."""
    import torch
    from transformers import Sam2Model

    torch.set_num_threads(1)
    encoder = Sam2Model.from_pretrained(SAM).vision_encoder.eval()
    pixels = torch.rand(1, 3, SAM_SIDE, SAM_SIDE)
    with torch.inference_mode():
        return fastest(lambda: encoder(pixels))


def outlining_seconds(photos: Photos, folder: Path) -> float:
    """Of one more photo with one large box, from its file to its mask."""

    def seconds(some: Photos) -> float:
        boxes = write_boxes([{**photo, "boxes": photo["boxes"][:1]} for photo in some], folder / "boxes.jsonl")
        return polycone("convert", boxes, "--to", "coco", "--masks", "-o", folder / "out.json", "--threads", 1).seconds

    return (min(seconds(photos) for _ in range(2)) - min(seconds(photos[:1]) for _ in range(2))) / (len(photos) - 1)


def crowded(photos: Photos, path: Path) -> Path:
    whole = Image.new("RGB", LARGE_SIZE)
    step = max(max(photo["size"]) for photo in photos)
    counts = np.cumsum([len(photo["boxes"]) for photo in photos])
    for k, photo in enumerate(photos[: np.searchsorted(counts, CROWD) + 1]):
        row, column = divmod(k, LARGE_SIZE[0] // step)
        whole.paste(Image.open(photo["file"]), (column * step, row * step))
    whole.save(path, quality=90)
    return path


def speed(arguments: Namespace) -> None:
    def row(task: str, other: str, ours: float, theirs: float, unit: str = "ms") -> list[object]:
        return [task, other, *(f"{value:,.0f} {unit}" for value in (ours, theirs)), f"{ours / theirs:.2f}×"]

    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OMP_NUM_THREADS="1")
    people, nuclei = (arguments.data / "images" / name for name in ("people", "nuclei"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = [folder / "masks", folder / "boxes"]
        trained(nuclei, models[0], "--masks")
        trained(nuclei, models[1])
        photos = labelled(nuclei, "--split", "test")
        with one_core():
            sam = [outlining_seconds(labelled(people, "--split", "test")[:20], folder), pytorch_seconds()]
            timers = [detection_timer(model, [own["file"] for own in photos[:TIMED_PHOTOS]]) for model in models]
            head = np.min([[timer() for timer in timers] for _ in range(3)], axis=0)
        large = crowded(photos, folder / "large.jpg")
        runs = [polycone("detect", model, large, "--all", "--json", "--threads", 1) for model in models]
    count = len(runs[0].json()["boxes"])
    rows = [
        row("SAM, from a photo's file to one mask", "Its encoder alone, in PyTorch in float32", *1000 * np.array(sam)),
        row("A photo of `nuclei`, with the mask head", "The same detector without", *1000 * head),
        row(f"Memory for {count:,} masks in 24 megapixels", "The same", *(run.peak_mb for run in runs), "MB"),
    ]
    table("Masks, one thread", ["Task", "Compared with", "polycone", "The other", "In times that"], rows)


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (accuracy, speed)})

"""`polycone train defects` beside anomalib's PatchCore and AnomalyDINO's recipe, on the same network and grid.

AnomalyDINO is Damm and others' (2025). Both peers run the network in PyTorch.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from common import Run, fastest, main, polycone, table
from PIL import Image
from sklearn.metrics import roc_auc_score
from torch.nn.functional import normalize
from torchvision.transforms import v2
from transformers import Dinov2Model

SETS = ["kolektor", "magnetic-tile", "screw", "juice"]
FEW = 8
CELL = 14
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
#: PatchCore pools the middle of the network.
MIDDLE_LAYERS = slice(3, 9)
CORE_SET = 4000
#: AnomalyDINO is told which parts lie at any angle. It turns so many photos of those to each of the angles.
TURNED_SETS = ["screw"]
TURNED_PHOTOS = 24
ANGLES = range(45, 360, 45)
TOP_SHARE = 0.01
#: The good cells that are compared with a photo's at once.
BLOCK = 4096
TIMED_PHOTOS = 10


class Cells(NamedTuple):
    """Each is shaped (photos, cells, channels)."""

    middle: torch.Tensor
    last: torch.Tensor


@cache
def network() -> Dinov2Model:
    return Dinov2Model.from_pretrained("facebook/dinov2-small").eval()


def cells_of(paths: list[Path], grid: list[int], angle: int = 0) -> Cells:
    size = [CELL * grid[1], CELL * grid[0]]
    prepare = v2.Compose([v2.ToImage(), v2.Resize(size), v2.ToDtype(torch.float32, True), v2.Normalize(**IMAGENET)])

    def describe(path: Path) -> tuple[torch.Tensor, torch.Tensor]:
        image = Image.open(path).convert("RGB")
        image = image.rotate(angle, Image.Resampling.BICUBIC, fillcolor=image.getpixel((0, 0)))
        layers = network()(prepare(image)[None], output_hidden_states=True).hidden_states
        units = torch.stack([normalize(network().layernorm(layer[0, 1:])) for layer in layers])
        return units[MIDDLE_LAYERS].mean(0), units[-1].clone()

    return Cells(*map(torch.stack, zip(*map(describe, paths), strict=True)))


def patchcore(good: torch.Tensor, new: torch.Tensor, grid: list[int]) -> list[float]:
    torch.manual_seed(0)
    np.random.seed(0)
    # Its own network is never run.
    model = PatchcoreModel(["layer2"], backbone="resnet18", pre_trained=False).eval()

    def pooled(photos: torch.Tensor) -> torch.Tensor:
        return model.reshape_embedding(model.feature_pooler(photos.mT.unflatten(2, grid[::-1])))

    def score(cells: torch.Tensor) -> float:
        distances, nearest = model.nearest_neighbors(cells, n_neighbors=1)
        return model.compute_anomaly_score(distances[None], nearest[None], cells).item()

    model.embedding_store.append(pooled(good))
    model.subsample_embedding(CORE_SET / len(model.embedding_store[0]))
    return [score(pooled(photo[None])) for photo in new]


def anomaly_dino(good: torch.Tensor, new: torch.Tensor) -> list[float]:
    blocks = good.flatten(0, 1).split(BLOCK)

    def score(cells: torch.Tensor) -> float:
        distances = 1 - torch.stack([(cells @ block.T).amax(1) for block in blocks]).amax(0)
        return distances.topk(round(TOP_SHARE * len(cells))).values.mean().item()

    return list(map(score, new))


def good_photos(folder: Path, count: int | None) -> list[Path]:
    """All of them, or so many at random."""
    photos = sorted((folder / "train/good").iterdir())
    return [photos[k] for k in sorted(np.random.default_rng(0).choice(len(photos), count or len(photos), False))]


def train(photos: list[Path], scratch: str) -> tuple[Path, list[int]]:
    """The model's file, and its grid."""
    good = Path(scratch, "good")
    good.mkdir()
    for photo in photos:
        (good / photo.name).symlink_to(photo)
    run = polycone("train", "defects", good, "-o", Path(scratch, "model"), "--json")
    return Path(scratch, "model"), run.json()["grid"]


def peers(folder: Path, photos: list[Path], grid: list[int]) -> list[float]:
    """The AUROCs of PatchCore and of AnomalyDINO."""
    tested = sorted(folder.glob("test/*/*"))
    good, new = cells_of(photos, grid), cells_of(tested, grid)
    some = photos[:: max(len(photos) // TURNED_PHOTOS, 1)]
    turned = [cells_of(some, grid, angle).last for angle in ANGLES if folder.name in TURNED_SETS]
    scores = patchcore(good.middle, new.middle, grid), anomaly_dino(torch.cat([good.last, *turned]), new.last)
    return [100 * roc_auc_score([path.parent.name != "good" for path in tested], own) for own in scores]


def compare(title: str, data: Path, count: int | None) -> None:
    def figures(folder: Path) -> list[float]:
        photos = good_photos(folder, count)
        with tempfile.TemporaryDirectory() as scratch:
            model, grid = train(photos, scratch)
            ours = polycone("eval", model, folder, "--json").json()
        auroc, *rates = (100 * ours[name] for name in ("auroc", "missed", "false_alarms"))
        return [auroc, *peers(folder, photos, grid), *rates]

    def rows() -> Iterator[list[object]]:
        sets = []
        for name in SETS:
            sets.append(figures(data.resolve() / "defects" / name))
            yield [f"`{name}`", *sets[-1]]
        yield ["mean", *np.mean(sets, axis=0)]

    header = ["Set", "AUROC", "PatchCore's", "AnomalyDINO's", "Missed, %", "False alarms, %"]
    table(title, header, rows())


def accuracy(arguments: argparse.Namespace) -> None:
    compare("Defects", arguments.data, None)


def few(arguments: argparse.Namespace) -> None:
    compare("Defects, from eight photos", arguments.data, FEW)


def speed(arguments: argparse.Namespace) -> None:
    """From eight good photos, where AnomalyDINO has the fewest cells to search. Ours includes loading the model."""

    def row(name: str) -> list[object]:
        folder = arguments.data.resolve() / "defects" / name
        photos, tested = good_photos(folder, FEW), sorted(folder.glob("test/*/*"))[:TIMED_PHOTOS]
        with tempfile.TemporaryDirectory() as scratch:
            model, grid = train(photos, scratch)
            ours = fastest(lambda: polycone("detect", model, *tested), 2)
        good = cells_of(photos, grid).last
        theirs = fastest(lambda: anomaly_dino(good, cells_of(tested, grid).last), 2)
        return [f"`{name}`", *(round(1000 * own / len(tested)) for own in (ours, theirs)), f"{ours / theirs:.2f}×"]

    table("Defects, speed", ["A whole photo, ms", "polycone", "AnomalyDINO", "Ours, in times its"], map(row, SETS))


def memory(arguments: argparse.Namespace) -> None:
    photos = good_photos(arguments.data.resolve() / "defects/kolektor", None)

    def training(count: int) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            for k in range(count):
                os.symlink(photos[k % len(photos)], Path(folder, f"{k:05}.jpg"))
            return polycone("train", "defects", folder, "-o", Path(folder, "model"))

    counts = [20, 200, 2000]
    runs = list(map(training, counts))
    rows = [
        ["Peak memory, MB", *(round(run.peak_mb) for run in runs)],
        ["Seconds", *(round(run.seconds) for run in runs)],
    ]
    table("Defects, memory", ["Good photos", *map(str, counts)], rows)


if __name__ == "__main__":
    with torch.no_grad():
        main(__doc__, {part.__name__: part for part in (accuracy, few, speed, memory)})

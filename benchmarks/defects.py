"""`polycone train defects` beside anomalib's PatchCore, which gets the very same cells of the network.

Run it with `LD_PRELOAD=libtcmalloc_minimal.so.4`, or most of PatchCore's time goes on fresh pages of memory. polycone
does not get that allocator.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from common import ROOT, fastest, main, polycone, table
from sklearn.metrics import roc_auc_score

SETS = ["kolektor", "magnetic-tile"]
CORE_SET = 4000


def patchcore(train: torch.Tensor, test: torch.Tensor) -> tuple[np.ndarray, float, float]:
    """The scores, and the seconds to fit and to score. Cells are shaped (photos, channels, rows, columns)."""
    torch.manual_seed(0)
    np.random.seed(0)
    # Its own network is never run.
    model = PatchcoreModel(["layer2"], backbone="resnet18", pre_trained=False).eval()
    train, test = model.feature_pooler(train), model.feature_pooler(test)
    model.embedding_store.append(model.reshape_embedding(train))
    photos = [model.reshape_embedding(photo[None]) for photo in test]

    start = time.perf_counter()
    model.subsample_embedding(CORE_SET / len(model.embedding_store[0]))
    fit_seconds = time.perf_counter() - start

    def score(cells: torch.Tensor) -> float:
        distances, nearest = model.nearest_neighbors(cells, n_neighbors=1)
        return model.compute_anomaly_score(distances[None], nearest[None], cells).item()

    scores = np.array([score(cells) for cells in photos])
    return scores, fit_seconds, fastest(lambda: [score(cells) for cells in photos], 2)


def rows_of(data: Path, name: str) -> Iterator[list[object]]:
    folder = data.resolve() / "defects" / name
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        training = polycone("train", "defects", folder, "-o", model)
        figures = polycone("eval", model, folder, "--json").json()
        bench = ["cargo", "bench", "--quiet", "-p", "polycone", "--bench", "defects", "--", model, folder, scratch]
        ours = json.loads(subprocess.check_output(bench, cwd=ROOT))
        train, test = (
            torch.from_numpy(np.fromfile(Path(scratch, split), "<f4").reshape(-1, *ours["shape"])).permute(0, 3, 1, 2)
            for split in ("train", "test")
        )
    shares = [100 * figures[figure] for figure in ("auroc", "pixel_auroc", "missed", "false_alarms")]
    fit_seconds, score_seconds = ours["fit_seconds"], ours["score_seconds"]
    fitting = f"{fit_seconds:.1f} s, of {training.seconds:.0f} in all"
    yield [f"`{name}`", "polycone", *shares, fitting, f"{1000 * score_seconds / len(test):.2f} ms"]
    scores, to_fit, to_score = patchcore(train, test)
    fitting = f"{to_fit:.0f} s, {to_fit / fit_seconds:.0f}× ours"
    scoring = f"{1000 * to_score / len(test):.1f} ms, {to_score / score_seconds:.0f}× ours"
    yield [None, "PatchCore", 100 * roc_auc_score(ours["is_bad"], scores), None, None, None, fitting, scoring]


def accuracy(arguments: argparse.Namespace) -> None:
    os.environ.pop("LD_PRELOAD", None)
    header = ["Set", "Model", "AUROC", "Pixel AUROC", "Missed, %", "False alarms, %", "Fitting", "Scoring a photo"]
    table("Defects", header, (row for name in SETS for row in rows_of(arguments.data, name)))


def memory(arguments: argparse.Namespace) -> None:
    photos = sorted((arguments.data.resolve() / "defects/kolektor/train/good").iterdir())

    def peak(count: int) -> int:
        with tempfile.TemporaryDirectory() as folder:
            for k in range(count):
                os.symlink(photos[k % len(photos)], Path(folder, f"{k:05}.jpg"))
            return round(polycone("train", "defects", folder, "-o", Path(folder, "model")).peak_mb)

    counts = [20, 200, 2000]
    table("Defects, memory", ["Good photos", *map(str, counts)], [["Peak memory, MB", *map(peak, counts)]])


if __name__ == "__main__":
    main(__doc__, {"accuracy": accuracy, "memory": memory})

"""The large tables that the speed benchmark trains on."""

from pathlib import Path

import numpy as np
import scipy.sparse
from detection import labelled
from PIL import Image
from polycone import ConicClassifier, HogFeatures


def mined_windows(data: Path, count: int = 200_000) -> tuple[np.ndarray, np.ndarray]:
    """The paper's face problem, 4×5 HOG cells: a tenth are faces, and the rest the hardest third of the background."""
    rng = np.random.default_rng(0)
    hog = HogFeatures().fit([])

    def cells(image: Image.Image, centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
        boxes = np.c_[centres - sides[:, None] / 2, centres + sides[:, None] / 2].round().astype(int)
        return hog.transform([image.crop(tuple(box)) for box in boxes]).reshape(-1, 8, 8, 32)[..., :31] * 8

    faces = []
    for photo in labelled(data / "images/caltech-web-faces"):
        image = Image.open(photo["file"]).convert("L")
        for x, y, w, h in (box["box"] for box in photo["boxes"]):
            centres = [x + w / 2, y + h / 2 + w / 8] + rng.normal(size=(8, 2)) * w / 30
            faces.append(cells(image, centres, 2 * w * rng.uniform(0.9, 1.1, 8))[:, 1:6, 2:6].reshape(8, -1))
    positives = rng.permutation(np.concatenate(faces))[: count // 10]
    files = sorted(data.glob("images/backgrounds/*/*.jpg"))

    def background(file: Path, crops: int) -> np.ndarray:
        image = Image.open(file).convert("L")
        sides = min(image.size) * rng.uniform(0.15, 0.8, crops)
        found = cells(image, sides[:, None] / 2 + rng.random((crops, 2)) * (image.size - sides[:, None]), sides)
        return np.concatenate([found[:, y : y + 5, x : x + 4].reshape(crops, -1) for y in range(4) for x in range(5)])

    first = np.concatenate([positives[:4000], *(background(file, 1) for file in files)])
    model = ConicClassifier("epcc", C=0.01, scale="none", accept=None, background=[False]).fit(
        first, np.arange(len(first)) < 4000
    )
    each = -(-(count - len(positives)) // len(files))
    windows = (background(file, -(-3 * each // 20)) for file in files)
    X = np.concatenate([positives, *(some[np.argsort(-model.score_samples(some))[:each]] for some in windows)])[:count]
    order = rng.permutation(count)
    return X[order], (order < len(positives)).astype(int)


def sparse_rows(count: int = 500_000, width: int = 1_000_000) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """Rows like text: about 50 words each by Zipf's law, at unit length, labelled by a noisy linear rule."""
    rng = np.random.default_rng(0)
    words = rng.permutation(width)[(width ** rng.random(count * 60)).astype(int) - 1].astype(np.int32)
    X = scipy.sparse.csr_matrix(
        (rng.random(count * 60, np.float32) + 0.2, words, 60 * np.arange(count + 1, dtype=np.int32)), (count, width)
    )
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    scores = X @ rng.normal(size=width) + 0.2 * rng.normal(size=count)
    return X, (scores > np.median(scores)).astype(int)

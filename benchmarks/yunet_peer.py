"""YuNet, a small neural face detector, as its authors ship it in the `yuface` package, on one thread."""

import os
from collections.abc import Sequence

import cv2
import numpy as np

# Its threads are counted when it is loaded.
os.environ["OMP_NUM_THREADS"] = "1"
import yuface

cv2.setNumThreads(1)


def detect(pixels: np.ndarray, shrink: float = 1) -> list[tuple[Sequence[float], float]]:
    """The boxes and scores in an RGB photo, which is first made so many times smaller."""
    small = cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    scores, boxes, _ = yuface.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR), 0)
    return [((box * float(shrink)).tolist(), float(score)) for box, score in zip(boxes, scores, strict=True)]

"""What the models of photos find."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native


class Detection(NamedTuple):
    """Something found: its class, its box as `(x, y, width, height)` in pixels, and its score."""

    label: str
    box: tuple[float, float, float, float]
    score: float


class Outlined(Detection):
    """A detection with a mask, from a defect model or a detector with `masks=True`. It unpacks as any other does."""

    #: The mask as COCO's compressed run lengths: its image's `size`, height first, and its `counts`.
    rle: dict[str, Any]

    @property
    def mask(self) -> NDArray[np.bool_]:
        """For each pixel of the image, whether it belongs to the object. The array is made when it is asked for."""
        return _native.mask_pixels(self._packed()).reshape(self.rle["size"])

    @property
    def area(self) -> int:
        """The number of those pixels."""
        return _native.measure_mask(self._packed())[0]

    @property
    def turned_box(self) -> tuple[float, ...]:
        """The least box round them: its centre's x and y, its longer and its shorter side, and clockwise degrees."""
        return tuple(_native.measure_mask(self._packed())[1] or ())

    def _packed(self) -> tuple[list[int], str]:
        return self.rle["size"], self.rle["counts"]

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"mask": self.rle}


class Unknown(NamedTuple):
    """What looks like an object, but lies outside every class's border. Its `label` is `None`."""

    label: None
    box: tuple[float, float, float, float]
    score: float
    nearest: str


class Pose(NamedTuple):
    """A detection, and the `(x, y)` of each of its named parts."""

    label: str
    box: tuple[float, float, float, float]
    score: float
    parts: dict[str, tuple[float, float]]


def as_detection(found: _native._Found) -> Detection:
    """From what the native module gives."""
    label, (x, y, w, h), score, _, _, mask = found
    if mask is None:
        return Detection(label, (x, y, w, h), score)
    outlined = Outlined(label, (x, y, w, h), score)
    outlined.rle = {"size": list(mask[0]), "counts": mask[1]}
    return outlined

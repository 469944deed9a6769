"""What the models of photos find."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._common import warn
from ._images import as_picture

#: What stands for no class and no track in an array.
_NONE = -1
_TALLY = ("counts", "totals", "zones", "lines")
#: A larger score is a certainty, and would overflow a confidence's formula.
_CERTAIN = 50.0


class _Unpacked(NamedTuple):
    label: str
    box: tuple[float, float, float, float]
    score: float


class Detection(_Unpacked):
    """Something found. It unpacks as its class, its box `(x, y, width, height)` in pixels, and its score.

    Whatever else is known of it is an attribute, and never changes how it unpacks.
    """

    #: In a video that is tracked, the number that its object keeps.
    track: int | None = None
    #: The names of the zones that hold its centre.
    zones: Sequence[str] = ()
    #: From a pose model, the `(x, y)` of each named part.
    parts: Mapping[str, Sequence[float]] | None = None
    #: For an unknown object, whose `label` is `None`, the class that it comes nearest to.
    nearest: str | None = None

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"mask" if name == "rle" else name: value for name, value in vars(self).items()}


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


def _as_detection(box: dict[str, Any]) -> Detection:
    """From one of the "boxes" that the command prints."""
    found = (Outlined if "mask" in box else Detection)(box["label"], tuple(box["box"]), box["score"])
    vars(found).update({name: box[name] for name in ("track", "zones", "parts", "nearest") if name in box})
    if isinstance(found, Outlined):
        found.rle = box["mask"]
    return found


def drawn(image: Any, boxes: Iterable[Any], classes: Sequence[str], tally: dict[str, Any]) -> NDArray[np.uint8]:
    """An RGB copy of the image, with the boxes and any counts on it."""
    found = [
        (
            box.get("nearest") or box["label"],
            box["box"],
            box["score"],
            [*box.get("parts", {}).items()],
            "nearest" in box,
            (box["mask"]["size"], box["mask"]["counts"]) if "mask" in box else None,
            box.get("track"),
        )
        for box in (box if isinstance(box, dict) else box._asdict() for box in boxes)
    ]
    pixels, (width, height) = _native.draw(as_picture(image), found, list(classes), json.dumps(tally or None))
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 3).copy()


class Detections(list[Detection]):
    """What was found in one image, highest-scoring first: a list of `Detection`s that also gives them as arrays.

    A slice, an array of booleans or one of positions picks some, as in `found[found.scores > 1]`.
    """

    def __init__(
        self,
        boxes: Iterable[Detection] = (),
        names: Sequence[str] = (),
        size: Sequence[int] = (0, 0),
        image: Any = None,
    ) -> None:
        super().__init__(boxes)
        #: The model's classes.
        self.names = list(names)
        #: The image's width and height.
        self.size = tuple(size)
        self._image = image
        self._tally: dict[str, Any] = {}

    def _take(self, answer: dict[str, Any]) -> None:
        """Adds what the command prints for an image."""
        self.extend(map(_as_detection, answer["boxes"]))
        self.size = tuple(answer["size"])
        self._tally = {name: answer[name] for name in _TALLY if name in answer}

    def _picture(self) -> Any:
        return self._image

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_image": None}

    @overload
    def __getitem__(self, which: SupportsIndex) -> Detection: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, which: slice | Sequence[int] | NDArray[Any]) -> Detections: ...
    def __getitem__(self, which: Any) -> Detection | Detections:
        if not isinstance(which, slice | list) and np.ndim(which) == 0:
            return super().__getitem__(int(which.__index__()))
        picked = map(super().__getitem__, np.arange(len(self))[which].tolist())
        return Detections(picked, self.names, self.size, self._picture())

    @property
    def xyxy(self) -> NDArray[np.float64]:
        """A row for each box: its left, top, right and bottom."""
        boxes = np.array([own.box for own in self], float).reshape(-1, 4)
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

    @property
    def scores(self) -> NDArray[np.float64]:
        """Each box's score. The model's threshold is 0."""
        return np.array([own.score for own in self], float)

    @property
    def labels(self) -> NDArray[np.str_]:
        """The name of each box's class, or "unknown"."""
        return np.array(["unknown" if own.label is None else own.label for own in self], str)

    @property
    def classes(self) -> NDArray[np.int64]:
        """The position of each box's class among the `names`, or −1."""
        positions = {name: position for position, name in enumerate(self.names)}
        return np.array([positions.get(own.label, _NONE) for own in self], np.int64)

    @property
    def tracks(self) -> NDArray[np.int64]:
        """The number of each box's object, or −1 where nothing was tracked."""
        return np.array([_NONE if own.track is None else own.track for own in self], np.int64)

    @property
    def masks(self) -> NDArray[np.bool_] | None:
        """Booleans shaped (boxes, height, width), or `None` if a box has no mask."""
        masks = [own.mask for own in self if isinstance(own, Outlined)]
        return np.array(masks, bool).reshape(len(self), *self.size[::-1]) if len(masks) == len(self) else None

    @property
    def counts(self) -> dict[str, int]:
        """The number of boxes of each class."""
        return dict.fromkeys(self._tally.get("counts", self.names), 0) | Counter(self.labels.tolist())

    @property
    def zones(self) -> dict[str, dict[str, int]]:
        """The same for each zone, by its name."""
        return {zone["name"]: zone["counts"] for zone in self._tally.get("zones", [])}

    def draw(self, image: Any = None) -> NDArray[np.uint8]:
        """An RGB copy of its image, or of another, with the boxes and any zones, lines and counts drawn on it."""
        image = self._picture() if image is None else image
        if image is None:
            raise ValueError("these detections have no image of their own; give one")
        return drawn(image, self, self.names, self._tally)

    def to_supervision(self) -> Any:
        """As `supervision.Detections`. A confidence is the logistic function of a score, so the threshold is at 0.5."""
        import supervision

        return supervision.Detections(
            xyxy=self.xyxy,
            mask=self.masks if self else None,
            confidence=1 / (1 + np.exp(-self.scores.clip(-_CERTAIN, _CERTAIN))),
            class_id=self.classes,
            tracker_id=self.tracks if (self.tracks != _NONE).all() else None,
            data={"class_name": self.labels},
        )


class Frame(Detections):
    """One frame of a video, with what was found in it. It holds its pixels, which `list(frame)` does not."""

    #: Its position in the video, from 0, and its seconds after the first.
    number: int
    time: float
    #: From a defect model, its own score.
    score: float | None

    def _take(self, answer: dict[str, Any]) -> None:
        super()._take(answer)
        self.number, self.time, self.score = answer["frame"], answer["time"], answer.get("score")

    def _picture(self) -> Any:
        return self.image

    @cached_property
    def image(self) -> NDArray[np.uint8] | None:
        """Its RGB pixels. A frame that has been pickled has them only if they were asked for before."""
        return None if self._image is None else self._image.rgb().reshape(*self.size[::-1], 3)

    @property
    def totals(self) -> dict[str, int]:
        """Where objects are counted, the different ones of each class so far."""
        return dict(self._tally.get("totals", {}))

    @property
    def zone_totals(self) -> dict[str, dict[str, int]]:
        """The same for each zone, by its name."""
        return {zone["name"]: zone["totals"] for zone in self._tally.get("zones", [])}

    @property
    def crossings(self) -> dict[str, dict[str, dict[str, int]]]:
        """For each line, direction and class, the crossings so far."""
        return {line["name"]: line["totals"] for line in self._tally.get("lines", [])}


def detect_in_image(model: _native.Model, image: Any, job: str, threads: int) -> Detections:
    """What a model finds in one image."""
    picture = as_picture(image)
    answer, notes = _native.detect(model, picture, job, threads)
    warn(notes, stacklevel=5)
    found = Detections(names=model.box_classes(), image=picture)
    found._take(json.loads(answer))
    return found

"""Changes of identity in clips with known paths, beside supervision's ByteTrack on the same boxes.

A change is counted as in CLEAR MOT (Bernardin and Stiefelhagen, 2008): an object gets a new number.
"""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import supervision
from common import main, polycone, table
from detection import Photos, iou, labelled
from PIL import Image, ImageFilter, ImageOps
from scipy.optimize import linear_sum_assignment

SIZE = np.array([480, 360])
FRAMES = 60
RATE = 25
CLIPS = 3
OBJECTS = 4
#: The range of an object's longer side, in pixels, and of its speed, in pixels a frame.
SIDES = (150, 240)
SPEEDS = (2, 9)
#: The camera sways by up to this share of the view, and shakes by so many pixels.
SWAY = 0.25
SHAKE = 2.5
#: In one frame of so many, a few blurred ones begin.
BLUR_PERIOD, BLURRED_FRAMES, BLUR_RADIUS = 20, 3, 3
#: ByteTrack gets the boxes down to the score of our weak ones, as confidences. Ours are reported from 0, which is 0.5.
LOWEST_SCORE = -3
#: It gets the best of these for each set: the confidence that starts a track, and the IoU distance that continues one.
SETTINGS = list(product([0.25, 0.4, 0.5], [0.8, 0.9, 0.95]))

Boxes = list[list[float]]
Clip = Iterator[tuple[Image.Image, Boxes]]


def opened(photo: dict[str, Any]) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(photo["file"])).convert("RGB")


def filmed(worlds: Clip, rng: np.random.Generator) -> Clip:
    """Through a camera that pans, shakes and now and then blurs."""
    phases = rng.uniform(0, 2 * np.pi, 2)
    for frame, (world, boxes) in enumerate(worlds):
        room = np.array(world.size) - SIZE
        corner = (room / 2 * (1 + np.sin(phases + frame / np.array([7, 11]))) + rng.normal(0, SHAKE, 2)).clip(0, room)
        view = world.crop((*corner.round(), *(corner.round() + SIZE)))
        is_blurred = frame % BLUR_PERIOD >= BLUR_PERIOD - BLURRED_FRAMES
        shown = [[x - corner[0], y - corner[1], w, h] for x, y, w, h in boxes]
        yield view.filter(ImageFilter.GaussianBlur(BLUR_RADIUS)) if is_blurred else view, shown


def crossing(photos: Photos, grounds: list[Path], rng: np.random.Generator) -> Clip:
    """Objects that are cut from the photos swerve over an empty scene, and hide each other."""
    size = (SIZE * (1 + SWAY)).astype(int)
    ground = Image.open(rng.choice(grounds)).convert("RGB").resize(size.tolist())
    sprites = []
    for photo in rng.choice(photos, OBJECTS, replace=False):
        x, y, w, h = max((own["box"] for own in photo["boxes"]), key=lambda box: box[2] * box[3])
        zoom = rng.uniform(*SIDES) / max(w, h)
        sprites.append(opened(photo).crop((x, y, x + w, y + h)).resize((round(w * zoom), round(h * zoom))))
    rooms = size - np.array([sprite.size for sprite in sprites])
    places, speeds = rng.uniform(0, rooms), rng.uniform(*SPEEDS, (OBJECTS, 1))
    angles = rng.uniform(0, 2 * np.pi, OBJECTS)
    for _ in range(FRAMES):
        angles += rng.normal(0, 0.1, OBJECTS)
        places += speeds * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        bounced = rooms - np.abs(places % (2 * rooms) - rooms)
        world = ground.copy()
        for sprite, place in zip(sprites, bounced, strict=True):
            world.paste(sprite, tuple(place.round().astype(int)))
        yield world, [[*place, *sprite.size] for sprite, place in zip(sprites, bounced, strict=True)]


def still(photos: Photos, _: list[Path], rng: np.random.Generator) -> Clip:
    """One of the most crowded photos, as it is."""
    photo = rng.choice(sorted(photos, key=lambda own: -len(own["boxes"]))[: 3 * CLIPS])
    image = opened(photo)
    zoom = max(SIZE * (1 + SWAY) / image.size)
    world = image.resize((int(np.ceil(image.width * zoom)), int(np.ceil(image.height * zoom))))
    return iter([(world, [[zoom * side for side in own["box"]] for own in photo["boxes"]])] * FRAMES)


def write(clip: Clip, path: Path) -> list[Boxes]:
    """Gives each frame's true boxes."""
    truth = []
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{SIZE[0]} H{SIZE[1]} F{RATE}:1 C444 XCOLORRANGE=FULL\n".encode())
        for image, boxes in clip:
            file.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in image.convert("YCbCr").split()))
            truth.append(boxes)
    return truth


def changes(truth: list[Boxes], tracked: list[list[tuple[list[float], int]]]) -> np.ndarray:
    """The changes of identity, and the true boxes that were given a number."""
    last: dict[int, int] = {}
    counts = np.zeros(2, int)
    for boxes, found in zip(truth, tracked, strict=True):
        overlaps = np.array([[iou(box, own) for own, _ in found] for box in boxes]).reshape(len(boxes), -1)
        goes_on = np.array([[last.get(k) == number for _, number in found] for k in range(len(boxes))])
        gains = (overlaps >= 0.5) * (overlaps + goes_on.reshape(overlaps.shape))
        for k, position in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[k, position] > 0:
                counts += [last.get(k, found[position][1]) != found[position][1], 1]
                last[k] = found[position][1]
    return counts


def byte_track(frames: Photos, start: float, distance: float) -> list[list[tuple[list[float], int]]]:
    tracker = supervision.ByteTrack(start, minimum_matching_threshold=distance, frame_rate=RATE)

    def follow(boxes: list[dict[str, Any]]) -> list[tuple[list[float], int]]:
        xyxy = supervision.xywh_to_xyxy(np.array([own["box"] for own in boxes], float).reshape(-1, 4))
        confidence = 1 / (1 + np.exp(-np.array([own["score"] for own in boxes], float)))
        found = tracker.update_with_detections(supervision.Detections(xyxy, confidence=confidence))
        # Both are judged on the boxes that reach the threshold.
        return [([x, y, u - x, v - y], number) for (x, y, u, v), _, sure, _, number, _ in found if sure >= 0.5]

    return [follow(frame["boxes"]) for frame in frames]


def trained(data: Path, folder: str) -> Path:
    polycone("train", "detector", data, "--split", "train", "-o", Path(folder, "model"))
    return Path(folder, "model")


def identities(arguments: Namespace) -> None:
    grounds = sorted((arguments.data / "images/backgrounds").rglob("*.jpg"))

    def row(name: str, scene: Any) -> list[object]:
        data = arguments.data / "images" / name
        photos = [photo for photo in labelled(data, "--split", arguments.split) if photo["boxes"]]
        ours, theirs = np.zeros(2, int), np.zeros((len(SETTINGS), 2), int)
        with tempfile.TemporaryDirectory() as folder:
            model, clip = Path(folder, "open"), Path(folder, "clip.y4m")
            # A closed border would reject most objects that are pasted onto another scene.
            polycone("adjust", trained(data, folder), "--accept", 1, "-o", model)
            for rng in map(np.random.default_rng, range(CLIPS)):
                truth = write(filmed(scene(photos, grounds, rng), rng), clip)
                frames = polycone("detect", model, clip, "--track", "--json").lines()
                ours += changes(truth, [[(own["box"], own["track"]) for own in frame["boxes"]] for frame in frames])
                frames = polycone("detect", model, clip, "--threshold", LOWEST_SCORE, "--json").lines()
                theirs += [changes(truth, byte_track(frames, *settings)) for settings in SETTINGS]
        best = theirs[theirs[:, 0].argmin()]
        return [f"`{name}`, {scene.__name__}", *map(int, (ours[0], best[0], ours[1], best[1]))]

    rows = [row("kangaroo", crossing), row("people", crossing), row("aquarium", still), row("bccd", still)]
    header = ["Clips", "Changes of identity", "ByteTrack's", "Objects' boxes with a number", "ByteTrack's"]
    table("Tracking", header, [*rows, ["all", *map(int, np.sum([own[1:] for own in rows], axis=0))]])


if __name__ == "__main__":
    main(__doc__, {"identities": identities}, split={"default": "test", "help": "where the objects are taken from"})

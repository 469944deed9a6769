"""`polycone label`, with a data set's true boxes standing in for the user."""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import BINARY, main, polycone, table
from PIL import Image
from playwright.sync_api import sync_playwright
from pycocotools import mask as masks
from pycocotools.coco import COCO
from scipy.ndimage import distance_transform_edt

SETS = ["kangaroo", "bccd"]
PHOTOS = 60
#: Actions are counted from this photo on.
FIRST_COUNTED = 21
#: A suggestion is kept as it is from the first IoU on, and is worth mending from the second.
GOOD_IOU = 0.7
MENDABLE_IOU = 0.3
GLANCE_SECONDS = 0.02
#: The shown accuracy is compared with the test AP after these photos.
CHECKED = range(15, PHOTOS + 1, 5)
FIRST_PHOTOS = 5
#: As on the page: like objects are looked for after so many boxes in a photo, and are new under this share of overlap.
SEARCHES = 2
SAME_OBJECT_SHARE = 0.6
#: A click is right from this IoU of masks, and lies at least this share of its object's depth inside it.
RIGHT_CLICK_IOU = 0.75
CLICK_DEPTH = 0.3
PLANTED = 16

Box = dict[str, Any]


class Server(NamedTuple):
    address: str

    def ask(self, route: str, content: object = None, method: str = "GET") -> Any:
        body = None if content is None else json.dumps(content).encode()
        request = urllib.request.Request(
            f"{self.address}api/{route}", body, {"content-type": "application/json"}, method=method
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def wait_for(self, photos: int) -> None:
        while (learner := self.ask("status")["learner"])["photos"] != photos:
            if learner["activity"] == "failed":
                raise RuntimeError(learner["detail"])
            time.sleep(GLANCE_SECONDS)

    def settled(self) -> Any:
        """The learner, once it and SAM have nothing left to do."""
        while (status := self.ask("status"))["learner"]["activity"] in ("preparing", "training") or not (
            status["outlines"]["is_ready"] or status["outlines"]["problem"]
        ):
            time.sleep(GLANCE_SECONDS)
        return status["learner"]

    def label(self, photo: int, boxes: list[Box], finished: bool = True) -> None:
        self.ask(f"photos/{photo}", {**self.ask(f"photos/{photo}"), "boxes": boxes, "finished": finished}, "PUT")


@contextlib.contextmanager
def serving(folder: Path, *flags: str) -> Iterator[Server]:
    with subprocess.Popen(
        [BINARY, "--quiet", "label", folder, "--no-open", *flags], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield Server(run.stdout.readline().strip())
        finally:
            run.terminate()


def copied(data: Path, name: str, folder: str, split: str = "train") -> dict[str, list[Box]]:
    """Copies a set's photos, and gives their true boxes by their names."""
    photos = polycone("inspect", data / "images" / name, "--split", split, "--json").lines()
    return {Path(shutil.copy(photo["file"], folder)).name: photo["boxes"] for photo in photos}


def shared(a: list[float], b: list[float]) -> float:
    return (np.minimum(np.add(a[:2], a[2:]), np.add(b[:2], b[2:])) - np.maximum(a[:2], b[:2])).clip(0).prod()


def iou(a: list[float], b: list[float]) -> float:
    return shared(a, b) / (a[2] * a[3] + b[2] * b[3] - shared(a, b))


def actions(truth: list[Box], offered: list[Box], good_iou: float = GOOD_IOU) -> int:
    """Drawing, mending, relabelling or deleting a box is one each, and so is accepting the photo."""
    pairs = [(iou(own["box"], other["box"]), i, j) for i, own in enumerate(truth) for j, other in enumerate(offered)]
    taken: dict[int, int] = {}
    mends = 0
    for overlap, i, j in sorted(pairs, reverse=True):
        if overlap >= MENDABLE_IOU and i not in taken and j not in taken.values():
            taken[i] = j
            mends += (overlap < good_iou) + (truth[i]["label"] != offered[j]["label"])
    return 1 + mends + (len(truth) - len(taken)) + (len(offered) - len(taken))


class Step(NamedTuple):
    truth: list[Box]
    offered: list[Box]
    save_seconds: float
    #: From the edit to the new model's suggestions for the next photo.
    learn_seconds: float


def replay(server: Server, truths: dict[str, list[Box]], in_turn: bool) -> Iterator[Step]:
    """As on the page, a photo opens before the one before it has been learned, and its first suggestions count."""
    names = [photo["name"] for photo in server.ask("photos")]
    waiting = np.random.default_rng(0).permutation(len(names)).tolist()
    photo = waiting.pop() if in_turn else server.ask("queue")[0]
    offered: list[Box] = []
    for count in range(1, PHOTOS + 1):
        truth = truths[names[photo]]
        edit = {**server.ask(f"photos/{photo}"), "boxes": truth, "finished": True}
        start = time.perf_counter()
        server.ask(f"photos/{photo}", edit, "PUT")
        saved = time.perf_counter()
        photo = waiting.pop() if in_turn else server.ask("queue")[0]
        next_offered = server.ask(f"photos/{photo}/suggestions")
        server.ask(f"photos/{photo}/prepare", {}, "POST")
        server.wait_for(count)
        server.ask(f"photos/{photo}/suggestions")
        yield Step(truth, offered, saved - start, time.perf_counter() - start)
        offered = next_offered
        # The least that a user takes over a photo.
        time.sleep(1)


def session_row(data: Path, name: str, in_turn: bool, *flags: str) -> list[object]:
    steps, shown, tested = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        truths = copied(data, name, folder)
        with serving(Path(folder), *flags) as server:
            for step in replay(server, truths, in_turn):
                steps.append(step)
                if len(steps) in CHECKED:
                    shown.append(server.settled()["accuracy"][-1])
                    model = server.ask("model", {}, "POST")["path"]
                    test = polycone("eval", model, data / "images" / name, "--split", "test", "--json")
                    tested.append(test.json()["mean_ap"])
    counted = steps[FIRST_COUNTED - 1 :]
    alone = sum(actions(step.truth, []) for step in counted)
    shares = [sum(actions(step.truth, step.offered, least) for step in counted) / alone for least in (GOOD_IOU, 0.5)]
    first = next(count for count, step in enumerate(steps, 1) if step.offered)
    return [
        f"`{name}`{', photos at random' if in_turn else ''}{', templates' if flags else ''}",
        first,
        alone,
        *(f"{share:.0%}" for share in shares),
        max(step.learn_seconds for step in steps[47:52]),
        round(1000 * max(step.save_seconds for step in steps)),
        100 * tested[-1],
        100 * np.mean([abs(own["ap"] - ap) for own, ap in zip(shown, tested, strict=True)]),
    ]


HEADER = ["Set", "First photo with suggestions", "Actions without", "With, kept from IoU 0.7", "From 0.5"]
HEADER += ["Seconds to new suggestions", "Slowest save, ms", "Test AP after 60", "Shown accuracy's distance from it"]


def sessions(arguments: argparse.Namespace) -> None:
    table("Labelling", HEADER, (session_row(arguments.data, name, False) for name in SETS))


def ablations(arguments: argparse.Namespace) -> None:
    ways = [(True,), (False, "--features", "hog+colour")]
    table("Labelling, ablations", HEADER, (session_row(arguments.data, name, *way) for way in ways for name in SETS))


def with_look_alikes(server: Server, photo: int, truth: list[Box], offered: list[Box]) -> int:
    """The actions for a photo, in which the first objects without a suggestion are drawn and bring further ones."""

    def are_one(a: list[float], b: list[float]) -> bool:
        return shared(a, b) > SAME_OBJECT_SHARE * min(a[2] * a[3], b[2] * b[3])

    drawn: list[Box] = []
    for own in truth:
        if len(drawn) < SEARCHES and all(iou(own["box"], other["box"]) < MENDABLE_IOU for other in offered):
            drawn.append(own)
            server.label(photo, drawn, finished=False)
            found = server.ask(f"photos/{photo}/look-alikes", {"name": own["label"]}, "POST")
            offered = offered + [new for new in found if not any(are_one(new["box"], old["box"]) for old in offered)]
    return len(drawn) + actions([own for own in truth if own not in drawn], offered)


def first_photos(arguments: argparse.Namespace) -> None:
    def row(name: str) -> list[object]:
        alone = left = 0
        with tempfile.TemporaryDirectory() as folder:
            truths = copied(arguments.data, name, folder)
            with serving(Path(folder)) as server:
                names = [photo["name"] for photo in server.ask("photos")]
                server.settled()
                photo, offered = server.ask("queue")[0], []
                for _ in range(FIRST_PHOTOS):
                    truth = truths[names[photo]]
                    alone += actions(truth, [])
                    left += with_look_alikes(server, photo, truth, offered)
                    server.label(photo, truth)
                    photo = server.ask("queue")[0]
                    offered = server.ask(f"photos/{photo}/suggestions")
                    server.settled()
        return [f"`{name}`", alone, f"{left / alone:.0%}"]

    header = ["Set", "Actions without", "With like objects and suggestions"]
    table("Labelling, first photos", header, map(row, ["nuclei", "satellite", "bccd"]))


def click_rows(data: Path, name: str) -> Iterator[list[object]]:
    with contextlib.redirect_stdout(None):
        coco = COCO(data / "images" / name / "test.coco.json")
    with tempfile.TemporaryDirectory() as folder:
        truths = copied(data, name, folder)
        copied(data, name, folder, "test")
        with serving(Path(folder)) as server:
            positions = {photo["name"]: position for position, photo in enumerate(server.ask("photos"))}
            for labelled in (0, 1, 20):
                for file in list(truths)[:labelled]:
                    server.label(positions[file], truths[file])
                server.settled()
                rng = np.random.default_rng(0)
                overlaps, seconds = [], []
                for image in coco.imgs.values():
                    photo = positions[Path(image["file_name"]).name]
                    server.ask(f"photos/{photo}/prepare", {}, "POST")
                    for own in coco.imgToAnns[image["id"]]:
                        depth = distance_transform_edt(np.pad(coco.annToMask(own), 1))[1:-1, 1:-1]
                        y, x = rng.choice(np.argwhere(depth >= CLICK_DEPTH * depth.max())) + 0.5
                        prompt = {"label": coco.cats[own["category_id"]]["name"], "inside": [[x, y]]}
                        start = time.perf_counter()
                        choices = server.ask(f"photos/{photo}/outlines", prompt, "POST")
                        seconds.append(time.perf_counter() - start)
                        flat = ([np.ravel(polygon).tolist() for polygon in choice["outline"]] for choice in choices)
                        found = [masks.merge(masks.frPyObjects(polygons, *depth.shape)) for polygons in flat]
                        overlaps.append(masks.iou(found, [coco.annToRLE(own)], [0])[:, 0] if found else [0])
                shares = [
                    np.mean([pick(own) >= RIGHT_CLICK_IOU for own in overlaps]) for pick in (lambda own: own[0], max)
                ]
                times = np.quantile(seconds, [0.5, 0.95])
                yield [labelled, *(f"{share:.0%}" for share in shares), *(round(1000 * own) for own in times)]


def clicks(arguments: argparse.Namespace) -> None:
    header = ["Photos labelled before", "The first outline is right", "One of them is", "Median ms", "95th percentile"]
    table("Labelling, clicks", header, click_rows(arguments.data, "people"))


def spoil(boxes: list[Box], kind: int, size: list[int], rng: np.random.Generator) -> list[list[float]]:
    """Removes or shifts a box, or adds one on the background. Gives the places where that shows."""
    own = boxes[rng.integers(len(boxes))]
    x, y, w, h = own["box"]
    if kind == 0:
        boxes.remove(own)
    elif kind == 1:
        own["box"] = [x + 0.55 * w * np.sign(size[0] - 2 * x - w or 1), y, w, h]
    else:
        w, h = min(w, size[0] / 3), min(h, size[1] / 3)
        places = [[rng.uniform(0, size[0] - w), rng.uniform(0, size[1] - h), w, h] for _ in range(20)]
        boxes.append({**own, "box": min(places, key=lambda place: sum(iou(place, other["box"]) for other in boxes))})
        return [boxes[-1]["box"]]
    return [[x, y, w, h], own["box"]]


def review(arguments: argparse.Namespace) -> None:
    def row(name: str) -> list[object]:
        rng = np.random.default_rng(0)
        with tempfile.TemporaryDirectory() as folder:
            truths = copied(arguments.data, name, folder)
            with serving(Path(folder)) as server:
                boxes = [truths[photo["name"]] for photo in server.ask("photos")]
                for photo in range(25):
                    server.label(photo, boxes[photo])
                server.settled()
                clean = len(server.ask("disputes"))
                planted = {}
                for count, photo in enumerate(rng.permutation(PHOTOS)[:PLANTED].tolist()):
                    planted[photo] = spoil(boxes[photo], count % 3, server.ask(f"photos/{photo}")["size"], rng)
                for photo in range(PHOTOS):
                    server.label(photo, boxes[photo])
                server.settled()
                cards = server.ask("disputes")
        places = [(card["photo"], own["box"]) for card in cards for own in (card["labelled"], card["found"]) if own]
        found = {photo for photo, box in places if any(iou(box, own) > 0.4 for own in planted.get(photo, []))}
        return [f"`{name}`", clean, len(cards), len(found)]

    header = ["Set", "Cards for 25 photos as published", f"For {PHOTOS} with {PLANTED} planted errors", "Those found"]
    table("Labelling, review", header, map(row, ["kangaroo", "raccoon", "people", "road-signs", "aquarium"]))


def large_folders(arguments: argparse.Namespace) -> None:
    source = next((arguments.data / "images/kangaroo/images").iterdir())
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1))
        pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / "0.jpg", quality=92)
        for number in range(1, 10_000):
            os.link(folder / "0.jpg", folder / f"{number}.jpg")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        with serving(folder) as server:
            page.goto(server.address)
            page.wait_for_selector("#picture img")
            opening = time.perf_counter() - start
            turn = """key => new Promise(done => {
                const start = performance.now();
                const shown = () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
                new MutationObserver(shown).observe(document.getElementById("picture"), {childList: true});
                dispatchEvent(new KeyboardEvent("keydown", {key}));
            })"""
            turns = []
            for key in ["ArrowRight", "Enter"] * 5:
                time.sleep(2)
                turns.append(page.evaluate(turn, key))
    header = [
        "10,000 photos of 12 megapixels",
        "From the command to the first photo",
        "Turning to the next: median",
        "Slowest",
    ]
    table(
        "Labelling, large folders",
        header,
        [["Milliseconds", *(round(ms) for ms in (1000 * opening, np.median(turns), max(turns)))]],
    )


if __name__ == "__main__":
    main(
        __doc__,
        {
            "sessions": sessions,
            "first-photos": first_photos,
            "clicks": clicks,
            "review": review,
            "ablations": ablations,
            "large-folders": large_folders,
        },
    )

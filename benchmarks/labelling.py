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

SETS = ["kangaroo", "bccd"]
PHOTOS = 60
#: Actions are counted from this photo on.
FIRST_COUNTED = 21
#: A suggestion is kept as it is from the first IoU on, and is worth mending from the second.
GOOD_IOU = 0.7
MENDABLE_IOU = 0.3
GLANCE_SECONDS = 0.02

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


@contextlib.contextmanager
def serving(folder: Path, *flags: str) -> Iterator[Server]:
    with subprocess.Popen(
        [BINARY, "--quiet", "label", folder, "--no-open", *flags], stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield Server(run.stdout.readline().strip())
        finally:
            run.terminate()


def iou(a: list[float], b: list[float]) -> float:
    sides = np.minimum(np.add(a[:2], a[2:]), np.add(b[:2], b[2:])) - np.maximum(a[:2], b[:2])
    shared = sides.clip(0).prod()
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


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
        server.wait_for(count)
        server.ask(f"photos/{photo}/suggestions")
        yield Step(truth, offered, saved - start, time.perf_counter() - start)
        offered = next_offered
        # The least that a user takes over a photo.
        time.sleep(1)


def session_row(data: Path, name: str, in_turn: bool, *flags: str) -> list[object]:
    photos = polycone("inspect", data / "images" / name, "--split", "train", "--json").lines()
    with tempfile.TemporaryDirectory() as folder:
        truths = {Path(shutil.copy(photo["file"], folder)).name: photo["boxes"] for photo in photos}
        with serving(Path(folder), *flags) as server:
            steps = list(replay(server, truths, in_turn))
            model = server.ask("model", {}, "POST")["path"]
        ap = polycone("eval", model, data / "images" / name, "--split", "test", "--json").json()["mean_ap"]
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
        100 * ap,
    ]


HEADER = ["Set", "First photo with suggestions", "Actions without", "With, kept from IoU 0.7", "From 0.5"]
HEADER += ["Seconds to new suggestions", "Slowest save, ms", "Test AP after 60"]


def sessions(arguments: argparse.Namespace) -> None:
    table("Labelling", HEADER, (session_row(arguments.data, name, False) for name in SETS))


def ablations(arguments: argparse.Namespace) -> None:
    ways = [(True,), (False, "--features", "hog+colour")]
    table("Labelling, ablations", HEADER, (session_row(arguments.data, name, *way) for way in ways for name in SETS))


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
    main(__doc__, {"sessions": sessions, "ablations": ablations, "large-folders": large_folders})

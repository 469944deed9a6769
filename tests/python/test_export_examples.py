"""The examples that run an exported detector, in Python and in a browser."""

import re
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from polycone import Detector, tasks

ROOT = Path(__file__).parents[2]
ASTRONAUT = ROOT / "crates/polycone/assets/astronaut.jpg"
needs_the_web_runtime = pytest.mark.skipif(
    not (ROOT / "node_modules/onnxruntime-web").exists(), reason="onnxruntime-web is not installed: run `npm ci`"
)


def test_the_python_example_prints_what_the_command_does(tmp_path):
    tasks.export("builtin:face", tmp_path / "face.onnx")
    command = [sys.executable, ROOT / "examples/detect_with_onnx.py", tmp_path / "face.onnx", ASTRONAUT]
    (line,) = subprocess.check_output(command, text=True).splitlines()
    label, _, *box = line.split("\t")
    (ours,) = tasks.detect("builtin:face", ASTRONAUT)[0]["boxes"]
    assert (label, list(map(float, box))) == ("face", pytest.approx(ours["box"], abs=2))


@pytest.fixture
def boxes_on_the_page(browser, tmp_path):
    """Serves the web example with a model, and gives the boxes that it lists for a photo."""
    site = shutil.copytree(ROOT / "examples/web", tmp_path / "site", ignore=shutil.ignore_patterns("node_modules"))
    (site / "node_modules").symlink_to(ROOT / "node_modules")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    Thread(target=server.serve_forever, daemon=True).start()

    def boxes(model, photo, **options):
        tasks.export(model, site / "model.onnx", **options)
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.locator("output")).to_have_text("Ready.", timeout=120_000)
        page.set_input_files("input", photo)
        expect(page.locator("output")).to_contain_text("Found", timeout=120_000)
        return [list(map(int, re.findall(r"-?\d+", line)[-4:])) for line in page.locator("li").all_inner_texts()]

    yield boxes
    server.shutdown()


@needs_the_web_runtime
def test_the_web_example_finds_a_face(boxes_on_the_page):
    (ours,) = tasks.detect("builtin:face", ASTRONAUT)[0]["boxes"]
    assert boxes_on_the_page("builtin:face", ASTRONAUT) == [pytest.approx(ours["box"], abs=2)]


@needs_the_web_runtime
@pytest.mark.usefixtures("hub")
def test_the_web_example_runs_a_network(boxes_on_the_page, scene, tmp_path):
    images, boxes = zip(*((image, [box]) for image, box in map(scene, range(6))), strict=True)
    model = Detector(features="dinov2", effort="fast").fit(images, boxes)
    photo = scene(20)[0]
    ours = model.detect(photo)[0].box
    for options, stretch in [({}, np.array([1, 1])), ({"size": photo.size}, np.array([2, 3]))]:
        photo.resize(tuple(stretch * photo.size), Image.NEAREST).save(tmp_path / "new.png")
        theirs = boxes_on_the_page(model, tmp_path / "new.png", **options)[0]
        assert theirs / np.tile(stretch, 2) == pytest.approx(np.array(ours), abs=3)

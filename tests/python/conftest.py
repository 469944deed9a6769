import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """Keeps published networks from the tests that do not ask for the `hub`. Gives the settings that it replaced."""
    cut_off = {"HF_HUB_CACHE": str(tmp_path_factory.mktemp("hub")), "HF_HUB_OFFLINE": "1"}
    usual = {name: os.environ.get(name, "") for name in cut_off}
    os.environ.update(cut_off)
    return usual


@pytest.fixture
def hub(offline, monkeypatch):
    if not os.environ.get("POLYCONE_DATA"):
        pytest.skip("it downloads a network: set POLYCONE_DATA")
    for name, value in offline.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def serve(tmp_path):
    """Starts a server, and gives it with its address."""
    servers = []

    def start():
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "polycone", "label", "photos", "--no-open", "--port", "0"]
        servers.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True))
        return servers[-1], servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def visit(browser):
    """Opens a tab. At the end, no script may have failed and no name may have become an element."""
    errors = []

    context = browser.new_context(viewport={"width": 1280, "height": 720})

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield open_tab
    assert errors == [] and all(page.locator("[onerror]").count() == 0 for page in context.pages)
    context.close()


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    return X[:1200], y[:1200], X[1200:], y[1200:]


@pytest.fixture(scope="session")
def scene():
    """Draws a ring on clutter from a seed, and gives the image and the ring's box."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        image = Image.fromarray(rng.integers(40, 160, size=(9, 12, 3), dtype=np.uint8)).resize(
            (180, 135), Image.NEAREST
        )
        x, y, side = (int(value) for value in rng.integers([5, 5, 44], [100, 60, 66]))
        ImageDraw.Draw(image).ellipse([x, y, x + side, y + side], outline="white", width=side // 5)
        return image, [x, y, side, side]

    return draw


@pytest.fixture
def cli(tmp_path):
    """Runs the command in the test's folder, and returns what it prints."""

    def run(*words, status=0):
        command = [sys.executable, "-m", "polycone", *map(str, words)]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env={**os.environ, "POLYCONE_CACHE": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    return run

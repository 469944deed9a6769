"""`polycone label`: its server, and its page in a real browser."""

import http.client
import json
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from pycocotools.coco import COCO

HOSTILE = "\"'><img src=x onerror=document.title=1>&amp;"
PHOTOS = 8
expect.set_options(timeout=60_000)


@pytest.fixture
def truth(scene, tmp_path):
    """Writes a folder of photos, and gives each one's box by its name."""
    (tmp_path / "photos").mkdir()
    boxes = {}
    for seed in range(PHOTOS):
        name = f"{seed}{HOSTILE if seed == 1 else ''}.png"
        image, boxes[name] = scene(seed)
        image.save(tmp_path / "photos" / name)
    return boxes


@pytest.fixture
def serve(tmp_path):
    """Starts a server, and gives it with its address."""
    servers = []

    def start():
        command = [sys.executable, "-m", "polycone", "label", "photos", "--no-open", "--port", "0"]
        servers.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return servers[-1], servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def visit(browser):
    """Opens a tab. At the end, no script may have failed and no name may have become an element."""
    pages = []
    errors = []

    def open_tab(address):
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        pages.append(page)
        return page

    yield open_tab
    assert errors == [] and all(page.locator("[onerror]").count() == 0 for page in pages)
    for page in pages:
        page.close()


def drag(page, start, end):
    """From one point of the photo to another."""
    expect(page.locator("#picture img")).to_be_visible()
    frame = page.locator("#picture").bounding_box()
    scale = frame["width"] / 180
    page.mouse.move(frame["x"] + start[0] * scale, frame["y"] + start[1] * scale)
    page.mouse.down()
    page.mouse.move(frame["x"] + end[0] * scale, frame["y"] + end[1] * scale, steps=3)
    page.mouse.up()


def draw(page, box):
    drag(page, box[:2], [box[0] + box[2], box[1] + box[3]])


def open_photo(page):
    expect(page.locator("#picture img")).to_be_visible()
    return page.inner_text("#photo-name")


def finish(page):
    name = open_photo(page)
    page.keyboard.press("Enter")
    expect(page.locator("#photo-name")).not_to_have_text(name)


def on_disk(page, tmp_path):
    """Once the page says that all is saved: the boxes of the finished photos and of the others, by name."""
    expect(page.locator("#saving")).to_have_text("Saved")
    file = json.loads((tmp_path / "photos/polycone-labels.json").read_text())
    classes = {category["id"]: category["name"] for category in file["categories"]}

    def boxes(section, image):
        own = (box for box in section["annotations"] if box["image_id"] == image["id"])
        return [[classes[box["category_id"]], *map(round, box["bbox"])] for box in own]

    return [{image["file_name"]: boxes(part, image) for image in part["images"]} for part in (file, file["set_aside"])]


def test_from_photos_to_a_detector_with_a_crash_between(truth, serve, visit, cli, tmp_path):
    server, address = serve()
    page = visit(address)
    expect(page.locator("#learner")).to_contain_text("Finish 2 more photos")
    page.keyboard.press("n")
    page.keyboard.type(f"{HOSTILE}\n")
    expect(page.locator("#classes")).to_contain_text(HOSTILE)
    for _ in range(4):
        page.keyboard.press("x")
        draw(page, truth[open_photo(page)])
        # Suggestions may have come since, but none come once a box is drawn.
        page.keyboard.press("x")
        finish(page)
    expect(page.locator("#learner")).to_have_text("Has learned from 4 photos.")
    expect(page.locator("#learner-note")).to_contain_text("templates")
    expect(page.locator("#accuracy strong")).to_contain_text("%")
    expect(page.locator("#boxes .suggestion")).to_have_count(1)
    suggested = open_photo(page)
    assert [len(part) for part in on_disk(page, tmp_path)] == [4, 0]

    finish(page)
    started = open_photo(page)
    page.keyboard.press("x")
    draw(page, [10, 10, 30, 20])
    finished, unfinished = on_disk(page, tmp_path)
    assert finished[suggested] == [[HOSTILE, *(pytest.approx(value, abs=9) for value in truth[suggested])]]
    assert unfinished == {started: [[HOSTILE, 10, 10, 30, 20]]}
    server.kill()
    draw(page, [60, 60, 30, 20])
    expect(page.locator("#saving")).to_contain_text("Not saved")

    page = visit(serve()[1])
    expect(page.locator("#count")).to_have_text(f"5 of {PHOTOS} photos finished")
    page.select_option("#state-filter", "started")
    page.locator(".thumbnail.started").click()
    expect(page.locator(".thumbnail")).to_have_count(1)
    expect(page.locator("#boxes .label")).to_have_count(1)
    page.click("#save-model")
    expect(page.locator("#toast")).to_contain_text("detector.polycone")
    page.click("#export")
    page.get_by_role("button", name="YOLO").click()
    expect(page.locator("#dialog")).to_contain_text("Wrote 5 photos and 5 boxes")

    found = json.loads(cli("detect", "photos/polycone-output/detector.polycone", f"photos/{started}", "--json"))
    assert found["boxes"][0]["box"] == pytest.approx(truth[started], abs=9)
    assert len(cli("inspect", "photos/polycone-output/yolo", "--json").splitlines()) == 5
    assert json.loads(cli("train", "detector", "photos", "-o", "m", "--json"))["classes"][0]["boxes"] == 5
    assert len(COCO(tmp_path / "photos/polycone-labels.json").imgs) == 5


def test_boxes_and_classes_are_edited_and_every_step_can_be_undone(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    name = open_photo(page)
    states = []

    def becomes(*boxes):
        states.append(list(boxes))
        assert on_disk(page, tmp_path)[1][name] == states[-1]

    draw(page, [20, 20, 40, 30])
    becomes(["object", 20, 20, 40, 30])
    drag(page, (40, 35), (50, 55))
    becomes(["object", 30, 40, 40, 30])
    page.keyboard.press("+")
    drag(page, (70, 70), (90, 80))
    becomes(["object", 30, 40, 60, 40])
    page.keyboard.press("ArrowRight")
    becomes(["object", 31, 40, 60, 40])
    page.keyboard.press("n")
    page.keyboard.type("drum\n")
    expect(page.locator("#boxes text")).to_have_text("drum")
    becomes(["drum", 31, 40, 60, 40])
    page.keyboard.press("Delete")
    becomes()
    for key, expected in [("Control+z", state) for state in states[-2::-1]] + [
        ("Control+y", state) for state in states[1:5]
    ]:
        page.keyboard.press(key)
        assert on_disk(page, tmp_path)[1][name] == expected

    page.get_by_role("button", name="Edit drum").click()
    page.keyboard.type("object")
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("#classes li")).to_have_count(1)
    assert on_disk(page, tmp_path)[1][name] == [["object", 31, 40, 60, 40]]
    page.keyboard.press("?")
    expect(page.locator("#dialog")).to_contain_text("Undo")


def test_a_tab_never_overwrites_what_another_server_saved(truth, serve, visit, tmp_path):
    one, other = (visit(serve()[1]) for _ in range(2))
    name = open_photo(one)
    assert open_photo(other) == name
    other.route("**/status", lambda route: route.abort())
    draw(one, [20, 20, 40, 30])
    saved = on_disk(one, tmp_path)
    draw(other, [90, 20, 40, 30])
    expect(other.locator("#toast")).to_contain_text("changed elsewhere")
    assert on_disk(one, tmp_path) == saved

    other.unroute("**/status")
    expect(other.locator("#boxes .label")).to_have_count(1)
    draw(other, [90, 20, 40, 30])
    expect(one.locator("#boxes .label")).to_have_count(2)


def test_broken_photos_and_empty_folders_say_so(truth, serve, visit, tmp_path):
    first = tmp_path / "photos/0.png"
    first.write_bytes(first.read_bytes()[:200])
    page = visit(serve()[1])
    expect(page.locator("#curtain")).to_contain_text("cannot be opened")
    expect(page.locator(".thumbnail.broken")).to_have_count(1)
    page.keyboard.press("Enter")
    assert open_photo(page) != "0.png"

    shutil.rmtree(tmp_path / "photos")
    (tmp_path / "photos").mkdir()
    expect(visit(serve()[1]).locator("#curtain")).to_contain_text("no photos")


def test_the_server_answers_only_its_own_page_and_only_about_its_folder(truth, serve, scene, tmp_path):
    scene(99)[0].save(tmp_path / "private.png")
    (tmp_path / "photos/z.png").symlink_to(tmp_path / "private.png")
    address = urlsplit(serve()[1])

    def status(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.hostname, address.port)
        connection.request(method, path, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status

    api = f"{address.path}api"
    assert address.hostname == "127.0.0.1" and address.path != urlsplit(serve()[1]).path
    assert status(f"{api}/status", Origin=f"http://{address.netloc}") == status(f"{api}/photos/0/image") == 200
    assert status("/") == status("/api/status") == status(f"/{'0' * 32}/api/status") == 403
    assert status(f"{api}/status", Host=f"example.invalid:{address.port}") == 403
    assert status(f"{api}/classes/add", "POST", '{"name": "a"}', Origin="http://example.invalid") == 403
    assert status(f"{address.path}../private.png") == 404
    assert status(f"{api}/photos/{PHOTOS}/image") == status(f"{api}/photos/{PHOTOS}/thumbnail") == 422
    assert status(f"{api}/photos/{PHOTOS + 1}") == 400
    assert status(f"{api}/classes/add", "POST", json.dumps({"name": "a" * (1 << 20)})) == 413
    assert not (tmp_path / "photos/polycone-labels.json").exists()

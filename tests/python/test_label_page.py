"""`polycone label`: its server, and its page in a real browser."""

import http.client
import json
import os
import shutil
from urllib.parse import urlsplit

import pytest
from label_page import (
    click,
    drag,
    draw,
    end_a_round,
    finish,
    on_disk,
    open_photo,
    point_at,
    start_drag,
    started,
    stop_time,
)
from playwright.sync_api import expect
from pycocotools.coco import COCO

HOSTILE = "\"'><img src=x onerror=document.title=1>&amp;"
PHOTOS = 8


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


def test_from_photos_to_a_detector_with_a_crash_between(truth, serve, visit, cli, tmp_path):
    server, address = serve()
    page = visit(address)
    expect(page.locator("#learner")).to_contain_text("Finish 2 more photos")
    page.keyboard.press("n")
    page.keyboard.type(f"{HOSTILE}\n")
    page.keyboard.press("Escape")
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
    expect(page.locator("#boxes .label")).to_have_count(2)
    page.click("#save-model")
    expect(page.locator("#toast")).to_contain_text("detector.polycone")
    first_model = (tmp_path / "photos/polycone-output/detector.polycone").stat()
    page.keyboard.press("Control+s")
    expect(page.locator("#toast")).to_contain_text("detector-2.polycone")
    assert (tmp_path / "photos/polycone-output/detector.polycone").stat().st_mtime_ns == first_model.st_mtime_ns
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
    click(page, (40, 35))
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


def add_classes(page, *names):
    open_photo(page)
    page.keyboard.press("n")
    page.keyboard.type("".join(f"{name}\n" for name in names))


def choose(page, name):
    page.locator("#classes .choose", has_text=name).click()


def rename(page, name, to):
    page.get_by_role("button", name=f"Edit {name}").click()
    page.keyboard.type(f"{to}\n")


def suggest(page, *boxes):
    """Stands in for the model, in the photos that are opened from now on."""
    page.unroute("**/suggestions")
    page.route("**/suggestions", lambda route: route.fulfill(json=[{"label": "cat", "box": own} for own in boxes]))
    # The browser may let the next few requests past a new route.
    assert any(page.evaluate("fetch('probe/suggestions').then((answer) => answer.ok)") for _ in range(100))


def test_each_box_gets_the_class_that_was_chosen_before_it(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    add_classes(page, "cat", "dog", "ant")
    expect(page.locator("#classes .cut")).to_have_text(["cat", "dog", "ant"])
    choose(page, "cat")
    draw(page, [10, 10, 20, 20])
    choose(page, "dog")
    draw(page, [40, 10, 20, 20])
    page.keyboard.press("3")
    draw(page, [70, 10, 20, 20])
    # A name without Enter, and a class's key while the field still has the keys.
    page.keyboard.type("nfox")
    draw(page, [100, 10, 20, 20])
    page.keyboard.type("nelk\n2")
    draw(page, [130, 10, 20, 20])
    assert [box[0] for box in started(page, tmp_path)] == ["cat", "dog", "ant", "fox", "dog"]

    stop_time(page)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#boxes .label")).to_have_count(0)
    page.keyboard.type("nowl\n\n\n")
    expect(page.locator("#classes li")).to_have_count(6)
    assert on_disk(page, tmp_path)[0] == {}


def test_a_box_that_was_just_drawn_is_left_alone(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    name = open_photo(page)
    draw(page, [20, 20, 100, 80])
    draw(page, [40, 40, 30, 30])
    draw(page, [70, 70, 20, 20])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#photo-name")).not_to_have_text(name)
    assert [box[1:] for box in on_disk(page, tmp_path)[1][name]] == [
        [20, 20, 100, 80],
        [40, 40, 30, 30],
        [70, 70, 20, 20],
    ]


@pytest.mark.parametrize("second", ["click", "key"])
def test_finishing_twice_in_a_hurry_finishes_one_photo(second, truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    name = open_photo(page)
    draw(page, [20, 20, 40, 30])
    if second == "key":
        stop_time(page)
    page.click("#finish")
    expect(page.locator("#photo-name")).not_to_have_text(name)
    if second == "key":
        page.keyboard.press("Enter")
    else:
        # A slow double click, whose second half comes when the photo could have been seen.
        page.evaluate("() => { performance.now = () => Infinity; }")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    assert list(on_disk(page, tmp_path)[0]) == [name]

    page.evaluate("() => { performance.now = () => Number.MAX_VALUE; }")
    empty = open_photo(page)
    finish(page)
    assert on_disk(page, tmp_path)[0][empty] == []


def test_a_box_that_is_drawn_over_a_suggestion_takes_its_place(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    add_classes(page, "dog", "cat")
    suggest(page, [10, 10, 30, 30], [60, 10, 50, 50], [120, 10, 50, 50], [10, 80, 30, 30])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#boxes .suggestion")).to_have_count(4)
    name = open_photo(page)
    draw(page, [65, 15, 28, 28])
    page.keyboard.press("Control+z")
    expect(page.locator("#boxes .suggestion")).to_have_count(4)
    page.keyboard.press("Control+y")
    choose(page, "dog")
    draw(page, [12, 12, 30, 30])
    draw(page, [125, 15, 15, 15])
    finish(page)
    drawn = [["cat", 65, 15, 28, 28], ["dog", 12, 12, 30, 30], ["dog", 125, 15, 15, 15]]
    assert on_disk(page, tmp_path)[0][name] == [*drawn, ["cat", 120, 10, 50, 50], ["cat", 10, 80, 30, 30]]


def test_enter_accepts_only_the_suggestions_that_were_seen(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    name = open_photo(page)
    # Enter comes in the very moment that the first suggestions do.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector("#boxes g")) return;
        observer.disconnect();
        dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
    }).observe(document.querySelector("#boxes"), {childList: true})""")
    suggest(page, [10, 10, 30, 30])
    end_a_round(page, 50)
    expect(page.locator("#boxes .suggestion")).to_have_count(1)
    assert open_photo(page) == name

    suggest(page, [60, 60, 30, 30], [100, 60, 30, 30])
    end_a_round(page, 51)
    finish(page)
    assert on_disk(page, tmp_path)[0] == {name: [["cat", 10, 10, 30, 30]]}
    page.unroute_all(behavior="ignoreErrors")


def test_the_chosen_class_and_undo_follow_a_renaming_from_any_tab(truth, serve, visit, tmp_path):
    address = serve()[1]
    page = visit(address)
    add_classes(page, "ant", "bee", "cat")
    rename(page, "cat", "lynx")
    draw(page, [10, 10, 20, 20])
    expect(page.locator("#classes .chosen .cut")).to_have_text("lynx")
    rename(page, "lynx", "bee")
    expect(page.locator("#classes li")).to_have_count(2)
    draw(page, [40, 10, 20, 20])
    assert [box[0] for box in started(page, tmp_path)] == ["bee", "bee"]

    other = visit(address)
    for old, new, hears_of_it in [("bee", "wasp", True), ("wasp", "fly", False)]:
        for x in (15, 45):
            click(page, (x, 15))
            page.keyboard.press("Delete")
        assert started(page, tmp_path) == []
        if not hears_of_it:
            page.route("**/status", lambda route: None)
        rename(other, old, new)
        expect((page if hears_of_it else other).locator("#classes")).to_contain_text(new)
        page.keyboard.press("Control+z")
        page.keyboard.press("Control+z")
        assert [box[0] for box in started(page, tmp_path)] == [new, new]
    expect(other.locator("#classes .cut")).to_have_text(["ant", "fly"])


def test_a_photo_that_cannot_be_seen_cannot_be_edited(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    held = []
    page.route("**/photos/5", lambda route: held.append(route))
    draw(page, [20, 20, 40, 30])
    click(page, (40, 35))
    saved = on_disk(page, tmp_path)
    page.locator(".thumbnail[title='5.png']").click()
    page.keyboard.press("Delete")
    expect(page.locator("#curtain")).to_contain_text("Opening")
    for key in ["Delete", "i", "1", "ArrowDown", "Enter", "u"]:
        page.keyboard.press(key)
    page.mouse.move(300, 200)
    page.mouse.down()
    page.mouse.move(500, 400, steps=3)
    page.mouse.up()
    for route in held:
        route.continue_()
    expect(page.locator("#photo-name")).to_have_text("5.png")
    assert on_disk(page, tmp_path) == saved

    page.route("**/photos/7/image", lambda route: route.abort())
    # It may have been fetched ahead.
    page.unroute("**/photos/5")
    page.reload()
    page.locator(".thumbnail[title='7.png']").click()
    expect(page.locator("#curtain")).to_contain_text("cannot show")
    expect(page.locator("#finish")).to_contain_text("Next")
    page.keyboard.press("Enter")
    assert on_disk(page, tmp_path) == saved


def test_a_drag_keeps_its_corner_and_a_box_stays_in_the_photo(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    start_drag(page, (60, 50), (90, 70))
    page.keyboard.press("+")
    point_at(page, (100, 80))
    page.mouse.up()
    assert started(page, tmp_path) == [["object", 60, 50, 40, 30]]

    page.keyboard.press("0")
    draw(page, [150, 110, 27, 22])
    click(page, (160, 120))
    for key in ["Shift+ArrowRight", "Shift+ArrowDown"] * 5 + ["ArrowRight"]:
        page.keyboard.press(key)
    assert started(page, tmp_path)[1] == ["object", 150, 110, 30, 25]

    start_drag(page, (165, 122), (120, 100))
    page.keyboard.press("e")
    page.mouse.up()
    assert [box[1:3] for box in started(page, tmp_path)] == [[60, 50], [150, 110]]


def test_folders_called_positive_and_negative_hold_photos_to_label(truth, serve, visit, tmp_path):
    for position, name in enumerate(truth):
        os.renames(tmp_path / "photos" / name, tmp_path / "photos" / ["positive", "negative"][position % 2] / name)
    page = visit(serve()[1])
    open_photo(page)
    expect(page.locator("#count")).to_have_text(f"0 of {PHOTOS} photos finished")
    expect(page.locator(".thumbnail.unlabelled")).to_have_count(PHOTOS)


def test_a_tab_outlives_its_server_with_every_edit(truth, serve, visit, tmp_path):
    server, address = serve()
    page = visit(address)
    name = open_photo(page)
    add_classes(page, "ant", "bee")

    def lose_the_answer(route):
        if route.request.method != "PUT" or server.poll() is not None:
            return route.continue_()
        route.fetch()
        server.kill()
        server.wait()
        return route.abort()

    expect(page.locator("#classes li")).to_have_count(2)
    page.route("**/photos/0", lose_the_answer)
    draw(page, [10, 10, 20, 20])
    expect(page.locator("#saving")).to_contain_text("Not saved")
    draw(page, [40, 10, 20, 20])
    page.unroute("**/photos/0")
    # Every photo's position changes.
    shutil.copy(tmp_path / "photos/7.png", tmp_path / "photos/-first.png")

    server, new_address = serve()
    assert new_address != address
    page.wait_for_url(f"{new_address}**")
    assert open_photo(page) == name
    draw(page, [70, 10, 20, 20])
    assert started(page, tmp_path) == [["bee", x, 10, 20, 20] for x in (10, 40, 70)]

    server.kill()
    server.wait()
    draw(page, [100, 10, 20, 20])
    expect(page.locator("#saving")).to_contain_text("Not saved")
    page.close()
    assert len(on_disk(visit(serve()[1]), tmp_path)[1][name]) == 4


def test_the_page_shows_the_photos_as_they_now_are(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    draw(page, [20, 20, 40, 30])
    finish(page)
    on_disk(page, tmp_path)
    os.renames(tmp_path / "photos/0.png", tmp_path / "photos/test/moved.png")
    page.locator(".thumbnail.done[title='test/moved.png']").click()
    expect(page.locator("#split")).to_have_text("test")
    expect(page.locator("#boxes .label")).to_have_count(1)
    expect(page.locator(".thumbnail")).to_have_count(PHOTOS)

    shown = page.get_attribute("#picture img", "src")
    shutil.copy(tmp_path / "photos/7.png", tmp_path / "photos/test/moved.png")
    expect(page.locator("#picture img")).not_to_have_attribute("src", shown)
    expect(page.locator("#count")).to_have_text(f"0 of {PHOTOS} photos finished")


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
    assert status("/api/session") == status("/nonce", Origin="http://example.invalid") == 403
    assert status(f"{api}/classes/add", "POST", '{"name": "a"}', Origin="http://example.invalid") == 403
    assert status(f"{address.path}../private.png") == 404
    assert status(f"{api}/photos/{PHOTOS}/image") == status(f"{api}/photos/{PHOTOS}/thumbnail") == 422
    assert status(f"{api}/photos/{PHOTOS + 1}") == 400
    assert status(f"{api}/classes/add", "POST", json.dumps({"name": "a" * (1 << 20)})) == 413
    assert not (tmp_path / "photos/polycone-labels.json").exists()


def test_a_small_box_moves_by_its_middle_and_an_arrow_by_what_can_be_seen(scene, serve, visit, tmp_path):
    (tmp_path / "photos").mkdir()
    scene(0)[0].resize((3600, 2700)).save(tmp_path / "photos/large.jpg")
    page = visit(serve()[1])
    draw(page, [1000, 1000, 50, 50])
    click(page, (1025, 1025))
    drag(page, (1025, 1025), (1225, 1125))
    (moved,) = started(page, tmp_path)
    assert moved[1:] == pytest.approx([1200, 1100, 50, 50], abs=6)

    for button, steps in [("Fit", range(10, 14)), ("Zoom in", range(2, 4))]:
        page.get_by_role("button", name=button).click(click_count=6)
        before = started(page, tmp_path)[0][1]
        page.keyboard.press("ArrowRight")
        assert started(page, tmp_path)[0][1] - before in steps


def test_without_weights_the_page_says_why_and_fits_half_a_screen(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    page.set_viewport_size({"width": 640, "height": 650})
    expect(page.locator("#tools-note")).to_contain_text("could not be had")
    assert "sam2.1-hiera-tiny" in page.locator("#tools-note details").text_content()
    click(page, (90, 60))
    expect(page.locator("#toast")).to_contain_text("Drawing boxes works")

    page.get_by_role("button", name="Add", exact=True).click()
    page.keyboard.type("cat")
    page.get_by_role("button", name="Add", exact=True).click()
    draw(page, [20, 20, 40, 30])
    assert started(page, tmp_path) == [["cat", 20, 20, 40, 30]]
    frames = [button.bounding_box() for button in page.locator("header button, main button, #add-class button").all()]
    assert all(frame["x"] >= 0 and frame["x"] + frame["width"] <= 640 for frame in frames)
    assert page.evaluate("document.documentElement.scrollWidth") == 640
    assert page.locator("#picture").bounding_box()["width"] > 380


def test_review_follows_the_model_and_one_key_mends_or_dismisses(truth, serve, visit, tmp_path):
    page = visit(serve()[1])
    name = open_photo(page)
    draw(page, [10, 10, 30, 30])
    draw(page, [60, 10, 30, 30])
    finish(page)
    cat, dog = ({"label": label, "box": [x, 10, 30, 30]} for label, x in [("object", 10), ("object", 60)])
    moved, missing = ({"label": "object", "box": [x, 25, 30, 30]} for x in (12, 120))
    common = {"photo": 0, "name": name, "size": [180, 135], "labelled": None, "found": None, "mended": None}
    cards = []
    page.route("**/disputes", lambda route: route.fulfill(json=[{**common, **card} for card in cards]))
    page.keyboard.press("r")
    expect(page.locator("#dialog")).to_contain_text("nothing to review")
    cards += [
        {"kind": "misplaced", "labelled": cat, "found": moved, "mended": moved},
        {"kind": "unlabelled", "found": missing, "mended": missing},
        {"kind": "unseen", "labelled": dog},
    ]
    end_a_round(page, 50)
    page.locator(".disputes .open").first.click()

    def press(key, button):
        expect(page.locator("#finish")).to_contain_text(button)
        page.wait_for_timeout(450)
        page.keyboard.press(key)

    def boxes():
        return sorted(box[1:3] for box in on_disk(page, tmp_path)[0][name])

    press("Enter", "Move it")
    assert boxes() == [[12, 25], [60, 10]]
    page.keyboard.press("Control+z")
    press("a", "Move it")
    assert boxes() == [[12, 25], [60, 10]]
    del cards[0]
    press("Enter", "Next to review")
    press("Enter", "Add it")
    del cards[0]
    press("Enter", "Next to review")
    with page.expect_response("**/dismiss"):
        press("x", "Remove it")
    assert boxes() == [[12, 25], [60, 10], [120, 25]]
    assert json.loads((tmp_path / "photos/.polycone-choices.json").read_text())["dismissed"][0][:2] == [name, "unseen"]
    page.unroute_all(behavior="ignoreErrors")

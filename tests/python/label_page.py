"""Doing on the labelling page what a user does."""

import json

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def point_at(page, point, steps=1):
    """Moves the pointer to a point of the photo."""
    frame = page.locator("#picture").bounding_box()
    scale = frame["width"] / page.locator("#picture img").evaluate("image => image.naturalWidth")
    page.mouse.move(frame["x"] + point[0] * scale, frame["y"] + point[1] * scale, steps=steps)


def start_drag(page, start, end):
    expect(page.locator("#picture img")).to_be_visible()
    point_at(page, start)
    page.mouse.down()
    point_at(page, end, steps=3)


def drag(page, start, end):
    """From one point of the photo to another."""
    start_drag(page, start, end)
    page.mouse.up()


def click(page, point):
    drag(page, point, point)


def draw(page, box):
    drag(page, box[:2], [box[0] + box[2], box[1] + box[3]])


def open_photo(page):
    expect(page.locator("#picture img")).to_be_visible()
    return page.inner_text("#photo-name")


def finish(page):
    name = open_photo(page)
    # The page ignores an Enter that comes sooner than anyone can react.
    page.wait_for_timeout(450)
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


def started(page, tmp_path):
    """The boxes of the open photo on disk, where none is finished."""
    finished, others = on_disk(page, tmp_path)
    assert finished == {}
    return others[open_photo(page)]


def stop_time(page):
    """However slow the machine is, what follows then happens in one instant for the page."""
    page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")


def end_a_round(page, number):
    """Tells the page that training has ended again, and waits until it has taken that in."""

    def answer(route):
        status = route.fetch().json()
        status["learner"].update(round=number, photos=number, activity="ready")
        route.fulfill(json=status)

    page.route("**/status", answer)
    expect(page.locator("#learner")).to_contain_text(f"{number} photos")
    with page.expect_response("**/status"):
        pass

"""Outlines while labelling: from clicks, rough boxes and examples, in Python and on the page."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from label_page import click, drag, draw, finish, on_disk, open_photo, point_at, started
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from polycone import Detector, Labelling
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools", "ignore::polycone.PolyconeWarning")

NETWORK = Path(__file__).parents[1] / "models/network.onnx"
TRIANGLE = [[40, 30], [140, 30], [90, 110]]
#: Red cells in rows, and green squares under them.
CELLS = [[20 + 46 * column, 14 + 52 * row + 9 * (column % 2), 30, 30] for row in range(5) for column in range(10)]
SQUARES = [[40 + 110 * column, 300, 34, 34] for column in range(4)]
#: A disc on a bar.
HEAD, BODY = [150, 60, 70, 70], [120, 130, 130, 120]


def write_photo(file, discs=(), squares=(), size=(480, 360), seed=0):
    ground = np.random.default_rng(seed).integers(170, 200, size=(9, 12, 3), dtype=np.uint8)
    image = Image.fromarray(ground).resize(size, Image.BICUBIC)
    for x, y, w, h in discs:
        ImageDraw.Draw(image).ellipse([x, y, x + w - 1, y + h - 1], fill=(170, 30, 40))
    for x, y, w, h in squares:
        ImageDraw.Draw(image).rectangle([x, y, x + w - 1, y + h - 1], fill=(20, 110, 50))
    file.parent.mkdir(exist_ok=True)
    image.save(file)


def middle(box):
    return [box[0] + box[2] / 2, box[1] + box[3] / 2]


def near(box, pixels=3):
    return pytest.approx(box, abs=pixels)


def edit(labelling, photo, **changes):
    return labelling.edit(photo, {**labelling.sheet(photo), **changes})


def outlines_on_disk(page, tmp_path):
    on_disk(page, tmp_path)
    file = json.loads((tmp_path / "photos/polycone-labels.json").read_text())
    return [own.get("segmentation") for own in file["annotations"] + file["set_aside"]["annotations"]]


@pytest.fixture
def page(hub, serve, visit, tmp_path):
    """With SAM, on the disc and the bar, and with no like objects unless they are asked for."""
    for name in "ab":
        write_photo(tmp_path / f"photos/{name}.png", [HEAD, [340, 80, 70, 70]], [BODY])
    page = visit(serve()[1])
    page.uncheck("#offer-look-alikes")
    return page


def test_outlines_are_saved_kept_removed_and_exported(tmp_path):
    write_photo(tmp_path / "a.png")
    labelling = Labelling(tmp_path, features="hog")
    plain = {"label": "sail", "box": [40, 30, 100, 80]}
    stale = edit(labelling, 0, boxes=[{**plain, "outline": [TRIANGLE]}], finished=True)
    assert edit(labelling, 0, boxes=[{**plain, "box": [42, 30, 100, 80]}])["boxes"][0]["outline"] == [TRIANGLE]
    edit(labelling, 0, boxes=[plain])
    (saved,) = COCO(tmp_path / "polycone-labels.json").anns.values()
    assert (saved["segmentation"], saved["area"]) == ([np.ravel(TRIANGLE).tolist()], 4000)
    (row,) = Path(labelling.export("yolo")["path"]).rglob("a.txt")
    assert len(row.read_text().split()) == 7

    with pytest.raises(ValueError, match="changed elsewhere"):
        labelling.edit(0, {**stale, "boxes": [{**plain, "outline": [[*TRIANGLE, [45, 60]]]}]})
    with pytest.raises(ValueError, match="all in a line"):
        edit(labelling, 0, boxes=[{**plain, "outline": [[[0, 0], [1, 1], [2, 2]]]}])
    assert "outline" not in edit(labelling, 0, boxes=[{**plain, "outline": []}])["boxes"][0]
    with pytest.raises(ValueError, match="needs SAM.*sam2.1-hiera-tiny"):
        labelling.outlines(0, "sail", inside=[[90, 50]])


def test_a_mask_from_elsewhere_stays_exact_until_its_outline_is_changed(tmp_path):
    write_photo(tmp_path / "a.png")
    ring = np.abs(np.hypot(*(np.indices((360, 480)) - 100)) - 40) < 15
    runs = coco_mask.encode(np.asfortranarray(ring))
    runs["counts"] = runs["counts"].decode()
    annotation = {"image_id": 1, "category_id": 1, "bbox": [46, 46, 109, 109], "segmentation": runs}
    images, categories = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "ring"}]
    (tmp_path / "set.json").write_text(json.dumps(dict(images=images, annotations=[annotation], categories=categories)))
    labelling = Labelling(tmp_path, features="hog")
    (label,) = labelling.sheet(0)["boxes"]
    assert labelling.status()["outlines"]["is_on"] and len(label["outline"][0]) < 100

    def saved(boxes):
        edit(labelling, 0, boxes=boxes)
        return [own["segmentation"] for own in COCO(tmp_path / "polycone-labels.json").anns.values()]

    assert [saved([]), saved([label])] == [[], [runs]]
    assert saved([{**label, "outline": [TRIANGLE]}]) == [[np.ravel(TRIANGLE).tolist()]]


def test_clicks_boxes_and_examples_give_their_objects(hub, tmp_path):
    write_photo(tmp_path / "a.png", CELLS, SQUARES)
    write_photo(tmp_path / "b.png", [HEAD], [BODY])
    speck = [2900, 700, 26, 26]
    write_photo(tmp_path / "c.jpg", [speck], size=(4000, 3000))
    labelling = Labelling(tmp_path, features="hog")

    def best(photo, **prompt):
        return labelling.outlines(photo, "cell", **prompt)[0]["box"]

    assert best(2, inside=[middle(speck)], view=[2700, 500, 500, 400]) == near(speck)
    assert best(1, box=[140, 52, 90, 72]) == near(HEAD)
    assert best(1, inside=[middle(HEAD), middle(BODY)]) == near([120, 60, 130, 190])
    assert best(1, inside=[middle(BODY)], outside=[middle(HEAD)]) == near(BODY)
    for prompt, cause in [({}, "needs a box"), ({"inside": [[900, 5]]}, "outside"), ({"box": [5, 5, 0, 9]}, "no box")]:
        with pytest.raises(ValueError, match=cause):
            best(1, **prompt)

    with pytest.raises(ValueError, match="as an example"):
        labelling.look_alikes(0, "cell")
    edit(labelling, 0, boxes=[{"label": "cell", "box": CELLS[0]}, {"label": "other", "box": CELLS[1]}])
    found = labelling.look_alikes(0, "cell")
    assert len(found) == 48 and all(any(own["box"] == near(cell) for own in found) for cell in CELLS[2:])
    labelling.keep_outlines(False)
    assert labelling.look_alikes(0, "cell") == [{key: own[key] for key in ("label", "box", "ignore")} for own in found]


def test_suggestions_are_outlined_and_the_saved_model_has_masks(hub, tmp_path):
    discs = [[30 + 25 * seed, 200 - 12 * seed, 90, 90] for seed in range(11)]
    for seed, disc in enumerate(discs):
        write_photo(tmp_path / f"{seed:02}.png", [disc], seed=seed)
    labelling = Labelling(tmp_path, features=NETWORK)
    for photo in range(10):
        edit(labelling, photo, boxes=labelling.outlines(photo, "disc", box=discs[photo])[:1], finished=True)
    found = Detector.load(labelling.save_model()).detect(tmp_path / "10.png", threshold=None)[0]
    assert found.area == pytest.approx(np.pi * 45**2, rel=0.2)
    (offered,) = labelling.suggestions(10)
    assert offered["box"] == near(discs[10]) and len(offered["outline"]) == 1


def test_fifty_cells_take_one_box_and_one_key(hub, serve, visit, tmp_path):
    for name in "ab":
        write_photo(tmp_path / f"photos/{name}.png", CELLS, SQUARES)
    page = visit(serve()[1])
    expect(page.locator("#switches")).to_be_visible()
    draw(page, [108, 62, 38, 39])
    expect(page.locator("#boxes .suggestion")).to_have_count(49)
    # The offers go with their example, and come again when they are asked for.
    for key, count in [("Control+z", 0), ("Control+y", 49), ("x", 0), ("f", 49)]:
        page.keyboard.press(key)
        expect(page.locator("#boxes .suggestion")).to_have_count(count)
    finish(page)
    boxes = on_disk(page, tmp_path)[0]["a.png"]
    assert len(boxes) == 50 and all(any(own[1:] == near(cell) for own in boxes) for cell in CELLS)
    assert all(outlines_on_disk(page, tmp_path))


def test_a_click_is_previewed_refined_and_undone(page, tmp_path):
    def becomes(*boxes):
        expect(page.locator("#waiting")).to_be_hidden()
        assert [own[1:] for own in started(page, tmp_path)] == [near(box) for box in boxes]

    point_at(page, [375, 115])
    expect(page.locator(".preview path")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    becomes([340, 80, 70, 70])
    page.keyboard.press("Control+z")
    becomes()

    draw(page, [140, 52, 90, 72])
    becomes(HEAD)
    page.keyboard.press("b")
    becomes([140, 52, 90, 72])
    assert outlines_on_disk(page, tmp_path) == [None]
    page.keyboard.press("b")
    becomes(HEAD)
    page.keyboard.down("Shift")
    click(page, middle(BODY))
    page.keyboard.up("Shift")
    becomes([120, 60, 130, 190])
    before = outlines_on_disk(page, tmp_path)
    page.keyboard.press("c")
    expect(page.locator("#waiting")).to_be_hidden()
    assert outlines_on_disk(page, tmp_path) != before
    for _ in range(5):
        page.keyboard.press("Control+z")
    becomes()

    page.uncheck("#keep-outlines")
    click(page, [375, 115])
    becomes([340, 80, 70, 70])
    assert outlines_on_disk(page, tmp_path) == [None]
    page.reload()
    expect(page.locator("#switches")).to_be_visible()
    expect(page.locator("#keep-outlines")).not_to_be_checked()


def test_hurried_moves_while_an_outline_is_on_its_way(page, tmp_path):
    held = []
    page.route("**/photos/*/outlines", lambda route: held.append(route))

    def release():
        deadline = time.monotonic() + 60
        while page.locator("#waiting").is_visible() and time.monotonic() < deadline:
            while held:
                held.pop().continue_()
        expect(page.locator("#waiting")).to_be_hidden()

    page.wait_for_timeout(450)
    click(page, [375, 115])
    click(page, [376, 116])
    page.keyboard.press("Enter")
    expect(page.locator("#waiting")).to_have_text("Outlining…")
    release()
    assert open_photo(page) == "a.png" and len(started(page, tmp_path)) == 1

    # A box that is taken back must not return snapped, nor a click take another label with it.
    draw(page, [140, 52, 90, 72])
    page.keyboard.press("Control+z")
    release()
    assert len(started(page, tmp_path)) == 1
    click(page, middle(BODY))
    page.keyboard.press("Control+z")
    release()
    assert [own[1:] for own in started(page, tmp_path)] == [near([340, 80, 70, 70])]

    click(page, middle(BODY))
    page.keyboard.press("ArrowRight")
    release()
    expect(page.locator("#photo-name")).to_have_text("b.png")
    assert {name: len(boxes) for name, boxes in on_disk(page, tmp_path)[1].items()} == {"a.png": 2}
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.parametrize("offers", [[], [{"label": "object", "box": BODY}]], ids=["nothing", "something"])
def test_enter_waits_for_like_objects_and_accepts_none_unseen(offers, page, tmp_path):
    held = []
    page.check("#offer-look-alikes")
    page.route("**/look-alikes", lambda route: held.append(route))
    click(page, [375, 115])
    expect(page.locator("#waiting")).to_have_text("Looking for like objects…")
    page.keyboard.press("Enter")
    while not held:
        assert on_disk(page, tmp_path)[0] == {}
    held[0].fulfill(json=offers)
    expect(page.locator("#waiting")).to_be_hidden()
    expect(page.locator("#photo-name")).to_have_text("a.png" if offers else "b.png")
    assert [len(boxes) for boxes in on_disk(page, tmp_path)[0].values()] == ([] if offers else [1])


def test_an_outline_is_mended_by_its_points(serve, visit, tmp_path):
    write_photo(tmp_path / "photos/a.png")
    label = {"label": "sail", "box": [40, 30, 100, 80], "outline": [TRIANGLE]}
    edit(Labelling(tmp_path / "photos", features="hog"), 0, boxes=[label])
    page = visit(serve()[1])

    def becomes(box, *points):
        assert outlines_on_disk(page, tmp_path) == [[near(np.ravel(points).tolist(), 1)]]
        assert started(page, tmp_path)[0][1:] == near(box, 1)

    click(page, (90, 50))
    drag(page, (90, 110), (90, 150))
    becomes([40, 30, 100, 120], [40, 30], [140, 30], [90, 150])
    drag(page, (115, 90), (160, 100))
    becomes([40, 30, 120, 120], [40, 30], [140, 30], [160, 100], [90, 150])
    point_at(page, (140, 30))
    page.mouse.down(button="right")
    page.mouse.up(button="right")
    becomes([40, 30, 120, 120], [40, 30], [160, 100], [90, 150])
    drag(page, (95, 100), (100, 100))
    becomes([45, 30, 120, 120], [40, 30], [160, 100], [90, 150])
    page.keyboard.press("Delete")
    page.keyboard.press("Control+z")
    becomes([45, 30, 120, 120], [40, 30], [160, 100], [90, 150])

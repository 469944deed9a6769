"""The report pages, in a real browser."""

import csv
import json
from pathlib import Path

import pytest

HOSTILE = "\"'><img src=x onerror=document.title=1><script>document.title=2<&amp;"


@pytest.fixture
def show(browser, tmp_path):
    """Opens report.html, and checks that it loads nothing else and that nothing in it ran or broke."""

    def open_report():
        page = browser.new_page(offline=True)
        requests = []
        complaints = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url] and not complaints
        assert page.locator("script, [onerror]").count() == 0 and HOSTILE in page.inner_text("body")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth == 128)")
        return page

    return open_report


def test_a_classifiers_page(digits, cli, show, tmp_path):
    X, y, new, truth = digits
    for name, rows, labels in (("train.csv", X[y < 4], y[y < 4]), ("test.csv", new, truth)):
        with open(tmp_path / name, "w", newline="") as file:
            csv.writer(file).writerows(
                [
                    ["label", *(f"x{j}" for j in range(64))],
                    *([k or HOSTILE, *x] for k, x in zip(labels, rows, strict=True)),
                ]
            )
    cli("train", "classifier", "train.csv", "-C", 1, "--cones", 1, "-o", "m")
    figures = json.loads(cli("eval", "m", "test.csv", "--report", "report.html", "--json"))
    page = show()
    cells = page.locator("table").nth(1).locator("td:nth-child(n+3)").all_inner_texts()
    assert [int(cell or 0) for cell in cells] == sum(figures["confusion"], [])
    assert page.locator("polyline").count() == 2 and "threshold" in page.locator("svg").text_content()


def test_a_detectors_page(scene, cli, show, tmp_path):
    for name, seeds in (("train", range(8)), ("test", range(20, 24))):
        images = []
        boxes = []
        for seed in seeds:
            image, box = scene(seed)
            images.append({"id": seed, "file_name": f"{seed}<b>&'.png"})
            image.save(tmp_path / images[-1]["file_name"])
            # One label is misplaced, which makes a miss and a false alarm.
            boxes.append({"image_id": seed, "category_id": 1, "bbox": [130, 90, 40, 40] if seed == 20 else box})
        (tmp_path / f"{name}.json").write_text(
            json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": HOSTILE}]})
        )
    cli("train", "detector", "train.json", "-o", "m")
    figures = json.loads(cli("eval", "m", "test.json", "--report", "report.html", "--json"))
    page = show()
    counts = page.locator("table").nth(1).locator("td:nth-child(n+2)").all_inner_texts()
    assert list(map(int, counts)) == list(figures["mistakes"]["by_class"][HOSTILE].values()) == [4, 0, 0, 0, 1, 1]
    captions = page.locator("figcaption").all_inner_texts()
    assert captions[0].endswith("20<b>&'.png") and "never found, 20<b>&'.png" in captions
    assert page.locator("polyline").count() == 3 and page.locator("svg[aria-label=template] path").count() > 50


def test_a_detectors_page_shows_one_class_at_a_time(scene, cli, show, tmp_path):
    rows = [["filename", "class", "xmin", "ymin", "xmax", "ymax"]]
    for seed in range(8):
        image, (x, y, side, _) = scene(seed)
        image.save(tmp_path / f"{seed}.png")
        rows.append([f"{seed}.png", HOSTILE if seed % 2 else "ring", x + 1, y + 1, x + side, y + side])
    with open(tmp_path / "boxes.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    cli("train", "detector", "boxes.csv", "-o", "m")
    cli("eval", "m", "boxes.csv", "--report", "report.html")
    page = show()
    assert page.locator("section h2:visible").all_inner_texts() == [HOSTILE, "ring"]
    page.select_option("select", label="ring")
    assert page.locator("section h2:visible").all_inner_texts() == ["ring"]


def test_labels_that_a_model_was_trained_on_are_disputed_by_fits_that_were_not(scene, cli, show, tmp_path):
    rows = [["filename", "class", "xmin", "ymin", "xmax", "ymax"]]
    for seed in range(24):
        image, (x, y, side, _) = scene(seed)
        image.save(tmp_path / f"{seed}.png")
        x += 0.6 * side * (seed == 5)
        rows += [[f"{seed}.png", HOSTILE, x + 1, y + 1, x + side, y + side]] * (1 + (seed == 9))
    with open(tmp_path / "boxes.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    cli("train", "detector", "boxes.csv", "--features", Path(__file__).parents[1] / "models/network.onnx", "-o", "m")
    cli("eval", "m", "boxes.csv", "--report", "report.html")
    page = show()
    disputed = [caption for caption in page.locator("figcaption").all_inner_texts() if "?" in caption]
    assert sorted((own.split("?")[0], own.split()[-1]) for own in disputed) == [
        ("labelled twice", "9.png"),
        ("misplaced", "5.png"),
    ]
    assert "24 of the photos were also judged" in page.inner_text("body")

"""Labelling without the page, and training on what it gives."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import ImageDraw
from polycone import Detector, Labelling, tasks

TESTS = Path(__file__).parents[1]
NETWORK = TESTS / "models/network.onnx"


def write_voc(folder, scene, seeds, label="ring"):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        image, (x, y, w, h) = scene(seed)
        image.save(folder / f"{seed:02}.png")
        corners = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        content = f"<annotation><object><name>{label}</name><bndbox>{corners}</bndbox></object></annotation>"
        (folder / f"{seed:02}.xml").write_text(content)


def edit(labelling, photo, **changes):
    return labelling.edit(photo, {**labelling.sheet(photo), **changes})


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_existing_labels_are_a_start_and_stay_as_they_are(scene, tmp_path):
    write_voc(tmp_path, scene, range(12))
    for seed in (12, 13):
        scene(seed)[0].save(tmp_path / f"{seed}.png")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    labelling = Labelling(tmp_path, features=NETWORK)
    assert labelling.status()["finished"] == 12 and sorted(labelling.queue()) == [12, 13]

    assert not labelling.status()["outlines"]["is_on"]

    edit(labelling, 3, boxes=[])
    labelling.rename_class("ring", "hoop")
    labelling.wait()
    worst = labelling.disputes()[0]
    assert (worst["photo"], worst["kind"], worst["found"]["label"]) == (3, "unlabelled", "hoop")
    edit(labelling, 3, boxes=[worst["mended"]])
    assert all(dispute["photo"] != 3 for dispute in labelling.disputes())
    edit(labelling, 3, boxes=[])
    labelling.dismiss(worst)
    labelling.wait()
    assert all(dispute["photo"] != 3 for dispute in labelling.disputes())
    assert labelling.status()["learner"]["accuracy"][-1]["photos"] == 12
    (offered,) = labelling.suggestions(12)
    assert offered["box"] == pytest.approx(scene(12)[1], abs=8)
    assert [labelling.photos()[photo]["state"] for photo in (2, 3, 12)] == ["done", "empty", "suggested"]
    edit(labelling, 12, dropped=[offered["box"]])
    assert labelling.suggestions(12) == []

    assert all(file.read_bytes() == content for file, content in before.items())
    photos = tasks.inspect(tmp_path)
    assert [[box["label"] for box in photo["boxes"]] for photo in photos] == [["hoop"] * (k != 3) for k in range(12)]
    assert [Path(labelling.export("voc")["path"]).name for _ in range(2)] == ["voc", "voc-2"]
    assert Labelling(tmp_path, features="hog").status()["photos"] == 14


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_the_accuracy_is_of_the_present_labels_and_features_and_always_has_advice(scene, tmp_path):
    write_voc(tmp_path, scene, range(8))
    for seed in range(8, 11):
        scene(seed)[0].save(tmp_path / f"{seed:02}.png")

    def learner(labelling):
        labelling.wait()
        own = labelling.status()["learner"]
        assert own["advice"] and all(point["low"] <= point["ap"] <= point["high"] for point in own["accuracy"])
        return [point["photos"] for point in own["accuracy"]], [(one["name"], one["boxes"]) for one in own["classes"]]

    assert learner(Labelling(tmp_path, features="hog"))[0] == [8]
    labelling = Labelling(tmp_path, features=NETWORK)
    learner(labelling)
    edit(labelling, 8, boxes=[{"label": "ring", "box": scene(8)[1]}], finished=True)
    labelling.rename_class("ring", "hoop")
    assert learner(labelling) == ([8, 9], [("hoop", 9)])
    del labelling
    templates = Labelling(tmp_path, features="hog")
    assert learner(templates)[0] == [9]
    for photo in range(9):
        edit(templates, photo, finished=False)
    assert learner(templates) == ([], [])


def test_no_edit_is_lost_among_several_writers(scene, tmp_path):
    scene(0)[0].save(tmp_path / "a.png")

    def add_boxes(writer):
        labelling = Labelling(tmp_path, features="hog")
        for number in range(10):
            while True:
                sheet = labelling.sheet(0)
                sheet["boxes"].append({"label": f"c{writer}", "box": [number, writer, 5, 5]})
                try:
                    labelling.edit(0, sheet)
                    break
                except ValueError as error:
                    assert "changed elsewhere" in str(error)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add_boxes, range(3)))
    assert [own["boxes"] for own in Labelling(tmp_path, features="hog").status()["classes"]] == [10, 10, 10]


@pytest.mark.parametrize("box", [{"label": " ", "box": [0, 0, 5, 5]}, {"label": "a", "box": [0, 0, -5, 5]}])
def test_a_bad_edit_changes_nothing(box, scene, tmp_path):
    scene(0)[0].save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="name|box"):
        edit(Labelling(tmp_path, features="hog"), 0, boxes=[box])
    assert not (tmp_path / "polycone-labels.json").exists()


def test_the_release_workflow_saves_a_label(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, TESTS.parent / ".github/save_a_label.py"], env=environment, check=True)


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_labels_of_format_1_open_whole_and_outlast_their_photos(scene, tmp_path):
    saved = TESTS / "labels/format-1.json"
    file = Path(shutil.copy(saved, tmp_path / "polycone-labels.json"))
    for name in ("done.png", "started.png"):
        scene(0)[0].save(tmp_path / name)
    labelling = Labelling(tmp_path, features="hog")
    assert [photo["state"] for photo in labelling.photos()] == ["done", "started"]
    assert labelling.sheet(0)["boxes"][0] == {
        "label": "ring",
        "box": [1, 2, 30, 40],
        "ignore": False,
        "parts": [["top", [16, 2]]],
    }
    labelling.add_class("ring")
    assert {**json.loads(file.read_text()), "info": None} == {**json.loads(saved.read_text()), "info": None}

    file.write_text('{"info": {"polycone_labels": 2}}')
    with pytest.raises(ValueError, match="upgrade"):
        labelling.add_class("drum")
    assert file.read_text() == '{"info": {"polycone_labels": 2}}'


def test_detections_become_labels_and_several_sets_train_one_model(scene, cli, tmp_path):
    write_voc(tmp_path / "voc", scene, range(6))
    cli("train", "detector", "voc", "-o", "m")
    (tmp_path / "new").mkdir()
    for seed in range(6, 10):
        scene(seed)[0].save(tmp_path / f"new/{seed}.png")
    (tmp_path / "found.jsonl").write_text(cli("detect", "m", "new", "--all", "--json"))
    assert "4 photos and 4 boxes" in cli("convert", "found.jsonl", "--min-score", 0, "--to", "yolo", "-o", "yolo")
    summary = json.loads(cli("train", "detector", "voc", "yolo", "voc", "-o", "m", "--json"))
    assert [(own["label"], own["boxes"]) for own in summary["classes"]] == [("ring", 10)]
    assert "input" in cli("train", "detector", "voc", "yolo", "-o", "yolo/data.yaml", status=1)


@pytest.mark.parametrize("settings", [{"features": "hog"}, {"features": NETWORK, "effort": "fast"}], ids=["hog", "net"])
def test_an_added_class_leaves_the_old_one_as_it_was(settings, scene, cli, tmp_path):
    def with_cross(seed):
        image, ring = scene(seed)
        x, y = (4 if ring[0] > 55 else 138), 10 + 9 * (seed % 9)
        ImageDraw.Draw(image).line([x, y, x + 36, y + 36, x + 18, y + 18, x, y + 36, x + 36, y], "red", 6)
        return image, [ring, [x, y, 36, 36]]

    images, boxes = zip(*map(with_cross, range(9)), strict=True)
    detector = Detector(**settings).fit(images, [both[:1] for both in boxes], [["ring"]] * 9)
    new, (_, cross) = with_cross(40)
    before = detector.detect(new, threshold=None)
    detector.add_classes(images, boxes, [["ring", "cross"]] * 9).save(tmp_path / "m")
    loaded = Detector.load(tmp_path / "m")
    after = loaded.detect(new, threshold=None)
    assert loaded.classes_ == ["cross", "ring"] and [own for own in after if own.label == "ring"] == before
    assert next(own.box for own in after if own.label == "cross") == pytest.approx(cross, abs=8)

    write_voc(tmp_path / "set", scene, range(6), "hoop")
    assert "hoop" in cli("train", "detector", "set", "--add-to", "m", "-o", "grown")
    assert [
        own for own in Detector.load(tmp_path / "grown").detect(new, threshold=None) if own.label != "hoop"
    ] == after
    assert "already has" in cli("train", "detector", "set", "--add-to", "grown", "-o", "again", status=1)
    cli("train", "detector", "set", "--add-to", "m", "-C", 1, "-o", "again", status=2)

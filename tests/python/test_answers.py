"""From boxes to answers: classes, zones, counts, tables, crops, thresholds and comparisons."""

import csv
import io
import json
import pickle

import numpy as np
import pytest
from PIL import Image, ImageDraw
from polycone import Detections, Detector, tasks

SIDE = 44
#: The first class would be a formula in a spreadsheet, and a way out of a folder.
ODD, RING = "=../é", "ring"


def picture(marks, seed=0, size=(300, 130)):
    """Marks of the two classes at their corners, on noise."""
    image = Image.fromarray(np.random.default_rng(seed).integers(90, 130, (*size[::-1], 3), np.uint8))
    for label, x, y in marks:
        if label == RING:
            ImageDraw.Draw(image).ellipse([x, y, x + SIDE, y + SIDE], outline="white", width=8)
        else:
            ImageDraw.Draw(image).polygon([(x, y + SIDE), (x + SIDE, y + SIDE), (x + SIDE / 2, y)], fill="black")
    return image


def marks_of(seed):
    rng = np.random.default_rng(seed)
    return [
        ([RING, ODD][(seed + k) % 2], 100 * k + int(rng.integers(5, 50)), int(rng.integers(5, 80))) for k in range(3)
    ]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    marks = [marks_of(seed) for seed in range(12)]
    boxes = [[[x, y, SIDE, SIDE] for _, x, y in own] for own in marks]
    images = [picture(own, seed) for seed, own in enumerate(marks)]
    path = tmp_path_factory.mktemp("answers") / "model"
    Detector(features="hog").fit(images, boxes, [[label for label, *_ in own] for own in marks]).save(path)
    return path


@pytest.fixture
def photo(tmp_path):
    picture([(RING, 10, 20), (RING, 130, 70), (ODD, 230, 30)]).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def rows(printed):
    return [line.split("\t") for line in printed.splitlines()]


def test_classes_and_zones_choose_what_is_reported_and_counted(model, photo, cli):
    assert rows(cli("detect", model, "a.png", "--count")) == [["a.png", ODD, "1"], ["a.png", RING, "2"]]
    assert [row[1] for row in rows(cli("detect", model, "a.png", "--classes", "Ring"))] == [RING] * 2
    zones = ["--zone", "0,0,100,130", "--zone", "door=0.4,0,1,0,1,1,0.4,1"]
    counted = rows(cli("detect", model, "a.png", "--count", "--classes", RING, *zones))
    assert counted == [["a.png", RING, "1", "zone 1"], ["a.png", RING, "1", "zone door"]]

    (answer,) = tasks.detect(model, photo, zones={"left": [(0, 0), (200, 130)]})
    assert answer == json.loads(cli("detect", model, photo, "--json", "--zone", "left=0,0,200,130"))
    assert answer["counts"] == {ODD: 0, RING: 2} and [box["zones"] for box in answer["boxes"]] == [["left"]] * 2
    found = Detector.load(model).detect(photo, zones=[0, 0, 200, 130])
    assert found.zones == {"1": answer["counts"]} and found.scores.tolist() == [box["score"] for box in answer["boxes"]]

    assert 'no class "cat"; it has' in cli("detect", model, photo, "--classes", "cat", status=2)
    assert "has 3 numbers" in cli("detect", model, photo, "--zone", "1,2,3", status=2)
    assert "for videos" in cli("detect", model, photo, "--line", "1,2,3,4", status=2)
    with pytest.warns(UserWarning, match="wholly outside its 300×130"):
        assert Detector.load(model).detect(photo, zones=[[400, 0, 500, 90]]) == []


def test_a_table_and_crops_keep_text_as_text_and_cost_no_file(model, photo, cli, tmp_path):
    assert cli("detect", model, "a.png", "-o", "found.CSV", "--crops", "crops") == ""
    boxes = tasks.detect(model, photo)[0]["boxes"]
    written = (tmp_path / "found.CSV").read_bytes()
    table = list(csv.DictReader(io.StringIO(written.decode("utf-8-sig"))))
    assert written.startswith(b"\xef\xbb\xbf") and {row["label"] for row in table} == {"'" + ODD, RING}
    numbers = [[float(row[name]) for name in ("score", "x", "y", "width", "height")] for row in table]
    assert numbers == [[box["score"], *box["box"]] for box in boxes]

    crops = sorted((tmp_path / "crops").glob("*/*"), key=lambda path: path.name)
    assert [path.name for path in crops] == ["a-1.png", "a-2.png", "a-3.png"]
    x, y, w, h = boxes[0]["box"]
    assert np.array_equal(
        Image.open(crops[0]), Image.open(photo).crop((int(x), int(y), np.ceil(x + w), np.ceil(y + h)))
    )
    assert "where crops would be written" in cli("detect", model, ".", "--crops", "crops", status=1)
    crops[0].write_text("mine")
    cli("detect", model, "a.png", "--crops", "crops")
    cli("detect", model, "mistyped.png", "-o", "found.CSV", status=1)
    assert crops[0].read_text() == "mine" and (tmp_path / "found.CSV").read_bytes() == written
    assert ".csv" in cli("detect", model, "a.png", "-o", "found.json", status=2)


def test_a_result_has_arrays_draws_itself_and_still_unpacks(model, photo, cli, tmp_path):
    detector = Detector.load(model)
    found = detector.detect(photo.read_bytes())
    assert found == detector.detect(photo) == pickle.loads(pickle.dumps(found)) and len(found) == 3
    for (label, (x, y, w, h), score), *row in zip(found, found.xyxy, found.scores, found.classes, strict=True):
        assert (row[0].tolist(), row[1], found.names[row[2]]) == ([x, y, x + w, y + h], score, label)
    rings = found[found.labels == RING]
    assert isinstance(rings, Detections) and rings.counts == {ODD: 0, RING: 2} and found[-1] == found[1:][1]
    assert found.masks is None and found.tracks.tolist() == [-1] * 3 and found[:0].xyxy.shape == (0, 4)
    rings.append(found[found.labels == ODD][0])
    assert sorted(rings.scores) == sorted(found.scores)
    with pytest.raises(ValueError, match="the image's bytes"):
        detector.detect(b"no picture")

    cli("detect", model, photo, "--zone", "0,0,200,120", "--draw", "drawn")
    assert np.array_equal(detector.detect(photo, zones=[0, 0, 200, 120]).draw(), Image.open(tmp_path / "drawn/a.png"))
    # A class has its colour whichever others are drawn.
    assert np.array_equal(rings[:2].draw(), tasks.draw(photo, rings[:2]))


def test_a_result_converts_to_supervision(model, photo):
    found = Detector.load(model).detect(photo)
    theirs = found.to_supervision()
    assert np.array_equal(theirs.xyxy, found.xyxy) and theirs["class_name"].tolist() == found.labels.tolist()
    assert (theirs.confidence > 0.5).all() and theirs.tracker_id is None and len(found[:0].to_supervision()) == 0


def test_a_saved_threshold_gives_what_the_flag_does(model, photo, cli, tmp_path):
    found = Detector.load(model).detect(photo)
    between = found.scores[:2].mean()
    cli("adjust", model, "--threshold", between, "-o", "strict")
    ((label, box, score),) = Detector.load(tmp_path / "strict").detect(photo)
    assert (label, box, score + between) == (*found[0][:2], pytest.approx(found[0].score, abs=1e-4))

    summary = tasks.adjust(model, tmp_path / "rings", threshold={ODD: 50})
    assert [own["threshold"] for own in summary["classes"]] == [50, 0]
    assert Detector.load(tmp_path / "rings").detect(photo) == found[found.labels == RING]
    cli("adjust", "rings", "--threshold", f"{ODD}=-50, RING=0", "-o", "back")
    assert (tmp_path / "back").read_bytes() == model.read_bytes()
    assert "no class" in cli("adjust", model, "--threshold", "cat=1", "-o", "m", status=2)
    assert "finite" in cli("adjust", model, "--threshold", "nan", "-o", "m", status=2)


@pytest.fixture
def labelled(tmp_path):
    """Twelve photos in YOLO's format. The first has a label too many, and the second one too few."""
    folder = tmp_path / "set"
    folder.mkdir()
    (folder / "classes.txt").write_text(f"{ODD}\n{RING}\n", encoding="utf-8")
    for k in range(12):
        marks = marks_of(20 + k)
        picture(marks[1:] if k == 0 else marks, 20 + k).save(folder / f"{k}.png")
        lines = [
            f"{int(label == RING)} {(x + 22) / 300} {(y + 22) / 130} {44 / 300} {44 / 130}\n" for label, x, y in marks
        ]
        (folder / f"{k}.txt").write_text("".join(lines[1:] if k == 1 else lines))
    return folder


def test_eval_gives_precision_recall_and_the_error_of_counts_at_any_threshold(model, labelled, cli):
    usual = tasks.evaluate(model, labelled)
    figures = [usual[name] for name in ("precision", "recall", "count_error", "count_bias")]
    assert figures == pytest.approx([34 / 35, 34 / 35, 2 / 12, 0])
    strict = json.loads(cli("eval", model, labelled, "--threshold", 99, "--json"))
    assert (strict["precision"], strict["recall"], strict["mean_ap"]) == (None, 0, usual["mean_ap"])
    assert strict["count_bias"] == pytest.approx(-35 / 12) and strict["mistakes"]["by_class"][RING]["missed"] == 18
    assert "precision 97.14%, recall 97.14%, count error 0.17" in cli("eval", model, labelled)


def test_a_comparison_says_whether_a_model_is_better_and_where(model, labelled, cli, tmp_path):
    same = tasks.evaluate(model, labelled, against=model)["against"]
    assert (same["verdict"], same["interval"], same["changed"]) == ("unclear", [0, 0], [])

    # This one was taught boxes that are far too large.
    marks = [marks_of(seed) for seed in range(6)]
    boxes = [[[x - 15, y - 15, SIDE + 30, SIDE + 30] for label, x, y in own if label == RING] for own in marks]
    loose = Detector(features="hog").fit(map(picture, marks), boxes, [[RING] * len(own) for own in boxes])
    loose.save(tmp_path / "loose")
    printed = cli("eval", model, labelled, "--against", "loose", "--report", "r.html")
    assert "is better than the other" in printed and "photos changed" in printed
    assert "Photos with fewer mistakes (6 of" in (tmp_path / "r.html").read_text(encoding="utf-8")
    with pytest.warns(UserWarning, match="left out"):
        worse = loose.evaluate(labelled, against=model)["against"]
    assert worse["verdict"] == "worse" and worse["interval"][0] <= worse["difference"] <= worse["interval"][1] < 0
    assert "that both models have" in cli("eval", model, labelled, "--against", "builtin:face", status=1)
    assert "is an input" in cli("eval", model, labelled, "--against", "loose", "--report", "loose", status=1)


@pytest.fixture
def clip(tmp_path):
    """A mark that moves right and has the other class for a moment, and one that moves left."""
    with open(tmp_path / "clip.y4m", "wb") as file:
        file.write(b"YUV4MPEG2 W300 H130 F25:1 Cmono\n")
        for k in range(24):
            marks = [(ODD if 8 <= k < 12 else RING, 10 + 9 * k, 10), (ODD, 240 - 8 * k, 75)]
            file.write(b"FRAME\n" + picture(marks).convert("L").tobytes())
    return tmp_path / "clip.y4m"


def test_objects_are_counted_once_across_a_line_by_direction(model, clip, cli, tmp_path):
    printed = rows(cli("detect", model, clip.name, "--line", "150,0,150,130", "--count", "-o", "found.csv"))
    assert printed[0] == [clip.name, "0", "0.000", ODD, "1", RING, "1"]
    totals = [row[2:] for row in printed if row[1] == "total" and row[3] != "0"]
    assert totals == [[ODD, "1"], [RING, "1"], [ODD, "1", "line 1 left"], [RING, "1", "line 1 right"]]
    table = list(csv.DictReader((tmp_path / "found.csv").read_text("utf-8-sig").splitlines()))
    assert (len(table), {row["track"] for row in table}, table[-1]["frame"]) == (48, {"1", "2"}, "23")


def test_a_video_is_a_generator_of_frames_with_the_commands_answers(model, clip, photo, tmp_path):
    options = {"lines": {"gate": [0.5, 0, 0.5, 1]}, "classes": RING}
    answers = tasks.detect(model, clip, **options)
    for frame, answer in zip(Detector.load(model).detect_video(clip, **options), answers, strict=True):
        assert (frame.number, frame.time, frame.counts) == (answer["frame"], answer["time"], answer["counts"])
        assert frame.tracks.tolist() == [box["track"] for box in answer["boxes"]]
    assert frame.crossings == {"gate": {"left": {RING: 0}, "right": {RING: 1}}} and frame.totals == {RING: 1}
    assert frame.image.shape == frame.draw().shape == (130, 300, 3) and (frame.image != frame.draw()).any()
    assert frame.to_supervision().tracker_id.tolist() == frame.tracks.tolist()

    frames = tasks.detect_video(model, clip, draw=tmp_path / "drawn.y4m")
    assert next(frames).number == 0
    frames.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "clip.y4m"]
    with pytest.raises(ValueError, match="it is no video"):
        next(tasks.detect_video(model, photo))
    with pytest.raises(FileNotFoundError):
        next(tasks.detect_video(model, tmp_path / "missing.mp4"))

"""`polycone.tasks` and the estimators give what the command gives."""

import json

import numpy as np
import pytest
from PIL import Image
from polycone import ConicClassifier, Detector, PhotoClassifier, PolyconeWarning, tasks
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss


@pytest.fixture
def folder(tmp_path, monkeypatch, scene):
    """Rows in `rows.csv` and `rows.svm`, rings in `rings.xml`, and two classes of photos in `classes`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLYCONE_CACHE", str(tmp_path / "cache"))
    y = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 3)) + 4 * np.eye(3)[y]
    np.savetxt("rows.csv", np.c_[X, y], fmt="%.3g", delimiter=",", header="a,b,c,kind", comments="")
    rows = [f"{y[k]} qid:{k // 6} 1:{a:.2f} 2:{b:.2f} 3:{c:.2f}\n" for k, (a, b, c) in enumerate(X)]
    (tmp_path / "rows.svm").write_text("".join(rows))
    for name in ("classes/ring", "classes/tiles"):
        (tmp_path / name).mkdir(parents=True)
    entries = ""
    for seed in range(10):
        image, (left, top, side, _) = scene(seed)
        image.save(f"classes/ring/{seed}.png")
        image.crop((0, 0, 9, 9)).save(f"classes/tiles/{seed}.png")
        box = f"<box left='{left}' top='{top}' width='{side}' height='{side}'/>"
        entries += f"<image file='classes/ring/{seed}.png'>{box}</image>"
    (tmp_path / "rings.xml").write_text(f"<dataset><images>{entries}</images></dataset>")
    return tmp_path


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("kind", "data", "options", "flags"),
    [
        ("classifier", "rows.csv", {"label": "kind", "C": 2, "cv": 3}, "--label kind -C 2 --cv 3"),
        ("classifier", "rows.svm", {"class_weight": {0: 2}, "accept": None}, "--class-weights 0=2 --closed-set"),
        ("classifier", "classes", {"features": "hog", "accept": 0.8}, "--features hog --accept 0.8"),
        ("ranker", "rows.svm", {"normalize": False}, "--no-normalise"),
        ("tagger", "rows.svm", {"method": "svm", "random_state": 3}, "--method svm --seed 3"),
        ("detector", "rings.xml", {"name": "ring", "features": "hog"}, "--name ring --features hog"),
        ("localizer", "rings.xml", {"n_words": 16, "C": 1}, "--words 16 -C 1"),
    ],
)
@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_training_and_measuring_match_the_command(folder, cli, kind, data, options, flags):
    printed = cli("train", kind, data, "-o", "theirs", "--json", *flags.split())
    assert tasks.train(kind, data, "ours", **options) == json.loads(printed)
    assert (folder / "ours").read_bytes() == (folder / "theirs").read_bytes()
    assert tasks.evaluate("ours", data) == json.loads(cli("eval", "ours", data, "--json"))
    assert tasks.inspect("ours") == json.loads(cli("inspect", "ours", "--json"))
    if data != "rings.xml":
        assert tasks.predict("ours", data) == lines(cli("predict", "ours", data, "--json"))


def test_liblinears_models_are_trained_too(folder, cli):
    cli("compat", "liblinear-train", "-s", 2, "-c", 4, "-B", 1, "rows.svm", "theirs")
    summary = tasks.train("liblinear", "rows.svm", "ours", solver=2, C=4, bias=1, cv=3)
    assert (folder / "ours").read_text() == (folder / "theirs").read_text()
    assert summary["cross_validation"]["accuracy"] > 0.9


def test_boxes_are_found_drawn_scored_and_converted(folder, cli):
    detector = Detector().fit("rings.xml")
    detector.save("m")
    printed = cli("detect", "m", "classes/ring", "--json", "--all")
    assert tasks.detect(detector, "classes/ring", threshold=None) == lines(printed)
    (folder / "found.jsonl").write_text(printed)
    measures = detector.evaluate("rings.xml", protocol="coco", report="report.html")
    assert measures == tasks.score("rings.xml", "found.jsonl", protocol="coco")
    assert "<svg" in (folder / "report.html").read_text()

    [found] = tasks.detect("m", "classes/ring/0.png", draw="drawn")
    written = np.array(Image.open("drawn/0.png"))
    assert (written != np.array(Image.open("classes/ring/0.png"))).any()
    assert np.array_equal(detector.draw("classes/ring/0.png"), written)
    assert np.array_equal(tasks.draw("classes/ring/0.png", found["boxes"]), written)

    assert tasks.convert("rings.xml", "coco", "rings.json") == {"photos": 10, "boxes": 10}
    assert tasks.inspect("rings.json") == lines(cli("inspect", "rings.json", "--json"))
    grey = Image.open("classes/ring/0.png").convert("L").tobytes()
    (folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W180 H135 F25:1 Cmono\n" + 2 * (b"FRAME\n" + grey))
    assert [frame["frame"] for frame in tasks.detect_stream("m", "clip.y4m")] == [0, 1]


def test_an_unreadable_photo_is_an_error_unless_it_may_be_skipped(folder):
    (folder / "classes/ring/bad.png").write_text("not a picture")
    with pytest.raises(ValueError, match=r"1 of 11 images could not be done.*bad\.png"):
        tasks.detect("builtin:face", "classes/ring")
    with pytest.warns(PolyconeWarning, match=r"bad\.png"):
        assert len(tasks.detect("builtin:face", "classes/ring", skip_unreadable=True)) == 10


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_balanced_accuracy_f1_and_log_loss_equal_scikit_learns():
    y = np.repeat([0, 1, 2], [200, 60, 20])
    X, new = np.random.default_rng(0).normal(size=(2, 280, 3)) + np.eye(3)[y]
    model = ConicClassifier().fit(X, y)
    figures, best = model.evaluate(new, y), model.predict(new)
    expected = [
        balanced_accuracy_score(y, best),
        f1_score(y, best, average="macro"),
        log_loss(y, model.predict_proba(new)),
    ]
    assert [figures[key] for key in ("balanced_accuracy", "macro_f1", "log_loss")] == pytest.approx(expected)


def test_classifiers_evaluate_report_and_export(folder, cli):
    table = np.loadtxt("rows.csv", delimiter=",", skiprows=1)
    X, y = table[:, :3], table[:, 3]
    model = ConicClassifier().fit(X[y < 2], y[y < 2])
    measures = model.evaluate(X, y, report="report.html")
    assert measures == tasks.evaluate(model, "rows.csv", label="kind")
    assert measures["unknown_rows"] == 30
    assert "<svg" in (folder / "report.html").read_text()
    tasks.export(model, "m.onnx")
    assert (folder / "m.onnx").read_bytes() == model.to_onnx()

    photos = sorted(folder.glob("classes/*/*.png"))
    classifier = PhotoClassifier("hog").fit(photos, [photo.parent.name for photo in photos])
    assert classifier.evaluate("classes")["accuracy"] == 1
    assert tasks.embed("classes", "hog", "X.npy")["rows"] == 20
    assert np.allclose(np.load("X.npy"), classifier.features_.transform(photos))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tasks.train("classifier", "rows.csv", "m", lable="kind"), ValueError, "unknown field `lable`"),
        (lambda: tasks.train("forest", "rows.csv", "m"), ValueError, "there are classifier, detector"),
        (lambda: tasks.train("classifier", "rows.csv"), ValueError, "give an output"),
        (lambda: tasks.train("classifier", "rows.csv", "rows.csv"), ValueError, "would be overwritten"),
        (lambda: tasks.train("detector", "missing.xml", "m"), FileNotFoundError, "missing.xml"),
        (lambda: tasks.predict("builtin:face", "rows.csv"), ValueError, "not a classifier; use `detect`"),
        (lambda: tasks.inspect("rows.csv", spilt="test"), ValueError, "unknown field `spilt`"),
    ],
)
def test_errors_are_in_pythons_own_terms(folder, call, error, message):
    with pytest.raises(error, match=message) as raised:
        call()
    assert "--" not in str(raised.value)

"""Features of photos, and networks from files and from the hub."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from polycone import (
    CnnFeatures,
    ConicClassifier,
    Detector,
    FisherFeatures,
    HogFeatures,
    PhotoClassifier,
    PolyconeWarning,
    PoseEstimator,
)
from polycone import dask as spread
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

ROOT = Path(__file__).parents[2]
#: Pooling, one random convolution and a ReLU, at a stride of 16.
NETWORK = ROOT / "tests/models/network.onnx"


@pytest.fixture(scope="module")
def album(scene):
    rings = [image.crop((x - 4, y - 4, x + w + 4, y + h + 4)) for image, (x, y, w, h) in map(scene, range(10))]
    return rings + [scene(k)[0].crop((0, 0, 20, 20)) for k in range(10)], ["ring"] * 10 + ["tile"] * 10


@pytest.mark.parametrize(
    "features", [HogFeatures(), FisherFeatures(), CnnFeatures(NETWORK)], ids=["hog", "fisher", "cnn"]
)
def test_transformers_work_in_a_pipeline_and_pickle(album, features):
    images, labels = album
    pipeline = make_pipeline(features, ConicClassifier("svm", C=10, scale="none", accept=None)).fit(
        images[::2], labels[::2]
    )
    assert pickle.loads(pickle.dumps(pipeline)).score(images[1::2], labels[1::2]) >= 0.9


def test_a_users_network_gives_what_onnxruntime_does(scene):
    image = scene(0)[0].resize((224, 224))
    pixels = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    (cells,) = onnxruntime.InferenceSession(NETWORK).run(None, {"x": pixels.transpose(2, 0, 1)[None].astype("f")})
    pooled = cells.mean(axis=(2, 3))
    np.testing.assert_allclose(CnnFeatures(NETWORK).fit_transform([image]), pooled / np.linalg.norm(pooled), atol=1e-5)


def test_a_model_finds_its_moved_network_and_refuses_another(scene, cli, tmp_path):
    images, boxes = zip(*map(scene, range(8)), strict=True)
    (tmp_path / "net.onnx").write_bytes(NETWORK.read_bytes())
    detector = Detector(features=tmp_path / "net.onnx", mirror="none", search="templates")
    detector.fit(images, [[box] for box in boxes])
    image, box = scene(99)
    assert np.abs(np.subtract(detector.detect(image, threshold=None)[0].box, box)).max() < 12
    detector.save(tmp_path / "m")
    image.save(tmp_path / "new.png")
    before = cli("detect", "m", "new.png", "--all")

    assert json.loads(cli("inspect", "m", "--json"))["settings"]["backbone"]["name"].endswith("net.onnx")
    (tmp_path / "far").mkdir()
    (tmp_path / "net.onnx").rename(tmp_path / "far/moved.onnx")
    assert "--backbone" in cli("detect", "m", "new.png", status=1)
    assert cli("detect", "m", "new.png", "--all", "--backbone", "far/moved.onnx") == before
    other = onnx.load(NETWORK)
    other.doc_string = "retrained"
    onnx.save(other, tmp_path / "net.onnx")
    assert "not the weights that the model was trained with" in cli("detect", "m", "new.png", status=1)
    (tmp_path / "junk.onnx").write_text("not a network")
    assert "junk.onnx" in cli("embed", "new.png", "--features", "junk.onnx", "-o", "X.npy", status=1)


def test_a_one_pass_detector_is_pickled_loaded_spread_and_built_on(scene, tmp_path):
    images, boxes = zip(*map(scene, range(8)), strict=True)
    parts = [[{"top": (x + w / 2, y), "left": (x, y + h / 2)}] for x, y, w, h in boxes]
    boxes = [[box] for box in boxes]
    detector = Detector(features=NETWORK, effort="fast").fit(images, boxes)
    image, box = scene(99)
    found = detector.detect(image)
    assert detector.summary_["search"] == "one-pass" and np.abs(np.subtract(found[0].box, box)).max() < 8

    detector.save(tmp_path / "m")
    loaded = Detector.load(tmp_path / "m")
    assert (loaded.effort, loaded.search) == ("fast", "one-pass")
    assert loaded.detect(image) == pickle.loads(pickle.dumps(detector)).detect(image) == found
    assert clone(loaded).fit(images, boxes).detect(image) == found
    assert spread.detect(detector, [image]).compute(scheduler="threads") == [found]
    assert PoseEstimator(detector=detector, C=0.05).fit(images, boxes, parts=parts).poses(image)[0].box == found[0].box


def test_photo_classifiers_are_shared_with_the_command_line(album, cli, tmp_path):
    images, labels = album
    images[0].save(tmp_path / "new.png")
    model = PhotoClassifier("hog").fit(images, labels)
    model.save(tmp_path / "m")
    printed = json.loads(cli("predict", "m", "new.png", "--json"))["scores"]
    for each in (model, PhotoClassifier.load(tmp_path / "m")):
        assert each.class_scores([tmp_path / "new.png"])[0] == pytest.approx(list(printed.values()))


def test_photos_that_hand_made_features_fail_on_get_the_int8_network(scene, hub, cli, tmp_path):
    face = Image.open(ROOT / "crates/polycone/assets/astronaut.jpg").resize((70, 70))
    names = ["face", "ring"] * 6
    files = [tmp_path / f"set/{name}/{k}.png" for k, name in enumerate(names)]
    for k, file in enumerate(files):
        image, (x, y, *_) = scene(k)
        if names[k] == "face":
            image.paste(face, (x, y))
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file)
    assert json.loads(cli("train", "classifier", "set", "-o", "m", "--json"))["embedder"] == "dinov2-int8"
    with pytest.warns(PolyconeWarning):
        fitted = PhotoClassifier().fit(files, names)
    loaded = PhotoClassifier.load(tmp_path / "m")
    assert fitted.class_scores(files[:2]) == pytest.approx(loaded.class_scores(files[:2]), abs=1e-4)

    published = np.loadtxt(ROOT / "tests/models/astronaut-dinov2.txt").ravel()
    (row,) = loaded.features_.transform([ROOT / "crates/polycone/assets/astronaut.jpg"])
    assert row @ published > 0.98 * np.linalg.norm(published)
    cache = Path(os.environ["HF_HUB_CACHE"] or Path.home() / ".cache/huggingface/hub")
    assert len((cache / "models--facebook--dinov2-small/refs/main").read_text()) == 40


def test_a_stranger_is_unknown_as_it_is_to_the_command(album, cli, tmp_path):
    images, labels = album
    Image.effect_mandelbrot((60, 60), (-2, -1.5, 1, 1.5), 30).save(tmp_path / "new.png")
    for template in (None, ConicClassifier("ellipsoid")):
        fitted = PhotoClassifier("hog", classifier=template).fit(images, labels)
        fitted.save(tmp_path / "m")
        assert cli("predict", "m", "new.png") == "unknown\n"
        for model in (fitted, PhotoClassifier.load(tmp_path / "m")):
            assert list(model.predict([tmp_path / "new.png", images[0]])) == ["unknown", "ring"]


@pytest.mark.parametrize("network", ["resnet18", "dinov2"])
def test_a_network_gives_what_its_publishers_code_does(network, hub):
    """The references are the outputs of timm and of transformers, each after its own preprocessing."""
    image = Image.open(ROOT / "crates/polycone/assets/astronaut.jpg")
    published = np.loadtxt(ROOT / f"tests/models/astronaut-{network}.txt").ravel()
    assert CnnFeatures(network).fit_transform([image])[0] @ published > 0.999 * np.linalg.norm(published)

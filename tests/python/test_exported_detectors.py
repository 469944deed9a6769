"""Detectors as ONNX files, beside onnxruntime."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image, ImageDraw
from polycone import Detector, tasks

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "tests/models"
ASTRONAUT = ROOT / "crates/polycone/assets/astronaut.jpg"


class Exported:
    def __init__(self, model, folder, **options):
        tasks.export(model, folder / "model.onnx", **options)
        onnx.checker.check_model(folder / "model.onnx")
        self.session = onnxruntime.InferenceSession(folder / "model.onnx")
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def detect(self, image):
        boxes, scores, labels = self.session.run(["boxes", "scores", "labels"], {"image": np.asarray(image)})
        assert (boxes.shape, labels.dtype) == ((len(scores), 4), np.int64)
        assert scores.tolist() == sorted(scores, reverse=True)
        names = json.loads(self.metadata["classes"])
        return [(names[label], box, score) for label, box, score in zip(labels, boxes, scores, strict=True)]


def assert_alike(model, exported, image, pixels=2.0, slack=0.5):
    """Both are sure of the same objects. Where two windows on one score nearly alike, either may stand for it."""
    ours = model.detect(image)
    theirs = [found for found in exported.detect(image) if found[2] > 0]
    assert ours and sorted(found[0] for found in theirs) == sorted(found.label for found in ours)
    assert [found[2] for found in theirs] == pytest.approx([found.score for found in ours], abs=slack)
    windows = ours + model.detect(image, overlap=0.99)
    for label, box, score in theirs:
        alike = [own for own in windows if own.label == label and np.abs(np.subtract(own.box, box)).max() < pixels]
        assert any(abs(own.score - score) < slack for own in alike), (label, box, score, windows[:5])


@pytest.mark.parametrize("file", sorted(MODELS.glob("detector*.polycone")), ids=lambda file: file.stem)
def test_every_kind_of_template_finds_the_same_boxes(file, tmp_path):
    model = Detector.load(file)
    exported = Exported(model, tmp_path)
    photo = Image.open(MODELS / "photo.png").convert("RGB")
    for image in (photo, photo.resize((333, 251))):
        assert_alike(model, exported, image)


def test_faces_with_a_threshold_and_images_of_any_size(cli, tmp_path):
    model = Detector.load("builtin:face")
    exported = Exported(model, tmp_path)
    image = Image.open(ASTRONAUT)
    assert_alike(model, exported, image)
    assert len(exported.detect(image)) == pytest.approx(len(model.detect(image, threshold=None)), abs=2)
    assert exported.metadata["threshold"] == "0"
    for size in ((1, 1), (900, 2), (40, 40)):
        assert [found for found in exported.detect(Image.new("RGB", size)) if found[2] > 0] == []

    assert len(Exported(model, tmp_path, threshold=0).detect(image)) == len(model.detect(image)) == 1
    assert "boxes, scores and labels" in cli("export", "builtin:face", "--threshold", "-1", "-o", "m.onnx")
    assert "only a detector" in cli("export", MODELS / "cone.polycone", "--threshold", 0, "-o", "m.onnx", status=2)
    assert "of your own" in cli("export", MODELS / "one-pass.polycone", "-o", "m.onnx", status=1)


def with_wedge(scene, seed):
    """A ring, and beside it a wedge that points left or right."""
    ring, box = scene(seed)
    image = ring.resize((300, 135), Image.NEAREST).point(lambda value: min(value, 160))
    image.paste(ring)
    x, y, side = 200 + seed % 5 * 6, 10 + seed % 7 * 7, 50 + seed % 3 * 6
    tip, base = (x, x + side) if seed % 2 else (x + side, x)
    ImageDraw.Draw(image).polygon([(tip, y + side / 2), (base, y), (base, y + side)], fill="white")
    return image, [box, [x, y, side, side]], ["ring", "wedge"]


@pytest.mark.parametrize("settings", [{"mirror": "pair", "steps": 2}, {"features": "hog+colour", "method": "svm"}])
def test_mirror_pairs_half_steps_and_added_classes(settings, scene, tmp_path):
    images, boxes, labels = zip(*(with_wedge(scene, seed) for seed in range(12)), strict=True)
    model = Detector(**settings).fit(images, [own[1:] for own in boxes], [own[1:] for own in labels])
    model.add_classes(images, boxes, labels)
    exported = Exported(model, tmp_path)
    assert json.loads(exported.metadata["classes"]) == ["ring", "wedge"]
    for seed in (20, 21):
        assert_alike(model, exported, with_wedge(scene, seed)[0], pixels=3)


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    "settings",
    [{"features": "dinov2"}, {"features": "resnet18"}, {"features": "resnet18", "search": "templates", "rounds": 1}],
    ids=str,
)
def test_networks_find_the_same_boxes(settings, scene, tmp_path):
    images, boxes, labels = zip(*(with_wedge(scene, seed) for seed in range(6)), strict=True)
    model = Detector(**settings, effort=None if "search" in settings else "fast").fit(images, boxes, labels)
    exported = Exported(model, tmp_path)
    for seed in (20, 21):
        assert_alike(model, exported, with_wedge(scene, seed)[0], pixels=3, slack=1)
    for size in ((1, 1), (900, 2)):
        assert [found for found in exported.detect(Image.new("RGB", size)) if found[2] > 2] == []


@pytest.mark.usefixtures("hub")
def test_a_border_rejects_the_same_strangers_here_and_in_the_export(scene, tmp_path):
    images, boxes = zip(*map(scene, range(12)), strict=True)
    Detector(features="dinov2", effort="fast").fit(images, [[box] for box in boxes]).save(tmp_path / "m")
    tasks.adjust(tmp_path / "m", tmp_path / "strict", accept=0.01)
    model = Detector.load(tmp_path / "strict")
    image, (x, y, w, h) = scene(30)
    ImageDraw.Draw(image).line([x, y, x + w, y + h], fill="red", width=5)
    assert model.accept == 0.01 and Detector.load(tmp_path / "m").detect(image) and not model.detect(image)

    (stranger,) = model.unknown(image)
    assert (stranger.label, stranger.nearest) == (None, "object") and stranger.score < 0
    image.save(tmp_path / "new.png")
    (answer,) = tasks.detect(model, tmp_path / "new.png", unknown=True)[0]["boxes"]
    assert answer == {**stranger._asdict(), "box": list(stranger.box)}
    assert (tasks.draw(image, [stranger]) == tasks.draw(image, [answer])).all()
    found = Exported(model, tmp_path).detect(image)
    (score,) = [score for _, box, score in found if np.abs(box - stranger.box).max() < 3]
    assert score == pytest.approx(stranger.score, abs=1) and found[0][2] < 0


def rings(seed, across=1, zoom=1):
    """Small rings, one in each square of 80 pixels, and their boxes."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(100, 140, (240 * across, 320 * across, 3), np.uint8))
    corners = np.argwhere(np.ones((4 * across, 3 * across))) * 80
    boxes = [[*corner + rng.integers(5, 55, 2), 18, 18] for corner in corners]
    for x, y, w, h in boxes:
        ImageDraw.Draw(image).ellipse([x, y, x + w - 1, y + h - 1], outline="yellow", width=3)
    return image.resize((image.width * zoom, image.height * zoom), Image.BICUBIC), np.array(boxes) * zoom


@pytest.mark.usefixtures("hub")
def test_a_larger_photo_may_be_a_sharper_view_or_a_wider_one(tmp_path):
    images, boxes = zip(*map(rings, range(6)), strict=True)
    model = Detector(features="dinov2", effort="fast").fit(images, [own.tolist() for own in boxes])
    exported = Exported(model, tmp_path)
    for image, truth in (rings(10, zoom=3), rings(11, across=3)):
        ours = [found.box for found in model.detect(image)]
        theirs = [box for _, box, score in exported.detect(image) if score > 0]
        for found in (ours, theirs):
            misses = np.abs(truth[:, None] - np.array(found)).max(axis=2).min(axis=1)
            assert (misses < truth[0, 2] / 3).mean() > 0.9 and len(found) < 1.1 * len(truth)

    # Only the closer search gives boxes this small, and the sharper view is spared it.
    sharper = rings(10, zoom=6)[0]
    forced = model.detect(sharper, threshold=-1e3, min_size=10)
    spared = [found.box for found in model.detect(sharper, threshold=-1e3)]
    assert len(forced) > len(spared) and len(exported.detect(sharper)) < (len(forced) + len(spared)) / 2


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def test_a_saved_int8_detector_has_a_portable_graph_that_is_the_same_from_any_processor(cli, tmp_path, monkeypatch):
    model = Detector.load(MODELS / "int8-one-pass.polycone")
    exported = Exported(model, tmp_path)
    photo = Image.open(MODELS / "photo.png").convert("RGB")
    for image in (photo, photo.resize((333, 251))):
        assert_alike(model, exported, image)

    graph = onnx.load(tmp_path / "model.onnx").graph
    names = [node.name for node in nodes_of(graph)]
    assert all(names) and len(set(names)) == len(names)
    assert any(name.startswith("network/encoder.layer.0.mlp.fc1/MatMul") for name in names)
    assert {node.domain for node in nodes_of(graph)} == {""}
    casts = {node.attribute[0].i for node in nodes_of(graph) if node.op_type == "Cast"}
    assert casts == {onnx.TensorProto.FLOAT, onnx.TensorProto.INT64}

    monkeypatch.setenv("POLYCONE_SIMD", "baseline")
    cli("export", MODELS / "int8-one-pass.polycone", "-o", "other.onnx")
    assert (tmp_path / "other.onnx").read_bytes() == (tmp_path / "model.onnx").read_bytes()

"""Exports of a fixed size, in each runtime that the manual names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw
from polycone import DefectFinder, Detector, PhotoClassifier, tasks

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "tests/models"
OLDEST = ROOT / ".venv/oldest"
#: What TensorRT's ONNX parser lists as supported without a plugin, of the operators that a model of photos could use.
USUAL_OPERATORS = """Abs Add And ArgMax AveragePool Cast Ceil Clip Concat Conv Cos CumSum DepthToSpace DequantizeLinear
Div Equal Erf Exp Expand Floor Gather GatherElements Gemm GlobalAveragePool Greater GreaterOrEqual GridSample Identity
LayerNormalization Less Log MatMul Max MaxPool Min Mul Neg Not Or Pad QuantizeLinear ReduceL1 ReduceL2 ReduceMax
ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize Round Sigmoid Sin Slice Softmax Sqrt Sub Sum TopK
Transpose Unsqueeze Where"""
UNUSED = -10_000


def exported(model, image, folder, **options):
    """The outputs of each runtime, once the file has been checked."""
    file = folder / "model.onnx"
    tasks.export(model, file, size=image.size, **options)
    graph = onnx.shape_inference.infer_shapes(onnx.load(file), strict_mode=True).graph
    assert {node.op_type for node in graph.node} <= set(USUAL_OPERATORS.split())
    assert "antialias" not in {attribute.name for node in graph.node for attribute in node.attribute}
    for value in [*graph.input, *graph.value_info, *graph.output]:
        assert value.type.tensor_type.elem_type != onnx.TensorProto.DOUBLE
        assert all(side.dim_value > 0 for side in value.type.tensor_type.shape.dim), value

    np.save(folder / "image.npy", np.asarray(image.convert("RGB")))
    runtimes = [("onnxruntime", ""), ("openvino", ""), ("opencv", ""), *[("onnxruntime", OLDEST)] * OLDEST.exists()]
    for runtime, packages in runtimes:
        command = [sys.executable, ROOT / "examples/run_in_any_runtime.py", runtime, file, "image.npy", "out.npz"]
        subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONPATH": str(packages)}, check=True)
        print("in", runtime, packages)
        yield dict(np.load(folder / "out.npz"))


def assert_same_objects(outputs, ours, pixels=3, slack=1.0):
    boxes, scores, labels = outputs["boxes"], outputs["scores"].ravel(), outputs["labels"].ravel()
    assert scores.tolist() == sorted(scores, reverse=True) and np.isfinite(boxes).all()
    assert len(ours) == (scores >= 0).sum() > 0 and not boxes[scores == UNUSED].any()
    rows = [np.abs(boxes[: len(ours)] - own.box).max(axis=1).argmin() for own in ours]
    assert boxes[rows] == pytest.approx(np.array([own.box for own in ours]), abs=pixels)
    assert labels[rows].tolist() == ours.classes.tolist() and scores[rows] == pytest.approx(
        ours.scores, abs=slack, rel=0.2
    )
    return rows


def test_the_oldest_runtime_is_installed():
    if sys.version_info >= (3, 13):
        pytest.skip("onnxruntime 1.18 has no wheel for this Python")
    assert (OLDEST / "onnxruntime-1.18.0.dist-info").exists(), "run `make test`"


def test_a_network_detector_with_a_saved_threshold(tmp_path):
    tasks.adjust(MODELS / "int8-one-pass.polycone", tmp_path / "m", threshold=-0.25)
    model, photo = Detector.load(tmp_path / "m"), Image.open(MODELS / "photo.png")
    for outputs in exported(model, photo, tmp_path):
        assert_same_objects(outputs, model.detect(photo), pixels=2, slack=0.5)
        assert outputs["scores"].size == 300 and outputs["scores"].min() == UNUSED


def test_faces(tmp_path):
    model = Detector.load("builtin:face")
    photo = Image.open(ROOT / "crates/polycone/assets/astronaut.jpg").resize((112, 96), box=(120, 20, 344, 212))
    for outputs in exported(model, photo, tmp_path, threshold=0, max_boxes=3):
        assert_same_objects(outputs, model.detect(photo), pixels=2, slack=0.5)
        assert outputs["scores"].ravel()[1:].tolist() == [UNUSED] * 2


def with_disc(scene, seed):
    """A ring and a disc, with their boxes, their classes and their masks."""
    ring, (x, y, side, _) = scene(seed)
    image = ring.resize((280, 135), Image.NEAREST).point(lambda value: min(value, 160))
    image.paste(ring)
    boxes = [[x, y, side, side], [190 + seed % 5 * 5, 10 + seed % 7 * 8, 56, 56]]
    masks = [Image.new("1", image.size) for _ in boxes]
    for mask, (x, y, w, h) in zip(masks, boxes, strict=True):
        ImageDraw.Draw(mask).ellipse([x, y, x + w, y + h], fill=1)
    image.paste("red", mask=masks[1])
    return image, boxes, ["ring", "disc"], [np.array(mask) for mask in masks]


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("settings", [{"effort": "fast"}, {"search": "templates", "rounds": 1}], ids=["head", "sam"])
def test_masks(settings, scene, tmp_path):
    images, boxes, labels, masks = zip(*(with_disc(scene, seed) for seed in range(8)), strict=True)
    model = Detector(masks=True, **settings).fit(images, boxes, labels, outlines=masks)
    image = with_disc(scene, 20)[0]
    ours = model.detect(image)
    for outputs in exported(model, image, tmp_path, max_boxes=3):
        for row, own in zip(assert_same_objects(outputs, ours), ours, strict=True):
            x, y, w, h = np.round(outputs["boxes"][row]).astype(int)
            theirs = np.zeros_like(own.mask)
            theirs[y : y + h, x : x + w] = (
                np.array(Image.fromarray(outputs["masks"][row]).resize((w, h), Image.BILINEAR)) > 0
            )
            assert (theirs & own.mask).sum() / (theirs | own.mask).sum() > 0.9


@pytest.mark.usefixtures("hub")
def test_defects(scene, tmp_path):
    model = DefectFinder(size=140).fit([scene(seed)[0] for seed in range(20)])
    image = scene(30)[0]
    ImageDraw.Draw(image).line([20, 20, 90, 60], fill="red", width=9)
    for outputs in exported(model, image, tmp_path):
        assert outputs["score"].item() == pytest.approx(model.decision_function([image])[0], abs=0.15)
        assert np.abs(outputs["heat_map"] - model.heat_map(image)).mean() < 0.05 and outputs["score"].item() > 0


@pytest.mark.parametrize("features", ["hog+lbp+colour", "dinov2-int8"])
def test_photo_classifiers_take_the_photo(features, scene, tmp_path, request):
    if features != "hog+lbp+colour":
        request.getfixturevalue("hub")
    images = [with_disc(scene, seed)[0].crop((100 * (seed % 2), 0, 180 + 100 * (seed % 2), 135)) for seed in range(25)]
    PhotoClassifier(features=features).fit(images[:-1], ["ring", "disc"] * 12).save(tmp_path / "m")
    images[-1].save(tmp_path / "new.png")
    (ours,) = tasks.predict(tmp_path / "m", tmp_path / "new.png")
    for outputs in exported(tmp_path / "m", images[-1], tmp_path):
        names = json.loads(onnx.load(tmp_path / "model.onnx").metadata_props[0].value)
        assert [*names, None][outputs["label"].item()] == ours["label"]
        assert outputs["scores"].ravel() == pytest.approx([ours["scores"][name] for name in names], abs=0.15, rel=0.1)


def test_sizes_that_cannot_be_had_are_refused(cli):
    assert "room for 300 boxes" in cli("export", MODELS / "int8-one-pass.polycone", "--size", "64x32", "-o", "m.onnx")
    for model, flags, cause in [
        ("builtin:face", ["--size", "640"], "a width and a height"),
        ("builtin:face", ["--size", "9000x480"], "from 32 to 4096"),
        ("builtin:face", ["--size", "64x64", "--max-boxes", 0], "from 1 to 1000"),
        (MODELS / "cone.polycone", ["--size", "64x64"], "only a model of photos"),
    ]:
        assert cause in cli("export", model, *flags, "-o", "m.onnx", status=2)

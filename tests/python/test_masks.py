"""Detectors that outline their objects, by a mask head or by SAM."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw
from polycone import Detector, Outlined, PolyconeWarning, tasks
from pycocotools import mask as coco_mask

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

MODELS = Path(__file__).parents[1] / "models"
NETWORK = MODELS / "network.onnx"


def leaf(seed, size=(180, 135), colour="white"):
    """A turned ellipse on clutter: the image, the box, the mask and the degrees."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(40, 130, size=(9, 12, 3), dtype=np.uint8)).resize(size, Image.BICUBIC)
    degrees, length = rng.uniform(-70, 70), rng.uniform(30, 38)
    y, x = np.indices(size[::-1]) + 0.5 - rng.uniform(45, np.subtract(size[::-1], 45))[:, None, None]
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    mask = np.hypot((x * cosine + y * sine) / length, (y * cosine - x * sine) / (0.55 * length)) < 1
    ImageDraw.Draw(image).bitmap((0, 0), Image.fromarray(mask), colour)
    left, top, right, bottom = Image.fromarray(mask).getbbox()
    return image, [left, top, right - left, bottom - top], mask, degrees


def fitted(count=12, outlined=True, **settings):
    images, boxes, masks, _ = zip(*map(leaf, range(count)), strict=True)
    outlines = [[mask] for mask in masks] if outlined else None
    return Detector(**settings).fit(images, [[box] for box in boxes], outlines=outlines)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def assert_outlines(model, least):
    for image, _, mask, degrees in map(leaf, range(100, 104)):
        found = model.detect(image, threshold=None)[0]
        assert iou(found.mask, mask) > least and found.area == found.mask.sum()
        assert found.turned_box[4] == pytest.approx(degrees, abs=20)


def assert_exported_alike(model, image, tmp_path):
    tasks.export(model, tmp_path / "m.onnx", threshold=0)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    boxes, _, _, *masks = session.run(None, {"image": np.asarray(image)})
    found = model.detect(image)
    assert found and len(masks) == model.masks
    np.testing.assert_allclose(boxes, [own.box for own in found], atol=2)
    for own, (x, y, w, h), logits in zip(found, boxes.round().astype(int), *masks, strict=True) if masks else ():
        mask = np.zeros_like(own.mask)
        mask[y : y + h, x : x + w] = np.asarray(Image.fromarray(logits).resize((w, h), Image.BILINEAR)) > 0
        assert iou(mask, own.mask) > 0.93
    assert all(len(output) == 0 for output in session.run(None, {"image": np.zeros((50, 70, 3), np.uint8)}))


@pytest.fixture(scope="module")
def with_head():
    return fitted(20, features=NETWORK, masks=True, effort="fast")


def test_a_head_learns_from_outlines_without_sam_and_alike_on_any_threads(with_head):
    assert_outlines(with_head, 0.9)
    assert (with_head.summary_["has_masks"], with_head.summary_["has_sam"]) == (True, False)
    image = leaf(100)[0]
    alone = fitted(20, features=NETWORK, masks=True, effort="fast", n_jobs=1)
    assert [own._asdict() for own in alone.detect(image)] == [own._asdict() for own in with_head.detect(image)]


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_a_time_limit_never_leaves_the_head_untrained():
    model = fitted(20, features=NETWORK, masks=True, effort="fast", time_limit=0.01)
    found = [(model.detect(image, threshold=None)[0].mask, mask) for image, _, mask, _ in map(leaf, range(100, 104))]
    assert np.median([iou(*pair) for pair in found]) > 0.75


def test_the_command_python_and_pycocotools_agree_on_a_mask(with_head, cli, tmp_path):
    with_head.save(tmp_path / "m")
    leaf(100)[0].save(tmp_path / "new.png")
    (found,) = pickle.loads(pickle.dumps(Detector.load(tmp_path / "m").detect(tmp_path / "new.png")))
    label, box, score = found
    (answer,) = json.loads(cli("detect", "m", "new.png", "--json", "--draw", "drawn"))["boxes"]
    fields = {"mask": found.rle, "area": found.area, "turned_box": list(found.turned_box)}
    assert isinstance(found, Outlined) and answer == {"label": label, "box": list(box), "score": score, **fields}
    assert (coco_mask.decode(found.rle) == found.mask).all()
    assert f"\tarea={found.area}\tturned=" in cli("detect", "m", "new.png")

    drawn = np.asarray(Image.open(tmp_path / "drawn/new.png").convert("RGB"))
    assert (drawn == with_head.draw(tmp_path / "new.png")).all()
    assert (drawn != np.asarray(leaf(100)[0])).any(axis=2)[found.mask].all()


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
def test_masks_are_scored_reported_written_and_found_in_video(with_head, cli, tmp_path):
    with_head.save(tmp_path / "m")
    (tmp_path / "set/masks").mkdir(parents=True)
    with open(tmp_path / "clip.y4m", "wb") as clip:
        clip.write(b"YUV4MPEG2 W180 H135 F25:1 Cmono\n")
        for seed in range(100, 104):
            image, _, mask, _ = leaf(seed)
            image.save(tmp_path / f"set/{seed}.png")
            Image.fromarray(mask).save(tmp_path / f"set/masks/{seed}.png")
            clip.write(b"FRAME\n" + image.convert("L").tobytes())
    figures = with_head.evaluate(tmp_path / "set", report=tmp_path / "report.html")["masks"]
    assert figures["AP"] > 0.7 and "masks: AP" in cli("eval", "m", "set")
    assert "Least like their labels" in (tmp_path / "report.html").read_text()

    cli("detect", "m", "--dataset", "set", "--all", "--to", "coco", "-o", "found.json")
    (tmp_path / "found.jsonl").write_text(cli("detect", "m", "--dataset", "set", "--all", "--json"))
    for results in ("found.json", "found.jsonl"):
        assert json.loads(cli("score", "set", results, "--json"))["masks"] == figures
    assert all(
        "area" in box
        for line in cli("inspect", "found.jsonl", "--json").splitlines()
        for box in json.loads(line)["boxes"]
    )
    frames = tasks.detect(with_head, tmp_path / "clip.y4m", threshold=-1e3, track=True)
    assert len(frames) == 4 and all(frame["boxes"][0]["area"] > 0 for frame in frames)


def test_an_added_class_gets_masks_too(with_head):
    images, boxes, masks, _ = zip(*(leaf(seed, colour="red") for seed in range(20)), strict=True)
    model = pickle.loads(pickle.dumps(with_head))
    model.add_classes(images, [[box] for box in boxes], [["red"]] * 20, outlines=[[mask] for mask in masks])
    image, _, mask, _ = leaf(100, colour="red")
    red = next(own for own in model.detect(image, threshold=None) if own.label == "red")
    assert iou(red.mask, mask) > 0.85
    assert_outlines(model, 0.85)


def test_without_sam_boxes_give_no_masks_and_the_best_effort_goes_on():
    with pytest.raises((OSError, ValueError), match="too few outlines.*sam2.1-hiera-tiny"):
        fitted(6, outlined=False, features=NETWORK, masks=True, effort="fast")
    with pytest.warns(PolyconeWarning, match="going on without SAM"):
        assert not fitted(6, outlined=False, features=NETWORK, effort="best").summary_["has_sam"]
    with pytest.raises(ValueError, match=r"outlines\[0\]"):
        Detector(masks=True).fit([leaf(0)[0]], [[[1, 1, 9, 9]]], outlines=[[[[1, 1], [9, 9]]]])


@pytest.mark.usefixtures("hub")
def test_a_head_learns_from_sam_and_is_exported(tmp_path):
    model = fitted(outlined=False, masks=True, effort="fast")
    assert not model.summary_["has_sam"]
    assert_outlines(model, 0.88)
    assert_exported_alike(model, leaf(100)[0], tmp_path)


@pytest.mark.usefixtures("hub")
def test_sam_outlines_what_templates_find_in_any_tile_and_is_exported(tmp_path):
    fitted(outlined=False, masks=True, search="templates").save(tmp_path / "m")
    model = Detector.load(tmp_path / "m")
    assert model.masks and model.summary_["has_sam"]
    assert_outlines(model, 0.93)
    wide = Image.new("RGB", (1500, 400), (85, 85, 85))
    for seed, corner in ((100, (20, 30)), (101, (1200, 250))):
        wide.paste(leaf(seed)[0], corner)
    assert_exported_alike(model, wide, tmp_path)


@pytest.mark.usefixtures("hub")
def test_converting_gives_boxes_their_outlines(cli, tmp_path):
    image, box, mask, _ = leaf(0)
    image.save(tmp_path / "a.png")
    (tmp_path / "boxes.jsonl").write_text(json.dumps({"file": "a.png", "boxes": [{"label": "leaf", "box": box}]}))
    assert "SAM outlined 1" in cli("convert", "boxes.jsonl", "--to", "coco", "--masks", "-o", "out.json")
    (own,) = json.loads((tmp_path / "out.json").read_text())["annotations"]
    assert own["bbox"] == box and iou(coco_mask.decode(own["segmentation"]).astype(bool), mask) > 0.95
    assert tasks.convert(tmp_path / "out.json", "coco", tmp_path / "again.json", masks=True)["outlined"] == 0
    assert "no outlines" in cli("convert", "boxes.jsonl", "--to", "voc", "--masks", "-o", "voc", status=2)

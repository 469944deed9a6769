"""The detector on paths, arrays and Pillow images."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image
from polycone import Detector, Localizer, PoseEstimator


@pytest.fixture(scope="module")
def detector(scene):
    images, boxes = zip(*map(scene, range(12)), strict=True)
    mixed = [np.asarray(image) if k % 2 else image for k, image in enumerate(images)]
    return Detector().fit(mixed, [[box] for box in boxes], [["ring"]] * 12)


def test_every_kind_of_image_gives_the_same_box(detector, tmp_path, scene):
    image, box = scene(99)
    (found,) = detector.detect(image)
    assert found.label == "ring" and np.abs(np.subtract(found.box, box)).max() < 5

    pixels = np.asarray(image)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    for ending in ("bmp", "tiff", "ppm", "webp"):
        image.save(tmp_path / f"same.{ending}", lossless=True)
    others = [np.asfortranarray(pixels), pixels / 255, pixels.astype(np.uint16) * 257, image.convert("RGBA")]
    for same in [*others, *tmp_path.iterdir(), Image.open(tmp_path / "turned.png")]:
        assert detector.detect(same) == [found]
    assert detector.predict([image, np.zeros((2, 3), np.uint8)], exact=True) == [[found], []]


def test_models_are_saved_pickled_and_shared_with_the_command_line(detector, cli, tmp_path, scene):
    scene(50)[0].save(tmp_path / "new.png")
    detector.save(tmp_path / "m")
    expected = detector.detect(tmp_path / "new.png", threshold=None)
    for copy in (Detector.load(tmp_path / "m"), pickle.loads(pickle.dumps(detector))):
        assert copy.classes_ == ["ring"] and copy.detect(tmp_path / "new.png", threshold=None) == expected
    printed = json.loads(cli("detect", "m", "new.png", "--all", "--json"))["boxes"]
    assert [(box["label"], tuple(box["box"]), box["score"]) for box in printed] == expected


def test_a_data_set_trains_the_same_model_as_the_command_line(cli, tmp_path, scene):
    rows = ["filename,class,xmin,ymin,xmax,ymax"]
    for k in range(8):
        image, (x, y, side, _) = scene(k)
        image.save(tmp_path / f"{k}.png")
        rows.append(f"{k}.png,ring,{x + 1},{y + 1},{x + side},{y + side}")
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    Detector(n_jobs=1).fit(tmp_path / "boxes.csv").save(tmp_path / "python")
    cli("train", "detector", "boxes.csv", "-o", "cli")
    assert (tmp_path / "python").read_bytes() == (tmp_path / "cli").read_bytes()


def test_bad_input_is_explained(detector, scene):
    image, box = scene(0)
    with pytest.raises(ValueError, match="from 0 to 1"):
        detector.detect(np.asarray(image, dtype=float))
    with pytest.raises(FileNotFoundError):
        detector.detect("absent.png")
    with pytest.raises(ValueError, match=r"boxes\[0\] has shape"):
        Detector().fit([image], [box])
    with pytest.raises(ValueError, match="inverted"):
        Detector().fit([image], [[[5, 5, -1, 9]]])


def test_localisers_and_pose_models_are_trained_saved_and_loaded(detector, scene, tmp_path):
    images, boxes = zip(*map(scene, range(12)), strict=True)
    parts = [[{"top": (x + w / 2, y), "left": (x, y + h / 2)}] for x, y, w, h in boxes]
    boxes = [[box] for box in boxes]
    (image, (x, y, w, h)) = scene(99)
    PoseEstimator(detector=detector, C=0.05).fit(images, boxes, parts=parts).save(tmp_path / "pose")
    (pose,) = PoseEstimator.load(tmp_path / "pose").poses(image)
    assert np.abs(np.subtract([pose.parts["top"], pose.parts["left"]], [(x + w / 2, y), (x, y + h / 2)])).max() < 5
    localizer = pickle.loads(pickle.dumps(Localizer(n_words=32, C=1).fit(images, boxes)))
    assert np.abs(np.subtract(localizer.detect(image)[0].box, [x, y, w, h])).max() < 16
    with pytest.raises(ValueError, match="pose model, not a localizer"):
        Localizer.load(tmp_path / "pose")

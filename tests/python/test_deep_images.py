"""Images of more than 8 bits get one scale for the set, which the model keeps."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from polycone import DefectFinder, Detector, HogFeatures, PhotoClassifier, tasks

pytestmark = pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
ROOM = 7400


def thermal(seed, warmth):
    """A part that is `warmth` counts warmer than the room. On a scale of its own, each looks the same."""
    pixels = ROOM + np.random.default_rng(seed).random((64, 64)) * warmth / 8
    pixels[16:48, 16:48] += warmth
    return pixels.astype(np.uint16)


def test_hot_and_cold_parts_are_told_apart_by_the_command_and_by_python(cli, tmp_path):
    names = ["cold", "hot"] * 14
    images = [thermal(seed, 100 if name == "cold" else 400) for seed, name in enumerate(names)]
    for k, (name, image) in enumerate(zip(names, images, strict=True)):
        folder = tmp_path / ("train" if k < 24 else "new") / name
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{k}.png")
    cli("train", "classifier", "train", "--features", "hog+colour", "-o", "m")
    assert cli("predict", "m", "new", "--closed-set").split() == ["cold", "cold", "hot", "hot"]
    black, white = json.loads(cli("inspect", "m", "--json"))["tone_range"]
    assert ROOM - 50 < black <= ROOM and ROOM + 450 <= white < ROOM + 500

    fitted = PhotoClassifier("hog+colour").fit(images[:24], names[:24])
    loaded = PhotoClassifier.load(tmp_path / "m")
    assert fitted.class_scores(images[24:]) == pytest.approx(loaded.class_scores(images[24:]), abs=1e-4)

    cli("embed", "train", "--features", "hog+colour", "-o", "X.npy")
    cli("embed", "train/hot", "--features", "X.features.polycone", "-o", "hot.npy")
    assert np.array_equal(np.load(tmp_path / "X.npy")[12:], np.load(tmp_path / "hot.npy"))


def test_an_overheated_part_is_a_defect(tmp_path, pytestconfig):
    network = pytestconfig.rootpath / "tests/models/network.onnx"
    DefectFinder(features=network, size=128).fit([thermal(seed, 100) for seed in range(20)]).save(tmp_path / "m")
    usual, overheated = DefectFinder.load(tmp_path / "m").decision_function([thermal(20, 100), thermal(21, 300)])
    assert overheated > 1 > usual


def test_one_hot_pixel_does_not_blind_a_saved_detector(scene, tmp_path):
    def deep(seed):
        image, box = scene(seed)
        return ROOM + np.asarray(image.convert("L"), np.uint16), box

    images, boxes = zip(*map(deep, range(10)), strict=True)
    Detector(features="hog").fit(list(images), [[box] for box in boxes]).save(tmp_path / "m")
    image, box = deep(10)
    image[0, 0] = 60_000
    assert list(Detector.load(tmp_path / "m").detect(image)[0].box) == pytest.approx(box, abs=8)


@pytest.mark.parametrize(
    ("dtype", "text"), [("f4", "-9999"), ("f4", "-99.9"), ("f4", "-3.4028235e+38"), ("i2", "-32768"), ("u2", "60000")]
)
def test_the_gaps_of_a_map_have_no_say_in_its_scale(dtype, text, scene, tmp_path):
    values = 7400.0 + np.asarray(scene(0)[0].convert("L"))
    values[:, :9] = np.nan
    tifffile.imwrite(tmp_path / "nan.tif", values.astype("f4"))
    filled = np.nan_to_num(values, nan=float(text)).astype(dtype)
    tifffile.imwrite(tmp_path / "filled.tif", filled, extratags=[(42113, "s", 0, text)])
    features = HogFeatures("hog+colour").fit([])
    assert np.array_equal(*features.transform([tmp_path / "nan.tif", tmp_path / "filled.tif"]))


def test_a_turned_deep_tiff_is_read_upright(scene, tmp_path):
    upright = 16 * np.asarray(scene(0)[0], np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(upright), photometric="rgb", extratags=[(274, "H", 1, 6)])
    assert np.array_equal(*HogFeatures("hog+colour").fit([]).transform([upright, tmp_path / "a.tif"]))
    assert tasks.detect("builtin:face", tmp_path / "a.tif")[0]["size"] == [180, 135]

"""One set of good and bad parts, saved in each layout and with each kind of mask, gives the same figures."""

import numpy as np
import pytest
from PIL import Image
from polycone import DefectFinder, PolyconeWarning

pytestmark = pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
SIDE = 96
GOOD = range(20, 23)
BAD = range(23, 26)


def stains(k):
    """Two stains, with the ids 1 and 5."""
    ids = np.zeros((SIDE, SIDE), np.uint8)
    ids[16:40, 8 * (k % 4) : 8 * (k % 4) + 24] = 1
    ids[56:80, 56:80] = 5
    return ids * (k in BAD)


def part(k):
    pixels = np.random.default_rng(k).integers(70, 90, (SIDE, SIDE, 1), np.uint8).repeat(3, axis=2)
    pixels[stains(k) > 0] = (220, 30, 30)
    return pixels


def white(k):
    return 255 * (stains(k) > 0).astype(np.uint8)


def save(root, pattern, numbers, picture=part):
    for k in numbers:
        path = root / pattern.format(k)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(k)).save(path)


def mvtec(root, mask=white, test="test", masks="ground_truth/stain/{}_mask.png"):
    save(root, "train/good/{}.png", range(20))
    save(root, test + "/good/{}.png", GOOD)
    save(root, test + "/stain/{}.png", BAD)
    save(root, masks, BAD, mask)
    return root


def ad_2(root):
    save(root, "validation/good/{}.png", [30])
    save(root, "test_private/{}.png", [31])
    save(root, "test_private_mixed/{}.png", [32])
    return mvtec(root, test="test_public", masks="test_public/ground_truth/stain/{}_mask.png")


def loco(root):
    save(root, "ground_truth/stain/{}/001.png", BAD, lambda k: 242 * (stains(k) == 5).astype(np.uint8))
    return mvtec(root, lambda k: 255 * (stains(k) == 1).astype(np.uint8), masks="ground_truth/stain/{}/000.png")


def visa(root):
    save(root, "candle/Data/Images/Normal/{}.png", [*range(20), *GOOD])
    save(root, "candle/Data/Images/Anomaly/{}.png", BAD)
    save(root, "candle/Data/Masks/Anomaly/{}.png", BAD, stains)
    folder = {k: "Anomaly" if k in BAD else "Normal" for k in range(26)}
    rows = (f"candle,{'train' if k < 20 else 'test'},,candle/Data/Images/{folder[k]}/{k}.png,\n" for k in folder)
    (root / "split_csv").mkdir()
    (root / "split_csv/1cls.csv").write_text("object,split,label,image,mask\n" + "".join(rows))
    return root / "candle"


def by_masks_alone(root):
    save(root, "train/{}.png", range(20))
    save(root, "train/{}_GT.png", range(20), white)
    save(root, "test/{}.png", [*GOOD, *BAD])
    save(root, "test/{}_GT.png", [*GOOD, *BAD], white)
    return root


def painted(colour):
    return lambda k: np.where(stains(k)[..., None] > 0, colour, 0).astype(np.uint8)


LAYOUTS = {
    "AD 2": ad_2,
    "LOCO": loco,
    "VisA": visa,
    "masks alone": by_masks_alone,
    "deep ids": lambda root: mvtec(root, lambda k: stains(k).astype(np.uint16)),
    "red on transparent": lambda root: mvtec(root, painted([255, 0, 0, 255])),
    "black on transparent": lambda root: mvtec(root, painted([0, 0, 0, 255])),
    "suffix beside": lambda root: mvtec(root, masks="test/stain/{}-MASK.png"),
    "prefix beside": lambda root: mvtec(root, masks="test/stain/mask_{}.bmp"),
    "any name beside": lambda root: mvtec(root, masks="test/stain/{}.png_Anno2.png"),
    "red on white": lambda root: mvtec(root, lambda k: 255 - painted([0, 255, 255])(k)),
    "called labels": lambda root: mvtec(root, masks="test/labels/stain/{}.png"),
    "inside the kind": lambda root: mvtec(root, masks="test/stain/masks/{}.png"),
    "by split": lambda root: mvtec(root, masks="Masks/test/stain/{}.png"),
}


@pytest.fixture(scope="module")
def finder(pytestconfig):
    return lambda: DefectFinder(features=pytestconfig.rootpath / "tests/models/network.onnx", size=SIDE)


def figures(finder, data):
    model = finder().fit(data)
    measures = model.evaluate(data)
    counts = model.summary_["good"]["photos"], model.summary_["bad"]["photos"], measures["good"], measures["bad"]
    return counts, measures["pixel_auroc"]


@pytest.fixture(scope="module")
def expected(finder, tmp_path_factory):
    counts, pixel_auroc = figures(finder, mvtec(tmp_path_factory.mktemp("mvtec")))
    assert counts == (20, 0, 3, 3) and pixel_auroc > 0.9
    return counts, pixel_auroc


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_layout_does_not_change_the_figures(name, finder, expected, tmp_path):
    assert figures(finder, LAYOUTS[name](tmp_path)) == expected


@pytest.mark.parametrize(
    ("good", "bad"),
    [("normal_dir", "abnormal_dir"), ("ok_front", "def_front"), ("GoodParts", "label"), ("regular", "irregular")],
)
def test_bad_photos_are_not_learned_whatever_their_folders_are_called(good, bad, finder, tmp_path):
    save(tmp_path, good + "/{}.png", range(6))
    save(tmp_path, bad + "/{}.png", BAD)
    summary = finder().fit(tmp_path).summary_
    assert (summary["good"]["photos"], summary["bad"]["photos"]) == (6, 3)


def test_folders_that_say_nothing_are_good_and_are_named(finder, tmp_path):
    save(tmp_path, "normal_light/{}.png", range(3))
    save(tmp_path, "low_light/{}.png", range(3, 6))
    with pytest.warns(PolyconeWarning, match="low_light.*all taken for good"):
        assert finder().fit(tmp_path).summary_["good"]["photos"] == 6


def test_folders_that_do_not_say_which_is_good_are_refused(finder, tmp_path):
    save(tmp_path, "positive/{}.png", range(3))
    save(tmp_path, "negative/{}.png", BAD)
    with pytest.raises(ValueError, match="not all of it is good"):
        finder().fit(tmp_path)

"""Defect models from Python, and as ONNX beside onnxruntime."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image, ImageDraw
from polycone import DefectFinder, PolyconeWarning, tasks
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

TINY_NETWORK = Path(__file__).parents[1] / "models/network.onnx"


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    tasks.write_samples(folder)
    return folder / "boards"


def exported(model, folder):
    tasks.export(model, folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return lambda image: session.run(["score", "heat_map"], {"image": np.asarray(image)})


def test_a_saved_int8_model_gives_the_same_heat_map_in_onnxruntime(tmp_path):
    model = DefectFinder.load(TINY_NETWORK.with_name("int8-defects.polycone"))
    run = exported(model, tmp_path)
    photo = Image.open(TINY_NETWORK.with_name("photo.png")).convert("RGB")
    for image in (photo, photo.resize((70, 300))):
        ours = model.heat_map(image)
        assert np.ptp(ours) > 1
        assert np.abs(run(image)[1] - ours).mean() < 0.03


def test_a_folder_its_images_and_the_command_give_one_model(boards, cli, tmp_path):
    new = sorted(boards.glob("test/*/*.png"))
    is_bad = [file.parent.name != "good" for file in new]
    model = DefectFinder(features=TINY_NETWORK, accept=0.9).fit(boards)
    scores = model.decision_function(new)
    arrays = [np.asarray(Image.open(file)) for file in sorted(boards.glob("train/good/*.png"))]
    assert clone(model).fit(arrays).decision_function(new).tolist() == scores.tolist()
    assert pickle.loads(pickle.dumps(model)).predict(new).tolist() == (scores > 0).tolist()

    cli("train", "defects", boards, "--features", TINY_NETWORK, "--accept", 0.9, "-o", "m")
    assert [photo["score"] for photo in tasks.detect(tmp_path / "m", new)] == scores.tolist()
    assert DefectFinder.load(tmp_path / "m").get_params() == {**model.get_params(), "features": str(TINY_NETWORK)}
    assert model.evaluate(boards)["auroc"] == pytest.approx(roc_auc_score(is_bad, scores))

    worst = new[scores.argmax()]
    assert model.detect(worst)[0].score == scores.max() >= model.heat_map(worst).max() > 0
    assert model.draw(worst).shape == (*model.heat_map(worst).shape, 3) == (240, 320, 3)


def test_bad_images_are_marked_by_y(boards):
    files = sorted(boards.glob("*/*/*.png"))
    is_bad = [file.parent.name != "good" for file in files]
    model = DefectFinder(features=TINY_NETWORK, size=96)
    assert model.fit(files, is_bad).summary_["bad"]["photos"] == 9
    assert model.fit(boards, bad=boards / "test/moved").summary_["bad"]["photos"] == 3
    with pytest.raises(ValueError, match="0 for good"):
        model.fit(files, [-1] * len(files))


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(("features", "size", "tolerance"), [(None, None, 0.03), ("resnet18", 160, 0.01)])
def test_missing_and_moved_pieces_are_found_here_and_in_onnxruntime(features, size, tolerance, boards, tmp_path):
    model = DefectFinder(features=features, size=size).fit(boards)
    kinds = {kind["kind"]: kind for kind in model.evaluate(boards)["kinds"]}
    assert [(kinds[name]["auroc"], kinds[name]["missed"]) for name in ("missing", "moved")] == [(1, 0)] * 2

    run = exported(model, tmp_path)
    for kind, size in (("good", (320, 240)), ("moved", (320, 240)), ("missing", (701, 333))):
        image = Image.open(min(boards.glob(f"test/{kind}/*.png"))).resize(size)
        (score,), heat_map = run(image)
        assert np.abs(heat_map - model.heat_map(image)).mean() < tolerance
        assert score == pytest.approx(model.decision_function([image])[0], abs=5 * tolerance)


@pytest.mark.usefixtures("hub")
@pytest.mark.filterwarnings("ignore:.*too few")
def test_a_small_scratch_in_a_large_photo_survives(tmp_path):
    def plate(seed):
        rng = np.random.default_rng(seed)
        brushing = np.asarray(Image.fromarray(rng.normal(size=(500, 40)).astype("f")).resize((1600, 1000)))
        return Image.fromarray((130 + 8 * brushing + rng.normal(0, 3, (1000, 1600))).astype(np.uint8)).convert("RGB")

    model = DefectFinder().fit(map(plate, range(6)))
    assert np.prod(model.summary_["grid"]) > 2000
    scratched = plate(10)
    ImageDraw.Draw(scratched).line([1290, 690, 1310, 716], fill=(185, 185, 185), width=2)
    x, y, width, height = model.detect(scratched)[0].box
    assert x < 1300 < x + width < x + 120
    assert y < 703 < y + height < y + 120

    _, heat_map = exported(model, tmp_path)(scratched)
    assert np.abs(heat_map - model.heat_map(scratched)).mean() < 0.06


@pytest.mark.usefixtures("hub")
def test_a_region_and_the_masks_of_defects_are_the_same_in_onnxruntime(boards, tmp_path):
    region = Image.new("L", (320, 240))
    ImageDraw.Draw(region).rectangle([0, 0, 200, 240], fill=255)
    region.save(tmp_path / "region.png")
    model = DefectFinder(features="resnet18", size=160, region=tmp_path / "region.png", turns=False).fit(boards)
    image = Image.open(min(boards.glob("test/good/*.png"))).convert("RGB")
    painted = image.copy()
    ImageDraw.Draw(painted).ellipse([250, 100, 290, 140], fill="magenta")
    assert model.decision_function([painted]) == model.decision_function([image])

    ImageDraw.Draw(painted).ellipse([80, 100, 120, 140], fill="magenta")
    defect = model.detect(painted)[0]
    assert defect.mask[120, 100] and defect.area == defect.mask.sum()
    assert all(not hasattr(own, "mask") for own in model.detect(painted, min_area=20_000))
    (score,), heat_map = exported(model, tmp_path)(painted)
    assert np.abs(heat_map - model.heat_map(painted)).mean() < 0.01 and score == pytest.approx(defect.score, rel=0.02)


def cloth(seed):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:224, :224] + rng.uniform(0, 9, size=(2, 1, 1))
    weave = 25 * np.sin(x / 1.5) * np.sin(y / 1.5) + rng.normal(0, 6, (224, 224)) + rng.uniform(-10, 10)
    return Image.fromarray((130 + weave).astype(np.uint8)).convert("RGB")


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("count", [1, 8])
def test_few_photos_of_cloth_pass_cloth_and_flag_a_tool(count):
    with pytest.warns(PolyconeWarning, match="to be flagged, and faint defects to be missed"):
        model = DefectFinder().fit(map(cloth, range(count)))
    with_tool = cloth(20)
    ImageDraw.Draw(with_tool).line([60, 70, 150, 120], fill=(190, 60, 40), width=9)
    assert model.predict([with_tool]) and model.predict(map(cloth, range(10, 18))).sum() <= 2


def tray(seed, pieces):
    """Discs and squares in turn, which lie anywhere."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.normal(90, 3, (224, 224)).astype(np.uint8)).convert("RGB")
    draw = ImageDraw.Draw(image)
    for piece, place in zip(pieces, rng.permutation(9), strict=False):
        x, y = 70 * np.array(divmod(place, 3)) + rng.integers(8, 36, size=2)
        (draw.ellipse if piece == "o" else draw.rectangle)([x, y, x + 36, y + 36], "gold" if piece == "o" else "navy")
    return image


@pytest.mark.usefixtures("hub")
def test_wrong_missing_and_surplus_pieces_count_wherever_they_lie(tmp_path):
    model = DefectFinder(size=224).fit(tray(seed, "oo##") for seed in range(30))
    assert not model.summary_["uses_position"]
    good = model.decision_function(tray(seed, "oo##") for seed in range(30, 50))
    assert np.mean(good > 0) <= 0.2
    for pieces in ("oo#", "ooo#", "oo###"):
        bad = model.decision_function(tray(seed, pieces) for seed in range(50, 60))
        assert np.mean(bad[:, None] > good) > 0.85, pieces
    (score,), _ = exported(model, tmp_path)(tray(40, "oo#"))
    assert score == pytest.approx(model.detect(tray(40, "oo#"))[0].score, rel=0.1, abs=0.1)

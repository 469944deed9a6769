"""Defect models from Python, and as ONNX beside onnxruntime."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image, ImageDraw
from polycone import DefectFinder, tasks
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

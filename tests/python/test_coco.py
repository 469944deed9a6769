"""`polycone score --protocol coco` against pycocotools."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

FIGURES = [
    "AP",
    "AP50",
    "AP75",
    "AP_small",
    "AP_medium",
    "AP_large",
    "AR1",
    "AR10",
    "AR100",
    "AR_small",
    "AR_medium",
    "AR_large",
]


@pytest.mark.parametrize("seed", range(5))
def test_figures_agree(seed, cli, tmp_path):
    rng = np.random.default_rng(seed)
    images = []
    truth = []
    found = []
    for image in rng.permutation(40)[:8].tolist():
        Image.new("L", (400, 400)).save(tmp_path / f"{image}.png")
        images.append({"id": image, "file_name": f"{image}.png"})
        for _ in range(rng.integers(25)):
            # Whole pixels and coarse scores make ties, which have to fall the same way.
            box = np.r_[rng.integers(200, size=2), rng.integers(1, 18, size=2) * 8]
            place = {"image_id": image}
            place["category_id"] = int(rng.choice([3, 9]))
            area = float(box[2] * box[3] * rng.choice([0.6, 1]))
            truth.append(
                {**place, "id": len(truth) + 1, "bbox": box.tolist(), "area": area, "iscrowd": int(rng.uniform() < 0.1)}
            )
            for _ in range(rng.integers(20)):
                guess = np.maximum(box + 2 * rng.integers(-4, 5, size=4), 1).tolist()
                found.append({**place, "bbox": guess, "score": round(rng.normal(), 1)})
    categories = [{"id": id, "name": f"c{id}"} for id in (9, 3, 5)]
    (tmp_path / "truth.json").write_text(
        json.dumps({"info": {}, "images": images, "annotations": truth, "categories": categories})
    )
    (tmp_path / "found.json").write_text(json.dumps(found))

    known = COCO(tmp_path / "truth.json")
    reference = COCOeval(known, known.loadRes(found), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    ours = json.loads(cli("score", "truth.json", "found.json", "--protocol", "coco", "--json"))
    np.testing.assert_allclose([ours[name] for name in FIGURES], reference.stats, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_packed_mask_has_the_bounds_that_pycocotools_gives(seed, cli, tmp_path):
    rng = np.random.default_rng(seed)
    pixels = np.zeros((80, 100), np.uint8, order="F")
    pixels[rng.integers(9, 70, 40), rng.integers(20, 90, 40)] = 1
    packed = mask.encode(pixels)
    shape = {"image_id": 1, "category_id": 1, "segmentation": {**packed, "counts": packed["counts"].decode()}}
    content = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "c"}]}
    (tmp_path / "set.json").write_text(json.dumps({**content, "annotations": [shape]}))
    Image.new("L", (100, 80)).save(tmp_path / "a.png")
    assert json.loads(cli("inspect", "set.json", "--json"))["boxes"][0]["box"] == mask.toBbox(packed).tolist()

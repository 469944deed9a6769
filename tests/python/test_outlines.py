"""Polygons, masks and turned boxes, as each format has them, beside pycocotools."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from polycone import Labelling, PolyconeWarning, tasks
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

WIDTH, HEIGHT = 40, 30
CORNERS = [[10, 5], [16, 5], [16, 14], [30, 14], [30, 20], [10, 20]]
SHAPE = np.zeros((HEIGHT, WIDTH), bool)
SHAPE[5:20, 10:16] = SHAPE[14:20, 10:30] = True
#: What Label Studio's own `mask2rle` makes of that shape.
BRUSH = bytes.fromhex(
    "000012c0391bff034700c2fffa1c030bffe8700c2fffa1c030bffe8700c2fffa1c030bffe8700c2fffa1"
    "c030bffe8700c2fffa1c0327ffe4f00c9fff93c0327ffe4f00c9fff93c0327ffe4f00c9fffc199c000"
)


def packed(pixels):
    runs = coco_mask.encode(np.asfortranarray(pixels, np.uint8))
    return {**runs, "counts": runs["counts"].decode()}


def coco(*annotations):
    own = [{"id": k, "image_id": 1, "category_id": 1, **fields} for k, fields in enumerate(annotations, 1)]
    return json.dumps(
        {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "c"}], "annotations": own}
    )


def labelme(*shapes):
    return json.dumps({"imagePath": "a.png", "shapes": [{"label": "c", **shape} for shape in shapes]})


def cvat(shapes):
    return f'<annotations><image name="a.png" width="{WIDTH}" height="{HEIGHT}">{shapes}</image></annotations>'


def label_studio(**value):
    result = {"from_name": "tag", "original_width": WIDTH, "original_height": HEIGHT, "value": value}
    return json.dumps([{"data": {"image": "a.png"}, "annotations": [{"result": [result]}]}])


def yolo(points):
    return " ".join(map(str, [0, *(np.array(points) / [WIDTH, HEIGHT]).ravel()]))


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return file.getvalue()


def written(folder, files):
    """The folder, with a photo and these files in it."""
    folder.mkdir(exist_ok=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "a.png")
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def masks_of(data, tmp_path):
    """As pycocotools reads them from the converted set, whose areas must be theirs."""
    tasks.convert(data, "coco", tmp_path / "out.json")
    known = COCO(tmp_path / "out.json")
    masks = [known.annToMask(own).astype(bool) for own in known.anns.values()]
    assert [own["area"] for own in known.anns.values()] == [own.sum() for own in masks]
    return masks


BOUNDS = SHAPE[5:20, 10:30]
ROW_RUNS = np.diff(np.flatnonzero(np.diff(BOUNDS.ravel(), prepend=False)), prepend=0, append=BOUNDS.size)
COLUMN_RUNS = np.diff(np.flatnonzero(np.diff(SHAPE.T.ravel(), prepend=False)), prepend=0.0)
PIECES = [[[10, 5], [16, 5], [16, 20], [10, 20]], [[12, 14], [30, 14], [30, 20], [12, 20]]]
SAME_SHAPE = {
    "coco polygon": {"l.json": coco({"bbox": [10, 5, 20, 15], "area": 300, "segmentation": [sum(CORNERS, [])]})},
    "coco pieces": {"l.json": coco({"segmentation": [sum(piece, []) for piece in PIECES]})},
    "coco runs": {"l.json": coco({"segmentation": packed(SHAPE)})},
    "coco runs as floats": {"l.json": coco({"segmentation": {"size": [30.0, "40"], "counts": COLUMN_RUNS.tolist()}})},
    "yolo": {"a.txt": yolo(CORNERS), "classes.txt": "c"},
    "labelme polygon": {"a.json": labelme({"points": CORNERS, "shape_type": "polygon"})},
    "labelme group": {"a.json": labelme(*({"points": own, "shape_type": "polygon", "group_id": 1} for own in PIECES))},
    "labelme mask": {
        "a.json": labelme(
            {"points": [[10, 5], [29, 19]], "shape_type": "mask", "mask": base64.b64encode(png(BOUNDS)).decode()}
        )
    },
    "cvat polygon": {"l.xml": cvat(f'<polygon label="c" points="{";".join(f"{x},{y}" for x, y in CORNERS)}"/>')},
    "cvat mask": {
        "l.xml": cvat(
            f'<mask label="c" left="10" top="5" width="20" height="15" rle="{str(ROW_RUNS.tolist())[1:-1]}"/>'
        )
    },
    "label studio polygon": {
        "l.json": label_studio(points=(100 * np.array(CORNERS) / [WIDTH, HEIGHT]).tolist(), polygonlabels=["c"])
    },
    "label studio brush": {"l.json": label_studio(format="rle", rle=list(BRUSH), brushlabels=["c"])},
    "bytes": {"masks/a.png": png(SHAPE.astype(np.uint8) * 7)},
    "words": {"Instances/A_mask.PNG": png(SHAPE.astype(np.uint16) * 1000)},
    "colours": {"SegmentationObject/a.png": png(SHAPE[..., None] * np.uint8([128, 0, 64]))},
}


@pytest.mark.parametrize("files", SAME_SHAPE.values(), ids=SAME_SHAPE)
def test_every_format_gives_the_same_pixels(files, tmp_path):
    (found,) = masks_of(written(tmp_path / "set", files), tmp_path)
    assert (found == SHAPE).all()


DIAMOND = [[20, 5], [29, 17], [21, 23], [12, 11]]
DEGREES = np.degrees(np.arctan2(4, 3))
TURNED = {
    "yolo": {"a.txt": yolo(DIAMOND), "classes.txt": "c"},
    "coco": {"l.json": coco({"bbox": [13, 9, 15, 10], "segmentation": [], "attributes": {"rotation": DEGREES}})},
    "cvat": {"l.xml": cvat(f'<box label="c" xtl="13" ytl="9" xbr="28" ybr="19" rotation="{DEGREES}"/>')},
    "label studio": {
        "l.json": label_studio(x=50, y=50 / 3, width=37.5, height=100 / 3, rotation=DEGREES, labels=["c"])
    },
}


@pytest.mark.filterwarnings("ignore:.*val split")
@pytest.mark.parametrize("files", TURNED.values(), ids=TURNED)
def test_a_turned_box_stays_four_corners(files, tmp_path):
    tasks.convert(written(tmp_path / "set", files), "yolo", tmp_path / "out")
    corners = np.loadtxt(tmp_path / "out/labels/a.txt")[1:].reshape(-1, 2) * [WIDTH, HEIGHT]
    np.testing.assert_allclose(corners, DIAMOND, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*val split")
def test_holes_and_pieces_survive_yolo_and_a_bare_box_gets_its_corners(tmp_path):
    noise = np.random.default_rng(0).random((HEIGHT, WIDTH)) < 0.5
    data = written(tmp_path / "set", {"l.json": coco({"segmentation": packed(noise)}, {"bbox": [1, 2, 3, 4]})})
    with pytest.warns(PolyconeWarning, match="written as their four corners: 1"):
        tasks.convert(data, "yolo", tmp_path / "yolo")
    found, box = masks_of(tmp_path / "yolo", tmp_path)
    assert (found == noise).all() and box[2:6, 1:4].sum() == box.sum() == 12
    with pytest.warns(PolyconeWarning, match="voc has no outlines"):
        tasks.convert(data, "voc", tmp_path / "voc")


@pytest.mark.filterwarnings("ignore:.*crosses itself")
def test_polygons_are_filled_as_pycocotools_fills_them(tmp_path):
    rng = np.random.default_rng(0)
    polygons = [rng.uniform(-8, 48, 2 * rng.integers(3, 9)).round(rng.integers(3)).tolist() for _ in range(300)]
    data = written(tmp_path / "set", {"l.json": coco(*({"segmentation": [own]} for own in polygons))})
    assert len(masks_of(data, tmp_path)) == len(polygons)


@pytest.mark.parametrize("segmentation", [packed(SHAPE), [sum(CORNERS, [])]], ids=["runs", "polygon"])
def test_an_outline_on_a_stored_photo_is_turned_upright_with_it(segmentation, tmp_path):
    data = written(tmp_path / "set", {"l.json": coco({"segmentation": segmentation})})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (WIDTH, HEIGHT)).save(data / "a.png", exif=exif)
    tasks.convert(data, "coco", tmp_path / "upright", exif="stored")
    assert (masks_of(tmp_path / "upright", tmp_path)[0] == np.rot90(SHAPE, -1)).all()


@pytest.mark.parametrize(
    ("segmentation", "words"),
    [
        ([[10, 5, 30, 20, 30, 5, 10, 20]], r"annotation 1 has a polygon that crosses itself at \(20, 12\)"),
        ([[10, 5, 20, 10, 30, 15]], "annotation 1 has an empty polygon"),
        ([[]], "annotation 1 has an empty polygon"),
        ([[10, 5, 30, 20, 30]], "odd number of values"),
        ([[1e300, 5, 30, 20, 30, 5]], "beyond any image"),
        (packed(SHAPE & False), "empty mask"),
        ({"size": [3, 3], "counts": [4, 99]}, "run lengths that are damaged"),
        ("circle", "neither polygons nor run lengths"),
    ],
)
def test_a_bad_outline_is_named_and_keeps_its_box(segmentation, words, tmp_path):
    data = written(tmp_path / "set", {"l.json": coco({"bbox": [10, 5, 20, 15], "segmentation": segmentation})})
    with pytest.warns(PolyconeWarning, match=f"l.json.*{words}"):
        assert tasks.convert(data, "coco", tmp_path / "out.json")["boxes"] == 1


def test_numbers_are_objects_and_a_mere_foreground_is_cut_into_pieces(cli, tmp_path):
    numbers = SHAPE.astype(np.uint8)
    numbers[25:, :4] = 1
    for name, areas in (("binary", [20, SHAPE.sum()]), ("numbered", [20 + 9 * 6, 6 * 20])):
        data = written(tmp_path / name, {"masks/a.png": png(numbers)})
        assert [own.sum() for own in masks_of(data, tmp_path)] == areas
        numbers[14:20] *= 2

    soft = np.asarray(Image.fromarray(SHAPE.astype(np.uint8) * 255).rotate(20, Image.BILINEAR)) // 32
    for pixels, words in ((soft, "soft edges"), (numbers[1:], "40×29, and its photo"), (numbers + 1, "background")):
        written(tmp_path / "bad", {"masks/a.png": png(pixels)})
        assert words in cli("inspect", "bad", "--format", "instance-masks", status=1)


def test_an_edit_on_the_page_keeps_the_outlines_of_the_boxes_that_stay(tmp_path):
    data = written(tmp_path / "set", SAME_SHAPE["coco runs"])
    labelling = Labelling(data)
    sheet = labelling.sheet(0)
    labelling.edit(0, {**sheet, "boxes": [{**sheet["boxes"][0], "box": [9, 5, 21, 15]}]})
    (data / "l.json").unlink()
    assert (masks_of(data, tmp_path)[0] == SHAPE).all()


@pytest.mark.parametrize("seed", range(3))
def test_mask_ap_is_that_of_pycocotools(seed, cli, tmp_path):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9)[1:, None]
    images, truth, found = [], [], []
    for image in range(1, 7):
        Image.new("L", (300, 200)).save(tmp_path / f"{image}.png")
        images.append({"id": image, "file_name": f"{image}.png", "width": 300, "height": 200})
        for _ in range(rng.integers(1, 12)):
            radii = rng.uniform(5, 80) * rng.uniform(0.7, 1, angles.shape)
            polygon = rng.uniform(30, 170, 2) + radii * np.c_[np.cos(angles), np.sin(angles)]
            near = [polygon + rng.normal(0, radii.mean() * noise, polygon.shape) for noise in (0, 0.05, 0.15)]
            own, *guesses = coco_mask.frPyObjects([points.ravel().tolist() for points in near], 200, 300)
            place = {"image_id": image, "category_id": int(rng.choice([3, 9]))}
            segmentation = packed(coco_mask.decode(own)) if rng.random() < 0.5 else [polygon.ravel().tolist()]
            fields = {"bbox": coco_mask.toBbox(own).tolist(), "area": int(coco_mask.area(own))}
            truth.append({**place, **fields, "id": len(truth) + 1, "segmentation": segmentation})
            truth[-1]["iscrowd"] = int(rng.random() < 0.1)
            for guess in guesses:
                found.append({**place, "segmentation": packed(coco_mask.decode(guess)), "score": rng.normal()})
    content = {"info": {}, "images": images, "annotations": truth, "categories": [{"id": k, "name": k} for k in (3, 9)]}
    (tmp_path / "truth.json").write_text(json.dumps(content))
    (tmp_path / "found.json").write_text(json.dumps(found))

    known = COCO(tmp_path / "truth.json")
    reference = COCOeval(known, known.loadRes(found), "segm")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    ours = json.loads(cli("score", "truth.json", "found.json", "--json"))["masks"]
    np.testing.assert_allclose(list(ours.values()), reference.stats, atol=1e-9)
    assert 0.1 < ours["AP"] < 0.9

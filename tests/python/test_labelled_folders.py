"""The page, `inspect`, training and the export agree on a labelled folder, whatever happens to it."""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from polycone import Labelling, tasks

pytestmark = pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
SPLITS = ["train", "val", "test"]
FORMAT_1 = Path(__file__).parents[1] / "labels/format-1.json"


def write_photo(file, number):
    """Noise of a shade that tells the photo's number, so that a copy is known under any name."""
    file.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(number).integers(0, 256, size=(48, 64), dtype=np.uint8)
    pixels[:16, :16] = 4 * number
    Image.fromarray(pixels).save(file, quality=100)


def number_of(file):
    return round(Image.open(file).convert("L").getpixel((4, 4)) / 4)


def write_voc(photo, x, label="thing"):
    corners = f"<xmin>{x + 1}</xmin><ymin>1</ymin><xmax>{x + 9}</xmax><ymax>9</ymax>"
    content = f"<annotation><object><name>{label}</name><bndbox>{corners}</bndbox></object></annotation>"
    photo.with_suffix(".xml").write_text(content)


def open_page(folder):
    return Labelling(folder, features="hog", n_jobs=1)


def position(page, name):
    return [photo["name"] for photo in page.photos()].index(name)


def edit(page, name, x=None, label="thing", finished=True):
    """The box is an ignored one, so that no time is spent on training."""
    photo = position(page, name)
    boxes = {} if x is None else {"boxes": [{"label": label, "box": [x, 0, 9, 9], "ignore": True}]}
    page.edit(photo, {**page.sheet(photo), **boxes, "finished": finished})


def on_page(page, folder):
    """The split and the box's left edge of each finished photo, by its number."""
    finished = [(k, own) for k, own in enumerate(page.photos()) if own["state"] in ("done", "empty")]
    assert page.status()["finished"] == len(finished)
    return {number_of(folder / own["name"]): (own["split"], page.sheet(k)["boxes"][0]["box"][0]) for k, own in finished}


def as_read(folder, splits=SPLITS):
    """The same, as every task reads it."""

    def photos(split):
        try:
            return tasks.inspect(folder, n_jobs=1, **({"split": split} if split else {}))
        except ValueError as error:
            assert "is finished" in str(error) or "neither one of its splits" in str(error)
            return []

    read = [
        (number_of(own["file"]), (split, round(own["boxes"][0]["box"][0]))) for split in splits for own in photos(split)
    ]
    assert len(dict(read)) == len(read) == len(photos(None))
    return dict(read)


class World:
    """A set with splits, the servers on it, and what the user would say that its labels are."""

    def __init__(self, seed, root):
        self.rng = random.Random(seed)
        self.root = root
        self.folder = root / "set"
        self.places = {}
        #: The photos' boxes, and those of them that are finished, were edited on a page, or cannot be read.
        self.boxes = {}
        self.finished, self.edited, self.away, self.cut = set(), set(), set(), {}
        for split in SPLITS * 2:
            number = self.add_photo(split)
            self.change_annotation(number)
        self.pages = [open_page(self.folder)]
        self.label(0)

    def fresh_place(self, suffix, split=None):
        return self.folder / (split or self.rng.choice(SPLITS)) / f"p{self.rng.randrange(10**9)}{suffix}"

    def present(self):
        return [number for number in self.places if number not in self.away and number not in self.cut]

    def expected(self):
        finished = self.finished.intersection(self.present())
        return {number: (self.places[number].parent.name, self.boxes[number]) for number in finished}

    def add_photo(self, split=None):
        number = len(self.places)
        self.places[number] = self.fresh_place(self.rng.choice([".png", ".jpg", ".pgm", ".bmp"]), split)
        write_photo(self.places[number], number)
        return number

    def label(self, number, folder=None):
        page = open_page(folder) if folder else self.rng.choice(self.pages)
        self.boxes[number] = self.rng.randrange(50)
        edit(page, self.places[number].relative_to(folder or self.folder).as_posix(), self.boxes[number])
        self.finished.add(number)
        self.edited.add(number)

    def label_new_photo(self, _):
        self.label(self.add_photo())

    def label_in_subfolder(self, number):
        self.label(number, self.places[number].parent)

    def reopen(self, number):
        edit(self.rng.choice(self.pages), self.places[number].relative_to(self.folder).as_posix(), finished=False)
        self.finished.discard(number)
        self.edited.add(number)

    def start_server(self, _):
        self.pages = [self.pages[-1], open_page(self.folder)]

    def change_annotation(self, number):
        x = self.rng.randrange(50)
        write_voc(self.places[number], x)
        if number not in self.edited:
            self.boxes[number] = x
            self.finished.add(number)

    def move(self, number, to=None):
        old = self.places[number]
        self.places[number] = to or self.folder / self.rng.choice(SPLITS) / old.name
        for suffix in (old.suffix, ".xml"):
            if old.with_suffix(suffix).exists():
                old.with_suffix(suffix).rename(self.places[number].with_suffix(suffix))

    def rename(self, number):
        self.move(number, self.fresh_place(self.places[number].suffix))

    def swap_names(self, number):
        place = self.places[number]
        other = self.rng.choice([own for own in self.present() if self.places[own].suffix == place.suffix])
        if other != number:
            other_place = self.places[other]
            self.rename(number)
            self.move(other, place)
            self.move(number, other_place)

    def cut_short(self, number):
        self.cut[number] = self.places[number].read_bytes()
        self.places[number].write_bytes(self.cut[number][: len(self.cut[number]) * 2 // 3])

    def take_away(self, number):
        self.away.add(number)
        self.places[number].rename(self.root / str(number))

    def restore(self, _):
        for number in self.away:
            (self.root / str(number)).rename(self.places[number])
        for number, content in self.cut.items():
            self.places[number].write_bytes(content)
        self.away, self.cut = set(), {}

    def step(self):
        events = [self.label, self.label_new_photo, self.label_in_subfolder, self.reopen, self.start_server]
        events += [self.change_annotation, self.move, self.rename, self.swap_names]
        events += [self.cut_short, self.take_away, self.restore]
        event = self.rng.choice(events) if self.present() else self.restore
        number = self.rng.choice(self.present() or [0])
        event(number)
        return event.__name__, number


@pytest.mark.parametrize("seed", [*range(4), 32, 53, 86])
def test_all_agree_after_any_sequence_of_events(seed, tmp_path):
    world = World(seed, tmp_path)
    history = []
    for _ in range(25):
        history.append(world.step())
        expected = world.expected()
        assert as_read(world.folder) == expected, history
        assert all(on_page(page, world.folder) == expected for page in world.pages), history
    if expected:
        assert as_read(world.pages[0].export(world.rng.choice(["coco", "voc"]))["path"]) == expected, history


def test_training_takes_what_the_page_counts(scene, tmp_path):
    for seed in range(6):
        (tmp_path / SPLITS[seed // 4]).mkdir(exist_ok=True)
        scene(seed)[0].save(tmp_path / f"{SPLITS[seed // 4]}/{seed}.png")
    (tmp_path / "train.txt").write_text("0\n1\n2\n3\n")
    page = open_page(tmp_path)
    for seed in range(6):
        boxes = [{"label": "ring", "box": scene(seed)[1]}]
        page.edit(seed, {**page.sheet(seed), "boxes": boxes, "finished": seed != 1})
    (tmp_path / "train/0.png").rename(tmp_path / "train/renamed.png")
    summary = tasks.train("detector", tmp_path, tmp_path / "m.polycone", split="train", features="hog")
    assert summary["classes"][0]["boxes"] == 3


@pytest.mark.parametrize("kind", ["yolo", "voc", "coco"])
def test_a_new_photo_is_in_the_split_that_the_set_gives_it(kind, tmp_path):
    homes = {"yolo": ["a", "b", "c"], "voc": ["JPEGImages"] * 3, "coco": ["a", "b", "c"]}[kind]
    for number, (split, home) in enumerate(zip(SPLITS, homes, strict=True)):
        photo = tmp_path / home / f"{number}.png"
        write_photo(photo, number)
        if kind == "yolo":
            photo.with_suffix(".txt").write_text("0 0.125 0.5 0.25 0.5")
            (tmp_path / "data.yaml").write_text("train: a\nval: b\ntest: c\nnames: [thing]")
        elif kind == "voc":
            write_voc(photo, 0)
            (tmp_path / "ImageSets/Main").mkdir(parents=True, exist_ok=True)
            (tmp_path / f"ImageSets/Main/{split}.txt").write_text(f"{number}\n" + "3\n" * (split == "test"))
        else:
            file = {
                "images": [{"id": 1, "file_name": f"{home}/{number}.png"}],
                "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}],
                "categories": [{"id": 1, "name": "thing"}],
            }
            (tmp_path / f"{split}.json").write_text(json.dumps(file))
    write_photo(tmp_path / homes[2] / "3.png", 3)
    write_photo(tmp_path / "4.png", 4)
    page = open_page(tmp_path)
    edit(page, f"{homes[2]}/3.png", 3)
    edit(page, "4.png", 4)
    (tmp_path / homes[2] / "3.png").rename(tmp_path / homes[2] / "renamed.png")
    expected = {0: ("train", 0), 1: ("val", 0), 2: ("test", 0), 3: ("test", 3), 4: ("train", 4)}
    assert on_page(page, tmp_path) == as_read(tmp_path) == as_read(page.export("yolo")["path"]) == expected


def test_a_subfolder_and_its_parent_share_edits_and_renames(tmp_path):
    for number, name in enumerate(["cats/a.png", "dogs/a.png"]):
        write_photo(tmp_path / name, number)
        page = open_page((tmp_path / name).parent)
        edit(page, "a.png", number, "object")
        page.rename_class("object", name[:3])
    parent = open_page(tmp_path)
    assert [own["classes"] for own in parent.photos()] == [["cat"], ["dog"]]
    parent.rename_class("dog", "hound")
    edit(parent, "cats/a.png", 7, "cat")
    assert page.photos()[0]["classes"] == ["hound"]
    assert as_read(tmp_path / "cats", [None]) == {0: (None, 7)}
    os.renames(tmp_path / "cats/a.png", tmp_path / "new/b.png")
    assert as_read(tmp_path / "new", [None]) == on_page(open_page(tmp_path / "new"), tmp_path / "new") == {0: (None, 7)}


def test_a_photo_that_leaves_the_folder_of_its_split_leaves_the_split(tmp_path):
    for number, split in enumerate(SPLITS):
        write_photo(tmp_path / split / f"{number}.png", number)
        write_voc(tmp_path / split / f"{number}.png", number)
    page = open_page(tmp_path)
    edit(page, "test/2.png", 2)
    (tmp_path / "test/2.xml").unlink()
    (tmp_path / "test/2.png").rename(tmp_path / "2.png")
    expected = {0: ("train", 0), 1: ("val", 1), 2: ("train", 2)}
    assert on_page(page, tmp_path) == as_read(tmp_path) == as_read(page.export("coco")["path"]) == expected


def test_labels_never_pass_to_another_picture(tmp_path):
    for number, name in enumerate(["one/a.jpg", "two/a.jpg", "b.jpg"]):
        write_photo(tmp_path / name, number)
    page = open_page(tmp_path)
    edit(page, "one/a.jpg", 1)
    edit(page, "b.jpg", 2)
    shutil.rmtree(tmp_path / "one")
    write_photo(tmp_path / "b.jpg", 3)
    assert [own["state"] for own in page.photos()] == ["started", "missing", "unlabelled"]
    assert on_page(page, tmp_path) == as_read(tmp_path, [None]) == {}
    assert all(word in " ".join(page.status()["notes"]) for word in ["missing, such as one/a.jpg", "changed since"])


def test_labels_follow_a_photo_that_is_moved_and_has_its_metadata_rewritten(tmp_path):
    (tmp_path / "card").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, size=(2, 200, 200), dtype=np.uint8)
    Image.fromarray(noise[0]).save(tmp_path / "card/a.jpg")
    edit(open_page(tmp_path), "card/a.jpg", 7)
    shutil.rmtree(tmp_path / "card")
    for name, pixels in [("other", noise[1]), ("sorted", noise[0])]:
        (tmp_path / name).mkdir()
        Image.fromarray(pixels).save(tmp_path / name / "a.jpg", comment="imported")
    [photo] = tasks.inspect(tmp_path)
    assert (Path(photo["file"]).parent.name, photo["boxes"][0]["box"][0]) == ("sorted", 7)


def test_labels_of_format_1_follow_their_photos(scene, tmp_path):
    shutil.copy(FORMAT_1, tmp_path / "polycone-labels.json")
    for seed, name in enumerate(["monday/done.png", "gone/missing.png", "started.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        scene(seed)[0].save(tmp_path / name)
    page = open_page(tmp_path)
    assert [(own["state"], own["split"]) for own in page.photos()] == [
        ("done", "train"),
        ("done", "val"),
        ("started", "train"),
    ]
    edit(page, "started.png", finished=False)
    (tmp_path / "monday/done.png").rename(tmp_path / "other.png")
    assert {Path(own["file"]).name: len(own["boxes"]) for own in tasks.inspect(tmp_path)} == {
        "missing.png": 1,
        "other.png": 2,
    }


@pytest.mark.parametrize(
    "name, content, state",
    [
        ("1.xml", "<annotation><object>", "unlabelled"),
        ("1.xml", "", "unlabelled"),
        ("1.xml", "<annotation><object><name>thing</name></object></annotation>", "unlabelled"),
        ("1.txt", "0 40 30 10 10", "unlabelled"),
        ("1.txt", "0 0.5 0.5 0.2 0.2\n0 0.5", "started"),
        ("1.json", '{"shapes": [', "unlabelled"),
        ("sub/polycone-labels.json", "{", "unlabelled"),
    ],
)
def test_one_bad_annotation_file_costs_only_its_own_photo(name, content, state, tmp_path):
    for number in range(2):
        write_photo(tmp_path / f"{number}.png", number)
    if name.endswith(".txt"):
        (tmp_path / "0.txt").write_text("0 0.5 0.5 0.2 0.2")
    elif name == "1.json":
        (tmp_path / "0.json").write_text(json.dumps({"shapes": [{"label": "a", "points": [[1, 1], [9, 9]]}]}))
    else:
        write_voc(tmp_path / "0.png", 0)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    page = open_page(tmp_path)
    assert [own["state"] for own in page.photos()] == ["done", state]
    assert name in " ".join(page.status()["notes"])


def test_a_renamed_class_stays_so_in_changed_annotations_and_in_older_sheets(tmp_path):
    for number in range(2):
        write_photo(tmp_path / f"{number}.png", number)
    write_voc(tmp_path / "0.png", 0, "cat")
    page = open_page(tmp_path)
    older = page.sheet(1)
    open_page(tmp_path).rename_class("cat", "lynx")
    write_voc(tmp_path / "0.png", 5, "cat")
    page.edit(1, {**older, "boxes": [{"label": "cat", "box": [0, 0, 9, 9]}]})
    assert page.status()["classes"] == [{"name": "lynx", "boxes": 2}] and page.sheet(0)["boxes"][0]["box"][0] == 5
    edit(page, "1.png", 0, "cat")
    assert [own["name"] for own in page.status()["classes"]] == ["lynx", "cat"]


def test_an_export_is_upright_and_keeps_the_category_ids(tmp_path):
    tag = Image.Exif()
    tag[0x0112] = 6
    stored = Image.new("RGB", (40, 60))
    stored.paste("white", (0, 40, 20, 60))
    stored.save(tmp_path / "a.jpg", exif=tag)
    categories = [{"id": 0, "name": "unused"}, {"id": 17, "name": "cat"}, {"id": 40, "name": "dog"}]
    boxes = [{"image_id": 1, "category_id": 40, "bbox": [0, 0, 20, 20]}]
    file = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": boxes, "categories": categories}
    (tmp_path / "boxes.json").write_text(json.dumps(file))
    page = open_page(tmp_path)
    page.remove_class("cat")
    page.rename_class("dog", "hound")
    page.add_class("fox")
    folder = Path(open_page(tmp_path).export("coco")["path"])
    written = json.loads((folder / "annotations.json").read_text())
    assert {own["id"]: own["name"] for own in written["categories"]} == {0: "unused", 40: "hound", 41: "fox"}
    assert written["annotations"][0]["category_id"] == 40
    copy = Image.open(folder / written["images"][0]["file_name"])
    assert copy.size == (60, 40) and not copy.getexif() and copy.getpixel((10, 10))[0] > 240

"""Draws `docs/strangers.jpg`: `python scripts/draw_strangers.py DATA RACCOON CAT`, with `polycone` on the PATH."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

PICTURE = Path(__file__).resolve().parents[1] / "docs/strangers.jpg"
WIDTH, HEIGHT, GAP, CAPTION = 400, 300, 8, 36
LINEAR_HEAD = ["--features", "dinov2", "--method", "svm", "--accept", "1"]


def polycone(*words: object) -> None:
    subprocess.run(["polycone", "--quiet", *map(str, words)], check=True)


def drawn(model: Path, photo: str) -> Image.Image:
    folder = Path(tempfile.mkdtemp(dir=model.parent))
    ImageOps.fit(Image.open(photo), (WIDTH, HEIGHT)).save(folder / "photo.png")
    polycone("detect", model, folder / "photo.png", "--draw", folder / "found")
    return Image.open(folder / "found/photo.png").convert("RGB")


def side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    picture = Image.new("RGB", (len(panels) * (WIDTH + GAP) - GAP, HEIGHT + CAPTION), "white")
    for number, (caption, panel) in enumerate(panels.items()):
        left = number * (WIDTH + GAP)
        picture.paste(panel, (left, 0))
        middle = left + WIDTH / 2, HEIGHT + CAPTION / 2
        ImageDraw.Draw(picture).text(middle, caption, "black", ImageFont.load_default(CAPTION / 2), anchor="mm")
    return picture


if __name__ == "__main__":
    data, raccoon, cat = sys.argv[1:]
    training = ["train", "detector", Path(data, "images/raccoon"), "--split", "train"]
    with tempfile.TemporaryDirectory() as folder:
        cone, linear = Path(folder, "cone"), Path(folder, "linear")
        polycone(*training, "--masks", "-o", cone)
        polycone(*training, *LINEAR_HEAD, "-o", linear)
        panels = {
            "polycone outlines, from boxes alone": drawn(cone, raccoon),
            "A linear head takes a cat for a raccoon": drawn(linear, cat),
            "polycone's closed border rejects it": drawn(cone, cat),
        }
    side_by_side(panels).save(PICTURE, quality=85)

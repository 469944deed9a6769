"""The time and memory of detecting in a clip as it gets longer, and Python's time. It needs ffmpeg."""

import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from common import in_turns, main, one_core, polycone, table
from one_pass import trained
from polycone import Detector

FRAME_COUNTS = (100, 2000)
#: A 640×480 view that sways across the photo. Without square pixels, its frames would be searched at another size.
PANNING = "scale=800:600,setsar=1,crop=640:480:80+80*sin(t):60"


def clips(arguments: Namespace) -> None:
    photo = arguments.data / "images/dlib-faces/2008_002470.jpg"

    def row(count: int) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            clip = Path(folder, "clip.mp4")
            encoding = ["-vf", PANNING, "-frames:v", str(count), "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
            subprocess.run(["ffmpeg", "-v", "error", "-loop", "1", "-i", photo, *encoding, clip], check=True)
            run = polycone("detect", "builtin:face", clip, "--min-size", 48, "--track", "--json")
        return [f"{len(run.lines()):,}", round(count / run.seconds), round(run.peak_mb)]

    table("Video", ["Frames of 640×480, tracking faces", "Frames a second", "Peak MB"], map(row, FRAME_COUNTS))


def python(arguments: Namespace) -> None:
    """Each way includes loading the model. The photos are the clip's frames, as JPEG files."""

    def row(name: str, model: Path | str, photo: Path, count: int) -> list[object]:
        with tempfile.TemporaryDirectory() as folder, one_core():
            clip = Path(folder, "clip.y4m")
            making = ["ffmpeg", "-v", "error", "-loop", "1", "-i", photo, "-vf", PANNING, "-frames:v", str(count)]
            subprocess.run([*making, "-pix_fmt", "yuv420p", clip], check=True)
            subprocess.run([*making, "-q:v", "2", Path(folder, "%d.jpg")], check=True)
            photos = list(Path(folder).glob("*.jpg"))
            command, *others = in_turns(
                lambda: polycone("detect", model, *photos, "--threads", 1),
                lambda: Detector.load(model).set_params(n_jobs=1).predict(photos),
                lambda: polycone("detect", model, clip, "--track", "--threads", 1),
                lambda: sum(map(len, Detector.load(model).set_params(n_jobs=1).detect_video(clip, track=True))),
                repeats=2,
            )
        return [name, f"{1000 * command / count:.1f} ms", *(f"{own / command:.2f}×" for own in others)]

    data = arguments.data / "images"
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        trained(data / "kangaroo", model)
        rows = [
            row("`builtin:face`", "builtin:face", data / "dlib-faces/2008_002470.jpg", 50),
            row("`kangaroo`", model, min((data / "kangaroo").rglob("*.jpg")), 50),
        ]
    header = ["640×480, one thread", "The command's photo", "Python's", "A tracked frame", "The same in Python"]
    table("Python's time", header, rows)


if __name__ == "__main__":
    main(__doc__, {"clips": clips, "python": python})

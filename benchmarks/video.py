"""The time and memory of detecting in a clip, as it gets longer. It needs ffmpeg."""

import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from common import main, polycone, table

FRAME_COUNTS = (100, 2000)
#: A 640×480 view that sways across the photo.
PANNING = "scale=800:600,crop=640:480:80+80*sin(t):60"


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


if __name__ == "__main__":
    main(__doc__, {"clips": clips})

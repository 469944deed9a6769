"""Detecting in video files, with and without ffmpeg."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from polycone import tasks

ASTRONAUT = Path(__file__).parents[2] / "crates/polycone/assets/astronaut.jpg"
FRAMES = 14
HIDDEN = (6, 7)
STEP = 8
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


@pytest.fixture
def clip(tmp_path):
    """A face that moves right and is hidden for a moment, and one that comes in half way, at 12.5 frames a second."""
    portrait = Image.open(ASTRONAUT).convert("L")
    (found,) = tasks.detect("builtin:face", ASTRONAUT)[0]["boxes"]
    x, y, w, h = found["box"]
    face = portrait.crop((x - w / 3, y - h / 3, x + 4 * w / 3, y + 4 * h / 3)).resize((110, 120))
    with open(tmp_path / "my clip.y4m", "wb") as file:
        file.write(b"YUV4MPEG2 W361 H251 F25:2 Cmono\n")
        for k in range(FRAMES):
            frame = Image.new("L", (361, 251), 120)
            if k not in HIDDEN:
                frame.paste(face, (STEP * k, 0))
            if k >= FRAMES / 2:
                frame.paste(face, (300 - STEP * k, 128))
            file.write(b"FRAME\n" + frame.tobytes())
    return tmp_path / "my clip.y4m"


def tracks(frames):
    return [sorted(box["track"] for box in frame["boxes"]) for frame in frames]


def test_frames_have_times_and_objects_keep_their_numbers(clip, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    frames = tasks.detect("builtin:face", clip, track=True)
    assert [(frame["frame"], frame["time"]) for frame in frames] == [(k, k / 12.5) for k in range(FRAMES)]
    assert tracks(frames) == [[1]] * 6 + [[], [2]] + [[1, 2]] * 6
    printed = cli("detect", "builtin:face", clip, "--track", "--json", "--threads", 1)
    assert [json.loads(line) for line in printed.splitlines()] == frames
    assert [{**frame, "file": "-"} for frame in frames] == tasks.detect_stream("builtin:face", clip, track=True)

    lines = [
        line.split("\t") for line in cli("detect", "builtin:face", clip.name, "--every", 5, "--track").splitlines()
    ]
    assert [line[:4] for line in lines] == [[clip.name, str(k), f"{k / 12.5:.3f}", "face"] for k in (0, 5, 10)]
    assert lines[1][-1] == "#1"


def test_a_drawn_copy_needs_no_ffmpeg_and_other_formats_say_that_they_do(clip, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    cli("detect", "builtin:face", clip, "--every", 2, "--draw", "out")
    header, _, frames = (tmp_path / "out" / clip.name).read_bytes().partition(b"\n")
    assert header.startswith(b"YUV4MPEG2 W361 H251 F25:4 ")
    planes = np.frombuffer(frames, np.uint8).reshape(FRAMES // 2, -1)[:, 6:].reshape(-1, 3, 251, 361)
    assert (planes[0, 1:, 200:] == 128).all() and planes[0, 2].min() < 64

    assert "ffmpeg, which is not on the PATH" in cli("detect", "builtin:face", clip, "--draw", "out.mp4", status=1)
    shutil.copy(clip, tmp_path / "clip.MOV")
    assert "clip.MOV: this format of video takes" in cli("detect", "builtin:face", "clip.MOV", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.MOV", clip.name, "out"]


def test_nothing_is_lost_or_left_half_written(clip, cli, tmp_path):
    assert "is an input" in cli("detect", "builtin:face", clip, "--draw", clip.name, status=1)
    assert "is an input" in cli("detect", "builtin:face", clip, "--draw", ".", status=1)
    assert "neither photos" in cli("detect", "builtin:face", clip, ASTRONAUT, status=2)
    assert "for videos" in cli("detect", "builtin:face", ASTRONAUT, "--track", status=2)
    assert "at least 1" in cli("detect", "builtin:face", clip, "--every", 0, status=2)
    clip.write_bytes(clip.read_bytes()[:-100])
    assert "frame 13 ends early" in cli("detect", "builtin:face", clip, "--draw", "out.y4m", status=1)
    assert list(tmp_path.iterdir()) == [clip]


@needs_ffmpeg
def test_ffmpeg_reads_and_writes_other_formats(clip, cli, tmp_path):
    cli("detect", "builtin:face", clip, "--threshold", 99, "--draw", "./-a:b.mp4")
    frames = tasks.detect("builtin:face", tmp_path / "-a:b.mp4", track=True)
    assert tracks(frames) == tracks(tasks.detect("builtin:face", clip, track=True))
    assert (frames[-1]["time"], frames[-1]["size"]) == (13 / 12.5, [362, 252])

    (tmp_path / "notes.mp4").write_text("no video")
    assert "notes.mp4: ffmpeg failed" in cli("detect", "builtin:face", "notes.mp4", status=1)


@needs_ffmpeg
def test_colours_survive_whichever_matrix_a_video_has(tmp_path):
    source = ["-f", "lavfi", "-i", "color=0xc83c28:size=64x48:duration=0.1", "-vf", "scale=out_color_matrix=bt709"]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-colorspace", "bt709", tmp_path / "red.mp4"], check=True)
    tasks.detect("builtin:face", tmp_path / "red.mp4", draw=tmp_path / "copy.mp4")
    to_pixels = ["ffmpeg", "-v", "error", "-i", tmp_path / "copy.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    assert list(subprocess.check_output(to_pixels)[:3]) == pytest.approx([0xC8, 0x3C, 0x28], abs=6)

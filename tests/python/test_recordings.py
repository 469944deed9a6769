"""What is drawn of a live stream cannot be had again, so it survives whatever ends it."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from polycone import tasks

resource = pytest.importorskip("resource")
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
ENDINGS = ["y4m", pytest.param("mp4", marks=needs_ffmpeg)]
HEADER = b"YUV4MPEG2 W96 H96 F25:1 Cmono\n"
PATIENCE = 60
pytestmark = pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")


def frames(count):
    rng = np.random.default_rng(0)
    return b"".join(b"FRAME\n" + rng.bytes(96 * 96) for _ in range(count))


def start(folder, source, drawn, most_bytes=resource.RLIM_INFINITY):
    def prepare():
        # A test that hangs is ended.
        signal.alarm(PATIENCE)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    command = [sys.executable, "-B", "-m", "polycone", "detect", "builtin:face", source, "--draw", drawn]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, cwd=folder, start_new_session=True, preexec_fn=prepare, bufsize=0, **pipes)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("source", "number"), [("-", signal.SIGINT), ("camera.y4m", signal.SIGTERM)])
def test_a_signal_finishes_the_recording_of_a_stalled_camera(ending, source, number, tmp_path):
    os.mkfifo(tmp_path / "camera.y4m")
    process = start(tmp_path, source, f"rec.{ending}")
    with process, process.stdin if source == "-" else open(tmp_path / source, "wb", buffering=0) as camera:
        camera.write(HEADER + frames(6) + b"FRAME\nhalf of one")
        answered = [process.stdout.readline() for _ in range(6)]
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == 128 + number, answered
    assert sorted(path.name for path in tmp_path.iterdir()) == ["camera.y4m", f"rec.{ending}"]
    assert len(tasks.detect("builtin:face", tmp_path / f"rec.{ending}")) == 6


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("source", "count", "most_bytes"), [("in.y4m", 25, 16_000), ("-", 150, 200_000)])
def test_a_full_disk_keeps_the_earlier_video_and_what_there_is_of_a_live_one(
    ending, source, count, most_bytes, tmp_path
):
    (tmp_path / "in.y4m").write_bytes(HEADER + frames(count))
    (tmp_path / f"rec.{ending}").write_text("the earlier video")
    with start(tmp_path, source, f"rec.{ending}", most_bytes) as process:
        _, said = process.communicate(HEADER + frames(count), PATIENCE)
    assert process.returncode == 1, said
    assert (tmp_path / f"rec.{ending}").read_text() == "the earlier video"
    partial = [f"rec-partial-1.{ending}"] * (source == "-")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.y4m", *partial, f"rec.{ending}"]
    for name in partial:
        assert name.encode() in said
        playing = subprocess.run(
            [sys.executable, "-m", "polycone", "detect", "builtin:face", tmp_path / name], capture_output=True
        )
        assert len(playing.stdout.splitlines()) >= 5

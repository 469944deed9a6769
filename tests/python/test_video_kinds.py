"""Video as cameras, phones and browsers write it is seen as a player shows it.

To try another ffmpeg, put it first on the PATH.
"""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from polycone import PolyconeWarning, tasks

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
NOTHING = {"threshold": 99}


def ffmpeg(*words, data=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, words)]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def raw_video(frames, tags="F25:1"):
    height, width = frames[0].shape
    header = f"YUV4MPEG2 W{width} H{height} {tags} Cmono\n".encode()
    return header + b"".join(b"FRAME\n" + frame.astype(np.uint8).tobytes() for frame in frames)


def seen(video, tmp_path):
    """The frames that the detector got, by way of a drawing without boxes."""
    drawn = tmp_path / "seen.y4m"
    width, height = tasks.detect("builtin:face", video, draw=drawn, **NOTHING)[0]["size"]
    frames = np.frombuffer(drawn.read_bytes().partition(b"\n")[2], np.uint8).reshape(-1, 6 + 3 * width * height)
    planes = frames[:, 6:].reshape(-1, 3, height, width)
    return np.array([Image.fromarray(to_full_range(frame), "YCbCr").convert("RGB") for frame in planes]).astype(int)


def to_full_range(planes):
    luma, *chroma = planes.astype(float)
    full = [(luma - 16) * 255 / 219, *((plane - 128) * 255 / 224 + 128 for plane in chroma)]
    return np.dstack(full).round().clip(0, 255).astype(np.uint8)


def times(video, **options):
    return [frame["time"] for frame in tasks.detect("builtin:face", video, **NOTHING, **options)]


def bar(left):
    return np.tile(np.where((np.arange(96) >= left) & (np.arange(96) < left + 16), 220, 30), (64, 1))


def combed(left):
    frame = bar(left)
    frame[1::2] = bar(left + 8)[1::2]
    return frame


pytestmark = pytest.mark.filterwarnings("ignore:nothing was found")


@needs_ffmpeg
@pytest.mark.parametrize("ending", ["mkv", "mp4"])
def test_uneven_frames_keep_their_times_and_so_does_their_drawing(ending, tmp_path):
    has_new_option = b"-fps_mode" in ffmpeg("-h", "long")
    uneven = ["-vf", "settb=1/1000,setpts=N*N*20+1400", "-fps_mode" if has_new_option else "-vsync", "passthrough"]
    video = tmp_path / f"uneven.{ending}"
    ffmpeg("-i", "-", *uneven, "-enc_time_base", "1:1000", video, data=raw_video([bar(8)] * 8, "F50:1"))
    expected = [k * k * 0.02 for k in range(8)]
    assert times(video, draw=tmp_path / "drawn.mp4") == pytest.approx(expected, abs=0.002)
    assert times(tmp_path / "drawn.mp4") == pytest.approx(expected, abs=0.011)
    assert times(video, every=3) == pytest.approx(expected[::3], abs=0.002)


@pytest.mark.parametrize("ending", ["y4m", pytest.param("mp4", marks=needs_ffmpeg)])
@pytest.mark.parametrize(("aspect", "width"), [("2:1", 192), ("3:4", 72), ("0:0", 96), ("999:1", 96)])
def test_pixels_are_made_square(ending, aspect, width, tmp_path):
    video = tmp_path / f"wide.{ending}"
    raw = raw_video([bar(48)] * 2, f"F25:1 A{aspect}")
    video.write_bytes(raw) if ending == "y4m" else ffmpeg("-i", "-", video, data=raw)
    frame = seen(video, tmp_path)[0]
    assert frame.shape == (64, width, 3)
    assert np.flatnonzero(frame[30, :, 0] > 128)[0] == pytest.approx(width / 2, abs=1)


@pytest.mark.parametrize("ending", ["y4m", pytest.param("mts", marks=needs_ffmpeg)])
def test_interlaced_frames_lose_their_combs(ending, tmp_path):
    video = tmp_path / f"fields.{ending}"
    raw = raw_video([combed(16 * k) for k in range(5)], "F25:1 It")
    as_fields = ["-c:v", "mpeg2video", "-flags", "+ilme+ildct", "-q:v", "1", "-f", "mpegts"]
    video.write_bytes(raw) if ending == "y4m" else ffmpeg("-i", "-", *as_fields, video, data=raw)
    frames = seen(video, tmp_path)
    assert len(frames) == 5
    assert np.abs(frames[2, 4:-4, :, 0] - bar(32)[4:-4]).mean() < 3


@needs_ffmpeg
@pytest.mark.parametrize(("transfer", "signal"), [("arib-std-b67", (67, 88, 163)), ("smpte2084", (81, 92, 124))])
def test_hdr_becomes_the_colour_that_it_stands_for(transfer, signal, tmp_path):
    """Each signal is (40, 100, 180) by BT.1886, with white at 203 cd/m², in BT.2020's primaries and that transfer."""
    picture = np.full((3, 48, 64, 3), signal, np.uint8).tobytes()
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "64x48", "-i", "-"]
    marks = f"setparams=color_primaries=bt2020:color_trc={transfer}:colorspace=bt2020nc"
    coded = ["-vf", f"scale=out_color_matrix=bt2020,format=yuv420p10le,{marks}", "-c:v", "ffv1"]
    ffmpeg(*source, *coded, tmp_path / "hdr.mkv", data=picture)
    assert list(seen(tmp_path / "hdr.mkv", tmp_path)[0, 20, 20]) == pytest.approx([40, 100, 180], abs=8)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "muxer"), [("a.VOB", "vob"), ("a.m2v", "mpeg2video"), ("recording.001", "matroska"), ("dump", "mpegts")]
)
def test_a_video_is_known_by_its_name_or_its_content(name, muxer, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(4, 64, 96))
    ffmpeg("-i", "-", "-c:v", "mpeg2video", "-f", muxer, tmp_path / name, data=raw_video(noise))
    assert times(tmp_path / name) == pytest.approx([0, 0.04, 0.08, 0.12])


def test_a_bad_video_does_not_stop_the_others(cli, tmp_path):
    whole = raw_video([bar(8)] * 3)
    for name, content in {"a.y4m": b"no video", "b.y4m": whole[:-9], "c.y4m": whole}.items():
        (tmp_path / name).write_bytes(content)
    videos = ["a.y4m", "gone.xyz", "b.y4m", "c.y4m"]
    said = cli("detect", "builtin:face", *videos, "--draw", "out", status=1)
    assert all(phrase in said for phrase in ["a.y4m: it is not", "gone.xyz", "frame 2 ends early", "3 of 4 videos"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["c.y4m"]
    with pytest.warns(PolyconeWarning, match="a.y4m"):
        frames = tasks.detect("builtin:face", [tmp_path / "a.y4m", tmp_path / "c.y4m"], skip_unreadable=True)
    assert [frame["frame"] for frame in frames] == [0, 1, 2]


@pytest.mark.parametrize("given", ["scan.pgm", "other/scan.y4m", pytest.param("scan.mkv", marks=needs_ffmpeg)])
def test_a_drawing_replaces_an_earlier_drawing_and_nothing_else(given, cli, tmp_path):
    (tmp_path / "other").mkdir()
    Image.fromarray(bar(8).astype(np.uint8)).save(tmp_path / "scan.pgm")
    (tmp_path / "other/scan.y4m").write_bytes(raw_video([bar(8)]))
    if given.endswith("mkv"):
        ffmpeg("-i", tmp_path / "other/scan.y4m", tmp_path / given)
    ending = {"pgm": "png", "y4m": "y4m", "mkv": "mp4"}[given[-3:]]
    original = tmp_path / f"scan.{ending}"
    original.write_text("the user's own")
    for _ in range(2):
        assert json.loads(cli("detect", "builtin:face", given, "--draw", ".", "--json"))["size"] == [96, 64]
    assert original.read_text() == "the user's own"
    assert [path.name for path in tmp_path.glob("*drawn*")] == [f"scan-drawn.{ending}"]

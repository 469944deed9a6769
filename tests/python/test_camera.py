"""An RTSP camera, played by a server of the tests' own on 127.0.0.1."""

import base64
import csv
import json
import shutil
import signal
import socketserver
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count, cycle, islice
from pathlib import Path

import pytest
from polycone import PolyconeWarning, tasks

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
ASTRONAUT = Path(__file__).parents[2] / "crates/polycone/assets/astronaut.jpg"
PASSWORD = "s3cret#@/"
RATE = 25
DESCRIPTION = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"


@pytest.fixture(scope="module")
def units():
    """The H.264 units of two key frames of a face."""
    encoding = ["-frames:v", "2", "-vf", "scale=256:256", "-pix_fmt", "yuv420p", "-g", "1", "-threads", "1"]
    stream = subprocess.check_output(
        ["ffmpeg", "-v", "error", "-loop", "1", "-i", ASTRONAUT, *encoding, "-f", "h264", "-"]
    )
    return [unit.rstrip(b"\0") for unit in stream.split(b"\0\0\1")[1:]]


class Session(socketserver.StreamRequestHandler):
    """RTSP with basic authentication, and RTP over the same connection (RFC 2326, RFC 6184)."""

    def handle(self):
        while request := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
            method, headers = request[0].split()[0], dict(line.split(": ", 1) for line in request[1:])
            status, reply, body = "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1", ""
            if headers.get("Authorization") != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
                status, reply = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"'
            elif method == "DESCRIBE":
                reply, body = f"Content-Type: application/sdp\r\nContent-Length: {len(DESCRIPTION)}", DESCRIPTION
            self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{reply}\r\n\r\n{body}".encode())
            if method == "PLAY":
                with suppress(OSError):
                    return self.play()

    def play(self):
        frames = count()
        frame = next(frames)
        for number, unit in enumerate(cycle(self.server.units)):
            is_picture = unit[0] & 0x1F == 5
            packet = struct.pack(">BBHII", 0x80, 96 | is_picture << 7, number % 65536, frame * 90000 // RATE, 1) + unit
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
            if is_picture:
                frame = next(frames)
                self.server.sent += 1
                time.sleep(1 / RATE)
            if self.server.hangs_up.is_set():
                return self.server.hangs_up.clear()


@pytest.fixture
def camera(units):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.daemon_threads, server.units, server.sent, server.hangs_up = True, units, 0, threading.Event()
        server.name = f"rtsp://127.0.0.1:{server.server_address[1]}/live"
        server.address = server.name.replace("//", f"//admin:{PASSWORD}@")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_slow_reader_gets_the_newest_frame_and_a_lost_connection_is_made_again(camera):
    frames = tasks.detect_video("builtin:face", camera.address, track=True, min_size=30)
    first = next(frames)
    assert first.tracks.tolist() == [1] and first.image.shape == (256, 256, 3)
    sent = camera.sent
    while camera.sent < sent + 2 * RATE:
        time.sleep(0.1)
    assert next(frames).number > first.number + RATE

    camera.hangs_up.set()
    with pytest.warns(PolyconeWarning) as notes:
        later = list(islice(frames, 20))
    assert [str(note.message) for note in notes] == [
        f"{camera.name}: the connection is lost, and is being made again",
        f"{camera.name}: the connection is back",
    ]
    assert all(a.number < b.number and a.time < b.time for a, b in zip(later, later[1:], strict=False))
    frames.close()


def test_ctrl_c_keeps_what_was_written_and_no_password_is_in_it(camera, tmp_path):
    flags = ["--json", "--count", "-o", "found.csv", "--draw", "drawn.mp4", "--min-size", "30"]
    command = [sys.executable, "-m", "polycone", "detect", "builtin:face", camera.address, *flags]
    process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    answers = [json.loads(line) for line in islice(process.stdout, 5)]
    process.send_signal(signal.SIGINT)
    printed, said = process.communicate(timeout=60)
    assert process.returncode == 130 and "1 face" in said and "s3cret" not in printed + said
    assert (answers[-1]["file"], answers[-1]["totals"]) == (camera.name, {"face": 1})
    table = list(csv.DictReader((tmp_path / "found.csv").open()))
    assert len(table) >= 5 and {row["file"] for row in table} == {camera.name}
    assert len(tasks.detect("builtin:face", tmp_path / "drawn.mp4")) > 1


def test_no_failure_prints_a_password(camera, cli):
    wrong = camera.address.replace("s3cret", "s3cret2")
    for words, status, cause in [
        (["builtin:face", wrong], 1, "401"),
        (["builtin:face", wrong.replace("rtsp", "http")], 1, "only rtsp://"),
        (["builtin:face", wrong, ASTRONAUT], 2, "no other input"),
        ([wrong, "builtin:face"], 1, "rtsp://127.0.0.1"),
        (["builtin:face", "a.mp4", f"--every={wrong}"], 2, "rtsp://127.0.0.1"),
    ]:
        said = cli("detect", *words, status=status)
        assert cause in said and "s3cret" not in said, said

"""Saves a label through the installed page's server, and reads it back. Locking and renaming differ between systems."""

import http.client
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

POLYCONE = [sys.executable, "-m", "polycone"]
BOX = [8, 16, 32, 24]


def ask(address: str, route: str, edit: dict[str, Any] | None = None) -> Any:
    place = urlsplit(address)
    connection = http.client.HTTPConnection(place.netloc, timeout=60)
    method, body = ("PUT", json.dumps(edit)) if edit else ("GET", None)
    connection.request(method, f"{place.path}api/{route}", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read().decode()
    assert response.status == 200, answer
    return json.loads(answer)


def main(folder: Path) -> None:
    (folder / "day 1").mkdir()
    (folder / "day 1/a.pgm").write_bytes(b"P5 64 64 255\n" + bytes(range(64)) * 64)
    command = [*POLYCONE, "label", str(folder), "--no-open", "--features", "hog"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().strip()
            # The second save replaces the file that the first has made.
            for finished in (False, True):
                edit = {**ask(address, "photos/0"), "boxes": [{"label": "crate", "box": BOX}], "finished": finished}
                ask(address, "photos/0", edit)
        finally:
            server.kill()
    photo = json.loads(subprocess.check_output([*POLYCONE, "inspect", str(folder), "--json"]))
    assert [(own["label"], own["box"]) for own in photo["boxes"]] == [("crate", BOX)], photo


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))

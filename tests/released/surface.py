"""What a program can rely on, from the command: its flags, the keys in its JSON, and the saved models.

Each lister maps a name to what it `has`, which must never shrink, and what it `needs`, which must never grow.
Run as a script, this records the `polycone` that Python imports. See README.md.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

HERE = Path(__file__).parent
MODELS = HERE.parent / "models"
#: Objects whose keys are the user's own classes or parts.
KEYED_BY_DATA = {"scores", "probabilities"}
FLAG = re.compile(r"^ +(?:(-\w)(?:, )?)?(--[\w-]+)?( <[^>]+>)?(?:  |$)", re.M)


def entry(has, needs=()):
    return {"has": sorted(set(has)), "needs": sorted(set(needs))}


def run(words, folder=None, stdin=b""):
    environment = {**os.environ, "POLYCONE_CACHE": str(Path(folder or ".") / "cache"), "COLUMNS": "1000"}
    command = [sys.executable, "-m", "polycone", *words]
    done = subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def named_values(words, flag):
    """The values that a flag lists when it is given a wrong one."""
    _, _, complaint = run([*words, flag, "?"])
    listed = re.search(r"(?:choose from|possible values:) ([^\]\n]+)", complaint)
    return listed[1].split(", ") if listed else []


def commands(words=()):
    _, text, _ = run([*words, "-h"])
    has = []
    for short, long, value in FLAG.findall(text):
        has += [flag + " VALUE" * bool(value) for flag in (short, long) if flag]
        if value and long not in ("", "--threads") and not re.search(r"FILE|PATH|FOLDER|MODEL|<[NXK]>", value):
            has += [f"{long} {name}" for name in named_values(words, long)]
    usage = re.search(r"Usage: (.*)", text)[1].replace("[OPTIONS]", "")
    needs = re.findall(r"(-[\w-]+) <", usage)
    for position, argument in enumerate(re.findall(r"[<\[]\S+", re.sub(r"-[\w-]+ <[^>]+>", "", usage)), 1):
        has += [f"argument {position}"] + [f"argument {position} repeats"] * argument.endswith("...")
        needs += [f"argument {position}"] * argument.startswith("<")
    found = {" ".join(["polycone", *words]): entry(has, needs)}
    if listed := re.search(r"^Commands:\n(.*?)\n\n", text, re.S | re.M):
        for name in re.findall(r"^  (?!help)(\S+)", listed[1], re.M):
            found |= commands((*words, name))
    return found


def write_data(folder):
    """A few rows, and a few rings on a plain ground, labelled in each way that gives another shape of output."""
    rng = np.random.default_rng(0)
    rows = [(k % 3, rng.normal(size=3) + 3 * np.eye(3)[k % 3]) for k in range(60)]
    lines = [f"{label} qid:{k // 6} 1:{x:.2f} 2:{y:.2f} 3:{z:.2f}\n" for k, (label, (x, y, z)) in enumerate(rows)]
    (folder / "train.svm").write_text("".join(lines))
    (folder / "table.csv").write_text("label,a,b\n" + "".join(f"{label},{x[0]:.2f},1\n" for label, x in rows))
    for name in ("classes/ring", "classes/plain", "voc/JPEGImages", "voc/ImageSets/Main"):
        (folder / name).mkdir(parents=True)
    images = ""
    for k in range(8):
        image = Image.fromarray(rng.integers(60, 120, size=(96, 96), dtype=np.uint8))
        image.save(folder / f"classes/plain/{k}.png")
        ImageDraw.Draw(image).ellipse([10 + 3 * k, 20, 58 + 3 * k, 68], outline="white", width=9)
        image.save(folder / f"classes/ring/{k}.png")
        image.save(folder / f"voc/JPEGImages/{k}.jpg")
        box = f"<box left='{10 + 3 * k}' top='20' width='48' height='48'><label>ring</label>"
        images += f"<image file='classes/ring/{k}.png'>{box}<part name='top' x='{34 + 3 * k}' y='24'/></box></image>"
    shutil.copytree(folder / "classes/plain", folder / "parts/good")
    shutil.copytree(folder / "classes/ring", folder / "parts/bad")
    (folder / "rings.xml").write_text(f"<dataset><images>{images}</images></dataset>")
    for name, step in (("even", 2), ("third", 3)):
        marks = "".join(f"{k} {1 if k % step == 0 else -1}\n" for k in range(8))
        (folder / f"voc/ImageSets/Main/{name}_train.txt").write_text(marks)


def key_paths(value, path=""):
    """Each place in a JSON value, with the type that it holds there unless that is null."""
    if path:
        yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_paths(inner, f"{path}.{'*' if path.rpartition('.')[2] in KEYED_BY_DATA else key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, f"{path}[]")
    elif value is not None:
        yield f"{path}: {'text' if isinstance(value, str) else 'flag' if isinstance(value, bool) else 'number'}"


def json_keys():
    found = {}
    frame = b"YUV4MPEG2 W64 H64 F25:1 Cmono\nFRAME\n" + bytes(64 * 64)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(MODELS, Path(scratch) / "work"))
        write_data(folder)
        for line in (HERE / "json_commands.txt").read_text().splitlines():
            status, output, complaint = run([*line.split(), "--json"], folder, frame)
            assert status == 0, f"{line}: {complaint}"
            if line.startswith("detect"):
                (folder / "found.jsonl").write_text(output)
            found[line] = entry(path for text in output.splitlines() for path in key_paths(json.loads(text)))
    return found


def saved_models():
    return {path.name: entry([hashlib.sha256(path.read_bytes()).hexdigest()]) for path in MODELS.iterdir()}


LISTERS = [commands, json_keys, saved_models]


def record_of(lister):
    return HERE / f"{lister.__name__}.json"


def breaks(released, current):
    """Each way in which `current` would break a program that was written against `released`."""
    for name, recorded in released.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        yield from (f"{name} has lost {lost}" for lost in recorded["has"] if lost not in current[name]["has"])
        yield from (f"{name} now needs {need}" for need in current[name]["needs"] if need not in recorded["needs"])


if __name__ == "__main__":
    for lister in LISTERS:
        lines = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in sorted(lister().items())]
        record_of(lister).write_text("{\n" + ",\n".join(lines) + "\n}\n")

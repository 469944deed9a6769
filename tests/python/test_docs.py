"""The manual's examples run as they are written, on small stand-ins for the files that they name.

Every `sh` and `python` block runs. A block marked `console` does not: it needs a download,
a program or data that the tests do not have.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def files(tmp_path_factory, scene):
    folder = tmp_path_factory.mktemp("manual")
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3
    X = rng.normal(size=(120, 4)) + 4 * np.eye(4)[y]
    rows = [
        ",".join(f"{value:.3f}" for value in x) + f",{['iris', 'lily', 'rose'][k]}\n" for x, k in zip(X, y, strict=True)
    ]
    sparse = [
        f"{y[i]} qid:{i // 6} " + " ".join(f"{j}:{value:.3f}" for j, value in enumerate(X[i], 1)) + "\n"
        for i in range(120)
    ]
    texts = {
        **dict.fromkeys(["flowers.csv", "new.csv", "test.csv"], "a,b,c,d,species\n" + "".join(rows)),
        **dict.fromkeys(["train.svm", "test.svm"], "".join(sparse)),
        "costs.csv": ",iris,lily,rose\niris,0,1,5\nlily,1,0,1\nrose,1,1,0\n",
        "pairs.txt": "3 1\n2 1\n",
    }
    for name in ("photos", "pets/ring", "pets/tiles"):
        (folder / name).mkdir(parents=True)
    entries = []
    for seed in range(10):
        image, (x, y, side, _) = scene(seed)
        for name in (f"photos/{seed}.jpg", f"pets/ring/{seed}.jpg", "new.jpg"):
            image.save(folder / name)
        image.crop((0, 0, 9, 9)).save(folder / f"pets/tiles/{seed}.jpg")
        entries.append(
            f"<image file='{seed}.jpg'><box left='{x}' top='{y}' width='{side}' height='{side}'>"
            f"<part name='top' x='{x + side // 2}' y='{y}'/></box></image>"
        )
    for split, own in (("train", entries[:8]), ("test", entries[8:])):
        texts[f"photos/{split}.xml"] = f"<dataset><images>{''.join(own)}</images></dataset>"
    for name, text in texts.items():
        (folder / name).write_text(text)
    shutil.copytree(folder / "pets/ring", folder / "new")
    return folder


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, files, tmp_path):
    work = shutil.copytree(files, tmp_path / "work")
    names = {}
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line]
    assert all(line.startswith("polycone ") for line in lines)
    script = "\n".join(["set -e", 'polycone() { "$PYTHON" -m polycone "$@"; }', *lines])
    env = {**os.environ, "PYTHON": sys.executable, "POLYCONE_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(["bash", "-c", script], cwd=work, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        for block in blocks(page, "python"):
            exec(block, names)


def test_the_python_example_runs(capsys):
    runpy.run_path(str(ROOT / "examples/custom_structure.py"))
    assert "weights" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

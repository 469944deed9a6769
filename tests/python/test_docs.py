"""The manual's examples run as they are written, on small stand-ins for the files that they name.

Every `sh` and `python` block runs. A block marked `console` does not: it needs a download,
a program or data that the tests do not have. A `text` block straight after an example is what that prints.
"""

import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from polycone import tasks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED_PAGES = (ROOT / "tests/released/examples.md").read_text().split("\n## ")[1:]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def examples(text):
    """Each example's language, its code, and what the page says that it prints."""
    return re.findall(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.S | re.M)


def agrees(printed, shown):
    """Whether the words are the same and the numbers close, since processors round differently."""
    if NUMBER.sub("#", printed).split() != NUMBER.sub("#", shown).split():
        return False
    pairs = zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=True)
    return all(float(a) == pytest.approx(float(b), rel=0.05, abs=0.1 if "." in b else 0) for a, b in pairs)


def run_shell(code, cache):
    assert all(line.startswith("polycone ") for line in code.splitlines() if line)
    script = 'set -eo pipefail\npolycone() { "$PYTHON" -m polycone "$@"; }\n' + code
    env = {**os.environ, "PYTHON": sys.executable, "POLYCONE_CACHE": str(cache)}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def tree(k):
    height = "" if k % 9 == 4 else 4.7 + k % 7 / 10
    soil, kind = [("clay", "ash"), ("loam", "ash"), ("sand", "elm")][k % 3]
    return f"T{k},{height},{soil},{k % 5 < 2},2026-03-{10 + k % 8},by the gate at {k},{kind}\n"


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
        "odd.csv": "a,b,c,d\n4,0,0,0\n4,0,0,6\n",
        "trees.csv": "id,height,soil,wet,seen,remark,tree\n" + "".join(map(tree, range(120))),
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
    shutil.copytree(folder / "photos", folder / "other-photos")
    (folder / "polycone-demo").mkdir()
    tasks.write_samples(folder / "polycone-demo")
    return folder


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names = {}
    checked = 0
    for language, code, shown in examples(page.read_text()):
        if language == "sh":
            printed = run_shell(code, tmp_path / "cache")
        else:
            exec(code, names)
            printed = capsys.readouterr().out
        if shown:
            assert agrees(printed, shown), f"{code}\nprints\n{printed}"
            checked += 1
    assert checked == page.read_text().count("```text")


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
@pytest.mark.parametrize("page", RELEASED_PAGES, ids=lambda page: page.split()[0])
def test_the_examples_of_the_last_release_still_run(page, files, tmp_path, monkeypatch):
    """A page whose examples are all still in the manual, word for word, has been run by the test above."""
    current = {code for path in PAGES for _, code, _ in examples(path.read_text())}
    assert examples(page)
    if all(code in current for _, code, _ in examples(page)):
        return
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names = {}
    for language, code, _ in examples(page):
        if language == "sh":
            run_shell(code, tmp_path / "cache")
        else:
            exec(code, names)


def test_other_words_or_numbers_do_not_agree():
    assert agrees("AP 97.1%\n", "AP  96.9%")
    assert not agrees("AP 80.1%", "AP 96.9%")
    assert not agrees("unknown", "3")
    assert not agrees("2", "3")


def test_the_python_example_runs(capsys):
    runpy.run_path(str(ROOT / "examples/custom_structure.py"))
    assert "weights" in capsys.readouterr().out


def test_the_readme_has_the_figures_of_the_manual(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    headlines = importlib.import_module("headlines")
    shown = [list(cells.values()) for cells in headlines.manual.read(headlines.TITLE)]
    assert shown == headlines.rows(), "run benchmarks/headlines.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []

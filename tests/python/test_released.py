"""Nothing that the last release documented has gone. `tests/released/README.md` has the rules."""

import inspect
import json
import re
import runpy
from pathlib import Path

import polycone.dask
import pytest

RELEASED = Path(__file__).parents[1] / "released"
SURFACE = runpy.run_path(str(RELEASED / "surface.py"))
PYTHON_NAMES = (RELEASED / "python_names.txt").read_text().splitlines()


def record(lister):
    return json.loads(SURFACE["record_of"](lister).read_text())


@pytest.mark.parametrize("lister", SURFACE["LISTERS"], ids=lambda lister: lister.__name__)
def test_the_release_still_holds(lister):
    released = record(lister)
    assert released
    assert list(SURFACE["breaks"](released, lister())) == []


def test_every_saved_model_is_guarded():
    lister = SURFACE["saved_models"]
    assert sorted(lister()) == sorted(record(lister))


def test_losses_and_new_needs_are_breaks_and_additions_are_not():
    entry = SURFACE["entry"]

    def breaks(current):
        return list(SURFACE["breaks"]({"train": entry(["-o", "--seed"], ["-o"])}, current))

    assert breaks({"train": entry(["-o", "--seed", "--new"]), "new": entry([])}) == []
    assert breaks({}) == ["train is gone"]
    assert breaks({"train": entry(["-o"], ["-o"])}) == ["train has lost --seed"]
    assert breaks({"train": entry(["-o", "--seed"], ["-o", "--seed"])}) == ["train now needs --seed"]


def member(owner, written):
    """What `name` or `name(keyword, …)` stands for in `owner`, once it is known to take those keywords."""
    name, *keywords = re.findall(r"\w+", written)
    found = getattr(owner, name)
    assert [keyword for keyword in keywords if keyword not in inspect.signature(found).parameters] == [], written
    return found


@pytest.mark.parametrize("line", PYTHON_NAMES, ids=lambda line: re.match(r"\w+", line)[0])
def test_what_the_manual_named_in_python_is_there(line):
    written, _, members = line.partition(":")
    owner = member(polycone, written)
    for written in filter(None, members.split(";")):
        member(owner, written)

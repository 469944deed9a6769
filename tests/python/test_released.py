"""Nothing that the last release offered has gone. `tests/released/README.md` has the rules."""

import json
import runpy
from pathlib import Path

import pytest

SURFACE = runpy.run_path(str(Path(__file__).parents[1] / "released/surface.py"))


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
    def released(a, b=1): ...
    def grown(a, b=1, *, c=2): ...
    def renamed(a, c=1): ...
    def reordered(a, c=2, b=1): ...
    def other_default(a, b=2): ...
    def demanding(a, b=1, *, c): ...

    def breaks(function):
        return list(SURFACE["breaks"]({"f": SURFACE["signature"](released)}, {"f": SURFACE["signature"](function)}))

    assert breaks(grown) == []
    assert "f has lost b" in breaks(renamed)
    assert breaks(reordered) == ["f has lost b at 1"]
    assert breaks(other_default) == ["f has lost b=1"]
    assert breaks(demanding) == ["f now needs c"]

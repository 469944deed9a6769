"""Labelling a folder of photos while a detector learns from them: all that the page does."""

from __future__ import annotations

import contextlib
import json
import os
import pathlib
import webbrowser
from collections.abc import Mapping, Sequence
from typing import Any

from joblib import effective_n_jobs

from . import _native
from ._common import Path, to_json, warn


class Labelling:
    """A folder that is being labelled. The model learns in the background for as long as this object lives.

    Photos go by their positions in `photos()`. Every change is on disk when its call returns, and changes to the folder
    are taken in: a new photo gets the next position. `features` is what the model learns on, as for `Detector`.
    """

    def __init__(self, folder: Path, *, features: Path | None = None, n_jobs: int | None = -1) -> None:
        name = None if features is None else os.fspath(features)
        self._own, notes = _native.open_labelling(folder, name, effective_n_jobs(n_jobs))
        warn(notes)

    def status(self) -> dict[str, Any]:
        """The numbers of `photos` and of `finished` ones, the `classes`, and how `outlines` and the `learner` stand.

        The learner has its `accuracy` after each round, that of its `classes`, and one line of `advice`.
        """
        return dict(json.loads(self._own.status()))

    def photos(self) -> list[dict[str, Any]]:
        """Each photo's `name`, `state`, `classes` and `split`."""
        return list(json.loads(self._own.photos()))

    def queue(self) -> list[int]:
        """Some unfinished photos in the order to label them: those that would teach most, in turn with typical ones."""
        return list(json.loads(self._own.queue()))

    def sheet(self, photo: int) -> dict[str, Any]:
        """A photo's `name`, `size` and `boxes`, and whether it is `finished`. Change it, and give it to `edit`."""
        return dict(json.loads(self._own.sheet(photo)))

    def edit(self, photo: int, sheet: Mapping[str, Any]) -> dict[str, Any]:
        """Save a changed sheet, and return it anew. It is refused if the photo's labels were changed meanwhile.

        Each box is like `{"label": "cat", "box": [x, y, width, height]}`. It may have an `outline`: a list of polygons,
        each a list of `[x, y]`. Without that key it keeps the outline of the box that it replaces. A class that has
        been renamed since the sheet was read gets its new name.
        """
        return dict(json.loads(self._own.edit(photo, to_json(dict(sheet)))))

    def suggestions(self, photo: int) -> list[dict[str, Any]]:
        """The boxes that the latest model would add to an unfinished photo."""
        return list(json.loads(self._own.suggestions(photo)))

    def prepare(self, photo: int) -> None:
        """Do the slow part of outlining a photo now, so that the first call of `outlines` need not wait."""
        self._own.prepare(photo)

    def outlines(
        self,
        photo: int,
        label: str,
        *,
        inside: Sequence[Sequence[float]] = (),
        outside: Sequence[Sequence[float]] = (),
        box: Sequence[float] | None = None,
        view: Sequence[float] | None = None,
    ) -> list[dict[str, Any]]:
        """The objects that points `inside` and `outside` one, or a rough `box`, may mean, the likeliest first.

        Each is a box with an `outline`. `view` is the part of the photo that has been zoomed in on. It needs SAM.
        """
        prompt = {"label": label, "inside": inside, "outside": outside, "box": box, "view": view}
        return list(json.loads(self._own.outlines(photo, to_json(prompt))))

    def look_alikes(self, photo: int, label: str) -> list[dict[str, Any]]:
        """The objects in a photo that look like those of this class that it has boxes for. It needs SAM."""
        return list(json.loads(self._own.look_alikes(photo, label)))

    def keep_outlines(self, is_on: bool) -> None:
        """Say whether suggestions, and new objects on the page, have outlines or only tight boxes."""
        self._own.keep_outlines(is_on)

    def disputes(self) -> list[dict[str, Any]]:
        """The most disputed labels: each one's `photo` and `kind`, the box `labelled` and that `found`.

        If the model is right, `mended` takes the place of `labelled`. Either may be None.
        """
        return list(json.loads(self._own.disputes()))

    def dismiss(self, dispute: Mapping[str, Any]) -> None:
        """Say that the labels are right, so that this dispute does not come again."""
        self._own.dismiss(to_json(dict(dispute)))

    def add_class(self, name: str) -> None:
        """Add a class, unless there is one of that name."""
        self._own.add_class(name)

    def rename_class(self, name: str, to: str) -> None:
        """Rename a class or, if there is one called `to`, merge it into that."""
        self._own.rename_class(name, to)

    def remove_class(self, name: str) -> None:
        """Remove a class that has no boxes."""
        self._own.remove_class(name)

    def wait(self) -> None:
        """Wait until the model has learned the labels as they now are."""
        self._own.wait()

    def save_model(self) -> pathlib.Path:
        """Wait, save the model to a new file inside the folder, and return that."""
        return pathlib.Path(self._own.save_model())

    def export(self, to: str) -> dict[str, Any]:
        """Write the finished photos as "coco", "voc" or "yolo". Returns the new folder's `path`, and what is in it."""
        written, notes = self._own.export(to)
        warn(notes)
        return dict(json.loads(written))

    def serve(self, *, port: int = 0, open_browser: bool = True) -> None:
        """Print the page's address, and serve it until Ctrl-C."""

        def announce(address: str) -> None:
            print(address, flush=True)
            if open_browser:
                webbrowser.open(address)

        with contextlib.suppress(KeyboardInterrupt):
            self._own.serve(port, announce)

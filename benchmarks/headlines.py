"""Writes the README's table from the tables of the manual, which the other scripts write. It measures nothing."""

import re
from collections.abc import Iterable, Iterator
from statistics import mean
from typing import NamedTuple

import manual

TITLE = "Headlines"
HEADER = ["A mean over", "Measured by", "polycone", "The strongest peer measured", "We lose on"]


class Figure(NamedTuple):
    """One measure of both sides."""

    name: str
    ours: float
    theirs: float
    #: Less is better of whatever has a unit.
    unit: str = ""

    @property
    def is_lost(self) -> bool:
        return self.ours > self.theirs if self.unit else self.ours < self.theirs

    def shown(self, value: float) -> str:
        digits = 0 if self.unit and value >= 10 else 1
        return f"{value:,.{digits}f} {self.unit}".strip()


def row(job: str, measures: str, peer: str, *figures: Figure) -> list[str]:
    ours = ", ".join(own.shown(own.ours) for own in figures)
    theirs = ", ".join(own.shown(own.theirs) for own in figures)
    return [job, measures, ours, f"{peer}: {theirs}", " and ".join(own.name for own in figures if own.is_lost)]


def numbers(cell: str) -> list[float]:
    return [float(own.replace(",", "")) for own in re.findall(r"\d[\d,]*(?:\.\d+)?", cell)]


def means(rows: Iterable[list[str]], column: int) -> list[float]:
    """Of the first numbers of a column's cells, of their second ones, and so on."""
    return [mean(own) for own in zip(*(numbers(cells[column]) for cells in rows), strict=True)]


def named(title: str, name: str) -> list[float]:
    """The first number of each further cell in that row."""
    cells = next(cells for cells in manual.read(title) if cells[0] == name)
    return [numbers(cell)[0] for cell in cells[1:] if cell]


def detectors() -> Iterator[list[str]]:
    sets = [cells for cells in manual.read("Objects that vary") if cells[3]]
    (ap50, ap), (their_ap50, their_ap) = means(sets, 2), means(sets, 3)
    found = Figure("AP", ap50, their_ap50), Figure("tight boxes", ap, their_ap)
    yield row("Seven sets of objects", "AP; AP that asks for tight boxes", "YOLOv5n", *found)
    their_time, time, fast_time = named("A photo, one thread", "Geometric mean")[:3]
    found = Figure("time with no flags", time, their_time, "ms"), Figure("time", fast_time, their_time, "ms")
    yield row("Six of them", "A photo's time on one core; the same with `--effort fast`", "YOLO11n", *found)

    sets = [cells for cells in manual.read("Strangers") if cells[1].endswith("false boxes")]
    wrong = Figure("false boxes", *means(sets, 4), *means(sets, 2), "boxes")
    yield row("Five sets of strangers", "False boxes", "a linear SVM on the same network", wrong)


def defects() -> Iterator[list[str]]:
    ours, _, theirs = named("Defects, from eight photos", "mean")[:3]
    sets = manual.read("Defects, speed")
    found = Figure("AUROC", ours, theirs), Figure("time", *means(sets, 1), *means(sets, 2), "ms")
    yield row("Four materials, from eight good photos", "AUROC of defects; a photo's time", "AnomalyDINO", *found)


def classifiers() -> Iterator[list[str]]:
    accuracies, times = (named("Ordinary tables", name)[::2] for name in ("mean", "seconds in all"))
    found = Figure("accuracy", *accuracies), Figure("time", *times, "s")
    yield row("Five ordinary tables", "Accuracy; training them all", "LightGBM", *found)
    auroc = Figure("AUROC", *named("Half the classes unknown, AUROC", "mean"))
    yield row("Twelve tables, half their classes unknown", "AUROC of strangers", "the nearest row", auroc)
    auroc = Figure("AUROC", *named("One class, AUROC", "mean")[:2])
    yield row("Eight tables of one class", "AUROC of anomalies", "the fifth nearest row", auroc)


def rows() -> list[list[str]]:
    return [*detectors(), *defects(), *classifiers()]


if __name__ == "__main__":
    lines = [*manual.heading(HEADER), *map(manual.line, rows())]
    source = "`benchmarks/headlines.py` works these out from the manual, which names each one's processor."
    manual.write(TITLE, lines, source)

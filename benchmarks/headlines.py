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


def means(rows: Iterable[dict[str, str]], column: str) -> list[float]:
    """Of the first numbers of a column's cells, of their second ones, and so on."""
    return [mean(own) for own in zip(*(numbers(cells[column]) for cells in rows), strict=True)]


def named(title: str, name: str, *columns: str) -> list[float]:
    """The first number in each of these columns, of the row that starts with the name."""
    cells = next(cells for cells in manual.read(title) if next(iter(cells.values())) == name)
    return [numbers(cells[column])[0] for column in columns]


def detectors() -> Iterator[list[str]]:
    sets = [cells for cells in manual.read("Objects that vary") if cells["YOLOv5n's, quoted"]]
    ap50, ap = means(sets, "AP50 / AP50:95")
    their_ap50, their_ap = means(sets, "YOLOv5n's, quoted")
    speed = "A photo, one thread"
    their_time, time, fast_time = named(speed, "Geometric mean", "YOLOv5n", "No flags", "`--effort fast`")
    fast_ap50, _ = means(manual.read(speed)[:-1], "Its AP50 / AP50:95")
    measures = "AP; a photo's time on one core"
    found = Figure("AP", ap50, their_ap50), Figure("time", time, their_time, "ms")
    yield row("Seven sets of objects", measures, "YOLOv5n", *found)
    found = Figure("AP", fast_ap50, their_ap50), Figure("time", fast_time, their_time, "ms")
    yield row("The same, with `--effort fast`", measures, "YOLOv5n", *found)
    times = *means(sets, "Training, CPU seconds"), *means(sets, "YOLOv5n's 600 steps")
    found = Figure("AP", ap, their_ap), Figure("time", *times, "s")
    yield row("The same, with no flags", "AP that asks for tight boxes; CPU time of training", "YOLOv5n", *found)

    sets = [cells for cells in manual.read("Strangers") if cells["On"].endswith("false boxes")]
    wrong = Figure("false boxes", *means(sets, "With its border"), *means(sets, "A linear head"), "boxes")
    yield row("Five sets of strangers", "False boxes", "a linear SVM on the same network", wrong)


def defects() -> Iterator[list[str]]:
    auroc = Figure("AUROC", *named("Defects, from eight photos", "mean", "AUROC", "AnomalyDINO's"))
    sets = manual.read("Defects, speed")
    time = Figure("time", *means(sets, "polycone"), *means(sets, "AnomalyDINO"), "ms")
    yield row("Four materials, from eight good photos", "AUROC of defects; a photo's time", "AnomalyDINO", auroc, time)


def classifiers() -> Iterator[list[str]]:
    accuracy = Figure("accuracy", *named("Ordinary tables", "mean", "polycone", "LightGBM"))
    time = Figure("time", *named("Ordinary tables", "seconds in all", "polycone", "LightGBM"), "s")
    yield row("Five ordinary tables", "Accuracy; training them all", "LightGBM", accuracy, time)
    auroc = Figure("AUROC", *named("Half the classes unknown, AUROC", "mean", "polycone", "Nearest neighbour"))
    yield row("Twelve tables, half their classes unknown", "AUROC of strangers", "the nearest row", auroc)
    auroc = Figure("AUROC", *named("One class, AUROC", "mean", "From clean rows", "Fifth neighbour"))
    yield row("Eight tables of one class", "AUROC of anomalies", "the fifth nearest row", auroc)


def rows() -> list[list[str]]:
    return [*detectors(), *defects(), *classifiers()]


if __name__ == "__main__":
    lines = [*manual.heading(HEADER), *map(manual.line, rows())]
    source = "`benchmarks/headlines.py` works these out from the manual, which names each one's processor."
    manual.write(TITLE, lines, source)

"""Writes the README's table from the tables of the manual, which the other scripts write. It measures nothing."""

from collections.abc import Iterator, Sequence

import manual

TITLE = "Headlines"
HEADER = ["", "polycone", "The strongest peer measured"]


def cells(title: str, beginning: str) -> list[str]:
    """The figures of the first row whose name begins so."""
    for name, *figures in manual.read(title):
        if name.startswith(beginning):
            return figures
    raise LookupError(f"the table '{title}' has no row '{beginning}'")


def times(title: str, task: str, other: str = "") -> list[str]:
    """polycone's time and the other's, in the first row of a speed table whose task and comparison begin so."""
    for own_task, own_other, ours, theirs, _ in manual.read(title):
        if own_task.startswith(task) and own_other.startswith(other):
            return [ours, theirs]
    raise LookupError(f"the table '{title}' has no row '{task}'")


def listed(figures: Sequence[str]) -> str:
    return f"{', '.join(figures[:-1])} and {figures[-1]}"


def detectors() -> Iterator[list[str]]:
    sets = [cells("Objects that vary", f"`{name}`") for name in ("raccoon", "kangaroo", "aquarium")]
    for measure, at in (("AP", 0), ("AP that also asks for tight boxes", 1)):
        ours, theirs = (listed([row[column].split(" / ")[at] for row in sets]) for column in (1, 2))
        yield [f"Raccoons, kangaroos and sea life: {measure}", ours, f"YOLOv5n, fine-tuned briefly (quoted): {theirs}"]

    sets = [cells("Masks", f"`{name}`, from its outlines") for name in ("people", "nuclei", "satellite")]
    ours = listed([row[1].split(" / ")[1] for row in sets])
    theirs = f"Mask R-CNN on people (quoted, another split): {sets[0][-1]}"
    yield ["Masks of people, nuclei and things from above: AP that asks for tight ones", ours, theirs]

    ours, theirs = times("On kangaroo, one thread", "Training")
    yield ["Training a detector on the kangaroos", ours, f"YOLO11n's 100 epochs: {theirs}"]
    theirs, ours, fast = (cell.partition(",")[0] for cell in cells("A photo, one thread", "Geometric mean")[:3])
    work = "Detecting in a photo on one core, geometric mean of six sets"
    yield [work, f"{ours}; with `--effort fast`, {fast}", f"YOLO11n in onnxruntime: {theirs}"]

    ours, theirs = times("Scanning, one thread unless stated", "One 80×80 EPCC template on 640×480")
    work = "Scanning 640×480 with one template, set up like dlib's: HOG, 80×80, scale step 1.2"
    yield [work, ours, f"dlib: {theirs}"]
    ours, theirs = times("Faces, one thread", "The same", "YuNet")
    yield ["Faces in 640×480, with sizes set to match dlib's AP", ours, f"YuNet: {theirs}"]

    ours, patchcore, anomaly_dino = cells("Defects, from eight photos", "mean")[:3]
    peers = f"on the same network, PatchCore: {patchcore}; AnomalyDINO: {anomaly_dino}"
    yield ["Defects in four materials, from eight good photos, AUROC", ours, peers]


def classifiers() -> Iterator[list[str]]:
    ours, _, _, theirs = cells("Ordinary tables", "mean")
    seconds, _, _, their_seconds = cells("Ordinary tables", "seconds")
    yield [
        "Five ordinary tables, accuracy and time",
        f"{ours}% in {seconds} s",
        f"CatBoost: {theirs}% in {their_seconds} s",
    ]
    ours, theirs = cells("Half the classes unknown, AUROC", "mean")
    yield ["Twelve tables with half the classes unknown, AUROC", ours, f"nearest neighbour: {theirs}"]

    ours, theirs, _ = cells("Classifiers", "USPS")
    yield ["USPS digits with seven of ten unknown, AP", ours, f"tuned RBF SVM: {theirs}"]
    sets = [cells("Classifiers", name) for name in ("Letter, accuracy", "Multiple Features")]
    ours, theirs = (listed([f"{row[column]}%" for row in sets]) for column in (0, 1))
    yield ["Letter Recognition and Multiple Features, accuracy", ours, f"tuned RBF SVM: {theirs}"]
    ours, theirs, _ = cells("Training on one thread", "Letter")
    yield ["Training on Letter, with our search for settings", ours, f"one fit of an RBF SVM, with no search: {theirs}"]

    runs = (cells("A million rows of 20 columns", name) for name in ("polycone", "gradient boosting"))
    ours, theirs = (f"{accuracy}% in {seconds} s" for accuracy, seconds, _ in runs)
    yield ["A million rows, accuracy and CPU time", ours, f"gradient boosting: {theirs}"]
    ours, theirs = (cells("Tagging", name)[0] for name in ("polycone", "python-crfsuite"))
    yield ["Handwritten words, letters right", f"{ours}%", f"CRFsuite: {theirs}%"]

    ours, theirs = (cell.partition(",")[0] for cell in times("Small tables, one thread", "Ten USPS"))
    work = "Ten of the paper's cones on USPS, with `--method epcc -C 1 --tol 0.1`"
    yield [work, ours, f"LIBLINEAR on the same features: {theirs}"]


def rows() -> list[list[str]]:
    return [*detectors(), *classifiers()]


if __name__ == "__main__":
    lines = [*manual.heading(HEADER), *map(manual.line, rows())]
    manual.write(
        TITLE, lines, "`benchmarks/headlines.py` copies these from the manual, which names each one's processor."
    )

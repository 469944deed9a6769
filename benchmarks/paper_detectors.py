"""Tables 2 and 3 of Cevikalp and Triggs (2017): one detector, in which only the classifier changes."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from common import main, polycone, table
from detection import face_to_head, labelled, reshaped, score

#: The paper's AP on FDDB, and its AP and seconds an image on INRIA.
PAPER = {
    "epcc": (71.9, 85.6, 1.8),
    "pcc": (67.2, 83.6, 1.8),
    "oc-epcc": (None, None, None),
    "svm": (37.6, 80.4, 1.6),
    "additive": (55.7, 80.9, 19.1),
    "bfhc": (70.5, 78.5, 1.6),
}
FACES = "--features hog+lbp --window 36x36 --cell 6 --components 3 --grouping appearance --scale-step 1.15 --rounds 2"
PEOPLE = "--features hog --cell 8 --components 1 --mirror pair --scale-step 1.07"


def table2(arguments: Namespace) -> None:
    faces, fddb = (arguments.data / "images" / name for name in ("caltech-web-faces", "fddb"))

    def row(method: str) -> list[object]:
        with tempfile.TemporaryDirectory() as folder:
            flags = [
                "--method",
                method,
                *FACES.split(),
                "--steps",
                arguments.steps,
                "--negatives",
                faces.parent / "backgrounds",
            ]
            polycone("train", "detector", faces, "--split", "train", *flags, "-o", f"{folder}/model")
            found = polycone(
                "detect", f"{folder}/model", "--dataset", fddb, "--all", "--min-size", 36, "--json"
            ).lines()
        return [f"`{method}`", *score(fddb, reshaped(found, face_to_head)).values(), PAPER[method][0]]

    table("The paper's Table 2", ["AP on all of FDDB", "Ours", "The paper's"], map(row, PAPER))


def table3(arguments: Namespace) -> None:
    penn, subset = (arguments.data / "images" / name for name in ("penn-fudan", "inria-person-subset"))
    training, tests = (arguments.inria, [arguments.inria]) if arguments.inria else (penn, [penn, subset])

    def cells(method: str) -> Iterator[object]:
        yield f"`{method}`"
        with tempfile.TemporaryDirectory() as folder:
            # INRIA's person-free photos have no annotation files.
            extra = ["--negatives", training / "Train/neg"] if arguments.inria else []
            polycone(
                "train",
                "detector",
                training,
                "--split",
                "train",
                "--method",
                method,
                *PEOPLE.split(),
                *extra,
                "-o",
                f"{folder}/model",
            )
            for test in tests:
                run = polycone("eval", f"{folder}/model", test, "--split", "test", "--json")
                yield 100 * run.json()["mean_ap"]
        yield from (round(1000 * run.cpu_seconds / len(labelled(test, "--split", "test"))), *PAPER[method][1:])

    header = [f"AP, trained on `{training.name}`", *(f"On `{test.name}`" for test in tests), "CPU ms an image"]
    table("The paper's Table 3", [*header, "The paper's AP on INRIA", "Its seconds an image"], map(cells, PAPER))


if __name__ == "__main__":
    inria = {"type": Path, "help": "the full INRIA Person folder, to train and test Table 3 as the paper does"}
    steps = {"type": int, "default": 1, "help": "Table 2's window positions a cell; 2 gives the paper's 3-pixel step"}
    main(__doc__, {"table3": table3, "table2": table2}, inria=inria, steps=steps)

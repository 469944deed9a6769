"""Speed beside the peers, as ratios within one run. The tables go into docs/performance.md."""

import copy
import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import dlib
import liblinear_peer
import numpy as np
from common import ROOT, SPEED_HEADER, fastest, in_turns, main, one_core, polycone, quick_split, table, usps
from detection import Photos, face_to_head, labelled, score
from PIL import Image
from polycone import ConicClassifier, Detector
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.svm import SVC
from workloads import mined_windows, sparse_rows

TEMPLATES = ["--search", "templates"]
#: Settings that solve the paper's program once a class and do nothing else.
PLAIN = ["--scale", "none", "--closed-set", "--json"]
#: The smallest faces to look for, one for each level of `builtin:face`'s pyramid.
FACE_SIZES = (76, 60, 48, 38)
#: Those of FDDB's training folds that `builtin:face` did not learn from.
VALIDATION_FOLDS = (1, 2)
#: How many times smaller YuNet's photos may be made.
SHRINKS = (8, 6, 5, 4, 3, 2, 1)
#: Unlike no threshold at all, this leaves the scan as it usually is.
EVERY_SCORE = -1000
#: Enough for a scan of a few milliseconds to meet a quiet spell of the machine, as the peer's does.
SCAN_TURNS = 50
Rows = Iterator[list[object]]
Boxes = list[tuple[Sequence[float], float]]


def compared(
    task: str, other: str, ours: float, theirs: float, our_note: str = "", their_note: str = ""
) -> list[object]:
    def cell(seconds: float, note: str) -> str:
        return (f"{seconds:.2f} s" if seconds >= 0.3 else f"{1000 * seconds:.1f} ms") + (f", {note}" if note else "")

    return [task, other, cell(ours, our_note), cell(theirs, their_note), f"{theirs / ours:.2f}×"]


def objective(summary: dict) -> float:
    return sum(entry["objective"] for entry in summary["classes"])


def saved(folder: str, X: np.ndarray, y: np.ndarray) -> list[str]:
    """The start of a command that trains on these rows."""
    np.save(f"{folder}/X.npy", X)
    np.save(f"{folder}/y.npy", y)
    return ["train", "classifier", f"{folder}/X.npy", "--labels", f"{folder}/y.npy", "-o", f"{folder}/model"]


def tables(arguments: Namespace) -> None:
    def rows(folder: str) -> Rows:
        X, y, new, truth = usps(arguments.data)
        ours = partial(
            polycone, *saved(folder, X, y), *PLAIN, "--method", "epcc", "-C", 1, "--tol", 0.1, "--threads", 1
        )
        each = [liblinear_peer.solve(liblinear_peer.epcc_lift(X, y == k), y == k, "-s 3 -c 1")[0] for k in range(10)]
        seconds, reached = np.sum(each, axis=0)
        notes = f"objective {objective(ours().json()):.0f}", f"{reached:.0f}"
        yield compared(
            "Ten USPS EPCCs, hinge, C = 1, `--tol 0.1`, as a whole process",
            "LIBLINEAR `-s 3`",
            fastest(ours),
            seconds,
            *notes,
        )

        models = ConicClassifier(n_jobs=-1).fit(X, y).set_params(n_jobs=1), SVC().fit(X, y)
        seconds = (fastest(partial(model.predict, new), 3) for model in models)
        yield compared(
            "Predicting USPS's test rows, default settings",
            "RBF SVC",
            *seconds,
            *(f"{m.score(new, truth):.1%}" for m in models),
        )

        X, y, new, truth = quick_split(arguments.data, "letter")
        peer = SVC(C=10, gamma=0.03)
        theirs = fastest(partial(peer.fit, X, y), 1)
        for name, model in (
            ("8 cones, C = 10", ConicClassifier(n_cones=8, C=10, scale="none", accept=None)),
            ("with its whole search", ConicClassifier()),
        ):
            yield compared(
                f"`cone` on Letter, {name}",
                "One fit of a tuned RBF SVC",
                fastest(partial(model.fit, X, y), 1),
                theirs,
                *(f"{m.score(new, truth):.1%}" for m in (model, peer)),
            )

    with tempfile.TemporaryDirectory() as folder:
        table("Small tables, one thread", SPEED_HEADER, rows(folder))


def dense(arguments: Namespace) -> None:
    def peer(folder: str, path: Path | None, *runs: str) -> list[tuple[float, float]]:
        command = [sys.executable, liblinear_peer.__file__, f"{folder}/X.npy", f"{folder}/y.npy", *runs]
        return json.loads(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(path or "")}))

    def rows(folder: str) -> Rows:
        X, y = mined_windows(arguments.data)
        flags = [*PLAIN, "--method", "epcc", "--background", 0, "-C", 0.03, "--loss", "squared-hinge", "--threads"]
        ours = partial(polycone, *saved(folder, X, y), *flags)
        for threads, path, more in [(1, None, ""), (2, arguments.multicore, " -m 2")][: 1 + bool(arguments.multicore)]:
            run = ours(threads)
            runs = peer(folder, path, *(f"-s {solver} -c 0.03{more}" for solver in (1, 2)))
            note = f"objective {objective(run.json()):.1f}, {run.peak_mb * 2**20 / X.nbytes:.2f}× the data's memory"
            task = f"On {'one thread' if threads == 1 else 'two threads'}, as a whole process"
            other = f"LIBLINEAR's faster solver{', multicore' if path else ''}"
            yield compared(task, other, fastest(partial(ours, threads), 3), min(runs)[0], note, f"{min(runs)[1]:.1f}")
            model = ConicClassifier(
                "epcc", C=0.03, loss="squared-hinge", scale="none", accept=None, background=[0], n_jobs=threads
            )
            yield compared(
                "The same with the rows in memory, as LIBLINEAR has them",
                "The same solver",
                fastest(partial(model.fit, X, y), 3),
                min(runs)[0],
            )
        whole = fastest(partial(ours, 1), 1)
        X = np.tile(X, (10, 1))
        X[:, :62] += np.random.default_rng(0).random((len(X), 62), np.float32) / 100
        larger = polycone(*saved(folder, X, np.tile(y, 10)), *(0.003 if flag == 0.03 else flag for flag in flags), 1)
        yield compared("These rows", "polycone on ten noisy copies of each, at a tenth of C", whole, larger.seconds)

    with tempfile.TemporaryDirectory() as folder:
        table("One EPCC on 200,000 × 620 mined windows, squared hinge, C = 0.03", SPEED_HEADER, rows(folder))


def sparse(_: Namespace) -> None:
    def ours(method: str, X: object, y: np.ndarray) -> tuple[float, str]:
        model = ConicClassifier(
            method, C=500_000 / len(y), loss="squared-hinge", scale="none", accept=None, background=[0]
        )
        return fastest(partial(model.fit, X, y), 2), f"objective {objective(model.summary_):.0f}"

    X, y = sparse_rows()
    (linear, linear_note) = ours("svm", X, y)
    (cone, cone_note) = ours("epcc", X, y)
    theirs, reached = min(liblinear_peer.solve(X.astype(float), y == 1, "-s 1 -c 1", "-s 2 -c 1"))
    rows = [
        compared(
            "Linear SVM",
            "The faster of LIBLINEAR's dual and primal solvers",
            linear,
            theirs,
            linear_note,
            f"{reached:.0f}",
        ),
        compared("Linear SVM", "polycone's EPCC", linear, cone, "", cone_note),
        compared(
            "These rows",
            "polycone on ten times as many, at a tenth of C",
            linear,
            ours("svm", *sparse_rows(5_000_000))[0],
        ),
    ]
    table("500,000 × 1,000,000 sparse rows, squared hinge, C = 1, one thread", SPEED_HEADER, rows)


def scanning(arguments: Namespace) -> None:
    faces = arguments.data / "images/dlib-faces"
    photo = Image.open(faces / "2008_002470.jpg").convert("RGB")
    small, large, huge = (np.array(photo.resize(size)) for size in ((640, 480), (1920, 1080), (6000, 4000)))

    def scan(model: Detector, frame: np.ndarray, threads: int = 1) -> Callable[[], object]:
        return partial(copy.copy(model).set_params(n_jobs=threads).detect, frame, min_size=80)

    def rows(folder: str) -> Rows:
        cone, linear = (
            Detector(method, features="hog", window=(80, 80), scale_step=1.2).fit(faces / "training.xml")
            for method in ("epcc", "svm")
        )
        options = dlib.simple_object_detector_training_options()
        options.detection_window_size = 80 * 80
        options.C = 5
        options.upsample_limit = 1
        dlib.train_simple_object_detector(str(faces / "training.xml"), f"{folder}/svm", options)
        theirs = dlib.fhog_object_detector(f"{folder}/svm")
        for name, frame in (("640×480", small), ("1920×1080", large)):
            with one_core():
                seconds = in_turns(scan(cone, frame), partial(theirs, frame, 0), repeats=SCAN_TURNS)
            yield compared(f"One 80×80 EPCC template on {name}, scale step 1.2", f"dlib {dlib.__version__}", *seconds)
        yield compared(
            "A linear template on 1920×1080",
            "polycone's EPCC template",
            *in_turns(scan(linear, large), scan(cone, large)),
        )
        yield compared(
            "1920×1080 on two threads",
            "polycone on one thread",
            *in_turns(scan(cone, large, 2), scan(cone, large), repeats=50),
        )
        yield compared(
            "1920×1080",
            "polycone on 6000×4000, with 11.6 times the pixels",
            *in_turns(scan(cone, large), scan(cone, huge), repeats=3),
        )

    with tempfile.TemporaryDirectory() as folder:
        table("Scanning, one thread unless stated", SPEED_HEADER, rows(folder))


@one_core()
def faces(arguments: Namespace) -> None:
    import yunet_peer

    fddb = arguments.data / "images/fddb"
    frame = np.array(Image.open(arguments.data / "images/dlib-faces/2008_002470.jpg").convert("RGB").resize((640, 480)))
    ours = Detector.load("builtin:face").set_params(n_jobs=1)
    peer = dlib.get_frontal_face_detector()

    def by_dlib(pixels: np.ndarray, doublings: int) -> Boxes:
        rects, scores, _ = peer.run(pixels, doublings, -1)
        boxes = (face_to_head([r.left(), r.top(), r.width(), r.height()]) for r in rects)
        return list(zip(boxes, scores, strict=True))

    def by_us(pixels: np.ndarray, **options: object) -> Boxes:
        return [(face_to_head(one.box), one.score) for one in ours.detect(pixels, threshold=EVERY_SCORE, **options)]

    listed = "".join((fddb / f"FDDB-folds/FDDB-fold-{fold:02}.txt").read_text() for fold in VALIDATION_FOLDS)
    files = {fddb / f"originalPics/{name}.jpg" for name in listed.split()}
    validation = [photo for photo in labelled(fddb, "--split", "train") if Path(photo["file"]) in files]
    test = labelled(fddb, "--split", "test")

    def ap(detect: Callable[[np.ndarray], Boxes], photos: Photos) -> float:
        found = []
        for photo in photos:
            boxes = detect(np.array(Image.open(photo["file"]).convert("RGB")))
            found.append({**photo, "boxes": [{"label": "face", "box": box, "score": value} for box, value in boxes]})
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as names:
            print(*(photo["file"] for photo in found), sep="\n", file=names, flush=True)
            return score(fddb, found, "--split", names.name)["face"]

    def rows(doublings: int) -> Rows:
        theirs = partial(by_dlib, doublings=doublings)
        to_match = ap(theirs, validation)
        size = next(size for size in FACE_SIZES if ap(partial(by_us, min_size=size), validation) >= to_match)
        quick, exact = (partial(ours.detect, frame, min_size=size, exact=exact) for exact in (False, True))
        notes = [
            f"AP {ap(detect, test):.1f}"
            for detect in (partial(by_us, min_size=size), theirs, partial(by_us, min_size=size, exact=True))
        ]
        task = f"`builtin:face` on 640×480 with `--min-size {size}`"
        other = f"The face detector of dlib {dlib.__version__}" + ", on the photo doubled" * doublings
        yield compared(task, other, *in_turns(quick, partial(peer, frame, doublings)), *notes[:2])
        yield compared("The same", "polycone with `--exact`", *in_turns(quick, exact), *notes[::2])
        shrunk = (partial(yunet_peer.detect, shrink=shrink) for shrink in SHRINKS)
        yunet = next(detect for detect in shrunk if ap(detect, validation) >= to_match)
        other = f"YuNet on photos made {yunet.keywords['shrink']} times smaller"
        yield compared(
            "The same", other, *in_turns(quick, partial(yunet, frame)), notes[0], f"AP {ap(yunet, test):.1f}"
        )

    table("Faces, one thread", SPEED_HEADER, [*rows(1), *rows(0)])


def training(arguments: Namespace) -> None:
    def rows(folder: str) -> Rows:
        data = arguments.data / "images/penn-fudan"
        train = partial(polycone, "train", "detector", data, *TEMPLATES, "-o", f"{folder}/model", "--split", "train")
        seconds = in_turns(*(partial(train, "--threads", threads) for threads in (2, 1)), repeats=2)
        yield compared("`penn-fudan` on two threads", "polycone on one thread", *seconds)
        photos = labelled(arguments.data / "images/fddb", "--split", "train")

        def on(count: int) -> float:
            Path(folder, "some.txt").write_text("".join(photo["file"] + "\n" for photo in photos[:count]))
            return polycone(
                "train",
                "detector",
                arguments.data / "images/fddb",
                *TEMPLATES,
                "--split",
                f"{folder}/some.txt",
                "-o",
                f"{folder}/model",
            ).seconds

        yield compared("100 of FDDB's photos", "polycone on 1,000", on(100), on(1000))

    with tempfile.TemporaryDirectory() as folder:
        table("Training templates, two threads", SPEED_HEADER, rows(folder))


def reading(_: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.svm")
        dump_svmlight_file(*sparse_rows(20_000), str(file), zero_based=False)
        read = partial(polycone, "inspect", file, "--threads", 1)
        tenth = fastest(read, 3)
        file.write_bytes(file.read_bytes() * 10)
        whole = fastest(read, 3)
        theirs = fastest(partial(load_svmlight_file, str(file)), 1)
    rows = [
        compared("All of `inspect`", "scikit-learn's loader", whole, theirs),
        compared("A tenth of the rows", "polycone on all of them", tenth, whole),
    ]
    table("Reading 200,000 LIBSVM rows, one thread", SPEED_HEADER, rows)


def kernels(_: Namespace) -> None:
    subprocess.run(["cargo", "bench", "-p", "polycone-kernel-benchmarks"], cwd=ROOT, check=True, capture_output=True)
    rates = {}
    for folder in sorted(ROOT.glob("target/criterion/*/*/new")):
        about, estimates = (json.loads((folder / f"{name}.json").read_text()) for name in ("benchmark", "estimates"))
        rates[about["group_id"], about["function_id"]] = (
            about["throughput"]["Elements"] / estimates["median"]["point_estimate"]
        )
    rows = (
        [
            name,
            f"{rate:.3g} billion {unit}",
            f"{rate / rates[unit, 'limit']:.0%} of {rates[unit, 'limit']:.3g}" if (unit, "limit") in rates else None,
        ]
        for (unit, name), rate in rates.items()
        if name != "limit"
    )
    table(
        "Kernels against this processor's measured limits, one thread",
        ["Kernel", "Per second", "Share of the limit"],
        rows,
    )


if __name__ == "__main__":
    main(
        __doc__,
        {part.__name__: part for part in (tables, dense, sparse, scanning, faces, training, reading, kernels)},
        multicore={
            "type": Path,
            "help": "a folder made by `pip install --no-deps --target FOLDER liblinear-multicore`",
        },
    )

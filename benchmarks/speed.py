"""Speed beside the peers, as ratios within one run, and how reading grows with the input."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import dlib
import numpy as np
import scipy.sparse
from common import fastest, main, polycone, table, usps
from liblinear import liblinearutil
from PIL import Image
from polycone import ConicClassifier, Detector
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.svm import SVC

HEADER = ["", "polycone", "peer", "ratio"]


def times(ours: float, theirs: float) -> list[str]:
    return ["milliseconds", f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{theirs / ours:.1f}×"]


def training(arguments: Namespace) -> None:
    X, y, _, _ = usps(arguments.data)
    model = ConicClassifier("epcc", C=1, scale="none", accept=None, tol=0.1, n_jobs=1)
    ours, theirs, objective = fastest(lambda: model.fit(X, y)), 0.0, 0.0
    for digit in range(10):
        u, signs = X - X[y == digit].mean(axis=0), np.where(y == digit, 1, -1)
        lifted = np.hstack([u, np.abs(u)]).astype(float)
        problem = liblinearutil.problem(signs, scipy.sparse.csr_matrix(lifted))
        solve = partial(liblinearutil.train, problem, liblinearutil.parameter("-s 3 -c 1 -B 1 -q"))
        theirs += fastest(solve, 2)
        fitted = solve()
        w, b = fitted.get_decfun(fitted.get_labels().index(1))
        objective += np.dot(w, w) / 2 + np.maximum(0, 1 - signs * (lifted @ w + b)).sum()
    reached = sum(entry["objective"] for entry in model.summary_["classes"])
    rows = [times(ours, theirs), ["objective", reached, float(objective), None]]
    table(
        "Ten USPS EPCCs, hinge, C = 1, one thread; LIBLINEAR -s 3 -B 1 on the stored lift, solving only", HEADER, rows
    )


def prediction(arguments: Namespace) -> None:
    X, y, new, truth = usps(arguments.data)
    models = ConicClassifier(n_jobs=-1).fit(X, y).set_params(n_jobs=1), SVC().fit(X, y)
    rows = [times(*(fastest(partial(model.predict, new), 3) for model in models))]
    rows.append(["accuracy", *(100 * model.score(new, truth) for model in models), None])
    table("Predicting USPS's test rows, one thread; scikit-learn's RBF SVC", HEADER, rows)


def scanning(arguments: Namespace) -> None:
    faces = arguments.data / "images/dlib-faces"
    frame = np.array(Image.open(faces / "2008_002470.jpg").convert("RGB").resize((640, 480)))
    ours = Detector("epcc", features="hog", window=(80, 80), scale_step=1.2, n_jobs=1).fit(faces / "training.xml")
    options = dlib.simple_object_detector_training_options()
    options.detection_window_size, options.C, options.upsample_limit = 80 * 80, 5, 1
    with tempfile.TemporaryDirectory() as folder:
        dlib.train_simple_object_detector(str(faces / "training.xml"), f"{folder}/svm", options)
        theirs = dlib.fhog_object_detector(f"{folder}/svm")
    rows = [times(fastest(lambda: ours.detect(frame, min_size=80), 30), fastest(lambda: theirs(frame, 0), 30))]
    table(
        f"One 80×80 template on 640×480, scale step 1.2, one thread; dlib (AVX {dlib.USE_AVX_INSTRUCTIONS})",
        HEADER,
        rows,
    )


def reading(_: Namespace) -> None:
    rng = np.random.default_rng(0)
    columns = np.sort(rng.integers(2000, size=(20_000, 50)) + 2000 * np.arange(50), axis=1)
    sparse = scipy.sparse.csr_matrix((rng.normal(size=1_000_000).round(5), columns.ravel(), 50 * np.arange(20_001)))
    with tempfile.TemporaryDirectory() as name:
        svm, csv, labels = Path(name, "rows.svm"), Path(name, "rows.csv"), rng.integers(2, size=20_000)
        dump_svmlight_file(sparse, labels, str(svm), zero_based=False)
        np.savetxt(csv, np.c_[labels, sparse.data.reshape(-1, 50)], fmt="%g", delimiter=",")
        rows = []
        for file, flags in ((svm, []), (csv, ["--label", "first"])):
            for copies in (1, 10):
                file.write_bytes(file.read_bytes() * copies)
                read = partial(polycone, "inspect", file, *flags)
                rows.append([file.suffix[1:], file.stat().st_size / 1e6, 1000 * fastest(read, 3), read().peak_mb])
        ratio = times(rows[1][2] / 1000, fastest(lambda: load_svmlight_file(str(svm)), 2))
    table("Reading 200,000 LIBSVM rows of 50 values: all of `inspect`; scikit-learn's loader", HEADER, [ratio])
    table("Reading at one and ten times the size", ["format", "MB", "milliseconds", "peak MB"], rows)


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (training, prediction, scanning, reading)})

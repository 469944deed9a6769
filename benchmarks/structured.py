"""Structured and ranking SVMs, with default settings, beside their peers and baselines."""

import tempfile
import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import ROOT, fastest, main, polycone, table, usps
from detection import Photos, iou, labelled, score
from PIL import Image
from polycone import ConicClassifier, Ranker, Tagger
from scipy.ndimage import rotate
from sklearn.datasets import load_svmlight_file

CRF_ITERATIONS = 200


def grouped(file: Path, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, their targets, and the length of each run of one qid."""
    X, y, qid = load_svmlight_file(str(file), n_features=width, query_id=True)
    starts = np.flatnonzero(np.r_[True, qid[1:] != qid[:-1], True])
    return X.toarray().astype(np.float32), y.astype(int), np.diff(starts)


def ocr(arguments: Namespace) -> None:
    import pycrfsuite

    train, test = (grouped(arguments.data / f"vectors/ocr/{part}.svmhmm.gz", 128) for part in ("train", "test"))
    default, linear = (100 * Tagger(method, n_jobs=-1).fit(*train).score(*test) for method in (None, "svm"))

    def words(X: np.ndarray, y: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[object, list[str]]]:
        for own in np.split(np.arange(len(y)), np.cumsum(lengths)[:-1]):
            yield pycrfsuite.ItemSequence([["b", *map(str, np.flatnonzero(X[i]))] for i in own]), list(map(str, y[own]))

    def crf(file: str, c2: float, iterations: int, repeats: int = 3) -> tuple[float, float]:
        trainer = pycrfsuite.Trainer("lbfgs", {"c2": c2, "max_iterations": iterations}, verbose=False)
        tagger = pycrfsuite.Tagger()
        for word in words(*train):
            trainer.append(*word)
        seconds = fastest(partial(trainer.train, file), repeats)
        tagger.open(file)
        return np.mean(np.concatenate([np.equal(tagger.tag(word), tags) for word, tags in test_words])), seconds

    def chain(C: float, passes: int) -> tuple[float, float]:
        model = Tagger("svm", C=C, max_passes=passes, tol=1e-3, n_jobs=1)
        seconds = fastest(partial(model.fit, *train), 3)
        return model.score(*test), seconds

    def first(run: partial, efforts: list[int]) -> float:
        return next((seconds for accuracy, seconds in map(run, efforts) if accuracy >= 0.785), np.inf)

    warnings.filterwarnings("ignore", "the solver stopped short")
    test_words = list(words(*test))
    ours = min(first(partial(chain, C), [2, 3, 4, 5, 6, 8, 10, 15, 20]) for C in (0.03, 0.06, 0.1))
    with tempfile.TemporaryDirectory() as folder:
        theirs = min(first(partial(crf, f"{folder}/crf", c2), [10, 15, 20, 25, 30, 40, 60]) for c2 in (0.3, 1, 3))
        converged = max(100 * crf(f"{folder}/crf", c2, CRF_ITERATIONS, repeats=1)[0] for c2 in (0.3, 1, 3))
    rows = [
        ["polycone", default, None],
        ["Ablation: with a linear score", linear, f"{1000 * ours:.0f} ms"],
        ["python-crfsuite, L-BFGS", converged, f"{1000 * theirs:.0f} ms"],
    ]
    table("Tagging", ["OCR letters, trained on 704 words", "Right, %", "Time to 78.5%, one thread"], rows)


def ranking(arguments: Namespace) -> None:
    import lightgbm

    (X, y, sizes), (new, truth, new_sizes) = (
        grouped(arguments.data / f"vectors/ranking/{part}.svmrank", 300) for part in ("train", "test")
    )
    qid, new_qid = (np.repeat(np.arange(len(each)), each) for each in (sizes, new_sizes))
    rows = [
        [
            f"Ablation: `{method}`" if method else "polycone",
            f"{Ranker(method).fit(X, y, qid).score(new, truth, new_qid):.3f}",
        ]
        for method in (None, "epcc", "cone")
    ]
    trees = lightgbm.LGBMRanker(verbose=-1).fit(
        X, y, group=sizes, eval_X=(new,), eval_y=(truth,), eval_group=[new_sizes], eval_at=[10]
    )
    table(
        "Ranking",
        ["Ranking", "NDCG of the first ten"],
        [*rows, ["LightGBM", f"{trees.evals_result_['valid_0']['ndcg@10'][-1]:.3f}"]],
    )
    rng = np.random.default_rng(0)

    def one_query(n: int) -> list[object]:
        X = rng.normal(size=(n, 50)).astype(np.float32)
        return [f"{n:,}", f"{fastest(partial(Ranker('svm', C=100).fit, X, X[:, 0] + rng.normal(size=n)), 1):.2f}"]

    header = ["Rows of one query, each with its own grade", "Seconds"]
    table("One long query", header, map(one_query, (10_000, 100_000)))


def precision_recall(truth: Photos, found: Photos, label: str) -> tuple[np.ndarray, np.ndarray]:
    """A localiser has one box a photo, so none can find an object twice."""
    own = [[box["box"] for box in photo["boxes"] if box["label"] == label] for photo in truth]
    outcomes = [
        (-box["score"], any(iou(box["box"], each) >= 0.5 for each in boxes))
        for photo, boxes in zip(found, own, strict=True)
        for box in photo["boxes"]
        if box["label"] == label
    ]
    hits = np.cumsum([hit for _, hit in sorted(outcomes)])
    return hits / sum(map(len, own)), hits / np.arange(1, len(hits) + 1)


def localizer(arguments: Namespace) -> None:
    data, splits = (
        (arguments.voc2006, ("trainval", "test"))
        if arguments.voc2006
        else (arguments.data / "images/raccoon", ("train", "test"))
    )
    train, test = (labelled(data, "--split", split) for split in splits)
    labels = sorted({box["label"] for photo in train for box in photo["boxes"]})

    def average(label: str, size: list[int]) -> dict[str, object]:
        shares = [
            np.divide(box["box"], photo["size"] * 2)
            for photo in train
            for box in photo["boxes"]
            if box["label"] == label
        ]
        return {"label": label, "box": list(np.mean(shares, axis=0) * (size * 2)), "score": 0}

    found = {
        "The average training box": [
            {**photo, "boxes": [average(label, photo["size"]) for label in labels]} for photo in test
        ]
    }
    with tempfile.TemporaryDirectory() as folder:
        for trainer in ("binary", "structured"):
            polycone("train", "localizer", data, "--split", splits[0], "--trainer", trainer, "-o", f"{folder}/model")
            found[trainer] = polycone(
                "detect", f"{folder}/model", "--dataset", data, "--split", splits[1], "--all", "--json"
            ).lines()

    def row(name: str) -> list[object]:
        overlaps = (
            [iou(box["box"], each["box"]) for each in truth["boxes"] if each["label"] == box["label"]]
            for photo, truth in zip(found[name], test, strict=True)
            for box in photo["boxes"]
        )
        return [
            {"structured": "polycone", "binary": "Ablation: `--trainer binary`"}.get(name, name),
            f"{np.mean([max(each) for each in overlaps if each]):.3f}",
            np.mean(list(score(data, found[name], "--split", splits[1]).values())),
        ]

    table("Localising", [f"Localising `{data.name}`", "Mean IoU", "AP"], map(row, found))
    figure, axes = plt.subplots(1, len(labels), figsize=(4.5 * len(labels), 3), layout="constrained", squeeze=False)
    for axis, label in zip(axes[0], labels, strict=True):
        for name in ("structured", "binary"):
            axis.step(*precision_recall(test, found[name], label), label=name)
        axis.set(title=label, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
        axis.legend()
    figure.savefig(arguments.figure, dpi=80)


def trainers(arguments: Namespace) -> None:
    def cells(name: str, trainer: str) -> list[object]:
        data = arguments.data / "images" / name
        with tempfile.TemporaryDirectory() as folder:
            flags = ["--search", "templates", "--trainer", trainer]
            run = polycone("train", "detector", data, "--split", "train", *flags, "-o", f"{folder}/model")
            tested = polycone("eval", f"{folder}/model", data, "--split", "test", "--json").json()["mean_ap"]
        return [100 * tested, round(run.cpu_seconds)]

    header = ["Ablation: templates", "AP by mining", "CPU seconds", "AP with `--trainer structured`", "CPU seconds"]
    rows = ([f"`{name}`", *cells(name, "mining"), *cells(name, "structured")] for name in arguments.sets)
    table("The two trainers of templates", header, rows)


def pose(arguments: Namespace) -> None:
    """Every method starts from the same detected box. `builtin:face` was trained on this set's training split alone."""
    import dlib

    data = arguments.data / "images/caltech-web-faces"

    def faces(model: str, split: str) -> list[tuple[str, dict, dict]]:
        found = polycone("detect", model, "--dataset", data, "--split", split, "--json").lines()
        pairs = (
            (photo["file"], face, next((box for box in photo["boxes"] if iou(box["box"], face["box"]) >= 0.5), None))
            for photo, truth in zip(found, labelled(data, "--split", split), strict=True)
            for face in truth["boxes"]
            if not face["ignore"]
        )
        return [pair for pair in pairs if pair[2]]

    def points(face: dict) -> np.ndarray:
        return np.array([face["parts"][name] for name in sorted(face["parts"])])

    def rectangle(box: dict) -> "dlib.rectangle":
        x, y, w, h = map(round, box["box"])
        return dlib.rectangle(x, y, x + w - 1, y + h - 1)

    def pixels(file: str) -> np.ndarray:
        return np.array(Image.open(file).convert("L"))

    train = faces("builtin:face", "train")
    test = faces("builtin:face", "test")
    shape = np.mean([(points(face) - box["box"][:2]) / box["box"][2:] for _, face, box in train], axis=0)
    found = {"The mean shape": [shape * box["box"][2:] + box["box"][:2] for *_, box in test]}
    with tempfile.TemporaryDirectory() as folder:
        for name, trainer in (("Ablation: independent parts", "binary"), ("polycone", "structured")):
            polycone(
                "train",
                "pose",
                data,
                "--split",
                "train",
                "--detector",
                "builtin:face",
                "--trainer",
                trainer,
                "-o",
                f"{folder}/model",
            )
            found[name] = [points(box) for *_, box in faces(f"{folder}/model", "test")]
    shapes = [
        [dlib.full_object_detection(rectangle(box), [dlib.point(*map(round, at)) for at in points(face)])]
        for _, face, box in train
    ]
    options = dlib.shape_predictor_training_options()
    options.num_threads = 2
    peer = dlib.train_shape_predictor([pixels(file) for file, *_ in train], shapes, options)
    found["dlib's shape predictor"] = [
        np.array([[at.x, at.y] for at in peer(pixels(file), rectangle(box)).parts()]) for file, _, box in test
    ]

    def row(name: str) -> list[object]:
        eyes = [
            np.linalg.norm(np.subtract(*(at for part, at in face["parts"].items() if "eye" in part)))
            for _, face, _ in test
        ]
        errors = [
            np.linalg.norm(own - points(face), axis=1).mean()
            for own, (_, face, _) in zip(found[name], test, strict=True)
        ]
        return [name, *(100 * middle(np.divide(errors, eyes)) for middle in (np.median, np.mean))]

    header = [f"Four points on {len(test)} Web Faces", "Median error, % of eye distance", "Mean"]
    table("Pose", header, map(row, found))


def digits(arguments: Namespace) -> None:
    X, y, new, truth = usps(arguments.data)

    def turned(rows: np.ndarray, degrees: float) -> np.ndarray:
        return rotate(
            rows.reshape(-1, 16, 16), degrees, (1, 2), reshape=False, order=1, mode="constant", cval=-1
        ).reshape(-1, 256)

    angles = np.random.default_rng(0).uniform(-60, 60, len(new))
    tilted = np.concatenate([turned(row, angle) for row, angle in zip(new, angles, strict=True)])
    transforms = [partial(turned, degrees=degrees) for degrees in range(-60, 61, 15) if degrees]
    copies = np.concatenate([X, *(transform(X) for transform in transforms)])

    def rows() -> Iterator[list[object]]:
        for method, settings in (("svm", {}), ("cone", {"n_cones": 4})):
            model = partial(
                ConicClassifier, method, costs={}, scale="none", accept=None, tol=0.05, n_jobs=-1, **settings
            )
            models = {
                "plain": model().fit(X, y),
                "augmented": model().fit(copies, np.tile(y, 1 + len(transforms))),
                "equivariant": model(transforms=transforms).fit(X, y),
            }
            for name, fitted in models.items():
                yield [f"`{method}`", name, 100 * fitted.score(tilted, truth), f"{fitted.summary_['constraints']:,}"]

    table("Turned digits", ["Ablation: USPS turned by up to 60°", "Training", "Accuracy", "Constraints held"], rows())


def objects(arguments: Namespace) -> None:
    """Penn-Fudan's test photos are turned; a box becomes the bounds of the ellipse inside it, as in training."""
    data = arguments.data / "images/penn-fudan"
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        xml = ""
        for k, photo in enumerate(labelled(data, "--split", "test")):
            angle = rng.uniform(-30, 30)
            image = Image.open(photo["file"]).rotate(-angle, Image.BILINEAR, expand=True, fillcolor="gray")
            image.save(f"{folder}/{k}.png")
            sin = np.sin(np.radians(angle))
            cos = np.cos(np.radians(angle))
            turn = np.array([[cos, -sin], [sin, cos]])
            xml += f"<image file='{k}.png'>"
            for corner, size in (np.reshape(box["box"], (2, 2)) for box in photo["boxes"]):
                w, h = sides = np.linalg.norm(turn * size, axis=1)
                x, y = turn @ (corner + (size - photo["size"]) / 2) + (image.size - sides) / 2
                xml += f"<box left='{x:.0f}' top='{y:.0f}' width='{w:.0f}' height='{h:.0f}'/>"
            xml += "</image>"
        Path(folder, "set.xml").write_text(f"<dataset><images>{xml}</images></dataset>")

        def row(name: str, *flags: str) -> list[object]:
            polycone(
                "train",
                "detector",
                data,
                "--split",
                "train",
                "--trainer",
                "structured",
                *flags,
                "-o",
                f"{folder}/model",
            )
            return [name, 100 * polycone("eval", f"{folder}/model", f"{folder}/set.xml", "--json").json()["mean_ap"]]

        ways = [["plain"], ["augmented", "--rotation", "30"], ["equivariant", "--transforms", "rotate=30"]]
        table("Turned people", ["Ablation: `penn-fudan` turned by up to 30°", "AP"], (row(*way) for way in ways))


if __name__ == "__main__":
    main(
        __doc__,
        {part.__name__: part for part in (ocr, ranking, localizer, trainers, pose, digits, objects)},
        voc2006={"type": Path, "help": "a VOC 2006 folder, to localise on in place of raccoon"},
        figure={
            "type": Path,
            "default": ROOT / "docs/localizer.png",
            "help": "where to draw the precision–recall curves",
        },
        sets={
            "nargs": "+",
            "default": [
                "dlib-faces",
                "raccoon",
                "penn-fudan",
                "bccd",
                "uiuc-cars",
                "fddb",
                "road-signs",
                "microcontrollers",
            ],
        },
    )

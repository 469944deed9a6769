"""What scikit-learn, SciPy, Dask without a cluster, and Ultralytics expect of us."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from dask.base import get_scheduler
from dask.threaded import get as on_threads
from polycone import ConicClassifier, Detector, HogFeatures, PhotoClassifier, Ranker
from polycone import dask as spread
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler

Y = np.arange(60) % 2
X = np.random.default_rng(0).uniform(1, 2, size=(60, 3)) + 3 * Y[:, None]


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("method", ["cone", "svm", "ksvm"])
def test_predict_proba_is_there_only_where_it_works(method, probability):
    model = ConicClassifier(method, C=1, scale="none", accept=None, probability=probability)
    is_promised = hasattr(model, "predict_proba")
    assert is_promised == hasattr(model.fit(X, Y), "predict_proba") == (probability or method != "svm")
    assert not is_promised or np.allclose(model.predict_proba(X).sum(axis=1), 1)


def test_features_can_be_frames(scene):
    images = [scene(k)[0] for k in range(4)]
    frame = make_pipeline(HogFeatures(), StandardScaler()).set_output(transform="pandas").fit_transform(images)
    assert list(frame.columns[:2]) == ["hogfeatures0", "hogfeatures1"]
    assert frame.shape == HogFeatures().fit_transform(images).shape
    with sklearn.config_context(transform_output="pandas"):
        scores = PhotoClassifier("hog").fit(images, Y[:4]).class_scores(images)
    assert (scores == PhotoClassifier("hog").fit(images, Y[:4]).class_scores(images)).all()


def wide_rows(width):
    return scipy.sparse.csr_matrix((1 + np.arange(60) / 50, (np.arange(60), Y * (width - 1))), shape=(60, width))


def test_sparse_rows_of_any_width_are_learned_or_refused():
    rows = wide_rows(2**31 - 1)
    assert ConicClassifier().fit(rows, Y).score(rows, Y) == 1
    scores = Ranker().fit(rows, Y).predict(rows)
    assert scores[Y == 1].min() > scores[Y == 0].max()
    with pytest.raises(ValueError, match="at most"):
        ConicClassifier().fit(wide_rows(2**33), Y)


def test_a_model_of_few_used_columns_is_exported_and_loaded_at_full_width(tmp_path):
    rows = wide_rows(5000).astype("f")
    ConicClassifier().fit(rows, Y).save(tmp_path / "m")
    model = ConicClassifier.load(tmp_path / "m")
    new = rows.toarray()
    new[::3, 17] = 2
    (scores,) = onnxruntime.InferenceSession(model.to_onnx()).run(["scores"], {"X": new})
    np.testing.assert_allclose(scores, model.class_scores(new), atol=5e-3)
    assert model.n_features_in_ == 5000


def test_dask_predicts_with_a_pipeline_and_leaves_it_as_it_was():
    pipeline = make_pipeline(PowerTransformer("box-cox"), ConicClassifier(n_jobs=2)).fit(X, Y)
    assert (spread.predict(pipeline, da.from_array(X, chunks=25)).compute() == Y).all()
    assert pipeline[-1].n_jobs == 2

    frame = pd.DataFrame({"colour": np.array(["red", "blue"])[Y]})
    pipeline = make_pipeline(OneHotEncoder(), ConicClassifier("svm")).fit(frame, Y)
    assert (spread.predict(pipeline, dd.from_pandas(frame, npartitions=3)).compute() == Y).all()


@pytest.mark.parametrize("labels", [np.where(Y, np.nan, 1), Y + 0.5, np.array(["a", None], object)[Y]])
def test_dask_refuses_the_labels_that_fit_does(labels):
    with pytest.raises(ValueError, match="NaN|continuous|missing"):
        spread.fit(da.from_array(X, chunks=30), da.from_array(labels, chunks=30))


def test_dask_detects_on_threads(scene):
    assert get_scheduler(collections=[spread.detect(Detector.load("builtin:face"), [scene(0)[0]])]) is on_threads


@pytest.mark.parametrize("splits", [["train"], ["train", "valid"], ["train", "test"]])
def test_ultralytics_accepts_what_convert_writes(splits, scene, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    checks = pytest.importorskip("ultralytics.data.utils")
    for seed, split in enumerate(splits):
        image, (x, y, w, h) = scene(seed)
        (tmp_path / "set" / split).mkdir(parents=True)
        image.save(tmp_path / "set" / split / "a.gif")
        rows = f"filename,class,xmin,ymin,xmax,ymax\na.gif,no,{x},{y},{x + w},{y + h}\na.gif,é: #,-9,-9,300,20\n"
        (tmp_path / "set" / split / "boxes.csv").write_text(rows)
    cli("convert", "set", "--to", "yolo", "-o", "out")
    assert checks.check_det_dataset(str(tmp_path / "out/data.yaml"))["names"] == {0: "no", 1: "é: #"}
    images = [str(path) for path in (tmp_path / "out/images").rglob("a*")]
    assert len(images) == len(splits)
    for image, labels in zip(images, checks.img2label_paths(images), strict=True):
        _, rows, *_, complaint = checks.verify_image_label((image, labels, "", False, 2, 0, 0, False))
        assert (len(rows), complaint) == (2, "")

"""Ordinary tables: the learned space and the trees, what a model keeps of its rows, and what users can read of it."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from polycone import ConicClassifier, OneClassCone, PolyconeWarning, Ranker, Tagger, tasks
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.svm import SVC


def noisy(classes=3, rows=1500):
    """Four columns that matter, and then twelve of noise. The second half of the rows is for testing."""
    shape = {"n_informative": 4, "n_redundant": 0, "n_classes": classes, "shuffle": False}
    X, y = make_classification(2 * rows, 16, **shape, random_state=0)
    return X[::2], y[::2], X[1::2], y[1::2]


@pytest.mark.parametrize(("classes", "rows"), [(2, 600), (3, 1500), (6, 4500)])
def test_noise_does_not_drown_the_classes(classes, rows):
    X, y, new, truth = noisy(classes, rows)
    model = ConicClassifier().fit(X, y)
    boosting = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    assert model.summary_["settings"]["discriminant"]
    assert model.score(new, truth) > boosting.score(new, truth) - 0.005
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, boosting.predict_proba(new))
    assert model.score(new, truth) > ConicClassifier(discriminant=False).fit(X, y).score(new, truth) + 0.02
    assert np.array_equal(model.predict(new), model.predict_proba(new).argmax(axis=1))
    assert model.feature_importances_.sum() == pytest.approx(1) and model.feature_importances_[:4].sum() > 0.7

    # A stranger may differ in a column that never told the classes apart.
    assert np.mean(model.score_samples(new) >= 0) == pytest.approx(0.95, abs=0.03)
    assert (model.score_samples(new + 20 * np.eye(16)[9]) < 0).all()
    assert np.array_equal(ConicClassifier(n_jobs=2).fit(X, y).class_scores(new), model.class_scores(new))


def test_skew_units_and_a_wild_cell_do_not_matter():
    X, y, new, truth = noisy()
    plain = ConicClassifier().fit(X, y).score(new, truth)

    def distorted(rows):
        return np.c_[np.exp(2 * rows[:, 0]), 1e6 * rows[:, 1], 1e-5 * rows[:, 2], rows[:, 3:]]

    wild = distorted(X)
    wild[7, 3] = 1e9
    model = ConicClassifier().fit(wild, y)
    assert model.score(distorted(new), truth) == pytest.approx(plain, abs=0.015)
    assert np.mean(model.score_samples(distorted(new + 30 * np.eye(16)[3])) < 0) > 0.95

    # Such a new row is unknown, and its best class is that of a row which is merely beyond the others.
    far, beyond = (distorted(new + step * np.eye(16)[9]) for step in (1e9, 100))
    assert (model.score_samples(far) < 0).all() and np.array_equal(model.predict(far), model.predict(beyond))


@pytest.mark.parametrize("noise", [0, 0.25])
def test_rows_that_repeat_by_nature_get_their_commonest_class(noise):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 3))
    commonest = X.sum(axis=1) % 2
    model = ConicClassifier().fit(X, commonest ^ (rng.random(3000) < noise))
    assert np.array_equal(model.predict(X), commonest)
    np.testing.assert_allclose(model.predict_proba(X).max(axis=1), 1 - noise, atol=0.08)


@pytest.mark.parametrize("rows", [600, 4500])
def test_a_discriminant_is_saved_exported_and_added_to(rows, tmp_path):
    X, y, new, _ = noisy(4, rows)
    model = ConicClassifier(discriminant=True).fit(X[y < 3], y[y < 3])
    scores = model.class_scores(new)
    model.add_classes(X, y).save(tmp_path / "m")
    assert np.array_equal(model.class_scores(new)[:, :3], scores)
    for copy in (ConicClassifier.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.class_scores(new), model.class_scores(new))
    new = np.r_[new, 1e6 * new[:2]].astype("f")
    (exported,) = onnxruntime.InferenceSession(model.to_onnx()).run(["scores"], {"X": new})
    np.testing.assert_allclose(exported, model.class_scores(new), rtol=1e-3, atol=2e-3)


def rows_shown(content, X):
    """How many of the rows have a multiple among the runs of floats in a file."""
    floats = [np.frombuffer(content[skip:][: (len(content) - skip) // 4 * 4], "<f4") for skip in range(4)]
    runs = np.lib.stride_tricks.sliding_window_view(np.concatenate(floats), X.shape[1])
    runs = runs[np.isfinite(runs).all(axis=1)].astype(float)
    return sum((np.abs(runs - row).max(axis=1) < 1e-4).any() for row in X)


@pytest.mark.parametrize("make", [ConicClassifier, OneClassCone])
def test_no_training_row_is_kept_unless_asked(make, tmp_path):
    X, y, _, _ = noisy(rows=300)
    X[0] = 40
    shown = []
    for asked in ({}, {"neighbours": 1}, {"neighbours": 1, "means": True}):
        make(scale="none", **asked).fit(X, y).save(tmp_path / "m")
        shown.append(rows_shown((tmp_path / "m").read_bytes(), X[:40]))
    assert shown[0] == shown[2] == 0 and shown[1] > 30


def test_a_class_too_small_to_hide_is_named():
    X, y, _, _ = noisy(rows=300)
    with pytest.warns(PolyconeWarning) as notes:
        ConicClassifier().fit(X, np.r_[7, y[1:]])
    assert any('shows the rows of "7"' in str(note.message) for note in notes)


def test_rare_words_are_not_kept_and_a_new_one_is_still_strange(tmp_path):
    X, y, _, _ = noisy(rows=600)
    towns = np.array(["Oslo", "Bergen"], dtype=object)[y % 2]
    towns[:10] = [f"Secretville {row // 2}" for row in range(10)]
    doctors = [f"Dr Secret{row % 100}" if row % 2 else "Dr Common" for row in range(300)] + ["Dr Common"] * 300
    frame = pd.DataFrame({"x": X[:, 0], "town": towns, "doctor": pd.Categorical(doctors)})
    model = ConicClassifier().fit(frame, y)
    model.save(tmp_path / "m")
    for content in ((tmp_path / "m").read_bytes(), model.to_onnx()):
        assert b"Bergen" in content and b"secret" not in content.lower()
    with pytest.warns(PolyconeWarning, match="Paris"):
        assert np.mean(model.score_samples(frame.assign(town="Paris")) < 0) > 0.9


@pytest.mark.parametrize(("rows", "width"), [(3000, 166), (1000, 6)])
def test_fit_predict_flags_about_the_share_asked_for(rows, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, width)) + 3 * rng.normal(size=(5, width))[np.arange(rows) % 5]
    assert 0.025 < np.mean(OneClassCone().fit_predict(X) == -1) < 0.075


def score_by_formula(model, X):
    if not hasattr(model, "vertex_"):
        return model.intercept_ + X @ model.coef_.T
    u = X[:, None] - model.vertex_
    steep = np.linalg.norm(model.gamma_ * u, axis=2) if model.method == "ellipsoid" else (model.gamma_ * abs(u)).sum(2)
    return model.intercept_ - (model.coef_ * u).sum(axis=2) - steep


@pytest.mark.parametrize("method", ["svm", "epcc", "pcc", "ellipsoid"])
def test_the_weights_give_the_scores_in_the_columns_own_units(method):
    X, y, _, _ = noisy(rows=300)
    X = X[:, :5] * [1, 100, 0.01, 1, 5] + 3
    model = ConicClassifier(method, C=1, scale="standard", accept=None, compact=method == "ellipsoid").fit(X, y + 9)
    np.testing.assert_allclose(score_by_formula(model, X), model.class_scores(X), atol=5e-3)
    if method == "svm":
        peer = SVC(kernel="linear", C=1).fit(X / X.std(axis=0), y == 0)
        np.testing.assert_allclose(model.coef_[0] * X.std(axis=0), peer.coef_[0], atol=0.15)
    if method != "ellipsoid":
        ranker = Ranker(method, C=10).fit(X, y, qid=np.arange(300) % 10)
        np.testing.assert_allclose(score_by_formula(ranker, X)[:, 0], ranker.predict(X), atol=5e-3)
    assert not hasattr(ConicClassifier(C=1, n_cones=1).fit(X, y), "coef_")


def test_the_command_shows_importances_and_weights(cli, tmp_path):
    X, y, _, _ = noisy(rows=600)
    frame = pd.DataFrame({"idle": X[:, 9], "<b>soil": np.where(X[:, 0] > 0, "clay", "sand"), "depth": X[:, 1]})
    frame.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    cli("train", "classifier", "t.csv", "-o", "m")
    listed = json.loads(cli("inspect", "m", "--json"))["importances"]
    shares = ConicClassifier.load(tmp_path / "m").feature_importances_
    assert [own["column"] for own in listed] == list(frame.columns[np.argsort(-shares)]) and listed[2][
        "column"
    ] == "idle"
    assert f"{100 * shares[2]:.2f}%" in cli("inspect", "m")
    cli("eval", "m", "t.csv", "--report", "r.html")
    assert "&lt;b&gt;soil" in (tmp_path / "r.html").read_text()
    assert "weights can be read from" in cli("inspect", "m", "--weights", status=2)

    cli("train", "classifier", "t.csv", "--method", "epcc", "-o", "e")
    weights = tasks.inspect(tmp_path / "e", weights=True)["weights"]
    assert weights == json.loads(cli("inspect", "e", "--weights", "--json"))["weights"]
    assert "<b>soil = clay" in weights["features"] and len(weights["classes"][0]["gamma"]) == len(weights["features"])
    assert "<b>soil = clay" in cli("inspect", "e", "--weights")


def test_free_text_and_a_measurement_get_a_message(cli, tmp_path):
    texts = [f"the parcel number {row} came late again" for row in range(300)]
    pd.DataFrame({"review": texts, "label": ["a", "b"] * 150}).to_csv(tmp_path / "text.csv")
    assert 'only content is free text, in column "review"' in cli(
        "train", "classifier", "text.csv", "-o", "m", status=1
    )

    X, _, _, _ = noisy(rows=120)
    pd.DataFrame(X[:, :3], columns=["a", "b", "label"]).round(2).to_csv(tmp_path / "price.csv", index=False)
    assert "label is a measurement" in cli("train", "classifier", "price.csv", "-o", "m", status=1)
    with pytest.warns(PolyconeWarning) as notes:
        ConicClassifier().fit(X, (170 + 10 * X[:, 0]).astype(int))
    assert any("looks like a measurement" in str(note.message) for note in notes)


def test_a_tagger_knows_every_word_and_takes_the_commands_frames(cli, tmp_path):
    rng = np.random.default_rng(0)
    words = np.array([*(f"secret{k}" for k in range(150)), "NA", "null", ".", "-", "?", "none"])
    picks = rng.permutation(np.r_[np.repeat(np.arange(150), 4), np.repeat(np.arange(150, 156), 20)])
    frame = pd.DataFrame({"qid": np.arange(720) // 6, "word": words[picks], "label": np.array(list("ABC"))[picks % 3]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    cli("train", "tagger", "t.csv", "-o", "m", "--method", "svm")
    assert json.loads(cli("eval", "m", "t.csv", "--json"))["accuracy"] == 1
    assert b"secret" not in (tmp_path / "m").read_bytes()
    for model in (Tagger("svm").fit(frame.drop(columns="label"), frame["label"]), Tagger.load(tmp_path / "m")):
        assert model.score(frame, frame["label"]) == 1
        assert len(model.predict(frame.assign(word="unheard"))) == 720
    with pytest.raises(ValueError, match="must lie together"):
        model.predict(frame.sample(frac=1, random_state=0))


def test_a_ranker_takes_kinds_and_missing_words():
    frame = pd.DataFrame({"qid": np.arange(120) // 6, "shop": [7, 3, 5] * 40, "price": ["lost", 2, 3, 4] * 30})
    grades = frame["shop"].map({3: 0, 5: 2, 7: 1})
    assert Ranker("svm", kinds={"shop": "category"}, missing=["lost"]).fit(frame, grades).score(frame, grades) == 1


def test_a_rare_class_beyond_a_gap_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8015, 6))
    y = np.r_[[2] * 15, X[15:, 1] * X[15:, 2] > 0]
    X[:15, 0] += 30
    model = ConicClassifier(discriminant=True).fit(X, y)
    new = (rng.normal(size=(200, 6)) + 30 * np.eye(6)[0]).astype("f")
    assert np.mean(model.predict(new) == 2) > 0.9
    (exported,) = onnxruntime.InferenceSession(model.to_onnx()).run(["scores"], {"X": new})
    np.testing.assert_allclose(exported, model.class_scores(new), rtol=1e-3, atol=2e-3)


def test_the_commonest_row_of_a_large_table_is_accepted():
    for seed in range(3):
        X = np.r_[np.random.default_rng(seed).normal(size=(13000, 4)), np.tile([9, 8, 8, 8], (8000, 1))]
        assert OneClassCone().fit(X).predict(X[-1:]) == [1]


def test_the_share_accepted_counts_rows_with_wild_cells():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((6000, 60)) < 0.002, 99, rng.normal(size=(6000, 60)))
    assert np.mean(OneClassCone().fit(X[:3000]).predict(X[3000:]) == 1) > 0.93


def test_a_released_model_is_fitted_again_without_its_rows():
    model = OneClassCone.load(Path(__file__).parents[1] / "models/one-class-neighbours.polycone")
    assert model.summary_["classes"][0]["kept_rows"] > 0
    assert model.fit(noisy(rows=300)[0]).summary_["classes"][0]["kept_rows"] == 0

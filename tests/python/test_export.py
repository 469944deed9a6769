"""ONNX files against onnxruntime, and explanations against the scores."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.sparse
from polycone import ConicClassifier


@pytest.mark.parametrize(
    ("method", "settings", "sparse"),
    [
        ("cone", {"n_cones": 2, "scale": "standard"}, False),
        ("cone", {"n_cones": 1, "scale": "none"}, True),
        ("epcc", {"scale": "standard"}, True),
        ("pcc", {"scale": "none"}, False),
        ("ellipsoid", {"scale": "none"}, False),
        ("oc-epcc", {"scale": "none", "nu": 0.5}, False),
        ("svm", {"scale": "standard"}, False),
        ("svm", {"scale": "none", "accept": None}, True),
    ],
)
def test_onnxruntime_gives_the_same_scores_and_rejections(digits, method, settings, sparse):
    X, y, new, _ = digits
    rows = scipy.sparse.csr_matrix(X[y < 4]) if sparse else X[y < 4]
    model = ConicClassifier(method, C=0.01, **settings).fit(rows, y[y < 4])
    graph = onnx.load_from_string(model.to_onnx())
    onnx.checker.check_model(graph, full_check=True)
    assert json.loads(graph.metadata_props[0].value) == ["0", "1", "2", "3"]
    scores, labels = onnxruntime.InferenceSession(model.to_onnx()).run(["scores", "label"], {"X": new.astype("f")})
    np.testing.assert_allclose(scores, model.class_scores(new), rtol=1e-4, atol=1e-4)
    expected = model.set_params(unknown_label=None if model.accept is None else -1).predict(new)
    assert (labels == expected).all() and (-1 in labels) == (model.accept is not None)

    # The costs of all features add up to what the row loses against the vertex, which is the same for every row.
    if settings.get("n_cones", 1) == 1:
        own = [
            (best, each)
            for best, each in zip(scores.max(axis=1), model.explain(new, 64), strict=True)
            if each["nearest"] == "0"
        ]
        assert np.ptp([best + sum(part["cost"] for part in each["features"]) for best, each in own]) < 2e-3


def test_the_command_exports_and_refuses_what_has_no_formula(digits, cli, tmp_path):
    X, y, _, _ = digits
    for method in ("cone", "additive"):
        ConicClassifier(method, C=1).fit(X[:200], y[:200]).save(tmp_path / method)
    cli("export", "cone", "-o", "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == ConicClassifier.load(tmp_path / "cone").to_onnx()
    assert "linear or cone" in cli("export", "additive", "-o", "m.onnx", status=1)
    pose = Path(__file__).parents[1] / "models/pose.polycone"
    assert "pose" in cli("export", pose, "-o", "m.onnx", status=1)

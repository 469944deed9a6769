"""`polycone compat` against the real LIBLINEAR, in both directions."""

import ctypes
import re

import numpy as np
import pytest
from liblinear import liblinearutil as real
from sklearn.datasets import dump_svmlight_file

FLAGS = ["-s 0", "-s 1 -B 1", "-s 2 -B 2 -c 0.3", "-s 3 -c 0.5", "-s 7 -B 1 -w1 3", "-s 2 -B 1 -R", "-s 1 -w-1 4"]
FLAGS += ["-s 0 -w1 0", "-s 2 -B 1 -w1 0", "-s 3 -c 0.1 -w-1 0"]


@pytest.fixture(params=[[-1, 1], [7, -1, 1]], ids=["two", "three"])
def data(request, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.array(request.param)
    ids = np.arange(150) % len(labels)
    X = (rng.normal(size=(150, 6)) + 1.2 * np.eye(6)[ids] + 0.5).round(2) * (rng.uniform(size=(150, 6)) < 0.8)
    dump_svmlight_file(X, labels[ids], str(tmp_path / "data"), zero_based=False)
    return real.svm_read_problem(str(tmp_path / "data"))


def weights(model):
    columns = [model.get_decfun(k) for k in range(model.get_nr_class())]
    return np.array([[*w, b] for w, b in columns])


@pytest.mark.parametrize("flags", FLAGS)
def test_liblinear_opens_our_model_and_finds_its_own_weights(flags, data, cli, tmp_path):
    printed = cli("compat", "liblinear-train", *flags.split(), "-e", "0.00001", "data")
    assert re.search(
        r"^init f \d\.\d{3}e\+\d\d \|g\|" if flags[3] in "02" else r"^Objective value = -?\d", printed, re.M
    )
    ours = real.load_model(str(tmp_path / "data.model"))
    # LIBLINEAR's dual solvers draw on C's unseeded rand(), and some orders run out of iterations early.
    theirs, *others = (real.train(*data, f"{flags} -e 0.00001 -q") for _ in range(15))
    assert ours.get_labels() == theirs.get_labels() and ours.param.solver_type == int(flags[3])
    np.testing.assert_allclose(weights(ours), np.median([weights(run) for run in (theirs, *others)], axis=0), atol=5e-3)


@pytest.mark.parametrize("flags", ["-s 0 -B 1", "-s 1", "-s 4", "-s 6"])
def test_we_predict_as_liblinear_does_with_its_model(flags, data, cli, tmp_path):
    # Some orders of rows leave one in a tie that only double precision breaks, so the order must not vary.
    ctypes.CDLL(None).srand(1)
    model = real.train(*data, f"{flags} -q")
    chances = int(flags[3] in "06")
    real.save_model(str(tmp_path / "model"), model)
    labels, (accuracy, *_), values = real.predict(*data, model, f"-b {chances} -q")
    printed = cli("compat", "liblinear-predict", "-b", chances, "data", "model", "out")
    assert printed == f"Accuracy = {accuracy:g}% ({round(1.5 * accuracy)}/150)\n"
    found = np.loadtxt(tmp_path / "out", skiprows=chances, ndmin=2)
    assert found[:, 0].tolist() == labels == [float(line) for line in cli("predict", "model", "data").split()]
    if chances:
        assert (tmp_path / "out").read_text().startswith(f"labels {' '.join(map(str, model.get_labels()))}\n")
        np.testing.assert_allclose(found[:, 1:], values, atol=2e-6)


def test_cross_validation_search_cones_and_refusals(data, cli, tmp_path):
    ours = float(
        re.fullmatch(r"Cross Validation Accuracy = (.*)%\n", cli("compat", "liblinear-train", "-v", 150, "-q", "data"))[
            1
        ]
    )
    assert ours == pytest.approx(real.train(*data, "-v 150 -e 0.001 -q"), abs=1.5)
    assert re.search(
        r"log2c= +-?\d+\.00\trate=.*\nBest C = \S+  CV accuracy = \S+%\n$",
        cli("compat", "liblinear-train", "-C", "data"),
    )
    assert not (tmp_path / "data.model").exists()

    assert cli("compat", "liblinear-train", "--method", "epcc", "-q", "data", "cone") == ""
    assert "epcc" in cli("inspect", "cone") and "Accuracy = " in cli(
        "compat", "liblinear-predict", "data", "cone", "out"
    )
    assert "MCSVM_CS" in cli("compat", "liblinear-train", "-s", 4, "data", status=2)
    assert "L2R_L2LOSS_SVR" in cli("compat", "liblinear-train", "-s", 11, "data", status=2)

"""polycone.dask on a cluster of two worker processes, which listens on 127.0.0.1 alone."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from polycone import ConicClassifier, Detector
from polycone import dask as spread


@pytest.fixture(scope="module")
def client():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def rows():
    y = np.arange(600) % 3
    return (np.random.default_rng(0).normal(size=(600, 5)) + 2 * np.eye(5)[y] + 3).astype("f"), np.array(list("abc"))[y]


def objectives(model):
    return np.array([entry["objective"] for entry in model.summary_["classes"]])


def alone(rows, method, loss):
    return ConicClassifier(method, C=0.1, loss=loss, scale="none", accept=None, tol=1e-6).fit(*rows)


@pytest.mark.parametrize(("method", "loss"), [("epcc", "squared-hinge"), ("svm", "hinge")])
def test_training_reaches_the_single_machine_objective_and_predicts_by_blocks(client, rows, method, loss):
    X = da.from_array(rows[0], chunks=(200, 3))
    y = da.from_array(rows[1], chunks=250)
    model = spread.fit(X, y, method, C=0.1, loss=loss)
    peer = alone(rows, method, loss)
    np.testing.assert_allclose(objectives(model), objectives(peer), rtol=1e-3)
    assert (spread.predict(model, X).compute() == peer.predict(rows[0])).mean() > 0.99
    assert (spread.predict(model, X, "class_scores").compute() == model.class_scores(rows[0])).all()


def test_training_survives_the_loss_of_a_worker(client, rows, monkeypatch):
    total = spread._total
    rounds = []
    before = set(client.scheduler_info()["workers"])

    def lose_a_worker_midway(parts):
        rounds.append(None)
        if len(rounds) == 6:
            holder = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            os.kill(client.run(os.getpid, workers=[holder])[holder], 9)
        return total(parts)

    monkeypatch.setattr(spread, "_total", lose_a_worker_midway)
    model = spread.fit(da.from_array(rows[0], chunks=100), da.from_array(rows[1], chunks=100), C=0.1)
    np.testing.assert_allclose(objectives(model), objectives(alone(rows, "epcc", "squared-hinge")), rtol=1e-3)
    assert len(rounds) > 6 and before - set(client.scheduler_info()["workers"])


def test_detection_and_mining_over_a_collection(client, scene, tmp_path):
    images, boxes = zip(*map(scene, range(8)), strict=True)
    detector = Detector().fit(images, [[box] for box in boxes])
    files = [tmp_path / f"{k}.png" for k in range(8)]
    for image, file in zip(images, files, strict=True):
        image.save(file)
    assert spread.detect(detector, files).compute() == [detector.detect(file) for file in files]
    # The ring that is left unlabelled is by far the hardest negative.
    hardest = spread.mine(detector, files, [[] if k == 5 else [box] for k, box in enumerate(boxes)], count=3)
    assert hardest[0].image == 5 and hardest[0].detection == detector.detect(files[5])[0]

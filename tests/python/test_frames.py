"""One table with text, dates and empty cells: from CSV, Excel, Parquet, pandas, Polars and Dask, and into ONNX."""

import json
import pickle

import dask.dataframe
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from polycone import ConicClassifier, OneClassCone, tasks
from polycone import dask as spread

SETTINGS = {"C": 1, "n_cones": 1, "scale": "numbers"}


@pytest.fixture(scope="module")
def trees():
    rng = np.random.default_rng(0)
    rows = np.arange(120)
    return pd.DataFrame(
        {
            "id": [f"T{k}" for k in rows],
            "size": np.where(rows % 9 == 4, np.nan, rng.normal(5, 1, 120).round(2)),
            "soil": [None if k % 25 == 0 else ["Clay", "loam", "sand", "sand"][k % 4] for k in rows],
            "wet": rng.random(120) < 0.5,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 40_000, 120), unit="h"),
            "tree": np.where(rows % 4 < 2, "ash", "elm"),
        }
    )


@pytest.fixture(scope="module")
def model(trees):
    return ConicClassifier(**SETTINGS).fit(trees.drop(columns="tree"), trees["tree"])


SAVERS = {
    "t.csv": lambda frame, path: frame.to_csv(path),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "t.parquet": lambda frame, path: frame.astype({"seen": "datetime64[ns]"}).to_parquet(path, index=True),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
}


@pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")
@pytest.mark.parametrize("name", SAVERS)
def test_a_file_trains_what_its_frame_does(trees, model, name, tmp_path):
    SAVERS[name](trees, tmp_path / name)
    summary = tasks.train("classifier", tmp_path / name, tmp_path / "m", label="tree", **SETTINGS)
    assert summary["encoding"] == model.summary_["encoding"]
    from_file = [list(answer["scores"].values()) for answer in tasks.predict(tmp_path / "m", tmp_path / name)]
    np.testing.assert_allclose(from_file, model.class_scores(trees), atol=1e-4)
    np.testing.assert_allclose(from_file, ConicClassifier.load(tmp_path / "m").class_scores(trees), atol=1e-4)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_file_that_is_cut_short_is_refused(trees, name, cli, tmp_path):
    SAVERS[name](trees, tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-200])
    assert f"{name}: it" in cli("inspect", name, status=1)


def test_a_workbooks_sheet_is_chosen(trees, cli, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        trees[:30].to_excel(workbook, sheet_name="Old", index=False)
        trees.to_excel(workbook, sheet_name="New", index=False)
    rows = [json.loads(cli("inspect", "t.xlsx", "--json", *flags))["rows"] for flags in ([], ["--sheet", "new"])]
    assert rows == [30, 120]


def test_every_kind_of_frame_gives_the_same_scores(trees, model):
    scores = model.class_scores(trees)
    polars = pl.from_pandas(trees)
    for same in (
        trees[trees.columns[::-1]].drop(columns="id"),
        trees.convert_dtypes(),
        polars,
        trees.to_numpy()[:, :-1],
    ):
        assert (pickle.loads(pickle.dumps(model)).class_scores(same) == scores).all()
    assert (ConicClassifier(**SETTINGS).fit(polars.drop("tree"), polars["tree"]).class_scores(trees) == scores).all()
    lazy = dask.dataframe.from_pandas(trees, npartitions=3)
    assert (spread.predict(model, lazy, "class_scores").compute(scheduler="threads") == scores).all()
    with pytest.raises(ValueError, match='needs column "soil"'):
        model.predict(trees.drop(columns="soil"))


def test_a_new_category_is_explained_by_its_column(trees):
    model = OneClassCone(kinds={"seen": "identifier"}).fit(trees)
    odd = trees[1:2].assign(soil="peat")
    reason = model.explain(odd)[0]["features"][0]
    assert model.predict(odd) == -1 and (reason["column"], reason["text"]) == ("soil", "a new value")


def test_onnx_has_the_encoding(trees, model):
    rows = pd.concat(
        [trees, trees[:3].assign(soil=["peat", "CLAY", "NA"], seen=[pd.Timestamp("2040-05-01"), None, None])]
    )
    rows["seen"] = pd.to_datetime(rows["seen"])
    onnx.checker.check_model(model.to_onnx(), full_check=True)
    session = onnxruntime.InferenceSession(model.to_onnx())
    named = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    in_days = rows.assign(seen=(rows["seen"] - pd.Timestamp(0)) / pd.Timedelta(days=1))
    inputs = {
        "X": in_days[named["columns"]].to_numpy(np.float32),
        "words": rows[named["word_columns"]].fillna("").to_numpy().astype(str),
    }
    np.testing.assert_allclose(session.run(["scores"], inputs)[0], model.class_scores(rows), atol=0.02)

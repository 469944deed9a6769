"""One table means the same in CSV, Excel, Parquet, pandas, Polars and ONNX."""

import json
import zipfile
from datetime import timedelta

import dask.dataframe
import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polycone import ConicClassifier, PolyconeWarning, tasks

pytestmark = pytest.mark.filterwarnings("ignore::polycone.PolyconeWarning")

SETTINGS = {"C": 1, "n_cones": 1, "scale": "numbers"}
ROWS = 60
FORMATS = {"id": "00000", "share": "0.0%", "balance": '"$"#,##0.00;("$"#,##0.00)', "took": "[h]:mm:ss.000"}


@pytest.fixture(scope="module")
def stored():
    """The values that a workbook stores."""
    rng = np.random.default_rng(0)
    side = np.arange(ROWS) % 2
    return pd.DataFrame(
        {
            "id": rng.permutation(900)[:ROWS],
            "site": np.repeat(["north", "south", "east"], ROWS // 3),
            "share": (rng.integers(50, 500, ROWS) + 300 * side) / 1000,
            "balance": (rng.normal(3000 * side - 1500, 900)).round(2),
            "took": pd.to_timedelta(rng.integers(1000, 40_000_000, ROWS), unit="ms"),
            "seen": pd.date_range("2026-03-25", periods=ROWS, freq="4h7min250ms", tz="Europe/Berlin"),
            "stamp": 1_790_000_000 + rng.integers(0, 30, ROWS),
            "paid": side == 1,
        }
    )


@pytest.fixture(scope="module")
def shown(stored):
    """The same as its sheet shows it."""
    return stored.assign(
        id=stored["id"].map("{:05}".format),
        share=stored["share"].map("{:.1%}".format),
        balance=[f"${value:,.2f}" if value >= 0 else f"-${-value:,.2f}" for value in stored["balance"]],
    )


def write_workbook(path, rows, formats=(), merged=()):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in rows:
        sheet.append(row)
    for column in sheet.iter_cols() if formats else ():
        for cell in column[1:] if column[0].value in formats else ():
            cell.number_format = formats[column[0].value]
    for cells in merged:
        sheet.merge_cells(cells)
    workbook.save(path)


@pytest.fixture(scope="module")
def files(stored, shown, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    shown.to_csv(folder / "pandas.csv", index=False)
    debts = shown["balance"].str.replace(r"-(.*)", r"(\1)", regex=True)
    shown.assign(balance=debts).to_csv(folder / "brackets.csv", index=False)
    commas = {name: shown[name].str.translate(str.maketrans(",.-", ".,−")) for name in ("share", "balance")}
    shown.assign(**commas).to_csv(folder / "german.csv", index=False, sep=";")
    shown.to_parquet(folder / "pandas.parquet")
    pl.from_pandas(shown).write_parquet(folder / "polars.parquet")
    dask.dataframe.from_pandas(shown, npartitions=12).to_parquet(folder / "parts")
    local = stored.assign(seen=stored["seen"].dt.tz_localize(None))
    rows = [list(stored.columns), *local.astype(object).to_numpy().tolist()]
    write_workbook(folder / "book.xlsx", rows, FORMATS, ["B2:B21", "B22:B41", "B42:B61"])
    return folder


@pytest.fixture(scope="module")
def model(shown):
    return ConicClassifier(**SETTINGS).fit(shown.drop(columns="paid"), shown["paid"])


def scores_of(model, path, **options):
    return [list(answer["scores"].values()) for answer in tasks.predict(model, path, **options)]


@pytest.mark.parametrize(
    "name", ["pandas.csv", "brackets.csv", "german.csv", "pandas.parquet", "polars.parquet", "parts", "book.xlsx"]
)
def test_every_form_trains_and_is_answered_alike(shown, model, files, name, tmp_path):
    kinds = [entry["kind"] for entry in model.summary_["encoding"]]
    assert kinds == ["identifier", "category", "number", "number", "number", "date", "number"]
    wanted = model.class_scores(shown)
    np.testing.assert_allclose(scores_of(model, files / name, output=tmp_path / "out.csv"), wanted, atol=1e-3)
    assert pd.read_csv(tmp_path / "out.csv", dtype=str)["id"].tolist() == shown["id"].tolist()
    assert tasks.evaluate(model, files / name, label="paid")["accuracy"] > 0.9

    summary = tasks.train("classifier", files / name, tmp_path / "m", label="paid", **SETTINGS)
    assert summary["encoding"] == model.summary_["encoding"]
    np.testing.assert_allclose(ConicClassifier.load(tmp_path / "m").class_scores(shown), wanted, atol=1e-2)


def test_frames_are_answered_alike_with_or_without_their_units(stored, shown, model):
    wanted = model.class_scores(shown)
    for same in (pl.from_pandas(shown), stored, pl.from_pandas(stored), shown.astype(str)):
        np.testing.assert_allclose(model.class_scores(same), wanted, atol=1e-3)
    for share in (stored["share"], 100 * stored["share"]):
        bare = stored.drop(columns="paid").assign(share=share)
        plain = ConicClassifier(**SETTINGS).fit(bare, stored["paid"])
        with pytest.warns(PolyconeWarning, match='"balance" has the unit "\\$"'):
            np.testing.assert_allclose(plain.class_scores(shown), plain.class_scores(bare), atol=1e-3)


def test_times_that_were_turned_into_utc_are_turned_back(shown):
    tokyo = shown.assign(seen=shown["seen"].dt.tz_convert("Asia/Tokyo"))
    model = ConicClassifier(**SETTINGS).fit(tokyo[["seen"]], tokyo["seen"].dt.hour < 12)
    in_utc = tokyo.assign(seen=tokyo["seen"].dt.tz_convert("UTC"))
    np.testing.assert_allclose(model.class_scores(in_utc), model.class_scores(tokyo), atol=1e-4)


def run_export(model, numbers, words=None):
    session = onnxruntime.InferenceSession(model.to_onnx())
    precision = np.float64 if session.get_inputs()[0].type == "tensor(double)" else np.float32
    inputs = {"X": np.asarray(numbers, precision)} | ({} if words is None else {"words": np.asarray(words, object)})
    return session.run(["scores"], inputs)[0], session.get_modelmeta().custom_metadata_map


def test_the_export_answers_as_the_model_does(stored, shown, model):
    numbers = stored[["share", "balance", "took", "seen", "stamp"]].assign(
        share=100 * stored["share"],
        took=stored["took"] / timedelta(days=1),
        seen=(stored["seen"].dt.tz_localize(None) - pd.Timestamp(0)) / timedelta(days=1),
    )
    with_empty = [*range(ROWS), -1]
    scores, metadata = run_export(model, numbers.reindex(with_empty), stored[["site"]].reindex(with_empty).fillna(""))
    np.testing.assert_allclose(scores, model.class_scores(shown.reindex(with_empty)), atol=1e-2)
    assert scores[-1].max() < 0 and json.loads(metadata["units"]) == ["%", "$", "days", "", ""]


def test_the_export_knows_every_spelling_of_training():
    shops = ["MCDONALD", "Acme Inc", " iPhone", "007"] + ["McDonald", "Acme Inc.", "iPhone", "7"] * 15
    frame = pd.DataFrame({"shop": shops, "size": np.random.default_rng(0).random(64)})
    model = ConicClassifier(**SETTINGS).fit(frame, np.arange(64) % 4)
    np.testing.assert_allclose(
        run_export(model, frame[["size"]], frame[["shop"]])[0], model.class_scores(frame), atol=1e-2
    )


def test_small_differences_of_large_values_are_learned():
    side = np.arange(ROWS) % 2
    fractions = pd.Timestamp("2026-01-05 12:00") + pd.to_timedelta(500 * side + np.arange(ROWS), unit="ms")
    for X in (
        (4e9 + side)[:, None],
        pd.DataFrame({"account": 9 * 10**18 + side}),
        pd.DataFrame({"seen": fractions}),
    ):
        assert ConicClassifier().fit(X, side).score(X, side) == 1


def test_an_array_file_of_large_values_is_learned(tmp_path):
    side = np.arange(ROWS) % 2
    np.save(tmp_path / "X.npy", np.asfortranarray(np.c_[np.arange(ROWS) % 7, 4_000_000_000 + side]))
    np.save(tmp_path / "y.npy", side)
    tasks.train("classifier", tmp_path / "X.npy", tmp_path / "m", labels=tmp_path / "y.npy")
    assert tasks.evaluate(tmp_path / "m", tmp_path / "X.npy", labels=tmp_path / "y.npy")["accuracy"] == 1


def test_weights_may_be_money_or_percentages(tmp_path):
    rows = [["label", "a", "w"], *([k % 2, k / 7, 0.5] for k in range(20))]
    for code in ("0%", '"$"0.00'):
        write_workbook(tmp_path / "t.xlsx", rows, {"w": code})
        summary = tasks.train("classifier", tmp_path / "t.xlsx", tmp_path / "m", weights="w", **SETTINGS)
        assert [entry["rows"] for entry in summary["classes"]] == [5, 5]


def test_a_frame_of_numbers_has_identifiers_as_a_file_does():
    frame = pd.DataFrame({"age": np.arange(20, 20 + ROWS), "id": np.arange(ROWS), "Unnamed: 0": np.arange(ROWS)})
    for same in (frame, pl.from_pandas(frame)):
        encoding = ConicClassifier(**SETTINGS).fit(same, frame["age"] > 50).summary_["encoding"]
        assert [entry["kind"] for entry in encoding] == ["number", "identifier", "identifier"]


@pytest.fixture(scope="module")
def sums():
    """A model of `total` and `b`, whose class is the total's fifth."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"total": np.arange(90) % 3 * 5 + rng.random(90), "b": rng.random(90)})
    return ConicClassifier(**SETTINGS).fit(frame, np.arange(90) % 3)


def labels_of(model, path):
    return [answer["label"] for answer in tasks.predict(model, path)]


def test_a_row_without_values_is_unknown_and_keeps_its_place(sums, tmp_path):
    frame = pd.DataFrame({"total": [None, 0.5, None, 10.5], "b": [None, 0.5, None, 0.5]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.xlsx", "t.parquet"):
        assert labels_of(sums, tmp_path / name) == [None, "0", None, "2"], name
    frame[:1].to_parquet(tmp_path / "t.parquet")
    assert labels_of(sums, tmp_path / "t.parquet") == [None]
    assert (sums.score_samples(frame) >= 0).tolist() == [False, True, False, True]
    assert sums.evaluate(frame, [7, 0, 7, 2])["open_set_accuracy"] == 1


def test_formulas_without_values_are_calculated_or_refused(sums, tmp_path):
    rows = [["total", "b", "note"], ["=B2", 0.5, '=A2&"x"'], ["=A2+5", 0.5], ["=SUM(A2:A3)+9*B4", "=1/2"]]
    write_workbook(tmp_path / "t.xlsx", rows)
    assert labels_of(sums, tmp_path / "t.xlsx") == ["0", "1", "2"]
    for formula in ("=A5", "=VLOOKUP(B2,A1:B3,1)"):
        write_workbook(tmp_path / "t.xlsx", [*rows, [formula, 0.5]])
        with pytest.raises(ValueError, match='line 5: column "total" has the formula'):
            labels_of(sums, tmp_path / "t.xlsx")


def test_merged_titles_and_headings_are_no_data(tmp_path):
    rows = [["Trees"], ["label", "size"], [None, "height", "girth"], *([["ash", 1.5, 2.5], ["elm", 3.5, 4.5]] * 4)]
    write_workbook(tmp_path / "t.xlsx", rows, merged=["A1:C1", "A2:A3", "B2:C2"])
    summary = tasks.inspect(tmp_path / "t.xlsx")
    assert (summary["columns"], summary["classes"]) == (["height", "girth"], {"ash": 4, "elm": 4})


@pytest.mark.parametrize(
    "head, merged, columns",
    [
        ([["label", "size"]], ["B1:C1"], ["size", "size 2"]),
        ([["label", "size"], [None, 2025, 2026]], ["A1:A2", "B1:C1"], ["2025", "2026"]),
        ([["label", "height", "girth"], [None, "m", "cm"]], ["A1:A2"], ["height", "girth"]),
    ],
)
def test_merged_headings_name_their_columns(head, merged, columns, tmp_path):
    write_workbook(tmp_path / "t.xlsx", [*head, *([["ash", 1.5, 2.5], ["elm", 3.5, 4.5]] * 4)], merged=merged)
    summary = tasks.inspect(tmp_path / "t.xlsx")
    assert (summary["columns"], summary["classes"]) == (columns, {"ash": 4, "elm": 4})


def test_a_column_that_is_merged_over_two_is_one(tmp_path):
    rows = [["a", None, "label"], *([k / 7, None, k % 2] for k in range(8))]
    write_workbook(tmp_path / "t.xlsx", rows, merged=[f"A{row}:B{row}" for row in range(1, 10)])
    assert tasks.inspect(tmp_path / "t.xlsx")["columns"] == ["a"]


def test_padded_numbers_that_all_differ_are_copied_under_any_name(stored, shown, tmp_path):
    shown[["share", "id", "paid"]].rename(columns={"id": "account"}).to_csv(tmp_path / "t.csv", index=False)
    rows = [["share", "account", "paid"], *stored[["share", "id", "paid"]].astype(object).to_numpy().tolist()]
    write_workbook(tmp_path / "t.xlsx", rows, {"account": "00000"})
    for name in ("t.csv", "t.xlsx"):
        tasks.train("classifier", tmp_path / name, tmp_path / "m", label="paid", **SETTINGS)
        tasks.predict(tmp_path / "m", tmp_path / name, output=tmp_path / "out.csv")
        assert pd.read_csv(tmp_path / "out.csv", dtype=str)["account"].tolist() == shown["id"].tolist()


def test_a_categorical_identifier_is_left_out_and_intervals_are_categories(shown):
    frame = (
        shown[["id", "site"]].astype("category").assign(band=pd.arrays.IntervalArray.from_breaks([0, 1, 2]).repeat(30))
    )
    encoding = ConicClassifier(**SETTINGS).fit(frame, shown["paid"]).summary_["encoding"]
    assert [entry["kind"] for entry in encoding] == ["identifier", "category", "category"]


def test_zones_and_durations_are_read_as_fastparquet_saves_them(stored, tmp_path):
    frame = stored[["seen"]].assign(took=5 * stored["took"].astype("timedelta64[us]"))
    model = ConicClassifier(**SETTINGS).fit(frame, stored["paid"])
    took = pa.array(frame["took"]).cast(pa.int64()).view(pa.time64("us"))
    table = pa.table({"seen": frame["seen"], "took": took})
    with pq.ParquetWriter(tmp_path / "t.parquet", table.schema, store_schema=False) as writer:
        writer.write_table(table)
        columns = [{"name": "seen", "metadata": {"timezone": "Europe/Berlin"}}]
        writer.add_key_value_metadata({"pandas": json.dumps({"columns": columns})})
    np.testing.assert_allclose(scores_of(model, tmp_path / "t.parquet"), model.class_scores(frame), atol=1e-3)


def test_a_folders_partitions_are_columns_and_its_splits_are_not_merged(shown, tmp_path):
    shown.assign(site=shown["site"] + "/1").to_parquet(tmp_path / "t", partition_cols=["site"])
    assert tasks.inspect(tmp_path / "t", label="site")["classes"] == {"east/1": 20, "north/1": 20, "south/1": 20}
    (tmp_path / "splits").mkdir()
    for split in ("train", "test"):
        shown.to_parquet(tmp_path / f"splits/{split}-00000.parquet")
    with pytest.raises(ValueError, match="of the splits"):
        tasks.inspect(tmp_path / "splits")


def test_a_column_of_lists_matters_only_if_it_is_used(sums, tmp_path):
    frame = pd.DataFrame({"tags": [[1], [2, 3]], "total": [0.5, 5.5], "more": [{"a": 1}] * 2, "b": [0.5, 0.5]})
    frame.to_parquet(tmp_path / "t.parquet")
    assert labels_of(sums, tmp_path / "t.parquet") == ["0", "1"]
    with pytest.raises(ValueError, match='"more" holds lists or records.*`ignore`'):
        tasks.inspect(tmp_path / "t.parquet", ignore=["tags"])


def rewritten(path, part, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, change(content) if name.endswith(part) else content)
    return path


def test_far_cells_and_huge_merges_cost_only_what_is_filled(tmp_path):
    path = tmp_path / "t.xlsx"
    write_workbook(
        path, [{"A": "label", "B": "a", "XFD": "b"}, *({"A": k % 2, "B": k / 7, "XFD": 1} for k in range(9))]
    )
    merge = b'</sheetData><mergeCells><mergeCell ref="B10:B1048576"/></mergeCells>'
    assert tasks.inspect(path)["columns"] == ["a", "b"]
    rewritten(path, "sheet1.xml", lambda xml: xml.replace(b"</sheetData>", merge))
    assert tasks.inspect(path)["rows"] == 9


def test_what_unpacks_past_the_limit_is_refused(tmp_path):
    long = "x" * 30_000
    write_workbook(tmp_path / "shared.xlsx", [[long, 1], {"B": 2}], merged=["A1:A2"])
    rewritten(tmp_path / "shared.xlsx", "sheet1.xml", lambda xml: xml.replace(b'2"', b'999999"'))
    write_workbook(tmp_path / "styles.xlsx", [["a"], [1]])
    rewritten(
        tmp_path / "styles.xlsx", "styles.xml", lambda xml: xml.replace(b"</cellXfs>", b"<xf/>" * 10**6 + b"</cellXfs>")
    )
    words = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int8), [long])
    pq.write_table(pa.table({"a": words}), tmp_path / "dictionary.parquet", compression="zstd")
    pq.write_table(pa.table({f"c{k}": pa.nulls(10**6) for k in range(70)}), tmp_path / "runs.parquet")
    pq.write_table(pa.table({"a": [long * 700]}), tmp_path / "text.parquet", compression="zstd")
    for name in ("text.parquet", "shared.xlsx", "styles.xlsx", "dictionary.parquet", "runs.parquet"):
        with pytest.raises(ValueError, match=f"{name}: it unpacks to more than 256 MB"):
            tasks.inspect(tmp_path / name)


def test_a_page_is_held_to_the_limit_by_its_own_header(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"a": ["x" * 2**21]}), path, use_dictionary=False, write_statistics=False)
    # After the signature come the page's type and its size, which is made 2 GB. The footer stays as it is.
    honest = path.read_bytes()
    assert honest[4] == honest[6] == honest[11] == 0x15
    # That takes one more byte, so the page's stored size, which is written doubled, and its data lose one.
    sizes = b"\xfe\xff\xff\xff\x0f\x15" + bytes([honest[12] - 2])
    path.write_bytes(honest[:7] + sizes + honest[13:1000] + honest[1001:])
    with pytest.raises(ValueError, match="it unpacks to more than 256 MB"):
        tasks.inspect(path)

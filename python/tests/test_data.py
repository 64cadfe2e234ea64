import datetime
import decimal
import gc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import drrec


def walk(data, **keywords):
    return drrec.train("walk", data, no_tune=True, **keywords)


def chunked(frame):
    table = pa.Table.from_pandas(pd.concat([frame.tail(5), frame], ignore_index=True)).slice(5)
    return pa.Table.from_batches(table.to_batches(max_chunksize=70))


SINCE = datetime.datetime(2024, 3, 2, tzinfo=datetime.timezone.utc)
SPELLINGS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "chunks with an offset": chunked,
    "reader": lambda frame: chunked(frame).to_reader(),
    "dict": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "lists": lambda frame: frame.to_dict("list"),
    "narrow": lambda frame: frame.astype({"user_id": "int8", "item_id": "uint8", "rating": "float32"}),
    "floats": lambda frame: frame.astype({"user_id": float, "item_id": "float32"}),
    "categories": lambda frame: frame.astype({"user_id": "category", "item_id": "category"}),
    "text": lambda frame: frame.astype(str),
    "text views": lambda frame: pl.from_pandas(frame.astype(str)),
    "zone": lambda frame: frame.assign(timestamp=frame.timestamp.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "milliseconds": lambda frame: frame.astype({"timestamp": "datetime64[ms]"}),
    "date and clock": lambda frame: frame.drop(columns="timestamp").assign(
        date=frame.timestamp.dt.date, time=frame.timestamp.dt.time
    ),
    "other columns": lambda frame: frame.assign(tags=[["a"]] * len(frame), price=decimal.Decimal("1.5"), gap=None),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_gives_the_model_that_its_csv_gives(frame, spelling, tmp_path, tensors):
    frame.to_csv(tmp_path / "log.csv", index=False)
    keywords = {"half_life": "5d", "min_rating": 2, "weight_column": "rating", "since": SINCE}
    assert tensors(walk(SPELLINGS[spelling](frame), **keywords)) == tensors(walk(tmp_path / "log.csv", **keywords))


def test_parquet_files_and_folders_are_read_by_python_and_by_the_program(frame, program, tmp_path, tensors):
    (folder := tmp_path / "log").mkdir()
    (folder / "_SUCCESS").touch()
    files = [folder / "part2", folder / "part10"]
    frame[:700].to_parquet(files[0])
    frame[700:].to_parquet(files[1])
    frame.to_parquet(tmp_path / "whole")
    pd.DataFrame({"item": range(100, 170), "tags": [["a", "b"], ["c"]] * 35}).to_parquet(tmp_path / "items")
    expected = tensors(walk(frame, items=tmp_path / "items"))
    for paths in [tmp_path / "whole"], [folder], files:
        assert tensors(walk(paths, items=tmp_path / "items")) == expected
        program("train", "walk", "--no-tune", "--train", *paths, "--items", tmp_path / "items", "--out", tmp_path / "m")
        assert tensors(tmp_path / "m") == expected
    frame.to_parquet(tmp_path / "by_rating", partition_cols=["rating"])
    assert program("inspect", tmp_path / "by_rating", "--min-rating", 4)["events"] == (frame.rating >= 4).sum()
    files[1].write_bytes(files[1].read_bytes()[:-20])
    with pytest.raises(drrec.Error, match="part10"):
        walk(folder)
    files[1].write_text("user,item")
    with pytest.raises(drrec.Error, match="not Parquet"):
        walk(folder)


@pytest.mark.parametrize(
    "ids",
    [
        [-3, 0, 2**62],
        [7, 2**63 + 5, 2**63 + 6],
        ["7", "8", "9"],
        ["007", "tea", "a rather long name, with é"],
        ["a", "b", "\udcff"],
    ],
)
def test_ids_come_back_as_they_were_given(ids, tmp_path):
    columns = {"user": [ids[0], ids[0], ids[0], ids[1]], "item": [*ids, ids[0]]}
    for data in [columns] + ([] if "\udcff" in ids else [pd.DataFrame(columns), pl.from_pandas(pd.DataFrame(columns))]):
        walk(data).update({"user": ids[2:], "item": ids[:1]}).save(tmp_path / "model")
        model = drrec.load(tmp_path / "model")
        assert model.user_ids.tolist() == ids
        assert sorted(model.recommend(ids[1]).ids.tolist()) == sorted(ids[1:])
        assert model.explain(ids[1], ids[2]).because[0].item == ids[0]


def test_a_matrix_is_its_entries_however_it_stores_them(tensors):
    dense = (np.random.default_rng(1).random((20, 30)) < 0.3) * 2.0
    dense[3] = 0
    rows = scipy.sparse.csr_array(dense)
    unsorted = rows.copy()
    for first, last in zip(rows.indptr, rows.indptr[1:]):
        unsorted.indices[first:last] = rows.indices[first:last][::-1]
    unsorted.has_sorted_indices = unsorted.has_canonical_format = False
    user, item = dense.nonzero()
    zeros_and_halves = scipy.sparse.coo_array(([1] * 2 * len(user) + [0], ([*user, *user, 3], [*item, *item, 0])))
    expected = tensors(walk({"user": user, "item": item}))
    for matrix in (rows, unsorted, rows.tocsc(), scipy.sparse.csr_matrix(dense.T).T, zeros_and_halves):
        assert tensors(walk(matrix)) == expected
    assert not np.array_equal(unsorted.indices, rows.indices)
    assert set(walk(rows.T).item_ids) == set(user)
    with pytest.raises(drrec.Error, match="NaN"):
        walk(rows * np.nan)


def test_rows_with_a_missing_id_are_skipped_with_a_warning(frame, tensors):
    gaps = frame.assign(user_id=frame.user_id.where(frame.index != 4))
    objects = {name: [None if pd.isna(x) else int(x) for x in gaps[name]] for name in ("user_id", "item_id")}
    masked = {"user": np.ma.array(frame.user_id, mask=frame.index == 4), "item": frame.item_id}
    for data in (gaps, gaps.astype({"user_id": "Int64"}), pl.from_pandas(gaps), objects, masked):
        with pytest.warns(drrec.DataWarning, match="skipped 1 row with no user or no item, first on row 5") as caught:
            model = walk(data, time_column="none")
        assert caught[0].filename == __file__
        assert tensors(model) == tensors(walk(frame.drop(4), time_column="none"))
        assert model.user_ids.dtype == np.int64


def failing_stream():
    def batches():
        yield pa.record_batch({"user": [1], "item": [2]})
        raise OSError("the disk fell off")

    return pa.RecordBatchReader.from_batches(pa.schema({"user": pa.int64(), "item": pa.int64()}), batches())


@pytest.mark.parametrize(
    "data, error, text",
    [
        (None, TypeError, "not NoneType"),
        (np.ones((3, 3)), TypeError, "not ndarray"),
        ([(1, 2, 3)], TypeError, "not list"),
        ("no such file", FileNotFoundError, "no such file"),
        ({}, drrec.Error, "no rows"),
        (pd.DataFrame(), drrec.Error, "no rows"),
        (pd.DataFrame({"user": [], "item": []}), drrec.Error, "no rows"),
        (scipy.sparse.csr_array((3, 3)), drrec.Error, "no rows"),
        (pa.chunked_array([[1]]), drrec.Error, "one column"),
        (pd.DataFrame({"user": [1]}), drrec.Error, "one of items"),
        (pd.DataFrame({"a": [1], "b": [1]}), drrec.Error, "choose with user_column and item_column"),
        (pd.DataFrame({"user": [1], "item": [['a"b', "c"]]}), drrec.Error, "column 'item' .* explode"),
        (pd.DataFrame({"user": [1], "item": [{"id": 1}]}), drrec.Error, 'column "item" .* cast it'),
        (pd.DataFrame({"user": [None], "item": [1]}), drrec.Error, "no row has both"),
        (
            pd.DataFrame({"user": 1, "item": 2, "time": pd.to_datetime(["2024-01-01", None])}),
            drrec.Error,
            "data:2: the",
        ),
        ({"user": [1, 2], "item": [1]}, drrec.Error, "equally long"),
        (pd.DataFrame({"user": [1], "item": [2], "timestamp": [pd.Timedelta(5)]}), drrec.Error, "cast it"),
        ({"user": 1, "item": [1]}, drrec.Error, "column 'user' .* a value for each event"),
        (failing_stream(), drrec.Error, "the disk fell off"),
    ],
)
def test_bad_data_raises(data, error, text):
    with pytest.raises(error, match=text):
        walk(data)


def test_columns_are_chosen_and_rows_filtered_by_keywords(frame, tensors):
    expected = tensors(walk(frame[frame.rating > 3][["user_id", "item_id"]]))
    renamed = frame.set_axis(["b", "a", "c", "stars"], axis=1)
    assert tensors(walk(renamed, user_column="a", item_column=1, time_column="none", where="stars>3")) == expected
    assert tensors(walk(pd.DataFrame(frame[frame.rating > 3][["user_id", "item_id"]].to_numpy()))) == expected
    numbered = pd.DataFrame(frame[["user_id", "item_id", "rating"]].to_numpy())
    assert tensors(walk(numbered[numbered[2] > 3])) == expected
    with pytest.raises(drrec.Error, match="give the columns names"):
        walk(numbered, user_column=1)
    days = frame.assign(timestamp=frame.timestamp.dt.date)
    assert walk(days, where="timestamp=2024-03-02").info["last_time"] == "2024-03-02T00:00:00Z"
    with pytest.raises(TypeError, match="user_colum"):
        walk(frame, user_colum="a")


def test_a_split_is_that_of_the_program(frame, program, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    program("split", tmp_path / "log.csv", "--shift", "popularity", "--seed", 3, "--out", tmp_path / "parts")
    parts = drrec.split(frame.copy(), "popularity", seed=3)
    gc.collect()
    for name, part in parts._asdict().items():
        assert pd.DataFrame(part)[["user", "item"]].equals(pd.read_table(tmp_path / f"parts/{name}.tsv").iloc[:, :2])
    assert drrec.split(frame, at="2024-03-15").test["timestamp"].min() >= np.datetime64("2024-03-15")

"""Frames and matrices as people have them."""

import datetime
import random
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import drrec

USERS, ITEMS = [1, 1, 2, 2, 3, 3], [10, 11, 10, 12, 11, 12]
SMALL = pd.DataFrame({"user": USERS, "item": ITEMS})
BASKETS = {"user": [1, 2, 3], "item": [[10, 11], [10, 12], [11, 12]]}


def walk(data, **keywords):
    return drrec.train("walk", data, no_tune=True, **keywords)


SIX_EVENTS = {
    "unread objects": SMALL.assign(note=[1, "a", None, {}, 2.5, object()]),
    "unread twins": pd.concat([SMALL, SMALL.set_axis(["x", "x"], axis=1)], axis=1),
    "mixed IDs": SMALL.assign(item=[85123, "85123A", 85123, 12, "85123A", 12]),
    "UUIDs": SMALL.assign(user=[uuid.UUID(int=user) for user in USERS]),
    "decimals": SMALL.assign(user=[Decimal(user) for user in USERS]),
    "lists": pd.DataFrame(BASKETS),
    "lists in Polars": pl.DataFrame(BASKETS),
    "lists in a dict": BASKETS,
    "array": SMALL.to_numpy(),
    "records": SMALL.to_records(index=False),
    "pairs": list(zip(USERS, ITEMS)),
    "lazy": pl.from_pandas(SMALL).lazy(),
    "objects in Polars": pl.from_pandas(SMALL).with_columns(pl.Series("note", [object()] * 6, dtype=pl.Object)),
    "index": SMALL.set_index("user"),
    "index and column": SMALL.set_index("user", drop=False),
    "matrix of pairs": scipy.sparse.csr_matrix(SMALL.to_numpy()).todense(),
    "halves": SMALL.astype("float16"),
    "sparse": SMALL.astype(pd.SparseDtype("int64")),
}


@pytest.mark.parametrize("name", SIX_EVENTS)
def test_it_has_six_events_and_its_own_ids_can_be_asked_for(name):
    model = walk(data := SIX_EVENTS[name])
    assert [model.info[key] for key in ("events", "users", "items")] == [6, 3, 3]
    user = data.user[0] if name in ("UUIDs", "decimals", "halves") else 1
    assert model.recommend(user).ids.tolist() == ["12" if name == "mixed IDs" else 12]


def test_only_the_columns_that_are_read_are_converted(frame):
    class Costly:
        calls = 0

        def __str__(self):
            Costly.calls += 1
            return "x"

    for data in frame, {name: frame[name].to_numpy() for name in frame}:
        Costly.calls, data = 0, data.copy()
        data["note"] = [Costly()] * len(frame)
        assert walk(data).info["events"] == len(frame) > Costly.calls


def test_periods_are_their_starts_and_a_timedelta_is_a_half_life(frame, tensors, tmp_path):
    days = frame.assign(timestamp=frame.timestamp.dt.to_period("D"))
    days.to_parquet(tmp_path / "log")
    expected = tensors(walk(days.assign(timestamp=days.timestamp.dt.to_timestamp()), half_life="36h"))
    for data in days, days.to_dict("list"), days.astype({"timestamp": "category"}), pa.table(days), tmp_path / "log":
        for half_life in pd.Timedelta("36h"), np.timedelta64(36, "h"):
            assert tensors(walk(data, half_life=half_life)) == expected


@pytest.mark.parametrize("dtype, least", [("float64", 2**53), ("float32", 2**24)])
def test_ids_that_floats_have_rounded_are_refused(dtype, least, model):
    rounded = SMALL.assign(user=(SMALL.user + 4 * least).astype(dtype))
    for data in rounded, pl.from_pandas(rounded), {"user": list(rounded.user.to_numpy()), "item": ITEMS}:
        with pytest.raises(drrec.Error, match='column "user" .* rounded'):
            walk(data)
    with pytest.raises(drrec.Error, match="rounded"):
        model.recommend(rounded.user.to_numpy()[0])
    assert walk(SMALL.assign(user=(SMALL.user + least - 4).astype(dtype))).info["users"] == 3


@pytest.mark.parametrize("zone", ["America/New_York", "+05:30"])
def test_a_time_with_no_zone_is_in_that_of_the_column(frame, zone):
    local = frame.assign(timestamp=frame.timestamp.dt.tz_localize("UTC").dt.tz_convert(zone))
    others = local.assign(shipped=frame.timestamp), local.to_dict("list"), local.astype({"timestamp": "category"})
    for data in local, pa.table(local).to_reader(), *others:
        found = walk(data, since="2024-03-02", until=pd.Timestamp("2024-03-12")).info["events"]
        assert found == local.timestamp.between("2024-03-02", "2024-03-12").sum()
    assert walk(local, since="2024-03-02T00:00:00Z").info["events"] == (frame.timestamp >= "2024-03-02").sum()
    assert len(drrec.split(local, at="2024-03-18").test["user"]) == (local.timestamp >= "2024-03-18").sum()
    as_text = frame.assign(timestamp=frame.timestamp.astype(str), shipped=local.timestamp)
    assert walk(as_text, since="2024-03-02").info["events"] == (frame.timestamp >= "2024-03-02").sum()


def test_the_files_of_a_parquet_folder_may_differ_in_their_types(tmp_path):
    (folder := tmp_path / "user=9").mkdir()
    day, noon = datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 2, 12)
    pq.write_table(pa.table({"user": [1], "item": [10], "time": [day], "note": [None]}), folder / "a")
    pq.write_table(
        pa.table({"time": [noon] * 2, "user": [1.0, 2.0], "item": ["0010", "A"], "note": ["x"] * 2}), folder / "b"
    )
    with pytest.warns(drrec.DataWarning):
        model = walk(folder)
    assert (model.user_ids.tolist(), model.item_ids.tolist()) == ([1, 2], ["10", "0010", "A"])
    assert model.info["last_time"] == "2024-03-02T12:00:00Z"


@pytest.mark.parametrize("users", [[(1, 1)] * 6, [[1]] * 6, [2.0**53, *USERS[1:]], np.float16(USERS) * 2048])
def test_users_that_would_be_misread_are_refused(users):
    for data in {"user": users, "item": ITEMS}, SMALL.assign(user=users):
        with pytest.raises(drrec.Error, match="column .user"):
            walk(data)


def test_a_matrix_keeps_its_empty_rows_and_a_slice_of_it_is_refused():
    matrix = scipy.sparse.csr_array(np.array([[1, 1, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1], [0, 0, 0]]))
    model = walk(matrix)
    assert model.recommend(range(5)).popular == [False, False, True, False, True]
    assert model.recommend(2.0).popular and model.score(2, [0])["score"][0] == 2
    assert set(model.recommend_all(users=range(5))["user"]) == set(range(5))
    for call in model.update, model.evaluate, lambda part: drrec.train("walk", matrix, valid=part):
        for part in matrix[[3]], matrix[:4], matrix[:, :2]:
            with pytest.raises(drrec.Error, match="slice"):
                call(part)
    with pytest.raises(drrec.Error, match="no user"):
        model.recommend(5)
    assert model.update(scipy.sparse.csr_array(([1], ([2], [0])), shape=(5, 3))).changes["new_users"] == 1


def test_ids_to_deny_may_be_a_table_or_floats(model):
    best = int(model.recommend(3).ids[0])
    tables = [kind({"item": [best]}) for kind in (dict, pd.DataFrame, pl.DataFrame, pa.table)]
    for deny in *tables, [f"{best}.0"], np.array([[best]], float), pa.array([best]), {best: "mug"}:
        assert model.recommend(3.0, deny=deny).ids.tolist() == model.recommend(3, deny=[best]).ids.tolist()
    with pytest.raises(drrec.Error, match="2 columns"):
        model.recommend(3, deny=SMALL)


def test_an_update_with_no_rows_gives_the_same_model(model, frame, tensors):
    for nothing in frame[:0], pl.from_pandas(frame[:0]), {"user": [], "item": []}:
        with pytest.warns(drrec.DataWarning, match="no rows"):
            assert tensors(model.update(nothing)) == tensors(model)


@pytest.mark.parametrize("seed", range(25))
def test_one_log_gives_one_model_in_any_container_and_with_any_types(seed, frame, tensors, tmp_path):
    rng = random.Random(seed)
    log = frame.sample(rng.randrange(900, 1200), random_state=seed).assign(timestamp=frame.timestamp.dt.floor("s"))
    log.to_csv(tmp_path / "log.csv", index=False)
    numbers = [pa.int16(), pa.uint32(), pa.int64(), pa.float32(), pa.float64(), pa.decimal128(22, 2), pa.large_string()]
    times = [pa.timestamp(unit, zone) for unit in ("s", "ms", "us", "ns") for zone in (None, "UTC", "Asia/Tokyo")]
    columns = {"note": pa.array([[n] for n in range(len(log))])}
    for name in log:
        column = pa.array(log[name]).cast(rng.choice([*times, pa.string()] if name == "timestamp" else numbers))
        columns[name] = column.dictionary_encode() if rng.random() < 0.2 else column
    table = pa.table(dict(rng.sample(list(columns.items()), len(columns))))
    pq.write_table(table, tmp_path / "log.parquet", row_group_size=rng.randrange(100, 2000))
    plain = pa.table({name: pa.array(values) for name, values in table.to_pydict().items()})
    keywords = {"half_life": "5d", "min_rating": 2, "weight_column": "rating"}
    expected = tensors(walk(tmp_path / "log.csv", **keywords))
    frames = [table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(plain)]
    for data in tmp_path / "log.parquet", table, table.to_reader(), table.to_pydict(), *frames:
        assert tensors(walk(data, **keywords)) == expected, (type(data), table.schema)

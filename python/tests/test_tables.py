import json
import pathlib

import numpy as np
import pandas as pd
import polars as pl
import pytest

import drrec

pytestmark = pytest.mark.filterwarnings("ignore::drrec.DataWarning")


@pytest.mark.parametrize("kind", [int, str])
def test_pandas_and_polars_take_each_table_with_the_ids_own_types(frame, kind):
    frame = frame.astype({"user_id": kind, "item_id": kind})
    parts = drrec.split(frame, "timeline")
    result = drrec.auto(parts.train, trials=5, dim=4)
    model, user = result.model, frame.user_id[0]
    with_ids = [*parts, model.recommend_all(3), model.score(user, frame.item_id[:5]), model.evaluate_users(parts.test)]
    for table in *with_ids, result.table, drrec.backtest(frame, "walk", periods=2, period="3d").table:
        assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (len(next(iter(table.values()))), len(table))
        assert pl.Object not in pl.DataFrame(table).dtypes and "rows</p>" in table._repr_html_()
    assert {pl.DataFrame(table).schema["user"] for table in with_ids} == {pl.Int64 if kind is int else pl.String}
    assert with_ids[-1]["ndcg@20"].mean() == pytest.approx(model.evaluate(parts.test)["ndcg@20"])
    assert "<td>60</td>" in model._repr_html_()


def test_a_table_of_lists_has_each_users_list(model, monkeypatch):
    monkeypatch.setattr(drrec._model, "LISTS_AT_ONCE", 4)
    keywords = {"allow": range(100, 108), "diversity": 0.1}
    table = pd.DataFrame(model.recommend_all(6, **keywords))
    assert table.user.unique().tolist() == model.user_ids.tolist() and table.groupby("user").size().nunique() > 1
    for user, rows in table.groupby("user"):
        ids, scores = model.recommend(user, 6, **keywords)
        assert [rows[name].tolist() for name in ("item", "score")] == [ids.tolist(), scores.tolist()]
        assert rows["rank"].tolist() == list(range(1, len(ids) + 1))
    assert model.recommend_all(1, users=[4, 3])["user"].tolist() == [4, 3]
    assert len(model.recommend_all(users=[])["item"]) == 0


def test_compare_gives_paired_gains_for_models_and_for_lists(frame):
    train, _, test = drrec.split(frame, "timeline")
    walk, sellers = (drrec.train(name, train, no_tune=True) for name in ("walk", "popularity"))
    lists = dict(zip(walk.user_ids, walk.recommend(walk.user_ids, 10).ids))
    entrants = {"sellers": sellers, "walk": walk, "table": pl.DataFrame(walk.recommend_all(10)), "dict": lists}
    entrants["scores"] = {user: {item: -n for n, item in reversed([*enumerate(ids)])} for user, ids in lists.items()}
    found = pd.DataFrame(drrec.compare(entrants, test, k=10)).set_index("model")
    assert all(found.loc[name].equals(found.loc["walk"]) for name in ("table", "dict", "scores"))
    assert found.gain["walk"] == pytest.approx(
        walk.evaluate(test, 10)["ndcg@10"] - sellers.evaluate(test, 10)["ndcg@10"]
    )
    assert 0 == found.high["sellers"] < found.low["walk"] < found.gain["walk"] < found.high["walk"]
    with pytest.raises(drrec.Error, match="other users"):
        drrec.compare({"walk": walk, "less": walk.forget(np.arange(30))}, test)


def test_the_papers_baselines_are_trained_by_name_and_searched_only_by_name(frame, tmp_path):
    for name in "xsimgcl", "sasrec":
        drrec.train(name, frame, dim=8, epochs=2).forget([4], [101]).forget([5]).save(tmp_path / name)
        assert len(drrec.load(tmp_path / name).recommend(3, 5).ids) == 5
    assert "sgl" not in drrec.auto(frame, trials=30, dim=4).table["model"]
    assert "sgl" in drrec.auto(frame, trials=3, dim=4, models=["sgl"]).table["model"]


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {}
    for cell in json.loads((pathlib.Path(__file__).parents[1] / "examples/tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["scores"].low["best of a search"] > 0 and names["why"].because
    assert len(names["plt"].get_fignums()) == 3 and drrec.load("shop.safetensors").info["users"] == 600

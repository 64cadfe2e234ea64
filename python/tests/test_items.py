"""A table of items, from each kind of frame."""

import pandas
import polars
import pyarrow
import pytest

import drrec

EVENTS = {"user": [1, 1, 2, 2, 3], "item": [10, 11, 10, 12, 11]}
ITEMS = {
    "item": [10, 11, 12, 13, 15],
    "title": ["Green tea", "Plum jam", None, "Mint TEA", "Oil"],
    "tags": [["hot"], ["sweet", "cold"], ["cold"], [], []],
}


@pytest.mark.parametrize(
    "make", [dict, pandas.DataFrame, polars.DataFrame, pyarrow.table, lambda d: pandas.DataFrame(d).set_index("item")]
)
def test_an_item_with_no_event_is_listed(make):
    model = drrec.train("words", EVENTS, items=make(ITEMS))
    assert model.similar(10)[0].tolist() == [13]
    assert model.similar(11)[0].tolist() == [12]
    assert model.explain(2, 13).shared == {10: ["tea"]}
    assert model.item_names[13] == "Mint TEA"


def test_an_update_adds_items_and_a_kind_can_be_overruled():
    model = drrec.train("words", EVENTS, items=ITEMS, column_kinds={"tags": "none"})
    assert model.update(items={"item": [14], "title": ["Fig jam"]}).similar(11)[0].tolist() == [14]

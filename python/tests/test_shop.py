import numpy as np
import pytest

import drrec


@pytest.fixture(scope="module")
def shop(frame):
    items = {"item": np.arange(100, 160), "category": ["red", "blue", "Green"] * 20, "price": np.arange(60) / 2}
    return drrec.train("walk", frame, items=items, no_tune=True)


def test_a_basket_and_filters_change_a_list(shop):
    best = shop.recommend(3, 5).ids
    assert best[0] not in shop.recommend(3, 5, history=best[:1]).ids
    lists = shop.recommend([3, 4], 5, histories=[best[:1], []]).ids
    assert lists[0].tolist() == shop.recommend(3, 5, history=best[:1]).ids.tolist()
    assert lists[1].tolist() == shop.recommend(4, 5).ids.tolist()
    cheap = shop.recommend(3, 60, only=["category=green", "price<15"], keep_seen=True).ids
    assert sorted(cheap) == list(range(102, 130, 3))
    with pytest.raises(drrec.OptionError, match="no column"):
        shop.similar(101, only="colour=red")


def test_scores_and_audiences_are_those_of_lists(shop):
    ids, scores = shop.recommend(3, 4)
    table = shop.score(3, [*ids[::-1], 999])
    assert table["item"].tolist() == [*ids[::-1], 999] and np.isnan(table["score"][-1])
    np.testing.assert_allclose(table["score"][:4], scores[::-1], rtol=1e-5)
    users, scores = shop.audience(ids[0], 3)
    np.testing.assert_allclose(shop.score(users, [ids[0]] * 3)["score"], scores)
    ids, scores = shop.recommend(history=[101], k=2)
    np.testing.assert_allclose(shop.score(items=ids, history=[101])["score"], scores, rtol=1e-5)


def test_forget_and_max_age_remove_events(shop, frame):
    less = shop.forget([3])
    assert 3 not in less.user_ids and less.changes["removed_events"] == (frame.user_id == 3).sum()
    assert 101 not in shop.forget(items=[101]).item_ids
    assert shop.forget(until="2024-03-05").info["first_time"] >= "2024-03-05"
    assert shop.update(max_age="2d").info["first_time"] >= "2024-03-18"
    with pytest.raises(drrec.OptionError, match="users, items, since or until"):
        shop.forget()

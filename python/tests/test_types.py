import pandas as pd
import pytest

import drrec

pytestmark = pytest.mark.filterwarnings("ignore::drrec.DataWarning")


def test_types_are_split_weighted_and_predicted():
    rows = [
        (user, (user + 3 * day) % 40, 1_700_000_000 + 86_400 * day + 10 * user + step, event)
        for day in range(10)
        for user in range(30)
        for step, event in enumerate(["view", "impression", "buy"])
        if event != "buy" or day < 9
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "timestamp", "event"])
    parts = drrec.split(frame, "timeline", target="buy")
    assert sorted(event for part in parts for event in part["event"]) == sorted(frame.event)

    model = drrec.train("buy-again", frame, target="buy", event_weights={"buy": 5}, keep_seen=False)
    assert model.recommend(1, k=1)[0][0] == 28  # It was viewed on the last day, and is the only item not bought.
    with pytest.raises(drrec.Error, match="the types are"):
        drrec.train("walk", frame, target="purchase")

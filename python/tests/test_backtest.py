import json

import pyarrow as pa
import pytest

import drrec


@pytest.mark.filterwarnings("ignore::drrec.DataWarning")
def test_a_backtest_of_a_frame_equals_that_of_its_file(frame, program, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    config = {"model": "walk", "half_life": "3d", "keep_seen": True, "where": ["rating>1"]}
    (tmp_path / "walk.json").write_text(json.dumps(config))
    (tmp_path / "lists.csv").write_text("user,rank,item\n" + "".join(f"{user},1,100\n" for user in range(60)))
    flags = ["--periods", 2, "--period", "3d", "--against", f"today={tmp_path / 'lists.csv'}"]
    expected = program("backtest", tmp_path / "log.csv", "--model-config", tmp_path / "walk.json", *flags)
    for data in (frame, {name: frame[name].to_numpy() for name in frame}, tmp_path / "log.csv"):
        found = drrec.backtest(data, config, periods=2, period="3d", against={"today": tmp_path / "lists.csv"})
        assert all(getattr(found, key) == expected[key] for key in ("models", "gains", "verdict"))
        assert found.gains["today"]["low"] > 0 and len(found.periods) == 2
        assert found.verdict in found.report


@pytest.mark.filterwarnings("ignore::drrec.DataWarning")
def test_a_backtest_takes_what_a_search_has_found_and_refuses_a_stream(frame):
    config = drrec.auto(frame, trials=4, dim=4).config
    assert list(drrec.backtest(frame, [config, "buy-again"], periods=1).gains) == ["buy-again", "best-sellers"]
    with pytest.raises(TypeError, match="read_all"):
        drrec.backtest(pa.Table.from_pandas(frame).to_reader(), "walk")

import concurrent.futures
import dataclasses
import gc
import inspect
import multiprocessing
import os
import pathlib
import pickle
import re
import signal
import subprocess
import sys
import threading
import types
import warnings

import numpy as np
import pytest

import drrec
from drrec import _keywords, _progress

DOCS = pathlib.Path(__file__).parents[2] / "docs/python.md"


@pytest.mark.filterwarnings("ignore::drrec.DataWarning")
@pytest.mark.parametrize(
    "name, options",
    [
        ("drgnn", {"dim": 32, "epochs": 12, "half_life": "5d", "precision": "mixed"}),
        ("lightgcn", {"dim": 8, "shift": "timeline", "patience": 1}),
        ("desmil", {"dim": 8, "epochs": 2, "lambda": 0.5}),
        ("ease", {"l2": 20}),
        ("buy-again", {}),
        ("blend", {"parts": "walk + mf dim=4 epochs=5"}),
        ("ranker", {"parts": "walk + chebyshev", "shift": "timeline", "windows": 2}),
    ],
)
def test_python_and_the_program_train_the_same_model(name, options, frame, program, tensors, tmp_path):
    log, theirs, ours = tmp_path / "log.csv", tmp_path / "theirs", tmp_path / "ours"
    frame.to_csv(log, index=False)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    program("train", name, "--train", log, "--seed", 7, "--out", theirs, *flags)
    drrec.train(name, frame, seed=7, threads=1, **options).save(ours)
    assert tensors(ours) == tensors(theirs)
    listed = program("recommend", ours, "--user", 3)["lists"][0]["items"]
    ids, scores = drrec.load(theirs).recommend(3)
    assert list(zip(ids, scores)) == [(int(entry["item"]), entry["score"]) for entry in listed]
    later = frame.assign(timestamp=frame.timestamp + np.timedelta64(30, "D"))
    later.to_csv(log, index=False)
    assert (
        drrec.load(ours).evaluate(later, keep_seen=True)
        == program("evaluate", ours, "--test", log, "--keep-seen")["test"]
    )


def test_the_validation_item_can_end_the_history():
    pairs = [(user, pair) for user in range(60) for pair in (user % 20, 20 + user % 7, (user + 1 + user // 20) % 20)]
    log = {"user": [user for user, _ in pairs for _ in "ab"], "item": [f"{h}{pair}" for _, pair in pairs for h in "ab"]}
    with pytest.warns(drrec.DataWarning, match="no times"):
        parts = drrec.split(log, "leave-one-out")
    model = drrec.train("walk", parts.train, valid=parts.valid, family="sequence", window=1, recency=8)
    assert model.evaluate(parts.test, k=1, valid_in_history=True)["recall@1"] == 1
    assert model.evaluate(parts.test, k=1)["recall@1"] < 0.2


def test_batches_histories_and_filters(model):
    ids, scores = model.recommend(3, k=5)
    assert ids.dtype == np.int64 and (ids % 2 == 1).all() and (np.diff(scores) <= 0).all()
    batch = model.recommend(np.tile([4, 3], 1500), k=5, deny=iter(ids[:1]))
    assert len(batch.ids) == 3000 and batch.ids[2999][:4].tolist() == ids[1:].tolist()
    assert model.recommend("3", allow=[ids[2], "what"]).ids.tolist() == [ids[2]]
    assert model.recommend(3, allow=[]).ids.size == 0 and model.recommend([]) == ([], [])
    with pytest.warns(drrec.DataWarning, match="such as 'what'"):
        guests = model.recommend(histories=[[101, 103], ["what"]], k=3)
    assert guests.popular == [False, True]
    assert guests.ids[0].tolist() == model.recommend(history=[101, 103], k=3).ids.tolist()
    assert model.recommend([3, 99], popular_for_unknown=True).popular == [False, True]
    assert (model.similar(101, k=3).ids % 2 == 1).all() and len(model.similar([101, 102]).ids) == 2
    varied = model.recommend(3, k=2, diversity=5, categories={item: item % 2 for item in range(100, 160)})
    assert (varied.ids % 2).tolist() == [1, 0]


@pytest.mark.parametrize(
    "call, error, text",
    [
        (lambda model, frame: model.recommend(99), drrec.Error, 'no user "99"; pass their items to history='),
        (lambda model, frame: model.recommend(True), TypeError, "text or a number"),
        (lambda model, frame: model.recommend(), TypeError, "needs a user"),
        (lambda model, frame: model.recommend(3, k=0), drrec.OptionError, "option k needs"),
        (lambda model, frame: model.recommend(3, k=2**70), drrec.OptionError, "option k needs"),
        (lambda model, frame: model.recommend(3, deny="tea"), TypeError, "deny needs a list"),
        (lambda model, frame: model.recommend(history="tea"), TypeError, "history needs a list"),
        (lambda model, frame: model.evaluate(frame, k=[]), drrec.OptionError, "k needs"),
        (lambda model, frame: drrec.train("gnn", frame), drrec.OptionError, 'no model named "gnn"'),
        (lambda model, frame: drrec.train(frame, "drgnn"), TypeError, "name comes first"),
        (lambda model, frame: drrec.train("drgnn", frame, dim=-1), drrec.OptionError, "option dim needs"),
        (lambda model, frame: drrec.train("drgnn", frame, dim=[8]), TypeError, "dim needs"),
        (lambda model, frame: drrec.train("drgnn", frame, dims=8), TypeError, "'dims'"),
        (lambda model, frame: drrec.train("drgnn", frame, shift="time"), drrec.OptionError, "option shift needs"),
        (
            lambda model, frame: drrec.train("desmil", frame, epochs=1, dim=60000, hidden=60000),
            drrec.Error,
            "lower .*=60000",
        ),
        (lambda model, frame: drrec.auto(frame, budget="soon"), drrec.OptionError, "budget needs"),
        (lambda model, frame: drrec.load(__file__), drrec.Error, "test_model.py"),
        (lambda model, frame: drrec.Model("drgnn"), TypeError, "drrec.train"),
    ],
)
def test_errors_name_the_keyword(call, error, text, model, frame):
    with pytest.raises(error, match=text):
        call(model, frame)


def test_a_checkpoint_is_resumed_and_never_overwritten(frame, tensors, tmp_path):
    drrec.train("mf", frame, epochs=3, checkpoint=tmp_path / "state")
    with pytest.raises(FileExistsError, match="resume=True"):
        drrec.train("mf", frame, epochs=6, checkpoint=tmp_path / "state")
    resumed = drrec.train("mf", frame, epochs=6, checkpoint=tmp_path / "state", resume=True)
    assert tensors(resumed) == tensors(drrec.train("mf", frame, epochs=6))


def test_an_option_with_no_effect_warns(frame):
    with pytest.warns(drrec.DataWarning, match="dim has no effect on walk"):
        drrec.train("walk", frame, dim=8, no_tune=True)


def test_vectors_are_views_that_keep_their_model_alive(frame):
    model = drrec.train("mf", frame, dim=8, epochs=3)
    users, items = model.user_vectors, model.item_vectors
    assert np.shares_memory(items, model.item_vectors) and not items.flags.writeable
    best = model.recommend(model.user_ids[0], k=1, keep_seen=True).scores[0]
    del model
    gc.collect()
    drrec.train("mf", frame, dim=8, epochs=3, seed=2)
    assert (items @ users[0]).max() == pytest.approx(best, rel=1e-5)
    with pytest.raises(drrec.Error, match="has no vectors"):
        print(drrec.train("walk", frame, no_tune=True).item_vectors)


def test_update_drift_and_explain(model, frame):
    day = frame.tail(300).assign(item_id=frame.item_id // 50 + 200, timestamp=frame.timestamp + np.timedelta64(9, "D"))
    drift = model.drift(day, names={202: "<b>Mug"})
    assert drift.drifted and drift.risen[0].item == 202 and drift.new_item_share == 1
    assert "202: &#60;b&#62;Mug" in drift.report and "<b>" not in drift._repr_html_()
    updated = model.update(day)
    assert updated.changes["new_items"] == 2 and len(updated.item_ids) == len(model.item_ids) + 2
    ids, scores = updated.recommend(3)
    why = updated.explain(3, ids[0])
    assert sum(reason.contribution for reason in why.because) + why.remainder == pytest.approx(scores[0], abs=1e-5)


@pytest.mark.filterwarnings("ignore:No simple model", "ignore:.* of the held-out pairs are repeats")
def test_auto_finds_what_the_program_finds(frame, program, tensors, tmp_path):
    parts = drrec.split(frame, "popularity")
    frame.to_csv(tmp_path / "log.csv", index=False)
    theirs = program("auto", tmp_path / "log.csv", "--trials", 6, "--dim", 4, "--out", tmp_path / "found")
    result = drrec.auto(frame, trials=6, dim=4, budget=600)
    assert tensors(result.model) == tensors(tmp_path / "found/model.safetensors")
    assert all(getattr(result, key) == theirs[key] for key in ("verdict", "valid", "gain", "simple", "baseline"))
    assert result.verdict in result.report and result._repr_html_().startswith("<iframe") and result.test is None
    again = drrec.train(data=frame, **result.config)
    assert again.recommend(3).ids.tolist() == result.model.recommend(3).ids.tolist()
    tested = drrec.auto(parts.train, valid=parts.valid, test=parts.test, trials=4, dim=4)
    assert tested.test == tested.model.evaluate(parts.test)
    assert dataclasses.is_dataclass(pickle.loads(pickle.dumps(tested)))


def test_models_pickle_and_work_in_threads_and_after_fork(model, frame):
    def work():
        fitted = drrec.train("ease", frame, no_tune=True)
        return model.recommend(range(60)).ids[7].tolist(), fitted.recommend(3).ids.tolist()

    expected = work()
    copy = pickle.loads(pickle.dumps(model))
    assert copy.recommend(7).ids.tolist() == expected[0] and copy.history == model.history and len(copy.history) == 20
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: work(), range(8))) == [expected] * 8
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of a fork beside other libraries' threads.
        child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(work() != expected))
        child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("call", ["train", "update", "auto"])
def test_a_long_call_lets_other_threads_run_and_heeds_ctrl_c(call, model, frame):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        if call == "train":
            drrec.train("desmil", frame, epochs=10**9)
        elif call == "update":
            model.update(frame.assign(user_id=77), epochs=10**9)
        else:
            drrec.auto(frame, budget="1h", dim=1024)


def test_progress_suits_a_terminal_and_a_notebook(frame, monkeypatch, capsys):
    def train_until_shown(is_shown, **keywords):
        def show(self, *arguments):
            self.started -= 2
            plain(self, *arguments)
            if is_shown():
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(_progress.Progress, "__call__", show)
            drrec.train("mf", frame, epochs=10**9, **keywords)

    plain, shown = _progress.Progress.__call__, []
    train_until_shown(lambda: True)
    assert capsys.readouterr().err == ""
    train_until_shown(lambda: True, progress=True)
    assert re.fullmatch(r"\[ +\] \d+ s, epoch \d+, loss \S+\r +\r", capsys.readouterr().err)
    handle = types.SimpleNamespace(update=shown.append)
    display = types.SimpleNamespace(HTML=str, display=lambda markup, display_id: shown.append(markup) or handle)
    monkeypatch.setattr(_progress, "notebook_display", lambda: display)
    train_until_shown(lambda: shown)
    assert shown[0].startswith("<progress") and shown[-1] == ""


def test_keywords_docstrings_and_stubs_follow_the_option_tables(program):
    for model in program("models")["models"]:
        for option in model["options"]:
            assert _keywords.keyword_of(option["name"]) in inspect.signature(drrec.train).parameters
            assert option["name"] in ("seed", "family") or option["help"] in " ".join(drrec.train.__doc__.split())
    assert pathlib.Path(_keywords.__file__).with_suffix(".pyi").read_text() == _keywords.stub()


def test_importing_needs_only_numpy():
    code = "import sys, drrec; print({'torch', 'pandas', 'scipy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.filterwarnings("ignore::drrec.DataWarning")
def test_the_manuals_examples_run(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.assign(user_id=frame.user_id.astype(str).replace({"3": "ann", "4": "bo"})).to_parquet("sales.parquet")
    monkeypatch.setattr(drrec, "auto", lambda *data, auto=drrec.auto, **keywords: auto(*data, **keywords, trials=3))
    names = {}
    example = DOCS.parents[1].joinpath("python/examples/robust_lightgcn.py").read_text()
    for block in re.findall(
        r"```python\n(.*?)```", DOCS.read_text() + DOCS.parents[1].joinpath("README.md").read_text(), re.S
    ):
        if "torch" in block:
            assert all(line in example for line in block.splitlines())
        else:
            exec(block, names)
    assert len(names["ids"]) > 0 and (tmp_path / "report.html").exists()

"""The Loader's state, and what goes with it: skipping, tracing, the plan and the statistics."""

import copy
import json
import os
import pickle
import random
import shutil
import time
from itertools import islice, product

import pytest
from loader_data import ids_of, in_step, numbered, prepared, ranks, rows_of

import tokenmill
from tokenmill import Dataset, Loader

pytestmark = pytest.mark.filterwarnings("ignore:.*drops the ends of documents")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("resume")
    return [prepared(root / "a", seed=1), prepared(root / "b", 30, seed=2, format="llmc")]


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def resumed(loader, state, **options):
    loader.load_state_dict(state, **options)
    return loader


@pytest.mark.parametrize("case", range(20))
def test_resuming_again_and_again_with_other_ranks_gives_the_unbroken_run(folders, tmp_path, case):
    rng = random.Random(case)
    options = {
        "shuffle": rng.choice(["global", "block", "none"]),
        "packing": rng.choice(["concat", "best_fit", "pad"]),
        "schedule": {5: [1, 4], 30: [3, 1]},
        "steps": 50,
        "drop_last": False,
        "cache_dir": tmp_path,
    }
    whole = Loader(folders, 16, 6, **options)
    state, expected, rows, traces = saved(whole), rows_of(whole), [], []
    for steps in [*rng.choices(range(6), k=4), 10**6]:
        world_size = rng.choice([1, 2, 3, 8]) if steps < 10 else 2
        batch_size = rng.randint(1, 12 // world_size)
        loaders = [resumed(x, state) for x in ranks(world_size, folders, 16, batch_size, **options)]
        for batches in islice(zip(*loaders, strict=True), steps):
            rows += rows_of(batches)
            traces.append(loaders[0].trace(len(traces)))
        state = saved(loaders[0])
        assert all(saved(loader) == state for loader in loaders)
        assert (state["step"], state["samples"]) == (len(traces), min(len(rows), 300))
    assert rows[:300] == expected
    assert all(set(row["labels"]) == {-100} for row in rows[300:])
    assert len(loaders[0]) == len(traces)
    assert [loaders[0].trace(step) for step in range(len(traces))] == traces


def test_the_state_is_small_and_counts_only_delivered_samples(folders):
    loader = Loader(folders, 16, 2, prefetch=50)
    next(iter(loader))
    time.sleep(0.05)
    assert saved(loader)["samples"] == 2
    assert saved(loader)["order_version"] == 1
    assert len(json.dumps(saved(loader))) < 700


def test_a_state_that_version_1_wrote_is_read(tmp_path):
    state = {
        "order_version": 1,
        "lap": 0,
        "step": 5,
        "samples": 10,
        "settings": {
            "seq_len": "1",
            "seed": "0",
            "shuffle": "global",
            "window": "",
            "packing": "concat",
            "shift_labels": "False",
            "mix": "weights",
            "drop_last": "",
        },
        "sources": [
            {"data": "651c2f94dbe9cce2", "tokens": 100, "samples": 100},
            {"data": "c4cc8fa30c7ffa0d", "tokens": 20, "samples": 20},
        ],
        "paces": [{"step": 0, "sample": 0, "width": 2}],
        "finish": [{"step": 9, "sample": 18}],
        "schedule": [{"step": 7, "sample": 14}],
        "stated_weights": "097acdf69c47f262",
        "phases": [
            {"sample": 0, "weights": [100, 20]},
            {"sample": 14, "weights": [281474976710656, 281474976710656]},
        ],
    }
    sources = [numbered(tmp_path / "a", 100), numbered(tmp_path / "b", 20, first=500)]
    loader = Loader(sources, 1, 4, steps=9, schedule={7: [1, 1]})
    assert ids_of(resumed(loader, state)) == [78, 99, 85, 69, 519, 21, 509, 28]


def test_a_finished_run_stays_finished_unless_it_is_made_longer(folders):
    short = Loader(folders, 16, 4, steps=5)
    rows = rows_of(short)
    assert rows_of(resumed(Loader(folders, 16, 4, steps=5), saved(short))) == []
    shorter = resumed(Loader(folders, 16, 4, steps=3), saved(short))
    assert rows_of(shorter) == []
    longer = resumed(Loader(folders, 16, 4, steps=9), saved(shorter))
    assert rows + rows_of(longer) == rows_of(Loader(folders, 16, 4, steps=9))


@pytest.mark.parametrize("steps", [0, 3, None])
def test_a_loop_of_epochs_resumes_or_is_refused(folders, steps):
    def train(loader):
        rows = []
        for epoch in range(loader.epoch, 3):
            loader.set_epoch(epoch)
            rows += rows_of(loader)
        return rows

    loader = Loader(folders, 16, 4)
    rows = rows_of(loader) + rows_of(islice(loader, steps))
    other = resumed(Loader(folders, 16, 4), saved(loader))
    with pytest.raises(tokenmill.UsageError, match=r"set_epoch\(0\) would repeat .* epoch 1"):
        other.set_epoch(0)
    assert rows + train(other) == train(Loader(folders, 16, 4))


def test_a_later_lap_resumes(folders):
    loader = Loader(folders, 16, 4)
    rows_of(loader)
    next(iter(loader))
    other = resumed(Loader(folders, 16, 4), saved(loader))
    other.set_epoch(1)
    assert rows_of(other) == rows_of(loader)


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ({"seq_len": 8}, "seq_len was 16, and is now 8; go back"),
        ({"seed": 1, "shift_labels": True}, "seed was 0, .*shift_labels was False"),
        ({"shuffle": "global"}, "shuffle was block, and is now global; go back"),
        ({"window": 2}, "window was 8"),
        ({"packing": "pad"}, "packing was concat"),
        ({"mix": "interleave"}, "mix was weights"),
        ({"resample": [None, 5]}, r"resample of .*/b was \d+, and is now 5"),
        ({"temperature": 2}, "new_weights=True"),
        ({"schedule": {9: [1, 1]}}, "new_weights=True"),
    ],
)
def test_changed_settings_are_refused_by_name(folders, changed, named):
    options = {"seq_len": 16, "batch_size": 2, "shuffle": "block"}
    state = saved(Loader(folders, **options)) | {"step": 1, "samples": 2}
    loader = Loader(folders, **options | changed)
    with pytest.raises(tokenmill.Error, match=named):
        loader.load_state_dict(state)
    assert loader.step == 0


def test_changed_data_is_refused_and_moved_data_is_not(folders, tmp_path):
    state = saved(Loader(folders, 16, 2))
    resumed(Loader([folders[0], shutil.copytree(folders[1], tmp_path / "moved")], 16, 2), state)
    other = prepared(tmp_path / "other", 30, seed=3)
    for sources, named in [
        ([folders[0], other], r"data of source 1 \(.*other"),
        (folders[::-1], "data of source 0 .*data of source 1"),
        (folders[:1], "number of sources was 2"),
    ]:
        with pytest.raises(tokenmill.Error, match=named):
            Loader(sources, 16, 2).load_state_dict(state, new_weights=True)
    state = saved(Loader(numbered(tmp_path / "foreign", 50), 1, 2))
    with pytest.raises(tokenmill.Error, match="data of source 0"):
        Loader(numbered(tmp_path / "foreign", 50, first=1), 1, 2).load_state_dict(state)
    with pytest.raises(tokenmill.Error, match="version 2 of the order"):
        Loader(folders, 16, 2).load_state_dict(state | {"order_version": 2})


def test_new_weights_hold_from_the_saved_place_and_repeat_nothing(tmp_path):
    a, b = numbered(tmp_path / "a", 500), numbered(tmp_path / "b", 500, first=1000)
    old = Loader({a: 9, b: 1}, 1, 10, steps=40)
    before = ids_of(islice(old, 10))
    new = resumed(Loader({a: 1, b: 4}, 1, 10, steps=40), saved(old), new_weights=True)
    after = ids_of(islice(new, 10))
    again = resumed(Loader({a: 1, b: 4}, 1, 10, steps=40), saved(new))
    after += ids_of(again)
    assert ids_of(new) == after[100:]
    assert (sum(i < 1000 for i in before), sum(i < 1000 for i in after)) == (90, 60)
    assert len(set(before + after)) == 400
    assert again.trace(3) == old.trace(3)
    assert [source.samples for source in again.plan().sources] == [150, 250]


def leaves(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


def test_a_damaged_state_is_refused_or_harmless(folders):
    options = {"steps": 20, "schedule": {5: [1, 2]}}
    loader = Loader(folders, 16, 2, **options)
    loader.skip(7)
    state, refused = saved(loader), 0
    wrong_values = (None, -1, 0, 3, 2**62, 2**64 - 1, 2**70, 0.5, "x", [], {})
    for (node, key), wrong in product(list(leaves(state)), wrong_values):
        kept, node[key] = node[key], wrong
        try:
            loader.load_state_dict(state)
        except tokenmill.Error:
            refused += 1
        else:
            list(islice(loader, 2))
            loader.load_state_dict(saved(loader))
        node[key] = kept
    assert refused > 400
    for wrong in ({}, None, "state", {"step": object()}):
        with pytest.raises(tokenmill.Error, match="what state_dict"):
            loader.load_state_dict(wrong)


def test_copies_go_on_from_the_same_place(folders, monkeypatch):
    monkeypatch.chdir(folders[0].parent)
    loader = Loader({"a": 1, Dataset("b"): 2}, 16, 2)
    next(iter(loader))
    monkeypatch.chdir("/")
    copies = [pickle.loads(pickle.dumps(loader)), copy.deepcopy(loader)]
    view = pickle.loads(pickle.dumps(loader.samples()))
    rest = rows_of(loader)
    assert [rows_of(other) for other in copies] == [rest, rest]
    assert view[2]["labels"].tolist() == rest[0]["labels"]
    assert len(list(view)) == len(view)
    assert view[-1]["labels"].tolist() == view[len(view) - 1]["labels"].tolist()


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_goes_on_while_the_parents_threads_are_busy(folders):
    loader = Loader(folders, 16, 2, steps=10**6, threads=3, prefetch=64)
    batches, view = iter(loader), loader.samples()
    for _ in range(20):
        held = next(batches)
        if (child := os.fork()) == 0:
            right = False
            try:
                del held
                row = next(batches)["input_ids"][0].tolist()
                right = row == view[2 * loader.step - 2]["input_ids"].tolist()
                del batches, view, loader
            finally:
                os._exit(0 if right else 1)
        assert os.waitpid(child, 0)[1] == 0


def test_skipping_reads_nothing(folders, tmp_path):
    rows = rows_of(Loader(folders, 16, 2, steps=30))
    loader = Loader(folders, 16, 2, steps=30)
    batches = iter(loader)
    next(batches)
    loader.skip(10)
    assert rows_of(islice(batches, 1)) == rows[22:24]
    loader.skip(10**18)
    assert (loader.step, list(batches)) == (30, [])
    gone = Loader(shutil.copytree(folders[0], tmp_path / "gone"), 16, 2, stop="repeat")
    shutil.rmtree(tmp_path / "gone")
    gone.skip(10**17)
    assert saved(gone)["samples"] == 2 * 10**17


@pytest.mark.parametrize("packing", ["concat", "best_fit", "pad"])
def test_a_trace_names_the_record_of_every_token(folders, tmp_path, packing):
    loaders = ranks(2, folders, 40, 3, packing=packing, cache_dir=tmp_path, steps=8)
    rows = rows_of(in_step(loaders))
    for step in range(8):
        traced = [[] for _ in range(6)]
        for span in loaders[1].trace(step):
            row = rows[6 * step + span.row]
            assert (span.start, row["position_ids"][span.start]) == (len(traced[span.row]), 0)
            traced[span.row] += (tokens := row["input_ids"][span.start :][: span.length])
            assert Dataset(span.source).origin(span.document) == (span.file, span.line, None)
            record = (folders[0].parent / span.file).read_text().splitlines()[span.line - 1]
            assert bytes(t for t in tokens if t != 256).decode() in json.loads(record)["text"]
        for row, tokens in zip(rows[6 * step :], traced, strict=False):
            assert set(row["labels"][len(tokens) :]) <= {-100}
    with pytest.raises(IndexError, match="there are 8"):
        loaders[0].trace(8)


def test_the_plan_gives_tokens_and_epochs_and_warns_of_repetition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbered(tmp_path / "web", 4000)
    numbered(tmp_path / "co\x1bde", 100)
    plan = Loader({"web": 0.7, "co\x1bde": 0.3}, 10, 5, tokens=2e3).plan()
    assert str(plan).splitlines() == [
        "source    share  samples  tokens  epochs",
        "web         70%      140   1,400    0.35",
        r"co\x1bde    30%       60     600    6.00",
        "Steps: 40",
        r"warning: co\x1bde is repeated 6.0 times; lower its weight, or shorten the run",
    ]
    endless = Loader(["web", "co\x1bde"], 200, 5, stop="repeat")
    assert endless.plan().warnings == ["co\x1bde is left out: it doesn't fill one row"]
    assert "no end" in str(endless.plan())
    with pytest.raises(TypeError, match="no end"):
        len(endless)


def test_stats_tell_waiting_from_training(folders):
    loader = Loader(folders, 16, 2, steps=5)
    assert loader.stats()["wait_share"] == 0
    for _ in loader:
        time.sleep(0.05)
    stats = loader.stats()
    assert stats["batches"] == 5
    assert 0 < stats["wait_seconds"] <= stats["elapsed_seconds"] - 0.2
    assert stats["wait_share"] == stats["wait_seconds"] / stats["elapsed_seconds"]

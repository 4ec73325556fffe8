"""The Loader on conversations and preference pairs."""

import ctypes
import gc
import json
import os
import pickle
import random
import shutil
from collections import Counter
from itertools import islice
from pathlib import Path

import loader_oracle
import numpy as np
import pytest
from conversation_data import conversations_in, marked_shards, prepared_rows, random_rows
from loader_data import PACKINGS, in_step, prepared, ranks, rows_of
from prepared import manifest_of

import tokenmill
from tokenmill import Loader

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(drops the ends of documents|don't fit a row)"),
    pytest.mark.usefixtures("cache"),
]

ROOMY = 512  # Every conversation fits.
TIGHT = 200  # Some don't.
END = "<|im_end|>"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """By a name that starts with the task. Each has several shards."""
    root = tmp_path_factory.mktemp("finetune")
    made = {"pretrain": prepared(root / "pretrain", longest=600, shard_size=6000)}
    for task in ("sft", "dpo"):
        made[task] = prepared_rows(root / task, random_rows(task, 60), shard_size=6000)
        rows, name = random_rows(task, 25, seed=1), f"{task}-llmc"
        made[name] = prepared_rows(root / name, rows, shard_size=6000, format="llmc")
    assert all(len(manifest_of(out)["shards"]) > 1 for out in made.values())
    return made


def text_of(ids):
    return tokenmill.Tokenizer.load("bytes").decode(
        [i for i in ids if i != -100], skip_special_tokens=False
    )


def answers_in(messages):
    return "".join(turn["content"] + END for turn in messages if turn["role"] == "assistant")


def halves(batches):
    """The chosen rows of all of them, and the rejected ones."""
    sides = [], []
    for batch in batches:
        rows = rows_of([batch])
        sides[0].extend(rows[: len(rows) // 2])
        sides[1].extend(rows[len(rows) // 2 :])
    return sides


@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("packing", [None, "best_fit", "pad"])
def test_the_labels_are_the_answers_of_whole_conversations(folders, packing, shift_labels):
    loader = Loader(folders["sft"], ROOMY, 1, packing=packing, shift_labels=shift_labels)
    seen = [conversations_in(batch) for batch in loader]
    assert all(seen)
    assert (max(map(len, seen)) == 1) == (packing == "pad")
    stored = [ids.tolist() for ids in tokenmill.Dataset(folders["sft"])]
    answers = [answers_in(row["messages"]) for row in random_rows("sft", 60)]
    found = [(ids, text_of(labels)) for row in seen for ids, labels in row]
    if shift_labels:  # A full row's last token is only a label.
        assert sorted(text for _, text in found) == sorted(answers)
    else:
        assert sorted(found) == sorted(zip(stored, answers, strict=True))


@pytest.mark.parametrize("packing", [None, "best_fit"])
def test_the_nth_chosen_conversation_is_paired_with_the_nth_rejected(folders, packing):
    rows = random_rows("dpo", 60)
    numbers = []
    for batch in Loader(folders["dpo"], ROOMY, 4, packing=packing, drop_last=False):
        assert batch["input_ids"].shape == (8, ROOMY)
        chosen, rejected = (
            conversations_in({name: values[half] for name, values in batch.items()})
            for half in (slice(4), slice(4, 8))
        )
        assert packing or len(chosen) == 4
        for pair in zip(chosen, rejected, strict=True):
            numbers.append(int(text_of(pair[0][0]).split("user\n")[1].split(":")[0]))
            for (ids, labels), side in zip(pair, rows[numbers[-1]].values(), strict=True):
                assert all(turn["content"] in text_of(ids) for turn in side)
                assert text_of(labels) == answers_in(side[-1:])
    assert sorted(numbers) == list(range(60))


@pytest.mark.parametrize("seed", range(40))
def test_any_settings_give_the_specified_rows(folders, seed):
    rng = random.Random(seed)
    has_pairs = seed % 2 == 1
    names = ["dpo", "dpo-llmc"] if has_pairs else ["sft", "sft-llmc", "pretrain"]
    names = rng.sample(names, rng.randint(1, len(names)))
    seq_len, batch_size, world_size = (
        rng.choice([TIGHT, 333, ROOMY]),
        rng.randint(1, 3),
        rng.randint(1, 3),
    )
    options = {
        "seed": seed,
        "packing": rng.choice([None, *PACKINGS[has_pairs:]]),
        "shift_labels": rng.random() < 0.5,
        "shuffle": rng.choice(["global", "block", "none"]),
        "window": 2,
        "resample": [rng.choice([None, 5, 70]) for _ in names],
        "drop_last": False,
    } | rng.choice([{"epochs": 2}, {"steps": 9}, {"tokens": 20_000}])
    weights = [rng.randint(1, 5) for _ in names]
    sources = {folders[name]: weight for name, weight in zip(names, weights, strict=True)}
    batches = list(in_step(ranks(world_size, sources, seq_len, batch_size, **options)))
    padding = manifest_of(folders[names[0]])["tokenizer"]["eos"]["id"]
    for side, rows in enumerate(halves(batches) if has_pairs else [rows_of(batches)]):
        expected = list(
            loader_oracle.samples(
                [marked_shards(folder) for folder in sources],
                seq_len,
                padding=padding,
                tasks=[name.split("-")[0] for name in names],
                side=side,
                width=batch_size * world_size,
                weights=weights,
                **options,
            )
        )
        assert expected
        empty = loader_oracle.fields_of([], seq_len, options["shift_labels"], padding)
        assert rows == expected + [empty] * (-len(expected) % (batch_size * world_size))


def test_a_trained_token_that_is_also_the_padding_keeps_its_label(tmp_path):
    template = tmp_path / "eos.jinja"
    template.write_text(
        "{% for m in messages %}{{ m.role }}: {{ m.content + eos_token }}{% endfor %}"
    )
    data = prepared_rows(tmp_path / "data", random_rows("sft", 2)[1:], chat_template=str(template))
    (row,) = rows_of(Loader(data, ROOMY, 1))
    end = len(tokenmill.Dataset(data)[0])
    assert row["input_ids"][end - 1 :] == [256] * (ROOMY - end + 1)
    assert row["labels"][end - 1 :] == [256] + [-100] * (ROOMY - end)


@pytest.mark.parametrize("shift_labels", [False, True])
@pytest.mark.parametrize("packing", ["best_fit", "pad"])
@pytest.mark.parametrize("task", ["sft", "dpo"])
def test_what_does_not_fit_a_row_is_left_out_and_counted(folders, task, packing, shift_labels):
    def loader(seq_len):
        return Loader(folders[task], seq_len, 1, packing=packing, shift_labels=shift_labels)

    documents = [document for shard in marked_shards(folders[task]) for document in shard]
    needs = [(max(map(len, d)) if task == "dpo" else len(d)) - shift_labels for d in documents]
    too_long = sum(need > TIGHT for need in needs)
    assert 0 < too_long < len(needs)
    for _ in ("builds the index", "finds it"):
        with pytest.warns(match=f"left out, {too_long} in all; raise seq_len to {max(needs)},"):
            tight = loader(TIGHT)
    assert tight.plan().sources[0][-2:] == (too_long, max(needs))
    assert f"{too_long} in all" in str(tight.plan())
    found = sum(len(conversations_in(batch)) for batch in tight)
    assert found == (len(needs) - too_long) * (2 if task == "dpo" else 1)
    assert loader(max(needs) - 1).plan().warnings
    assert not loader(max(needs)).plan().warnings
    with pytest.raises(tokenmill.Error, match=r"none of its conversations fits.*raise seq_len"):
        loader(20)


@pytest.mark.parametrize("packing", ["best_fit", "pad"])
@pytest.mark.parametrize("task", ["sft", "dpo"])
def test_a_run_resumes_with_other_ranks_and_batches(folders, task, packing):
    def rows(batches):
        return list(zip(*halves(batches), strict=True)) if task == "dpo" else rows_of(batches)

    sources = {folders[task]: 2, folders[f"{task}-llmc"]: 1}
    options = {"packing": packing, "tokens": 48 * ROOMY * (2 if task == "dpo" else 1)}
    whole = rows(Loader(sources, ROOMY, 1, **options))
    assert len(whole) == 48
    before = ranks(2, sources, ROOMY, 3, **options)
    seen = rows(islice(in_step(before), 4))
    after = ranks(3, sources, ROOMY, 2, threads=2, **options)
    for loader in after:
        loader.load_state_dict(json.loads(json.dumps(before[1].state_dict())))
    assert seen + rows(in_step([pickle.loads(pickle.dumps(loader)) for loader in after])) == whole


def test_a_state_is_refused_for_other_masks_or_another_packing(folders, tmp_path):
    state = Loader(folders["sft"], ROOMY, 1).state_dict()
    Loader(folders["sft"], ROOMY, 1, packing="best_fit").load_state_dict(state)
    with pytest.raises(tokenmill.Error, match="packing was best_fit, and is now pad"):
        Loader(folders["sft"], ROOMY, 1, packing="pad").load_state_dict(state)
    last = prepared_rows(
        tmp_path / "last", random_rows("sft", 60), shard_size=6000, train_on="last"
    )
    with pytest.raises(tokenmill.Error, match="is not what it was"):
        Loader(last, ROOMY, 1).load_state_dict(state)
    mixed = [folders["sft"], folders["pretrain"]]
    with pytest.raises(tokenmill.Error, match="packing was None, and is now concat"):
        Loader(mixed, ROOMY, 1, packing="concat").load_state_dict(
            Loader(mixed, ROOMY, 1).state_dict()
        )


@pytest.mark.parametrize("packing", ["best_fit", "pad"])
def test_samples_traces_and_plans_of_pairs(folders, packing):
    fields = ["input_ids", "position_ids", "cu_seqlens"]
    loader = Loader(folders["dpo"], ROOMY, 3, packing=packing, steps=2, fields=fields)
    batch = list(loader)[1]
    assert batch["cu_seqlens"].tolist() == [*np.flatnonzero(batch["position_ids"] == 0), 6 * ROOMY]
    assert loader.plan().sources[0].tokens == 2 * batch["input_ids"].size
    sample = loader.samples()[4]
    assert list(sample) == fields[:2]
    assert sample["input_ids"].tolist() == batch["input_ids"][[1, 4]].tolist()
    pairs = [pair for shard in marked_shards(folders["dpo"]) for pair in shard]
    spans = loader.trace(1)
    assert {span.row for span in spans} == set(range(6))
    for span in spans:
        ids = batch["input_ids"][span.row, span.start : span.start + span.length].tolist()
        assert ids == pairs[span.document][span.row // 3]
        assert span.line == span.document + 1


def test_what_would_lose_pairs_or_masks_is_refused(folders):
    for other in ("sft", "pretrain"):
        with pytest.raises(
            tokenmill.UsageError, match=rf"dpo holds preference pairs, and \S+{other}"
        ):
            Loader([folders[other], folders["dpo"]], ROOMY, 1)
    with pytest.raises(tokenmill.UsageError, match="would cut apart"):
        Loader(folders["dpo"], ROOMY, 1, packing="concat")
    with pytest.raises(tokenmill.UsageError, match="batch_size must be from 1 to 1023"):
        Loader(folders["dpo"], 2**20, 1024)
    with pytest.raises(tokenmill.Error, match="without its mask; give that folder"):
        Loader(folders["sft"] / "train", ROOMY, 1)


@pytest.mark.parametrize("task", ["sft", "dpo"])
def test_a_damaged_mask_is_an_error(folders, tmp_path, task):
    data = shutil.copytree(folders[task], tmp_path / "data")
    mask = min(data.glob("train/*.mask"))
    sound = mask.read_bytes()
    for content, problem in [(sound[:-1], "manifest says"), (b"\1" + sound[1:], "checksum")]:
        mask.write_bytes(content)
        with pytest.raises(tokenmill.Error, match=rf"\.mask: .*{problem}"):
            list(Loader(data, ROOMY, 1))
    mask.unlink()
    with pytest.raises(tokenmill.Error, match=r"\.mask"):
        list(Loader(data, ROOMY, 1))
    mask.write_bytes(sound)
    loader = Loader(data, ROOMY, 1, prefetch=0)
    list(loader)
    os.utime(mask, ns=(0, 10**9))
    with pytest.raises(tokenmill.Error, match=r"\.mask: it changed"):
        list(loader)


def test_a_mask_too_large_to_sum_at_once_is_checked_as_it_is_read(tmp_path):
    data = prepared_rows(tmp_path / "data", random_rows("dpo", 60, longest=9000))
    (mask,) = data.glob("train/*.mask")
    sound = mask.read_bytes()
    assert len(sound) > 2**20
    split = sound.rindex(2)

    def change(at, marks):
        mask.write_bytes(sound[:at] + marks + sound[at + len(marks) :])

    for marks in (b"\0", b"\0\2"):
        change(split, marks)
        with pytest.raises(tokenmill.Error, match=r"\.mask: it is damaged: its pairs"):
            Loader(data, 40_000, 1)
    change(0, b"")
    spans = Loader(data, 40_000, 60, shuffle="none").trace(0)
    assert [span.token for span in spans[60:]] == np.flatnonzero(
        np.frombuffer(sound, "u1") == 2
    ).tolist()
    change(split + 5, b"\2")
    with pytest.raises(tokenmill.Error, match="neither trained nor untrained"):
        list(Loader(data, 40_000, 1))


def bytes_allocated():
    class Usage(ctypes.Structure):
        _fields_ = (("words", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Usage
    words = mallinfo2().words
    return words[4] + words[7]  # hblkhd and uordblks


def bytes_read():
    return int(Path("/proc/thread-self/io").read_text().split()[1])


@pytest.mark.parametrize("task", ["sft", "dpo"])
def test_oversampling_costs_nothing_a_copy(folders, cache, request, task):
    gc.disable()  # It would free other tests' memory meanwhile.
    request.addfinalizer(gc.enable)
    rows = len(Loader(folders[task], ROOMY, 1))

    def cost(times):
        """Of starting, and of making the run's last batches. An index of 1,000 copies would take
        over 100 KB."""
        allocated, read = bytes_allocated(), bytes_read()
        loader = Loader(folders[task], ROOMY, 1, resample=times * rows, prefetch=0)
        loader.skip((times - 1) * rows)
        assert sum(1 for _ in loader) == rows
        on_disk = sum(path.stat().st_size for path in cache.iterdir())
        return np.array([bytes_allocated() - allocated, bytes_read() - read, on_disk])

    cost(1)
    once = cost(1)
    for times in (1000, 10**15):  # No loop over the last would ever end.
        assert (cost(times) - once <= [20_000, 100, 0]).all()


def test_oversampling_repeats_each_conversation_equally(folders):
    small, large = folders["sft-llmc"], folders["sft"]
    rows = len(Loader(small, ROOMY, 1))
    loader = Loader([small, large], ROOMY, 50, resample={small: 30 * rows}, drop_last=False)
    counts = Counter(tuple(ids) for batch in loader for ids, _ in conversations_in(batch))
    stored = [(small, 30), (large, 1)]
    assert counts == {tuple(d): n for folder, n in stored for d in tokenmill.Dataset(folder)}

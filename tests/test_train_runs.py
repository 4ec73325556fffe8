"""`tokenmill train`: learning, resuming, mixing and refusing."""

import json
import math
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
import torch
from conftest import NO_GPU
from prepared import COMMAND, prepare, snapshot
from trained import TINY, command, json_of, prepared_pile

import tokenmill
from tokenmill._train import run_folder
from tokenmill._train.feed import Feed
from tokenmill._train.learner import Learner
from tokenmill._train.prepared import Prepared
from tokenmill._train.settings import Settings

FULL = "--mixed-precision --adaptive-computation --multi-scale --sparse-core".split()
STORED = Path(__file__).parent / "data"
TIMES = ("seconds", "tokens_per_second", "data_wait_share", "peak_memory_mb")


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    return prepared_pile(tmp_path_factory.mktemp("pile") / "pile")


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(item) for key, item in value.items() if key not in TIMES}
    return [*map(without_times, value)] if isinstance(value, list) else value


def assert_same_run(first, second):
    weights = [run_folder.read_checkpoint(run)["model"] for run in (first, second)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    results = [json.loads((run / "results.json").read_text()) for run in (first, second)]
    assert without_times(results[0]) == without_times(results[1])


def at_step(monkeypatch, number, action):
    step = Learner.step

    def watched(self, batch, now, steps):
        if now == number:
            action()
        return step(self, batch, now, steps)

    monkeypatch.setattr(Learner, "step", watched)


def test_the_models_beat_a_unigram_model(pile, tmp_path):
    floor = json_of("train", pile, "-o", tmp_path / "unigram", "--model", "unigram", *TINY[4:])
    for name in ("resnet-bk", "transformer"):
        flags = ["--model", name, "--lr", 0.02, "--epochs", 2]
        results = json_of("train", pile, "-o", tmp_path / name, *TINY, *flags)
        for domain, found in results["held_out"]["domains"].items():
            assert found["loss"] < floor["held_out"]["domains"][domain]["loss"] - 0.5
        rows = (tokenmill.Dataset(pile).num_tokens - 1) // 32
        assert abs(results["steps"] - rows * 2 / 8) <= 1
        assert [epoch["tokens"] for epoch in results["epochs"]] == [
            floor["tokens"],
            results["tokens"],
        ]
        assert results["curve"][-1]["loss"] < results["curve"][0]["loss"] / 2
        assert json_of("eval", tmp_path / name, pile)["loss"] == results["held_out"]["loss"]


@pytest.mark.parametrize("flags", [FULL, ["--model", "transformer"]], ids=["full", "transformer"])
def test_on_random_tokens_perplexity_stays_at_their_number(tmp_path, flags):
    rng = random.Random(0)
    texts = ({"text": "".join(rng.choices("abcd", k=500))} for _ in range(100))
    prepare(texts, tmp_path / "data", val_fraction=0.3, eos="none")
    flags = [*TINY, *flags, "--n-layers", 1, "--lr", 0.02]
    held_out = json_of("train", tmp_path / "data", "-o", tmp_path / "run", *flags)["held_out"]
    # Chance can take it under 4 by a little. A model that sees the next token gets near 1.
    assert 3.995 < held_out["perplexity"] < 4.1


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason=NO_GPU)
        ),
    ],
)
def test_a_stopped_run_ends_as_one_that_never_stopped(pile, tmp_path, monkeypatch, device):
    flags = [pile, *TINY, *FULL, "--dropout", 0.1, "--data-limit", 1500, "--epochs", 3]
    flags += ["--val-tokens", 100, "--device", device, "--checkpoint-every", 4]
    assert json_of("train", *flags, "-o", tmp_path / "whole")["steps"] == 17

    def crash():
        raise OSError("the power failed")

    stops = [
        (0, lambda: os.kill(os.getpid(), signal.SIGTERM), 130, 1),
        (4, lambda: os.kill(os.getpid(), signal.SIGTERM), 130, 5),  # An epoch's end.
        (10, crash, 1, 8),
    ]
    for step, action, status, saved in stops:
        with monkeypatch.context() as patch:
            at_step(patch, step, action)
            assert command("train", *flags, "-o", tmp_path / "parts").status == status
        assert run_folder.read_checkpoint(tmp_path / "parts")["logbook"]["steps"] == saved
    assert "is not finished: it is at step 8 of 17" in command("eval", tmp_path / "parts", pile).err
    with monkeypatch.context() as patch:
        at_step(patch, 16, lambda: os.kill(os.getpid(), signal.SIGTERM))
        outcome = command("train", *flags, "-o", tmp_path / "parts")
    assert outcome.status == 130 and "Going on from step 8 of 17" in outcome.err
    # Only the last evaluation is left.
    assert "Going on from step 17 of 17" in command("train", *flags, "-o", tmp_path / "parts").err
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    before = snapshot(tmp_path / "parts")
    assert "Nothing to do" in command("train", *flags, "-o", tmp_path / "parts").out
    assert snapshot(tmp_path / "parts") == before


def test_kill_9_while_saving_loses_nothing_and_a_second_run_is_kept_out(pile, tmp_path):
    flags = ["train", pile, *TINY, "--epochs", 2, "--val-tokens", 0, "-o"]
    killed = [*COMMAND, *map(str, flags), tmp_path / "killed", "--checkpoint-every", "1"]
    with subprocess.Popen(killed, env=os.environ | {"OMP_NUM_THREADS": "1"}) as process:
        while not run_folder.is_run(tmp_path / "killed"):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        refusal = command(*flags, tmp_path / "killed", "--overwrite")
        process.kill()
    assert refusal.status == 1 and "another run is training in it" in refusal.err
    (tmp_path / "killed" / ".tokenmill-unfinished").write_bytes(b"half of a checkpoint")
    assert "Going on from" in command(*flags, tmp_path / "killed").err
    json_of(*flags, tmp_path / "whole")
    assert_same_run(tmp_path / "whole", tmp_path / "killed")


def test_a_stored_checkpoint_goes_on(tmp_path):
    """It was stopped halfway. Every release must open it."""
    stored = json.loads((STORED / "run-version-1.json").read_text())
    data = prepared_pile(tmp_path / "pile", count=60)
    shutil.copytree(STORED / "run-version-1", tmp_path / "run")
    assert json_of("eval", tmp_path / "run", data)["loss"] == pytest.approx(stored["halfway"], 1e-4)
    results = json_of("train", data, "-o", tmp_path / "run", *stored["flags"])
    assert results["held_out"]["loss"] == pytest.approx(stored["finished"], 1e-3)


def test_a_billion_tokens_are_only_a_number(pile):
    feed = Feed([Prepared(pile)], {}, Settings(tokens=10**12, data_limit=10**9, batch_size=8))
    assert feed.steps == 10**12 // 1024
    assert next(feed.batches())[0].shape == (8, 128)


def shares_of(folders, weights):
    settings = Settings(seq_len=4, batch_size=500, tokens=4 * 500)
    spans = Feed([*map(Prepared, folders)], weights, settings).loader.trace(0)
    rows = Counter(span.source.rpartition(os.sep)[2] for span in spans if span.start == 0)
    return {name: count / 500 for name, count in rows.items()}


def test_weights_are_shares_and_the_rest_goes_by_size(pile, tmp_path):
    sizes = {
        name: tokenmill.Dataset(pile, domain=name).num_tokens
        for name in ("Github", "DM Mathematics")
    }
    expected = {f"pile:{name}": 0.3 * size / sum(sizes.values()) for name, size in sizes.items()}
    found = shares_of([pile], {"Wikipedia (en)": 0.7})
    assert found == pytest.approx(expected | {"pile:Wikipedia (en)": 0.7}, abs=0.005)
    assert "pile:Github" not in shares_of([pile], {"Github": 0})
    other = prepared_pile(tmp_path / "other", count=40, seed=1, domain_field=None)
    found = shares_of([pile, other], {str(pile): 1, f"{other}/": 3})
    assert found == pytest.approx({"pile": 0.25, "other": 0.75}, abs=0.005)
    results = json_of("train", pile, other, "-o", tmp_path / "run", "--model", "unigram")
    assert {str(other), f"{pile}:Github"} < set(results["held_out"]["domains"])


def test_another_domain_is_another_run_and_a_tiny_one_is_left_out(tmp_path):
    rows = [{"text": name * 99, "d": name} for name in "ab"] + [{"text": "c", "d": "c"}]
    prepare(rows, tmp_path / "data", domain_field="d")
    flags = ["train", tmp_path / "data", "-o", tmp_path / "run", "--model", "unigram"]
    flags += ["--seq-len", 8, "--batch-size", 2, "--weight"]
    assert "'c' doesn't fill one row; drop its --weight" in command(*flags, "c=0.1").err
    outcome = command(*flags, "a=1")
    assert outcome.status == 0 and "data:c is left out" in outcome.err
    assert "it holds a run with --weight a=1" in command(*flags, "b=1").err


def test_the_unigram_model_counts_what_it_read(tmp_path):
    prepare([{"text": "a" * 33}], tmp_path / "a", eos="none")
    prepare([{"text": "aab"}], tmp_path / "b", eos="none")
    flags = ["--model", "unigram", "--seq-len", 32, "--batch-size", 1]
    assert json_of("train", tmp_path / "a", "-o", tmp_path / "run", *flags)["held_out"] is None
    loss = json_of("eval", tmp_path / "run", tmp_path / "b")["loss"]
    seen = run_folder.read_checkpoint(tmp_path / "run")["logbook"]["labels"]
    assert seen in (31, 32)  # The row may go round the end of the data.
    assert loss == pytest.approx(math.log(257 + seen) - math.log(1 + seen) / 2)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (
            "--model transformer --sparse-core",
            2,
            "--sparse-core does nothing for --model transformer",
        ),
        ("--model transformer --d-model 10", 2, "must be a multiple of --n-heads 4"),
        ("--epochs 1 --tokens 1M", 2, "pass --epochs or --tokens, not both"),
        ("--tokens 1.5", 2, "it takes a whole number, such as 500 or 20M"),
        ("--tokens 100", 2, "--tokens must be at least one step's, 4,096"),
        ("--batch-size 0", 2, "--batch-size must be from 1"),
        ("--lr nan", 2, "--lr must be a number above 0"),
        ("--batch-size 1K", 1, "doesn't fill one step of 128,000 tokens; lower --batch-size"),
        ("--data-limit 100", 1, "or raise --data-limit"),
        ("--weight Github", 2, "--weight takes NAME=W"),
        ("--weight github=0.5", 2, "no folder and no domain of the data (found: "),
        ("--weight Github=2", 2, "the weights sum to 2"),
        ("--weight Github=-1", 2, "must be a number from 0"),
        ("--device tpu", 2, "--device takes cpu, cuda"),
        ("--device cuda:99", 1, "GPU here; pass --device cpu"),
        ("--d-model 8 --batch-size 2 --lr 1e30", 1, "training diverged at step"),
    ],
)
def test_wrong_settings_name_the_fix(pile, tmp_path, flags, status, message):
    outcome = command("train", pile, "-o", tmp_path / "run", *flags.split())
    assert outcome.status == status and message in outcome.err


def test_wrong_data_names_the_fix(pile, tmp_path):
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    prepare([{"messages": chat}], tmp_path / "chat", chat_template="chatml")
    prepare([{"text": "a"}], tmp_path / "text", tokenizer="none", format="jsonl")
    prepare([{"text": "a"}], tmp_path / "no-eos", eos="none")
    for data, message in {
        (tmp_path / "absent",): "absent",
        (pile / "manifest.json",): "this is a file; pass a folder that `tokenmill prepare` wrote",
        (tmp_path / "chat",): "it holds conversations",
        (tmp_path / "text",): "it holds text, not tokens",
        (pile, tmp_path / "no-eos"): "no-eos: its tokenizer or EOS is not that of",
        (pile, pile): "is given twice",
    }.items():
        outcome = command("train", *data, "-o", tmp_path / "run")
        assert outcome.status in (1, 2) and message in outcome.err
    assert not (tmp_path / "run").exists()


def test_a_folder_that_holds_something_else_is_left_alone(pile, tmp_path):
    run, flags = tmp_path / "run", ["--model", "unigram"]
    json_of("train", pile, "-o", run, *flags)
    (run / "notes.txt").write_text("mine")
    before, other = snapshot(run), prepared_pile(tmp_path / "other", seed=1)
    for change, message in {
        (pile, "--seed", 1): "it holds a run with --seed 0; repeat that",
        (pile, "--epochs", 2): "it holds a run with no --epochs",
        (pile, "--weight", "Github=0.5"): "it holds a run with no --weight",
        (other,): "it holds a run with other data",
    }.items():
        assert message in command("train", *change, "-o", run, *flags).err
    assert snapshot(run) == before
    assert "it holds other files" in command("train", pile, "-o", other, *flags, "--overwrite").err

    content = bytearray(before[run_folder.CHECKPOINT])
    counts = run_folder.read_checkpoint(run)["model"]["counts"].numpy().tobytes()
    content[content.index(counts) + 800] ^= 1
    for damaged in (content, content[:-100], b""):
        (run / run_folder.CHECKPOINT).write_bytes(damaged)
        assert "it is damaged; restore a copy" in command("train", pile, "-o", run, *flags).err
    torch.save({"format_version": 2}, run / run_folder.CHECKPOINT)
    assert "format version 2" in command("eval", run, pile).err
    assert (
        json_of("train", pile, "-o", run, *flags, "--seed", 1, "--overwrite")["settings"]["seed"]
        == 1
    )
    assert (run / "notes.txt").read_text() == "mine"


def test_other_val_tokens_only_score_again(pile, tmp_path):
    flags = ["train", pile, "-o", tmp_path / "run", "--model", "unigram", "--val-tokens"]
    first, second = json_of(*flags, 10), json_of(*flags, 20)
    assert (first["held_out"]["tokens"], second["held_out"]["tokens"]) == (30, 60)
    assert first["seconds"] == second["seconds"] and len(second["epochs"]) == 1


def test_without_torch_it_names_the_extra(pile, tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    for words in (["train", pile, "-o", tmp_path], ["eval", "gpt2", pile], ["bench", "pile"]):
        said = command(*words).err
        assert re.search(r"needs torch; run `(\S+ -m )?pip install 'tokenmill\[train\]'`", said)

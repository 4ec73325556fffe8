"""--dedup when it is stopped, and when its files are damaged."""

import gzip
import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from dedup_oracle import repetitive_texts, word
from prepared import COMMAND, jsonl, prepare, snapshot, stop_at_the_end, write

import tokenmill
from tokenmill import _prepare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OPTIONS = {
    "dedup": "exact,minhash,paragraphs",
    "shard_size": "200K",
    "set": "minhash.words=1,paragraphs.min_chars=12",
}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A plain file in pieces, and a group that is signed in several parts."""
    folder, texts = tmp_path_factory.mktemp("corpus"), repetitive_texts(2000)
    write(folder / "a.jsonl", jsonl(texts[:900]) + b"{bad\n")
    write(folder / "b.jsonl", jsonl(texts[900:950]))
    write(folder / "c.jsonl.gz", gzip.compress(jsonl(texts[950:1000]) * 40 + b"{bad\n"))
    write(folder / "d.jsonl.gz", gzip.compress(b"{bad\n" + jsonl(texts[1000:]) * 2))
    return folder


@pytest.fixture(scope="module")
def expected(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    prepare(corpus, out, **OPTIONS)
    return snapshot(out)


@pytest.fixture(scope="module")
def stopped(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("stopped")
    stop_at_the_end(corpus, out, **OPTIONS)
    return out


@pytest.fixture
def out(stopped, tmp_path):
    """An unfinished run in which every task is done."""
    return shutil.copytree(stopped, tmp_path / "out")


def remove(out, *patterns):
    for pattern in patterns:
        paths = list(out.glob(pattern))
        assert paths, pattern
        for path in paths:
            path.unlink()


def records_in(out):
    try:
        return sum(name.endswith(".commit") for name in os.listdir(out / ".unfinished"))
    except FileNotFoundError:
        return 0


def test_kills_change_nothing(corpus, expected, tmp_path):
    rng, kills, runs = random.Random(0), 0, 0
    while kills < 25:
        out = tmp_path / f"out{(runs := runs + 1)}"
        while not (out / "manifest.json").exists():
            way = rng.choice(["--runner=single", "--workers=2", "--workers=5"])
            memory = rng.choice(["--memory=64K", "--memory=1G"])
            command = [*COMMAND, "prepare", corpus, "-o", out, "--tokenizer=bytes", *FLAGS]
            command += [way, memory, "--tmp-dir", tmp_path / "tmp"]
            goal = records_in(out) + rng.randint(1, 5)
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
                while run.poll() is None and records_in(out) < goal:
                    time.sleep(0.0005)
                time.sleep(rng.uniform(0, 0.003))
                run.kill()
                assert run.wait() in (0, -signal.SIGKILL), run.stderr.read()
            kills += 1
        prepare(corpus, out, **OPTIONS)
        assert snapshot(out) == expected


def test_a_resume_with_other_means_does_only_what_is_missing(corpus, expected, out):
    remove(out, "train/*", ".unfinished/bands-1.*", ".unfinished/paragraphs-0.found")
    kept = {path: path.stat().st_mtime_ns for path in out.glob(".unfinished/[secb]*-*")}
    assert {path.suffix for path in kept} >= {".spill", ".bands", ".found", ".commit"}
    stop_at_the_end(corpus, out, memory="64K", workers=3, **OPTIONS)
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    report = prepare(corpus, out, **OPTIONS)
    assert (report["kept_shards"], report["decompressed_bytes"]) == (report["shards"], 0)
    assert snapshot(out) == expected


def test_signing_goes_on_from_the_middle_of_a_file(corpus, expected, out):
    last = max(out.glob(".unfinished/signed-*.spill"))
    assert not last.stem.endswith("-000000")
    last.unlink()
    report = prepare(corpus, out, **OPTIONS)
    assert 0 < report["decompressed_bytes"] < 600_000
    assert snapshot(out) == expected


@pytest.mark.parametrize("options", [OPTIONS, {"shuffle": 1}], ids=["dedup", "shuffle"])
def test_a_first_phase_is_kept_though_no_shard_is_written(options, corpus, tmp_path):
    stop_at_the_end(corpus, tmp_path, **options)
    remove(tmp_path, "train/*", "*.jsonl")
    assert prepare(corpus, tmp_path, **options)["decompressed_bytes"] == 0


def flip(data, rng):
    data[rng.randrange(len(data) // 20)] ^= 1 << rng.randrange(8)


def zero_the_end(data, _):
    data[len(data) // 2 :] = bytes(len(data) - len(data) // 2)


@pytest.mark.parametrize("damage", [flip, zero_the_end])
@pytest.mark.parametrize(
    ("name", "readers"),
    [
        ("signed-000000-000000.spill", []),
        ("signed-000000-000000.exact", ["exact-*"]),
        ("signed-000001-000000.bands", ["bands-*"]),
        ("signed-000001-000000.paragraphs", ["sifted-*"]),
        ("exact-0.found", []),
        ("bands-0.found", ["clusters-*"]),
        ("clusters-0.found", []),
        ("sifted-0.found", ["paragraphs-*"]),
        ("paragraphs-0.found", []),
    ],
)
def test_damage_is_noticed_and_mended(name, readers, damage, corpus, expected, out):
    remove(out, "train/*", *(f".unfinished/{pattern}" for pattern in readers))
    data = bytearray((out / ".unfinished" / name).read_bytes())
    damage(data, random.Random(name))
    write(out / ".unfinished" / name, data)
    with pytest.raises(tokenmill.Error, match=f"{name}: it was damaged; run the command again"):
        prepare(corpus, out, on_bad_file="skip", **OPTIONS)
    prepare(corpus, out, **OPTIONS)
    assert snapshot(out) == expected


@pytest.mark.parametrize("shuffle", [None, 1])
@pytest.mark.parametrize("log", ["rejects", "drop-examples", "duplicates", "dropped"])
@pytest.mark.parametrize("damage", [(b'"reason"', b'"season"'), (b"\n", b"\0"), (b"0 ", b"9 ")])
def test_a_damaged_draft_reaches_no_log(damage, log, shuffle, tmp_path):
    path = write(tmp_path / "in", jsonl(["a", "b", "a"]) + b"{bad\n")
    options, out = {"dedup": "exact", "keep_dropped": True, "shuffle": shuffle}, tmp_path / "out"
    prepare(path, tmp_path / "unbroken", **options)
    stop_at_the_end(path, out, **options)
    [draft] = out.glob(f".unfinished/*.{log}")
    write(draft, draft.read_bytes().replace(*damage))
    with pytest.raises(tokenmill.Error, match=f"{draft.name}: it was damaged; run the command"):
        prepare(path, out, **options)
    assert not (out / f"{log}.jsonl").exists()
    prepare(path, out, **options)
    assert snapshot(out) == snapshot(tmp_path / "unbroken")


def test_damage_cannot_make_a_sound_file_skipped(tmp_path):
    for name, data in [("a", jsonl(["a"])), ("b", jsonl(["b"])), ("c.jsonl", b"{bad\n")]:
        write(tmp_path / "in" / name, data)
    options, out = {"dedup": "exact", "on_bad_file": "skip"}, tmp_path / "out"
    stop_at_the_end(tmp_path / "in", out, **options)
    note = out / ".unfinished" / "skipped"
    note.write_text(note.read_text().replace('"input": 2', '"input": 0'))
    with pytest.raises(tokenmill.Error, match="skipped: it is damaged"):
        prepare(tmp_path / "in", out, **options)


def test_with_little_memory_signed_parts_end_sooner(tmp_path):
    """A part's index is held until it ends, and grows with the number of its runs."""
    texts = [f"{word(i % 30_000)} b c d e {'.' * 30}" for i in range(90_000)]
    path, out = write(tmp_path / "in", jsonl(texts)), tmp_path / "out"
    prepare(path, tmp_path / "roomy", dedup="minhash")
    stop_at_the_end(path, out, dedup="minhash", memory="64K")
    assert len(list(out.glob(".unfinished/signed-*.bands"))) > 1
    assert prepare(path, out, dedup="minhash")["documents"] == 30_000
    assert snapshot(out) == snapshot(tmp_path / "roomy")


def test_a_record_with_a_wrong_number_is_not_trusted(corpus, expected, out):
    path = out / ".unfinished" / "signed-000000-000000.commit"
    path.write_text(path.read_text().replace('"lines": ', '"lines": 1'))
    prepare(corpus, out, **OPTIONS)
    assert snapshot(out) == expected


PHASES = ["signing", "matching texts", "matching bands", "clustering", "sifting paragraphs"]
PHASES += ["matching paragraphs", "writing"]


def run(corpus, out, on_progress, **options):
    options = OPTIONS | options
    return _prepare.run([corpus], out, "bytes", options, on_progress=on_progress, on_warning=print)


def test_every_phase_is_shown_and_can_be_stopped(corpus, expected, tmp_path):
    shown = []

    def stop_at_a_new_phase(*now):
        if now[-1] and now[-1] not in shown:
            shown.append(now[-1])
            raise KeyboardInterrupt

    for _ in PHASES:
        with pytest.raises(KeyboardInterrupt):
            run(corpus, tmp_path, stop_at_a_new_phase)
    run(corpus, tmp_path, stop_at_a_new_phase)
    assert shown == PHASES
    assert snapshot(tmp_path) == expected


def test_the_calling_thread_can_be_stopped_within_a_task(corpus, out):
    def stop(bytes_read, bytes_total, _documents, _tokens, phase):
        if phase == "clustering":
            if 0 < bytes_read < bytes_total:
                raise KeyboardInterrupt
            time.sleep(0.11)  # So the next chance to show progress is taken.

    remove(out, ".unfinished/clusters-*")
    with pytest.raises(KeyboardInterrupt):
        run(corpus, out, stop, runner="single")
    assert not list(out.glob(".unfinished/clusters-*"))

"""Running the same command again: after a stop, after a change, and after the end."""

import gzip
import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest
import tokenizers
import zstandard
from prepared import COMMAND, cli, jsonl, prepare, random_texts, snapshot, stop_at_the_end, write

import tokenmill
from tokenmill import _prepare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = random_texts(900)
SHARD_SIZE = "100K"


@pytest.fixture
def corpus(tmp_path):
    """A plain file in pieces, compressed ones of many shards and batches, and a group."""
    folder = tmp_path / "corpus"
    data = b"".join(jsonl([*TEXTS[at : at + 100], " "]) + b"\n{bad\n" for at in range(0, 900, 100))
    write(folder / "a.jsonl", data)
    write(folder / "b.jsonl.gz", gzip.compress(data, 1))
    write(folder / "c.jsonl.zst", zstandard.compress(data))
    for i in range(8):
        write(folder / f"d{i}.jsonl", jsonl(TEXTS[20 * i : 20 * i + 20]))
    return folder


@pytest.fixture
def expected(corpus, tmp_path):
    prepare(corpus, tmp_path / "unbroken", shard_size=SHARD_SIZE)
    return snapshot(tmp_path / "unbroken")


@pytest.fixture
def out(corpus, tmp_path):
    """An unfinished run with all its shards."""
    stop_at_the_end(corpus, tmp_path / "out", shard_size=SHARD_SIZE)
    return tmp_path / "out"


def arguments(corpus, out):
    return ["prepare", corpus, "-o", out, "--tokenizer", "bytes", "--shard-size", SHARD_SIZE]


def records_in(out):
    try:
        return [name for name in os.listdir(out / ".unfinished") if name.endswith(".commit")]
    except FileNotFoundError:
        return []


def test_fifty_kills_change_nothing(corpus, expected, tmp_path):
    rng, kills, kept = random.Random(0), 0, []
    while kills < 50:
        out = tmp_path / f"out{len(kept)}"
        for _ in range(rng.randint(1, 9)):
            way = rng.choice(["--runner=single", "--workers=1", "--workers=2", "--workers=5"])
            # A point is some shards on from the last, and then a moment more.
            goal, delay = len(records_in(out)) + rng.randrange(12), rng.uniform(0, 0.003)
            command = [*COMMAND, *map(str, arguments(corpus, out)), way]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
                while run.poll() is None and not (out.exists() and len(records_in(out)) >= goal):
                    time.sleep(0.0005)
                time.sleep(delay)
                run.kill()
                assert run.wait() in (0, -signal.SIGKILL), run.stderr.read()
            if (out / "manifest.json").exists():
                break
            kills += 1
        report = prepare(corpus, out, shard_size=SHARD_SIZE)
        assert snapshot(out) == expected
        kept.append(report["kept_shards"] / report["shards"])
    assert any(0 < share < 1 for share in kept)


def test_a_write_that_the_system_refuses(corpus, expected, out):
    (out / "train" / "000000-000000.bin").unlink()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    result = cli(*arguments(corpus, out), preexec_fn=limit)
    assert result.returncode == 1
    assert "000000-000000.bin.tmp: cannot write it" in result.stderr
    result = cli(*arguments(corpus, out))
    assert "resuming an unfinished run" in result.stderr
    assert "kept from before" in result.stdout
    assert snapshot(out) == expected


def test_a_compressed_file_goes_on_from_the_middle(tmp_path):
    data = jsonl(random_texts(6000))
    path, out = write(tmp_path / "in.zst", zstandard.compress(data)), tmp_path / "out"
    whole = prepare(path, tmp_path / "unbroken", shard_size="500K")
    stop_at_the_end(path, out, shard_size="500K")
    *kept, last = sorted(out.glob("train/*.bin"))
    stamps = [file.stat().st_mtime_ns for file in kept]
    last.unlink()

    shown = []
    options = {"shard_size": "500K"}
    report = _prepare.run(
        [path], out, "bytes", options, on_progress=lambda *now: shown.append(now), on_warning=print
    )
    assert snapshot(out) == snapshot(tmp_path / "unbroken")
    assert [file.stat().st_mtime_ns for file in kept] == stamps
    assert report["kept_shards"] == len(kept) > 5
    assert 0 < report["decompressed_bytes"] < len(data) / 4
    size = path.stat().st_size
    assert shown[-1] == (size, size, whole["documents"], whole["tokens"], "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("one_line.json", json.dumps([{"text": t if len(t) % 9 else None} for t in TEXTS])),
        ("quoted.csv", "id,text\n" + "".join(f'1,"{t.replace(chr(34), "")}"\n' for t in TEXTS)),
    ],
    ids=["json", "csv"],
)
def test_records_need_not_be_lines(name, content, tmp_path):
    path, out = write(tmp_path / name, content.encode()), tmp_path / "out"
    options = {"shard_size": "200K", "max_rejects": "50%"}
    shards = prepare(path, tmp_path / "unbroken", **options)["shards"]
    assert shards > 3
    for kept in range(1, shards):
        stop_at_the_end(path, out, overwrite=True, **options)
        (out / "train" / f"000000-{kept:06}.bin").unlink()
        assert prepare(path, out, **options)["kept_shards"] == kept
        assert snapshot(out) == snapshot(tmp_path / "unbroken")


@pytest.mark.parametrize(
    "pattern", ["train/*1.bin", "train/*2.idx", ".unfinished/*.rejects", ".unfinished/*1.commit"]
)
def test_what_is_missing_or_cut_is_redone(pattern, corpus, expected, out):
    first, *_, last = sorted(out.glob(pattern))
    first.unlink()
    last.write_bytes(last.read_bytes()[:-5])
    report = prepare(corpus, out, shard_size=SHARD_SIZE)
    assert 0 < report["kept_shards"] < report["shards"] - 1
    assert snapshot(out) == expected


def grow(corpus):
    write(corpus / "d3.jsonl", (corpus / "d3.jsonl").read_bytes() + b"\n")


def edit_unseen(corpus):
    before = (corpus / "a.jsonl").stat()
    write(corpus / "a.jsonl", (corpus / "a.jsonl").read_bytes().replace(b"mill", b"hill"))
    os.utime(corpus / "a.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))


def another_tokenizer(corpus):
    model = tokenizers.models.WordLevel({"?": 0, "</s>": 1}, unk_token="?")
    tokenizers.Tokenizer(model).save(str(corpus.parent / "tokenizer.json"))
    return {"tokenizer": corpus.parent, "eos": "</s>"}


def another_version(corpus):
    for stored in corpus.parent.glob("out/**/*.json"):
        stored.write_text(json.dumps(json.loads(stored.read_text()) | {"tokenmill_version": "0.0"}))


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (grow, r"d3.jsonl has changed \(its size"),
        (edit_unseen, r"a.jsonl has changed \(its content"),
        (lambda corpus: os.utime(corpus / "d2.jsonl", (0, 2**31)), "d2.jsonl.*time|time.*d2.jsonl"),
        (lambda corpus: os.remove(corpus / "d1.jsonl"), "d1.jsonl is no longer"),
        (lambda corpus: os.link(corpus / "d1.jsonl", corpus / "e"), "e is a new input"),
        (lambda _: {"id_field": "id"}, '--id-field was unset and is now "id"'),
        (lambda _: {"shard_size": "1K"}, "--shard-size was 102400 and is now 1024"),
        (another_tokenizer, "the tokenizer was bytes"),
        (another_version, "version was 0.0"),
        (lambda _: {"strict": True}, "a.jsonl.*--strict"),
    ],
)
def test_a_change_is_named_and_costs_nothing(change, named, finished, corpus, out):
    if finished:
        prepare(corpus, out, shard_size=SHARD_SIZE)
    options = {"shard_size": SHARD_SIZE} | (change(corpus) or {})
    before = snapshot(out / "train")
    with pytest.raises(tokenmill.Error, match=named):
        prepare(corpus, out, **options)
    assert snapshot(out / "train") == before


def test_another_version_of_tokenizers_is_named(tmp_path, monkeypatch):
    path, out = write(tmp_path / "corpus" / "in", jsonl(["a"])), tmp_path / "out"
    options = another_tokenizer(path.parent)
    stop_at_the_end(path, out, **options)
    with monkeypatch.context() as patch:
        patch.setattr("tokenmill._fallback.LIBRARY", "tokenizers 0.0")
        with pytest.raises(tokenmill.Error, match=f"used tokenizers {tokenizers.__version__}, "):
            prepare(path, out, **options)
    assert prepare(path, out, **options)["kept_shards"] == 1


@pytest.mark.parametrize("shard_size", ["1G", "4K"])
def test_limits_may_change_and_apply_to_what_is_kept(shard_size, tmp_path):
    path = write(tmp_path / "in", jsonl(["text"] * 500) + b"{bad\n" * 20 + jsonl(["text"] * 480))
    out = tmp_path / "out"
    stop_at_the_end(path, out, shard_size=shard_size, max_rejects="50%")
    with pytest.raises(tokenmill.Error, match="20 of 1000 records are bad"):
        prepare(path, out, shard_size=shard_size)
    with pytest.raises(tokenmill.Error, match=r"line 501: .*--strict"):
        prepare(path, out, shard_size=shard_size, strict=True)
    report = prepare(path, out, shard_size=shard_size, max_rejects="2%")
    assert report["kept_shards"] == report["shards"]
    with pytest.raises(tokenmill.Error, match=r"20 of the 1000 .*--max-rejects now forbids"):
        prepare(path, out, shard_size=shard_size)


def test_mending_the_file_that_failed_keeps_the_rest(corpus, tmp_path):
    path, out = corpus / "c.jsonl.zst", tmp_path / "out"
    whole = path.read_bytes()
    write(path, whole[:-100])
    with pytest.raises(tokenmill.Error, match=r"c\.jsonl\.zst: .*truncated"):
        prepare(corpus, out, shard_size=SHARD_SIZE)
    write(path, zstandard.compress(jsonl(TEXTS[::-1])))
    with pytest.warns(UserWarning, match=r"c\.jsonl\.zst has changed"):
        assert prepare(corpus, out, shard_size=SHARD_SIZE)["kept_shards"] > 10
    prepare(corpus, tmp_path / "unbroken", shard_size=SHARD_SIZE)
    assert snapshot(out) == snapshot(tmp_path / "unbroken")


def test_overwrite_starts_over(corpus, expected, out):
    assert prepare(corpus, out, shard_size=SHARD_SIZE, overwrite=True)["kept_shards"] == 0
    assert snapshot(out) == expected


def test_a_finished_folder_is_left_alone(corpus, out):
    first = prepare(corpus, out, shard_size=SHARD_SIZE)
    times = {path: path.stat().st_mtime_ns for path in [out, *out.rglob("*")]}
    result = cli(*arguments(corpus, out), "--workers", "3")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Nothing to do")
    again = prepare(corpus, out, shard_size=SHARD_SIZE)
    assert (first["already_finished"], again["already_finished"]) == (False, True)
    assert again["tokens"] == first["tokens"]
    assert {path: path.stat().st_mtime_ns for path in [out, *out.rglob("*")]} == times

    (out / "train" / "000001-000000.idx").unlink()
    with pytest.raises(tokenmill.Error, match=r"000001-000000\.idx.*--overwrite"):
        prepare(corpus, out, shard_size=SHARD_SIZE)

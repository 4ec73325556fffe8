"""`convert`, and `verify` on the formats that it writes."""

import itertools
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import xxhash
from outside_readers import FORMATS, RECORD_FORMATS, rows_in
from prepared import COMMAND, cli, manifest_of, prepare, random_texts, snapshot, write

import tokenmill
from tokenmill import _convert

pytestmark = pytest.mark.filterwarnings("ignore")

OPTIONS = {"shard_size": "40K", "val_fraction": 0.2, "domain_field": "set", "id_field": "id"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    lines = [
        json.dumps(
            {"id": i, "text": text, "set": ["a b", "c"][i % 2], "m": {"x": [i / 2]}},
            separators=(",", ":"),
        )
        for i, text in enumerate(random_texts(120))
    ]
    write(folder / "a.jsonl", "\n".join([*lines[:100], "{bad", '{"text": ""}']).encode())
    write(folder / "b.jsonl", "\n".join(lines[100:]).encode())
    return folder


@pytest.fixture(scope="module")
def prepared(corpus, tmp_path_factory):
    """A function from a format and more options to a folder, which must be left as it is."""
    root = tmp_path_factory.mktemp("prepared")

    def folder(format, **options):
        out = root / "-".join([format, *options.values()])
        if not out.exists():
            prepare(corpus, out, format=format, **OPTIONS | options)
        return out

    return folder


@pytest.mark.parametrize(("before", "after"), list(itertools.permutations(FORMATS, 2)))
def test_it_writes_what_prepare_would(before, after, prepared, tmp_path):
    tokenmill.convert(prepared(before), tmp_path, format=after)
    assert snapshot(tmp_path) == snapshot(prepared(after))


@pytest.mark.parametrize("options", [{"keep_fields": "id,m,m.x"}, {"tokenizer": "none"}], ids=str)
@pytest.mark.parametrize("before", RECORD_FORMATS)
def test_fields_carry_over(before, options, prepared, tmp_path):
    for after in sorted({"parquet", "jsonl", "tfrecord"} - {before}):
        tokenmill.convert(prepared(before, **options), tmp_path / after, format=after)
        assert rows_in(tmp_path / after) == rows_in(prepared(after, **options))
        assert tokenmill.verify(tmp_path / after)["damaged"] == []


@pytest.mark.parametrize("format", ["megatron", "llmc"])
def test_merging(format, prepared, tmp_path):
    source = prepared("megatron")
    result = cli("convert", source, "-o", tmp_path, "--merge", "--format", format)
    assert f"as {format}: 4 shards, 120 documents" in result.stdout
    assert len(manifest_of(source)["shards"]) > 8
    assert tokenmill.verify(tmp_path)["damaged"] == []
    assert rows_in(tmp_path) == rows_in(source)
    for split in ("train", "val"):
        before, after = tokenmill.Dataset(source, split), tokenmill.Dataset(tmp_path, split)
        indices = range(len(before))
        assert list(map(after.origin, indices)) == list(map(before.origin, indices))


def test_format_version_1_is_converted(tmp_path):
    source = Path(__file__).parent / "data" / "format-version-1"
    tokenmill.convert(source, tmp_path, format="jsonl", merge=True)
    assert rows_in(tmp_path) == rows_in(source)


def test_fields_are_dropped_only_on_request(prepared, tmp_path):
    source = prepared("parquet", keep_fields="id,m,m.x")
    with pytest.raises(tokenmill.Error, match=r"can't hold its fields \(id,m,m.x\).*--drop-fields"):
        tokenmill.convert(source, tmp_path, format="megatron")
    with pytest.raises(tokenmill.Error, match="holds text"):
        tokenmill.convert(prepared("jsonl", tokenizer="none"), tmp_path, drop_fields=True)
    for format in ("megatron", "parquet"):
        tokenmill.convert(source, tmp_path / format, format=format, drop_fields=True)
        assert snapshot(tmp_path / format) == snapshot(prepared(format))


def test_no_folder_is_replaced_unasked(prepared, tmp_path):
    source = shutil.copytree(prepared("jsonl"), tmp_path / "source")
    out = shutil.copytree(prepared("arrow"), tmp_path / "out")
    with pytest.raises(tokenmill.UsageError, match="in place"):
        tokenmill.convert(source, source / "train/..", format="llmc", overwrite=True)
    with pytest.raises(tokenmill.UsageError, match="nothing to change"):
        tokenmill.convert(source, out)
    with pytest.raises(tokenmill.Error, match=r"earlier run.*--overwrite"):
        tokenmill.convert(source, out, format="llmc")
    tokenmill.convert(source, out, format="llmc", overwrite=True)
    assert (snapshot(source), snapshot(out)) == tuple(
        map(snapshot, map(prepared, ["jsonl", "llmc"]))
    )


def test_an_interrupted_run_leaves_no_manifest(prepared, tmp_path):
    source, out = prepared("megatron", shard_size="2K"), tmp_path / "out"

    def interrupt(_read, _total, documents, *_):
        if documents > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _convert.run(source, out, "arrow", False, False, False, on_progress=interrupt)
    assert not out.exists()

    with subprocess.Popen([*COMMAND, "convert", source, "-o", out, "--format=arrow"]) as run:
        while run.poll() is None and not any(out.glob("train/*/*")):
            time.sleep(0.0005)
        run.kill()
        assert run.wait() == -signal.SIGKILL
    assert not (out / "manifest.json").exists()
    tokenmill.convert(source, out, format="arrow")
    assert snapshot(out) == snapshot(prepared("arrow", shard_size="2K"))


def rewrite(out, change, suffix=None, mend_manifest=True):
    """Changes a file of the first shard, and returns the shard's name."""
    manifest = manifest_of(out)
    shard = manifest["shards"][0]
    file = next(file for file in shard["files"] if file["name"].endswith(suffix or ""))
    path = (out / shard["name"]).parent / file["name"]
    content = change(path.read_bytes())
    write(path, content)
    if mend_manifest:
        file.update(bytes=len(content), xxh3=xxhash.xxh3_64_hexdigest(content))
        write(out / "manifest.json", json.dumps(manifest).encode())
    return shard["name"]


def assert_damage_is_named(out, name, why):
    (damage,) = tokenmill.verify(out)["damaged"]
    assert damage["name"] == name
    assert why in damage["problem"]
    with pytest.raises(tokenmill.Error) as raised:
        tokenmill.convert(out, out.parent / "new", merge=True)
    assert str(raised.value) == damage["problem"]
    assert not (out.parent / "new").exists()


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize("format", FORMATS)
def test_a_changed_byte_is_noticed(format, prepared, tmp_path):
    out = shutil.copytree(prepared(format), tmp_path / "out")
    name = rewrite(out, lambda old: flip(old, len(old) // 4 * 2), mend_manifest=False)
    assert_damage_is_named(out, name, "checksum")


@pytest.mark.parametrize(
    ("format", "suffix", "change", "why"),
    [
        ("llmc", ".bin", lambda old: flip(old, 8), "header is damaged"),
        ("llmc", ".bin", lambda old: old[:-2] + b"\1\1", "id 257 is not"),
        ("llmc", ".ends", lambda old: bytes(8) + old[8:], "index is damaged"),
        ("jsonl", None, lambda old: old.replace(b",256]", b",257]"), "id 257 is not"),
        ("jsonl", None, lambda old: old.replace(b",256]", b"]"), "that the manifest counts"),
        ("jsonl", None, lambda old: old + old, "that the manifest counts"),
        ("jsonl", None, lambda old: old.replace(b"]}", b'],"a"}'), "line 1 is damaged"),
        ("jsonl", None, lambda old: old[:-1], "is damaged"),
        ("tfrecord", None, lambda old: flip(old, 50), "record 1 is damaged"),
        ("tfrecord", None, lambda old: old[:-1], "is damaged"),
        ("parquet", None, lambda old: old[:-9], "it is damaged"),
        ("arrow", None, lambda old: old[:-99], "it is damaged"),
        ("arrow", None, lambda old: old.replace(b"input_ids", b"input_idz"), "not input_ids"),
        ("arrow", None, lambda old: old.replace(b"\0\1\0\0", b"\0\1\0\xff"), "damaged"),
    ],
)
def test_a_matching_checksum_is_not_enough(format, suffix, change, why, prepared, tmp_path):
    out = shutil.copytree(prepared(format), tmp_path / "out")
    assert_damage_is_named(out, rewrite(out, change, suffix), why)


def test_a_shuffled_folder_keeps_its_order(corpus, tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    prepare(corpus, source, format="arrow", keep_fields="id,m.x", shuffle=1, **OPTIONS)
    tokenmill.convert(source, out, format="parquet", merge=True)
    assert rows_in(out) == rows_in(source)
    assert all(row["m.x"] == [row["id"] / 2] for row in rows_in(out))
    assert tokenmill.verify(out)["damaged"] == []

"""What `prepare` makes of each kind of input, good or bad."""

import base64
import bz2
import gzip
import json
import lzma
import os
import random
import re
from pathlib import Path

import pytest
import zstandard
from conftest import TEXT_FIELDS
from prepared import (
    cli,
    jsonl,
    manifest_of,
    origins_in,
    prepare,
    random_texts,
    rejects_in,
    texts_in,
    write,
)

import tokenmill

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

INPUTS = Path(__file__).parent / "data" / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_inputs(name, tmp_path):
    expected, out = EXPECTED[name], tmp_path / "out"
    result = cli("prepare", INPUTS / name, "-o", out, "--tokenizer", "bytes", "--json")
    assert result.returncode == expected["exit"], result.stderr
    if result.returncode:
        assert [word for word in expected["message_names"] if word not in result.stderr] == []
        assert len(result.stderr.splitlines()) == 1
        assert not out.exists()
        return
    report = json.loads(result.stdout)
    dropped = sum(report["dropped"].values())
    assert texts_in(out) == expected["texts"]
    assert [reject["line"] for reject in rejects_in(out)] == expected.get("rejected_lines", [])
    assert (report["repaired"], dropped) == (
        expected.get("repaired", 0),
        expected.get("dropped", 0),
    )
    assert report["records_read"] == report["documents"] + dropped + report["rejected"]
    assert ("warning" in result.stderr) == bool(report["rejected"] or report["repaired"])


def test_real_texts_are_read(shared, tmp_path):
    paths = [p for p in (shared / "data" / "text").iterdir() if {".txt", ".jsonl"} & {*p.suffixes}]
    assert len(paths) >= 10
    for path in paths:
        with (zstandard.open if path.suffix == ".zst" else open)(path, "rb") as stream:
            content = stream.read()
        field, texts = "text", [content.decode().replace("\r\n", "\n")]
        if path.suffix != ".txt":
            rows = [json.loads(line) for line in content.splitlines()]
            field = next(key for key in TEXT_FIELDS if key in rows[0])
            texts = [row[field] for row in rows]
        prepare(path, tmp_path / path.name, text_field=field, strict=True)
        assert texts_in(tmp_path / path.name) == [text for text in texts if text.strip()]


def test_damaged_records_fare_as_in_python(tmp_path):
    rng = random.Random(0)
    parts = [b"a", b" ", b"\\n", b"\\ud83c", b"\\udf3e", b"\\u00e9", "水".encode(), b"\\\\"]
    others = [b"NaN", b"-Infinity", b"-0.5E+400", b'[1, {"text": 2}]', b'"\\udc00"', b"true"]
    edits = [b"", *(bytes([byte]) for byte in b'"\\,:{}[]0.eu-\t\x00\xe6\xff')]
    lines = [b'{"text": "first"}'] * 2000
    for _ in range(20_000):
        text = b"x" + b"".join(rng.choices(parts, k=rng.randrange(30)))
        line = b'{"a": %s, "text": "%s", "b": %s}' % (rng.choice(others), text, rng.choice(others))
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(line))
            line = line[:at] + rng.choice(edits) + line[at + rng.randrange(2) :]
        lines.append(line)

    texts = [text_by_python(line) for line in lines]
    rejected = [(i + 1, line) for i, line in enumerate(lines) if texts[i] is None]

    out = tmp_path / "out"
    prepare(write(tmp_path / "in", b"\n".join(lines)), out, max_rejects="100%", shard_size="500K")
    assert 4000 < len(rejected) < 16_000
    assert texts_in(out) == [text for text in texts if text and text.strip()]
    assert [(reject["line"], as_it_was(reject)) for reject in rejects_in(out)] == rejected


def text_by_python(line):
    try:
        return re.sub(
            "[\ud800-\udfff]", "\ufffd", json.loads(line.decode(errors="replace"))["text"]
        )
    except (ValueError, KeyError, TypeError):
        return None


def as_it_was(reject):
    return base64.b64decode(reject.get("record_base64", "")) or reject["record"].encode()


@pytest.mark.parametrize(
    ("record", "field"),
    [
        ('{"Text": "yes"}', "text"),
        ('{"TEXT": "no", "text": "yes", "Text": "no"}', "text"),
        ('{"text": "no", "te\\u0078t": "yes"}', "text"),
        ('{"b": "no", "a": {"c": {"b": "no"}, "b": "yes"}, "ab": "no"}', "a.b"),
        ('{"a.b": "yes", "a": [{"b": "no"}]}', "a.b"),
    ],
)
def test_text_field(record, field, tmp_path):
    prepare(write(tmp_path / "in", record.encode()), tmp_path / "out", text_field=field)
    assert texts_in(tmp_path / "out") == ["yes"]


def test_ids_are_kept_as_spelled(tmp_path):
    ids = ['"caf\\u00e9"', "12345678901234567890123", "null"]
    lines = "".join(f'{{"text": "a", "meta": {{"id": {value}}}}}\n' for value in ids)
    with pytest.warns(UserWarning, match='1 document had no field "meta.id"'):
        prepare(write(tmp_path / "in", lines.encode()), tmp_path / "out", id_field="meta.id")
    assert [origin.id for origin in origins_in(tmp_path / "out")] == ["café", ids[1], None]


def long_window(data):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(data) + stream.flush()


@pytest.mark.parametrize(
    "compress", [gzip.compress, zstandard.compress, long_window, lzma.compress, bz2.compress]
)
def test_streams_in_many_parts_are_read_whole(compress, tmp_path):
    texts = random_texts(3000)
    data = jsonl(texts)
    parts = [compress(data[at : at + 300_001]) for at in range(0, len(data), 300_001)]
    prepare(write(tmp_path / "in", compress(b"").join([*parts, b""])), tmp_path / "out")
    assert texts_in(tmp_path / "out") == texts


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        zstandard.ZstdCompressor(write_checksum=True).compress,
        lzma.compress,
        bz2.compress,
    ],
)
def test_damaged_streams_fail(compress, tmp_path):
    data = compress(jsonl(random_texts(300)))
    cut = [data[:size] for size in (5, len(data) // 2, *range(len(data) - 9, len(data)))]
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at:][1:] for at in (len(data) - 20, -2)]
    for damaged in [*cut, *flipped, data + b"junk", data + data[:3]]:
        with pytest.raises(tokenmill.Error, match=r"in\.z: .*(truncated|corrupt)"):
            prepare(write(tmp_path / "in.z", damaged), tmp_path / "out")
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("line", ["[1, 2]", "[INFO] started", '{"text": "cut', "# a comment"])
def test_a_stray_first_line_is_only_a_reject(line, tmp_path):
    prepare(write(tmp_path / "in", line.encode() + b"\n" + jsonl(["a"])), tmp_path / "out")
    assert texts_in(tmp_path / "out") == ["a"]
    assert [reject["record"] for reject in rejects_in(tmp_path / "out")] == [line]


@pytest.mark.parametrize("shard_size", ["1G", "4K"])
def test_limits_on_rejects_hold_for_whole_files(shard_size, tmp_path):
    def run(good, bad, **options):
        path = write(tmp_path / "in", jsonl(["text"] * good) + b"{oops\n" * bad)
        return prepare(path, tmp_path / "out", shard_size=shard_size, overwrite=True, **options)

    assert run(1, 10)["rejected"] == 10
    assert run(1089, 11)["rejected"] == 11
    assert run(1088, 11, max_rejects="2%")["rejected"] == 11
    with pytest.raises(tokenmill.Error, match=r"11 of 1099 .*line 1089.*--max-rejects 2%"):
        run(1088, 11)
    with pytest.raises(tokenmill.Error, match=r"in: line 1089: invalid JSON.*--strict"):
        run(1088, 1, strict=True)
    assert not (tmp_path / "out" / "manifest.json").exists()


def test_a_wrong_field_fails_early_and_names_the_likely_one(tmp_path):
    path = write(tmp_path / "in", b'{"id": "a", "doc": {"body": "longer"}}\n' * 20_000)
    with pytest.raises(tokenmill.Error, match=r"first 10000 .*doc.body, id.*--text-field doc.body"):
        prepare(path, tmp_path / "out")


@pytest.mark.parametrize(("content", "why"), [(b"", "no records"), (jsonl(["\u3000"]), "empty")])
def test_a_run_with_no_document_fails(content, why, tmp_path):
    with pytest.raises(tokenmill.Error, match=why):
        prepare(write(tmp_path / "in", content), tmp_path / "out")


def test_folders_and_globs_are_read_in_order(tmp_path):
    data = tmp_path / "data"
    names = ["a/x.jsonl", "b/c/x.jsonl", "b/x.jsonl", os.fsdecode(b"z\xff\x1b.jsonl")]
    for number, name in enumerate(names):
        write(data / name, jsonl([str(number)]))
    write(data / "README.md", b"# Not data")
    (data / "b" / "loop").symlink_to(data)

    with pytest.warns(UserWarning, match="README.md"):
        prepare(data, data / "out")
    stored = [origin.file for origin in origins_in(data / "out")]
    assert stored == [*names[:3], "z\\xff\\x1b.jsonl"]
    with pytest.warns(UserWarning, match="given twice"):
        prepare([data / names[2], data / "**" / "*.jsonl"], data / "out", overwrite=True)
    assert texts_in(data / "out") == ["2", "0", "1", "3"]
    assert len(manifest_of(data / "out")["shards"]) == 1


@pytest.mark.parametrize("name", ["missing.jsonl", "*.zst"])
def test_a_missing_input_is_named(name, tmp_path):
    with pytest.raises(tokenmill.Error, match=re.escape(name)):
        prepare([write(tmp_path / "in", jsonl(["a"])), tmp_path / name], tmp_path / "out")

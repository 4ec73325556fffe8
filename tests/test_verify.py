"""`verify`, and opening folders that are damaged or that an earlier release wrote."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest
import xxhash
from prepared import cli, manifest_of, origins_in, texts_in, write

import tokenmill

# Never write this folder again: it stands for those that users have.
VERSION_1 = Path(__file__).parent / "data" / "format-version-1"
FIRST, SECOND = "train/000000-000000", "train/000001-000000"


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "out")


def damaged(out):
    return {damage["name"]: damage["problem"] for damage in tokenmill.verify(out)["damaged"]}


def test_format_version_1_is_read():
    assert texts_in(VERSION_1) == ["The mill turns.", "l'eau, 水車", "Grain\nand chaff", "Flour"]
    assert origins_in(VERSION_1) == [
        ("a.jsonl", 1, "one"),
        ("a.jsonl", 2, "2"),
        ("a.jsonl", 5, None),
        ("b.jsonl", 1, "four"),
    ]
    result = cli("verify", VERSION_1)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("is sound: 3 shards, 4 documents, 52 tokens\n")
    assert "Grain" in cli("inspect", VERSION_1).stdout


@pytest.mark.parametrize("suffix", [".bin", ".idx", ".origins", ".ids"])
def test_any_changed_byte_is_found(suffix, out):
    path = out / (FIRST + suffix)
    sound = path.read_bytes()
    for at in range(len(sound)):
        write(path, sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        assert list(damaged(out)) == [FIRST]
    assert path.name in damaged(out)[FIRST]


def test_every_damaged_shard_and_file_is_named(out):
    (out / f"{FIRST}.idx").unlink()
    os.truncate(out / f"{SECOND}.bin", 2)
    write(out / "train/000009-000000.bin", b"")
    write(out / "rejects.jsonl", b"")
    write(out / "tokenizer.json", b"{}")
    names = [FIRST, SECOND, "rejects.jsonl", "tokenizer.json", "train/000009-000000.bin"]
    plain, as_json = cli("verify", out), cli("verify", out, "--json")
    assert (plain.returncode, as_json.returncode) == (1, 1)
    assert [damage["name"] for damage in json.loads(as_json.stdout)["damaged"]] == names
    assert all(name in line for name, line in zip(names, plain.stdout.splitlines(), strict=True))
    assert "found 5 problems" in plain.stderr


@pytest.mark.parametrize(
    ("suffix", "at", "value", "why"),
    [
        (".bin", 0, struct.pack("<H", 257), "id 257 is not in the vocabulary"),
        (".idx", 34, struct.pack("<i", 3), "index is damaged"),
        (".idx", 42, struct.pack("<q", 2), "index is damaged"),
        (".idx", 66, struct.pack("<q", 0), "index is damaged"),
        (".origins", 0, struct.pack("<Q", 2), "origins are damaged"),
        (".origins", 8, struct.pack("<Q", 9), "origins are damaged"),
        (".origins", 40, struct.pack("<Q", 3), "origins are damaged"),
        (".origins", 24, struct.pack("<Q", 1), "counts of a.jsonl"),
        (".ids", 0, b"\xff", "origins are damaged"),
    ],
)
def test_a_matching_checksum_is_not_enough(suffix, at, value, why, out):
    path, manifest = out / (FIRST + suffix), manifest_of(out)
    content = path.read_bytes()
    write(path, content[:at] + value + content[at + len(value) :])
    (file,) = (file for file in manifest["shards"][0]["files"] if file["name"] == path.name)
    file["xxh3"] = xxhash.xxh3_64_hexdigest(path.read_bytes())
    write(out / "manifest.json", json.dumps(manifest).encode())
    (problem,) = damaged(out).values()
    assert why in problem


@pytest.mark.parametrize("where", [lambda m: m, lambda m: m["inputs"][0]], ids=["total", "input"])
@pytest.mark.parametrize("count", ["records_read", "repaired"])
def test_counts_must_add_up(where, count, out):
    manifest = manifest_of(out)
    where(manifest)[count] += 1
    write(out / "manifest.json", json.dumps(manifest).encode())
    assert "add up" in damaged(out)["manifest.json"]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda m: m.update(format_version=2, shards=None), "upgrade"),
        (lambda m: m.update(format="mds"), "upgrade"),
        (lambda m: m.update(dtype="int32"), "damaged"),
        (lambda m: m["shards"].pop(), "damaged"),
        (lambda m: m["shards"].reverse(), "damaged"),
        (lambda m: m["shards"][0]["files"].pop(1), "damaged"),
        (lambda m: m["shards"][0].update(documents=-1), "damaged"),
        (lambda m: m["tokenizer"].update(eos=3), "damaged"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_an_error(change, why, out):
    manifest = manifest_of(out)
    change(manifest)
    write(out / "manifest.json", json.dumps(manifest).encode())
    for use in (tokenmill.verify, tokenmill.Dataset):
        with pytest.raises(tokenmill.Error, match=rf"manifest\.json: .*{why}"):
            use(out)

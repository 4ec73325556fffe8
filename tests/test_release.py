"""What release 0.1 stored must open whole in every later one. Never write its folder again."""

import json
import shutil
from itertools import islice
from pathlib import Path

import pytest
from prepared import cli, prepare, snapshot, texts_in

import tokenmill

STORED = Path(__file__).parent / "data" / "release-0.1"
FORMATS = ["llmc", "parquet", "arrow", "jsonl", "tfrecord"]

pytestmark = pytest.mark.filterwarnings("ignore:.*1 bad record")


def mixture(root):
    parts = [
        tokenmill.Dataset(root / "curated", domain=name) for name in ("notes", "Tales & Songs")
    ]
    return tokenmill.Loader(dict(zip(parts, (0.7, 0.3), strict=True)), 8, 2, seed=1, steps=9)


def conversations(root):
    return tokenmill.Loader(root / "sft", 256, 1, seed=1, epochs=3)


def stream(root):
    path = root / "raw/texts.jsonl"
    return tokenmill.stream(path, 8, 2, tokenizer="bytes", seed=1, buffer_tokens=64)


def next_two(batches):
    return [{name: rows.tolist() for name, rows in batch.items()} for batch in islice(batches, 2)]


def trained(ids, labels):
    return bytes(int(i) for i in ids[labels != -100] if i < 256).decode().strip()


@pytest.mark.parametrize("name", ["curated", "sft", "dpo", *FORMATS])
def test_a_folder_is_sound_and_can_be_shown(name, tmp_path):
    assert tokenmill.verify(STORED / name)["damaged"] == []
    first = json.loads(cli("inspect", STORED / name, "--json").stdout)["shown"][0]
    assert first["file"] in {"texts.jsonl", "chats.jsonl", "pairs.jsonl"}
    assert first["text"].endswith("<|endoftext|>")
    assert cli("report", STORED / name, "-o", tmp_path / "page.html").returncode == 0


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read(name, tmp_path):
    tokenmill.convert(STORED / name, tmp_path / "out", format="megatron")
    records = (STORED / "raw/texts.jsonl").read_text().splitlines()[:3]
    assert texts_in(tmp_path / "out") == [json.loads(record)["text"] for record in records]


def test_masks_are_read():
    chats = tokenmill.Dataset(STORED / "sft")
    assert [trained(chats[i], chats.labels(i)) for i in range(2)] == ["The wheel.", "Flour."]
    pair = tokenmill.Dataset(STORED / "dpo").pair(0)
    assert [trained(*half) for half in pair] == ["The wheel.", "The sack."]


def test_the_recipe_gives_the_same_shards(tmp_path):
    prepare(STORED / "raw/texts.jsonl", tmp_path / "out", recipe=STORED / "recipe.yaml")
    made, stored = snapshot(tmp_path / "out"), snapshot(STORED / "curated")
    now, then = (json.loads(files.pop("manifest.json")) for files in (made, stored))
    assert now["dropped"] == then["dropped"]  # The rest of it names the version, and may gain keys.
    assert made == stored


@pytest.mark.parametrize("make", [mixture, conversations, stream])
def test_a_state_goes_on_with_the_same_batches(make, tmp_path):
    stored = json.loads((STORED / "states.json").read_text())[make.__name__]
    batches = make(shutil.copytree(STORED, tmp_path / "moved"))
    batches.load_state_dict(stored["state"])
    assert next_two(batches) == stored["next"]

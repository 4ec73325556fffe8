"""What `prepare` makes of each record: a Dropped, or the text that is kept."""

import json
from dataclasses import dataclass

from prepared import jsonl, prepare, write


@dataclass(frozen=True)
class Dropped:
    reason: str


def verdicts_of(path, out, **options):
    """For an input in which each line is a record."""
    prepare([path], out, tokenizer="none", keep_dropped=True, overwrite=True, **options)
    shards = sorted((out / "train").glob("*.jsonl"))
    rows = [line for shard in shards for line in shard.read_bytes().splitlines()]
    verdicts = [json.loads(row)["text"] for row in rows]
    for entry in map(json.loads, (out / "dropped.jsonl").read_bytes().splitlines()):
        verdicts.insert(entry["line"] - 1, Dropped(entry["reason"]))
    return verdicts


def our_verdicts(texts, folder, **options):
    return verdicts_of(write(folder / "texts.jsonl", jsonl(texts)), folder / "out", **options)

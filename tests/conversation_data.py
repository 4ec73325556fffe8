"""Fine-tuning folders for the tests of the Loader and of TRL."""

import json
import random
from itertools import pairwise

from loader_oracle import Untrained
from prepared import manifest_of, prepare, write

import tokenmill


def turn(role, content):
    return {"role": role, "content": content}


def random_rows(task, count, seed=0, longest=60):
    """Questions are in lower case, chosen answers in upper case, and rejected ones are digits."""
    rng = random.Random(seed)

    def text(letters):
        return "".join(rng.choices(letters, k=rng.randint(1, longest)))

    rows = []
    for number in range(count):
        prompt = [turn("user", f"{number}:" + text("abcd"))]
        if number % 3 == 0:
            prompt += [turn("assistant", text("WXYZ")), turn("user", text("abcd"))]
        chosen, rejected = ([*prompt, turn("assistant", text(t))] for t in ("ABCD", "1234"))
        rows.append(
            {"chosen": chosen, "rejected": rejected} if task == "dpo" else {"messages": chosen}
        )
    return rows


def prepared_rows(out, rows, **options):
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    source = write(out.with_suffix(".jsonl"), lines.encode())
    prepare([source], out, **{"chat_template": "chatml"} | options)
    return out


def marked_shards(out):
    """As loader_oracle takes them, from the bytes of the masks."""
    documents = iter(tokenmill.Dataset(out))
    shards = []
    for shard in manifest_of(out)["shards"]:
        mask = out / f"{shard['name']}.mask"
        marks = iter(mask.read_bytes() if mask.exists() else [1] * shard["tokens"])
        shards.append([])
        for _ in range(shard["documents"]):
            sides = [[]]
            for token, mark in zip(next(documents).tolist(), marks, strict=False):
                if mark == 2:
                    sides.append([])
                sides[-1].append(token if mark == 1 else Untrained(token))
            shards[-1].append(sides[0] if len(sides) == 1 else tuple(sides))
    return shards


def conversations_in(batch):
    """The ids and labels of each, in order. Padding has no label, and is left out."""
    ids, labels, positions = (
        batch[name].ravel().tolist() for name in ("input_ids", "labels", "position_ids")
    )
    starts = [at for at, position in enumerate(positions) if position == 0]
    parts = [(ids[a:b], labels[a:b]) for a, b in pairwise([*starts, len(ids)])]
    return [part for part in parts if set(part[1]) != {-100}]

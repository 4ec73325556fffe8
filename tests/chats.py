"""What the tests of fine-tuning data share."""

import json
import random

import pyarrow.parquet as pq
from prepared import manifest_of, prepare, write

ROLES = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
PIECES = [
    *[
        "mill",
        " Wheel",
        " turns,",
        " 1234",
        " l'eau",
        "水車",
        "🌾",
        "e\u0301",
        "\u212b",
        "\n",
        "\n\n",
    ],
    *[" ", "\t", '"so"', "\\", "<b>", "{{ x }}", "\u00a0", "\x1c", "assistant", "73105_982460150"],
]
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Says what the weather is.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Its name."}},
        },
    },
}


def chat(roles, *contents):
    pairs = zip(roles, contents, strict=True)
    return [{"role": ROLES[role], "content": content} for role, content in pairs]


def call(arguments, content="", number=1):
    function = {"name": "weather", "arguments": arguments}
    calls = [{"id": f"call{number:05}", "type": "function", "function": function}]
    return {"role": "assistant", "content": content, "tool_calls": calls}


def result(content, number=1):
    return {"role": "tool", "content": content, "tool_call_id": f"call{number:05}"}


def random_chats(count, seed, pieces=PIECES):
    """Some answers repeat the question, are empty, or have white space around them."""
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(1, 9)))

    for _ in range(count):
        messages = chat("s", text()) if rng.random() < 0.3 else []
        for _ in range(rng.randrange(1, 4)):
            question = "Q" + text()
            answers = [question, "", " \n", f" {text()}\n", f"A{text()}.", f"A{text()}.", text()]
            messages += chat("ua", question, rng.choice(answers))
        yield messages


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def prepare_rows(rows, folder, **options):
    """Gives the output folder, in which each row has its number as `n`."""
    numbered = [({"messages": row} if isinstance(row, list) else row) for row in rows]
    path = write(folder / "in.jsonl", lines_of(r | {"n": n} for n, r in enumerate(numbered)))
    prepare(path, folder / "out", overwrite=True, **options)
    return folder / "out"


def tokenized(rows, folder, **options):
    """The rows of the Parquet output, by the number of their input row, and the manifest."""
    out = prepare_rows(rows, folder, format="parquet", keep_fields="n", **options)
    tables = map(pq.read_table, sorted(out.rglob("*.parquet")))
    return {row["n"]: row for table in tables for row in table.to_pylist()}, manifest_of(out)


def normalized(inputs, out, **options):
    prepare(inputs, out, tokenizer="none", overwrite=True, **options)
    shards = sorted((out / "train").glob("*.jsonl"))
    return [json.loads(line) for shard in shards for line in shard.read_bytes().splitlines()]


def trained_runs(row, decode):
    """The text of each run of trained tokens."""
    runs, run = [], []
    for token, label in zip([*row["input_ids"], 0], [*row["labels"], -100], strict=True):
        if label == -100:
            runs += [decode(run)] if run else []
            run = []
        else:
            assert label == token
            run.append(token)
    return runs


def from_bytes(ids):
    return b"".join(b"<EOS>" if i == 256 else bytes([i]) for i in ids).decode(errors="replace")

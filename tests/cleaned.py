"""What the tests of the cleaning steps share."""

import json
import tempfile
from pathlib import Path

from prepared import write

import tokenmill

ENGLISH = (
    "The mill stands by the river, and the miller grinds the corn that the farmers bring to him "
    "every autumn. When the water is high, the wheel turns through the night. "
)
GERMAN = (
    "Die Mühle steht am Fluss, und der Müller mahlt das Korn, das ihm die Bauern jeden Herbst "
    "bringen. Wenn das Wasser hoch steht, dreht sich das Rad die ganze Nacht. "
)


def numbered_input(folder, texts):
    rows = (json.dumps({"text": text, "n": n}) + "\n" for n, text in enumerate(texts))
    return write(folder / "in.jsonl", "".join(rows).encode())


def outcome(tmp_path, texts, **options):
    """What became of each text, None if it was dropped; and the report."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    path = numbered_input(folder, texts)
    report = tokenmill.prepare(path, folder / "out", tokenizer="none", keep_fields="n", **options)
    results = [None] * len(texts)
    for shard in (folder / "out" / "train").glob("*.jsonl"):
        for row in map(json.loads, shard.read_bytes().splitlines()):
            results[row["n"]] = row["text"]
    return results, report


def cleaned(tmp_path, texts, **options):
    return outcome(tmp_path, texts, **options)[0]


def differences(texts, results, expected):
    """The first few, since pytest takes minutes to compare long lists."""
    triples = zip(texts, results, expected, strict=True)
    return [ascii(triple)[:600] for triple in triples if triple[1] != triple[2]][:5]

"""What the tests of `prepare` share."""

import json
import random
import socket
import subprocess
import sys

import pytest

import tokenmill
from tokenmill import _prepare

COMMAND = [sys.executable, "-m", "tokenmill"]
WORDS = ["mill", "Wheel", "turns,", "1234", "l'eau", "水車", "🌾", "\n\n", '"so"', "\\", "\t"]


def cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def prepare(inputs, out, **options):
    return tokenmill.prepare(inputs, out, **{"tokenizer": "bytes"} | options)


def stop_at_the_end(path, out, tokenizer="bytes", **options):
    """Leaves an unfinished run with all its shards, by making the last files fail."""

    def obstruct(bytes_read, bytes_total, *_):
        if bytes_read == bytes_total > 0:
            (out / "tokenizer.json").mkdir(exist_ok=True)

    with pytest.raises(tokenmill.Error, match=r"tokenizer\.json: cannot create"):
        _prepare.run([path], out, tokenizer, options, on_progress=obstruct, on_warning=print)
    (out / "tokenizer.json").rmdir()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def random_texts(count, seed=0):
    rng = random.Random(seed)
    return [f"{i} " + " ".join(rng.choices(WORDS, k=rng.randrange(200))) for i in range(count)]


def jsonl(texts):
    lines = (json.dumps({"text": text}, ensure_ascii=i % 2 == 0) for i, text in enumerate(texts))
    return "".join(line + "\n" for line in lines).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def texts_in(out):
    """The documents of a folder that was prepared with `bytes`, less their EOS."""
    tokenizer = tokenmill.Tokenizer.load("bytes")
    return [tokenizer.decode(ids[:-1], skip_special_tokens=False) for ids in tokenmill.Dataset(out)]


def origins_in(out):
    data = tokenmill.Dataset(out)
    return [data.origin(i) for i in range(len(data))]


def manifest_of(out):
    return json.loads((out / "manifest.json").read_bytes())


def snapshot(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != "report.json")
    return {str(path.relative_to(out)): path.read_bytes() for path in files}


def log_in(out, name):
    return [json.loads(line) for line in (out / f"{name}.jsonl").read_bytes().splitlines()]


def rejects_in(out):
    return log_in(out, "rejects")

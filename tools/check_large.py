"""Checks of size that take too long for the tests. Needs about 10 GB free in the folder given.

Usage: .venv/bin/python tools/check_large.py FOLDER
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import tokenmill

WORDS = [f"word{number}" for number in range(5000)]


def prepare(source: Path, out: Path, *flags: str, memory_cap: int | None = None) -> dict[str, Any]:
    """The report, with the process's CPU time added."""

    def limit() -> None:
        if memory_cap:
            resource.setrlimit(resource.RLIMIT_AS, (memory_cap, memory_cap))

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "tokenmill", "prepare", str(source), "-o", str(out)]
    command += ["--json", "--tokenizer=bytes", "--workers=2", *flags]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, preexec_fn=limit).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report: dict[str, Any] = json.loads(printed)
    return report | {"cpu": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}


def line_of(text: str) -> bytes:
    return json.dumps({"text": text}).encode() + b"\n"


def text_at(data: tokenmill.Dataset, index: int) -> str:
    return data[index][:-1].astype("uint8").tobytes().decode()


def one_shard_past_four_gibibytes(folder: Path) -> str:
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(1, 2000))) for _ in range(997)]
    block, copies = b"".join(map(line_of, texts)), 2**31 // sum(map(len, texts)) + 10
    with (folder / "in.jsonl").open("wb") as file:
        for _ in range(copies):
            file.write(block)
    report = prepare(folder / "in.jsonl", folder / "out", "--shard-size=8G")
    assert report["shards"] == 1 and report["tokens"] > 2**31
    assert not tokenmill.verify(folder / "out")["damaged"]
    data = tokenmill.Dataset(folder / "out")
    assert len(data) == copies * len(texts)
    assert all(text_at(data, i) == texts[i % len(texts)] for i in range(len(data)))
    return f"{report['tokens']:,} tokens in one shard of {report['tokens'] / 2**29:.2f} GiB"


def many_small_files(folder: Path) -> str:
    cpu = {}
    for count in (2_000, 20_000):
        source = folder / f"in{count}"
        source.mkdir()
        for number in range(count):
            (source / f"{number}.jsonl").write_bytes(line_of(f"document {number}") * 3)
        report = prepare(source, folder / f"out{count}")
        assert (report["documents"], report["shards"]) == (3 * count, 1)
        cpu[count] = report["cpu"]
    return f"one shard; {cpu[20_000]:.2f} CPU s for 20,000, and {cpu[2_000]:.2f} for 2,000"


def a_document_of_100_mb(folder: Path) -> str:
    text = " ".join(random.Random(0).choices(WORDS, k=12_000_000))[: 10**8]
    (folder / "in.jsonl").write_bytes(line_of("before") + line_of(text) + line_of("after"))
    report = prepare(folder / "in.jsonl", folder / "out")
    assert text_at(tokenmill.Dataset(folder / "out"), 1) == text
    return f"{len(text):,} bytes read back; peak memory {report['peak_memory_bytes'] / 1e6:.0f} MB"


def a_line_of_1_gb_under_a_cap_of_1_gb(folder: Path) -> str:
    with (folder / "in.jsonl").open("wb") as file:
        file.writelines([line_of("before"), b'{"text": "', *[b"a" * 10**6] * 1000, b'"}\n'])
        file.write(line_of("after"))
    report = prepare(folder / "in.jsonl", folder / "out", memory_cap=10**9)
    assert (report["documents"], report["rejected"]) == (2, 1)
    return f"rejected; peak memory {report['peak_memory_bytes'] / 1e6:.0f} MB"


if __name__ == "__main__":
    for check in (
        many_small_files,
        a_document_of_100_mb,
        a_line_of_1_gb_under_a_cap_of_1_gb,
        one_shard_past_four_gibibytes,
    ):
        with tempfile.TemporaryDirectory(dir=sys.argv[1]) as scratch:
            print(f"{check.__name__.replace('_', ' ')}: {check(Path(scratch))}", flush=True)

"""`prepare --device`: byte-level BPE and MinHash."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tokenmill
from tokenmill import _native

from .bench import Bench, Timing

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
SPLITS = {
    "Llama 3": (
        rf"{CONTRACTION}|{PREFIX}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
    ),
    "o200k": (
        rf"{PREFIX}{UPPER}*{LOWER}+{CONTRACTION}?|{PREFIX}{UPPER}+{LOWER}*{CONTRACTION}?"
        rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
    ),
}
ATOMS = [*"  \n\r\t\xa0aesTLéЯ漢かก17²'/.’🌾\u0301", "'s", "'LL", " the", "<|endoftext|>"]

ENCODED_BYTES = 1e9  # For each timing with several workers.
PREPARED_BYTES = 300e6

TIMED_START = """
import sys, time
from tokenmill import _native
start = time.perf_counter()
_native.gpu_info(sys.argv[1])
print(time.perf_counter() - start)
"""


def texts_of(bench: Bench) -> list[str]:
    return [json.loads(line)["text"] for line in bench.text.read_bytes().splitlines()]


def first_bytes(texts: list[str], wanted: float) -> list[str]:
    size = 0
    for count, text in enumerate(texts, 1):
        size += len(text.encode())
        if size >= wanted:
            return texts[:count]
    return texts


def hard_texts() -> list[str]:
    rng = random.Random(0)
    mixed = ["".join(rng.choices(rng.sample(ATOMS, 5), k=rng.randrange(60))) for _ in range(2000)]
    return mixed + [f"so {part * size} on" for part in "a 1漢" for size in (85, 255, 257, 20_000)]


def with_split(bench: Bench, regex: str) -> tokenmill.Tokenizer:
    """GPT-2's vocabulary, with the split and the settings of a later model."""
    stored = json.loads((bench.tokenizer / "tokenizer.json").read_bytes())
    split = {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    stored["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [split, byte_level]}
    stored["normalizer"] = {"type": "NFC"}
    stored["model"]["ignore_merges"] = True
    path = bench.work / "tokenizer.json"
    path.write_text(json.dumps(stored))
    return tokenmill.Tokenizer.load(path)


def same_ids(bench: Bench, tokenizer: tokenmill.Tokenizer, texts: list[str]) -> str:
    found, on_device, on_cpu = _native.gpu_encode(tokenizer._native, texts, bench.device)
    assert found == [ids.tolist() for ids in tokenizer.encode_batch(texts)], "the ids differ"
    assert on_device > on_cpu, "most of the text was left to the CPU"
    return f"{on_device:,} bytes on the GPU, {on_cpu:,} left to the CPU"


def files_in(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "report.json")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def verify(bench: Bench) -> Iterator[str]:
    real = texts_of(bench)
    gpt2 = tokenmill.Tokenizer.load(bench.tokenizer)
    yield f"GPT-2's ids, one long document: {same_ids(bench, gpt2, [' '.join(real)])}"
    some = real[::5] + hard_texts()
    yield f"GPT-2's ids, real and hard text: {same_ids(bench, gpt2, some)}"
    for name, regex in SPLITS.items():
        yield f"ids with {name}'s split: {same_ids(bench, with_split(bench, regex), some)}"

    for shape in ((5, 14, 8), (3, 7, 9)):
        found = _native.gpu_band_keys(some, bench.device, *shape)
        expected = memoryview(_native.band_keys_of_texts(some, *shape)).cast("Q").tolist()
        assert [key for keys in found for key in keys or [0] * shape[1]] == expected, "keys differ"
        yield f"MinHash keys, {shape[1]} bands of {shape[2]} rows"

    for device in ("cpu", bench.device):
        report = tokenmill.prepare(
            bench.text,
            bench.work / device,
            tokenizer=gpt2,
            dedup="minhash",
            device=device,
            workers=4,
        )
    assert files_in(bench.work / bench.device) == files_in(bench.work / "cpu"), "the folders differ"
    assert report["device"]["tokenized_bytes"] > 0 < report["device"]["signed_documents"]
    yield "prepare --dedup minhash writes the CPU's folder"


def worker_counts() -> list[int]:
    cpus = _native.usable_cpus()
    return sorted({1, min(4, cpus), cpus})


def encoder_timings(bench: Bench, tokenizer: tokenmill.Tokenizer) -> Iterator[Timing]:
    """The text repeats, so the CPU finds nearly every piece in its cache. The GPU has none."""
    wanted = ENCODED_BYTES * bench.scale
    texts = first_bytes(texts_of(bench), wanted)
    size = sum(len(text.encode()) for text in texts)
    for workers in worker_counts():
        passes = max(1, round(wanted / size / (4 if workers == 1 else 1)))
        for device in ("cpu", bench.device):
            seconds = _native.time_encoding(tokenizer._native, texts, device, workers, passes)
            goal = 2.0 if device != "cpu" and workers == worker_counts()[-1] else None
            name = f"encoder with transfers, {device}, workers={workers}"
            yield Timing(name, passes * size / seconds / 1e9, "GB/s", goal)


def repeated_input(bench: Bench) -> Path:
    lines = bench.text.read_bytes().splitlines(keepends=True)
    path, left = bench.work / "input.jsonl", PREPARED_BYTES * bench.scale
    with path.open("wb") as file:
        while left > 0:
            for line in lines:
                if (left := left - file.write(line)) <= 0:
                    break
    return path


def timed_prepare(bench: Bench, path: Path, **options: Any) -> tuple[float, dict[str, Any]]:
    """In GB/s of input, with the upload of the tables and each worker's set-up."""
    start = time.perf_counter()
    report = tokenmill.prepare(path, bench.work / "out", **options)
    seconds = time.perf_counter() - start
    shutil.rmtree(bench.work / "out")
    return path.stat().st_size / seconds / 1e9, report


def seconds_to_start(device: str) -> float:
    """In a new process, since this one has the device open already."""
    return float(subprocess.check_output([sys.executable, "-c", TIMED_START, device]))


def timings(bench: Bench) -> Iterator[Timing]:
    name = "starting CUDA, which no figure below includes"
    yield Timing(name, seconds_to_start(bench.device), "s")
    tokenizer = tokenmill.Tokenizer.load(bench.tokenizer)
    yield from encoder_timings(bench, tokenizer)

    path = repeated_input(bench)
    for workers in worker_counts():
        for device in ("cpu", bench.device):
            speed, _ = timed_prepare(
                bench, path, tokenizer=tokenizer, device=device, workers=workers
            )
            yield Timing(f"prepare, {device}, workers={workers}", speed, "GB/s")

    workers = worker_counts()[-1]
    for bands, rows in ((14, 8), (64, 16)):
        shape = {"minhash.bands": bands, "minhash.rows": rows}
        for device in ("cpu", bench.device):
            speed, report = timed_prepare(
                bench, path, tokenizer="none", dedup="minhash", set=shape, device=device
            )
            name = f"MinHash {bands} x {rows}, {device}, workers={workers}"
            signing = report["stages"]["dedup_sign"]["mb_per_second"] / 1e3
            yield Timing(f"{name}: signing, for each worker", signing, "GB/s")
            yield Timing(f"{name}: all of prepare", speed, "GB/s")

"""Batches that are made on the GPU, against the CPU's."""

import json
import random
import struct
import sys
import time
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import tokenmill
from tokenmill import _native

from .bench import Bench, Timing

FIELDS = ("input_ids", "labels", "position_ids", "cu_seqlens")
# cuFile comes last, so that it can't cost the others their results.
ROUTES = ("copy", "resident", "gpu_queue", "cufile")


def verify(bench: Bench) -> Iterator[str]:
    text = _text(bench)
    cases: list[tuple[Any, dict[str, Any]]] = [
        (text, {}),
        (text, {"shift_labels": True, "shuffle": "block", "window": 2}),
        (text, {"packing": "best_fit", "resample": 18, "drop_last": False}),
        ({text: 0.3, _wide(bench, 20_000): 0.7}, {"schedule": {2: [5, 1]}, "seed": 2**63}),
    ]
    if find_spec("jinja2"):
        cases.append((_pairs(bench), {"packing": "best_fit", "shift_labels": True}))
    else:
        yield "masks and pairs were left out, since preparing them needs jinja2"
    if _has_torch():
        yield from _verify_tensors(bench, text)
    else:
        yield "the tensors are read through DLPack, but not by PyTorch, which has no GPU here"
    for route in ROUTES:
        if reason := _refusal(bench, text, route):
            yield f"{route} was NOT checked: {reason}"
            continue
        for sources, options in cases:
            cpu, gpu = (_loader(bench, sources, 200, 4, fields=FIELDS, **options) for _ in "ab")
            made = [_bytes_of(batch) for batch in islice(_capsules(bench, gpu, route), 20)]
            wanted = [_bytes_of(batch) for batch in islice(cpu, 20)]
            assert wanted, "there is no batch to compare"
            assert made == wanted, f"{route} differs from the CPU with {options}"
        mode = gpu.stats().get("read_mode", route)
        yield f"{route}: {len(cases)} kinds of batches equal the CPU's" + (
            "" if mode == route else f" (mode: {mode})"
        )


def _verify_tensors(bench: Bench, text: Path) -> Iterator[str]:
    """The host runs ahead of a busy stream, and drops each batch before it has been read."""
    import torch

    is_real = not _native.gpu_info(bench.device).is_emulated
    stream = torch.cuda.Stream(bench.device) if is_real else None
    ballast = torch.ones((2, 2**27), device=bench.device) if is_real else torch.ones(2, 1)
    if is_real:
        torch.cuda.synchronize(bench.device)
    pairs: list[tuple[Any, Any]] = [
        (_loader(bench, text, 64, 4), _loader(bench, text, 64, 4, device=bench.device, io=io))
        for io in ("auto", "resident", "gpu_queue")
    ]
    raw: dict[str, Any] = {"tokenizer": bench.tokenizer, "shuffle": "none", "shard_size": "1M"}
    cpu_stream = tokenmill.stream(bench.text, 64, 4, **raw)
    pairs.append((cpu_stream, tokenmill.stream(bench.text, 64, 4, device=bench.device, **raw)))
    for cpu, gpu in pairs:
        with warnings.catch_warnings(), torch.cuda.stream(stream):
            warnings.filterwarnings("error", "batches are made on the CPU")
            seen = []
            for batch in islice(gpu, 80):
                assert batch["labels"].device == ballast.device
                ballast[0].copy_(ballast[1])  # Not a kernel, which a sanitizer would slow down.
                seen.append(torch.stack(list(batch.values())))
            made = torch.stack(seen).cpu().numpy()
        wanted = np.stack([np.stack(list(batch.values())) for batch in islice(cpu, 80)])
        assert np.array_equal(made, wanted), "PyTorch's tensors differ from the CPU's arrays"
    yield "PyTorch reads the right tensors on a busy stream of its own, from Loader and stream"


def timings(bench: Bench) -> Iterator[Timing]:
    source = _wide(bench, max(int(2**26 * bench.scale), 20_000))
    has_torch = _has_torch()
    if has_torch and not _native.gpu_info(bench.device).is_emulated:
        loader = _loader(bench, source, 2048, 64, stop="repeat", threads=4, return_tensors="pt")
        moved = ({name: value.to(bench.device) for name, value in b.items()} for b in loader)
        rate = 64 * 2048 * _steps_a_second(moved, 2 * bench.scale)
        yield Timing("loader, CPU and .to(), 64 x 2048", rate / 1e6, "M tokens/s")
    for route in ROUTES:
        if _refusal(bench, source, route):
            continue
        for rows in (8, 64):
            seq_len = max(int(2048 * bench.scale), 32)
            options: dict[str, Any] = {"stop": "repeat", "threads": 4, "prefetch": 16}
            if has_torch:
                options |= {"device": bench.device, "io": "auto" if route == "copy" else route}
            loader = _loader(bench, source, seq_len, rows, **options)
            batches = iter(loader) if has_torch else _capsules(bench, loader, route)
            name = f"loader, {route}, {rows} x {seq_len}" + ("" if has_torch else ", no PyTorch")
            rate = rows * seq_len * _steps_a_second(batches, 2 * bench.scale)
            yield Timing(name, rate / 1e6, "M tokens/s", 1000 if route == "resident" else None)


def _steps_a_second(batches: Iterator[dict[str, Any]], seconds: float) -> float:
    """Up to when the last batch has been read back, so that queued work counts."""
    _bytes_of(next(batches))
    steps, start = 0, time.perf_counter()
    while True:
        batch = next(batches)
        steps += 1
        if time.perf_counter() - start > seconds:
            _bytes_of({"labels": batch["labels"]})
            return steps / (time.perf_counter() - start)


def _has_torch() -> bool:
    if not find_spec("torch"):
        return False
    import torch

    return torch.cuda.is_available() or _native.gpu_info("cuda").is_emulated


def _loader(bench: Bench, sources: Any, *shape: int, **options: Any) -> tokenmill.Loader:
    seq_len, rows = shape
    return tokenmill.Loader(sources, seq_len, rows, cache_dir=bench.work / "cache", **options)


def _capsules(bench: Bench, loader: tokenmill.Loader, route: str) -> Iterator[dict[str, Any]]:
    """What the Loader gives to PyTorch, for the default stream."""
    loader._native.use_gpu(bench.device, _native.GpuRoute[route.upper()])
    return iter(lambda: loader._native.next_on_gpu(0), None)


def _refusal(bench: Bench, source: Path, route: str) -> str | None:
    """Only cuFile may be missing, or refuse a file system, which shows only with a read."""
    if route != "cufile":
        return None
    try:
        batches = _capsules(bench, _loader(bench, source, 8, 1), route)
    except tokenmill.Error as error:
        return str(error)
    try:
        next(batches)
    except tokenmill.Error as error:
        if "cuFile refuses it" not in str(error):
            raise
        return str(error)
    return None


def _bytes_of(batch: dict[str, Any]) -> dict[str, Any]:
    def read(value: Any) -> Any:
        if isinstance(value, int):
            return value
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            value = value.cpu().numpy()
        return value.tobytes() if isinstance(value, np.ndarray) else _native.gpu_array_bytes(value)

    return {name: read(value) for name, value in batch.items()}


def _text(bench: Bench) -> Path:
    out = bench.work / "loader-text"
    if not out.exists():
        tokenmill.prepare([bench.text], out, tokenizer=bench.tokenizer, shard_size="200K")
    return out


def _wide(bench: Bench, tokens: int) -> Path:
    """A Megatron shard of 32-bit ids, in documents of about 700."""
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 50_000, tokens, dtype="int32")
    lengths = np.diff(np.unique([0, *rng.integers(0, tokens, tokens // 700), tokens]))
    count = len(lengths)
    stem = bench.work / f"loader-{tokens}"
    ids.tofile(stem.with_suffix(".bin"))
    with stem.with_suffix(".idx").open("wb") as index:
        index.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4, count, count + 1))
        index.write(lengths.astype("int32").tobytes())
        index.write((4 * (lengths.cumsum() - lengths)).astype("int64").tobytes())
        index.write(np.arange(count + 1, dtype="int64").tobytes())
    return stem


def _pairs(bench: Bench) -> Path:
    rng = random.Random(0)

    def turn(role: str) -> dict[str, str]:
        return {"role": role, "content": "".join(rng.choices("abcdef", k=rng.randint(1, 30)))}

    prompts = [turn("user") for _ in range(60)]
    rows = [{side: [p, turn("assistant")] for side in ("chosen", "rejected")} for p in prompts]
    source, out = bench.work / "loader-pairs.jsonl", bench.work / "loader-pairs"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    tokenmill.prepare([source], out, tokenizer="bytes", chat_template="chatml", overwrite=True)
    return out

"""Runs one function of one part. It has a process of its own, since a GPU fault ends all use of
CUDA in a process."""

import importlib
import sys
from pathlib import Path

from .bench import Bench, Timing


def timing_line(timing: Timing, is_emulated: bool) -> str:
    if is_emulated:
        return f"{timing.name}: ran, with no figure since there is no GPU"
    line = f"{timing.name}: {timing.value:,.4g} {timing.unit}"
    if timing.goal is None:
        return line
    verdict = "met" if timing.value >= timing.goal else "MISSED"
    return f"{line} (the goal on an H100 is {timing.goal:,g}: {verdict})"


def main(part: str, function: str, device: str, work: str, data: str, scale: str) -> None:
    from tokenmill import _native

    is_emulated = _native.gpu_info(device).is_emulated
    bench = Bench(device, Path(work), Path(data, "text.jsonl"), Path(data, "gpt2"), float(scale))
    for result in getattr(importlib.import_module(f"{__package__}.{part}"), function)(bench):
        print(result if isinstance(result, str) else timing_line(result, is_emulated), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

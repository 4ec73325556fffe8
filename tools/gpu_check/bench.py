"""What each part of the GPU check is given, and gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Bench:
    device: str
    work: Path  # An empty folder on a disk.
    text: Path  # A few megabytes of JSON Lines, real and in several scripts.
    tokenizer: Path  # A folder with GPT-2's.
    scale: float  # Of the timings' sizes: 1 on a GPU, and far less on the emulator.


class Timing(NamedTuple):
    name: str
    value: float
    unit: str
    goal: float | None = None  # The least that is wanted on an H100.

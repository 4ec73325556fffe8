"""What the benchmarks that are made of named parts share."""

import argparse
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from benchmarks.__main__ import CACHE


@dataclass
class Setting:
    home: Path  # The corpus, the peers and the results.
    work: Path  # Emptied after the run.
    repeats: int


def parse_arguments(
    module: str, description: str | None, parts: Collection[str]
) -> tuple[list[str], Path, int]:
    """The parts to run, the home folder, which it makes, and the repeats."""
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    add("--repeats", type=int, default=3, help="timed runs for each of tokenmill's figures")
    add("--dir", type=Path, default=CACHE / "tokenmill-bench", help="corpus, peers and results")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(parts)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    home = arguments.dir.resolve()
    home.mkdir(parents=True, exist_ok=True)
    return arguments.parts or [*parts], home, arguments.repeats

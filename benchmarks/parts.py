"""What the benchmarks that are made of named parts share."""

import argparse
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks import tables
from benchmarks.measure import describe_machine
from benchmarks.targets import Target
from tokenmill._text import counted

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


@dataclass
class Setting:
    home: Path  # The corpus, the peers and the results.
    work: Path  # Emptied after the run.
    repeats: int


class Section(NamedTuple):
    markdown: str
    targets: list[Target]


def parser_for(
    module: str, description: str | None, parts: Collection[str]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    add("--repeats", type=int, default=3, help="timed runs for each of tokenmill's figures")
    add("--dir", type=Path, default=CACHE / "tokenmill-bench", help="corpus, peers and results")
    return parser


def parse_parts(parser: argparse.ArgumentParser, parts: Collection[str]) -> argparse.Namespace:
    """It makes the home folder, `dir`."""
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(parts)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    arguments.parts, arguments.dir = arguments.parts or [*parts], arguments.dir.resolve()
    arguments.dir.mkdir(parents=True, exist_ok=True)
    return arguments


def parse_arguments(
    module: str, description: str | None, parts: Collection[str]
) -> tuple[list[str], Path, int]:
    """The parts to run, the home folder and the repeats."""
    arguments = parse_parts(parser_for(module, description, parts), parts)
    return arguments.parts, arguments.dir, arguments.repeats


def save_report(path: Path, sections: list[Section], repeats: int | None = None) -> None:
    """It prints the report too. `repeats` is for sections that all have as many."""
    pieces = [describe_machine(), *(section.markdown for section in sections)]
    if repeats:
        pieces[0] += f". Medians of {counted(repeats, 'run')} ± half their range."
    if targets := [target for section in sections for target in section.targets]:
        pieces.append(tables.target_table(targets))
    report = "\n\n".join(pieces)
    path.write_text(report + "\n")
    print(f"\n{report}\n\nSaved as {path.name} in {path.parent}", flush=True)

"""Puts a data set's first rows in a local file: from the hub, a folder or a generator."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from tokenmill import Error, _remote
from tokenmill._bench import _generated_rows
from tokenmill._bench._row_files import SUFFIXES, read_rows, write_rows
from tokenmill._bench.datasets.catalog import DATA_SETS

HUB, FOLDER, GENERATED = "hub", "folder", "generated"


class Sample(NamedTuple):
    path: Path
    rows: int
    source: str


def generated(key: str, rows: int, work: Path) -> Sample:
    data = DATA_SETS[key]
    path = work / f"{key}{Path(data.files).suffix}"
    return Sample(path, write_rows(_generated_rows.rows(data.stand_in, rows), path), GENERATED)


def from_hub(key: str, rows: int, work: Path) -> Sample:
    """It tries once: with no network, ten rounds of retries would take minutes."""
    url = f"hf://datasets/{DATA_SETS[key].repository}/{DATA_SETS[key].files}"
    system, pattern = _remote.filesystem(url)
    try:
        files = sorted(system.glob(pattern))
    except Exception as error:  # Each version of the client has another HTTP library's errors.
        raise Error(f"{url}: {_remote.cause_of(error)}") from None
    if not files:
        raise Error(f"{url}: the hub has no such file, or cannot be reached")
    return Sample(*_copy(files, system.open, rows, work / key), HUB)


def from_folder(key: str, rows: int, work: Path, folder: Path) -> Sample:
    named = [path for suffix in SUFFIXES if (path := folder / f"{key}{suffix}").is_file()]
    files = named[:1] or sorted((folder / key).glob(DATA_SETS[key].files))
    if not files:
        choices = f"{key}{'|'.join(SUFFIXES)} nor {key}/{DATA_SETS[key].files}"
        raise Error(f"{folder} has neither {choices}")
    return Sample(*_copy([*map(str, files)], partial(open, mode="rb"), rows, work / key), FOLDER)


def _copy(
    files: list[str], open_file: Callable[[str], IO[Any]], rows: int, stem: Path
) -> tuple[Path, int]:
    """Into the same kind of file, but lines of text become JSON Lines."""
    suffix = Path(files[0]).suffix

    def all_rows() -> Generator[_generated_rows.Row, None, None]:
        try:
            for name in files:
                with open_file(name) as file:
                    yield from read_rows(file, suffix)
        except Exception as error:
            raise Error(f"{name}: {_remote.cause_of(error)}") from None

    path = stem.with_suffix(".jsonl" if suffix == ".txt" else suffix)
    with closing(all_rows()) as source:
        count = write_rows(islice(source, rows), path)
    if not count:
        raise Error(f"{files[0]}: it has no rows")
    return path, count

"""Refuses, before anything is measured, a run that would lose a file or couldn't save its own."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from tokenmill import UsageError
from tokenmill._bench.pipeline import RUNNERS, STAGES, report, sweep
from tokenmill._bench.pipeline.data import HUB_SOURCES, Source


def check_paths(data_set: Path, source: Source, output: str | None, folder: Path) -> None:
    results = {folder / name for name in ("metrics.csv", "pipeline.json", "report.md", sweep.FILE)}
    results |= {folder / f"intermediate/{r}/{stage}.jsonl" for r in RUNNERS for stage in STAGES}
    outputs = {folder / f"output_{runner}.jsonl" for runner in RUNNERS}
    if _real(data_set) in map(_real, results | outputs):
        raise UsageError(f"{data_set}: the results would overwrite it; name another --output-dir")
    read = _read_by(source)
    if _real(data_set) in read:
        raise UsageError(
            f"{data_set}: it is both the source and the data set; name another --input"
        )
    if any(_is_in(result, read) for result in results | outputs):
        raise UsageError(f"{source.name}: it would hold the results; name another --output-dir")
    if output is None:
        return
    if _is_in(Path(output), [_real(data_set), *read]):
        raise UsageError(f"{output}: --output would overwrite this input; name another file")
    if _real(Path(output)) in map(_real, results):
        raise UsageError(f"{output}: another result has this name; name another --output")
    _check_writable(Path(output))


def check_report(path: Path) -> None:
    if not path.is_file():
        return
    with path.open("rb") as file:
        if file.read(len(report.HEADING)) != report.HEADING.encode():
            raise UsageError(f"{path}: the sweep's report would overwrite it; move it first")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _read_by(source: Source) -> list[Path]:
    """Local files and folders."""
    if source.name in HUB_SOURCES or "://" in source.name:
        return []
    return [_real(Path(name)) for name in [source.name, *glob.glob(source.name, recursive=True)]]


def _is_in(path: Path, roots: list[Path]) -> bool:
    return not {real := _real(path), *real.parents}.isdisjoint(roots)


def _check_writable(output: Path) -> None:
    if output.is_dir():
        raise UsageError(f"{output}: it is a folder; name a file, or pass it as --output-dir")
    if output.is_symlink() or (output.exists() and not output.is_file()):
        raise UsageError(f"{output}: it is no regular file, and would be replaced; name another")
    above = next(folder for folder in output.absolute().parents if folder.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise UsageError(f"{output}: cannot write in {above}; name another --output")

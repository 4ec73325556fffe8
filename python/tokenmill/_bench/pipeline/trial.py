"""One timed run of the pipeline, in a fresh process, and what it wrote."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tokenmill import Error, Tokenizer, UsageError
from tokenmill._bench._machine import read_into_page_cache
from tokenmill._bench.pipeline import STAGES, process_tree
from tokenmill._bench.pipeline.data import DataSet
from tokenmill._bench.result import Result

SHOWN_LOG_CHARACTERS = 2000


class Trial(NamedTuple):
    rows: int
    tokens: int
    seconds: float  # Of the whole process.
    start_up_seconds: float  # Those before the workers are ready, and after the files are whole.
    join_seconds: float
    peak_bytes: int

    def record(self, result: Result, name: str) -> None:
        working = self.seconds - self.start_up_seconds
        for key, value, unit in (
            ("rows_per_sec", self.rows / self.seconds, "rows/s"),
            ("rows_per_sec_after_start_up", self.rows / working, "rows/s"),
            ("secs", self.seconds, "s"),
            ("start_up", self.start_up_seconds, "s"),
            ("join", self.join_seconds, "s"),
            ("peak_mb", self.peak_bytes / 1e6, "MB"),
        ):
            result.add(f"{name}.{key}", value, unit=unit, higher_is_better=unit == "rows/s")


class Written(NamedTuple):
    sha256: str
    bytes: int
    rows: int

    @staticmethod
    def to(path: Path) -> Written:
        digest, rows = hashlib.sha256(), 0
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
                rows += chunk.count(b"\n")
            return Written(digest.hexdigest(), file.tell(), rows)


Outputs = dict[str, Written]  # By stage.


def outputs_in(folder: Path) -> Outputs:
    return {stage: Written.to(folder / f"{stage}.jsonl") for stage in STAGES}


def check_same(outputs: dict[str, Outputs]) -> None:
    """`outputs` is by who wrote them."""
    first, *others = outputs
    for other in others:
        for stage in STAGES:
            if outputs[other][stage] != outputs[first][stage]:
                raise Error(f"{other} and {first} wrote different {stage} rows; please report this")


def save_tokenizer(name: str, folder: Path) -> Tokenizer:
    """So that no timed run looks for it on the hub."""
    tokenizer = Tokenizer.load(name)
    if tokenizer._library:
        raise UsageError(f"{name}: the pipeline needs a byte-level BPE tokenizer, such as gpt2")
    folder.mkdir()
    (folder / "tokenizer.json").write_bytes(tokenizer._native.files.json)
    return tokenizer


def command(data: Path, tokenizer: Path, runner: str, workers: int, out: Path) -> list[str]:
    arguments = (data.absolute(), tokenizer, runner, workers, out)
    return [sys.executable, "-m", "tokenmill._bench.pipeline.job", *map(str, arguments)]


@dataclass
class Trials:
    work: Path
    tokenizer_name: str
    tell: Callable[[str], None]
    _warnings: set[str] = field(default_factory=set)

    @staticmethod
    def with_tokenizer(name: str, work: Path, tell: Callable[[str], None]) -> Trials:
        return Trials(work, save_tokenizer(name, work / "tokenizer")._native.files.name, tell)

    @property
    def out(self) -> Path:
        """Holds the last run's files."""
        return self.work / "out"

    def run(self, data: DataSet, runner: str, workers: int) -> Trial:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        os.sync()  # Or this run would wait for the writes of the one before.
        read_into_page_cache([data.path])
        job = command(data.path, self.work / "tokenizer", runner, workers, self.out)
        log = self.work / "log.txt"
        usage = process_tree.measure(job, self.work, log)
        if usage.status != 0:
            how = f"signal {-usage.status}" if usage.status < 0 else f"status {usage.status}"
            said = log.read_text(errors="replace")[-SHOWN_LOG_CHARACTERS:]
            raise Error(f"the run on {runner} ended with {how}\n{said}".strip())
        facts = json.loads((self.out / "facts.json").read_bytes())
        if "error" in facts:
            raise Error(f"on {runner}: {_for_the_user(facts['error'], data)}")
        for warning in facts["warnings"]:
            if warning not in self._warnings:
                self._warnings.add(warning)
                self.tell(f"tokenmill: warning: {warning}")
        report, joining = facts["report"], facts["join_seconds"]
        waiting = report.get("worker_processes", {}).get("start_seconds", 0)
        start_up = usage.seconds - (report["seconds"] - waiting + joining)
        rows, tokens = report["records_read"], report["tokens"]
        peak = max(usage.peak_bytes, report["peak_memory_bytes"])  # Samples can miss a short run.
        return Trial(rows, tokens, usage.seconds, start_up, joining, peak)


def _for_the_user(error: str, data: DataSet) -> str:
    """The engine names a temporary copy, and advises flags that only `prepare` has."""
    error = error.replace(str(data.path), str(data.cut_from or data.path))
    problem, advice, _ = error.partition("; mend it, or leave out --strict")
    if advice:
        return f"{problem}; mend the row, or pass the file as --source"
    return error

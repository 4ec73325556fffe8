"""Runs the contenders in turn, and checks their ids."""

import hashlib
import sys
from itertools import zip_longest
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.contenders import Contender
from benchmarks.corpus import Files
from benchmarks.measure import Measurement, empty_folder, measure
from benchmarks.results import Cell, MemoryGrowth

START_UP_REPEATS = 5


class Comparison:
    def __init__(self, ours: Contender, peers: list[Contender], work: Path) -> None:
        self.ours = ours
        self.contenders = [ours, *peers]
        self.work = work
        self.start_up_seconds = {tool.name: self._time_start_up(tool) for tool in self.contenders}

    def time_domain(
        self, domain: str, files: Files, worker_counts: list[int], repeats: int
    ) -> list[Cell]:
        corpus.read_into_page_cache(files)
        inputs = {
            tool.name: corpus.even_slice(files, tool.slice_bytes, self.work / f"{tool.name}.jsonl")
            for tool in self.contenders
        }
        expected = {
            given: self._run_and_hash(self.ours, given, 1)[1] for given in {*inputs.values()}
        }
        entries = [
            (tool, self._empty_cell(tool, domain, workers, files, inputs[tool.name]))
            for workers in worker_counts
            for tool in self.contenders
        ]
        for repeat in range(repeats):
            # Turn by turn, forwards and then backwards, so that drift falls on all alike.
            for tool, cell in entries[:: -1 if repeat % 2 else 1]:
                given = inputs[tool.name]
                if repeat == 0:
                    run, hashes = self._run_and_hash(tool, given, cell.workers)
                    pairs = list(zip_longest(hashes, expected[given]))
                    cell.documents = len(pairs)
                    cell.differing_documents = sum(theirs != ours for theirs, ours in pairs)
                else:
                    run = self._run(tool, given, cell.workers)
                cell.runs.append(run)
            print(f"{domain}: round {repeat + 1} of {repeats}", file=sys.stderr)
        return [cell for _, cell in entries]

    def memory_growth(self, files: Files, workers: int) -> MemoryGrowth:
        """On one file each time, since memory is likelier to follow a file's size than a count."""
        path = self.work / "concatenated.jsonl"
        once, ten_times = (
            self._run(self.ours, corpus.concatenate(files * copies, path), workers)
            for copies in (1, 10)
        )
        path.unlink()
        return MemoryGrowth(workers, corpus.size_of(files), once, ten_times)

    def _empty_cell(
        self, tool: Contender, domain: str, workers: int, whole: Files, given: Files
    ) -> Cell:
        sizes = corpus.size_of(whole), corpus.size_of(given)
        return Cell(tool.name, domain, workers, *sizes, self.start_up_seconds[tool.name])

    def _time_start_up(self, tool: Contender) -> float:
        files = corpus.three_lines(self.work / "three.jsonl")
        self._run(tool, files, 1)  # Brings its code into the page cache.
        return median(self._run(tool, files, 1).seconds for _ in range(START_UP_REPEATS))

    def _run(self, tool: Contender, inputs: Files, workers: int) -> Measurement:
        with empty_folder(self.work / "out") as out:
            return measure(tool.command(inputs, out, workers), workers)

    def _run_and_hash(
        self, tool: Contender, inputs: Files, workers: int
    ) -> tuple[Measurement, list[bytes]]:
        with empty_folder(self.work / "out") as out:
            run = measure(tool.command(inputs, out, workers), workers)
            return run, [hashlib.sha256(ids.data).digest() for ids in tool.documents(out)]

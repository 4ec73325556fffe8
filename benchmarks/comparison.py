"""Runs the contenders in turn, and checks their ids."""

import hashlib
import sys
from itertools import product, zip_longest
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
        one_of_each = {tool.name: tool for tool in self.contenders}.values()
        self.start_up_seconds = {tool.name: self._time_start_up(tool) for tool in one_of_each}

    def time_domain(
        self, domain: str, files: Files, worker_counts: list[int], repeats: int
    ) -> list[Cell]:
        corpus.read_into_page_cache(files)
        inputs = {
            size: corpus.even_slice(files, size, self.work / f"slice-{size}.jsonl")
            for size in {tool.slice_bytes for tool in self.contenders}
        }
        expected = {
            given: self._run_and_hash(self.ours, given, 1)[1] for given in {*inputs.values()}
        }

        # The first round checks the ids, and finds each tool's fastest method.
        print(f"{domain}: round 1 of {repeats}", file=sys.stderr)
        fastest: dict[tuple[str, int], tuple[Contender, Cell]] = {}
        for workers, tool in product(worker_counts, self.contenders):
            given = inputs[tool.slice_bytes]
            run, hashes = self._run_and_hash(tool, given, workers)
            cell = Cell(
                tool=tool.name,
                method=tool.method,
                domain=domain,
                workers=workers,
                domain_bytes=corpus.size_of(files),
                input_bytes=corpus.size_of(given),
                start_up_seconds=self.start_up_seconds[tool.name],
                runs=[run],
                documents=len(expected[given]),
                differing_documents=sum(a != b for a, b in zip_longest(hashes, expected[given])),
            )
            rival = fastest.get((tool.name, workers))
            if rival is None or cell.rate() > rival[1].rate():
                fastest[tool.name, workers] = tool, cell

        turns = list(fastest.values())
        for repeat in range(2, repeats + 1):
            print(f"{domain}: round {repeat} of {repeats}", file=sys.stderr)
            turns.reverse()  # So that drift in the machine's speed falls on all alike.
            for tool, cell in turns:
                cell.runs.append(self._run(tool, inputs[tool.slice_bytes], cell.workers))
        return [cell for _, cell in fastest.values()]

    def memory_growth(self, files: Files, workers: int) -> MemoryGrowth:
        """On one file each time, since memory is likelier to follow a file's size than a count."""
        path = self.work / "concatenated.jsonl"
        once, ten_times = (
            self._run(self.ours, corpus.concatenate(files * copies, path), workers)
            for copies in (1, 10)
        )
        path.unlink()
        return MemoryGrowth(workers, corpus.size_of(files), once, ten_times)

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

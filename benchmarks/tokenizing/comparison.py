"""Runs the contenders in turn with one tokenizer, and checks their ids."""

import hashlib
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.contenders import Contender, Recipe, Tokenmill
from benchmarks.corpus import Files
from benchmarks.measure import Failed, Measurement, Stopped, empty_folder, measure
from benchmarks.tokenizing.cell import Cell


@dataclass(frozen=True)
class Case:
    domain: str
    files: Files
    workers: int
    domain_bytes: int  # Of JSONL, also where the files are compressed.
    input_bytes: int


@dataclass
class Race:
    """Contenders on one case, of which only the fastest counts."""

    case: Case
    finishers: list[tuple[Contender, Cell]] = field(default_factory=list)
    losers: dict[str, str] = field(default_factory=dict)  # Those that didn't finish, and why.

    def cells(self) -> list[Cell]:
        return [cell for _, cell in self.finishers]

    def leaders(self, reach: float) -> list[tuple[Contender, Cell]]:
        """The first two, if their best runs are within reach of the best median."""
        rounds = max((len(cell.runs) for cell in self.cells()), default=0)
        ranked = [(tool, cell) for tool, cell in self.finishers if len(cell.runs) == rounds]
        ranked.sort(key=lambda finisher: -finisher[1].rate())
        return [(t, c) for t, c in ranked[:2] if max(c.rates()) * reach >= ranked[0][1].rate()]

    def best(self) -> Cell:
        return self.leaders(1)[0][1]


class Comparison:
    def __init__(self, model: str, tokenizer: Path, work: Path, reach: float) -> None:
        self.model = model
        self.ours = Tokenmill(str(tokenizer))
        self.reach = reach
        self.cells: list[Cell] = []  # Of every run whose ids were checked.
        # By tool and method: whether each of its races against the clock ended in time.
        self.in_time: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
        self._out = work / "out"
        self._three_lines = corpus.three_lines(work / "three.jsonl")
        self._start_ups: dict[str, list[float]] = {}
        self._expected: dict[Files, list[bytes]] = {}
        with empty_folder(self._out) as out:
            measure(self.ours.command(self._three_lines, out, 1), 1)
            self.recipe = Recipe.like(next(self.ours.documents(out)), tokenizer)

    def start_up_seconds(self, tool: Contender, workers: int, repeats: int = 1) -> float:
        """Its time on a three-line file. Runs are kept, and serve all of the tool's methods."""
        times = self._start_ups.setdefault(tool.name, [])
        while len(times) < repeats:
            times.append(self.run(tool, self._three_lines, workers).seconds)
        return median(times)

    def run(self, tool: Contender, files: Files, workers: int) -> Measurement:
        with empty_folder(self._out):
            return self._measure(tool, files, workers)

    def expect(self, case: Case) -> None:
        """Has tokenmill run first on these files."""
        if case.files not in self._expected:
            self.check(self.ours, case)

    def check(self, tool: Contender, case: Case, limit: float | None = None) -> Cell:
        """One timed run, whose ids are compared with those of tokenmill's first on these files."""
        with empty_folder(self._out) as out:
            run = self._measure(tool, case.files, case.workers, limit)
            hashes = [hashlib.sha256(ids.data).digest() for ids in tool.documents(out)]
        expected = self._expected.setdefault(case.files, hashes)
        is_slice = case.input_bytes < case.domain_bytes and tool is not self.ours
        cell = Cell(
            tool=tool.name,
            method=tool.method,
            model=self.model,
            domain=case.domain,
            workers=case.workers,
            domain_bytes=case.domain_bytes,
            input_bytes=case.input_bytes,
            start_up_seconds=self.start_up_seconds(tool, case.workers) if is_slice else 0,
            runs=[run],
            documents=len(expected),
            differing_documents=sum(a != b for a, b in zip_longest(hashes, expected)),
        )
        self.cells.append(cell)
        return cell

    def race(self, case: Case, tools: Sequence[Contender], race: Race | None = None) -> Race:
        """The first round. A run is stopped once it is out of reach of the best so far."""
        race = race or Race(case)
        for tool in tools:
            if tool is not self.ours:
                self.expect(case)
            label = f"{tool.name} ({tool.method})"
            limit = race.best().runs[0].seconds * self.reach if race.finishers else None
            if limit and (start_up := self.start_up_seconds(tool, case.workers)) > limit:
                race.losers[label] = f"takes {start_up:.2f} s to start"
                continue
            try:
                race.finishers.append((tool, self.check(tool, case, limit)))
            except Stopped:
                race.losers[label] = f"stopped at {limit:.2f} s"
            except Failed as failure:
                if tool is self.ours:
                    raise
                print(failure, file=sys.stderr)
                race.losers[label] = f"failed: {cause_of(failure)}"
            self.in_time[tool.name, tool.method].append(label not in race.losers)
        return race

    def repeat(self, races: Sequence[Race], repeats: int) -> None:
        """The other rounds. A runner-up has a third run only if it has beaten the best median."""
        turns = list(races)
        for done in range(1, repeats):
            turns.reverse()  # So that drift in the machine's speed falls on all alike.
            for race in turns:
                for tool, cell in race.leaders(self.reach if done == 1 else 1):
                    cell.runs.append(self.run(tool, race.case.files, race.case.workers))

    def _measure(
        self, tool: Contender, files: Files, workers: int, limit: float | None = None
    ) -> Measurement:
        run = measure(tool.command(files, self._out, workers), workers, limit)
        forked = sum(int(path.read_text()) for path in self._out.glob("*.private"))
        return replace(run, peak_bytes=run.peak_bytes + forked)


def cause_of(failure: Failed) -> str:
    """The last line that names an exception, if there is one."""
    lines = str(failure).replace("`", "'").strip().splitlines()
    named = [line for line in lines if re.match(r"[\w.]*(Error|Exception): ", line)]
    return (named or lines)[-1]

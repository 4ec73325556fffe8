"""`tokenmill prepare` against a loop that only renders, and against `datasets.map`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import tokenmill
from benchmarks.contenders import Tokenmill, peer_version
from benchmarks.finetune.bench import Bench
from benchmarks.measure import empty_folder, measure_tree
from benchmarks.parts import Section
from benchmarks.targets import Target
from tokenmill._bench._machine import read_into_page_cache
from tokenmill._bench._text import figure, table, with_spread
from tokenmill._bench.result import Metric

SHARE_OF_RENDERING = 0.7
LEAD_OVER_MAP = 5
SHARE_OF_MAP_MEMORY = 0.333


class Case(NamedTuple):
    shape: str
    template: str
    workers: int

    def cells(self) -> list[str]:
        return [self.shape, Path(self.template).name, str(self.workers)]

    def __str__(self) -> str:
        return "{}, {}, --workers {}".format(*self.cells())


@dataclass
class Runs:
    """Of one program on one input."""

    speed: Metric = field(default_factory=lambda: Metric("rows/s", True))  # Of the whole process.
    inner_speed: Metric = field(default_factory=lambda: Metric("rows/s", True))  # By its own clock.
    peak_bytes: float = 0


class Pair(NamedTuple):
    ours: Runs
    peer: Runs

    @property
    def lead(self) -> float:
        return self.ours.speed.median / self.peer.speed.median


def run_ours(bench: Bench, case: Case, few: bool, out: Path, runs: Runs) -> None:
    source, rows = bench.rows(case.shape, few=few)
    command = Tokenmill(str(bench.tokenizer(case.template))).command((source,), out, case.workers)
    measured = measure_tree(command, case.workers, bench.work / "log.txt")
    report = json.loads((out / "report.json").read_bytes())
    record(runs, rows, report | {"rows": report["documents"]}, measured.seconds)
    runs.peak_bytes = max(runs.peak_bytes, measured.peak_bytes)


def run_peer(bench: Bench, case: Case, few: bool, out: Path, runs: Runs) -> None:
    source, rows = bench.rows(case.shape, few=few)
    script = f"benchmarks.finetune.run_{'map' if few else 'render'}"
    words = [bench.peer_python, "-m", script, source, bench.tokenizer(case.template), out]
    command = [*map(str, words), str(case.workers)]
    measured = measure_tree(command, case.workers, bench.work / "log.txt")
    record(runs, rows, json.loads((out / "facts.json").read_bytes()), measured.seconds)
    runs.peak_bytes = max(runs.peak_bytes, measured.peak_bytes)


def record(runs: Runs, rows: int, facts: dict[str, Any], seconds: float) -> None:
    if facts["rows"] != rows:
        sys.exit(f"A run gave {facts['rows']:,} rows of {rows:,}.")
    runs.speed.values.append(rows / seconds)
    runs.inner_speed.values.append(rows / facts["seconds"])


def mapped_ids(folder: Path) -> Iterator[Any]:
    for file in json.loads((folder / "facts.json").read_bytes())["files"]:
        for batch in pa.ipc.open_stream(file):
            yield from (ids.values.to_numpy() for ids in batch["input_ids"])


def check_ids(case: Case, ours: Path, theirs: Path) -> None:
    rows = zip_longest(tokenmill.Dataset(ours), mapped_ids(theirs), fillvalue=())
    if differing := [line for line, ids in enumerate(rows, 1) if not np.array_equal(*ids)]:
        sys.exit(
            f"{case}: the ids of {len(differing):,} rows differ from those of "
            f"apply_chat_template, first on line {differing[0]}."
        )


def compare(bench: Bench, *, few: bool) -> dict[Case, Pair]:
    """`datasets.map` gets the few rows, and the render loop all."""
    cases = map(Case._make, product(bench.shapes, bench.templates, bench.workers))
    pairs = {case: Pair(Runs(), Runs()) for case in cases}
    for repeat, (case, pair) in product(range(bench.repeats), pairs.items()):
        print(f"{case}: round {repeat + 1} of {bench.repeats}", file=sys.stderr)
        read_into_page_cache(bench.rows(case.shape, few=few)[:1])
        with empty_folder(bench.work / "ours") as ours, empty_folder(bench.work / "peer") as peer:
            turns = [(run_ours, ours, pair.ours), (run_peer, peer, pair.peer)]
            for run, out, runs in turns[:: -1 if repeat % 2 else 1]:
                run(bench, case, few, out, runs)
            if few and repeat == 0:
                check_ids(case, ours, peer)
    return pairs


def inputs(bench: Bench, *, few: bool) -> str:
    files = {shape: bench.rows(shape, few=few) for shape in bench.shapes}
    return " and ".join(
        f"{rows:,} {shape} rows ({path.stat().st_size / 1e6:.0f} MB)"
        for shape, (path, rows) in files.items()
    )


def against_rendering(bench: Bench) -> Section:
    rows = [["Rows", "Template", "Workers", "tokenmill", "Loop", "Ratio", "Calls alone", "Ratio"]]
    rows[0].append("tokenmill, MB")
    targets = []
    for case, pair in compare(bench, few=False).items():
        ours, loop = pair
        rows.append(case.cells())
        rows[-1] += (with_spread(ours.speed), with_spread(loop.speed), f"{pair.lead:.2f}x")
        strict = ours.speed.median / loop.inner_speed.median
        rows[-1] += (with_spread(loop.inner_speed), f"{strict:.2f}x", figure(ours.peak_bytes / 1e6))
        name = f"Speed against the render loop: {case}"
        targets.append(Target(name, pair.lead, "x", SHARE_OF_RENDERING, at_least=True))
    subject = (
        f"Rows a second of whole processes, on {inputs(bench, few=False)}. The loop parses the "
        f"JSON and renders with jinja2 {peer_version(bench.peer_python, 'jinja2')}; it doesn't "
        'tokenize or write. "Calls alone" is the time that it spends in the template.'
    )
    return Section(
        f"## Against rendering alone\n\n{subject}\n\n{table(rows, '<<>>>>>>>')}", targets
    )


def against_map(bench: Bench) -> Section:
    rows = [["Rows", "Template", "Workers", "tokenmill", "datasets", "Ratio"]]
    rows[0] += ("Ratio after start-up", "tokenmill, MB", "datasets, MB")
    speeds, memories = [], []
    for case, pair in compare(bench, few=True).items():
        ours, peer = pair
        inner_lead = ours.inner_speed.median / peer.inner_speed.median
        rows.append([*case.cells(), *(with_spread(runs.speed) for runs in pair)])
        rows[-1] += (f"{figure(lead)}x" for lead in (pair.lead, inner_lead))
        rows[-1] += (figure(runs.peak_bytes / 1e6) for runs in pair)
        if case.shape == "sharegpt":
            # The lower, so that the target is not met by the peer's slow imports.
            name, lead = f"Speed against datasets.map: {case}", min(pair.lead, inner_lead)
            speeds.append(Target(name, lead, "x", LEAD_OVER_MAP, at_least=True))
        name, share = f"Memory against datasets.map: {case}", ours.peak_bytes / peer.peak_bytes
        memories.append(Target(name, share, "x", SHARE_OF_MAP_MEMORY, at_least=False))
    peers = (f"{p} {peer_version(bench.peer_python, p)}" for p in ("datasets", "transformers"))
    subject = (
        f"Rows a second and peak memory of whole processes, on {inputs(bench, few=True)}, with "
        f"{' and '.join(peers)}. Both read the JSONL, render, tokenize and write, and gave the "
        "same ids for every row. Only tokenmill makes masks and syncs its files. Start-up is the "
        "imports and loading the tokenizer; the lower ratio is held against the target."
    )
    markdown = f"## Against datasets.map\n\n{subject}\n\n{table(rows, '<<>>>>>>>')}"
    return Section(markdown, speeds + memories)

"""`tokenmill.stream` against a `datasets` stream with a tokenizer."""

import json
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

import tokenmill
from benchmarks import corpus, models
from benchmarks.contenders import install_peers, peer_version
from benchmarks.measure import measure, usable_cpus
from benchmarks.parts import Section, Setting
from benchmarks.stream.job import BATCH_SIZE, SEQ_LEN, Job
from benchmarks.targets import Target
from tokenmill._bench._machine import read_into_page_cache
from tokenmill._bench._text import figure, table, with_spread
from tokenmill._bench.result import Metric

LEAD = 50
FILES = 8
TRIAL_BYTES = 6e6  # Enough to find the peer's fastest way.
SAME_BYTES = 64e6  # What that way reads in under a minute.


@dataclass
class Bench(Setting):
    tokenizer: str
    scale: float

    def files(self, name: str, most_bytes: float | None = None) -> corpus.Files:
        """An even slice of the corpus, dealt out to files."""
        corpus.ensure_built(self.home / "corpus")
        whole = corpus.files_of(self.home / "corpus", corpus.WHOLE_CORPUS)
        limit = self.scale * (most_bytes or corpus.size_of(whole))
        lines = corpus.lines_of(corpus.even_slice(whole, limit, self.work / "slice.jsonl"))
        paths = tuple(self.work / f"{name}-{number}.jsonl" for number in range(FILES))
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in paths]
            for line, file in zip(lines, cycle(files)):
                file.write(line)
        return paths

    def tokenizer_folder(self) -> Path:
        if folder := models.unpack(self.tokenizer, models.SHARED, self.home / "tokenizers"):
            return folder
        sys.exit(f"There is no tokenizer {self.tokenizer} in {models.SHARED}.")


class Way(NamedTuple):
    workers: int
    method: str = ""  # Of the peer; empty for tokenmill.


def peer_ways(workers: int) -> list[Way]:
    kinds = ("threads", "processes") if workers > 1 else ("threads",)
    methods = map(", ".join, product(("transformers", "tokenizers"), kinds))
    return [Way(workers, method) for method in methods]


class Timing(NamedTuple):
    way: Way
    megabytes: float
    speed: Metric
    tokenized: int
    peak_bytes: float

    def row(self, ours: "Timing") -> list[str]:
        method = self.way.method
        return [
            f"datasets: {method}" if method else "tokenmill.stream",
            str(self.way.workers),
            f"{self.megabytes:.0f}",
            with_spread(self.speed),
            f"{figure(ours.lead_over(self))}x" if method else "",
            figure(self.peak_bytes / 1e6),
        ]

    def lead_over(self, peer: "Timing") -> float:
        if peer.tokenized != self.tokenized:
            sys.exit(f"datasets made {peer.tokenized:,} tokens, and tokenmill {self.tokenized:,}.")
        return self.speed.median / peer.speed.median


def compare(bench: Bench) -> Section:
    peer, folder = install_peers(bench.home / "finetune-peers"), bench.tokenizer_folder()
    trial, same = bench.files("trial", TRIAL_BYTES), bench.files("same", SAME_BYTES)
    whole = bench.files("whole")
    tokenmill.prepare(trial, bench.work / "prepared", tokenizer=folder)
    eos, result = int(tokenmill.Dataset(bench.work / "prepared")[0][-1]), bench.work / "result.json"

    def timed(way: Way, files: corpus.Files) -> Timing:
        megabytes = corpus.size_of(files) / 1e6
        print(f"{way.method or 'tokenmill'}, {way.workers}: {megabytes:.0f} MB", file=sys.stderr)
        read_into_page_cache(files)
        job = Job([*map(str, files)], str(folder), eos, *way, str(result))
        python, name = (str(peer), "datasets") if way.method else (sys.executable, "tokenmill")
        command = [python, "-m", f"benchmarks.stream.run_{name}", json.dumps(job)]
        speed, peak = Metric("M tokens/s", True), 0.0
        for _ in range(1 if way.method else bench.repeats):
            peak = max(peak, measure(command, way.workers).peak_bytes)
            batched, tokenized, seconds = json.loads(result.read_bytes())
            speed.values.append(batched / seconds / 1e6)
        return Timing(way, megabytes, speed, tokenized, peak)

    rows = [
        ["Stream", "CPUs", "Input, MB", "M tokens/s", "tokenmill's lead", "Largest process, MB"]
    ]
    targets = []
    for count in sorted({1, min(len(usable_cpus()), FILES)}):
        ours, tried = timed(Way(count), trial), [timed(way, trial) for way in peer_ways(count)]
        rows += [timing.row(ours) for timing in (ours, *tried)]
        fastest = min(tried, key=ours.lead_over).way
        ours, theirs = timed(Way(count), same), timed(fastest, same)
        rows += [timing.row(ours) for timing in (ours, theirs, timed(Way(count), whole))]
        name = f"Stream against the fastest way of datasets, on the same input, CPUs: {count}"
        targets.append(Target(name, ours.lead_over(theirs), "x", LEAD, at_least=True))

    versions = (f"{p} {peer_version(peer, p)}" for p in ("datasets", "transformers", "tokenizers"))
    subject = (
        f"One shuffled epoch of {FILES} JSONL files with {bench.tokenizer}, packed into batches of "
        f"{BATCH_SIZE} x {SEQ_LEN}. The inputs are even slices of the corpus, and all of it. Each "
        "lead is on the same files, of which both made as many tokens. The peer's ways run once on "
        "the small slice, and the fastest once more on the large one. Loading the tokenizer and "
        "starting the stream are timed, and imports are not. Only tokenmill "
        'also makes labels and positions. "transformers" calls the tokenizer as the guides of '
        '`datasets` do, and "tokenizers" calls `encode_batch_fast`. With '
        f"{', '.join(versions)}."
    )
    return Section(f"## Against datasets\n\n{subject}\n\n{table(rows, '<>>>>>')}", targets)

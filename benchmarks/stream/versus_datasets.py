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
from tokenmill.bench._text import figure, table, with_spread
from tokenmill.bench.result import Metric

LEAD = 50
FILES = 8
PEER_BYTES = 12e6  # Enough for seconds of work.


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


def ways_for(workers: int) -> list[Way]:
    kinds = ("threads", "processes") if workers > 1 else ("threads",)
    methods = map(", ".join, product(("transformers", "tokenizers"), kinds))
    return [Way(workers), *(Way(workers, method) for method in methods)]


def compare(bench: Bench) -> Section:
    peer, folder = install_peers(bench.home / "finetune-peers"), bench.tokenizer_folder()
    whole, part = bench.files("whole"), bench.files("part", PEER_BYTES)
    tokenmill.prepare(part, bench.work / "prepared", tokenizer=folder)
    prepared = tokenmill.Dataset(bench.work / "prepared")
    eos, result = int(prepared[0][-1]), bench.work / "result.json"

    counts = sorted({1, min(len(usable_cpus()), FILES)})
    speeds = {way: Metric("M tokens/s", True) for count in counts for way in ways_for(count)}
    peaks = dict.fromkeys(speeds, 0.0)
    for repeat, way in product(range(bench.repeats), speeds):
        print(f"{way.method or 'tokenmill'}, {way.workers}: round {repeat + 1}", file=sys.stderr)
        files = part if way.method else whole
        corpus.read_into_page_cache(files)
        job = Job([*map(str, files)], str(folder), eos, *way, str(result))
        python, name = (str(peer), "datasets") if way.method else (sys.executable, "tokenmill")
        command = [python, "-m", f"benchmarks.stream.run_{name}", json.dumps(job)]
        peaks[way] = max(peaks[way], measure(command, way.workers).peak_bytes)
        batched, tokenized, seconds = json.loads(result.read_bytes())
        if way.method and tokenized != prepared.num_tokens:
            sys.exit(f"datasets made {tokenized:,} tokens, and tokenmill {prepared.num_tokens:,}.")
        speeds[way].values.append(batched / seconds / 1e6)

    rows = [["Stream", "CPUs", "M tokens/s", "tokenmill's lead", "Largest process, MB"]]
    leads = {way: speeds[Way(way.workers)].median / speeds[way].median for way in speeds}
    for way, speed in speeds.items():
        name = f"datasets: {way.method}" if way.method else "tokenmill.stream"
        lead = f"{figure(leads[way])}x" if way.method else ""
        rows.append([name, str(way.workers), with_spread(speed), lead, figure(peaks[way] / 1e6)])
    targets = [
        Target(
            f"Stream against the fastest way of datasets, CPUs: {count}",
            min(leads[way] for way in ways_for(count) if way.method),
            "x",
            LEAD,
            at_least=True,
        )
        for count in counts
    ]
    versions = (f"{p} {peer_version(peer, p)}" for p in ("datasets", "transformers", "tokenizers"))
    subject = (
        f"One shuffled epoch of {FILES} JSONL files with {bench.tokenizer}, packed into batches of "
        f"{BATCH_SIZE} x {SEQ_LEN}: {corpus.size_of(whole) / 1e6:.0f} MB of the corpus, and for "
        f"the peer an even slice of {corpus.size_of(part) / 1e6:.0f} MB, of which it made as many "
        "tokens as tokenmill does. Imports and loading the tokenizer are not timed. Only tokenmill "
        'also makes labels and positions. "transformers" calls the tokenizer as the guides of '
        '`datasets` do, and "tokenizers" calls `encode_batch_fast`. With '
        f"{', '.join(versions)}."
    )
    return Section(f"## Against datasets\n\n{subject}\n\n{table(rows, '<>>>>')}", targets)

"""Ten million short documents against one million, within --memory 1G."""

import json
import random
import sys
from itertools import accumulate, product
from pathlib import Path
from statistics import median
from string import ascii_lowercase

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.measure import usable_cpus

OPTIONS = ("--dedup", "exact,minhash", "--memory", "1G")
SIZES = (1_000_000, 10_000_000)
MOST_TIMES = 13
MOST_BYTES = 1 << 30
WORDS = 30
COPY_EVERY = 10


def write_corpus(path: Path, documents: int) -> None:
    """Every tenth is an exact copy of a random earlier one, and every tenth has a word more."""
    rng = random.Random(0)
    vocabulary = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
    # A text is three random pieces of this, so a number is enough to make it again.
    stock = rng.choices(vocabulary, k=1 << 22)
    joined, starts = " ".join(stock) + " ", [0, *accumulate(len(word) + 1 for word in stock)]
    piece, places = WORDS // 3, len(stock) - WORDS
    seeds: list[int] = []
    with path.open("w") as out:
        for number in range(documents):
            is_new = number % COPY_EVERY < COPY_EVERY - 2
            seed = rng.randrange(places**3) if is_new else rng.choice(seeds)
            if is_new:
                seeds.append(seed)
            firsts = (seed % places, seed // places % places, seed // places**2)
            text = "".join([joined[starts[at] : starts[at + piece]] for at in firsts])
            more = " too" if number % COPY_EVERY == COPY_EVERY - 1 else ""
            out.write(f'{{"text": "{text}end{more}"}}\n')


def run(bench: Bench) -> Outcome:
    workers, figures, rows = min(2, len(usable_cpus())), {}, []
    for documents in SIZES:
        path = bench.work / "short.jsonl"
        write_corpus(path, documents)
        runs = [bench.prepare(path, *OPTIONS, workers=workers) for _ in range(bench.repeats)]
        seconds = median(taken.seconds for taken, _ in runs)
        peak = max(taken.peak_bytes for taken, _ in runs)
        dropped = runs[0][1]["dropped"]
        if sum(dropped.values()) < 0.99 * 2 * documents / COPY_EVERY:
            sys.exit(f"too few of the planted duplicates were found: {json.dumps(dropped)}")
        figures[documents] = {"seconds": seconds, "peak_bytes": peak}
        rows.append(
            f"| {documents:,} | {path.stat().st_size / 1e6:,.0f} | {sum(dropped.values()):,} "
            f"| {seconds:.1f} | {peak / 2**20:.0f} |"
        )
        path.unlink()

    few, many = (figures[documents] for documents in SIZES)
    times, table = many["seconds"] / few["seconds"], "\n".join(rows)
    markdown = f"""\
`{" ".join(OPTIONS)} --workers {workers}` on generated documents of {WORDS + 1} words, a fifth of \
them duplicates:

| Documents | Input, MB | Dropped | Seconds | Peak memory, MiB |
| ---: | ---: | ---: | ---: | ---: |
{table}

Ten times the documents take {times:.1f} times as long. The targets are at most {MOST_TIMES} \
times, and {MOST_BYTES >> 20:,} MiB."""
    return Outcome(markdown, {"times": times, "by_documents": figures})

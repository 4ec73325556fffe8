"""The Gopher, C4 and FineWeb filters together, set as FineWeb sets them."""

import json
from statistics import median

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.measure import measure

OPTIONS = ("--filter", "gopher,c4,fineweb", "--set", "c4.terminal_punctuation=false")
PEER_BYTES = 3e6
TARGET = 150


def run(bench: Bench) -> Outcome:
    whole, part = bench.english, bench.english_slice(PEER_BYTES)
    runs = [bench.prepare(whole, *OPTIONS) for _ in range(bench.repeats)]
    whole_mb, part_mb = whole.stat().st_size / 1e6, part.stat().st_size / 1e6
    ours = whole_mb / median(taken.seconds for taken, _ in runs)
    kept = bench.prepare(part, *OPTIONS)[1]["documents"]

    result = bench.work / "datatrove.json"
    script = "benchmarks.curation.datatrove_filters"
    measure([str(bench.peer_python), "-m", script, str(part), str(result)], 1)
    peer = json.loads(result.read_bytes())
    theirs = part_mb / peer["seconds"]

    markdown = f"""\
Gopher, C4 and FineWeb filters, one core:

| Tool | Timed | Input, MB | MB/s | Kept of the slice's {peer["read"]:,} documents |
| --- | --- | ---: | ---: | ---: |
| tokenmill | the whole command | {whole_mb:.0f} | {ours:.1f} | {kept:,} |
| datatrove {bench.version_of("datatrove")} | the filters alone, on an even slice \
| {part_mb:.0f} | {theirs:.3f} | {peer["kept"]:,} |

tokenmill is {ours / theirs:.0f} times as fast; the target is {TARGET}."""
    figures = {"tokenmill_mb_s": ours, "datatrove_mb_s": theirs, "lead": ours / theirs}
    return Outcome(markdown, figures | {"tokenmill_kept": kept, "datatrove_kept": peer["kept"]})

"""A whole `tokenmill prepare` against a script that does the same with datatrove."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.measure import empty_folder, measure

TARGET = 150


@dataclass(frozen=True)
class Peer:
    script: str  # In this package. It takes INPUT FOLDER RESULT.
    timed: str
    size: float  # The bytes that it gets: all would take too long.


def compare(bench: Bench, title: str, options: Sequence[str], peer: Peer) -> Outcome:
    whole, part = bench.english, bench.english_slice(peer.size)
    runs = [bench.prepare(whole, *options) for _ in range(bench.repeats)]
    whole_mb, part_mb = whole.stat().st_size / 1e6, part.stat().st_size / 1e6
    ours = whole_mb / median(taken.seconds for taken, _ in runs)
    manifest = bench.prepare(part, *options)[1]

    path = bench.work / "datatrove.json"
    with empty_folder(bench.work / "datatrove") as folder:
        script = f"benchmarks.curation.{peer.script}"
        measure([str(bench.peer_python), "-m", script, str(part), str(folder), str(path)], 1)
    result = json.loads(path.read_bytes())
    theirs = part_mb / result["seconds"]

    markdown = f"""\
{title}, one core:

| Tool | Timed | Input, MB | MB/s | Kept of the slice's {manifest["records_read"]:,} documents |
| --- | --- | ---: | ---: | ---: |
| tokenmill | the whole command | {whole_mb:.0f} | {ours:.1f} | {manifest["documents"]:,} |
| datatrove {bench.version_of("datatrove")} | {peer.timed}, on an even slice \
| {part_mb:.0f} | {theirs:.3f} | {result["kept"]:,} |

tokenmill is {ours / theirs:.0f} times as fast; the target is {TARGET}."""
    figures = {"tokenmill_mb_s": ours, "datatrove_mb_s": theirs, "lead": ours / theirs}
    kept = {"tokenmill_kept": manifest["documents"], "datatrove_kept": result["kept"]}
    return Outcome(markdown, figures | kept)

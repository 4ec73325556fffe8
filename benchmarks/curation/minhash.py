"""MinHash from file to file against datatrove, and its signatures alone against rensa."""

import json
import sys
from statistics import median

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.measure import empty_folder, measure

PEER_BYTES = 8e6
TARGET = 150
PERMUTATIONS = ("112", "128")  # The default, and a power of two, for which rensa has a shortcut.
TIMED = {
    ("tokenmill", "text"): "raw text: normalizing, splitting, hashing, signatures, band keys",
    ("rensa", "shingles"): "ready shingles: hashing, signatures",
    ("tokenmill", "hashes"): "ready hashes: signatures, band keys",
    ("rensa", "hashes"): "ready hashes: signatures",
}


def run(bench: Bench) -> Outcome:
    whole, part = end_to_end(bench), signatures(bench)
    return Outcome(f"{whole.markdown}\n\n{part.markdown}", whole.figures | part.figures)


def end_to_end(bench: Bench) -> Outcome:
    whole, part = bench.english, bench.english_slice(PEER_BYTES)
    runs = [bench.prepare(whole, "--dedup", "minhash") for _ in range(bench.repeats)]
    whole_mb, part_mb = whole.stat().st_size / 1e6, part.stat().st_size / 1e6
    ours = whole_mb / median(taken.seconds for taken, _ in runs)
    manifest = bench.prepare(part, "--dedup", "minhash")[1]

    result = bench.work / "datatrove.json"
    with empty_folder(bench.work / "datatrove") as folder:
        script = "benchmarks.curation.datatrove_minhash"
        measure([str(bench.peer_python), "-m", script, str(part), str(folder), str(result)], 1)
    peer = json.loads(result.read_bytes())
    theirs = part_mb / peer["seconds"]

    markdown = f"""\
MinHash deduplication from JSONL to JSONL, 14 bands of 8 rows, one core:

| Tool | Timed | Input, MB | MB/s | Kept of the slice's {manifest["records_read"]:,} documents |
| --- | --- | ---: | ---: | ---: |
| tokenmill | the whole command | {whole_mb:.0f} | {ours:.1f} | {manifest["documents"]:,} |
| datatrove {bench.version_of("datatrove")} | its four stages without start-up, on an even slice \
| {part_mb:.0f} | {theirs:.3f} | {peer["kept"]:,} |

tokenmill is {ours / theirs:.0f} times as fast; the target is {TARGET}."""
    figures = {"tokenmill_mb_s": ours, "datatrove_mb_s": theirs, "lead": ours / theirs}
    kept = {"tokenmill_kept": manifest["documents"], "datatrove_kept": peer["kept"]}
    return Outcome(markdown, figures | kept)


def signatures(bench: Bench) -> Outcome:
    part, result = bench.english_slice(PEER_BYTES), bench.work / "signatures.json"
    megabytes = part.stat().st_size / 1e6
    speeds = {}
    for tool, python in ("tokenmill", sys.executable), ("rensa", str(bench.peer_python)):
        script = "benchmarks.curation.time_signatures"
        measure([python, "-m", script, tool, str(part), str(result), *PERMUTATIONS], 1)
        for start, seconds in json.loads(result.read_bytes()).items():
            speeds[tool, start] = {count: megabytes / seconds[count] for count in PERMUTATIONS}

    names = {"tokenmill": "tokenmill", "rensa": f"rensa {bench.version_of('rensa')}"}
    rows = "\n".join(
        f"| {names[tool]} | {timed} | "
        + " | ".join(f"{speed:.0f}" for speed in speeds[tool, start].values())
        + " |"
        for (tool, start), timed in TIMED.items()
    )
    markdown = f"""\
Signatures of word 5-grams, in MB/s of the same {megabytes:.0f} MB slice, in memory, one core:

| Tool | Timed, from | {" | ".join(f"{count} permutations" for count in PERMUTATIONS)} |
| --- | --- |{" ---: |" * len(PERMUTATIONS)}
{rows}

rensa has its batch calls for R-MinHash. Its faster "rho" calls are left out: they sample a text's
positions, so their result is not a MinHash of its shingles."""
    figures = {f"{tool}_from_{start}": speed for (tool, start), speed in speeds.items()}
    return Outcome(markdown, {"signatures_mb_s": figures})

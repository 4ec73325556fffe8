"""MinHash from file to file against datatrove, and its signatures alone against rensa."""

import json
import sys

from benchmarks.curation.bench import Bench, Outcome
from benchmarks.curation.versus_datatrove import Peer, compare
from benchmarks.measure import measure

PEER = Peer("datatrove_minhash", "its four stages without start-up", 8e6)
PERMUTATIONS = ("112", "128")  # The default, and a power of two, for which rensa has a shortcut.
TIMED = {
    ("tokenmill", "text"): "raw text: normalizing, splitting, hashing, signatures, band keys",
    ("rensa", "shingles"): "ready shingles: hashing, signatures",
    ("tokenmill", "hashes"): "ready hashes: signatures, band keys",
    ("rensa", "hashes"): "ready hashes: signatures",
}


def run(bench: Bench) -> Outcome:
    title = "MinHash deduplication from JSONL to JSONL, 14 bands of 8 rows"
    whole, part = compare(bench, title, ("--dedup", "minhash"), PEER), signatures(bench)
    return Outcome(f"{whole.markdown}\n\n{part.markdown}", whole.figures | part.figures)


def signatures(bench: Bench) -> Outcome:
    part, result = bench.english_slice(PEER.size), bench.work / "signatures.json"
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

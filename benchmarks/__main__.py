"""Times tokenmill and its peers, from JSONL to ids on disk. docs/performance.md has the method."""

import argparse
import dataclasses
import json
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks import corpus, models, tables
from benchmarks.contenders import ORACLE, PEERS
from benchmarks.measure import describe_machine, usable_cpus
from benchmarks.parts import parse_parts, parser_for
from benchmarks.tokenizing import by_workers, calls, families, grid, input_formats, sizes, stages
from benchmarks.tokenizing.bench import Bench, Report
from benchmarks.tokenizing.cell import differences
from tokenmill._text import counted

PARTS = {
    "grid": grid.grid,
    "zstd": grid.zstd,
    "families": families.families,
    "loading": calls.loading,
    "batch": calls.batch,
    "stages": stages.stages,
    "workers": by_workers.by_workers,
    "start": sizes.start_up,
    "memory": sizes.memory_growth,
    "formats": input_formats.formats,
}


def parse_arguments() -> argparse.Namespace:
    parser = parser_for("benchmarks", __doc__, PARTS)
    domains, counts = [*corpus.DOMAINS, corpus.WHOLE_CORPUS], range(1, len(usable_cpus()) + 1)
    add = parser.add_argument
    add("--models", nargs="+", metavar="NAME", help="in place of each part's usual tokenizers")
    add(
        "--tokenizers",
        type=Path,
        default=models.SHARED,
        metavar="DIR",
        help=f"has NAME/tokenizer.json, or .json.zst, for {', '.join(models.GRID)}",
    )
    add("--domains", nargs="+", choices=domains, default=domains, help="for `grid` and `workers`")
    add("--peers", nargs="*", choices=PEERS, default=[*PEERS], help="(default: all)")
    add("--workers", type=int, choices=counts, default=counts[:2][-1], metavar="N")
    add("--max-mb", type=float, help="cut each domain down to an even slice of this size")
    add("--reach", type=float, default=1.2, help="stop a peer at this times the best one's time")
    given = parse_parts(parser, PARTS)
    if given.reach < 1:
        parser.error("--reach must be at least 1")
    return given


def markdown(bench: Bench, reports: Iterable[Report]) -> str:
    versions = ", ".join(f"{tool} {version}" for tool, version in bench.versions.items())
    repeats = counted(bench.repeats, "run")
    pieces = [f"{describe_machine()}. {versions}. Medians of {repeats}, ± half their range."]
    if bench.max_bytes:
        pieces.append(f"**Each input is cut to {bench.max_bytes / 1e6:g} MB.**")
    pieces += [paragraph for report in reports for paragraph in report.paragraphs]
    if differing := "\n".join(differences(bench.checked_cells())):
        pieces += ["**Ids differ** from tokenmill's in these runs, and in no others:", differing]
    elif bench.checked_cells():
        pieces.append("Every tool gave the same ids for every document.")
    if any("†" in piece for piece in pieces):
        pieces.append("† Ran on an even slice of the input.")
    targets = [target for report in reports for target in report.targets]
    return "\n\n".join(pieces + bench.notes + [tables.target_table(targets)] * bool(targets)) + "\n"


def save(bench: Bench, reports: dict[str, Report], stem: Path) -> None:
    stem.with_suffix(".md").write_text(markdown(bench, reports.values()))
    figures = {
        "machine": describe_machine(),
        "versions": bench.versions,
        "notes": bench.notes,
        "parts": {name: report.records for name, report in reports.items()},
        "targets": [target._asdict() for report in reports.values() for target in report.targets],
    }
    text = json.dumps(figures, indent=1, default=dataclasses.asdict)
    stem.with_suffix(".json").write_text(text + "\n")


def main() -> None:
    given = parse_arguments()
    corpus.ensure_built(given.dir / "corpus")
    (given.dir / "parts").mkdir(exist_ok=True)
    reports: dict[str, Report] = {}
    with tempfile.TemporaryDirectory(prefix="work-", dir=given.dir) as work:
        limit = given.max_mb * 1e6 if given.max_mb else None
        choices = (given.models, given.domains, given.peers, given.workers, limit, given.reach)
        bench = Bench(given.dir, Path(work), given.repeats, given.tokenizers, *choices)
        for name in given.parts:
            start = time.monotonic()
            for report in PARTS[name](bench):
                reports[name] = report
                save(bench, reports, given.dir / "results")
                save(bench, {name: report}, given.dir / "parts" / name)
            print(f"{name} took {time.monotonic() - start:.0f} s.", file=sys.stderr)

    if not reports:
        sys.exit("Nothing was measured: these parts need other --models, --domains or --peers.")
    print(f"\n{markdown(bench, reports.values())}")
    print(f"Saved as results.md and results.json in {given.dir}, and each part in parts/")
    # Another peer may stray from `tokenizers`; tokenmill may not.
    if any(c.differing_documents for c in bench.checked_cells() if c.tool in ("tokenmill", ORACLE)):
        sys.exit("tokenmill's ids differ from those of `tokenizers`, or between worker counts.")


if __name__ == "__main__":
    main()

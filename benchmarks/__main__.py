"""Times tokenmill and its peers, from JSONL to ids on disk. docs/performance.md has the method."""

import argparse
import dataclasses
import json
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from benchmarks import corpus, tables
from benchmarks.comparison import Comparison
from benchmarks.contenders import (
    PEER_SLICES,
    Contender,
    Peer,
    Recipe,
    Tokenmill,
    install_peers,
    methods_of,
)
from benchmarks.input_formats import FORMATS, time_formats
from benchmarks.measure import empty_folder, measure, usable_cpus
from benchmarks.results import Results

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    domains, peers = [*corpus.DOMAINS, corpus.WHOLE_CORPUS], list(PEER_SLICES)
    add = parser.add_argument
    add("--domains", nargs="*", choices=domains, default=domains, help="`all` is the whole corpus")
    add("--peers", nargs="*", choices=peers, default=peers, help="give none for tokenmill alone")
    add("--inputs", nargs="*", choices=FORMATS, default=list(FORMATS), help="beside plain JSONL")
    add("--workers", nargs="+", type=int, default=[1, 2], help="worker counts")
    add("--repeats", type=int, default=5, help="timed runs for each figure")
    add("--tokenizer", default="openai-community/gpt2", help="hub id, folder or tokenizer.json")
    add("--max-mb", type=float, help="cut each domain down to an even slice of this size")
    add("--skip-memory-growth", action="store_true", help="leave out the tenfold input")
    add("--dir", type=Path, default=CACHE / "tokenmill-bench", help="corpus, peers and results")
    arguments = parser.parse_args()
    if not all(1 <= workers <= len(usable_cpus()) for workers in arguments.workers):
        parser.error(f"--workers must be from 1 to {len(usable_cpus())}, the CPUs available")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = model[1] if model else platform.machine()
    return f"{name}, {len(usable_cpus())} CPUs, Python {platform.python_version()}"


def set_up_peers(names: list[str], ours: Tokenmill, venv: Path, work: Path) -> list[Contender]:
    if not names:
        return []
    with empty_folder(work / "out") as out:
        measure(ours.command(corpus.three_lines(work / "three.jsonl"), out, 1), 1)
        recipe = Recipe.like(next(ours.documents(out)), ours.tokenizer)
    python = install_peers(venv)
    return [Peer(name, method, python, recipe) for name in names for method in methods_of(name)]


def run(arguments: argparse.Namespace, home: Path, work: Path) -> Results:
    ours = Tokenmill(arguments.tokenizer)
    peers = arguments.peers if arguments.domains else []
    comparison = Comparison(ours, set_up_peers(peers, ours, home / "peers", work), work)
    versions = {tool.name: tool.version for tool in comparison.contenders}
    results = Results(
        describe_machine(), arguments.tokenizer, versions, comparison.start_up_seconds
    )
    limit = arguments.max_mb * 1e6 if arguments.max_mb else None
    for domain in arguments.domains:
        whole = corpus.files_of(home / "corpus", domain)
        files = corpus.even_slice(whole, limit, work / "domain.jsonl")
        results.cells += comparison.time_domain(domain, files, arguments.workers, arguments.repeats)
        if domain == corpus.WHOLE_CORPUS and not arguments.skip_memory_growth:
            results.memory = comparison.memory_growth(files, max(arguments.workers))
    if arguments.inputs:
        whole = corpus.files_of(home / "corpus", corpus.WHOLE_CORPUS)
        files = corpus.even_slice(whole, limit, work / "domain.jsonl")
        results.formats += time_formats(
            ours, arguments.inputs, files, max(arguments.workers), arguments.repeats, work
        )
    return results


def main() -> None:
    arguments = parse_arguments()
    home = arguments.dir.resolve()
    corpus.ensure_built(home / "corpus")
    with tempfile.TemporaryDirectory(prefix="work-", dir=home) as work:
        results = run(arguments, home, Path(work))

    report = tables.markdown(results, arguments.repeats)
    (home / "results.md").write_text(report)
    (home / "results.json").write_text(json.dumps(dataclasses.asdict(results), indent=1) + "\n")
    print(f"\n{report}\nSaved as results.md and results.json in {home}")
    # Another peer may stray from `tokenizers`; tokenmill may not.
    if any(c.differing_documents for c in results.cells if c.tool in ("tokenmill", "tokenizers")):
        sys.exit("tokenmill's ids differ from those of `tokenizers`, or between worker counts.")


if __name__ == "__main__":
    main()

"""Times the three-stage pipeline against plain Python, and its runners against each other."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import tables
from benchmarks.__main__ import CACHE, describe_machine
from benchmarks.pipeline import parts

PARTS = {
    "python": parts.against_python,
    "threads": parts.threads_against_single,
    "sweep": parts.scaling,
    "corpus": parts.whole_corpus,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pipeline", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--repeats", type=int, default=3, help="timed runs for each of tokenmill's figures")
    add("--dir", type=Path, default=CACHE / "tokenmill-bench", help="corpus, peers and results")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    home = arguments.dir.resolve()
    (home / "pipeline").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="work-", dir=home) as work:
        bench = parts.Bench(home, Path(work), arguments.repeats)
        sections = [PARTS[name](bench) for name in arguments.parts or PARTS]

    targets = tables.target_table(target for section in sections for target in section.targets)
    pieces = [describe_machine(), *(section.markdown for section in sections), targets]
    report = "\n\n".join(pieces)
    (home / "pipeline/report.md").write_text(report + "\n")
    print(f"\n{report}\n\nSaved in {home / 'pipeline'}")


if __name__ == "__main__":
    main()

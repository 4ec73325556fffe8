"""Times the three-stage pipeline against plain Python, and its runners against each other."""

import tempfile
from pathlib import Path

from benchmarks import tables
from benchmarks.measure import describe_machine
from benchmarks.parts import parse_arguments
from benchmarks.pipeline import parts

PARTS = {
    "python": parts.against_python,
    "threads": parts.threads_against_single,
    "sweep": parts.scaling,
    "corpus": parts.whole_corpus,
}


def main() -> None:
    names, home, repeats = parse_arguments("benchmarks.pipeline", __doc__, PARTS)
    (home / "pipeline").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="work-", dir=home) as work:
        bench = parts.Bench(home, Path(work), repeats)
        sections = [PARTS[name](bench) for name in names]

    targets = tables.target_table(target for section in sections for target in section.targets)
    pieces = [describe_machine(), *(section.markdown for section in sections), targets]
    report = "\n\n".join(pieces)
    (home / "pipeline/report.md").write_text(report + "\n")
    print(f"\n{report}\n\nSaved in {home / 'pipeline'}")


if __name__ == "__main__":
    main()

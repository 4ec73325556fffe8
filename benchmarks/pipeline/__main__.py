"""Times the three-stage pipeline against plain Python, and its runners against each other."""

import tempfile
from pathlib import Path

from benchmarks.parts import parse_arguments, save_report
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
    save_report(home / "pipeline/report.md", sections)


if __name__ == "__main__":
    main()

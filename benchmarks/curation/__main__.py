"""Times filtering and deduplication against datatrove and rensa, a core against a core."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.__main__ import CACHE, describe_machine
from benchmarks.curation import filters, minhash, scale
from benchmarks.curation.bench import Bench, Outcome

PARTS: dict[str, Callable[[Bench], Outcome]] = {
    "filters": filters.run,
    "minhash": minhash.run,
    "scale": scale.run,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.curation", description=__doc__)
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
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="work-", dir=home) as work:
        bench = Bench(home, Path(work), arguments.repeats)
        outcomes = {name: PARTS[name](bench) for name in arguments.parts or PARTS}

    report = "\n\n".join([describe_machine(), *(part.markdown for part in outcomes.values())])
    figures = {name: outcome.figures for name, outcome in outcomes.items()}
    (home / "curation.md").write_text(report + "\n")
    (home / "curation.json").write_text(json.dumps(figures, indent=1) + "\n")
    print(f"\n{report}\n\nSaved as curation.md and curation.json in {home}")


if __name__ == "__main__":
    main()

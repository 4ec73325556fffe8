"""Times filtering and deduplication against datatrove and rensa, a core against a core."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.curation import filters, minhash, scale
from benchmarks.curation.bench import Bench, Outcome
from benchmarks.measure import describe_machine
from benchmarks.parts import parse_arguments

PARTS: dict[str, Callable[[Bench], Outcome]] = {
    "filters": filters.run,
    "minhash": minhash.run,
    "scale": scale.run,
}


def main() -> None:
    names, home, repeats = parse_arguments("benchmarks.curation", __doc__, PARTS)
    with tempfile.TemporaryDirectory(prefix="work-", dir=home) as work:
        bench = Bench(home, Path(work), repeats)
        outcomes = {name: PARTS[name](bench) for name in names}

    report = "\n\n".join([describe_machine(), *(part.markdown for part in outcomes.values())])
    figures = {name: outcome.figures for name, outcome in outcomes.items()}
    (home / "curation.md").write_text(report + "\n")
    (home / "curation.json").write_text(json.dumps(figures, indent=1) + "\n")
    print(f"\n{report}\n\nSaved as curation.md and curation.json in {home}")


if __name__ == "__main__":
    main()

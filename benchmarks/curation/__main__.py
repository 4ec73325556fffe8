"""Times filtering and deduplication against datatrove and rensa, a core against a core."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.curation import filters, minhash, scale
from benchmarks.curation.bench import Bench, Outcome
from benchmarks.parts import Section, parse_arguments, save_report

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

    figures = {name: outcome.figures for name, outcome in outcomes.items()}
    (home / "curation.json").write_text(json.dumps(figures, indent=1) + "\n")
    save_report(home / "curation.md", [Section(part.markdown, []) for part in outcomes.values()])


if __name__ == "__main__":
    main()

"""Times `tokenmill.stream` beside its peers."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.parts import Section, parse_parts, parser_for, save_report
from benchmarks.stream.versus_datasets import Bench, compare


def run_parts(name: str, about: str | None, parts: dict[str, Callable[[Bench], Section]]) -> None:
    parser = parser_for(f"benchmarks.{name}", about, parts)
    add = parser.add_argument
    add("--tokenizer", default="gpt2", help="a name in ../shared/data/tokenizers (default: gpt2)")
    add("--scale", type=float, default=1, help="the share of the usual text to use (default: 1)")
    given = parse_parts(parser, parts)
    with tempfile.TemporaryDirectory(prefix="work-", dir=given.dir) as work:
        bench = Bench(given.dir, Path(work), given.repeats, given.tokenizer, given.scale)
        sections = [parts[part](bench) for part in given.parts]
    save_report(given.dir / f"{name}.md", sections, given.repeats)


if __name__ == "__main__":
    run_parts("stream", __doc__, {"datasets": compare})

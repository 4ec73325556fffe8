"""Times `tokenmill.stream` beside its peers."""

import tempfile
from pathlib import Path

from benchmarks.parts import parse_parts, parser_for, save_report
from benchmarks.stream.versus_datasets import Bench, compare

PARTS = {"datasets": compare}


def main() -> None:
    parser = parser_for("benchmarks.stream", __doc__, PARTS)
    add = parser.add_argument
    add("--tokenizer", default="gpt2", help="a name in ../shared/data/tokenizers (default: gpt2)")
    add("--scale", type=float, default=1, help="the share of the usual text to use (default: 1)")
    given = parse_parts(parser, PARTS)
    with tempfile.TemporaryDirectory(prefix="work-", dir=given.dir) as work:
        bench = Bench(given.dir, Path(work), given.repeats, given.tokenizer, given.scale)
        sections = [PARTS[name](bench) for name in given.parts]
    save_report(given.dir / "stream.md", given.repeats, sections)


if __name__ == "__main__":
    main()

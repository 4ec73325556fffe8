"""Times the preparing of conversations against jinja2 and `datasets`, and packs them beside TRL."""

import tempfile
from pathlib import Path

from benchmarks.finetune import loading, speed
from benchmarks.finetune.bench import ROWS_NOTE, SHAPES, Bench
from benchmarks.measure import usable_cpus
from benchmarks.parts import Section, parse_parts, parser_for, save_report

PARTS = {
    "render": speed.against_rendering,
    "map": speed.against_map,
    "oversampling": loading.oversampling,
    "packing": loading.packing,
}


def main() -> None:
    parser = parser_for("benchmarks.finetune", __doc__, PARTS)
    counts = range(1, len(usable_cpus()) + 1)
    add = parser.add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=[*SHAPES], help="of the rows (default: all)")
    add(
        "--templates",
        nargs="+",
        default=["qwen3", "llama3_1"],
        metavar="NAME",
        help="tokenizers' folders, or names in ../shared/data/tokenizers (default: qwen3 llama3_1)",
    )
    add("--workers", nargs="+", type=int, choices=counts, default=counts[:2], metavar="N")
    add("--scale", type=float, default=1, help="the share of the usual rows to use (default: 1)")
    given = parse_parts(parser, PARTS)
    with tempfile.TemporaryDirectory(prefix="work-", dir=given.dir) as work:
        choices = (given.shapes, given.templates, [*given.workers], given.scale)
        bench = Bench(given.dir, Path(work), given.repeats, *choices)
        for template in bench.templates:  # So that a wrong name costs no time.
            bench.tokenizer(template)
        sections = [PARTS[name](bench) for name in given.parts]
    save_report(given.dir / "finetune.md", [Section(ROWS_NOTE, []), *sections], given.repeats)


if __name__ == "__main__":
    main()

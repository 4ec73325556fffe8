"""Time normalizing, tokenizing and formatting one data set on each runner."""

from __future__ import annotations

import argparse
import math

from tokenmill import UsageError
from tokenmill._recipe import flag_of
from tokenmill.bench.pipeline import RUNNERS
from tokenmill.cli.bench._shared import count, output_folder_flag

SOURCE_OPTIONS = ("text_field", "text_split", "input_format", "encoding")
SWEEP_ROWS = (1_000, 8_000, 32_000, 200_000, 1_000_000)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--only", choices=("data", "sweep"), help="only make the data set, or only sweep")
    output_folder_flag(parser)
    add("--tokenizer", default="gpt2", metavar="NAME", help="a byte-level one (default: gpt2)")
    add("--repeats", type=count, default=3, metavar="N", help="of each run (default: 3)")

    add = parser.add_argument_group("the data set").add_argument
    add(
        "--input",
        metavar="FILE",
        help="JSONL with id and text; made if it is missing (default: sample_text.jsonl in "
        "--output-dir)",
    )
    add("--rows", type=count, metavar="N", help="how many rows to make (default: 50000)")
    add(
        "--source",
        metavar="wikitext|openwebtext|FILE",
        help="what to make them from: the hub's data set, or your text (default: wikitext)",
    )
    for name in SOURCE_OPTIONS:
        add(flag_of(name), metavar="VALUE", help="how to read --source, as for `tokenmill prepare`")
    add("--max-rows", "--max_rows", type=count, metavar="N", help="run on only the first N rows")

    add = parser.add_argument_group("the runners").add_argument
    add(
        "--runner",
        action="extend",
        type=_runners,
        metavar="A,B",
        help=f"some of {', '.join(RUNNERS)} (default: all; ray if it is installed)",
    )
    add("--workers", type=count, metavar="N", help="of threads and multi (default: all CPUs)")
    add("--actors", type=count, metavar="N", help="of ray (default: as --workers)")
    add("--output", metavar="FILE", help="with one runner, in place of output_RUNNER.jsonl")

    add = parser.add_argument_group("the sweep").add_argument
    add("--sweep", action="store_true", help="also measure scaling, and say what to use when")
    sizes = ",".join(map(str, SWEEP_ROWS))
    add("--sweep-rows", type=_counts, metavar="N,N", help=f"the sizes (default: {sizes})")
    add(
        "--sweep-workers",
        type=_counts,
        metavar="N,N",
        help="the worker counts (default: 1, 2, 4 and so on, to --workers)",
    )
    add("--hourly-price", type=_price, metavar="X", help="of this machine (default: 1)")


def _counts(text: str) -> list[int]:
    return sorted({*map(count, text.split(","))})


def _price(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"it takes a number above 0, such as 0.35, not {text!r}")


def _runners(text: str) -> list[str]:
    names = ["multi" if name == "processes" else name for name in text.replace(" ", "").split(",")]
    if not set(names) <= set(RUNNERS):
        raise argparse.ArgumentTypeError(f"it takes some of {','.join(RUNNERS)}, not {text!r}")
    return names


def run(arguments: argparse.Namespace) -> None:
    from tokenmill.cli.bench._pipeline_steps import run_steps

    sweep_flags = (arguments.sweep_rows, arguments.sweep_workers, arguments.hourly_price)
    arguments.sweep = arguments.sweep or arguments.only == "sweep" or any(sweep_flags)
    if arguments.sweep and arguments.only == "data":
        raise UsageError("--only data leaves out the sweep; pass that or the sweep's flags")
    if arguments.only == "sweep" and (arguments.rows or arguments.max_rows):
        raise UsageError("the sweep has its own sizes; with --only sweep, pass --sweep-rows")
    if arguments.output is not None and (len(set(arguments.runner or ())) != 1 or arguments.only):
        raise UsageError(
            "--output is the file that one runner writes, such as with --runner single; name the "
            "data set with --input, and the results' folder with --output-dir"
        )
    if "://" in (arguments.input or ""):
        raise UsageError("--input takes a local file; to make one from a URL, pass it as --source")
    arguments.sweep_rows = arguments.sweep_rows or SWEEP_ROWS
    run_steps(arguments, {name: getattr(arguments, name) for name in SOURCE_OPTIONS})

"""Time normalizing, tokenizing and formatting one data set on each runner."""

from __future__ import annotations

import argparse
import math

from tokenmill import UsageError
from tokenmill._bench.pipeline import RUNNERS, SOURCE_DEFAULTS
from tokenmill._cli.bench import _flags
from tokenmill._cli.flags import positive_amount

SWEEP_ROWS = (1_000, 8_000, 32_000, 200_000, 1_000_000)
EXAMPLES = (
    "tokenmill bench pipeline",
    "tokenmill bench pipeline --source my.txt --rows 200K --runner single,threads",
    "tokenmill bench pipeline --only sweep --hourly-price 0.35",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--only",
        choices=("data", "sweep"),
        metavar="data|sweep",
        help="only make the data set, or only sweep (default: make it, run and plot)",
    )
    _flags.add_output_folder(parser, "the data set, the outputs and the plots")
    add("--tokenizer", default="gpt2", metavar="NAME", help="a byte-level BPE one (default: gpt2)")
    _flags.add_repeats(parser, 3)
    _add_data_flags(parser.add_argument_group("the data set"))
    _add_runner_flags(parser.add_argument_group("the runners"))
    _add_sweep_flags(parser.add_argument_group("the sweep"))


def _add_data_flags(flags: _flags.Flags) -> None:
    add = flags.add_argument
    add(
        "--input",
        metavar="FILE",
        help="JSONL with id and text; made if it is missing (default: sample_text.jsonl in "
        "--output-dir)",
    )
    text = "run on only its first rows (default: all)"
    add("--max-rows", "--max_rows", type=positive_amount, metavar="N", help=text)
    add("--rows", type=positive_amount, metavar="N", help="how many rows to make (default: 50,000)")
    add(
        "--source",
        metavar="wikitext|openwebtext|INPUT",
        help="what to make them from: the hub's data set, or your text, which the next flags say "
        "how to read (default: wikitext)",
    )
    _flags.add_from_prepare(flags, _flags.READING_OPTIONS, SOURCE_DEFAULTS)


def _add_runner_flags(flags: _flags.Flags) -> None:
    add = flags.add_argument
    text = f"some of {', '.join(RUNNERS)}; multi is processes (default: all that are installed)"
    _flags.add_names(flags, "--runner", _runners, text)
    text = "for threads and multi (default: all CPUs)"
    add("--workers", type=positive_amount, metavar="N", help=text)
    add("--actors", type=positive_amount, metavar="N", help="for ray (default: as --workers)")
    text = "with one runner, its output (default: output_RUNNER.jsonl in --output-dir)"
    add("--output", metavar="FILE", help=text)


def _add_sweep_flags(flags: _flags.Flags) -> None:
    add, counts = flags.add_argument, _flags.each(positive_amount)
    add("--sweep", action="store_true", help="also measure scaling, and say what to use when")
    sizes = ",".join(map(str, SWEEP_ROWS))
    add("--sweep-rows", type=counts, metavar="N,...", help=f"the sizes (default: {sizes})")
    text = "the worker counts (default: 1, 2, 4 and so on, to --workers)"
    add("--sweep-workers", type=counts, metavar="N,...", help=text)
    text = "what an hour of this machine costs (default: 1)"
    add("--hourly-price", type=_price, metavar="X", help=text)


def _price(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"it takes a number above 0, such as 0.35, not {text!r}")


def _runners(text: str) -> list[str]:
    return _flags.some_of(RUNNERS)(text.replace("processes", "multi"))


def run(arguments: argparse.Namespace) -> None:
    from tokenmill._cli.bench._pipeline_steps import run_steps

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
    run_steps(arguments, _flags.given_for(arguments, _flags.READING_OPTIONS))

"""Say which metrics got better or worse between two results."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tokenmill import Error, UsageError
from tokenmill._bench.compare import WORSE, Comparison
from tokenmill._bench.result import write_file
from tokenmill._cli.bench._output import tell
from tokenmill._text import counted

EXAMPLES = (
    "tokenmill bench compare before/formats.json after/formats.json",
    "tokenmill bench compare base.json new.json --output report.md --show-all",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE.json", help="a result that `tokenmill bench` saved")
    add("new", metavar="NEW.json", help="a later result of the same command")
    add(
        "-o",
        "--output",
        metavar="FILE.md",
        help="also write it there, as Markdown (default: no file)",
    )
    add("--show-all", action="store_true", help="also list the metrics that are within noise")
    add(
        "--threshold",
        type=_percentage,
        metavar="N%",
        help="the least change that counts (default: 5%%; 10%% with few repeats, and 0.5%% for "
        "what repeats exactly)",
    )
    add("--fail-on-regression", action="store_true", help="exit with 1 if any metric is worse")


def _percentage(text: str) -> float:
    """The sign is required: 0.5 could be either half or half a percent."""
    if not (text.endswith("%") and text[:-1].replace(".", "", 1).isdecimal()):
        raise argparse.ArgumentTypeError(f"it takes a percentage, such as 5%, not {text!r}")
    return float(text[:-1]) / 100


def run(arguments: argparse.Namespace) -> None:
    comparison = Comparison(arguments.base, arguments.new, arguments.threshold)
    if arguments.output is not None:
        output = Path(arguments.output)
        if output.exists() and any(os.path.samefile(output, path) for path in comparison.paths):
            raise UsageError(f"{output}: --output would overwrite this result; name another file")
        write_file(output, comparison.markdown(arguments.show_all).encode())
    if warning := comparison.warning():
        tell(f"tokenmill: warning: {warning}")
    shown = comparison.to_json() if arguments.json else comparison.for_terminal(arguments.show_all)
    try:
        print(shown, flush=True)
    finally:  # A reader that closes the pipe must not hide a regression.
        if arguments.fail_on_regression and comparison.count(WORSE):
            raise Error(f"{counted(comparison.count(WORSE), 'metric')} got worse")

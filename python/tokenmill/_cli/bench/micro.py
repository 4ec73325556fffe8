"""Time five steps of loading fine-tuning data, beside `datasets` and pandas."""

from __future__ import annotations

import argparse

from tokenmill._bench.micro import BENCHMARKS
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish, tell
from tokenmill._cli.flags import positive_amount

EXAMPLES = (
    "tokenmill bench micro",
    "tokenmill bench micro --benchmark oversampling --rows 20K",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = f"some of {', '.join(BENCHMARKS)} (default: all)"
    _flags.add_names(parser, "--benchmark", _flags.some_of(BENCHMARKS), text)
    text = "how many rows to make (default: 5,000)"
    parser.add_argument("--rows", type=positive_amount, default=5000, metavar="N", help=text)
    _flags.add_repeats(parser, 5)
    _flags.add_peers(parser, ["datasets"])
    _flags.add_folders(parser, "about 50 MB of data")


def run(arguments: argparse.Namespace) -> None:
    from tokenmill._bench.micro import runs

    folder = output_folder(arguments)
    settings = runs.Settings(
        benchmarks=[name for name in BENCHMARKS if name in (arguments.benchmark or BENCHMARKS)],
        rows=arguments.rows,
        repeats=arguments.repeats,
        with_peer=arguments.peers != [],
        folder=arguments.tmp_dir,
    )
    result = runs.run(settings, tell)
    publish(arguments, result, runs.summary(result), folder)

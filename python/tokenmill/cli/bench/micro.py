"""Time five steps of loading fine-tuning data, against the `datasets` and pandas ways."""

from __future__ import annotations

import argparse

from tokenmill.bench.micro import BENCHMARKS
from tokenmill.cli.bench._shared import count, folder_flags, output_folder, publish, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--benchmark", action="append", choices=BENCHMARKS, help="which to run (default: all)")
    add("--rows", type=count, default=5000, metavar="N", help="to generate (default: 5000)")
    add("--repeats", type=count, default=5, metavar="N", help="of each measurement (default: 5)")
    folder_flags(parser, "about 50 MB of data")


def run(arguments: argparse.Namespace) -> None:
    from tokenmill.bench.micro import runs

    folder = output_folder(arguments)
    names = [name for name in BENCHMARKS if name in (arguments.benchmark or BENCHMARKS)]
    result = runs.run(names, arguments.rows, arguments.repeats, arguments.tmp_dir, tell)
    publish(arguments, result, runs.summary(result), folder)

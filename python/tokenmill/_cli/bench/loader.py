"""Measure the speed, start-up time and memory of Loader, beside its peers."""

from __future__ import annotations

import argparse
import shutil
import sys

from tokenmill import UsageError
from tokenmill._bench import _loader_report, loader
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish, tell
from tokenmill._cli.flags import positive_amount

EXAMPLES = (
    "tokenmill bench loader --quick",
    "tokenmill bench loader --seq-len 4096 --batch-size 4 --peers memmap",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for flag, (default, text) in {
        "--seq-len": (2048, "tokens a row"),
        "--batch-size": (8, "rows a batch"),
    }.items():
        shown = f"{text} (default: {default})"
        add(flag, type=positive_amount, default=default, metavar="N", help=shown)
    _flags.add_peers(parser, loader.PEERS)
    add(
        "--peer-python",
        default=sys.executable,
        metavar="FILE",
        help="the Python of an environment that has the peers (default: this one)",
    )
    _flags.add_repeats(parser, 5)
    add("--quick", action="store_true", help="less data and shorter timings, for a rough figure")
    _flags.add_folders(parser, "about 1 GB of data")


def run(arguments: argparse.Namespace) -> None:
    tokens = 4_000_000 if arguments.quick else loader.Settings.tokens
    if arguments.seq_len * arguments.batch_size > tokens // 2:
        raise UsageError(f"--seq-len times --batch-size must be from 1 to {tokens // 2:,}")
    if not shutil.which(arguments.peer_python):
        raise UsageError(
            f"{arguments.peer_python}: it is no program; pass one such as .venv/bin/python as "
            "--peer-python"
        )
    folder = output_folder(arguments)
    settings = loader.Settings(
        arguments.seq_len,
        arguments.batch_size,
        tokens=tokens,
        seconds=0.02 if arguments.quick else loader.Settings.seconds,
        repeats=arguments.repeats,
        peers=_flags.chosen(arguments.peers, loader.PEERS),
        peer_python=[arguments.peer_python],
        folder=arguments.tmp_dir,
    )
    result = loader.run(settings, tell)
    publish(arguments, result, _loader_report.markdown(result), folder)

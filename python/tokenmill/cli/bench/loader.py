"""Measure the speed, start-up time and memory of Loader, beside its peers."""

from __future__ import annotations

import argparse
import sys

from tokenmill import UsageError
from tokenmill.cli.bench._shared import folder_flags, output_folder, publish

PEERS = ("memmap", "megatron-core", "litdata", "mosaicml-streaming")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seq-len", type=int, default=2048, metavar="N", help="tokens a row (default: 2048)")
    add("--batch-size", type=int, default=8, metavar="N", help="rows a batch (default: 8)")
    add(
        "--peers",
        default=",".join(PEERS),
        metavar="A,B",
        help=f"some of {', '.join(PEERS)}, or none (default: those that are installed)",
    )
    add("--peer-python", metavar="PATH", help="the Python of another environment that has them")
    add("--quick", action="store_true", help="less data and shorter timings, for a rough figure")
    folder_flags(parser, "about 1 GB of data")


def run(arguments: argparse.Namespace) -> None:
    from tokenmill.bench import loader

    peers = [] if arguments.peers == "none" else arguments.peers.split(",")
    if not set(peers) <= set(PEERS):
        raise UsageError(f"--peers takes some of {','.join(PEERS)}, or none")
    tokens = 4_000_000 if arguments.quick else loader.Settings.tokens
    shape = (arguments.seq_len, arguments.batch_size)
    if min(shape) < 1 or shape[0] * shape[1] > tokens // 2:
        raise UsageError(f"--seq-len times --batch-size must be from 1 to {tokens // 2:,}")
    folder = output_folder(arguments)
    result = loader.run(
        loader.Settings(
            *shape,
            tokens=tokens,
            seconds=0.02 if arguments.quick else loader.Settings.seconds,
            peers=peers,
            peer_python=[arguments.peer_python or sys.executable],
            folder=arguments.tmp_dir,
        )
    )
    publish(arguments, result, loader.markdown(result), folder)

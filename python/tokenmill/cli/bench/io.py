"""Measure random reads by mmap, pread and io_uring, and recommend one for Loader."""

from __future__ import annotations

import argparse
import signal
import sys
from contextlib import contextmanager

from tokenmill import UsageError, _native
from tokenmill.bench import _io_gpu
from tokenmill.cli.bench._shared import (
    count,
    folder_flags,
    output_folder,
    publish,
    save_plot,
    tell,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

PATHS = ("mmap", "pread", "io_uring")
PAGE_BYTES = 4096
LARGEST_BLOCK = 16 << 20
DEEPEST = 256  # As many threads as a Loader may have.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add(flag: str, default: str, metavar: str, meaning: str, kind: Any = str) -> None:
        meaning += f" (default: {default})"
        parser.add_argument(flag, type=kind, default=default, metavar=metavar, help=meaning)

    data = parser.add_mutually_exclusive_group()
    data.add_argument(
        "--input",
        action="extend",
        nargs="+",
        metavar="PATH",
        help="your files or folders, which are only read (default: a file made for the time being)",
    )
    data.add_argument(
        "--size", type=_size, default="2G", metavar="SIZE", help="of that file (default: 2G)"
    )
    parser.add_argument(
        "--paths",
        metavar="A,B",
        help=f"the ways to read (default: {','.join(PATHS)}, and with --device also "
        f"{','.join(_io_gpu.PATHS)})",
    )
    add("--block-sizes", "4K,16K,64K,256K,1M", "SIZE,SIZE", "bytes a read", _each(_size))
    add("--depths", "1,8,64", "N,N", "reads under way at once", _each(count))
    add("--seconds", "0.2", "X", "of each measurement", float)
    add("--repeats", "3", "N", "of each measurement", count)
    parser.add_argument("--device", metavar="cuda[:N]", help="also read into this GPU's memory")
    add("--gpu-cache", "64M", "SIZE", "gpu_queue's cache on the GPU", _size)
    add("--host-cache", "128M", "SIZE", "gpu_queue's cache on the host, or 0", _size_or_0)
    folder_flags(parser, "that file")


def _size(text: str) -> int:
    if text.isascii() and (size := _native.parse_size(text)):
        return size
    raise argparse.ArgumentTypeError(f"it takes a size such as 4K or 2G, not {text!r}")


def _size_or_0(text: str) -> int:
    return 0 if text == "0" else _size(text)


def _each(parse: Callable[[str], int]) -> Callable[[str], list[int]]:
    return lambda text: sorted(set(map(parse, text.split(","))))


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _paths(arguments: argparse.Namespace) -> list[str]:
    known = PATHS + (() if arguments.device is None else _io_gpu.PATHS)
    paths = known if arguments.paths is None else arguments.paths.split(",")
    if not set(paths) <= set(known):
        raise UsageError(
            f"--paths takes some of {','.join(PATHS)}, and with --device also of "
            f"{','.join(_io_gpu.PATHS)}"
        )
    return list(dict.fromkeys(paths))


def run(arguments: argparse.Namespace) -> None:
    paths, blocks = _paths(arguments), arguments.block_sizes
    if blocks[-1] > LARGEST_BLOCK or any(block % PAGE_BYTES for block in blocks):
        raise UsageError("--block-sizes takes multiples of 4K, up to 16M")
    if arguments.depths[-1] > DEEPEST:
        raise UsageError(f"--depths takes numbers up to {DEEPEST}")
    if not 0 < arguments.seconds <= 3600:
        raise UsageError("--seconds takes a number above 0, up to 3600")
    if arguments.size < blocks[-1]:
        raise UsageError("--size must hold the largest of --block-sizes")
    if arguments.input and arguments.tmp_dir:
        raise UsageError("--tmp-dir is for the file that is made without --input; give one of them")
    from tokenmill.bench import _machine, io

    gpu = None
    if arguments.device is not None:
        gpu = _io_gpu.Gpu.open(arguments.device, arguments.gpu_cache, arguments.host_cache)
    settings = io.Settings(paths, blocks, arguments.depths, arguments.seconds, arguments.repeats)
    files = arguments.input and io.largest_files(arguments.input, blocks[-1])
    folder = output_folder(arguments)
    if files:
        result = io.run(files, settings, tell, gpu)
    else:
        with _cleaning_up_on_sigterm(), _machine.work_folder(arguments.tmp_dir) as work:
            result = io.run([io.make_file(work / "data", arguments.size)], settings, tell, gpu)
    publish(arguments, result, io.summary(result), folder)
    save_plot(folder / "io.png", lambda path: io.plot(result, path))

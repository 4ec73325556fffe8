"""Measure random reads by mmap, pread and io_uring, and recommend one."""

from __future__ import annotations

import argparse
from typing import Any

from tokenmill import UsageError, _native
from tokenmill._bench import _io_gpu, _io_report, _machine, io
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish, save_plot, tell
from tokenmill._cli.flags import positive_amount

PATHS = ("mmap", "pread", "io_uring")
PAGE_BYTES = 4096
LARGEST_BLOCK = 16 << 20
DEEPEST = 256  # As many threads as a Loader may have.
EXAMPLES = (
    "tokenmill bench io --input out",
    "tokenmill bench io --tmp-dir /scratch --size 8G --io pread,io_uring",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add(
        flags: _flags.Flags, flag: str, default: str, metavar: str, text: str, kind: Any
    ) -> None:
        text += f" (default: {default})"
        flags.add_argument(flag, type=kind, default=default, metavar=metavar, help=text)

    data = parser.add_mutually_exclusive_group()
    data.add_argument(
        "--input",
        action="extend",
        nargs="+",
        metavar="INPUT",
        help="your files or folders, which are only read (default: a file made for the time being)",
    )
    add(data, "--size", "2G", "SIZE", "the size of that file", _size)
    ways = f"some of {', '.join(PATHS)}; with --device, also of {', '.join(_io_gpu.PATHS)}"
    _flags.add_names(
        parser, "--io", _flags.some_of(PATHS + _io_gpu.PATHS), f"{ways} (default: all)"
    )
    add(
        parser,
        "--block-sizes",
        "4K,16K,64K,256K,1M",
        "SIZE,...",
        "bytes a read",
        _flags.each(_size),
    )
    add(
        parser,
        "--depths",
        "1,8,64",
        "N,...",
        "reads under way at once",
        _flags.each(positive_amount),
    )
    add(parser, "--seconds", "0.2", "X", "how long each measurement takes", float)
    _flags.add_repeats(parser, 3)
    _flags.add_folders(parser, "that file")

    gpu = parser.add_argument_group("into a GPU (experimental)")
    add(gpu, "--device", "cpu", "cpu|cuda|cuda:N", "also read into this GPU's memory", str)
    add(gpu, "--gpu-cache", "64M", "SIZE", "gpu_queue's cache on the GPU", _size)
    add(gpu, "--host-cache", "128M", "SIZE", "gpu_queue's cache on the host, or 0", _size_or_0)


def _size(text: str) -> int:
    if text.isascii() and (size := _native.parse_size(text)):
        return size
    raise argparse.ArgumentTypeError(f"it takes a size such as 4K or 2G, not {text!r}")


def _size_or_0(text: str) -> int:
    return 0 if text == "0" else _size(text)


def _paths(arguments: argparse.Namespace) -> list[str]:
    known = PATHS + (() if arguments.device == "cpu" else _io_gpu.PATHS)
    paths = _flags.chosen(arguments.io, known)
    if on_gpu := [path for path in paths if path not in known]:
        raise UsageError(f"--io {on_gpu[0]} reads into a GPU; pass --device cuda too")
    return paths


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
    gpu = None
    if arguments.device != "cpu":
        gpu = _io_gpu.Gpu.open(arguments.device, arguments.gpu_cache, arguments.host_cache)
    settings = io.Settings(paths, blocks, arguments.depths, arguments.seconds, arguments.repeats)
    files = arguments.input and io.largest_files(arguments.input, blocks[-1])
    folder = output_folder(arguments)
    if files:
        result = io.run(files, settings, tell, gpu)
    else:
        with _machine.work_folder(arguments.tmp_dir) as work:
            result = io.run([io.make_file(work / "data", arguments.size)], settings, tell, gpu)
    publish(arguments, result, _io_report.summary(result), folder)
    save_plot(folder / "io.png", lambda path: _io_report.plot(result, path))

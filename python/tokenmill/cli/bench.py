"""Measure a part of tokenmill on this machine, or compare two measurements."""

from __future__ import annotations

import argparse
import os
import sys

from tokenmill import Error, UsageError, _native
from tokenmill._recipe import flag_of
from tokenmill.cli.text import counted, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tokenmill.bench.result import Result

PEERS = ("memmap", "megatron-core", "litdata", "mosaicml-streaming")
READING_OPTIONS = (
    "eos",
    "text_field",
    "input_format",
    "encoding",
    "text_split",
    "max_rejects",
    "on_bad_file",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (add_flags, run_command) in {
        "formats": (_formats_flags, _formats),
        "loader": (_loader_flags, _loader),
        "compare": (_compare_flags, _compare),
    }.items():
        command = commands.add_parser(
            name,
            help=run_command.__doc__,
            description=run_command.__doc__,
            allow_abbrev=False,
            formatter_class=parser.formatter_class,
        )
        add_flags(command)
        # With a default, it would undo a --json that stands before the command's name.
        command.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the result as JSON",
        )
        command.set_defaults(run_command=run_command)


def run(arguments: argparse.Namespace) -> None:
    arguments.run_command(arguments)


def _folder_flags(parser: argparse.ArgumentParser, room: str) -> None:
    parser.add_argument(
        "--output-dir",
        default="bench-results",
        metavar="DIR",
        help="where to save the result (default: bench-results)",
    )
    parser.add_argument("--tmp-dir", metavar="DIR", help=f"where to put {room} for the time being")


def _output_folder(arguments: argparse.Namespace) -> Path:
    """Made before measuring, so that a wrong name costs no time."""
    from pathlib import Path

    folder = Path(arguments.output_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(
            f"{folder}: cannot make this folder: {error.strerror}; name another with --output-dir"
        ) from None
    return folder


def _publish(arguments: argparse.Namespace, result: Result, summary: str, folder: Path) -> None:
    """Saves and prints it, each even if the other fails."""
    try:
        saved = result.save(folder)
    finally:
        print(result.to_json() if arguments.json else summary)
    _tell(f"Saved {saved}")


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _formats_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input",
        action="extend",
        nargs="+",
        metavar="INPUT",
        help="your text, as `tokenmill prepare` takes it (default: generated text)",
    )
    add("--tokenizer", metavar="NAME", help="its tokenizer, such as gpt2 (required with --input)")
    for name, metavar, help_text, _ in _native.list_options():
        if name in READING_OPTIONS:
            add(flag_of(name), metavar=metavar, help=help_text.replace("%", "%%"))
    add("--max-tokens", default="10M", metavar="N", help="how much text to use (default: 10M)")
    add("--repeats", type=int, default=9, metavar="N", help="of each measurement (default: 9)")
    _folder_flags(parser, "about 10 bytes a token")


def _formats(arguments: argparse.Namespace) -> None:
    """Measure the size, write speed, scan speed and random access of each output format."""
    options = {name: getattr(arguments, name) for name in READING_OPTIONS}
    if not arguments.input:
        for name in ("tokenizer", *READING_OPTIONS):
            if getattr(arguments, name) is not None:
                raise UsageError(f"{flag_of(name)} needs --input; without it, text is generated")
    elif arguments.tokenizer in (None, "none"):
        raise UsageError("--input needs a tokenizer, such as --tokenizer gpt2")
    if arguments.repeats < 1:
        raise UsageError("--repeats takes a whole number from 1")
    from tokenmill.bench import _plots, formats

    folder = _output_folder(arguments)
    result = formats.run(
        formats.Settings(
            arguments.max_tokens,
            arguments.repeats,
            arguments.input or (),
            arguments.tokenizer or "",
            options,
            arguments.tmp_dir,
        )
    )
    _publish(arguments, result, formats.summary(result), folder)
    plot = folder / "formats.png"
    if _plots.available():
        formats.plot(result, plot)
        _tell(f"Saved {plot}")
    else:
        stale = f" ({plot} is from an earlier run)" if plot.exists() else ""
        _tell(f"For a plot, run `{_plots.INSTALL}`{stale}")


def _loader_flags(parser: argparse.ArgumentParser) -> None:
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
    _folder_flags(parser, "about 1 GB of data")


def _loader(arguments: argparse.Namespace) -> None:
    """Measure the speed, start-up time and memory of Loader, beside its peers."""
    from tokenmill.bench import loader

    peers = [] if arguments.peers == "none" else arguments.peers.split(",")
    if not set(peers) <= set(PEERS):
        raise UsageError(f"--peers takes some of {','.join(PEERS)}, or none")
    tokens = 4_000_000 if arguments.quick else loader.Settings.tokens
    shape = (arguments.seq_len, arguments.batch_size)
    if min(shape) < 1 or shape[0] * shape[1] > tokens // 2:
        raise UsageError(f"--seq-len times --batch-size must be from 1 to {tokens // 2:,}")
    folder = _output_folder(arguments)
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
    _publish(arguments, result, loader.markdown(result), folder)


def _compare_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE.json", help="a result that `tokenmill bench` saved")
    add("new", metavar="NEW.json", help="a later result of the same command")
    add("--output", metavar="FILE.md", help="also write the comparison there, as Markdown")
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


def _compare(arguments: argparse.Namespace) -> None:
    """Say which metrics got better or worse between two results."""
    from pathlib import Path

    from tokenmill.bench.compare import WORSE, Comparison
    from tokenmill.bench.result import write_file

    comparison = Comparison(arguments.base, arguments.new, arguments.threshold)
    if arguments.output is not None:
        output = Path(arguments.output)
        if output.exists() and any(os.path.samefile(output, path) for path in comparison.paths):
            raise UsageError(f"{output}: --output would overwrite this result; name another file")
        write_file(output, comparison.markdown(arguments.show_all).encode())
    if warning := comparison.warning():
        _tell(f"tokenmill: warning: {warning}")
    shown = comparison.to_json() if arguments.json else comparison.for_terminal(arguments.show_all)
    try:
        print(shown, flush=True)
    finally:  # A reader that closes the pipe must not hide a regression.
        if arguments.fail_on_regression and comparison.count(WORSE):
            raise Error(f"{counted(comparison.count(WORSE), 'metric')} got worse")

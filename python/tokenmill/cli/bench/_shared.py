"""What the commands of `tokenmill bench` share."""

from __future__ import annotations

import argparse
import re
import sys

from tokenmill import Error, _native
from tokenmill._recipe import flag_of
from tokenmill.cli.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from pathlib import Path

    from tokenmill.bench.result import Result


def count(text: str) -> int:
    digits = re.sub(r"_|,(?=\d{3}\b)", "", text).strip()  # So that 1,2 is not twelve.
    if not digits.isdecimal() or int(digits) < 1:
        raise argparse.ArgumentTypeError(f"it takes a whole number from 1, not {text!r}")
    return int(digits)


def prepare_flags(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """Those of `tokenmill prepare` that have these names."""
    for name, metavar, help_text, _ in _native.list_options():
        if name in names:
            parser.add_argument(flag_of(name), metavar=metavar, help=help_text.replace("%", "%%"))


def output_folder_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output-dir",
        default="bench-results",
        metavar="DIR",
        help="where to save the result (default: bench-results)",
    )


def folder_flags(parser: argparse.ArgumentParser, room: str) -> None:
    output_folder_flag(parser)
    parser.add_argument("--tmp-dir", metavar="DIR", help=f"where to put {room} for the time being")


def output_folder(arguments: argparse.Namespace) -> Path:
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


def publish(
    arguments: argparse.Namespace, result: Result, summary: str, folder: Path, name: str = ""
) -> None:
    """Saves and prints it, each even if the other fails."""
    try:
        saved = result.save(folder, name)
    finally:
        print(result.to_json() if arguments.json else summary)
    tell(f"Saved {saved}")


def save_plot(path: Path, draw: Callable[[Path], None]) -> None:
    from tokenmill.bench import _plots

    if _plots.available():
        draw(path)
        tell(f"Saved {path}")
    else:
        stale = f" ({path} is from an earlier run)" if path.exists() else ""
        tell(f"For a plot, run `{_plots.INSTALL}`{stale}")


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)

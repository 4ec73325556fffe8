"""Where the commands of `tokenmill bench` put what they have measured, and what they say."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from tokenmill import Error
from tokenmill._bench import _plots
from tokenmill._bench.result import Result
from tokenmill._extras import install_extra
from tokenmill._text import printable


def output_folder(arguments: argparse.Namespace) -> Path:
    """Made before measuring, so that a wrong name costs no time."""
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
    if _plots.available():
        draw(path)
        tell(f"Saved {path}")
    else:
        stale = f" ({path} is from an earlier run)" if path.exists() else ""
        tell(f"For a plot, {install_extra('plots')}{stale}")


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)

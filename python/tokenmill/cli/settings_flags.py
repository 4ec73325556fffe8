"""The flags that the commands of `tokenmill[train]` share."""

from __future__ import annotations

import argparse

from tokenmill._recipe import flag_of
from tokenmill._text import parse_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

_SPELLINGS = {"seq_len": ["--n-seq"]}  # As ResNet-BK's own benchmark has it.


def amount(text: str) -> int:
    if (number := parse_count(text)) is None:
        raise argparse.ArgumentTypeError(
            f"it takes a whole number, such as 500 or 20M, not {text!r}"
        )
    return number


def positive_amount(text: str) -> int:
    if number := amount(text):
        return number
    raise argparse.ArgumentTypeError("it must be at least 1")


def add_device(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--device",
        default=default,
        metavar="cpu|cuda|auto",
        help=f"where to compute; auto takes a GPU if there is one (default: {default})",
    )


def add_settings(
    parser: argparse.ArgumentParser,
    without: Collection[str] = (),
    defaults: Mapping[str, object] | None = None,
) -> None:
    from dataclasses import fields

    from tokenmill.train.settings import MODELS, Settings

    for declared in fields(Settings):
        if declared.name in without:
            continue
        flags = [flag_of(declared.name), *_SPELLINGS.get(declared.name, [])]
        default, text = (
            (defaults or {}).get(declared.name, declared.default),
            declared.metadata["help"],
        )
        if isinstance(default, bool):
            switch = argparse.BooleanOptionalAction
            text += " (on by default)" if default else ""
            parser.add_argument(*flags, action=switch, default=default, help=text)
            continue
        text += "" if default is None else f" (default: {default})"
        if isinstance(default, str):
            parser.add_argument(*flags, default=default, choices=MODELS, help=text)
        elif isinstance(default, float):
            parser.add_argument(*flags, default=default, type=float, metavar="X", help=text)
        else:
            parser.add_argument(*flags, default=default, type=amount, metavar="N", help=text)


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that the command has flags for."""
    from dataclasses import fields

    from tokenmill.train.settings import Settings

    given = vars(arguments)
    return {f.name: given[f.name] for f in fields(Settings) if f.name in given}

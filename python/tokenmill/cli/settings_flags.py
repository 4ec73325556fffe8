"""The flags that the commands of `tokenmill[train]` share."""

from __future__ import annotations

import argparse
import re

from tokenmill._recipe import flag_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

_SUFFIXES = {"": 0, "K": 3, "M": 6, "B": 9, "G": 9, "T": 12}
_SPELLINGS = {"seq_len": ["--n-seq"]}  # As ResNet-BK's own benchmark has it.


def amount(text: str) -> int:
    """From 0, written as 20000, 20,000, 2e4 or 20K."""
    from decimal import Decimal

    plain = re.sub(r"_|,(?=\d{3}\b)", "", text).strip().upper()
    if match := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?(?:E\+?[0-9]{1,2})?)([KMBGT]?)", plain):
        number = Decimal(match[1]).scaleb(_SUFFIXES[match[2]])
        if number == int(number) and number < 2**63:
            return int(number)
    raise argparse.ArgumentTypeError(f"it takes a whole number, such as 500 or 20M, not {text!r}")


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

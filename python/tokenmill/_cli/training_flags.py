"""The flags that `train`, `eval` and `bench pile` share."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

from tokenmill._cli.flags import amount
from tokenmill._recipe import flag_of
from tokenmill._train.settings import MODELS, Settings


def add_device(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--device",
        default=default,
        metavar="cpu|cuda|cuda:N|auto",
        help=f"where to compute; auto takes a GPU if there is one (default: {default})",
    )


def add_settings(
    parser: argparse.ArgumentParser,
    without: Collection[str] = (),
    defaults: Mapping[str, object] | None = None,
    spellings: Mapping[str, list[str]] | None = None,
) -> None:
    add = parser.add_argument_group("the model and its training").add_argument
    for declared in fields(Settings):
        if declared.name in without:
            continue
        flags = [flag_of(declared.name), *(spellings or {}).get(declared.name, [])]
        default = (defaults or {}).get(declared.name, declared.default)
        text = f"{declared.metadata['help']} (default: {_shown(default, declared.metadata)})"
        if isinstance(default, bool):
            add(*flags, default=default, action=argparse.BooleanOptionalAction, help=text)
        elif isinstance(default, str):
            add(*flags, default=default, choices=MODELS, metavar="|".join(MODELS), help=text)
        elif isinstance(default, float):
            add(*flags, default=default, type=float, metavar="X", help=text)
        else:
            add(*flags, default=default, type=amount, metavar="N", help=text)


def _shown(default: object, metadata: Mapping[str, Any]) -> str:
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, int):
        return f"{default:,}"
    return str(metadata["unset"] if default is None else default)


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that the command has flags for."""
    given = vars(arguments)
    return {f.name: given[f.name] for f in fields(Settings) if f.name in given}

"""Train a small model on prepared folders, to judge the data by it."""

from __future__ import annotations

import argparse
import json

from tokenmill import UsageError
from tokenmill._cli.flags import add_output
from tokenmill._cli.text import table
from tokenmill._text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXAMPLES = (
    "tokenmill train out -o runs/plain --tokens 20M",
    "tokenmill train web code -o runs/mixed --tokens 20M --weight code=0.4",
)
NOT_OURS = {"steps": "pass --tokens or --epochs", "learning_rate": "pass --lr"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from tokenmill._cli.flags import positive_amount
    from tokenmill._cli.training_flags import add_device, add_settings
    from tokenmill._train.settings import CHECKPOINT_EVERY

    parser.usage = "%(prog)s DATA... -o RUN [options]"
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="folders that `tokenmill prepare` wrote")
    add_output(parser, "RUN", "the run's folder")
    add(
        "--weight",
        action="append",
        default=[],
        metavar="NAME=W",
        help="the share of a folder or domain; may be repeated (default: by size)",
    )
    add_settings(parser)
    add_device(parser, "cpu")
    add(
        "--checkpoint-every",
        type=positive_amount,
        default=CHECKPOINT_EVERY,
        metavar="N",
        help=f"steps between checkpoints; Ctrl-C also saves one (default: {CHECKPOINT_EVERY})",
    )
    add("--overwrite", action="store_true", help="start anew, in place of the run in RUN")


def run(arguments: argparse.Namespace) -> None:
    from pathlib import Path

    from tokenmill._cli.training_display import TerminalDisplay
    from tokenmill._cli.training_flags import settings_of
    from tokenmill._train import require
    from tokenmill._train.prepared import Prepared
    from tokenmill._train.settings import Settings

    settings, weights = Settings(**settings_of(arguments)), _weights(arguments.weight)
    folders = [Prepared(name) for name in arguments.data]
    require("torch")
    from tokenmill._train.devices import find_device
    from tokenmill._train.training import train

    with TerminalDisplay() as display:
        results = train(
            folders,
            Path(arguments.output),
            settings,
            display,
            device=find_device(arguments.device),
            weights=weights,
            checkpoint_every=arguments.checkpoint_every,
            overwrite=arguments.overwrite,
        )
    print(json.dumps(results) if arguments.json else _summary(arguments.output, results))


def _weights(given: list[str]) -> dict[str, float]:
    weights = {}
    for text in given:
        name, equals, number = text.rpartition("=")
        if name in weights:
            raise UsageError(f"--weight names {name!r} twice")
        try:
            weights[name] = float(number if equals else "")
        except ValueError:
            raise UsageError(f"--weight takes NAME=W, such as Github=0.3, not {text!r}") from None
    return weights


def _summary(out: str, results: dict[str, Any]) -> str:
    from tokenmill._cli import score_tables

    done = f"Nothing to do: {out} is already trained" if results["already_finished"] else None
    rows = {
        "model": f"{results['settings']['model']}, {results['parameters']:,} parameters",
        "tokens": f"{results['tokens']:,} in {results['steps']:,} steps",
        "time": f"{results['seconds']:,.1f} s ({results['tokens_per_second']:,.0f} tokens/s; "
        f"{results['data_wait_share']:.2%} waiting for data)",
        "memory": f"{results['peak_memory_mb']:,.0f} MB more than at the start",
        "loss": f"{results['epochs'][-1]['loss']:.4f} over the last epoch",
    }
    lines = [printable(done or f"Trained {out}"), table(rows)]
    if results["held_out"]:
        lines += ["\nHeld out:\n", score_tables.of_model(results["held_out"])]
    return "\n".join(lines)


def resumes(arguments: argparse.Namespace) -> bool:
    return not arguments.overwrite

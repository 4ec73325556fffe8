"""Score a model on each domain of a prepared folder, or compare two models."""

from __future__ import annotations

import argparse
import json
import os

from tokenmill import UsageError

EXAMPLES = (
    "tokenmill eval runs/plain out",
    "tokenmill eval runs/plain runs/mixed out    # which is better, and where?",
    "tokenmill eval gpt2 out --val-tokens 20K",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from tokenmill._cli.flags import positive_amount
    from tokenmill._cli.training_flags import add_device

    parser.usage = "%(prog)s MODEL [MODEL] DATA [options]"
    add = parser.add_argument
    add(
        "models",
        nargs="+",
        metavar="MODEL",
        help="one or two: a run of `tokenmill train`, or a transformers model's folder or hub id",
    )
    add("data", metavar="DATA", help="a prepared folder: its val split, or all if it has none")
    for flag, text in {
        "--val-tokens": "held-out tokens a domain to score, of random documents (default: all)",
        "--seq-len": "tokens a window (default: as many as the model takes, up to 2048)",
        "--batch-size": "windows at once (default: as many as hold 2048 tokens)",
    }.items():
        add(flag, type=positive_amount, metavar="N", help=text)
    add_device(parser, "cpu")


def run(arguments: argparse.Namespace) -> None:
    from tokenmill._bench._text import one_line
    from tokenmill._cli import score_tables
    from tokenmill._cli.training_display import TerminalDisplay
    from tokenmill._train import require
    from tokenmill._train.prepared import Prepared

    if len(arguments.models) > 2:
        raise UsageError("eval takes one model or two, and then one prepared folder")
    if os.path.exists(os.path.join(arguments.models[0], "rejects.jsonl")):
        raise UsageError(f"{arguments.models[0]} is data; name the model first, and the data last")
    data = Prepared(arguments.data)
    require("torch")
    from tokenmill._train.devices import find_device
    from tokenmill._train.evaluation.evaluate import evaluate

    with TerminalDisplay() as display:
        result = evaluate(
            arguments.models,
            data,
            display,
            device=find_device(arguments.device),
            seq_len=arguments.seq_len,
            batch_size=arguments.batch_size,
            val_tokens=arguments.val_tokens,
        )
    if arguments.json:
        print(json.dumps(result))
        return
    first = result.get("models", [result])[0]
    part = "the val split" if first["split"] == "val" else "all"
    subject = f"{part} of {one_line(data.name)}, in windows of {first['seq_len']:,} tokens"
    names = [one_line(name) for name in arguments.models]
    if len(names) == 1:
        print(f"{names[0]} on {subject}:\n\n{score_tables.of_model(result)}")
    else:
        print(f"A is {names[0]}, and B is {names[1]}. On {subject}:\n")
        print(score_tables.of_difference(result))
        print("\nThe noise is that of the choice of text. For that of training, compare two seeds.")

"""Measure each output format's size, writing, scanning and random access."""

from __future__ import annotations

import argparse

from tokenmill import UsageError
from tokenmill._cli.bench import _flags
from tokenmill._cli.bench._output import output_folder, publish, save_plot, tell
from tokenmill._cli.flags import positive_amount
from tokenmill._recipe import flag_of

PREPARE_OPTIONS = ("eos", *_flags.READING_OPTIONS)
EXAMPLES = (
    "tokenmill bench formats",
    "tokenmill bench formats --input corpus/ --tokenizer gpt2 --max-tokens 50M",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-tokens",
        type=positive_amount,
        default="10M",
        metavar="N",
        help="how much text to use (default: 10M)",
    )
    _flags.add_repeats(parser, 9)
    _flags.add_folders(parser, "about 10 bytes a token")

    text = parser.add_argument_group("your own text")
    text.add_argument(
        "--input",
        action="extend",
        nargs="+",
        metavar="INPUT",
        help="as `tokenmill prepare` takes it (default: generated text)",
    )
    text.add_argument(
        "--tokenizer", metavar="NAME", help="its tokenizer, such as gpt2 (required with --input)"
    )
    _flags.add_from_prepare(text, PREPARE_OPTIONS)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.input:
        for name in ("tokenizer", *PREPARE_OPTIONS):
            if getattr(arguments, name) is not None:
                raise UsageError(f"{flag_of(name)} needs --input; without it, text is generated")
    elif arguments.tokenizer in (None, "none"):
        raise UsageError("--input needs a tokenizer, such as --tokenizer gpt2")
    from tokenmill._bench import _format_report, formats

    folder = output_folder(arguments)
    settings = formats.Settings(
        arguments.max_tokens,
        arguments.repeats,
        arguments.input or (),
        arguments.tokenizer or "",
        _flags.given_for(arguments, PREPARE_OPTIONS),
        arguments.tmp_dir,
    )
    result = formats.run(settings, tell)
    publish(arguments, result, _format_report.summary(result), folder)
    save_plot(folder / "formats.png", lambda path: _format_report.plot(result, path))

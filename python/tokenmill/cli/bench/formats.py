"""Measure the size, write speed, scan speed and random access of each output format."""

from __future__ import annotations

import argparse

from tokenmill import UsageError
from tokenmill._recipe import flag_of
from tokenmill.cli.bench._shared import (
    folder_flags,
    output_folder,
    prepare_flags,
    publish,
    save_plot,
)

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
    add = parser.add_argument
    add(
        "--input",
        action="extend",
        nargs="+",
        metavar="INPUT",
        help="your text, as `tokenmill prepare` takes it (default: generated text)",
    )
    add("--tokenizer", metavar="NAME", help="its tokenizer, such as gpt2 (required with --input)")
    prepare_flags(parser, READING_OPTIONS)
    add("--max-tokens", default="10M", metavar="N", help="how much text to use (default: 10M)")
    add("--repeats", type=int, default=9, metavar="N", help="of each measurement (default: 9)")
    folder_flags(parser, "about 10 bytes a token")


def run(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name in READING_OPTIONS}
    if not arguments.input:
        for name in ("tokenizer", *READING_OPTIONS):
            if getattr(arguments, name) is not None:
                raise UsageError(f"{flag_of(name)} needs --input; without it, text is generated")
    elif arguments.tokenizer in (None, "none"):
        raise UsageError("--input needs a tokenizer, such as --tokenizer gpt2")
    if arguments.repeats < 1:
        raise UsageError("--repeats takes a whole number from 1")
    from tokenmill.bench import formats

    folder = output_folder(arguments)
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
    publish(arguments, result, formats.summary(result), folder)
    save_plot(folder / "formats.png", lambda path: formats.plot(result, path))

"""Tokenize files, URLs or standard input into shards."""

from __future__ import annotations

import argparse
import json

from tokenmill import _native, _prepare
from tokenmill._cli.flags import add_output
from tokenmill._cli.progress import ProgressBar
from tokenmill._cli.text import count_rows, some_of, table
from tokenmill._keywords import NOT_OF_PREPARE
from tokenmill._recipe import Recipe, flag_of
from tokenmill._text import counted, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EXAMPLES = (
    "tokenmill prepare corpus/*.jsonl.zst -o out --tokenizer gpt2",
    "tokenmill prepare crawl/ -o web --tokenizer gpt2 --recipe web --val-fraction 1%",
    "tokenmill prepare sharegpt.json -o sft --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct",
)
NOT_OURS = NOT_OF_PREPARE
# Each heading of --help, by the first option under it.
_HEADINGS = {
    "eos": "special tokens",
    "text_field": "reading",
    "task": "conversations and preference pairs",
    "normalize": "cleaning, filtering and deduplicating",
    "format": "writing",
    "runner": "running (these don't change the output)",
    "strict": "bad input, and starting over",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... -o OUT --tokenizer NAME [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files (compressed or not), folders, globs, URLs, or - for standard input",
    )
    add_output(parser, "OUT", "the output folder, or s3://BUCKET/FOLDER")
    parser.add_argument(
        "--tokenizer",
        metavar="NAME",
        help="a hub id such as gpt2, a tokenizer.json, its folder, a tiktoken file, bytes, or none "
        "(required, unless the recipe names one)",
    )
    parser.add_argument(
        "--recipe",
        action="append",
        metavar="web|FILE.yaml",
        help="FineWeb's steps, or a file of options; flags win over it, and --no-FLAG, such as "
        "--no-dedup, switches one of its options off",
    )
    for name, metavar, help_text, repeats in _native.list_options():
        if name in _HEADINGS:
            add = parser.add_argument_group(_HEADINGS[name]).add_argument
        flag, escaped = flag_of(name), help_text.replace("%", "%%")
        parser.add_argument(
            flag_of("no_" + name),
            dest="off",
            action="append_const",
            const=name,
            help=argparse.SUPPRESS,
        )
        if metavar == "FILE...":
            add(flag, action="extend", nargs="+", metavar="FILE", help=escaped)
        elif repeats or metavar.endswith(",..."):
            add(flag, action="append", metavar=metavar, help=escaped)
        elif metavar:
            add(flag, metavar=metavar, help=escaped)
        else:
            add(flag, action="store_true", default=None, help=escaped)


def run(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name, *_ in _native.list_options()}
    for name in arguments.off or ():
        if options[name] not in (None, False):
            raise _native.UsageError(f"pass {flag_of(name)} or {flag_of('no_' + name)}, not both")
        options[name] = False
    first, *others = arguments.recipe or [None]
    if others:
        raise _native.UsageError(
            "pass --recipe once; a file builds on another recipe with a line such as `recipe: web`"
        )
    recipe = Recipe(first, {"tokenizer": arguments.tokenizer, **options})
    with ProgressBar() as bar:
        report = _prepare.run_recipe(
            arguments.inputs,
            arguments.output,
            recipe,
            on_progress=bar.update,
            on_warning=lambda message: bar.print(f"tokenmill: warning: {printable(message)}"),
        )
    if arguments.json:
        print(json.dumps(report))
        return
    print(_headline(printable(arguments.output), report))
    rows = _found(report) | count_rows(report)
    if "device" in report and not report["already_finished"]:
        rows["device"] = _device_work(report["device"])
    if report["passed_over"]:
        rows["not data"] = some_of(report["passed_over"], "passed_over in report.json")
    print(table(rows))


def resumes(arguments: argparse.Namespace) -> bool:
    return "-" not in arguments.inputs and not arguments.overwrite


def _found(report: dict[str, Any]) -> dict[str, str]:
    if "task" not in report:
        return {}
    schemas = [
        f"{schema['name']} ({', '.join(schema['fields'])}) in {counted(schema['files'], 'file')}"
        for schema in report["schemas"]
    ]
    rows = {"task": report["task"], "schema": some_of(schemas, "schemas in report.json")}
    return rows | ({"template": report["chat_template"]} if "chat_template" in report else {})


def _device_work(device: dict[str, Any]) -> str:
    parts = [device["name"]]
    if text := device["tokenized_bytes"] + device["bytes_left_to_cpu"]:
        parts.append(f"tokenized {device['tokenized_bytes'] / text:.1%} of the text")
    if device["signed_documents"]:
        parts.append(f"signed {counted(device['signed_documents'], 'document')}")
    return ", ".join(parts)


def _headline(out: str, report: dict[str, Any]) -> str:
    shards = counted(report["shards"], f"{report['format']} shard")
    made = f"{shards} from {counted(report['input_files'], 'file')}"
    if report["already_finished"]:
        return f"Nothing to do: {out} is already prepared, with {made}"
    kept = f"; {report['kept_shards']:,} kept from before" if report["kept_shards"] else ""
    return (
        f"Prepared {out}: {made} in {report['seconds']:.2f} s "
        f"({report['mb_per_second']:,.1f} MB/s on {counted(report['workers'], 'worker')}{kept})"
    )

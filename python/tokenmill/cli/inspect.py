"""Show a prepared folder's counts, and some of its documents decoded."""

from __future__ import annotations

import argparse
import json
import os

import tokenmill
from tokenmill import Tokenizer, UsageError
from tokenmill.cli.text import count_rows, counted, printable, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREVIEW_DOCUMENTS = 3
_PREVIEW_TOKENS = 200
_NOT_SHOWN = ("inputs", "shards")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT", help="a folder that `tokenmill prepare` wrote")
    parser.add_argument(
        "indices",
        nargs="*",
        default=[],
        type=int,
        metavar="INDEX",
        help="documents to show whole, from 0 (default: the start of the first three)",
    )


def run(arguments: argparse.Namespace) -> None:
    data = tokenmill.Dataset(arguments.out)
    with open(os.path.join(arguments.out, "manifest.json"), "rb") as file:
        manifest = json.load(file)
    tokenizer = Tokenizer.load(os.path.abspath(os.path.join(arguments.out, "tokenizer.json")))
    most_tokens = None if arguments.indices or arguments.json else _PREVIEW_TOKENS
    shown = [
        _document(data, tokenizer, index, most_tokens)
        for index in arguments.indices or range(min(_PREVIEW_DOCUMENTS, len(data)))
    ]
    shards, files = len(manifest["shards"]), len(manifest["inputs"])
    if arguments.json:
        summary = {key: value for key, value in manifest.items() if key not in _NOT_SHOWN}
        print(json.dumps(summary | {"shards": shards, "input_files": files, "shown": shown}))
        return

    print(
        f"{printable(arguments.out)}: {counted(shards, 'shard')} of {manifest['dtype']} tokens, "
        f"from {counted(files, 'file')}"
    )
    print(table(count_rows(manifest)))
    for document in shown:
        print(printable(_as_text(document)))


def _document(
    data: tokenmill.Dataset, tokenizer: Tokenizer, index: int, most_tokens: int | None
) -> dict[str, Any]:
    try:
        ids = data[index]
    except IndexError as error:
        raise UsageError(str(error)) from None
    return {
        "index": index % len(data),
        **data.origin(index)._asdict(),
        "tokens": len(ids),
        "input_ids": ids[:most_tokens].tolist(),
        "text": tokenizer.decode(ids[:most_tokens], skip_special_tokens=False),
    }


def _as_text(document: dict[str, Any]) -> str:
    given_id = "" if document["id"] is None else f", id {document['id']!r}"
    cut = " [...]" if len(document["input_ids"]) < document["tokens"] else ""
    text = document["text"].replace("\n", "\n  ")
    return (
        f"\nDocument {document['index']} ({document['file']}, line {document['line']}{given_id}; "
        f"{counted(document['tokens'], 'token')})\n  {text}{cut}"
    )

"""Show a prepared folder's counts, and some of its documents decoded."""

from __future__ import annotations

import argparse
import json
import os

from tokenmill import Tokenizer, UsageError, _native
from tokenmill.cli.text import as_utf8, count_rows, counted, printable, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREVIEW_DOCUMENTS = 3
_PREVIEW_TOKENS = 200
_PREVIEW_CHARACTERS = 800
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
    parser.add_argument(
        "--split", default="train", metavar="train|val", help="where they are (default: train)"
    )
    parser.add_argument("--domain", metavar="NAME", help="count only this domain's documents")


def run(arguments: argparse.Namespace) -> None:
    split, domain = as_utf8(arguments.split), arguments.domain and as_utf8(arguments.domain)
    size = _native.count_documents(arguments.out, split, domain)
    with open(os.path.join(arguments.out, "manifest.json"), "rb") as file:
        manifest = json.load(file)
    tokenizer = None
    if manifest["tokenizer"] is not None:
        tokenizer = Tokenizer.load(os.path.abspath(os.path.join(arguments.out, "tokenizer.json")))
    whole = bool(arguments.indices or arguments.json)
    shown = []
    for index in arguments.indices or range(min(_PREVIEW_DOCUMENTS, size)):
        if not -size <= index < size:
            raise UsageError(f"no document {index}: there are {size}, counted from 0")
        stored = _native.read_document(arguments.out, split, domain, index % size)
        shown.append({"index": index % size} | _document(stored, tokenizer, whole))
    shards, files = len(manifest["shards"]), len(manifest["inputs"])
    if arguments.json:
        summary = {key: value for key, value in manifest.items() if key not in _NOT_SHOWN}
        print(json.dumps(summary | {"shards": shards, "input_files": files, "shown": shown}))
        return

    content = "text" if tokenizer is None else f"{manifest['dtype']} tokens"
    print(
        f"{printable(arguments.out)}: {counted(shards, manifest['format'] + ' shard')} of "
        f"{content}, from {counted(files, 'file')}"
    )
    print(table(count_rows(manifest)))
    for document in shown:
        print(printable(_as_text(document, whole)))


def _document(
    stored: tuple[str, int, str, list[int], str, str], tokenizer: Tokenizer | None, whole: bool
) -> dict[str, Any]:
    file, line, given_id, ids, text, fields = stored
    document: dict[str, Any] = {"file": file, "line": line, "id": given_id or None}
    if tokenizer is not None:
        start = ids if whole else ids[:_PREVIEW_TOKENS]
        text = tokenizer.decode(start, skip_special_tokens=False)
        document |= {"tokens": len(ids), "input_ids": start}
    # As it is spelled, since parsing could fail on it or change it.
    return document | {"text": text} | ({} if fields == "{}" else {"fields_json": fields})


def _as_text(document: dict[str, Any], whole: bool) -> str:
    given_id = "" if document["id"] is None else f", id {document['id']!r}"
    text = document["text"]
    if "tokens" in document:
        size = counted(document["tokens"], "token")
        text += " [...]" if len(document["input_ids"]) < document["tokens"] else ""
        if "fields_json" in document:
            text = f"{_start(document['fields_json'], whole)}\n{text}"
    else:
        size, text = counted(len(text), "character"), _start(text, whole)
    text = text.replace("\n", "\n  ")
    return (
        f"\nDocument {document['index']} ({document['file']}, line {document['line']}{given_id}; "
        f"{size})\n  {text}"
    )


def _start(text: str, whole: bool) -> str:
    fits = whole or len(text) <= _PREVIEW_CHARACTERS
    return text if fits else f"{text[:_PREVIEW_CHARACTERS]} [...]"

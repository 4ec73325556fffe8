"""Show a prepared folder's counts, and some of its documents decoded."""

from __future__ import annotations

import argparse
import json
import os
from collections import Counter

from tokenmill import Tokenizer, UsageError, _native
from tokenmill._cli.flags import add_folder
from tokenmill._cli.text import as_utf8, count_rows, some_of, table
from tokenmill._text import counted, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Stored = tuple[str, int, str, list[int], str, str, bytes, tuple[int, int] | None]

_PREVIEW_DOCUMENTS = 3
_PREVIEW_TOKENS = 200
_PREVIEW_CHARACTERS = 800
_NOT_SHOWN = ("inputs", "shards")
_TRAINED = 1  # As in <tokenmill/training.h>.

EXAMPLES = (
    "tokenmill inspect out",
    "tokenmill inspect out 0 -1    # the first and last documents, whole",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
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
    parser.add_argument(
        "--color",
        default="auto",
        choices=("auto", "always", "never"),
        help="show trained tokens in colour, or else by a word in the margin "
        "(default: on a terminal, unless NO_COLOR is set)",
    )


def run(arguments: argparse.Namespace) -> None:
    split, domain = as_utf8(arguments.split), arguments.domain and as_utf8(arguments.domain)
    size = _native.count_documents(arguments.folder, split, domain)
    with open(os.path.join(arguments.folder, "manifest.json"), "rb") as file:
        manifest = json.load(file)
    tokenizer = None
    if manifest["tokenizer"] is not None:
        tokenizer = Tokenizer.load(
            os.path.abspath(os.path.join(arguments.folder, "tokenizer.json"))
        )
    whole = bool(arguments.indices or arguments.json)
    shown: list[dict[str, Any]] = []
    for index in arguments.indices or range(min(_PREVIEW_DOCUMENTS, size)):
        if not -size <= index < size:
            raise UsageError(f"no document {index}: there are {size}, counted from 0")
        stored = _native.read_document(arguments.folder, split, domain, index % size)
        shown.append({"index": index % size} | _document(stored, tokenizer, whole))
    shards, files = len(manifest["shards"]), len(manifest["inputs"])
    if arguments.json:
        summary = {key: value for key, value in manifest.items() if key not in _NOT_SHOWN}
        if schemas := _schemas(manifest):
            summary["schemas"] = [{"name": name, "files": n} for name, n in schemas.items()]
        print(json.dumps(summary | {"shards": shards, "input_files": files, "shown": shown}))
        return

    content = "text" if tokenizer is None else f"{manifest['dtype']} tokens"
    print(
        f"{printable(arguments.folder)}: {counted(shards, manifest['format'] + ' shard')} of "
        f"{content}, from {counted(files, 'file')}"
    )
    print(table(_task_rows(manifest) | count_rows(manifest)))
    for document in shown:
        print(printable(_heading(document)))
        if "labels" in document and tokenizer is not None:
            from tokenmill._cli import trained_text

            if "fields_json" in document:
                print(printable(f"  {_start(document['fields_json'], whole)}"))
            colour = trained_text.wants_colour(arguments.color)
            print(*trained_text.lines(document, tokenizer, whole=whole, colour=colour), sep="\n")
        else:
            print(printable("  " + _body(document, whole).replace("\n", "\n  ")))


def _task_rows(manifest: dict[str, Any]) -> dict[str, str]:
    task = manifest["recipe"].get("task")
    if task not in ("sft", "dpo"):
        return {}
    schemas = [f"{name} in {counted(files, 'file')}" for name, files in _schemas(manifest).items()]
    return {"task": task, "schema": some_of(schemas, "inputs in manifest.json")}


def _schemas(manifest: dict[str, Any]) -> dict[str, int]:
    """How many of the inputs have each."""
    return Counter(file["schema"] for file in manifest["inputs"] if "schema" in file)


def _document(stored: Stored, tokenizer: Tokenizer | None, whole: bool) -> dict[str, Any]:
    file, line, given_id, ids, text, fields, marks, pair_cuts = stored
    document: dict[str, Any] = {"file": file, "line": line, "id": given_id or None}
    if tokenizer is not None:
        start = ids if whole or marks else ids[:_PREVIEW_TOKENS]
        text = tokenizer.decode(start, skip_special_tokens=False)
        document |= {"tokens": len(ids), "input_ids": start}
    if marks:
        labels = [i if mark == _TRAINED else -100 for i, mark in zip(ids, marks, strict=True)]
        document |= {"labels": labels, "trained_tokens": marks.count(_TRAINED)}
    if pair_cuts is not None:
        prompt, rejected = pair_cuts
        document |= {
            "prompt_ids": ids[:prompt],
            "chosen_ids": ids[prompt:rejected],
            "rejected_ids": ids[rejected + prompt :],
        }
    # As it is spelled, since parsing could fail on it or change it.
    return document | {"text": text} | ({} if fields == "{}" else {"fields_json": fields})


def _heading(document: dict[str, Any]) -> str:
    given_id = "" if document["id"] is None else f", id {document['id']!r}"
    if "tokens" in document:
        size = counted(document["tokens"], "token")
    else:
        size = counted(len(document["text"]), "character")
    if "labels" in document:
        size += f", {document['trained_tokens']:,} trained"
    place = f"{document['file']}, line {document['line']}{given_id}"
    return f"\nDocument {document['index']} ({place}; {size})"


def _body(document: dict[str, Any], whole: bool) -> str:
    if "tokens" not in document:
        return _start(document["text"], whole)
    text: str = document["text"]
    text += " [...]" if len(document["input_ids"]) < document["tokens"] else ""
    if "fields_json" in document:
        return f"{_start(document['fields_json'], whole)}\n{text}"
    return text


def _start(text: str, whole: bool) -> str:
    fits = whole or len(text) <= _PREVIEW_CHARACTERS
    return text if fits else f"{text[:_PREVIEW_CHARACTERS]} [...]"

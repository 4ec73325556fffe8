"""The paths that a caller passes, and what to say of an input that is not what was meant."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from tokenmill._native import Error, UsageError
from tokenmill._text import nearest, printable

_COMMON_CRAWL = "https://data.commoncrawl.org/"
_LISTS = ("normalize", "filter", "dedup", "language", "keep_fields", "prompt_field")


def as_path(name: str, value: object, otherwise: str = "") -> str:
    """With ~ expanded, which in Python no shell has done. `otherwise` ends a complaint."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise UsageError(f"{name} must be a path, not {type(value).__name__}{otherwise}")
    path = os.fsdecode(value)
    if not path or "\0" in path:
        raise UsageError(f"{name} must not be empty or hold a NUL; is a variable unset?")
    return expanded(path)


def expanded(path: str) -> str:
    return os.path.expanduser(path) if path.startswith("~") and not os.path.lexists(path) else path


def as_output(value: object) -> str:
    path = as_path("the output", value)
    if path == "-":
        raise UsageError("the output is a folder, and can't be standard output; name one with -o")
    if os.path.isfile(path):
        raise Error(f"{printable(path)}: it is a file, and the output is a folder; name another")
    return path


def as_inputs(given: Iterable[object], options: Mapping[str, object]) -> list[str]:
    """The engine finds all other faults. `options` are those of the run."""
    paths = [as_path("an input", path) for path in given]
    for path in paths:
        if path != "-" and "://" not in path and (problem := _problem_with(path, options)):
            raise Error(printable(f"{path}: {problem}").replace("\n", "\\n"))
    return paths


def _problem_with(path: str, options: Mapping[str, object]) -> str | None:
    if not os.path.lexists(path):
        fix = None if re.search(r"[*?\[]", path) else _fix_for_missing(path, options)
        return fix and f"cannot read it: there is no such file or folder; {fix}"
    if options.get("input_format"):
        return None
    if re.fullmatch(r"(warc|wet)\.paths(\.gz)?", os.path.basename(path)):
        return f"it only lists Common Crawl's files; pass some of its lines, after {_COMMON_CRAWL}"
    if _holds_only_tokens(path):
        return "it is tokenized already; read it with a Loader, or see `tokenmill convert --help`"
    return None


def _fix_for_missing(path: str, options: Mapping[str, object]) -> str | None:
    folder, name = os.path.split(path)
    try:
        if near := nearest(name, os.listdir(folder or ".")):
            return f"did you mean {os.path.join(folder, near)}?"
    except OSError:
        is_hub_id = re.fullmatch(r"\w[\w.-]*/[\w-]+", path)
        return f"check the path; a hub data set is hf://datasets/{path}" if is_hub_id else None
    if path.lower() in ("true", "false", "yes", "no"):
        return "a switch, such as --pii, takes no value"
    if re.fullmatch(r"\w+", path) and any(options.get(name) for name in _LISTS):
        return "if it belongs to a flag, put commas between its values, as in --dedup exact,minhash"
    return None


def _holds_only_tokens(folder: str) -> bool:
    try:
        with open(os.path.join(folder, "manifest.json"), "rb") as manifest:
            start = manifest.read(200)
    except OSError:
        return False
    return bool(re.search(rb'"tokenmill_version".*"format": "(megatron|llmc)"', start, re.DOTALL))

"""From inputs to a folder of tokens."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from tokenmill import _native
from tokenmill._inputs import Readers
from tokenmill.tokenizer import Tokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tokenmill._inputs.objects import Given

Path = str | os.PathLike[str]
OptionValue = Path | float | bool | Sequence[Path] | Mapping[str, str | float | bool] | None


def prepare(
    inputs: object, out: Path, *, tokenizer: Path | Tokenizer, **options: OptionValue
) -> dict[str, Any]:
    """Tokenize `inputs` into the folder `out`.

    `inputs` is a file, folder, glob or URL, or a list of them; an iterable of strings or dicts; a
    `datasets.Dataset`; or an Arrow table or record batch reader.

    The keywords are the flags of `tokenmill prepare`, such as `text_field="body"`,
    `shard_size="500M"` or `strict=True`. Returns what report.json holds. Raises `tokenmill.Error`
    on failure, and reports what it set aside or repaired through `warnings`. Called again on
    the same files, it goes on from the shards that were finished.
    """
    sorted_out = _paths_or_given(inputs, options)
    return run(sorted_out, out, tokenizer, options, on_progress=lambda *_: None, on_warning=_warn)


def _warn(message: str) -> None:
    """As from the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tokenmill."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _paths_or_given(inputs: object, options: Mapping[str, OptionValue]) -> list[Path] | Given:
    if isinstance(inputs, str | bytes | os.PathLike):
        return [os.fsdecode(inputs)]
    if isinstance(inputs, list | tuple):
        from tokenmill._inputs.paths_or_texts import are_paths, as_paths, first_items

        if are_paths(first_items(inputs), True, _warn):
            return [*as_paths(inputs)]
    from tokenmill._inputs.objects import paths_or_given

    return paths_or_given(inputs, options, _warn)


def run(
    inputs: list[Path] | Given,
    out: Path,
    tokenizer: Path | Tokenizer,
    options: Mapping[str, OptionValue],
    *,
    on_progress: Callable[[int, int, int, int, str], None],
    on_warning: Callable[[str], None],
) -> dict[str, Any]:
    # Before the tokenizer, which may need a download.
    parsed = _native.PrepareOptions.parse(list(_as_flags(options)))
    native, library = None, ""
    if tokenizer != "none":
        loaded = tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer)
        native, library = loaded._native, loaded._library
    paths, readers = (inputs, Readers()) if isinstance(inputs, list) else ([], inputs.readers)
    engine = partial(_native.prepare, paths, out, native, parsed, library, readers)
    try:
        if isinstance(inputs, list):
            result = engine(on_progress, on_warning)
        else:
            here = inputs.thread
            result = here.serve(partial(engine, here.relay(on_progress), here.relay(on_warning)))
    finally:
        readers.close()
    report: dict[str, Any] = json.loads(result)
    return report


def _as_flags(options: Mapping[str, OptionValue]) -> Iterator[tuple[str, str]]:
    repeating = {name for name, _, _, repeats in _native.list_options() if repeats}
    for name, value in options.items():
        if isinstance(value, Mapping):
            items = [f"{key}={_spelled(name, item)}" for key, item in value.items()]
        elif isinstance(value, list | tuple):
            items = [_spelled(name, item) for item in value]
        else:
            items = [] if value is None else [_spelled(name, value)]
        if items:
            yield from (
                (name, item) for item in (items if name in repeating else [",".join(items)])
            )


def _spelled(name: str, value: object) -> str:
    """As on the command line."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _native.UsageError(f"the value of --{name.replace('_', '-')} is not UTF-8") from None
    return text

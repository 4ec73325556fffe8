"""From input files to a folder of tokens."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping

from tokenmill import _native
from tokenmill.tokenizer import Tokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Path = str | os.PathLike[str]
OptionValue = str | float | bool | list[str] | tuple[str, ...] | None


def prepare(
    inputs: Path | Iterable[Path], out: Path, *, tokenizer: Path | Tokenizer, **options: OptionValue
) -> dict[str, Any]:
    """Tokenize files, folders and globs into the folder `out`.

    The keywords are the flags of `tokenmill prepare`, such as `text_field="body"`,
    `shard_size="500M"` or `strict=True`. Returns what report.json holds. Raises `tokenmill.Error`
    on failure, and reports what it set aside or repaired through `warnings`. Called again, it
    goes on from the shards that were finished.
    """
    return run(
        [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs),
        out,
        tokenizer,
        options,
        on_progress=lambda *_: None,
        on_warning=lambda message: warnings.warn(message, stacklevel=4),
    )


def run(
    inputs: list[Path],
    out: Path,
    tokenizer: Path | Tokenizer,
    options: Mapping[str, OptionValue],
    *,
    on_progress: Callable[[int, int, int, int], None],
    on_warning: Callable[[str], None],
) -> dict[str, Any]:
    # Before the tokenizer, which may need a download.
    parsed = _native.PrepareOptions.parse(
        [(name, _spelled(name, value)) for name, value in options.items() if value is not None]
    )
    native, library = None, ""
    if tokenizer != "none":
        loaded = tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer)
        native, library = loaded._native, loaded._library
    report: dict[str, Any] = json.loads(
        _native.prepare(inputs, out, native, parsed, library, on_progress, on_warning)
    )
    return report


def _spelled(name: str, value: OptionValue) -> str:
    """As on the command line."""
    if isinstance(value, list | tuple):
        value = ",".join(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _native.UsageError(f"the value of --{name.replace('_', '-')} is not UTF-8") from None
    return text

"""Checks a prepared folder."""

from __future__ import annotations

import os
from collections.abc import Callable

from tokenmill import _native
from tokenmill._paths import as_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def verify(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Read all of a prepared folder, and check it against its manifest.

    Returns `shards`, `documents`, `tokens` and `damaged`: a list, empty if the folder is sound,
    with the `name` and `problem` of each damaged shard or file. Raises `tokenmill.Error` if there
    is no manifest that can be read.
    """
    return run(folder, on_progress=lambda *_: None)


def run(
    folder: str | os.PathLike[str], *, on_progress: Callable[[int, int, int, int, str], None]
) -> dict[str, Any]:
    shards, documents, tokens, damaged = _native.verify(as_path("folder", folder), on_progress)
    return {
        "shards": shards,
        "documents": documents,
        "tokens": tokens,
        "damaged": [{"name": name, "problem": problem} for name, problem in damaged],
    }

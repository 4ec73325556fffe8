"""Rewrites a prepared folder."""

from __future__ import annotations

import os
from collections.abc import Callable

from tokenmill import _native
from tokenmill._keywords import explained
from tokenmill._paths import as_output, as_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@explained({})
def convert(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    merge: bool = False,
    drop_fields: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Rewrite a prepared `folder` as the folder `output`, without tokenizing again.

    `format` defaults to the one that it has. `merge` makes one shard of each split and domain.
    `drop_fields` leaves out the kept fields, which megatron and llmc can't hold. Returns `format`,
    `shards`, `documents` and `tokens`. Raises `tokenmill.Error` on failure, leaving no manifest.
    """
    return run(folder, output, format, merge, drop_fields, overwrite, on_progress=lambda *_: None)


def run(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    format: str | None,
    merge: bool,
    drop_fields: bool,
    overwrite: bool,
    *,
    on_progress: Callable[[int, int, int, int, str], None],
) -> dict[str, Any]:
    folder, output = as_path("folder", folder), as_output(output)
    report = _native.convert(
        folder, output, format or "", merge, drop_fields, overwrite, on_progress
    )
    return dict(zip(("format", "shards", "documents", "tokens"), report, strict=True))

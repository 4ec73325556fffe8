"""Gathers what the page shows from a prepared folder."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tokenmill import Error, Tokenizer, _native

# The part of a reason before its colon, in the order in which a document meets them.
STEPS = (
    "rejected no_text empty missing_field not_a_number where block_urls language length drop_regex "
    "keep_regex block_words gopher_repetition gopher_quality c4 fineweb classifier custom "
    "decontaminate dedup no_tokens"
).split()
_REJECTS_SHOWN = 5


@dataclass(frozen=True)
class Facts:
    name: str
    manifest: dict[str, Any]
    timing: dict[str, Any] | None  # report.json, which a converted folder lacks.
    overview: dict[str, Any]
    examples: list[dict[str, Any]]
    rejects: list[dict[str, Any]]

    def funnel(self) -> list[dict[str, Any]]:
        """For each step that took any record out: how many, and how many were left."""
        removed = {"rejected": self.manifest["rejected"]}
        for reason, count in self.manifest["dropped"].items():
            removed[step_of(reason)] = removed.get(step_of(reason), 0) + count
        steps, left = [], self.manifest["records_read"]
        for step in sorted(filter(removed.get, removed), key=place_of):
            left -= removed[step]
            steps.append({"step": step, "removed": removed[step], "left": left})
        return steps


def step_of(reason: str) -> str:
    return reason.partition(":")[0]


def place_of(reason: str) -> int:
    """A reason that is no step's is a reader's, such as that of a page with no text."""
    step = step_of(reason)
    return STEPS.index(step if step in STEPS else "no_text")


def gather(
    folder: Path, sample: int, on_progress: Callable[[int, int, int, int, str], None]
) -> Facts:
    _native.check_manifest(folder)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    tokenizer = None
    if manifest["tokenizer"] is not None:
        tokenizer = Tokenizer.load((folder / "tokenizer.json").absolute())._native
    has_examples = any(log["name"] == "drop-examples.jsonl" for log in manifest.get("logs", []))
    return Facts(
        name=folder.resolve().name,
        manifest=manifest,
        timing=_timing(folder / "report.json"),
        overview=json.loads(_native.overview(folder, tokenizer, sample, on_progress)),
        examples=_entries(folder / "drop-examples.jsonl", "text", None) if has_examples else [],
        rejects=_entries(folder / "rejects.jsonl", "record", _REJECTS_SHOWN),
    )


def _damaged(path: Path) -> Error:
    return Error(f"{path}: it is damaged; restore it, or delete it to get a page without it")


def _has(stored: object, kinds: Mapping[str, type | tuple[type, ...]]) -> bool:
    return isinstance(stored, dict) and all(isinstance(stored.get(k), t) for k, t in kinds.items())


def _parsed(
    path: Path, text: bytes, kinds: Mapping[str, type | tuple[type, ...]]
) -> dict[str, Any]:
    try:
        stored: dict[str, Any] = json.loads(text)
    except ValueError:
        raise _damaged(path) from None
    if not _has(stored, kinds):
        raise _damaged(path)
    return stored


def _timing(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    speed = dict.fromkeys(("seconds", "mb_per_second"), (int, float))
    kinds = {"stages": dict, "workers": int, "peak_memory_bytes": int, "kept_shards": int}
    timing = _parsed(path, path.read_bytes(), {**speed, **kinds})
    if not all(_has(stage, speed) for stage in timing["stages"].values()):
        raise _damaged(path)
    return timing


def _entries(path: Path, content: str, most: int | None) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    kinds = {"file": str, "line": int, "reason": str, content: str}
    with path.open("rb") as lines:
        return [_parsed(path, line, kinds) for line in islice(lines, most)]

"""Training batches straight from raw files. docs/stream.md is the manual."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from tokenmill import Tokenizer, UsageError, _native
from tokenmill._inputs import Readers
from tokenmill._keywords import NOT_OF_PREPARE, refuse_unknown
from tokenmill._loader import _gpu, _torch
from tokenmill._loader._arguments import (
    FIELDS,
    amount,
    checked_share_key,
    native_options,
    parsed,
    place,
    transform_of,
)
from tokenmill._paths import as_inputs
from tokenmill._prepare import OptionValue, Path, as_flags, sort_out
from tokenmill._recipe import Recipe, option_names
from tokenmill._stages import StageFunction, user_stages
from tokenmill._stream.batches import Stream
from tokenmill._text import warn_caller

# Small enough to be read again in a moment, which resuming does.
_SHARD_SIZE = "32M"
_USE_PREPARE = "use tokenmill.prepare and a Loader"
_NOT_OURS = {
    **NOT_OF_PREPARE,
    **dict.fromkeys(("num_workers", "num_proc", "jobs"), "pass threads"),
    **dict.fromkeys(("seq_length", "block_size"), "pass seq_len"),
    "buffer_size": "pass buffer_tokens",
    **dict.fromkeys(
        "mix temperature schedule resample prefetch bos_id io cache_dir cache_size".split(),
        f"it is for prepared folders, so leave it out, or {_USE_PREPARE}",
    ),
}


def stream(
    inputs: Path | Iterable[Path],
    seq_len: int,
    batch_size: int,
    *,
    tokenizer: Path | Tokenizer | None = None,
    recipe: Path | None = None,
    stages: Sequence[StageFunction] | None = None,
    split: Literal["train", "val"] = "train",
    seed: int = 0,
    rank: int | None = None,
    world_size: int | None = None,
    process_group: Any = None,
    shuffle: Literal["block", "none"] = "block",
    window: int = 8,
    buffer_tokens: int | str = 2**22,
    packing: Literal["concat", "best_fit", "pad"] | None = None,
    shift_labels: bool = False,
    fields: Iterable[str] = FIELDS[:3],
    epochs: int | None = None,
    steps: int | str | None = None,
    tokens: float | str | None = None,
    stop: Literal["repeat"] | None = None,
    drop_last: bool = True,
    return_tensors: Literal["np", "pt"] | None = None,
    device: Any = None,
    threads: int = 1,
    transform: Callable[..., Mapping[str, Any]] | None = None,
    share: bool = False,
    share_key: str | None = None,
    **options: OptionValue,
) -> Stream:
    """Batches like a `Loader`'s, made from raw files as they are needed.

    `inputs` is a file, folder, glob or URL, or a list of them. `tokenizer`, `recipe`, `stages` and
    `options` are those of `prepare` that act on one document at a time, such as `text_field="body"`
    or `filter="gopher"`. The other keywords are the `Loader`'s, but for two: `buffer_tokens` is the
    size of the shuffle buffer, and `split="val"` takes what `val_fraction` holds out.

    With no `epochs`, `steps`, `tokens` or `stop`, the run is one epoch on one rank, and has no end
    on several.
    """
    refuse_unknown(options, [*(stream.__kwdefaults__ or ()), *option_names()], _NOT_OURS)
    if split not in ("train", "val"):
        raise UsageError(f'split must be "train" or "val", not {split!r}')
    if shuffle not in ("block", "none", "global"):  # The last is refused with its reason.
        raise UsageError(f'shuffle must be "block" or "none", not {shuffle!r}')
    if stop not in (None, "repeat"):
        raise UsageError(f'a stream has one source, so stop can only be "repeat", not {stop!r}')
    if rank is None and (worker := _torch.worker_place()) and worker[1] > 1:
        raise UsageError(
            "each DataLoader worker would get the same batches; use num_workers=0 and "
            "threads=, or give each worker a rank and world_size of its own"
        )
    has_default_place = rank is None and process_group is None
    rank, world_size = place(rank, world_size, process_group)
    batches = parsed(seq_len=seq_len, batch_size=batch_size, fields=fields, drop_last=drop_last)
    batches |= parsed(rank=rank, world_size=world_size, threads=threads, share=share)
    batches |= parsed(seed=seed, shuffle=shuffle, window=window, packing=packing)
    batches |= parsed(
        shift_labels=shift_labels, epochs=epochs, steps=steps, tokens=tokens, stop=stop
    )
    transforming = transform_of(transform, batches, share_key)
    to_tensors, gpu = _gpu.delivery(return_tensors, device)

    # A recipe's `shuffle` and `shard_size` are about an output folder, so they don't count. Nor
    # does its `device`, which says where `prepare` tokenizes, and not where batches go.
    if options.get("shard_size") is None:
        options["shard_size"] = False
    chosen = Recipe(recipe, {"tokenizer": tokenizer, **options, "shuffle": False, "device": False})
    own_stages = [] if stages is None else user_stages(stages)
    stages_key = checked_share_key(share, share_key, True) if own_stages else b""
    paths = _paths(inputs, chosen.options)
    if shuffle != "none":
        paths.sort()  # Ranks must agree on the order, which two listings of a folder may not.
    readers = Readers()
    try:
        flags = as_flags({"shard_size": _SHARD_SIZE} | chosen.options)
        checked = _native.StreamOptions(
            _native.PrepareOptions.parse(flags),
            native_options(batches),
            amount("buffer_tokens", buffer_tokens),
            split == "val",
        )
        checked.check()  # Before the tokenizer, which may need a download.
        loaded = _loaded(chosen.tokenizer)
        lent = _native.LentParts(loaded._library, readers, own_stages)
        warn = chosen.without_idle_warnings(warn_caller)
        native = _native.Stream(paths, loaded._native, checked, lent, warn, stages_key)
    except BaseException as error:
        readers.close()
        if isinstance(error, UsageError):
            chosen.locate(error)
        raise
    assumed_alone = has_default_place and world_size == 1
    return Stream(native, readers, transforming, to_tensors, gpu, rank, assumed_alone)


def _loaded(tokenizer: Path | Tokenizer) -> Tokenizer:
    if tokenizer == "none":
        raise UsageError('a stream gives tokens, so its tokenizer can\'t be "none"')
    return tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer)


def _paths(inputs: object, options: Mapping[str, OptionValue]) -> list[str]:
    if isinstance(inputs, Mapping):
        raise UsageError(f"a stream mixes its inputs by size; for weights, {_USE_PREPARE}")
    found = sort_out(inputs, {})
    if not isinstance(found, list):
        raise UsageError(
            f"a stream reads files and URLs, which it can open again; for documents or a table in "
            f"memory, {_USE_PREPARE}"
        )
    return [_anchored(path) for path in as_inputs(found, options)]


def _anchored(path: str) -> str:
    """Files are opened all through the run, by when the program may be in another folder."""
    if path == "-" or re.match(r"/|[\w+]+:/", path):
        return path
    return os.path.join(os.getcwd() if os.path.exists(path) else glob.escape(os.getcwd()), path)

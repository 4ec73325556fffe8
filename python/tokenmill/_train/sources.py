"""Turns folders, and weights for some of them or of their domains, into a Loader's sources."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tokenmill import Error, UsageError
from tokenmill._train.prepared import Prepared


class Source(NamedTuple):
    folder: int  # Its place among the folders.
    domain: str | None  # None for all of it.
    share: float


def weighted_sources(
    folders: Sequence[Prepared], weights: Mapping[str, float], seq_len: int, warnings: list[str]
) -> list[Source]:
    """With shares that sum to 1. What is not named takes what `weights` leave, by size."""
    _check(folders, weights)
    by_domain = not all(any(_is(name, folder) for folder in folders) for name in weights)
    parts, sizes = [], Counter[str | None]()
    for number, folder in enumerate(folders):
        for domain in folder.domains("train") if by_domain else [None]:
            owner = _name_with_weight(weights, folder, domain)
            tokens = folder.dataset("train", domain).num_tokens
            if tokens > seq_len:
                parts.append((number, domain, owner, tokens))
                sizes[owner] += tokens
            else:
                part = folder.name + (f":{domain}" if domain else "")
                warnings.append(f"{part} is left out: it doesn't fill one row")
                if owner is not None:
                    sizes[owner] += 0
    for name, weight in weights.items():
        if name not in sizes:
            known = {domain for folder in folders for domain in folder.domains("train") if domain}
            raise UsageError(
                f"--weight names {name!r}, which is no folder and no domain of the data (found: "
                f"{', '.join([folder.name for folder in folders] + sorted(known))})"
            )
        if weight and not sizes[name]:
            raise UsageError(
                f"{name!r} doesn't fill one row; drop its --weight, or lower --seq-len"
            )
    if not parts:
        raise Error(f"{folders[0].name}: the training data doesn't fill one row; lower --seq-len")
    shares = _shares(weights, has_rest=None in sizes)
    return [
        Source(number, domain, shares[owner] * tokens / sizes[owner])
        for number, domain, owner, tokens in parts
        if shares[owner]
    ]


def _name_with_weight(
    weights: Mapping[str, float], folder: Prepared, domain: str | None
) -> str | None:
    names = [name for name in weights if name == domain or _is(name, folder)]
    if len(names) > 1:
        raise UsageError(
            f"--weight names both {names[0]!r} and {names[1]!r}, which overlap; leave one out"
        )
    return names[0] if names else None


def _shares(weights: Mapping[str, float], has_rest: bool) -> dict[str | None, float]:
    total = math.fsum(weights.values())
    if not has_rest:
        if total == 0:
            raise UsageError("every --weight is 0, which leaves nothing to train on")
        return {name: weight / total for name, weight in weights.items()}
    if total > 1 + 1e-9:
        raise UsageError(
            f"the weights sum to {total:g}, and some of the data has none; give shares that sum "
            "to at most 1, or a --weight for each folder or domain"
        )
    rest: dict[str | None, float] = {None: 1 - total if total < 1 - 1e-9 else 0}
    return rest | dict(weights)


def _is(name: str, folder: Prepared) -> bool:
    return bool(name) and os.path.realpath(name) == os.path.realpath(folder.name)


def _check(folders: Sequence[Prepared], weights: Mapping[str, float]) -> None:
    first = folders[0]
    for number, folder in enumerate(folders):
        if any(_is(earlier.name, folder) for earlier in folders[:number]):
            raise UsageError(f"{folder.name} is given twice; to train more on it, use --weight")
        if not folder.domains("train"):
            raise Error(f"{folder.name}: it has no training split; lower its --val-fraction")
        if any(folder.tokenizer[k] != first.tokenizer[k] for k in ("fingerprint", "bos", "eos")):
            raise Error(
                f"{folder.name}: its tokenizer or EOS is not that of {first.name}; prepare both "
                "with the same --tokenizer and --eos"
            )
    for name, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise UsageError(f"the --weight of {name!r} must be a number from 0, not {weight}")

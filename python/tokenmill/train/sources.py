"""Turns folders, and weights for some of them or of their domains, into a Loader's sources."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence

from tokenmill import Dataset, Error, UsageError
from tokenmill.train.prepared import Prepared


def weighted_sources(
    folders: Sequence[Prepared], weights: Mapping[str, float]
) -> dict[Dataset, float]:
    """Shares that sum to 1. What is not named takes what `weights` leave, by size."""
    _check(folders, weights)
    by_domain = not all(any(_is(name, folder) for folder in folders) for name in weights)
    groups: dict[str | None, list[Dataset]] = {}
    owners = {}
    for folder in folders:
        for domain in folder.domains("train") if by_domain else [None]:
            names = [name for name in weights if name == domain or _is(name, folder)]
            if len(names) > 1:
                raise UsageError(
                    f"--weight names both {names[0]!r} and {names[1]!r}, which overlap; "
                    "leave one out"
                )
            part, owner = folder.dataset("train", domain), names[0] if names else None
            groups.setdefault(owner, []).append(part)
            owners[part] = owner
    for name in weights:
        if name not in groups:
            known = {domain for folder in folders for domain in folder.domains("train") if domain}
            raise UsageError(
                f"--weight names {name!r}, which is no folder and no domain of the data (found: "
                f"{', '.join([folder.name for folder in folders] + sorted(known))})"
            )
    shares = _shares(weights, has_rest=None in groups)
    sizes = {owner: sum(part.num_tokens for part in parts) for owner, parts in groups.items()}
    return {
        part: shares[owner] * part.num_tokens / sizes[owner]
        for part, owner in owners.items()
        if shares[owner]
    }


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

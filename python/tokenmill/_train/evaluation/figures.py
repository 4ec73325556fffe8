"""From summed losses to averages, and their bootstrap intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]

_DRAWS = 1000
_MOST_UNITS = 2048  # More are merged at random, which keeps the variance of their sum.
_STUDENT_T = (12.706, 4.303, 3.182, 2.776)  # The 97.5% point, for 1 to 4 degrees of freedom.


class Scores(NamedTuple):
    """A model's on one domain."""

    units: Table  # A row of nats, tokens and bytes for each document or block.
    documents: int
    in_blocks: bool


class _Sums(NamedTuple):
    """A domain's, as measured in the first row and as redrawn in the others."""

    nats: Table  # One column.
    divisors: Table  # Two: what gives the loss, and what gives bits per byte.
    units: int


def perplexity_of(loss: float) -> float:
    return math.exp(min(loss, 700))


def figures_of(scores: Mapping[str, Scores]) -> dict[str, Any]:
    """The micro average, with `macro` and the `domains` from the easiest on."""
    found = _averages(scores)
    for figures in (found, found["macro"], *found["domains"].values()):
        for name in ("loss_interval", "bits_per_byte_interval"):
            figures[name] = figures[name] and [max(0, end) for end in figures[name]]
        figures["perplexity"] = perplexity_of(figures["loss"])
        ends = figures["loss_interval"]
        figures["perplexity_interval"] = ends and [perplexity_of(end) for end in ends]
    return found


def difference_of(first: Mapping[str, Scores], second: Mapping[str, Scores]) -> dict[str, Any]:
    """The second less the first. Each draw takes the same text from both, so its noise cancels."""
    changes = {}
    for name, scores in second.items():
        units = scores.units.copy()
        units[:, 0] -= first[name].units[:, 0]
        changes[name] = scores._replace(units=units)
    found = _averages(changes)
    for figures in (found, found["macro"], *found["domains"].values()):
        ends = figures["loss_interval"]
        figures["beyond_noise"] = ends and not ends[0] <= 0 <= ends[1]
    return found


def _averages(scores: Mapping[str, Scores]) -> dict[str, Any]:
    random = np.random.default_rng(0)
    sums = {name: _redraw(domain.units, random) for name, domain in scores.items()}
    domains = {
        name: _micro([sums[name]])
        | _counts([domain])
        | {"interval_over": "blocks" if domain.in_blocks else "documents"}
        for name, domain in scores.items()
    }
    return {
        **_micro([*sums.values()]),
        **_counts([*scores.values()]),
        "macro": _macro([*sums.values()]),
        "domains": dict(sorted(domains.items(), key=lambda item: item[1]["loss"])),
    }


def _redraw(units: Table, random: np.random.Generator) -> _Sums:
    if len(units) > _MOST_UNITS:
        groups = random.permutation(len(units)) % _MOST_UNITS
        units = np.stack([np.bincount(groups, column) for column in units.T], 1)
    drawn = random.integers(len(units), size=(_DRAWS, len(units)))
    redrawn = np.stack([column[drawn].sum(1) for column in units.T], 1)
    sums = np.vstack([units.sum(0), redrawn])
    return _Sums(sums[:, :1], np.maximum(sums[:, 1:], 1) * [1, math.log(2)], len(units))


def _micro(parts: Sequence[_Sums]) -> dict[str, Any]:
    divisors = sum(part.divisors[0] for part in parts)
    values = sum(part.nats[0] for part in parts) / divisors
    pulls = [(part.nats - values * part.divisors) / divisors for part in parts]
    return _estimate(values, pulls, parts, known=sum(part.units for part in parts) > 1)


def _macro(parts: Sequence[_Sums]) -> dict[str, Any]:
    pulls = [part.nats / part.divisors / len(parts) for part in parts]
    values = sum(pull[0] for pull in pulls)
    return _estimate(values, pulls, parts, known=all(part.units > 1 for part in parts))


def _estimate(
    values: Any, pulls: Sequence[Table], parts: Sequence[_Sums], known: bool
) -> dict[str, Any]:
    """95% intervals, from each domain's pull on the values in each draw.

    With few units the draws' percentiles are too close, so this goes by Student's t, with
    Satterthwaite's degrees of freedom. For a lone unit, all of its pull counts as chance.
    """
    freedoms = np.array([max(1, part.units - 1) for part in parts])
    variances = np.stack(
        [
            pull[1:].var(0) * part.units / (part.units - 1) if part.units > 1 else pull[0] ** 2
            for pull, part in zip(pulls, parts, strict=True)
        ],
        1,
    )
    found: dict[str, Any] = {}
    for name, value, each in zip(
        ("loss", "bits_per_byte"), values.tolist(), variances, strict=True
    ):
        total = float(each.sum())
        reach = total and math.sqrt(total) * _student_t(1 / ((each / total) ** 2 / freedoms).sum())
        found[name] = value
        found[f"{name}_interval"] = [value - reach, value + reach] if known else None
    return found


def _student_t(freedom: float) -> float:
    if freedom < len(_STUDENT_T):
        return float(np.interp(freedom, range(1, len(_STUDENT_T) + 1), _STUDENT_T))
    # Fisher's expansion.
    return float(1.96 + 2.372 / freedom + 2.822 / freedom**2 + 2.556 / freedom**3)


def _counts(domains: Sequence[Scores]) -> dict[str, int]:
    _, tokens, size = np.sum([domain.units.sum(0) for domain in domains], 0)
    documents = sum(domain.documents for domain in domains)
    return {"documents": documents, "tokens": round(tokens), "bytes": round(size)}

"""The core of src/train/causal_core.h in tensors, for any device: scans of log2(length) rounds.

`a` is (rows, length, channels), `eta` (channels), and `starts` and `active` (rows, length).
`g` is (rows, length, 2, channels), with the real parts first.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

Parts = tuple[Tensor, ...]


def scan(a: Tensor, eta: Tensor, starts: Tensor, active: Tensor) -> Tensor:
    """Each step maps g to (pg + q) / (rg + s), and such maps compose as their matrices multiply."""
    diagonal = torch.complex(a, -eta.expand_as(a))
    linked, on = (mask[..., None].expand_as(a).to(diagonal.dtype) for mask in (~starts, active))
    steps = (linked * (1 - on), on, -linked * on, diagonal * on + (1 - on))
    _, q, _, s = _prefixes(steps, _compose_maps)
    g = q / s
    return torch.stack([g.real, g.imag], 2)


def sweep(g: Tensor, g_gradient: Tensor, starts: Tensor, active: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients for `a` and `eta`."""
    w = torch.complex(g_gradient[:, :, 0], -g_gradient[:, :, 1])
    on = active[..., None]
    factor = torch.where(on, torch.complex(g[:, :, 0], g[:, :, 1]).square(), 1)
    linked_to_next = ~starts.roll(-1, 1)[..., None]
    steps = ((factor * linked_to_next).flip(1), (factor * w).flip(1))
    m = _prefixes(steps, _compose_lines)[1].flip(1) * on
    return -m.real, -m.imag.sum((0, 1))


def _prefixes(steps: Parts, compose: Callable[[Parts, Parts], Parts]) -> Parts:
    """At each position, its step after all the earlier ones."""
    span = 1
    while span < steps[0].shape[1]:
        later, earlier = tuple(x[:, span:] for x in steps), tuple(x[:, :-span] for x in steps)
        joined = zip(steps, compose(later, earlier), strict=True)
        steps = tuple(torch.cat([old[:, :span], new], 1) for old, new in joined)
        span *= 2
    return steps


def _compose_maps(later: Parts, earlier: Parts) -> Parts:
    (p, q, r, s), (t, u, v, w) = later, earlier
    # The entries grow exponentially, but only their ratios count. The last one is never 0.
    last = r * u + s * w
    scale = 1 / last.detach()
    return (p * t + q * v) * scale, (p * u + q * w) * scale, (r * t + s * v) * scale, last * scale


def _compose_lines(later: Parts, earlier: Parts) -> Parts:
    return later[0] * earlier[0], later[0] * earlier[1] + later[1]

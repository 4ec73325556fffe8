"""ResNet-BK's token mixer. src/train/causal_core.h defines it, and tensor_core.py the shapes."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tokenmill import _native
from tokenmill._train.models import tensor_core

_LEAST_ETA = 0.05  # |g| is at most 1 / eta.


class Core(nn.Module):
    def __init__(self, channels: int, analytic_gradient: bool) -> None:
        super().__init__()
        # The smaller eta is, the further back a channel remembers.
        self.log_eta = nn.Parameter(torch.linspace(0, -1.5, channels))
        self._run = AnalyticCore.apply if analytic_gradient else tensor_core.scan

    def eta(self) -> Tensor:
        return self.log_eta.exp() + _LEAST_ETA

    def forward(self, a: Tensor, starts: Tensor, active: Tensor) -> Tensor:
        return self._run(a, self.eta(), starts, active)

    def effect_of_step(self, a: Tensor, g: Tensor, starts: Tensor) -> Tensor:
        """How g differs at each position between running the core there and skipping it."""
        before = g.roll(1, 1) * ~starts[..., None, None]
        stepped = torch.stack([a - before[:, :, 0], self.eta() + before[:, :, 1]], 2)
        return stepped / stepped.square().sum(2, keepdim=True) - before

    def work(self, a: Tensor, _: Tensor, active: Tensor) -> dict[str, int]:
        tokens = int(active.sum())
        return {"tokens": active.numel(), "core_tokens": tokens, "core_steps": tokens * a.shape[2]}


class AnalyticCore(torch.autograd.Function):
    """Keeps only g for the gradient. It runs in C++ on the CPU, and in tensors elsewhere."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, eta: Tensor, starts: Tensor, active: Tensor) -> Tensor:
        if a.is_cpu:
            # Calls into torch take as long as the scan, so the rest is left to NumPy.
            values, ctx.masks = _array(a), (_array(starts), _array(active))
            array = np.empty((*values.shape[:2], 2, values.shape[2]), values.dtype)
            _native.scan_core(ctx.masks[0], ctx.masks[1], values, _array(eta), array)
            g = torch.from_numpy(array)
        else:
            g, ctx.masks = tensor_core.scan(a, eta, starts, active), (starts, active)
        ctx.save_for_backward(g)
        return g

    @staticmethod
    def backward(ctx: Any, g_gradient: Tensor) -> tuple[Tensor | None, ...]:
        (g,), (starts, active) = ctx.saved_tensors, ctx.masks
        if not g.is_cpu:
            return *tensor_core.sweep(g, g_gradient, starts, active), None, None
        array = _array(g)
        rows, length, _, channels = array.shape
        for_a, for_eta = (
            np.empty((rows, length, channels), array.dtype),
            np.empty(channels, array.dtype),
        )
        _native.sweep_core(starts, active, array, _array(g_gradient), for_a, for_eta)
        return torch.from_numpy(for_a), torch.from_numpy(for_eta), None, None


def _array(tensor: Tensor) -> Any:
    return np.ascontiguousarray(tensor.numpy())

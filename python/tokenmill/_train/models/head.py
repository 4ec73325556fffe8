"""From hidden states to losses, a few tokens at a time.

A small model's logits are far larger than the rest of it: 800 MB for 4,096 tokens of GPT-2's.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

IGNORED = -100
_LOGITS_AT_ONCE_ON_CPU = 1 << 23
_LOGITS_AT_ONCE = 1 << 27


class Head(nn.Module):
    def __init__(self, width: int, vocab_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(vocab_size, width) * width**-0.5 / 2)
        self.bias = nn.Parameter(torch.zeros(vocab_size))

    def logits(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden, self.weight, self.bias)

    def forward(self, hidden: Tensor, labels: Tensor, dtype: torch.dtype) -> Tensor:
        """The mean loss of (tokens, width) states, with the matrix products in `dtype`."""
        return _MeanLoss.apply(hidden, self.weight, self.bias, labels, dtype)

    def token_losses(self, hidden: Tensor, labels: Tensor) -> Tensor:
        losses = hidden.new_empty(len(labels))
        for part, logits in _chunks(hidden, self.weight, self.bias, torch.float32):
            torch.log_softmax(logits, 1, out=logits)
            losses[part] = -logits.gather(1, labels[part, None])[:, 0]
        return losses

    def work(self, hidden: Tensor, *_: object) -> dict[str, int]:
        return {"matrix_flops": 2 * len(hidden) * self.weight.numel()}


class _MeanLoss(torch.autograd.Function):
    """Takes the gradients along with the loss, while each chunk's probabilities are at hand."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, dtype: torch.dtype
    ) -> Tensor:
        hidden_gradient, losses = torch.empty_like(hidden), hidden.new_empty(len(labels))
        weight_gradient, bias_gradient = torch.zeros_like(weight), torch.zeros_like(bias)
        hidden, weight = hidden.to(dtype), weight.to(dtype)
        for part, shares in _chunks(hidden, weight, bias, dtype):
            torch.softmax(shares, 1, out=shares)
            right = shares.gather(1, labels[part, None])
            losses[part] = -right[:, 0].clamp(min=torch.finfo(right.dtype).tiny).log()
            gradient = shares.scatter_(1, labels[part, None], right - 1)
            bias_gradient += gradient.sum(0)
            gradient = gradient.to(dtype)
            hidden_gradient[part] = gradient @ weight
            if dtype == weight_gradient.dtype:
                torch.addmm(weight_gradient, gradient.T, hidden[part], out=weight_gradient)
            else:
                weight_gradient += gradient.T @ hidden[part]
        ctx.save_for_backward(hidden_gradient, weight_gradient, bias_gradient)
        ctx.tokens = max(1, len(labels))
        return losses.sum() / ctx.tokens

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * (outer / ctx.tokens) for gradient in ctx.saved_tensors), None, None


def _chunks(
    hidden: Tensor, weight: Tensor, bias: Tensor, dtype: torch.dtype
) -> Iterator[tuple[slice, Tensor]]:
    """Logits in the bias's type, each chunk in the memory of the one before."""
    at_once = _LOGITS_AT_ONCE_ON_CPU if hidden.is_cpu else _LOGITS_AT_ONCE
    rows = max(1, min(len(hidden), at_once // len(bias)))
    buffer = bias.new_empty(rows, len(bias))
    for start in range(0, len(hidden), rows):
        part = slice(start, start + rows)
        logits = buffer[: len(hidden[part])]
        if dtype == bias.dtype:
            torch.addmm(bias, hidden[part], weight.T, out=logits)
        else:
            logits.copy_(hidden[part] @ weight.T).add_(bias)
        yield part, logits

"""A block that first runs a layer on pairs of tokens."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.bk_layer import BKLayer
from tokenmill._train.models.network import perceptron
from tokenmill._train.settings import Settings


class MultiScale(nn.Module):
    """It stands in for a `BKLayer`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.d_model
        self.pooling = nn.Parameter(torch.zeros(2))
        self.into_pairs = nn.Linear(width, width)
        self.pair_norm = nn.LayerNorm(width)
        self.coarse = BKLayer(settings)
        self.out_of_pairs = perceptron(width, 2 * width, 2 * width)
        self.fine = BKLayer(settings)
        self.alpha = nn.Parameter(torch.tensor(0.5))
        self.beta = nn.Parameter(torch.tensor(0.5))

    def forward(
        self, hidden: Tensor, starts: Tensor, running: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        pair_penalty = hidden.new_zeros(())
        if hidden.shape[1] > 1:
            context, pair_penalty = self._from_pairs(hidden, starts, running)
            hidden = hidden + self.alpha * context
        update, penalty = self.fine(hidden, starts, running)
        return self.beta * update, penalty + pair_penalty

    def _from_pairs(
        self, hidden: Tensor, starts: Tensor, running: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        length = hidden.shape[1]
        first, second = slice(0, length - 1, 2), slice(1, length, 2)
        weights = self.pooling.softmax(0)
        same_document = ~starts[:, second, None]
        pooled = weights[0] * hidden[:, first] * same_document + weights[1] * hidden[:, second]
        pairs = self.pair_norm(self.into_pairs(pooled).to(hidden.dtype)).relu()
        update, penalty = self.coarse(
            pairs,
            starts[:, first] | starts[:, second],
            None if running is None else running[:, first] | running[:, second],
        )
        context = self.out_of_pairs(pairs + update).to(hidden.dtype)
        # A pair holds its second token, so it may inform that one and the next, but not its first.
        context = nn.functional.pad(context.unflatten(2, (2, -1)).flatten(1, 2), (0, 0, 1, 0))
        return context[:, :length] * ~starts[..., None], penalty

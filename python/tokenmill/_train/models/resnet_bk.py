"""ResNet-BK's stack of blocks, which a token may leave early."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.bk_layer import BKLayer
from tokenmill._train.models.multi_scale import MultiScale
from tokenmill._train.models.network import perceptron
from tokenmill._train.settings import Settings

_HALT_AT = 0.99
_PONDER_WEIGHT = 0.01


class ResNetBK(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        block, width = MultiScale if settings.multi_scale else BKLayer, settings.d_model
        self.blocks = nn.ModuleList(block(settings) for _ in range(settings.n_layers))
        early_exits = settings.n_layers - 1 if settings.adaptive_computation else 0
        self.exits = nn.ModuleList(perceptron(width, width // 2, 1) for _ in range(early_exits))

    def forward(self, hidden: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        if self.exits:
            return self._adaptively(hidden, starts)
        total = hidden.new_zeros(())
        for block in self.blocks:
            update, penalty = block(hidden, starts, None)
            hidden, total = hidden + update, total + penalty
        return hidden, total

    def _adaptively(self, hidden: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Graves's adaptive computation time: a token's output is a mean of its blocks' states."""
        running, spent = torch.ones_like(starts), hidden.new_zeros(starts.shape)
        output, total = torch.zeros_like(hidden), hidden.new_zeros(())
        for number, block in enumerate(self.blocks):
            update, penalty = block(hidden, starts, running)
            hidden = hidden + update * running[..., None]
            if number < len(self.exits):
                wish = self.exits[number](hidden)[..., 0].to(hidden.dtype).sigmoid()
            else:
                wish = torch.ones_like(spent)
            halts = running & (spent + wish >= _HALT_AT)
            weight = torch.where(halts, 1 - spent, wish) * running
            output = output + weight[..., None] * hidden
            # The depth has no gradient; the remainder, 1 - spent, is what can be made smaller.
            total = total + penalty + _PONDER_WEIGHT * (running + weight * halts).mean()
            running, spent = running & ~halts, spent + weight
        return output, total

"""The yardstick: a plain pre-norm transformer."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.network import perceptron
from tokenmill._train.settings import Settings


class Transformer(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_Block(settings) for _ in range(settings.n_layers))

    def forward(self, hidden: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        documents = starts.cumsum(1)
        visible = torch.tril(documents[:, None, :, None] == documents[:, None, None, :])
        for block in self.blocks:
            hidden = block(hidden, visible)
        return hidden, hidden.new_zeros(())


class _Block(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.d_model
        self.heads = settings.n_heads
        self.attention_norm = nn.LayerNorm(width)
        self.into_attention = nn.Linear(width, 3 * width)
        self.out_of_attention = nn.Linear(width, width)
        self.perceptron_norm = nn.LayerNorm(width)
        self.perceptron = perceptron(width, 4 * width, width, settings.dropout)

    def forward(self, hidden: Tensor, visible: Tensor) -> Tensor:
        projected = self.into_attention(self.attention_norm(hidden))
        query, key, value = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, visible)
        hidden = hidden + self.out_of_attention(mixed.transpose(1, 2).flatten(2))
        return hidden + self.perceptron(self.perceptron_norm(hidden))

    def work(self, hidden: Tensor, _: Tensor) -> dict[str, int]:
        """Attention's two products, with the masked places counted."""
        return {"matrix_flops": 4 * hidden.numel() * hidden.shape[1]}

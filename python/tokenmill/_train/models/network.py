"""What the two neural models share: embeddings, a body of blocks, and the head."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.head import IGNORED, Head
from tokenmill._train.settings import Settings


class Network(nn.Module):
    """`body(hidden, starts)` gives new hidden states and a penalty to add to the loss.

    Positions restart at each document, and no document sees another.
    """

    def __init__(self, settings: Settings, vocab_size: int, body: nn.Module) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, settings.d_model)
        self.positions = nn.Embedding(settings.seq_len, settings.d_model)
        # PyTorch's own scale of 1 would take thousands of steps to learn away.
        nn.init.normal_(self.tokens.weight, std=0.1)
        nn.init.normal_(self.positions.weight, std=0.02)
        self.body = body
        self.norm = nn.LayerNorm(settings.d_model)
        self.head = Head(settings.d_model, vocab_size)
        self._mixed_precision = settings.mixed_precision

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        """All the logits, for small batches."""
        return self.head.logits(self._hidden(ids, positions)[0])

    def loss(self, ids: Tensor, positions: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The mean cross-entropy, and the penalty."""
        hidden, penalty = self._hidden(ids, positions)
        wanted = labels != IGNORED
        dtype = torch.bfloat16 if self._in_bfloat16() else hidden.dtype
        return self.head(hidden[wanted], labels[wanted], dtype), penalty

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        """For rows of one document each; 0 where there is no label."""
        positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
        hidden, wanted = self._hidden(ids, positions)[0], labels != IGNORED
        losses = hidden.new_zeros(labels.shape)
        losses[wanted] = self.head.token_losses(hidden[wanted], labels[wanted])
        return losses

    def _hidden(self, ids: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.tokens(ids) + self.positions(positions)
        with torch.autocast(ids.device.type, torch.bfloat16, enabled=self._in_bfloat16()):
            hidden, penalty = self.body(hidden, positions == 0)
        return self.norm(hidden), penalty

    def _in_bfloat16(self) -> bool:
        return bool(self._mixed_precision and self.training)


def perceptron(inputs: int, hidden: int, outputs: int, dropout: float = 0) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )

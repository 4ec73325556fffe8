"""The floor that any model should beat: how often each token comes, whatever came before."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.head import IGNORED


class Unigram(nn.Module):
    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        # From 1, so that a token that it never saw is still possible.
        self.register_buffer("counts", torch.ones(vocab_size, dtype=torch.int64))

    def loss(self, ids: Tensor, positions: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Scores the batch, and then counts it."""
        wanted = labels[labels != IGNORED]
        loss = self.token_losses(ids, labels).sum() / max(1, len(wanted))
        self.counts.add_(torch.bincount(wanted, minlength=len(self.counts)))
        return loss, torch.zeros_like(loss)

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        shares = self.counts[labels.clamp(min=0)] / self.counts.sum()
        return -shares.log() * (labels != IGNORED)

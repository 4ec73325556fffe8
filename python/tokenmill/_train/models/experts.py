"""A mixture of experts, of which each token goes to one."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.network import perceptron
from tokenmill._train.settings import Settings

_BALANCE_WEIGHT = 0.01


class Experts(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.d_model
        self.router = nn.Linear(width, settings.experts)
        self.experts = nn.ModuleList(
            perceptron(width, 2 * width, width, settings.dropout) for _ in range(settings.experts)
        )

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs for (tokens, width), and a penalty on uneven use of the experts."""
        shares = self.router(tokens).to(tokens.dtype).softmax(1)
        # The softmax is over all experts: over the chosen one it would be 1, with no gradient.
        weights, chosen = shares.max(1)
        order = chosen.argsort(stable=True)
        counts = torch.bincount(chosen, minlength=len(self.experts))
        groups = tokens.index_select(0, order).split(counts.tolist())
        outputs = torch.cat([run(group) for run, group in zip(self.experts, groups, strict=True)])
        outputs = torch.zeros_like(outputs).index_copy(0, order, outputs)
        load = (counts * shares.sum(0)).sum() / max(1, len(tokens)) ** 2
        return outputs * weights[:, None], _BALANCE_WEIGHT * len(self.experts) * load

    def work(self, tokens: Tensor) -> dict[str, int]:
        return {"expert_tokens": len(tokens)}

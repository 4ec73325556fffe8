"""One layer of ResNet-BK: experts for each token, then the core to mix the tokens."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenmill._train.models.core import Core
from tokenmill._train.models.experts import Experts
from tokenmill._train.models.network import perceptron
from tokenmill._train.settings import Settings

_SHARE_TO_RUN = 0.5
_SPARSITY_WEIGHT = 1.0


class BKLayer(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings.d_model
        self.norm = nn.LayerNorm(width)
        self.experts = Experts(settings)
        self.potential = nn.Linear(width, settings.channels)
        self.gate = _Gate(width) if settings.sparse_core else None
        self.core = Core(settings.channels, settings.analytic_gradient)
        self.out_of_core = nn.Linear(2 * settings.channels, width)
        self.gamma = nn.Parameter(torch.ones(()))

    def forward(
        self, hidden: Tensor, starts: Tensor, running: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """What to add to `hidden`, and a penalty. Only `running` tokens go through the experts."""
        x = self.norm(hidden)
        if running is None:
            f, penalty = self.experts(x.flatten(0, 1))
            f = f.view_as(x)
        else:
            # A halted token is still context for the others, so it enters the core as it is.
            outputs, penalty = self.experts(x[running])
            f = x.index_put((running,), outputs)
        a = self.potential(f).to(x.dtype).clamp(-3, 3) - 2
        if self.gate is None:
            g = self.core(a, starts, torch.ones_like(starts))
        else:
            active, slope, sparsity = self.gate(x)
            g, penalty = self.core(a, starts, active), penalty + sparsity
            if self.training:
                g = g + slope[..., None, None] * self.core.effect_of_step(a, g, starts).detach()
        return f + self.gamma * self.out_of_core(g.flatten(2)).to(x.dtype), penalty


class _Gate(nn.Module):
    """Each token decides alone whether the core runs there: a top-k would see the future."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = perceptron(width, width // 2, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The decisions; zeros that have their gradient; and a penalty on their share."""
        scores = self.score(x)[..., 0].to(x.dtype)
        # The share without noise, since that is the one that evaluation gets.
        share = ((scores > 0) + _slope(scores)).mean()
        if self.training:
            scores = scores + torch.rand_like(scores).logit(1e-6)
        return scores > 0, _slope(scores), _SPARSITY_WEIGHT * (share - _SHARE_TO_RUN).square()


def _slope(scores: Tensor) -> Tensor:
    soft = scores.sigmoid()
    return soft - soft.detach()

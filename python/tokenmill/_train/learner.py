"""A model with its optimizer."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from tokenmill import Error
from tokenmill._train import devices
from tokenmill._train.models import new_model
from tokenmill._train.settings import Settings

_WEIGHT_DECAY = 0.01
_LARGEST_GRADIENT_NORM = 0.5
_WARM_UP_SHARE = 0.02
_LAST_RATE_SHARE = 0.1


class Learner:
    def __init__(self, settings: Settings, vocab_size: int, device: torch.device) -> None:
        torch.manual_seed(settings.seed)
        self.model = new_model(settings, vocab_size).to(device)
        self._device, self._rate = device, settings.lr
        self._weights = list(self.model.parameters())
        groups = [
            {"params": [w for w in self._weights if w.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [w for w in self._weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True) if self._weights else None
        self.parameters = sum(weight.numel() for weight in self._weights)
        self.bytes = sum(tensor.nbytes for tensor in self.model.state_dict().values())

    def step(self, batch: tuple[Tensor, Tensor, Tensor], number: int, steps: int) -> float:
        """Returns the loss before it."""
        loss, penalty = self.model.loss(*batch)
        if self._optimizer is None:
            return float(loss)
        self._optimizer.zero_grad()
        (loss + penalty).backward()
        norm = nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT_NORM)
        if not math.isfinite(float(norm) + float(loss.detach())):
            raise Error(
                f"training diverged at step {number + 1:,}: the loss or its gradient is not "
                "finite; train again with a lower --lr and --overwrite"
            )
        for group in self._optimizer.param_groups:
            group["lr"] = self._rate * rate_share(number, steps)
        self._optimizer.step()
        return float(loss.detach())

    def state(self) -> dict[str, Any]:
        return {
            "model": self.model.state_dict(),
            "optimizer": self._optimizer and self._optimizer.state_dict(),
            "random": devices.random_states(self._device),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        if self._optimizer:
            self._optimizer.load_state_dict(state["optimizer"])
        devices.set_random_states(state["random"], self._device)


def rate_share(number: int, steps: int) -> float:
    """A linear rise, and then half a cosine."""
    warm_up = math.ceil(_WARM_UP_SHARE * steps)
    if number < warm_up:
        return (number + 1) / warm_up
    fall = (1 + math.cos(math.pi * (number + 1 - warm_up) / (steps - warm_up))) / 2
    return _LAST_RATE_SHARE + (1 - _LAST_RATE_SHARE) * fall

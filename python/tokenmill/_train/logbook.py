"""What a run has measured so far. It is part of the checkpoint."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from tokenmill._train.evaluation.figures import perplexity_of
from tokenmill._train.models import work

_CURVE_POINTS = 200


@dataclass
class Logbook:
    steps: int = 0
    seconds: float = 0  # In steps alone: evaluation and checkpoints are left out.
    wait_seconds: float = 0
    peak_bytes: int = 0
    nats: float = 0
    labels: int = 0
    work: dict[str, int] = field(default_factory=dict)
    # Running totals at each point of the curve and at each epoch's end.
    points: list[dict[str, Any]] = field(default_factory=list)
    epochs: list[dict[str, Any]] = field(default_factory=list)
    held_out: dict[str, Any] | None = None

    def add_step(self, loss: float, labels: int, planned_steps: int) -> None:
        self.steps += 1
        self.nats += loss * labels
        self.labels += labels
        every = math.ceil(planned_steps / _CURVE_POINTS)
        if self.steps % every == 0 or self.steps == planned_steps:
            self.points.append(self._totals())

    def add_epoch(self, held_out: dict[str, Any] | None) -> None:
        self.held_out = held_out
        self.epochs.append(self._totals() | {"val_loss": held_out and held_out["loss"]})

    def _totals(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("steps", "seconds", "nats", "labels")}

    def epoch_figures(self, step_tokens: int) -> list[dict[str, Any]]:
        return [
            stretch
            | {"perplexity": perplexity_of(stretch["loss"]), "val_loss": (val := end["val_loss"])}
            | {"val_perplexity": None if val is None else perplexity_of(val)}
            for stretch, end in zip(_stretches(self.epochs, step_tokens), self.epochs, strict=True)
        ]

    def figures(self, step_tokens: int, parameters: int) -> dict[str, Any]:
        tokens = self.steps * step_tokens
        return {
            "steps": self.steps,
            "tokens": tokens,
            "seconds": self.seconds,
            "tokens_per_second": tokens / self.seconds,
            "data_wait_share": self.wait_seconds / self.seconds,
            "peak_memory_mb": self.peak_bytes / 1e6,
            **work.summary(self.work, self.steps, parameters),
            "epochs": self.epoch_figures(step_tokens),
            "curve": _stretches(self.points, step_tokens),
            "held_out": self.held_out,
        }


def _stretches(ends: list[dict[str, Any]], step_tokens: int) -> list[dict[str, Any]]:
    starts = [{"seconds": 0, "nats": 0, "labels": 0}, *ends]
    return [
        {
            "tokens": end["steps"] * step_tokens,
            "seconds": end["seconds"] - start["seconds"],
            "loss": (end["nats"] - start["nats"]) / max(1, end["labels"] - start["labels"]),
        }
        for start, end in zip(starts, ends, strict=False)
    ]

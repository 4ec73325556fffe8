"""Trains each model, and scores it on the other sets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from tokenmill._bench.pile.data import tag_of
from tokenmill._train.display import Display
from tokenmill._train.evaluation.evaluate import evaluate
from tokenmill._train.prepared import Prepared
from tokenmill._train.settings import Settings
from tokenmill._train.training import train

# By model: its results.json, with `run`, its folder, and `others`, its figures on each other set.
Trained = dict[str, dict[str, Any]]


def train_all(
    models: Mapping[str, Settings],
    pile: Prepared,
    others: Mapping[str, Prepared],
    folder: Path,
    device: torch.device,
    overwrite: bool,
    display: Display,
) -> Trained:
    trained = {}
    for name, settings in models.items():
        data = [pile.fingerprint(split) for split in ("train", "val")]
        training = asdict(settings) | {"val_tokens": None}
        out = folder / "runs" / f"{name}-{tag_of(training, data, device.type)}"
        display.say(f"Training {out}")
        results = train([pile], out, settings, display, device=device, overwrite=overwrite)
        if results["already_finished"]:
            display.say("That was done before; pass --overwrite to time it again")
        scored = {
            key: evaluate([str(out)], other, display, device=device, val_tokens=settings.val_tokens)
            for key, other in others.items()
        }
        trained[name] = results | {"run": str(out), "others": scored}
    return trained

"""The models that can be evaluated."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from tokenmill import Error
from tokenmill._train import require, run_folder
from tokenmill._train.display import Display
from tokenmill._train.models import Model, new_model
from tokenmill._train.prepared import Prepared
from tokenmill._train.settings import Settings


class Scorer(Protocol):
    name: str
    context: int | None  # The most tokens that it takes, if it has a limit.
    device: torch.device
    training: dict[str, Any] | None  # What results.json starts with, if it is a run of ours.

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        """In nats, for each place of a batch that has a label."""


class OwnModel:
    def __init__(self, name: str, model: Model, settings: Settings, device: torch.device) -> None:
        self.name, self.device, self._model = name, device, model
        self.context: int | None = settings.seq_len
        self.training: dict[str, Any] | None = None

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        self._model.eval()
        try:
            return self._model.token_losses(ids, labels)
        finally:
            self._model.train()


def load_scorer(
    name: str, data: Prepared, split: str, device: torch.device, display: Display
) -> Scorer:
    """Refuses a model whose tokenizer is not the data's."""
    if run_folder.is_run(name):
        return _load_run(name, data, split, device, display)
    if os.path.exists(name) and not os.path.isfile(os.path.join(name, "config.json")):
        raise Error(
            f"{name}: it is no folder with {run_folder.CHECKPOINT} or transformers' config.json; "
            "pass a run's folder, a model's folder or a hub id, and the data last"
        )
    require("transformers")
    from tokenmill._train.evaluation.transformers_model import TransformersModel

    return TransformersModel(name, data, device)


def _load_run(
    name: str, data: Prepared, split: str, device: torch.device, display: Display
) -> Scorer:
    checkpoint = run_folder.read_checkpoint(Path(name))
    run, steps = checkpoint["run"], checkpoint["logbook"]["steps"]
    if run["tokenizer"]["fingerprint"] != data.tokenizer["fingerprint"]:
        raise Error(
            f"{data.name}: its tokenizer, {data.tokenizer['name']}, is not the one that {name} was "
            f"trained with, {run['tokenizer']['name']}; prepare it with that one"
        )
    if run["tokenizer"]["eos"] != data.tokenizer["eos"]:
        display.warn(f"{data.name} was prepared with another --eos than the data of {name}")
    if steps < run["planned_steps"]:
        display.warn(f"{name} is not finished: it is at step {steps:,} of {run['planned_steps']:,}")
    if any(folder["fingerprint"] == data.fingerprint(split) for folder in run["data"]):
        display.warn(
            f"{name} was trained on this text, so the loss is not held out; prepare it with "
            "--val-fraction, and train again"
        )
    settings = Settings(**run["settings"])
    model = new_model(settings, run["tokenizer"]["vocab_size"])
    model.load_state_dict(checkpoint["model"])
    scorer = OwnModel(name, model.to(device), settings, device)
    scorer.training = run | {"tokens": steps * settings.seq_len * settings.batch_size}
    return scorer

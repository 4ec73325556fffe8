"""What decides a training run. Each field is a flag, and is kept in the checkpoint."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any

from tokenmill import UsageError
from tokenmill._recipe import flag_of

MODELS = ("resnet-bk", "transformer", "unigram")
OPTIONS = (
    "analytic_gradient",
    "mixed_precision",
    "adaptive_computation",
    "multi_scale",
    "sparse_core",
)
CHECKPOINT_EVERY = 500
_NETWORKS = MODELS[:2]
_BK = MODELS[:1]


def _option(default: Any, text: str, models: tuple[str, ...] = MODELS, unset: str = "") -> Any:
    """`unset` says what a default of None means."""
    return field(default=default, metadata={"help": text, "models": models, "unset": unset})


@dataclass(frozen=True)
class Settings:
    model: str = _option("resnet-bk", "the kind of model")
    d_model: int = _option(64, "the model's width", _NETWORKS)
    n_layers: int = _option(4, "the model's blocks", _NETWORKS)
    n_heads: int = _option(4, "a transformer's attention heads", ("transformer",))
    channels: int = _option(16, "ResNet-BK's cores in a block", _BK)
    experts: int = _option(4, "ResNet-BK's experts in a block", _BK)
    dropout: float = _option(0.0, "the share of hidden units to drop", _NETWORKS)
    analytic_gradient: bool = _option(True, "differentiate the core by its own sweep", _BK)
    mixed_precision: bool = _option(False, "multiply matrices in bfloat16", _NETWORKS)
    adaptive_computation: bool = _option(False, "let a token stop before the last block", _BK)
    multi_scale: bool = _option(False, "also run each block on pairs of tokens", _BK)
    sparse_core: bool = _option(False, "run the core at about half of the tokens", _BK)
    seq_len: int = _option(128, "tokens a row")
    batch_size: int = _option(32, "rows a step")
    lr: float = _option(1e-3, "the highest learning rate", _NETWORKS)
    epochs: int | None = _option(None, "passes over the data", unset="one")
    tokens: int | None = _option(None, "train on this many, such as 20M", unset="by --epochs")
    data_limit: int | None = _option(None, "use a random subset of this many tokens", unset="all")
    val_tokens: int = _option(20_000, "held-out tokens a domain to score after each epoch, or 0")
    seed: int = _option(0, "for the weights and the data's order")

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise UsageError(f"--model takes one of {', '.join(MODELS)}, not {self.model!r}")
        for declared in fields(self):
            name, value = declared.name, getattr(self, declared.name)
            if self.model not in declared.metadata["models"] and value != declared.default:
                flag = flag_of(f"no_{name}" if value is False else name)
                raise UsageError(f"{flag} does nothing for --model {self.model}; leave it out")
            least = 0 if name in ("seed", "val_tokens") else 1
            if type(value) is int and not least <= value < 2**63:
                raise UsageError(f"{flag_of(name)} must be from {least} to 2**63 - 1, not {value}")
        if not 0 <= self.dropout < 1:
            raise UsageError(f"--dropout must be from 0 to below 1, not {self.dropout}")
        if not 0 < self.lr < math.inf:
            raise UsageError(f"--lr must be a number above 0, not {self.lr}")
        if self.d_model < 2:
            raise UsageError("--d-model must be at least 2")
        if self.model == "transformer" and self.d_model % self.n_heads:
            raise UsageError(
                f"--d-model {self.d_model} must be a multiple of --n-heads {self.n_heads}"
            )
        if self.epochs and self.tokens:
            raise UsageError("pass --epochs or --tokens, not both")

    @staticmethod
    def of_model(model: str, given: dict[str, Any]) -> Settings:
        """From those of `given` that this model has."""
        has = {
            declared.name for declared in fields(Settings) if model in declared.metadata["models"]
        }
        return Settings(model, **{name: value for name, value in given.items() if name in has})

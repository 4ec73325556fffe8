"""A causal model of Hugging Face transformers, to be evaluated."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from tokenmill import Error, _native
from tokenmill._hub import GATED
from tokenmill._train.prepared import Prepared

_LOGITS_AT_ONCE = 1 << 23
_FEWEST_TOKENS = 16  # With no files, transformers makes a tokenizer of special tokens alone.


class TransformersModel:
    def __init__(self, name: str, data: Prepared, device: torch.device) -> None:
        self.name, self.device = name, device
        self.training: dict[str, Any] | None = None
        with _loading(name) as source:
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            self._check_tokenizer(source, data)  # Before the weights, which take long to fetch.
            model, found = transformers.AutoModelForCausalLM.from_pretrained(
                source,
                dtype=torch.float32 if device.type == "cpu" else "auto",
                trust_remote_code=False,
                output_loading_info=True,
            )
        if missing := sorted(found["missing_keys"]):
            raise Error(
                f"{name}: its files lack weights, such as {missing[0]}, which would be random; "
                "pass a whole causal language model"
            )
        if (ids := model.get_input_embeddings().weight.shape[0]) < data.tokenizer["vocab_size"]:
            raise Error(
                f"{name}: it has {ids:,} ids, and the tokenizer of {data.name} has "
                f"{data.tokenizer['vocab_size']:,}; prepare the data with the model's own"
            )
        self._model = model.to(device).eval()
        limit = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.context: int | None = limit if limit and limit > 0 else None
        self._check_causal(data.tokenizer["vocab_size"])

    def token_losses(self, ids: Tensor, labels: Tensor) -> Tensor:
        logits = self._logits(ids).flatten(0, 1)
        rows = max(1, _LOGITS_AT_ONCE // logits.shape[1])
        parts = zip(logits.split(rows), labels.flatten().split(rows), strict=True)
        losses = [nn.functional.cross_entropy(x.float(), y, reduction="none") for x, y in parts]
        return torch.cat(losses).view_as(labels)

    def _logits(self, ids: Tensor) -> Tensor:
        return self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False).logits

    def _check_tokenizer(self, source: str, data: Prepared) -> None:
        try:
            theirs: dict[str, Any] = transformers.AutoTokenizer.from_pretrained(
                source, trust_remote_code=False
            ).get_vocab()
        except Exception:  # Each kind of tokenizer fails in its own way.
            theirs = {}
        if len(theirs) < _FEWEST_TOKENS:
            raise Error(
                f"{self.name}: it has no tokenizer that loads, so the data can't be checked "
                "against it; save one beside the model with `save_pretrained`"
            )
        ours = data.load_tokenizer()
        for number in range(ours.vocab_size):
            if (token := ours.id_to_token(number)) is not None and theirs.get(token) != number:
                raise Error(
                    f"{data.name}: its tokenizer, {data.tokenizer['name']}, is not that of "
                    f"{self.name}, where the id {number} is not {token!r}; prepare it with "
                    f"--tokenizer {self.name}"
                )

    @torch.no_grad()
    def _check_causal(self, vocab_size: int) -> None:
        """BERT also loads as a causal model, and would get a flattering loss."""
        length = min(4, self.context or 4)
        ids = (torch.arange(length, device=self.device)[None] + vocab_size // 2) % vocab_size
        first = self._logits(ids)[:, :-1]
        ids[0, -1] = vocab_size // 3
        change = (self._logits(ids)[:, :-1] - first).abs()
        rounding = max(1e-4, 8 * torch.finfo(self._model.dtype).eps)
        if (change > rounding * first.abs().amax(-1, keepdim=True)).any():
            raise Error(f"{self.name}: its predictions depend on later tokens; pass a causal model")


@contextmanager
def _loading(name: str) -> Iterator[str]:
    """Gives what to load. What transformers would print about it, we check ourselves."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield name if os.path.exists(name) else _native.hub_id(name) or name
    except (Error, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        if os.path.exists(name):
            raise Error(
                f"{name}: transformers can't load it ({cause}); pass a causal model that needs no "
                "code of its own"
            ) from None
        if "gated repo" in cause:
            raise Error(f"{name}: {GATED}") from None
        raise Error(
            f"{name}: there is no such folder, and no such causal model loads from the hub "
            f"({cause}); check the name, and run `hf auth login` if the model is private"
        ) from None
    finally:
        logging.set_verbosity(verbosity)

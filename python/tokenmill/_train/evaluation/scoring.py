"""Runs a model over held-out text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from tokenmill import Error, _native
from tokenmill._train.display import Display
from tokenmill._train.evaluation.figures import Scores
from tokenmill._train.evaluation.scorers import Scorer
from tokenmill._train.models.head import IGNORED
from tokenmill._train.prepared import Prepared

_TOKENS_AT_ONCE = 2048
# With fewer documents than this, intervals come from blocks of them.
_FEWEST_DOCUMENTS = 20
_BLOCK_TOKENS = 512
_WHOLE_DOCUMENT = 2**32 - 1


class _Domain(NamedTuple):
    folder: Prepared
    text: _native.ScoredText


class Exam:
    """The same tokens for every model: all of each domain, or `val_tokens` of it."""

    def __init__(self, folders: Sequence[Prepared], split: str, val_tokens: int | None) -> None:
        self._domains: dict[str, _Domain] = {}
        for folder in folders:
            tokenizer = folder.load_tokenizer()._native
            framing = folder.token_id("bos"), folder.token_id("eos")
            for domain in folder.domains(split):
                documents = folder.dataset(split, domain)._native
                text = _native.ScoredText(documents, tokenizer, *framing, val_tokens or 2**64 - 1)
                name = domain if len(folders) == 1 else f"{folder.name}:{domain}".rstrip(":")
                if text.tokens:
                    self._domains[name] = _Domain(folder, text)
        self.tokens = sum(domain.text.tokens for domain in self._domains.values())

    @torch.no_grad()
    def score(
        self, model: Scorer, context: int, batch_size: int | None, display: Display
    ) -> dict[str, Scores]:
        scores, done = {}, 0
        at_once = min(batch_size * context, 2**40) if batch_size else _TOKENS_AT_ONCE
        for name, (folder, text) in self._domains.items():
            in_blocks = text.documents < _FEWEST_DOCUMENTS
            unit = _BLOCK_TOKENS if in_blocks else _WHOLE_DOCUMENT
            windows = _native.RollingWindows(text, context, unit)
            while batch := windows.next(at_once):
                ids, labels = (torch.from_numpy(array).to(model.device) for array in batch)
                windows.add_losses(model.token_losses(ids, labels).float().cpu().numpy())
                done += int((labels != IGNORED).sum())
                display.progress("evaluating", done, self.tokens)
            units = windows.units()
            if not np.isfinite(units).all():
                raise Error(f"{model.name}: its loss on {folder.name} is not a finite number")
            scores[name] = Scores(units, text.documents, in_blocks)
        return scores

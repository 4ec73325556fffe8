"""A run's batches, and how many there are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tokenmill import Error, Loader, UsageError
from tokenmill._train.models.head import IGNORED
from tokenmill._train.prepared import Prepared
from tokenmill._train.settings import Settings
from tokenmill._train.sources import weighted_sources


class Feed:
    """An epoch has as many rows as the sources together, whatever their weights."""

    def __init__(
        self,
        folders: Sequence[Prepared],
        weights: Mapping[str, float],
        settings: Settings,
        device: torch.device | None = None,
    ) -> None:
        self.warnings: list[str] = []
        sources = weighted_sources(folders, weights, settings.seq_len, self.warnings)
        shares = {folders[s.folder].dataset("train", s.domain): s.share for s in sources}
        shape = (settings.seq_len, settings.batch_size)
        common: dict[str, Any] = {"rank": 0, "world_size": 1, "shift_labels": True}
        stored = Loader(list(shares), *shape, prefetch=0, **common).plan().sources
        rows = [source.stored_samples for source in stored]
        resample = None
        if settings.data_limit and (limit := settings.data_limit // settings.seq_len) < sum(rows):
            wanted = (max(1, int(limit * share)) for share in shares.values())
            rows = list(map(min, rows, wanted))
            resample = [count or None for count in rows]
        self._epoch_rows, self._batch_size = sum(rows), settings.batch_size
        self.step_tokens = settings.seq_len * settings.batch_size
        if self._epoch_rows < settings.batch_size:
            raise Error(
                f"{folders[0].name}: the training data doesn't fill one step of "
                f"{self.step_tokens:,} tokens; lower --batch-size or --seq-len"
                + (", or raise --data-limit" if resample else "")
            )
        if settings.tokens:
            self.steps = settings.tokens // self.step_tokens
        else:
            self.steps = self._end_of_epoch(settings.epochs or 1)
        if self.steps == 0:
            raise UsageError(f"--tokens must be at least one step's, {self.step_tokens:,}")
        self.loader = Loader(
            # With no weights, the Loader gives each row exactly once an epoch.
            shares if weights else list(shares),
            *shape,
            seed=settings.seed,
            steps=self.steps,
            resample=resample,
            return_tensors="pt",
            device=device,
            **common,
        )
        self.warnings += self.loader.plan().warnings
        self.shares = [s._replace(share=round(s.share, 12))._asdict() for s in sources]
        framing = folders[0].tokenizer
        self._eos_opens = framing["bos"] is None and framing["eos"] is not None

    def _end_of_epoch(self, number: int) -> int:
        return number * self._epoch_rows // self._batch_size

    def end_of_epoch(self, number: int) -> int:
        """The steps done by then. Epochs count from 1, and the last may be a part of one."""
        return min(self.steps, self._end_of_epoch(number))

    def batches(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Ids, positions and labels."""
        for batch in self.loader:
            ids, positions, labels = batch["input_ids"], batch["position_ids"], batch["labels"]
            yield (
                open_at_eos(ids, positions, labels) if self._eos_opens else (ids, positions, labels)
            )


def open_at_eos(ids: Tensor, positions: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Starts each document one token early, since evaluation predicts its first token from EOS."""
    starts = (positions == 0).roll(-1, 1)
    starts[:, -1] = False
    labels = torch.where(starts & (labels == IGNORED), ids.roll(-1, 1), labels)
    places = torch.arange(ids.shape[1], device=ids.device)
    return ids, places - (places * starts).cummax(1).values, labels

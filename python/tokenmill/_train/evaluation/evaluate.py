"""What `tokenmill eval` does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from tokenmill import Error, UsageError
from tokenmill._train import devices
from tokenmill._train.display import Display
from tokenmill._train.evaluation.figures import difference_of, figures_of
from tokenmill._train.evaluation.scorers import Scorer, load_scorer
from tokenmill._train.evaluation.scoring import Exam
from tokenmill._train.prepared import Prepared

_USUAL_CONTEXT = 2048


def evaluate(
    names: Sequence[str],
    data: Prepared,
    display: Display,
    *,
    device: torch.device,
    seq_len: int | None = None,
    batch_size: int | None = None,
    val_tokens: int | None = None,
) -> dict[str, Any]:
    """One model's figures, or for two: `models` and `difference`."""
    split = "val" if data.domains("val") else "train"
    if absent := sorted(set(data.domains("train")) - set(data.domains(split))):
        display.warn(
            f"{data.name} has no held-out document of {', '.join(map(repr, absent))}; "
            "raise its --val-fraction"
        )
    exam = Exam([data], split, val_tokens)
    if not exam.tokens:
        raise Error(f"{data.name}: no document of its {split} split has a token to predict")
    with devices.repeatable(device):
        models = [load_scorer(name, data, split, device, display) for name in names]
        context = _context(models, seq_len)
        if len(models) == 2 and (caveat := _caveat(*models)):
            display.warn(caveat)
        scores = [exam.score(model, context, batch_size, display) for model in models]
    subject = {"data": data.name, "split": split, "seq_len": context}
    results = [
        {"model": name} | subject | figures_of(found)
        for name, found in zip(names, scores, strict=True)
    ]
    if len(results) == 1:
        return results[0]
    return {"models": results, "difference": difference_of(*scores)}


def _caveat(first: Scorer, second: Scorer) -> str | None:
    a, b = first.training, second.training
    if a is None or b is None:
        return None
    if abs(a["tokens"] - b["tokens"]) > 0.01 * a["tokens"]:
        return (
            f"{first.name} trained on {a['tokens']:,} tokens and {second.name} on {b['tokens']:,}; "
            "to judge their data, give both the same --tokens"
        )
    alike = [
        (
            run["settings"] | {"seed": 0},
            run["shares"],
            [part["fingerprint"] for part in run["data"]],
        )
        for run in (a, b)
    ]
    if alike[0] == alike[1] and a["settings"] != b["settings"]:
        return "only the runs' seeds differ, so this shows how large a difference luck can make"
    return None


def _context(models: Sequence[Scorer], seq_len: int | None) -> int:
    """The same for all, or the one that sees more would seem the better."""
    limits = [(model.context, model.name) for model in models if model.context]
    if seq_len is None:
        return min([_USUAL_CONTEXT, *(limit for limit, _ in limits)])
    for limit, name in limits:
        if seq_len > limit:
            raise UsageError(f"{name} takes at most {limit:,} tokens; lower --seq-len")
    return seq_len
